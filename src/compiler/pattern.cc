#include "src/compiler/pattern.h"

#include "src/compiler/passes.h"

namespace weft {
namespace {

// A rule may match part of a pattern before a later node completes it; that work is then dead.
Value first_match(const Patterns& patterns, const Node& node) {
  const ValueId y = node.outputs[0];
  if (patterns.dtype(y) != DType::kF32) return {};
  for (const auto rule : {match_gelu, match_layer_norm, match_attention}) {
    if (Value replacement = rule(patterns, y)) return replacement;
  }
  return {};
}

void copy_node(const Graph& source, const Node& node, Patterns& patterns) {
  std::vector<Value> inputs;
  std::vector<const Value*> operands;
  inputs.reserve(node.inputs.size());
  for (const ValueId id : node.inputs)
    operands.push_back(&inputs.emplace_back(patterns.rebuilt(id)));
  std::vector<Value> outputs(node.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].tensor.desc = source.values[node.outputs[i]].desc;
  }
  patterns.builder().emit(node.op, operands, outputs);
  for (size_t i = 0; i < outputs.size(); ++i) patterns.set_rebuilt(node.outputs[i], outputs[i]);
}

}  // namespace

Value Patterns::rebuilt(ValueId id) const {
  return is_constant(id) ? Value::of(source_.values[id].constant) : rebuilt_[id];
}

std::optional<double> Patterns::scalar(ValueId id) const {
  if (id == kNoValue || !is_constant(id)) return std::nullopt;
  return scalar_constant(builder_, source_.value(id));
}

ValueId Patterns::operand(ValueId id, ElementOp op, size_t index) const {
  const Node* node = producer<Elementwise>(id);
  const Instruction* step = node != nullptr ? single_instruction(*node) : nullptr;
  return step != nullptr && step->op == op ? node->inputs[step->operands[index]] : kNoValue;
}

std::pair<ValueId, double> Patterns::operand_and_scalar(ValueId id, ElementOp op) const {
  for (const size_t side : {1, 0}) {
    if (const auto value = scalar(operand(id, op, side)))
      return {operand(id, op, 1 - side), *value};
  }
  return {kNoValue, 0};
}

Monomial Patterns::as_product(ValueId id) const {
  Monomial product;
  if (id != kNoValue) multiply_by(product, id, 0);
  return product;
}

void Patterns::multiply_by(Monomial& product, ValueId id, int depth) const {
  constexpr int kMaxDepth = 4;
  if (const auto value = scalar(id)) {
    product.coefficient *= *value;
    return;
  }
  if (depth == 0 || (depth < kMaxDepth && has_one_user(id))) {
    if (const ValueId first = operand(id, ElementOp::kMul); first != kNoValue) {
      multiply_by(product, first, depth + 1);
      return multiply_by(product, operand(id, ElementOp::kMul, 1), depth + 1);
    }
    if (const auto divisor = scalar(operand(id, ElementOp::kDiv, 1))) {
      product.coefficient /= *divisor;
      return multiply_by(product, operand(id, ElementOp::kDiv), depth + 1);
    }
    if (const auto power = scalar(operand(id, ElementOp::kPow, 1)); power == 2 || power == 3) {
      product.factors.insert(product.factors.end(), power == 2 ? 2 : 3,
                             operand(id, ElementOp::kPow));
      return;
    }
  }
  product.factors.push_back(id);
}

Graph rewrite_graph(const Graph& graph, const Engine& engine,
                    FunctionRef<Value(const Patterns&, const Node&)> rule) {
  Graph result;
  result.values.reserve(graph.values.size());
  result.nodes.reserve(graph.nodes.size());
  GraphBuilder b(result, engine);
  Patterns patterns(graph, b);
  for (const ValueId id : graph.inputs)
    patterns.set_rebuilt(id, b.add_input(graph.values[id].desc));
  for (const Node& node : graph.nodes) {
    b.set_label(node.label);
    if (Value replacement = rule(patterns, node)) {
      patterns.set_rebuilt(node.outputs[0], std::move(replacement));
    } else {
      copy_node(graph, node, patterns);
    }
  }
  for (const ValueId output : graph.outputs) b.add_output(patterns.rebuilt(output));
  remove_dead_nodes(result);
  return result;
}

Graph recognize_layers(const Graph& graph, const Engine& engine) {
  return rewrite_graph(graph, engine,
                       [](const Patterns& p, const Node& node) { return first_match(p, node); });
}

}  // namespace weft
