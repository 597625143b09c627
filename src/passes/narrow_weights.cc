// Gives the matrices of products and lookups the forms that a kernel can keep narrow, and that the
// two can share. It only does arithmetic on constants, but for the cast after a lookup.
#include <algorithm>
#include <cstring>

#include "src/exec/eager.h"
#include "src/ir/stored_matrix.h"
#include "src/ops/elementwise.h"
#include "src/ops/encoding.h"
#include "src/ops/views.h"
#include "src/passes/passes.h"
#include "src/passes/quantized_values.h"
#include "src/passes/rebuild.h"

namespace weft {
namespace {

// A constant that was rounded to 16 bits as the result of an op, or widened from those, without
// that. Absent if it has any other cast.
Value unrounded(Builder& b, const ConstantPtr& constant) {
  const auto* expression = std::get_if<Constant::Expression>(&constant->source);
  if (expression != nullptr && is_in(expression->op, Family<Transpose, Reshape>())) {
    const Value source = unrounded(b, expression->inputs[0]);
    return source ? b.emit(expression->op, {&source}, DType::kF32, constant->desc.dims) : Value();
  }
  if (const auto* cast = operands_of(constant, ElementOp::kCast)) {
    const bool narrows = std::get<Elementwise>(expression->op).code[0].is_narrowing;
    if (narrows || is_half((*cast)[0]->desc.dtype)) return unrounded(b, (*cast)[0]);
  }
  return constant->desc.dtype == DType::kF32 ? Value::of(constant) : Value();
}

// The matrix (cast(steps) - zeros) * scales as a Decode, with its transpose if it `turns`. Absent
// unless the steps have 8 bits, and each row of the result has one scale and one zero.
Value as_codes(Builder& b, const Constant& matrix, bool turns) {
  const ConstantPtr whole(ConstantPtr(), &matrix);
  const auto* product = operands_of(whole, ElementOp::kMul);
  if (product == nullptr || matrix.desc.rank() != 2) return {};
  const auto* difference = operands_of((*product)[0], ElementOp::kSub);
  const auto* cast = operands_of((difference ? *difference : *product)[0], ElementOp::kCast);
  if (cast == nullptr || !is_8_bit((*cast)[0]->desc.dtype)) return {};
  const auto turned = [&](const Value& x) {
    return ops::transpose(b, ops::expand_rank(b, x, 2), turns ? Dims{1, 0} : Dims{0, 1});
  };
  const Value steps = turned(Value::of((*cast)[0]));
  const Value scales = turned(Value::of((*product)[1]));
  const Value zeros =
      turned(difference ? Value::of((*difference)[1]) : ops::scalar(b, DType::kF32, 0));
  if (scales.dim(1) != 1 || zeros.dim(1) != 1) return {};
  const double offset = -lowest_8_bit(steps.dtype());
  const Shape column = {steps.dim(0), 1};
  return ops::decode(b,
                     {{8, steps.dim(1)},
                      ops::add(b, ops::cast(b, steps, DType::kU8), offset),
                      ops::broadcast(b, scales, column),
                      ops::broadcast(b, ops::add(b, zeros, offset), column)},
                     steps.dim(1));
}

class MatrixRewriter {
 public:
  MatrixRewriter(const Graph& graph, const Engine& engine)
      : graph_(graph), engine_(engine.on_host()) {}

  std::vector<Value> replace(Builder& b, const Node& node, std::span<const Value> inputs) const {
    const ValueType& type = graph_.values[node.outputs[0]].type;
    if (is_product(node)) {
      std::vector operands(inputs.begin(), inputs.end());
      operands[1] = encoded(b, inputs[1], false);
      if (!operands[1]) return {};
      return {b.emit(node.op, ops::pointers_to(operands), type.dtype, type.dims)};
    }
    if (!is_lookup(node)) return {};
    Gather op;
    Value table = encoded(b, inputs[0], true);
    if (!table) {
      table = shared_table(b, inputs[0]);
      op.shares_table = true;
    }
    if (!table) return {};
    return {ops::narrow(b, b.emit(op, {&table, &inputs[1]}, DType::kF32, type.dims), type.dtype)};
  }

  bool is_product(const Node& node) const {
    return std::holds_alternative<MatMul>(node.op) && is_large(node.inputs[1]);
  }
  bool is_lookup(const Node& node) const {
    const auto* gather = std::get_if<Gather>(&node.op);
    return gather != nullptr && gather->axis == 0 && is_large(node.inputs[0]) &&
           graph_.values[node.inputs[0]].type.rank() == 2;
  }

 private:
  bool is_large(ValueId id) const {
    const ConstantPtr& constant = graph_.values[id].constant;
    return constant && (constant->desc.dtype == DType::kF32 || is_half(constant->desc.dtype)) &&
           constant->desc.count() >= kMinNarrowCount;
  }

  // The same matrix as views of a Decode. Its blocks run along a table's rows, and along a
  // product's columns.
  static Value encoded(Builder& b, const Value& given, bool is_table) {
    const Value wide = unrounded(b, given.constant);
    const std::optional<StoredMatrix> stored =
        wide ? find_stored_matrix(*wide.constant) : std::nullopt;
    if (!stored) return {};
    if (stored->encoding) return wide;
    if (stored->parts[0]->desc.dims != Dims{stored->rows, stored->columns}) return {};
    const Value rows = as_codes(b, *stored->parts[0], stored->is_transposed == is_table);
    return !rows || is_table ? rows
                             : ops::reshape(b, ops::transpose(b, rows, {1, 0}), given.dims());
  }

  // The table as the transpose of a product's weights. Some exporters store those twice.
  Value shared_table(Builder& b, const Value& table) const {
    const Value wide = ops::cast(b, table, DType::kF32);
    for (const Node& node : graph_.nodes) {
      if (!is_product(node)) continue;
      const Value weights = graph_.value(node.inputs[1]);
      const Shape dims = {table.dim(1), table.dim(0)};
      if (weights.count() != table.count() || weights.dims().back() != dims[1] ||
          dims[0] >= dims[1])
        continue;
      Value same = ops::transpose(b, ops::reshape(b, weights, dims), {1, 0});
      if (are_equal(*same.constant, *wide.constant)) return same;
    }
    return {};
  }

  bool are_equal(const Constant& one, const Constant& other) const {
    const std::optional<StoredMatrix> first = find_stored_matrix(one);
    const std::optional<StoredMatrix> second = find_stored_matrix(other);
    if (!first || !second || first->encoding || second->encoding) return false;
    if (first->key == second->key) return first->is_transposed == second->is_transposed;
    // In pieces that stay in the cache, since one of the two is likely to be stored transposed.
    constexpr int64_t kRows = 64;
    const Tensor left = evaluate(engine_, one);
    const Tensor right = evaluate(engine_, other);
    for (int64_t row = 0; row < left.dims()[0]; row += kRows) {
      const auto piece = [&](Tensor whole) {
        whole.offset_bytes += row * whole.desc.strides[0] * size_of(DType::kF32);
        whole.desc.dims[0] = std::min(kRows, whole.dims()[0] - row);
        return row_major_on_host(engine_, whole);
      };
      const Tensor x = piece(left);
      if (std::memcmp(x.data(), piece(right).data(), static_cast<size_t>(x.desc.bytes())) != 0)
        return false;
    }
    return true;
  }

  const Graph& graph_;
  const Engine engine_;
};

}  // namespace

Graph keep_weights_narrow(Graph graph, const Engine& engine) {
  const MatrixRewriter rewriter(graph, engine);
  const auto matters = [&](const Node& node) {
    return rewriter.is_product(node) || rewriter.is_lookup(node);
  };
  if (std::ranges::none_of(graph.nodes, matters)) return graph;
  return replace_nodes(graph, engine,
                       [&](Builder& b, const Node& node, std::span<const Value> inputs) {
                         return rewriter.replace(b, node, inputs);
                       });
}

}  // namespace weft
