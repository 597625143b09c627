#include "src/passes/graph.h"

#include <algorithm>
#include <set>
#include <utility>

#include "src/core/error.h"
#include "src/exec/eager.h"
#include "src/ir/program.h"
#include "src/ops/memory_charge.h"
#include "src/passes/fold_sizes.h"

namespace weft {
namespace {

// Shape arithmetic is done on the spot; anything larger waits until it is needed.
constexpr int64_t kMaxImmediateCount = 64;
// Evaluating and destroying an expression both recurse.
constexpr int kMaxExpressionDepth = 48;

bool has_fixed_extents(Primitive op) {
  bool are_fixed = true;
  for_each_extent(op, [&](Extent& extent) { are_fixed &= extent.is_fixed(); });
  return are_fixed;
}

bool should_fold(const Primitive& op, Operands inputs, const ValueType& output) {
  constexpr int64_t kFreeBytes = int64_t{1} << 20;
  constexpr int64_t kMaxGrowth = 4;
  int64_t input_bytes = 0;
  for (const Value* input : inputs) {
    if (!input->constant) return false;
    input_bytes = checked_add(input_bytes, input->constant->desc.bytes(), "constant");
  }
  if (!is_fixed(output.dims) || !has_fixed_extents(op)) return false;
  if (is_source(op)) return true;
  if (std::holds_alternative<Decode>(op)) return true;  // kernels keep it narrow
  return output.bytes() <= kFreeBytes || output.bytes() / kMaxGrowth <= input_bytes;
}

bool is_immediate(const ConstantPtr& constant) {
  return constant->desc.count() <= kMaxImmediateCount &&
         std::holds_alternative<Tensor>(constant->source);
}

// The key stays that of the lazy form, which each replay finds again.
ConstantPtr evaluated(const Engine& engine, const Constant& lazy) {
  const Tensor values = row_major_on_host(engine, evaluate(engine, lazy));
  return std::make_shared<const Constant>(Constant{lazy.desc, lazy.key, 0, values});
}

}  // namespace

Value Graph::value(ValueId id) const {
  const GraphValue& found = values[id];
  Value result = Value::of(found.type);
  result.constant = found.constant;
  result.id = id;
  return result;
}

// The ids of the inputs rise.
std::optional<size_t> Graph::input_index(ValueId id) const {
  const auto found = std::ranges::lower_bound(inputs, id);
  if (found == inputs.end() || *found != id) return std::nullopt;
  return static_cast<size_t>(found - inputs.begin());
}

void remove_dead_nodes(Graph& graph) {
  std::vector<bool> live(graph.values.size());
  const auto is_dead = [&](const Node& node) {
    return std::ranges::none_of(node.outputs, [&](ValueId id) { return live[id]; });
  };
  for (const ValueId output : graph.outputs) live[output] = true;
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    if (is_dead(graph.nodes[index])) continue;
    for (const ValueId input : graph.nodes[index].inputs) live[input] = true;
  }
  std::erase_if(graph.nodes, is_dead);
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const ValueId output : graph.nodes[index].outputs) {
      graph.values[output].producer = static_cast<int32_t>(index);
    }
  }
}

void remove_unused_values(Graph& graph) {
  const auto for_each_id = [&](FunctionRef<void(ValueId&)> visit) {
    for (std::vector<ValueId>* ids : {&graph.inputs, &graph.outputs}) {
      std::ranges::for_each(*ids, visit);
    }
    for (Node& node : graph.nodes) {
      for (std::vector<ValueId>* ids : {&node.inputs, &node.outputs}) {
        std::ranges::for_each(*ids, visit);
      }
    }
  };
  std::vector<ValueId> new_ids(graph.values.size(), -1);
  for_each_id([&](ValueId& id) { new_ids[id] = 0; });
  std::vector<GraphValue> kept;
  for (size_t id = 0; id < new_ids.size(); ++id) {
    if (new_ids[id] < 0) continue;
    new_ids[id] = static_cast<ValueId>(kept.size());
    kept.push_back(std::move(graph.values[id]));
  }
  graph.values = std::move(kept);
  for_each_id([&](ValueId& id) { id = new_ids[id]; });
}

std::vector<int> count_users(const Graph& graph) {
  std::vector<int> users(graph.values.size());
  std::vector<const Node*> last_user(graph.values.size());
  for (const Node& node : graph.nodes) {
    for (const ValueId input : node.inputs) {
      if (std::exchange(last_user[input], &node) != &node) ++users[input];
    }
  }
  for (const ValueId output : graph.outputs) ++users[output];
  return users;
}

const Instruction* single_instruction(const Node& node) {
  const auto* program = std::get_if<Elementwise>(&node.op);
  return program != nullptr && program->length == 1 ? program->code.data() : nullptr;
}

std::optional<double> scalar_constant(GraphBuilder& b, const Value& value) {
  if (!value.constant || value.count() != 1) return std::nullopt;
  return load_as_double(value.dtype(), b.host(value).data());
}

// One call may unroll into any number of primitives.
void GraphBuilder::count_work() {
  constexpr int64_t kMaxPrimitives = 4 * kMaxCalls;
  constexpr int64_t kPrimitivesPerCheck = 1 << 14;
  constexpr int64_t kBytesPerPrimitive = 2 << 10;  // at the peak of a compilation
  engine_.throw_if_cancelled();
  if (++work_ > kMaxPrimitives) {
    fail(Code::kLimit, "the model expands past the limit of ", kMaxPrimitives, " primitives");
  }
  if (work_ % kPrimitivesPerCheck != 0) return;
  ops::charge_memory(*this, work_, kBytesPerPrimitive, "the compiled graph");
}

void GraphBuilder::emit(const Primitive& op, Operands inputs, std::span<Value> outputs) {
  count_work();
  check_shape(outputs[0].dims(), "result");
  if (outputs[0].count() == 0 && !std::holds_alternative<Sizes>(op)) {
    for (Value& output : outputs) output = emit(Sizes{}, {}, output.dtype(), output.dims());
    return;
  }
  if (outputs.size() == 1 && should_fold(op, inputs, outputs[0].type())) {
    outputs[0] = fold(op, inputs, outputs[0].type().row_major());
    return;
  }
  if (auto sizes =
          outputs.size() == 1 ? fold_sizes(*this, op, inputs, outputs[0].type()) : std::nullopt) {
    return emit(*std::move(sizes), {}, outputs);
  }
  Node node{op, {}, {}, label_};
  bool needs_data = false;
  for (const Value* input : inputs) {
    needs_data |= graph_.values[node.inputs.emplace_back(id_of(*input))].needs_data;
  }
  for (Value& output : outputs) {
    const auto producer = static_cast<int32_t>(graph_.nodes.size());
    output.id = add_value({output.type(), nullptr, producer, needs_data});
    node.outputs.push_back(output.id);
  }
  graph_.nodes.push_back(std::move(node));
}

Value GraphBuilder::fold(const Primitive& op, Operands inputs, const TensorDesc& output) {
  // A chain that doubles at each step fails here, and not once its links have filled the memory.
  constexpr int64_t kMinCheckedBytes = int64_t{256} << 20;
  if (output.bytes() >= kMinCheckedBytes)
    ops::charge_memory(*this, 1, output.bytes(), "a constant");
  if (is_source(op)) return constant(source_values(engine_.host, op, output));
  Constant::Expression expression{op, {}};
  // The constant may outlive the formulas.
  for_each_extent(expression.op, [](Extent& extent) { extent = int64_t{extent}; });
  for (const Value* input : inputs)
    expression.inputs.push_back(fold_operand(input->constant, output));
  const bool small =
      output.count() <= kMaxImmediateCount && std::ranges::all_of(expression.inputs, is_immediate);
  const ConstantPtr lazy = make_constant(output, std::move(expression));
  if (!small && lazy->depth <= kMaxExpressionDepth) return Value::of(lazy);
  return Value::of(evaluated(engine_, *lazy));
}

// Evaluating a part evaluates the whole, so a whole with many parts is evaluated once and kept.
ConstantPtr GraphBuilder::fold_operand(const ConstantPtr& operand, const TensorDesc& output) {
  constexpr int kFewParts = 16;
  const bool takes_part = output.bytes() < operand->desc.bytes() / kFewParts;
  if (!takes_part || std::holds_alternative<Tensor>(operand->source)) return operand;
  Quarry& quarry = quarries_[operand->key];
  if (++quarry.parts <= kFewParts) return operand;
  if (!quarry.evaluated) quarry.evaluated = evaluated(engine_, *operand);
  return quarry.evaluated;
}

Tensor GraphBuilder::allocate_host(DType dtype, const Dims& dims) {
  return allocate_tensor(engine_.host, TensorDesc::row_major(dtype, dims));
}

Tensor GraphBuilder::host(const Value& value) {
  if (value.constant) return row_major_on_host(engine_, evaluate(engine_, *value.constant));
  if (value.id < 0 || graph_.values[value.id].needs_data) throw NeedsRunTime{};
  return compute(value.id);
}

// Runs the nodes that lead to a value. That guards every extent which they use.
Tensor GraphBuilder::compute(ValueId id) {
  // Latest first, so that each producer is added behind the node that is being visited.
  std::set<int32_t, std::greater<>> needed = {graph_.values[id].producer};
  for (const int32_t index : needed) {
    for (const ValueId input : graph_.nodes[index].inputs) {
      if (!graph_.values[input].constant) needed.insert(graph_.values[input].producer);
    }
  }
  EagerBuilder b(engine_);
  std::map<ValueId, Value> results;
  for (auto index = needed.rbegin(); index != needed.rend(); ++index) {
    count_work();
    const Node& node = graph_.nodes[*index];
    std::vector<const Value*> inputs;
    std::vector<Value> outputs;
    for (const ValueId input : node.inputs) {
      inputs.push_back(&results.try_emplace(input, graph_.value(input)).first->second);
    }
    for (const ValueId output : node.outputs) outputs.push_back(graph_.value(output));
    b.emit(node.op, inputs, outputs);
    for (size_t i = 0; i < outputs.size(); ++i) results[node.outputs[i]] = std::move(outputs[i]);
  }
  return b.host(results[id]);
}

const Sizes* GraphBuilder::sizes_of(const Value& value) const {
  const Node* node = value.id >= 0 ? graph_.producer(value.id) : nullptr;
  return node != nullptr ? std::get_if<Sizes>(&node->op) : nullptr;
}

std::vector<Extent> GraphBuilder::extents(const Value& value) {
  const Sizes* sizes = sizes_of(value);
  return sizes != nullptr ? sizes->values : Builder::extents(value);
}

std::vector<Value> GraphBuilder::call(const Program& program, std::span<const Value> inputs) {
  count_work();
  const std::string_view outer_label = label_;
  std::vector<Value> slots = bind_slots(program, inputs);
  for (const Call& step : program.calls) {
    label_ = step.label;
    replay_call(*this, step, slots);
  }
  label_ = outer_label;
  return outputs_of(program, slots);
}

Value GraphBuilder::add_input(const ValueType& type) {
  graph_.inputs.push_back(add_value({type, nullptr, -1, true}));
  return graph_.value(graph_.inputs.back());
}

ValueId GraphBuilder::id_of(const Value& value) {
  if (value.constant) return add_value({value.type(), value.constant, -1});
  if (value.id >= 0) return value.id;
  invalid("a tensor is needed, but the value is ", value.items ? "a sequence" : "absent");
}

ValueId GraphBuilder::add_value(GraphValue value) {
  graph_.values.push_back(std::move(value));
  return static_cast<ValueId>(graph_.values.size() - 1);
}

}  // namespace weft
