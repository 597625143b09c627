#include "src/exec/executable.h"

#include <algorithm>

#include "src/core/sanitizer.h"
#include "src/os/system.h"

namespace weft {
namespace {

// Under AddressSanitizer an arena is poisoned, but for the temporaries of the step that is running.
void mark_temporaries(const Step& step, std::span<const WorkingBuffer> arenas,
                      void (*mark)(const void*, size_t)) {
  if constexpr (!kAddressSanitizer) return;
  for (const Temporary& temporary : step.temporaries) {
    mark(arenas[temporary.arena].buffer()->host() + temporary.offset_bytes,
         static_cast<size_t>(temporary.bytes));
  }
}

// A model's weights push everything else out of the caches, and a step is found through a chain of
// pointers. So each link is fetched some steps ahead, and followed once it has arrived.
void prefetch_ahead(std::span<const Step> steps, std::span<const Binding> inputs,
                    std::span<const BufferPtr> constants) {
  constexpr size_t kStepsPerLink = 2;
  constexpr size_t kLineBytes = 64;
  constexpr size_t kKernelBytes = 8 * kLineBytes;
  const auto prefetch = [](const void* first, size_t bytes) {
    for (size_t offset = 0; offset < bytes; offset += kLineBytes) {
      __builtin_prefetch(static_cast<const char*>(first) + offset);
    }
  };
  if (steps.size() > 3 * kStepsPerLink) prefetch(&steps[3 * kStepsPerLink], sizeof(Step));
  if (steps.size() > 2 * kStepsPerLink) {
    const Step& step = steps[2 * kStepsPerLink];
    prefetch(step.prepared.get(), 1);
    prefetch(step.operands.data(), 2 * kLineBytes);
  }
  if (steps.size() <= kStepsPerLink) return;
  prefetch(steps[kStepsPerLink].prepared->kernel.get(), kKernelBytes);
  for (const auto& [space, index, offset] : steps[kStepsPerLink].operands) {
    if (space == Location::Space::kInput) prefetch(inputs[index].buffer, 1);
    if (space == Location::Space::kConstant) prefetch(constants[index].get(), 1);
  }
}

}  // namespace

int64_t Executable::total_arena_bytes() const {
  int64_t total = 0;
  for (const int64_t bytes : arena_bytes) total += bytes;
  return total;
}

size_t Executable::launches() const {
  size_t count = 0;
  for (size_t index = 0; index < steps.size();) {
    const Step& step = steps[index];
    count += (step.joint.kernel ? step.joint.kernel : step.prepared->kernel)->launches();
    index += std::max<size_t>(step.joint.steps, 1);
  }
  return count;
}

void Workspace::reserve(const Executable& executable, bool pins) {
  if (bindings_.size() < executable.max_operands) bindings_.resize(executable.max_operands);
  overwritten_.reserve(executable.overwriting_steps);
  for (size_t index = 0; index < executable.arena_bytes.size(); ++index) {
    if (index == arenas_.size()) arenas_.emplace_back();
    if (!arenas_[index].reserve(engine_.device, executable.arena_bytes[index], pins)) continue;
    const Buffer& arena = *arenas_[index].buffer();
    if (engine_.device.is_host()) poison(arena.host(), static_cast<size_t>(arena.bytes()));
  }
}

bool Workspace::trim() {
  bool has_freed = false;
  for (WorkingBuffer& arena : arenas_) has_freed |= arena.trim();
  return has_freed;
}

void Workspace::run(const Executable& executable, std::span<const Binding> inputs,
                    std::span<const Binding> outputs, std::span<StepTime> times) {
  reserve(executable);
  const auto resolve = [&](const Location& location) {
    Binding base;
    switch (location.space) {
      case Location::Space::kInput: base = inputs[location.index]; break;
      case Location::Space::kOutput: base = outputs[location.index]; break;
      case Location::Space::kArena: base.buffer = arenas_[location.index].buffer().get(); break;
      case Location::Space::kConstant:
        base.buffer = executable.constants[location.index].get();
        break;
      case Location::Space::kNowhere: break;
    }
    return Binding{base.buffer, base.offset_bytes + location.offset_bytes};
  };

  for (size_t index = 0; index < executable.steps.size(); ++index) {
    engine_.throw_if_cancelled();
    prefetch_ahead(std::span(executable.steps).subspan(index), inputs, executable.constants);
    const Step& step = executable.steps[index];
    if (step.joint.kernel && times.empty()) {
      const std::span<const Step> joined(&step, step.joint.steps);
      size_t count = 0;
      for (const Step& part : joined) {
        for (const Location& location : part.operands) bindings_[count++] = resolve(location);
      }
      step.joint.kernel->run({{bindings_.data(), count}, {}, {}, engine_.queue});
      const Binding* own = bindings_.data();
      for (const Step& part : joined) {
        const Binding& output = own[part.input_count];
        own += part.operands.size();
        if (part.overwrites) overwritten_.push_back({&part, output, own[-1]});
      }
      index += joined.size() - 1;
      continue;
    }
    const std::span<Binding> bound(bindings_.data(), step.operands.size());
    for (size_t i = 0; i < bound.size(); ++i) bound[i] = resolve(step.operands[i]);
    const int64_t start_ns = times.empty() ? 0 : now_ns();
    mark_temporaries(step, arenas_, unpoison);
    step.prepared->kernel->run(
        {bound.first(step.input_count),
         bound.subspan(step.input_count, bound.size() - step.input_count - 1), bound.back(),
         engine_.queue});
    mark_temporaries(step, arenas_, poison);
    if (step.overwrites) overwritten_.push_back({&step, bound[step.input_count], bound.back()});
    if (times.empty()) continue;
    engine_.queue.finish();
    if (times[index].start_ns == 0) times[index].start_ns = start_ns;
    times[index].duration_ns += now_ns() - start_ns;
  }
}

void Workspace::undo_overwrites() {
  for (; !overwritten_.empty(); overwritten_.pop_back()) {
    const auto& [step, output, scratch] = overwritten_.back();
    mark_temporaries(*step, arenas_, unpoison);
    step->prepared->kernel->undo({{}, {&output, 1}, scratch, engine_.queue});
    mark_temporaries(*step, arenas_, poison);
  }
}

}  // namespace weft
