// The passes over the primitives of batch norm in training.
#include <algorithm>
#include <map>

#include "src/ops/batch_statistics.h"
#include "src/passes/passes.h"
#include "src/passes/rebuild.h"

namespace weft {
namespace {

// BatchNorm's residual and BatchNormGrad's dy follow the five inputs that the two share.
constexpr size_t kSharedInputs = 5;

// The other two primitives of batch norm read what Moments gives.
bool has_batch_norm(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes, [](const Node& node) { return std::holds_alternative<Moments>(node.op); });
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
  const auto dims_of = [&](ValueId id) { return graph.values[id].type.dims; };
  for (size_t side = 0; side < node.inputs.size(); ++side) {
    const Node* producer = graph.producer(node.inputs[side]);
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
  const Node* select = graph.producer(node.inputs[kSharedInputs]);
  if (!applies(select, ElementOp::kSelect) || !is_zero(graph, select->inputs[2])) return;
  const Node* test = graph.producer(select->inputs[0]);
  if (!applies(test, ElementOp::kGreater) || !is_zero(graph, test->inputs[1])) return;
  const Node* norm = graph.producer(test->inputs[0]);
  auto& gradient = std::get<BatchNormGrad>(node.op);
  const bool is_same_norm =
      is_norm_without_residual(norm) &&
      std::ranges::equal(norm->inputs, std::span(node.inputs).first(kSharedInputs)) &&
      std::get<BatchNorm>(norm->op).epsilon == gradient.epsilon;
  const ValueId rest = select->inputs[1];
  if (!is_same_norm || graph.values[rest].type.dims != graph.values[node.inputs[0]].type.dims) {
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
      const Node* norm = graph.producer(input);
      if (!is_backward || !is_norm_without_residual(norm) || !is_kept[norm->inputs[0]]) continue;
      const auto [copy, is_new] = copies.emplace(input, graph.values.size());
      if (is_new) {
        graph.values.push_back({graph.values[input].type});
        nodes.emplace_back(*norm).outputs = {copy->second};
      }
      input = copy->second;
    }
    nodes.push_back(std::move(node));
  }
  graph.nodes = std::move(nodes);
}

}  // namespace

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

}  // namespace weft
