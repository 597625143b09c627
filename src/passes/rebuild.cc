#include "src/passes/rebuild.h"

#include "src/ops/common.h"

namespace weft {

void Rebuilder::run(NodeRule rule) {
  result_.values.reserve(source_.values.size());
  result_.nodes.reserve(source_.nodes.size());
  for (const ValueId id : source_.inputs) {
    rebuilt_[id] = builder_.add_input(source_.values[id].type);
  }
  for (const Node& node : source_.nodes) {
    std::vector<Value> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId id : node.inputs) inputs.push_back(rebuilt(id));
    builder_.set_label(node.label);
    std::vector<Value> outputs = rule(builder_, node, inputs);
    if (outputs.empty()) outputs = copy(node, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) rebuilt_[node.outputs[i]] = std::move(outputs[i]);
  }
  for (const ValueId id : source_.outputs) builder_.add_output(rebuilt(id));
  remove_dead_nodes(result_);
}

Value Rebuilder::rebuilt(ValueId id) const {
  const ConstantPtr& constant = source_.values[id].constant;
  return constant ? Value::of(constant) : rebuilt_[id];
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
