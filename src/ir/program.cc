#include "src/ir/program.h"

#include <algorithm>

#include "src/core/error.h"

namespace weft {

void remove_unused_calls(Program& program) {
  std::vector<bool> needed(static_cast<size_t>(program.slot_count));
  const auto is_needed = [&](Slot slot) { return slot != kNoSlot && needed[slot]; };
  for (const Port& output : program.outputs) needed[output.slot] = true;
  for (size_t index = program.calls.size(); index-- > 0;) {
    const Call& call = program.calls[index];
    if (std::ranges::none_of(call.outputs, is_needed)) continue;
    for (const Slot input : call.inputs) {
      if (input != kNoSlot) needed[input] = true;
    }
  }
  std::erase_if(program.calls,
                [&](const Call& call) { return std::ranges::none_of(call.outputs, is_needed); });
  std::erase_if(program.constants, [&](const auto& entry) { return !is_needed(entry.first); });
}

std::vector<Value> bind_slots(const Program& program, std::span<const Value> inputs) {
  if (inputs.size() != program.inputs.size()) {
    invalid("the graph takes ", program.inputs.size(), " inputs, but got ", inputs.size());
  }
  std::vector<Value> slots(static_cast<size_t>(program.slot_count));
  for (const auto& [slot, constant] : program.constants) slots[slot] = Value::of(constant);
  for (size_t i = 0; i < inputs.size(); ++i) slots[program.inputs[i].slot] = inputs[i];
  return slots;
}

void replay_call(Builder& b, const Call& call, std::vector<Value>& slots) {
  std::vector<Value> inputs;
  inputs.reserve(call.inputs.size());
  for (const Slot slot : call.inputs) inputs.push_back(slot == kNoSlot ? Value() : slots[slot]);
  std::vector<Value> outputs(call.outputs.size());
  try {
    call.replay(b, inputs, outputs);
  } catch (const Error& error) {
    if (!call.label_errors || error.code() == Code::kCancelled) throw;
    fail(error.code(), call.label, ": ", error.what());
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (call.outputs[i] != kNoSlot) slots[call.outputs[i]] = std::move(outputs[i]);
  }
}

std::vector<Value> outputs_of(const Program& program, const std::vector<Value>& slots) {
  std::vector<Value> outputs;
  outputs.reserve(program.outputs.size());
  for (const Port& output : program.outputs) outputs.push_back(slots[output.slot]);
  return outputs;
}

}  // namespace weft
