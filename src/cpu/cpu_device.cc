#include "src/cpu/cpu_device.h"

#include <cstring>

namespace weft::cpu {
namespace {

// CPU kernels run as they are launched, so there is nothing to wait for.
class HostQueue final : public Queue {
 public:
  void upload(const void* source, Binding target, int64_t bytes) override {
    if (bytes > 0) std::memmove(target.as(), source, static_cast<size_t>(bytes));
  }
  void download(Binding source, void* target, int64_t bytes) override {
    if (bytes > 0) std::memmove(target, source.as(), static_cast<size_t>(bytes));
  }
  void finish() override {}
};

}  // namespace

CpuDevice::CpuDevice(std::shared_ptr<Allocator> allocator, const CpuOptions& options)
    : allocator_(std::move(allocator)),
      pool_(options.threads, options.parallel_for),
      machine_{choose_target(options.max_simd), pool_, *allocator_} {}

std::unique_ptr<Queue> CpuDevice::create_queue() { return std::make_unique<HostQueue>(); }

KernelPtr CpuDevice::prepare(const KernelSpec& spec) {
  const auto by_primitive = [&](const auto& op) -> KernelPtr {
    if constexpr (requires { cpu::prepare(op, spec, machine_); }) {
      return cpu::prepare(op, spec, machine_);
    }
    return nullptr;
  };
  return std::visit(by_primitive, spec.op);
}

void CpuDevice::run_batch(std::span<const BatchItem> items, Queue& queue) {
  Device::run_batch(items, queue);
}

}  // namespace weft::cpu
