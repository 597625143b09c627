#include "src/compiler/training_passes.h"

#include <algorithm>
#include <map>

#include "src/compiler/passes.h"
#include "src/ops/batch_statistics.h"

namespace weft {
namespace {

// BatchNorm's residual and BatchNormGrad's dy follow the five inputs that the two share.
constexpr size_t kSharedInputs = 5;

// The other two primitives of batch norm read what Moments gives.
bool has_batch_norm(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes, [](const Node& node) { return std::holds_alternative<Moments>(node.op); });
}

const Node* producer_of(const Graph& graph, ValueId id) {
  const int32_t producer = graph.values[id].producer;
  return producer >= 0 ? &graph.nodes[producer] : nullptr;
}

bool applies(const Node* node, ElementOp op) {
  const Instruction* step = node != nullptr ? single_instruction(*node) : nullptr;
  return step != nullptr && step->op == op;
}

bool is_norm_without_residual(const Node* node) {
  return node != nullptr && std::holds_alternative<BatchNorm>(node->op) &&
         node->inputs.size() == kSharedInputs;
}

bool is_zero(const Graph& graph, ValueId id) {
  const ConstantPtr& constant = graph.values[id].constant;
  const Tensor* values = constant ? std::get_if<Tensor>(&constant->source) : nullptr;
  return values != nullptr && values->count() == 1 && to_doubles(*values)[0] == 0;
}

// The fused node takes the place of its last op, where a residual is sure to exist.
void absorb_into_norm(const Graph& graph, Node& node, const std::vector<int>& users) {
  const bool is_sum = applies(&node, ElementOp::kAdd) && node.inputs[0] != node.inputs[1];
  if (!is_sum && !applies(&node, ElementOp::kRelu)) return;
  const auto dims_of = [&](ValueId id) { return graph.values[id].desc.dims; };
  for (size_t side = 0; side < node.inputs.size(); ++side) {
    const Node* producer = producer_of(graph, node.inputs[side]);
    const auto* norm = producer != nullptr ? std::get_if<BatchNorm>(&producer->op) : nullptr;
    if (norm == nullptr || norm->has_relu || users[node.inputs[side]] != 1) continue;
    Node fused{BatchNorm{norm->epsilon, !is_sum}, producer->inputs, node.outputs, producer->label};
    if (is_sum) {
      const bool same_shapes = dims_of(node.inputs[0]) == dims_of(node.inputs[1]);
      if (!same_shapes || !is_norm_without_residual(producer)) continue;
      fused.inputs.push_back(node.inputs[1 - side]);
    }
    node = std::move(fused);
    return;
  }
}

// dy = where(y > 0, rest, 0), for the y of the same norm.
void absorb_into_gradient(const Graph& graph, Node& node) {
  const Node* select = producer_of(graph, node.inputs[kSharedInputs]);
  if (!applies(select, ElementOp::kSelect) || !is_zero(graph, select->inputs[2])) return;
  const Node* test = producer_of(graph, select->inputs[0]);
  if (!applies(test, ElementOp::kGreater) || !is_zero(graph, test->inputs[1])) return;
  const Node* norm = producer_of(graph, test->inputs[0]);
  auto& gradient = std::get<BatchNormGrad>(node.op);
  const bool is_same_norm =
      is_norm_without_residual(norm) &&
      std::ranges::equal(norm->inputs, std::span(node.inputs).first(kSharedInputs)) &&
      std::get<BatchNorm>(norm->op).epsilon == gradient.epsilon;
  const ValueId rest = select->inputs[1];
  if (!is_same_norm || graph.values[rest].desc.dims != graph.values[node.inputs[0]].desc.dims) {
    return;
  }
  gradient.has_relu = true;
  node.inputs[kSharedInputs] = rest;
}

// Gives the backward pass a copy of each BatchNorm whose x it keeps in any case.
void recompute_norms(Graph& graph) {
  std::vector<bool> is_kept(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (std::holds_alternative<BatchNormGrad>(node.op)) is_kept[node.inputs[0]] = true;
  }
  std::map<ValueId, ValueId> copies;
  std::vector<Node> nodes;
  for (Node node : graph.nodes) {
    const bool is_backward = std::holds_alternative<ConvBackpropFilter>(node.op) ||
                             std::holds_alternative<PoolGrad>(node.op);
    for (ValueId& input : node.inputs) {
      const Node* norm = producer_of(graph, input);
      if (!is_backward || !is_norm_without_residual(norm) || !is_kept[norm->inputs[0]]) continue;
      const auto [copy, is_new] = copies.emplace(input, graph.values.size());
      if (is_new) {
        graph.values.push_back({graph.values[input].desc});
        nodes.emplace_back(*norm).outputs = {copy->second};
      }
      input = copy->second;
    }
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

// By node: may it run as soon as its operands exist, at no cost in working memory? Outputs lie
// outside it, and single numbers take none. The views that lead to those go along with them.
std::vector<bool> find_free_nodes(const Graph& graph) {
  std::vector<bool> is_output(graph.values.size());
  for (const ValueId output : graph.outputs) is_output[output] = true;
  std::vector<bool> is_wanted_early = is_output;
  std::vector<bool> is_free(graph.nodes.size());
  for (size_t index = graph.nodes.size(); index-- > 0;) {
    const Node& node = graph.nodes[index];
    const ValueId result = node.outputs[0];
    if (is_view(node.op) && is_output[result]) is_output[node.inputs[0]] = true;
    const bool takes_no_room = is_output[result] || graph.values[result].desc.count() == 1;
    is_free[index] = is_view(node.op)
                         ? static_cast<bool>(is_wanted_early[result])
                         : std::holds_alternative<Elementwise>(node.op) && takes_no_room;
    if (!is_free[index]) continue;
    for (const ValueId input : node.inputs) is_wanted_early[input] = true;
  }
  return is_free;
}

}  // namespace

Graph replace_nodes(const Graph& graph, const Engine& engine, NodeRule rule) {
  Graph result;
  result.values = graph.values;
  result.inputs = graph.inputs;
  GraphBuilder b(result, engine);
  std::vector<ValueId> renamed(graph.values.size());
  for (size_t id = 0; id < renamed.size(); ++id) renamed[id] = static_cast<ValueId>(id);
  for (Node node : graph.nodes) {
    std::vector<Value> inputs;
    for (ValueId& input : node.inputs) inputs.push_back(result.value(input = renamed[input]));
    b.set_label(node.label);
    const std::vector<Value> outputs = rule(b, node, inputs);
    for (size_t i = 0; i < outputs.size(); ++i) renamed[node.outputs[i]] = b.id_of(outputs[i]);
    if (outputs.empty()) result.nodes.push_back(std::move(node));
  }
  for (const ValueId output : graph.outputs) result.outputs.push_back(renamed[output]);
  remove_dead_nodes(result);  // it also renumbers the producers
  return result;
}

void spell_out_batch_norm(Graph& graph, const Engine& engine) {
  if (!has_batch_norm(graph)) return;
  graph = replace_nodes(graph, engine, [](Builder& b, const Node& node, std::span<const Value> in) {
    return ops::spelled_out(b, node.op, in);
  });
}

void fuse_batch_norm(Graph& graph) {
  if (!has_batch_norm(graph)) return;
  const std::vector<int> users = count_users(graph);
  for (Node& node : graph.nodes) {
    absorb_into_norm(graph, node, users);
    if (std::holds_alternative<BatchNormGrad>(node.op)) absorb_into_gradient(graph, node);
  }
  remove_dead_nodes(graph);
  recompute_norms(graph);
  remove_dead_nodes(graph);
}

// A node that stays keeps its rank, and a free one takes the highest of its producers'.
void hoist_updates(Graph& graph) {
  const std::vector<bool> is_free = find_free_nodes(graph);
  std::vector<size_t> ranks(graph.values.size());
  std::multimap<size_t, Node> ranked;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    Node& node = graph.nodes[index];
    size_t rank = is_free[index] ? 0 : index + 1;
    for (const ValueId input : node.inputs) rank = std::max(rank, ranks[input]);
    for (const ValueId output : node.outputs) ranks[output] = rank;
    ranked.emplace(rank, std::move(node));
  }
  graph.nodes.clear();
  for (auto& [rank, node] : ranked) graph.nodes.push_back(std::move(node));
  remove_dead_nodes(graph);
}

}  // namespace weft
