#include "src/ops/elementwise.h"

#include <algorithm>

#include "src/ops/views.h"

namespace weft::ops {
namespace {

Primitive single(ElementOp op, DType dtype, float alpha = 0, float beta = 0) {
  Primitive program(std::in_place_type<Elementwise>);
  std::get<Elementwise>(program).append({op, dtype, {0, 1, 2}, false, alpha, beta});
  return program;
}

}  // namespace

std::optional<Shape> common_shape(const Shape& x, const Shape& y) {
  const Shape& shorter = x.size() < y.size() ? x : y;
  Shape result = x.size() < y.size() ? y : x;
  for (int axis = 0; axis < shorter.size(); ++axis) {
    Extent& extent = result[result.size() - shorter.size() + axis];
    const Extent other = shorter[axis];
    if (always_equal(other, 1) || always_equal(other, extent)) continue;
    if (always_equal(extent, 1)) {
      extent = other;
    } else if (extent != other) {
      if (extent != 1 && other != 1) return std::nullopt;
      if (extent == 1) extent = other;
    }
  }
  return result;
}

Shape broadcast_shapes(const char* op, const Shape& x, const Shape& y) {
  const std::optional<Shape> dims = common_shape(x, y);
  if (!dims) invalid(op, ": shapes ", x, " and ", y, " do not broadcast");
  return *dims;
}

Value unary(Builder& b, ElementOp op, const Value& x, float alpha, float beta) {
  const ElementOpInfo info = info_of(op);
  require_dtype(info.name, "x", x, info.dtypes);
  const DType dtype = info.gives_bool ? DType::kBool : x.dtype();
  if (is_half(x.dtype())) return narrow(b, unary(b, op, widen(b, x), alpha, beta), dtype);
  return b.emit(single(op, dtype, alpha, beta), {&x}, dtype, x.dims());
}

Value binary(Builder& b, ElementOp op, const Value& x, const Value& y) {
  const ElementOpInfo info = info_of(op);
  require_same_dtype(info.name, x, y);
  require_dtype(info.name, "each operand", x, info.dtypes);
  const Shape dims = broadcast_shapes(info.name, x.dims(), y.dims());
  const DType dtype = info.gives_bool ? DType::kBool : x.dtype();
  if (is_half(x.dtype())) return narrow(b, binary(b, op, widen(b, x), widen(b, y)), dtype);
  if (x.rank() < y.rank()) return binary(b, op, expand_rank(b, x, y.rank()), y);
  if (y.rank() < x.rank()) return binary(b, op, x, expand_rank(b, y, x.rank()));
  return b.emit(single(op, dtype), {&x, &y}, dtype, dims);
}

Value binary(Builder& b, ElementOp op, const Value& x, double y) {
  return binary(b, op, x, scalar(b, x.dtype(), y));
}

Value binary(Builder& b, ElementOp op, const Value& x, Extent y) {
  return binary(b, op, x, size_as(b, x.dtype(), y));
}

Value where(Builder& b, const Value& condition, const Value& x, const Value& y) {
  if (condition.dtype() != DType::kBool) {
    invalid("where: the condition must be bool, but is ", condition.type());
  }
  require_same_dtype("where", x, y);
  const Shape dims =
      broadcast_shapes("where", condition.dims(), broadcast_shapes("where", x.dims(), y.dims()));
  const Value test = expand_rank(b, condition, dims.size());
  const Value if_true = expand_rank(b, x, dims.size());
  const Value if_false = expand_rank(b, y, dims.size());
  return b.emit(single(ElementOp::kSelect, x.dtype()), {&test, &if_true, &if_false}, x.dtype(),
                dims);
}

Value clamp(Builder& b, const Value& x, const Value& low, const Value& high) {
  require_dtype("clamp", "x", x, DTypeSet::kNumbers);
  Value result = x;
  for (const auto& [op, bound] :
       {std::pair(ElementOp::kMaximum, &low), std::pair(ElementOp::kMinimum, &high)}) {
    if (!*bound) continue;
    require_same_dtype("clamp", x, *bound);
    broadcast_shapes("clamp", result.dims(), bound->dims());
    result = binary(b, op, result, *bound);
  }
  return result;
}

Value cast(Builder& b, const Value& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return b.emit(single(ElementOp::kCast, dtype), {&x}, dtype, x.dims());
}

}  // namespace weft::ops
