// Elementwise ops. Operands broadcast as in numpy, and share one dtype.
#pragma once

#include <optional>

#include "src/ops/common.h"

namespace weft::ops {

// `alpha` and `beta` are for the ops that have them in src/ir/elementwise_ops.inc.
Value unary(Builder& b, ElementOp op, const Value& x, float alpha = 0, float beta = 0);
Value binary(Builder& b, ElementOp op, const Value& x, const Value& y);
// The same with a scalar of x's dtype on the right.
Value binary(Builder& b, ElementOp op, const Value& x, double y);
Value binary(Builder& b, ElementOp op, const Value& x, Extent y);
Value where(Builder& b, const Value& condition, const Value& x, const Value& y);
// minimum(maximum(x, low), high); either bound may be absent.
Value clamp(Builder& b, const Value& x, const Value& low, const Value& high);
Value cast(Builder& b, const Value& x, DType dtype);

template <class Y>
Value add(Builder& b, const Value& x, const Y& y) {
  return binary(b, ElementOp::kAdd, x, y);
}
template <class Y>
Value sub(Builder& b, const Value& x, const Y& y) {
  return binary(b, ElementOp::kSub, x, y);
}
template <class Y>
Value mul(Builder& b, const Value& x, const Y& y) {
  return binary(b, ElementOp::kMul, x, y);
}
template <class Y>
Value div(Builder& b, const Value& x, const Y& y) {
  return binary(b, ElementOp::kDiv, x, y);
}

// The shape that both broadcast to: nothing, or an error, if there is none.
std::optional<Shape> common_shape(const Shape& x, const Shape& y);
Shape broadcast_shapes(const char* op, const Shape& x, const Shape& y);

}  // namespace weft::ops
