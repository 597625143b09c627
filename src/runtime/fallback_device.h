// An accelerator, with the CPU behind it for the dtypes that it lacks.
#pragma once

#include <memory>

#include "src/ir/device.h"

namespace weft {

class FallbackDevice final : public Device {
 public:
  // `host` must outlive this.
  FallbackDevice(std::unique_ptr<Device> accelerator, Device& host)
      : accelerator_(std::move(accelerator)), host_(host) {}

  Device& accelerator() const { return *accelerator_; }

  std::string id() const override { return accelerator_->id(); }
  bool is_host() const override { return false; }
  BufferPtr allocate(int64_t bytes) override { return accelerator_->allocate(bytes); }
  BufferPtr allocate_for(Queue& queue, int64_t bytes) override {
    return accelerator_->allocate_for(queue, bytes);
  }
  BufferPtr share(std::byte* memory, int64_t bytes, bool is_written) override {
    return accelerator_->share(memory, bytes, is_written);
  }
  int64_t max_buffer_bytes() const override { return accelerator_->max_buffer_bytes(); }
  bool supports(const Primitive& op, const ValueType& x) const override {
    return accelerator_->supports(op, x);
  }
  bool can_store_half() const override { return accelerator_->can_store_half(); }
  std::unique_ptr<Queue> create_queue() override { return accelerator_->create_queue(); }
  std::unique_ptr<Queue> create_eager_queue() override {
    return accelerator_->create_eager_queue();
  }
  // A kernel that falls back waits for the queue, and allocates host copies of its operands.
  KernelPtr prepare(const KernelSpec& spec) override;
  bool joins_steps() const override { return accelerator_->joins_steps(); }
  Joint join(std::span<const JoinedStep> steps) override { return accelerator_->join(steps); }
  void run_batch(std::span<const BatchItem> items, Queue& queue) override;

 private:
  std::unique_ptr<Device> accelerator_;
  Device& host_;
};

}  // namespace weft
