// The passes over the primitives of batch norm in training.
#include <algorithm>
#include <map>

#include "src/passes/passes.h"
#include "src/passes/pattern.h"

namespace weft {
namespace {

using namespace pattern;

// BatchNorm's residual and BatchNormGrad's dy follow the five inputs that the two share.
constexpr size_t kSharedInputs = 5;

// The other two primitives of batch norm read what Moments gives.
bool has_batch_norm(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes, [](const Node& node) { return std::holds_alternative<Moments>(node.op); });
}

bool is_norm_without_residual(const Node* node) {
  return node != nullptr && std::holds_alternative<BatchNorm>(node->op) &&
         node->inputs.size() == kSharedInputs;
}

// The fused node takes the place of its last op, where a residual is sure to exist.
void absorb_into_norm(const Graph& graph, const Matcher& p, Node& last) {
  constexpr Name kNorm{0}, kResidual{1};
  constexpr Pattern kResult = only(named(kNorm, node<BatchNorm>()));
  static constexpr Pattern kGrown = apply(ElementOp::kRelu, kResult) | (kResult + kResidual);
  const auto found = p.match(last.outputs[0], kGrown);
  if (!found) return;
  const ValueId y = (*found)[kNorm];
  const ValueId residual = (*found)[kResidual];
  const Node* norm = graph.producer(y);
  if (p.op<BatchNorm>(y).has_relu) return;
  Node fused{BatchNorm{p.op<BatchNorm>(y).epsilon, residual == kNoValue}, norm->inputs,
             last.outputs, norm->label};
  if (residual != kNoValue) {
    if (residual == y || !is_norm_without_residual(norm) || p.dims(residual) != p.dims(y)) return;
    fused.inputs.push_back(residual);
  }
  last = std::move(fused);
}

// Where dy has passed back through a ReLU that follows the same norm.
void absorb_into_gradient(const Graph& graph, const Matcher& p, Node& backward) {
  constexpr Name kY{0};
  static constexpr Pattern kGated = where(apply(ElementOp::kGreater, kY, 0), kRest, 0);
  const auto found = p.match(backward.inputs[kSharedInputs], kGated);
  const Node* norm = found ? graph.producer((*found)[kY]) : nullptr;
  auto& gradient = std::get<BatchNormGrad>(backward.op);
  const bool is_same_norm =
      is_norm_without_residual(norm) &&
      std::ranges::equal(norm->inputs, std::span(backward.inputs).first(kSharedInputs)) &&
      std::get<BatchNorm>(norm->op).epsilon == gradient.epsilon;
  if (!is_same_norm || p.dims((*found)[kRest]) != p.dims(backward.inputs[0])) return;
  gradient.has_relu = true;
  backward.inputs[kSharedInputs] = (*found)[kRest];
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

void fuse_batch_norm(Graph& graph, const Engine& engine) {
  if (!has_batch_norm(graph)) return;
  GraphBuilder b(graph, engine);
  const Matcher matcher(graph, b);
  for (Node& node : graph.nodes) {
    absorb_into_norm(graph, matcher, node);
    if (std::holds_alternative<BatchNormGrad>(node.op)) absorb_into_gradient(graph, matcher, node);
  }
  remove_dead_nodes(graph);
  recompute_norms(graph);
  remove_dead_nodes(graph);
}

}  // namespace weft
