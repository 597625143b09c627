#include "src/ir/device.h"

#include "src/core/error.h"

namespace weft {

void Device::run_once(const BatchItem& item, Queue& queue) {
  const KernelPtr kernel = prepare(item.spec);
  if (!kernel) {
    fail(Code::kUnsupported, name_of(item.spec.op), ": ", id(), " has no kernel for ",
         item.spec.inputs[0]);
  }
  const int64_t scratch_bytes = kernel->scratch_bytes();
  const BufferPtr scratch = scratch_bytes > 0 ? allocate(scratch_bytes) : nullptr;
  kernel->run({item.inputs, item.outputs, {scratch.get(), 0}, queue});
}

void Device::run_batch(std::span<const BatchItem> items, Queue& queue) {
  for (const BatchItem& item : items) run_once(item, queue);
}

}  // namespace weft
