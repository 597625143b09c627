#include "src/passes/rebuild.h"

#include "src/ops/common.h"

namespace weft {

void Rebuilder::run(NodeRule rule) {
  // Rules add nodes before the ones that they replace are dropped. Room that stays unused is never
  // touched, whereas growing would copy every node to new pages.
  result_.values.reserve(2 * source_.values.size());
  result_.nodes.reserve(2 * source_.nodes.size());
  for (const ValueId id : source_.inputs) {
    rebuilt_[id] = builder_.add_input(source_.values[id].type).id;
  }
  std::vector<Value> inputs;
  for (const Node& node : source_.nodes) {
    inputs.clear();
    for (const ValueId id : node.inputs) inputs.push_back(rebuilt(id));
    builder_.set_label(node.label);
    std::vector<Value> outputs = rule(builder_, node, inputs);
    if (outputs.empty()) outputs = copy(node, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i]) rebuilt_[node.outputs[i]] = builder_.id_of(outputs[i]);
    }
  }
  for (const ValueId id : source_.outputs) builder_.add_output(rebuilt(id));
  remove_dead_nodes(result_);
}

Value Rebuilder::rebuilt(ValueId id) const {
  if (const ConstantPtr& constant = source_.values[id].constant) return Value::of(constant);
  if (rebuilt_[id] < 0) return {};
  const ConstantPtr& folded = result_.values[rebuilt_[id]].constant;
  return folded ? Value::of(folded) : result_.value(rebuilt_[id]);
}

std::vector<Value> Rebuilder::copy(const Node& node, std::span<const Value> inputs) const {
  std::vector<Value> outputs(node.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = Value::of(source_.values[node.outputs[i]].type);
  }
  builder_.emit(node.op, ops::pointers_to(inputs), outputs);
  return outputs;
}

Graph replace_nodes(const Graph& graph, const Engine& engine, NodeRule rule) {
  Graph result;
  GraphBuilder b(result, engine);
  Rebuilder(graph, result, b).run(rule);
  return result;
}

}  // namespace weft
