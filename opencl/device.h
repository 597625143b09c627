// The OpenCL back end.
#pragma once

#include <memory>
#include <mutex>

#include "opencl/plan.h"

namespace weft::opencl {

struct DeviceOptions {
  std::string id;
  DeviceFacts facts;
  // The host's own in-order queue, for eager calls; its context is used too. Null makes new ones.
  cl_command_queue host_queue = nullptr;
  std::string cache_folder;
  int64_t memory_limit_bytes = INT64_MAX;
  // Leaves out the self-test, for callers that check each result themselves.
  bool is_trusted = false;
  Log log = [](const std::string& /*message*/) {};
};

// The options for "opencl" or "opencl:N", or for the device of the host's queue if that is not
// null.
DeviceOptions choose_device(std::string_view id, cl_command_queue host_queue = nullptr);

class OpenClDevice final : public Device {
 public:
  explicit OpenClDevice(DeviceOptions options);

  std::string id() const override { return options_.id; }
  bool is_host() const override { return false; }
  BufferPtr allocate(int64_t bytes) override { return memory_->allocate(bytes); }
  int64_t max_buffer_bytes() const override { return facts().max_buffer_bytes; }
  BufferPtr allocate_for(Queue& queue, int64_t bytes) override;
  BufferPtr share(std::byte* memory, int64_t bytes, bool is_written) override;
  bool supports(const Primitive& op, const ValueType& x) const override;
  bool can_store_half() const override { return true; }
  std::unique_ptr<Queue> create_queue() override;
  std::unique_ptr<Queue> create_eager_queue() override;
  KernelPtr prepare(const KernelSpec& spec) override;
  bool joins_steps() const override { return true; }
  Joint join(std::span<const JoinedStep> steps) override;
  // Fails with Code::kUnsupported, before any work is queued, if it lacks an item's dtype.
  void run_batch(std::span<const BatchItem> items, Queue& queue) override;

  const DeviceFacts& facts() const { return options_.facts; }
  Memory& memory() { return *memory_; }
  const Log& log() const { return options_.log; }

  // The stored one, or else the default. Setting it affects the kernels that are prepared later.
  Tuning tuning() const;
  void set_tuning(const Tuning& tuning);
  KernelPtr prepare(const KernelSpec& spec, const Tuning& tuning);
  // Where `store_tuning` writes; empty without a cache folder.
  std::string tuning_path() const;
  void store_tuning() const;

 private:
  Hash tuning_key() const;
  std::unique_ptr<CommandQueue> new_queue(bool is_eager = false) const;
  void require_right_results();
  KernelPtr plan_within_limits(Tuning tuning, FunctionRef<std::string(Plan&)> add_all_jobs);

  const DeviceOptions options_;
  const CacheFolder folder_;
  const QueueHandle host_queue_;
  const std::shared_ptr<Memory> memory_;
  Programs programs_;
  const std::unique_ptr<CommandQueue> packing_queue_;
  const Machine machine_;
  mutable std::mutex tuning_mutex_;
  Tuning tuning_;
};

}  // namespace weft::opencl
