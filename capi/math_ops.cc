// Elementwise ops, reductions and products.
#include "capi/scope.h"
#include "src/ops/elementwise.h"
#include "src/ops/matmul.h"
#include "src/ops/reduce.h"

using namespace weft;
using namespace weft::capi;

namespace {

#define WEFT_OP(id, value, name, arity, dtypes, clauses) \
  namespace row_##id {                                   \
    [[maybe_unused]] constexpr int kValue = value;       \
    clauses                                              \
  }
#define C_NAME(constant) static_assert(WEFT_##constant == kValue);
#include "src/ir/elementwise_ops.inc"

ElementOp to_element_op(const char* function, int32_t value, int arity) {
  const auto op =
      value > 0 && value <= UINT8_MAX ? static_cast<ElementOp>(value) : ElementOp::kNone;
  const ElementOpInfo info = info_of(op);
  if (info.is_public && info.arity == arity) return op;
  invalid(function, ": op has the unknown value ", value);
}

weft_tensor* apply_unary(weft_scope& scope, ElementOp op, const weft_tensor* x, float alpha = 0,
                         float beta = 0) {
  return apply(scope, info_of(op).name, {{"x", x}},
               [=](Builder& b, Operands in) { return ops::unary(b, op, *in[0], alpha, beta); });
}

weft_tensor* apply_softmax(weft_scope* scope, const weft_tensor* x, int32_t axis, bool log) {
  return in_scope(scope, [&] {
    return apply(*scope, log ? "log_softmax" : "softmax", {{"x", x}},
                 [=](Builder& b, Operands in) { return ops::softmax(b, *in[0], axis, log); });
  });
}

}  // namespace

weft_tensor* weft_unary(weft_scope* scope, weft_unary_op op, const weft_tensor* x) {
  return in_scope(scope, [&] { return apply_unary(*scope, to_element_op("unary", op, 1), x); });
}

weft_tensor* weft_binary(weft_scope* scope, weft_binary_op op, const weft_tensor* a,
                         const weft_tensor* b) {
  return in_scope(scope, [&] {
    const ElementOp chosen = to_element_op("binary", op, 2);
    return apply(*scope, info_of(chosen).name, {{"a", a}, {"b", b}},
                 [=](Builder& builder, Operands in) {
                   return ops::binary(builder, chosen, *in[0], *in[1]);
                 });
  });
}

weft_tensor* weft_where(weft_scope* scope, const weft_tensor* condition, const weft_tensor* a,
                        const weft_tensor* b) {
  return in_scope(scope, [&] {
    return apply(
        *scope, "where", {{"condition", condition}, {"a", a}, {"b", b}},
        [](Builder& builder, Operands in) { return ops::where(builder, *in[0], *in[1], *in[2]); });
  });
}

weft_tensor* weft_clamp(weft_scope* scope, const weft_tensor* x, const weft_tensor* low,
                        const weft_tensor* high) {
  return in_scope(scope, [&] {
    return apply(*scope, "clamp", {{"x", x}, {"low", low, true}, {"high", high, true}},
                 [](Builder& b, Operands in) { return ops::clamp(b, *in[0], *in[1], *in[2]); });
  });
}

weft_tensor* weft_leaky_relu(weft_scope* scope, const weft_tensor* x, float slope) {
  return in_scope(scope, [&] { return apply_unary(*scope, ElementOp::kLeakyRelu, x, slope); });
}

weft_tensor* weft_elu(weft_scope* scope, const weft_tensor* x, float alpha) {
  return in_scope(scope, [&] { return apply_unary(*scope, ElementOp::kElu, x, alpha); });
}

weft_tensor* weft_hard_sigmoid(weft_scope* scope, const weft_tensor* x, float slope, float offset) {
  return in_scope(scope,
                  [&] { return apply_unary(*scope, ElementOp::kHardSigmoid, x, slope, offset); });
}

weft_tensor* weft_cast(weft_scope* scope, const weft_tensor* x, weft_dtype dtype) {
  return in_scope(scope, [&] {
    const DType target = to_dtype("cast", dtype);
    return apply(*scope, "cast", {{"x", x}},
                 [=](Builder& b, Operands in) { return ops::cast(b, *in[0], target); });
  });
}

weft_tensor* weft_reduce(weft_scope* scope, weft_reduce_op op, const weft_tensor* x,
                         const int32_t* axes, size_t count, int keep_dims) {
  return in_scope(scope, [&] {
    const auto chosen = to_enum<ReduceOp>("reduce", "op", op, WEFT_REDUCE_SUM, WEFT_REDUCE_MIN);
    const int rank = require("reduce", "x", x).value.rank();
    const bool all = axes == nullptr && count == 0;
    const Dims listed = all ? Dims::iota(rank) : to_dims("reduce", "axes", axes, count);
    const AxisMask mask = ops::resolve_axes("reduce", listed, rank);
    return apply(*scope, "reduce", {{"x", x}}, [=](Builder& b, Operands in) {
      return ops::reduce(b, chosen, *in[0], mask, keep_dims != 0);
    });
  });
}

weft_tensor* weft_arg_reduce(weft_scope* scope, weft_reduce_op op, const weft_tensor* x,
                             int32_t axis, int keep_dims) {
  return in_scope(scope, [&] {
    if (op != WEFT_REDUCE_MAX && op != WEFT_REDUCE_MIN) {
      invalid("arg_reduce: op is ", op, ", but must be WEFT_REDUCE_MAX or WEFT_REDUCE_MIN");
    }
    return apply(*scope, "arg_reduce", {{"x", x}}, [=](Builder& b, Operands in) {
      return ops::arg_reduce(b, *in[0], axis, op == WEFT_REDUCE_MAX, keep_dims != 0);
    });
  });
}

weft_tensor* weft_softmax(weft_scope* scope, const weft_tensor* x, int32_t axis) {
  return apply_softmax(scope, x, axis, false);
}

weft_tensor* weft_log_softmax(weft_scope* scope, const weft_tensor* x, int32_t axis) {
  return apply_softmax(scope, x, axis, true);
}

weft_tensor* weft_matmul(weft_scope* scope, const weft_tensor* a, const weft_tensor* b) {
  return in_scope(scope, [&] {
    return apply(*scope, "matmul", {{"a", a}, {"b", b}}, [](Builder& builder, Operands in) {
      return ops::matmul(builder, *in[0], *in[1]);
    });
  });
}
