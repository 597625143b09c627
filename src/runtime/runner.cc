#include "src/runtime/runner.h"

#include <algorithm>

#include "src/core/small_vector.h"
#include "src/ops/memory_charge.h"
#include "src/os/system.h"

namespace weft {
namespace {

// A loop whose shapes change at every step must not keep all that it compiles alive.
constexpr size_t kMaxSegmentsOnRecord = 256;

Value resolve_result(Builder& b, const Value& result, std::span<const Tensor> outputs) {
  if (result.id >= 0) return Value::of(outputs[result.id]);
  if (!result.items) return result;
  return ops::map_items(b, result,
                        [&](const Value& item) { return resolve_result(b, item, outputs); });
}

}  // namespace

void Runner::begin_run() {
  segments_.clear();
  first_steps_.resize(1);
  times_.clear();
  if (is_profiling_) run_start_ns_ = now_ns();
}

void Runner::prepare(const SegmentPtr& segment) {
  workspace_.reserve(segment->executable, true);
  enlist(segment);
}

size_t Runner::enlist(const SegmentPtr& segment) {
  const size_t index = std::ranges::find(segments_, segment) - segments_.begin();
  if (index == segments_.size() && index < kMaxSegmentsOnRecord) {
    first_steps_.reserve(index + 2);
    segments_.push_back(segment);
    first_steps_.push_back(step_count() + segment->executable.steps.size());
  }
  return index;
}

void Runner::launch_segment(const SegmentPtr& segment, std::span<const Binding> inputs,
                            std::span<const Binding> outputs) {
  const size_t index = enlist(segment);
  std::span<StepTime> times;
  if (is_profiling_ && index < segments_.size()) {
    times_.resize(step_count());
    times = std::span(times_).subspan(first_steps_[index], segment->executable.steps.size());
  }
  workspace_.run(segment->executable, inputs, outputs, times);
}

void Runner::run_segment(const SegmentPtr& segment, std::vector<Value>& slots) {
  constexpr size_t kUsual = 8;
  SmallVector<Binding, kUsual> inputs(segment->inputs.size());
  for (const Slot slot : segment->inputs) {
    Tensor& tensor = slots[slot].tensor;
    if (!engine().reaches(tensor)) tensor = to_device(engine(), tensor);
    inputs.emplace_back(binding_of(tensor));
  }
  const std::vector<TensorDesc>& descs = segment->executable.outputs;
  SmallVector<Tensor, kUsual> results(descs.size());
  SmallVector<Binding, kUsual> outputs(descs.size());
  for (const TensorDesc& desc : descs) {
    outputs.emplace_back(binding_of(results.emplace_back(allocate_tensor(engine().device, desc))));
  }
  launch_segment(segment, inputs, outputs);
  for (const auto& [slot, result] : segment->results) {
    slots[slot] = resolve_result(*this, result, results);
  }
}

std::vector<Value> Runner::run(const Program& program, std::vector<Value> slots, Stage first) {
  Stage stage = std::move(first);
  const auto release_dead = [&](Slot slot, size_t next_call) {
    if (slot != kNoSlot && stage.uses->last_reader[slot] < next_call) slots[slot] = {};
  };
  for (size_t next_call = 0;;) {
    if (stage.segment) {
      run_segment(stage.segment, slots);
      next_call = stage.end_call;
      if (next_call == program.calls.size()) break;
      for (const Slot slot : stage.segment->inputs) release_dead(slot, next_call);
    }
    while (next_call < stage.end_call) {
      engine().throw_if_cancelled();
      const Call& step = program.calls[next_call++];
      replay_call(*this, step, slots);
      for (const Slot slot : step.inputs) release_dead(slot, next_call);
    }
    if (next_call == program.calls.size()) break;
    stage = cache_.next_stage(engine(), program, next_call, slots);
  }
  return outputs_of(program, slots);
}

std::vector<Value> Runner::call(const Program& program, std::span<const Value> inputs) {
  engine().throw_if_cancelled();
  std::vector<Value> slots = bind_slots(program, inputs);
  if (program.calls.empty()) return outputs_of(program, slots);
  Stage first = cache_.next_stage(engine(), program, 0, slots);
  return run(program, std::move(slots), std::move(first));
}

// A loop may slice a weight at every step, and must not read all of it from its file each time.
void Runner::emit(const Primitive& op, Operands inputs, std::span<Value> outputs) {
  const Constant* constant = is_view(op) ? inputs[0]->constant.get() : nullptr;
  if (constant == nullptr || std::holds_alternative<Tensor>(constant->source)) {
    return EagerBuilder::emit(op, inputs, outputs);
  }
  Value& values = viewed_constants_[constant->key];
  if (!values) values = Value::of(evaluate(engine(), *constant));
  const Value* const operands[] = {&values};
  EagerBuilder::emit(op, operands, outputs);
}

const Step& Runner::step_at(size_t step) const {
  const size_t index = std::ranges::upper_bound(first_steps_, step) - first_steps_.begin() - 1;
  return segments_[index]->executable.steps[step - first_steps_[index]];
}

StepTime Runner::step_time(size_t step) const {
  if (step >= times_.size() || times_[step].start_ns == 0) return {};
  return {times_[step].start_ns - run_start_ns_, times_[step].duration_ns};
}

}  // namespace weft
