#include "src/ir/device.h"

#include "src/core/error.h"

namespace weft {

KernelPtr Device::prepare_or_fail(const KernelSpec& spec) {
  KernelPtr kernel = prepare(spec);
  if (kernel) return kernel;
  fail(Code::kUnsupported, name_of(spec.op), ": ", id(), " has no kernel for ", spec.inputs[0]);
}

void Device::run_once(const BatchItem& item, Queue& queue) {
  const KernelPtr kernel = prepare_or_fail(item.spec);
  const int64_t scratch_bytes = kernel->scratch_bytes();
  const BufferPtr scratch = scratch_bytes > 0 ? allocate_for(queue, scratch_bytes) : nullptr;
  kernel->run({item.inputs, item.outputs, {scratch.get(), 0}, queue});
}

void Device::run_batch(std::span<const BatchItem> items, Queue& queue) {
  for (const BatchItem& item : items) run_once(item, queue);
}

}  // namespace weft
