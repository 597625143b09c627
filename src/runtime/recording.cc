#include "src/runtime/recording.h"

#include <atomic>
#include <set>

#include "src/compiler/eager.h"
#include "src/core/error.h"
#include "src/ops/common.h"

namespace weft {
namespace {

uint64_t next_recording_id() {
  static std::atomic<uint64_t> next = 1;
  return next.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace

Recording::Recording(const Engine& engine)
    : id_(next_recording_id()), engine_(engine), builder_(graph_, engine) {
  program_.dim_names_bind = true;
}

Slot Recording::add_slot(Value example) {
  examples_.push_back(std::move(example));
  return program_.new_slot();
}

Slot Recording::add_input(const std::string& name, const TensorDesc& example,
                          std::vector<std::string> dim_names) {
  for (const Port& earlier : program_.inputs) {
    if (earlier.name == name) invalid("input: the name ", Quoted{name}, " is taken");
  }
  Port port{name, kNoSlot, example.dtype, example.dims, std::move(dim_names), example.dims};
  for (size_t axis = 0; axis < port.dim_names.size(); ++axis) {
    if (port.dim_names[axis].empty()) continue;
    (*port.dims)[static_cast<int64_t>(axis)] = -1;
    has_fixed_shapes_ = false;
  }
  port.slot = add_slot(builder_.add_input(example));
  program_.inputs.push_back(std::move(port));

  std::vector<TensorDesc> descs;
  for (const Port& input : program_.inputs) descs.push_back(desc(input.slot));
  check_inputs(program_, descs);
  return program_.inputs.back().slot;
}

Slot Recording::add_constant(const Tensor& tensor) {
  const bool is_frozen = tensor.buffer->on_host() && !tensor.buffer->is_mutable();
  Tensor snapshot = tensor;
  if (!is_frozen) {
    snapshot = allocate_tensor(engine_.host, tensor.desc.dense(tensor.desc.order()));
    copy_tensor(engine_, tensor, snapshot);
  }
  const Value value = builder_.constant(std::move(snapshot));
  return program_.constants.emplace_back(add_slot(value), value.constant).first;
}

std::vector<Slot> Recording::add_call(const char* label, ReplayFn replay, std::vector<Slot> inputs,
                                      size_t output_count) {
  if (program_.calls.size() >= kMaxCalls) {
    fail(Code::kLimit, label, ": the scope has reached the limit of ", kMaxCalls,
         " recorded calls");
  }
  Call call{label, std::move(replay), std::move(inputs), {}};
  while (call.outputs.size() < output_count) call.outputs.push_back(add_slot({}));
  try {
    replay_call(builder_, call, examples_);
  } catch (const NeedsRunTime&) {
    replay_on_zeros(call);
  }
  return program_.calls.emplace_back(std::move(call)).outputs;
}

// A model whose shapes depend on its data gives its example shapes only by running.
void Recording::replay_on_zeros(const Call& call) {
  EagerBuilder eager(engine_);
  std::vector<Value> slots(examples_.size());
  for (const Slot slot : call.inputs) {
    const Value& example = examples_[slot];
    slots[slot] = example.constant ? example : ops::full(eager, example.dtype(), example.dims(), 0);
  }
  replay_call(eager, call, slots);
  for (const Slot slot : call.outputs)
    examples_[slot] = builder_.add_input(slots[slot].desc().dense());
  has_fixed_shapes_ = false;
}

Program Recording::program(std::vector<Port> outputs) const {
  std::set<std::string> names;
  for (Port& output : outputs) {
    if (!names.insert(output.name).second) {
      invalid("compile: two outputs are named ", Quoted{output.name});
    }
    const TensorDesc& example = desc(output.slot);
    output.dtype = example.dtype;
    output.dims = has_fixed_shapes_ ? example.dims : Dims::filled(example.rank(), -1);
  }
  Program result = program_;
  result.outputs = std::move(outputs);
  remove_unused_calls(result);
  return result;
}

}  // namespace weft
