#include "src/runtime/recording.h"

#include <algorithm>
#include <atomic>

#include "src/core/error.h"
#include "src/exec/eager.h"
#include "src/ops/common.h"
#include "src/ops/gradient.h"

namespace weft {
namespace {

uint64_t next_recording_id() {
  static std::atomic<uint64_t> next = 1;
  return next.fetch_add(1, std::memory_order_relaxed);
}

// An op with nothing to do gives its operand back, but a gradient has to tell the two apart.
ReplayFn with_own_results(ReplayFn replay) {
  return [replay = std::move(replay)](Builder& b, std::span<const Value> in, std::span<Value> out) {
    replay(b, in, out);
    std::vector<ValueId> operands;
    for (const Value& operand : in) operands.push_back(operand.id);
    std::ranges::sort(operands);
    for (Value& result : out) {
      const bool is_computed = result.id >= 0 && !result.constant && is_float(result.dtype());
      if (!is_computed || !std::ranges::binary_search(operands, result.id)) continue;
      result = ops::identity(b, result, false);
    }
  };
}

// Fails where a model would split, so that the error carries the label of the op.
class SplitFinder final : public GraphBuilder {
 public:
  using GraphBuilder::GraphBuilder;

  Tensor host(const Value& value) override {
    if (!value.constant) require_eager();
    return GraphBuilder::host(value);
  }
  void require_eager() override {
    fail(Code::kUnsupported, "the data decides its shapes or steps");
  }
};

// Names the first op between `xs` and `y` that cannot be part of a graph; empty if there is none.
std::string split_between(const Program& program, const std::vector<Value>& examples,
                          const Graph& graph, const Engine& engine, Slot y,
                          std::span<const Slot> xs) {
  const std::vector<bool> feeds_y = needed_slots(program, {&y, 1});
  std::vector<bool> follows_xs(examples.size());
  for (const Slot x : xs) follows_xs[x] = true;
  for (const Call& call : program.calls) {
    if (std::ranges::none_of(call.inputs,
                             [&](Slot slot) { return slot != kNoSlot && follows_xs[slot]; })) {
      continue;
    }
    bool is_split = false;
    for (const Slot slot : call.outputs) {
      follows_xs[slot] = true;
      // The examples of a call that was replayed on zeros are inputs of the graph.
      const Value& example = examples[slot];
      is_split |= feeds_y[slot] && !example.constant && graph.values[example.id].producer < 0;
    }
    if (!is_split) continue;
    Graph copy = graph;
    SplitFinder finder(copy, engine);
    std::vector<Value> slots = examples;
    try {
      replay_call(finder, call, slots);
    } catch (const Error& error) {
      return error.what();
    }
  }
  return {};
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
  if (!input_names_.insert(name).second) invalid("input: the name ", Quoted{name}, " is taken");
  Port port{name, kNoSlot, example.dtype, example.dims, std::move(dim_names), example.dims};
  for (size_t axis = 0; axis < port.dim_names.size(); ++axis) {
    if (port.dim_names[axis].empty()) continue;
    (*port.dims)[static_cast<int64_t>(axis)] = -1;
    has_fixed_shapes_ = false;
  }
  bind_dim_names(port, example.dims, example_extents_);
  port.slot = add_slot(builder_.add_input({example.dtype, example.dims}));
  return program_.inputs.emplace_back(std::move(port)).slot;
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
  Call call{label, with_own_results(std::move(replay)), std::move(inputs), {}};
  while (call.outputs.size() < output_count) call.outputs.push_back(add_slot({}));
  builder_.set_label(label);
  try {
    replay_call(builder_, call, examples_);
  } catch (const NeedsRunTime&) {
    replay_on_zeros(call);
  }
  return program_.calls.emplace_back(std::move(call)).outputs;
}

void Recording::describe_call(std::any origin) {
  program_.calls.back().origin = std::make_shared<const std::any>(std::move(origin));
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
  for (const Slot slot : call.outputs) examples_[slot] = builder_.add_input(slots[slot].type());
  has_fixed_shapes_ = false;
}

std::vector<Slot> Recording::add_model(const char* op, const ModelPtr& model,
                                       std::vector<Slot> inputs) {
  const VariableUses& uses = model->variables();
  for (const size_t index : uses.read) inputs.push_back(read_variable(op, uses.set, index));
  std::vector<Slot> outputs =
      add_call(op, as_call(model), std::move(inputs), model->program().outputs.size());
  AppliedModel applied{model, {}};
  for (const Slot slot : outputs) applied.example_outputs.push_back(desc(slot));
  describe_call(std::move(applied));
  const size_t visible = model->outputs().size();
  for (size_t i = 0; i < uses.assigned.size(); ++i) {
    assign_variable(op, uses.set, uses.assigned[i], outputs[visible + i]);
  }
  outputs.resize(visible);
  return outputs;
}

std::vector<Slot> Recording::add_gradients(Slot y, const std::vector<Slot>& xs, bool widened) {
  // A split is no error yet: a run may know the value that the op asks for.
  const auto replay = [split = split_between(program_, examples_, graph_, engine_, y, xs), widened](
                          Builder& b, std::span<const Value> inputs, std::span<Value> outputs) {
    const std::span<const Value> sources = inputs.subspan(1);
    std::vector<Value> gradients;
    try {
      gradients = b.gradients(inputs[0], sources);
    } catch (const Error& error) {
      if (error.code() != Code::kUnsupported || split.empty()) throw;
      fail(Code::kUnsupported, "gradients: ", split, ", so it has no gradient");
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const DType dtype = widened ? ops::compute_dtype(sources[i].dtype()) : sources[i].dtype();
      outputs[i] = gradients[i] ? ops::narrow(b, gradients[i], dtype)
                                : ops::full(b, dtype, sources[i].dims(), 0);
    }
  };
  std::vector<Slot> inputs = xs;
  inputs.insert(inputs.begin(), y);
  return add_call(ops::kGradientsLabel, replay, std::move(inputs), xs.size());
}

void Recording::adopt(const char* op, const VariableSetPtr& set) {
  if (set_ && set_ != set) invalid(op, ": the scope records with another set of variables already");
  set_ = set;
}

Slot Recording::read_variable(const char* op, const VariableSetPtr& set, size_t index) {
  adopt(op, set);
  if (!variables_.contains(index)) {
    const Slot slot = add_slot(builder_.add_input(Value::of(set->at(index).value).type()));
    variables_[index] = {slot, slot};
  }
  return variables_[index].current;
}

void Recording::assign_variable(const char* op, const VariableSetPtr& set, size_t index,
                                Slot value) {
  const TensorDesc wanted = desc(read_variable(op, set, index));
  const auto replay = [op, wanted, name = set->at(index).name](
                          Builder&, std::span<const Value> inputs, std::span<Value> outputs) {
    if (inputs[0].dtype() != wanted.dtype || inputs[0].dims() != wanted.dims) {
      invalid(op, ": variable ", Quoted{name}, " is ", wanted, ", not ", inputs[0].type());
    }
    outputs[0] = inputs[0];
  };
  variables_[index].current = add_call("assign", replay, {value}, 1)[0];
}

std::vector<size_t> Recording::variables_in_use(const char* op, const VariableSetPtr& set) {
  adopt(op, set);
  std::vector<size_t> indices;
  for (const auto& [index, slots] : variables_) indices.push_back(index);
  return indices;
}

ModelPtr Recording::make_model(ContextPtr context, std::vector<Port> outputs,
                               const ModelOptions& options) const {
  std::set<std::string> names;
  for (Port& output : outputs) {
    if (!names.insert(output.name).second) {
      invalid("model_compile: two outputs are named ", Quoted{output.name});
    }
    const TensorDesc& example = desc(output.slot);
    output.dtype = example.dtype;
    output.dims = has_fixed_shapes_ ? example.dims : Dims::filled(example.rank(), -1);
  }
  Program program = program_;
  program.outputs = std::move(outputs);
  VariableUses uses{set_};
  for (const auto& [index, slots] : variables_) {
    const TensorDesc& type = desc(slots.first);
    program.inputs.push_back(
        {set_->name_at(index), slots.first, type.dtype, type.dims, {}, type.dims});
    uses.read.push_back(index);
    if (slots.current == slots.first) continue;
    program.outputs.push_back({set_->name_at(index), slots.current, type.dtype, type.dims});
    uses.assigned.push_back(index);
  }
  if (program.outputs.empty()) invalid("model_compile: a model needs an output or an assignment");
  remove_unused_calls(program);
  return std::make_shared<Model>(std::move(context), std::move(program), options, std::move(uses));
}

}  // namespace weft
