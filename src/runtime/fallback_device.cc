#include "src/runtime/fallback_device.h"

#include "src/core/error.h"
#include "src/exec/engine.h"

namespace weft {
namespace {

std::vector<ByteRange> ranges_of(std::span<const TensorDesc> operands) {
  std::vector<ByteRange> ranges;
  for (const TensorDesc& desc : operands) ranges.push_back(byte_range(desc));
  return ranges;
}

// Runs a host kernel on copies of the operands. Every output of such a kernel is dense, so whole
// ranges may be written back.
class StagedKernel final : public Kernel {
 public:
  StagedKernel(KernelPtr kernel, const KernelSpec& spec, Device& host)
      : kernel_(std::move(kernel)),
        host_(host),
        host_queue_(host.create_queue()),
        inputs_(ranges_of(spec.inputs)),
        outputs_(ranges_of(spec.outputs)) {}

  void run(const Launch& launch) const override {
    std::vector<BufferPtr> held;
    const auto stage = [&](const ByteRange& range) {
      return Binding{held.emplace_back(host_.allocate(range.count)).get(), -range.first};
    };
    std::vector<Binding> inputs;
    for (size_t i = 0; i < inputs_.size(); ++i) {
      inputs.push_back(stage(inputs_[i]));
      launch.queue.download(start_of(launch.inputs[i], inputs_[i]), inputs[i].buffer->host(),
                            inputs_[i].count);
    }
    std::vector<Binding> outputs;
    for (const ByteRange& range : outputs_) outputs.push_back(stage(range));
    kernel_->run({inputs, outputs, stage({0, kernel_->scratch_bytes()}), *host_queue_});
    for (size_t i = 0; i < outputs_.size(); ++i) {
      launch.queue.upload(outputs[i].buffer->host(), start_of(launch.outputs[i], outputs_[i]),
                          outputs_[i].count);
    }
  }
  std::string variant() const override { return kernel_->variant(); }
  bool is_fallback() const override { return true; }

 private:
  static Binding start_of(Binding operand, const ByteRange& range) {
    return {operand.buffer, operand.offset_bytes + range.first};
  }

  KernelPtr kernel_;
  Device& host_;
  std::unique_ptr<Queue> host_queue_;
  std::vector<ByteRange> inputs_;
  std::vector<ByteRange> outputs_;
};

}  // namespace

KernelPtr FallbackDevice::prepare(const KernelSpec& spec) {
  if (KernelPtr kernel = accelerator_->prepare(spec)) return kernel;
  KernelPtr on_host = host_.prepare({spec.op, spec.inputs, spec.outputs});
  return on_host ? std::make_unique<StagedKernel>(std::move(on_host), spec, host_) : nullptr;
}

void FallbackDevice::run_batch(std::span<const BatchItem> items, Queue& queue) {
  try {
    accelerator_->run_batch(items, queue);
  } catch (const Error& error) {
    if (error.code() != Code::kUnsupported) throw;
    Device::run_batch(items, queue);
  }
}

}  // namespace weft
