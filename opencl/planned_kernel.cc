#include "opencl/planned_kernel.h"

#include <array>
#include <cstring>

namespace weft::opencl {

void PlannedKernel::run(const Launch& launch) const {
  require_unforked();
  auto& queue = static_cast<CommandQueue&>(launch.queue);
  const auto enqueue_all = [&](const Buffer* status) {
    for (const PlannedLaunch& step : steps) enqueue(step, launch, status);
  };
  if (uses_status) {
    queue.enqueue_with_status(subject, enqueue_all);
  } else {
    enqueue_all(nullptr);
  }
  queue.limit_backlog();
}

void PlannedKernel::undo(const Launch& launch) const {
  try {
    if (undoing) enqueue(*undoing, launch, nullptr);
    launch.queue.finish();
  } catch (const Error&) {
    // The run's own error is the one to report.
  }
}

Binding PlannedKernel::resolve(const Operand& operand, const Launch& launch,
                               const Buffer* status) const {
  switch (operand.kind) {
    case Operand::Kind::kInput: return launch.inputs[operand.index];
    case Operand::Kind::kOutput: return launch.outputs[operand.index];
    case Operand::Kind::kScratch: return launch.scratch;
    case Operand::Kind::kOwned: return {owned[operand.index].get(), 0};
    case Operand::Kind::kStatus: return {status, 0};
    case Operand::Kind::kNone: break;
  }
  return {};
}

void PlannedKernel::enqueue(const PlannedLaunch& step, const Launch& launch,
                            const Buffer* status) const {
  std::array<char, kMaxSlots * 8> offsets;
  std::array<const Buffer*, kMaxSlots> buffers;
  const size_t count = step.buffers.size();
  for (size_t i = 0; i < count; ++i) {
    const Binding binding = resolve(step.buffers[i], launch, status);
    const int64_t offset = binding.offset_bytes + step.buffers[i].offset_bytes;
    std::memcpy(&offsets[i * offset_size], &offset, offset_size);
    buffers[i] = binding.buffer;
  }
  const Arguments arguments{
      step.job, step.table.get(), {offsets.data(), count * offset_size}, {buffers.data(), count}};
  static_cast<CommandQueue&>(launch.queue)
      .enqueue(*step.program, arguments, step.groups, step.group_size);
}

}  // namespace weft::opencl
