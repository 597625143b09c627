// From the last node to the first, each elementwise node swallows the elementwise producers that
// nothing else reads. A value with several users follows once they have all joined one node.
#include <algorithm>
#include <utility>

#include "src/passes/passes.h"

namespace weft {
namespace {

// Appends `node`'s instructions to `program`, whose inputs are `inputs`. An operand that is not
// among those is the result of the last instruction so far.
void append_renumbered(Elementwise& program, const std::vector<ValueId>& inputs, const Node& node) {
  const size_t first_result = inputs.size() + program.length;
  for (Instruction step : std::get<Elementwise>(node.op).instructions()) {
    for (int i = 0; i < info_of(step.op).arity; ++i) {
      const size_t operand = step.operands[i];
      size_t renumbered = first_result + operand - node.inputs.size();
      if (operand < node.inputs.size()) {
        const auto found = std::ranges::find(inputs, node.inputs[operand]);
        renumbered = found != inputs.end() ? found - inputs.begin() : first_result - 1;
      }
      step.operands[i] = static_cast<uint8_t>(renumbered);
    }
    program.append(step);
  }
}

bool reads(const std::vector<ValueId>& inputs, ValueId value) {
  return std::ranges::find(inputs, value) != inputs.end();
}

// Merges `producer` into `user` if the program has room, and keeps the user counts right.
bool merge(const Node& producer, Node& user, std::vector<int>& users) {
  const ValueId joint = producer.outputs[0];
  std::vector<ValueId> inputs;
  for (const auto* list : {&producer.inputs, &std::as_const(user.inputs)}) {
    for (const ValueId input : *list) {
      if (input != joint && !reads(inputs, input)) inputs.push_back(input);
    }
  }
  const int length =
      std::get<Elementwise>(producer.op).length + std::get<Elementwise>(user.op).length;
  if (inputs.size() > Elementwise::kMaxInputs || length > Elementwise::kMaxInstructions) {
    return false;
  }
  Elementwise program;
  append_renumbered(program, inputs, producer);
  append_renumbered(program, inputs, user);
  for (const ValueId input : inputs) {
    if (reads(producer.inputs, input) && reads(user.inputs, input)) --users[input];
  }
  users[joint] = 0;
  user.op = program;
  user.inputs = std::move(inputs);
  return true;
}

bool merge_one_producer(const Graph& graph, Node& user, std::vector<int>& users) {
  const Shape& dims = graph.values[user.outputs[0]].type.dims;
  for (const ValueId input : user.inputs) {
    const GraphValue& value = graph.values[input];
    // A producer that is broadcast would be computed again for each repeat.
    if (value.producer < 0 || users[input] != 1 || value.type.dims != dims) continue;
    const Node& producer = graph.nodes[value.producer];
    if (std::holds_alternative<Elementwise>(producer.op) && merge(producer, user, users))
      return true;
  }
  return false;
}

}  // namespace

void fuse_elementwise(Graph& graph) {
  std::vector<int> users = count_users(graph);
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    Node& node = graph.nodes[index];
    if (!std::holds_alternative<Elementwise>(node.op) || users[node.outputs[0]] == 0) continue;
    while (merge_one_producer(graph, node, users)) {
    }
  }
  remove_dead_nodes(graph);
}

}  // namespace weft
