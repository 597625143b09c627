#include "src/passes/pattern.h"

namespace weft {

std::optional<double> Patterns::scalar(ValueId id) const {
  if (id == kNoValue || !is_constant(id)) return std::nullopt;
  return scalar_constant(builder(), source().value(id));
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
  GraphBuilder b(result, engine);
  Patterns patterns(graph, result, b);
  patterns.run([&](Builder&, const Node& node, std::span<const Value>) {
    const Value replacement = rule(patterns, node);
    return replacement ? std::vector{replacement} : std::vector<Value>();
  });
  return result;
}

}  // namespace weft
