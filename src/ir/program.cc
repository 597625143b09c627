#include "src/ir/program.h"

#include <algorithm>

#include "src/core/error.h"
#include "src/ir/sequence.h"

namespace weft {
namespace {

std::string_view dim_name(const Port& port, int axis) {
  return port.dim_names.empty() ? std::string_view() : port.dim_names[axis];
}

// As in [batch,3,?,?].
std::string declared_shape(const Port& port) {
  std::string text = "[";
  for (int axis = 0; axis < port.dims->size(); ++axis) {
    const int64_t extent = (*port.dims)[axis];
    const std::string_view name = dim_name(port, axis);
    text +=
        cat(axis > 0 ? "," : "", extent >= 0 ? cat(extent) : printable(name.empty() ? "?" : name));
  }
  return text + "]";
}

}  // namespace

bool stands_for_scalar(const Port& port, const Shape& given) {
  return port.dims && port.dims->empty() && given.size() == 1 && given[0] == 1;
}

void bind_dim_names(const Port& port, const Shape& given, NamedExtents& extents) {
  for (int axis = 0; axis < given.size(); ++axis) {
    const std::string_view name = dim_name(port, axis);
    if (name.empty()) continue;
    const Extent extent = extents.emplace(name, given[axis]).first->second;
    if (extent == given[axis]) continue;
    invalid("input ", Quoted{port.name}, " has shape ", given, ", but the dimension ", Quoted{name},
            " is ", extent, " elsewhere");
  }
}

void check_input(const Port& port, const ValueType& given) {
  if (port.dtype && *port.dtype != given.dtype) {
    invalid("input ", Quoted{port.name}, " must have dtype ", *port.dtype, ", but is ", given);
  }
  if (stands_for_scalar(port, given.dims)) return;
  const auto fits = [](int64_t declared, Extent extent) {
    return declared < 0 || declared == extent;
  };
  if (port.dims && !std::ranges::equal(*port.dims, given.dims, fits)) {
    invalid("input ", Quoted{port.name}, " must have shape ", declared_shape(port), ", but has ",
            given.dims);
  }
}

void check_inputs(const Program& program, std::span<const Value> inputs) {
  if (inputs.size() != program.inputs.size()) {
    invalid("the model takes ", program.inputs.size(), " inputs, but got ", inputs.size());
  }
  NamedExtents extents;
  for (size_t i = 0; i < inputs.size(); ++i) {
    check_input(program.inputs[i], inputs[i].type());
    if (program.dim_names_bind) bind_dim_names(program.inputs[i], inputs[i].dims(), extents);
  }
}

std::vector<bool> needed_slots(const Program& program, std::span<const Slot> results) {
  std::vector<bool> needed(static_cast<size_t>(program.slot_count));
  const auto is_needed = [&](Slot slot) { return slot != kNoSlot && needed[slot]; };
  for (const Slot result : results) needed[result] = true;
  for (size_t index = program.calls.size(); index-- > 0;) {
    const Call& call = program.calls[index];
    if (std::ranges::none_of(call.outputs, is_needed)) continue;
    for (const Slot input : call.inputs) {
      if (input != kNoSlot) needed[input] = true;
    }
  }
  return needed;
}

void remove_unused_calls(Program& program) {
  std::vector<Slot> results;
  for (const Port& output : program.outputs) results.push_back(output.slot);
  const std::vector<bool> needed = needed_slots(program, results);
  const auto is_needed = [&](Slot slot) { return slot != kNoSlot && needed[slot]; };
  std::erase_if(program.calls,
                [&](const Call& call) { return std::ranges::none_of(call.outputs, is_needed); });
  std::erase_if(program.constants, [&](const auto& entry) { return !is_needed(entry.first); });
  std::erase_if(program.weights, [&](const Weight& weight) { return !is_needed(weight.slot); });
}

void require_tensor_output(const Port& port, const Value& value) {
  if (value && !value.items) return;
  refuse_high_rank(value, cat("output ", Quoted{port.name}));
  fail(Code::kUnsupported, "output ", Quoted{port.name}, " is ",
       value.items ? "a sequence" : "absent", ", but a model's outputs must be tensors");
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

std::vector<Value> apply_call(Builder& b, const Call& call, std::span<const Value> inputs) {
  std::vector<Value> outputs(call.outputs.size());
  try {
    call.replay(b, inputs, outputs);
  } catch (const Error& error) {
    if (!call.label_errors || error.code() == Code::kCancelled) throw;
    fail(error.code(), call.label, ": ", error.what());
  }
  return outputs;
}

void replay_call(Builder& b, const Call& call, std::vector<Value>& slots) {
  std::vector<Value> inputs;
  inputs.reserve(call.inputs.size());
  for (const Slot slot : call.inputs) inputs.push_back(slot == kNoSlot ? Value() : slots[slot]);
  std::vector<Value> outputs = apply_call(b, call, inputs);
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
