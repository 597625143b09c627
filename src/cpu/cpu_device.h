// The CPU back end.
#pragma once

#include <memory>

#include "src/cpu/kernels.h"

namespace weft::cpu {

struct CpuOptions {
  int threads = 1;
  Simd max_simd = Simd::kBest;
  ParallelForHook parallel_for;
  bool has_uneven_cores = false;
};

class CpuDevice final : public Device {
 public:
  CpuDevice(std::shared_ptr<Allocator> allocator, const CpuOptions& options);

  const Machine& machine() const { return machine_; }

  std::string id() const override { return "cpu"; }
  bool is_host() const override { return true; }
  BufferPtr allocate(int64_t bytes) override { return allocator_->allocate(bytes); }
  bool supports(const Primitive& op, const ValueType& x) const override;
  bool extends_convolutions() const override { return true; }
  int64_t band_cache_bytes() const override;
  std::unique_ptr<Queue> create_queue() override;
  KernelPtr prepare(const KernelSpec& spec) override;
  void run_batch(std::span<const BatchItem> items, Queue& queue) override;

 private:
  std::shared_ptr<Allocator> allocator_;
  ThreadPool pool_;
  Machine machine_;
};

}  // namespace weft::cpu
