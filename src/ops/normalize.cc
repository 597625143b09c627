#include "src/ops/normalize.h"

#include <algorithm>

#include "src/ops/elementwise.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

// Applies Lrn or LrnGrad along any axis of equally shaped operands.
template <class LrnPrimitive>
Value emit_lrn(Builder& b, const char* op, std::initializer_list<const Value*> operands,
               int64_t axis, LrnGeometry geometry) {
  const Value& x = **operands.begin();
  require_dtype(op, "x", x, DTypeSet::kFloats);
  if (x.rank() == 0) invalid(op, ": x has rank 0, and so no channel axis");
  const int channel_axis = resolve_axis(op, axis, x.rank());
  if (geometry.below < 0 || geometry.above < 0) {
    invalid(op, ": the reach (", geometry.below, ", ", geometry.above,
            ") is negative; a window has a size of at least 1");
  }
  geometry.below = smaller_of(geometry.below, x.dim(channel_axis) - 1);
  geometry.above = smaller_of(geometry.above, x.dim(channel_axis) - 1);

  const int last = x.rank() - 1;
  std::array<Value, 3> moved;
  const Value* inputs[] = {moved.data(), &moved[1], &moved[2]};
  std::ranges::transform(operands, moved.begin(), [&](const Value* operand) {
    return move_axis(b, widen(b, *operand), channel_axis, last);
  });
  const Value result = b.emit(LrnPrimitive{geometry}, Operands(inputs, operands.size()),
                              moved[0].dtype(), moved[0].dims());
  return narrow(b, move_axis(b, result, last, channel_axis), x.dtype());
}

}  // namespace

Value lrn(Builder& b, const Value& x, int64_t axis, const LrnGeometry& geometry) {
  return emit_lrn<Lrn>(b, "lrn", {&x}, axis, geometry);
}

Value lrn_grad(Builder& b, const Value& x, const Value& y, const Value& dy, int64_t axis,
               const LrnGeometry& geometry) {
  const char* op = "lrn_grad";
  require_same_dtype(op, x, y);
  require_same_dtype(op, x, dy);
  require_shape(op, "y", y, x.dims());
  require_shape(op, "dy", dy, x.dims());
  return emit_lrn<LrnGrad>(b, op, {&x, &y, &dy}, axis, geometry);
}

Value batch_norm(Builder& b, const Value& x, const BatchNormParameters& parameters, int64_t axis,
                 float epsilon) {
  const char* op = "batch_norm";
  require_dtype(op, "x", x, DTypeSet::kFloats);
  const int channel_axis = resolve_axis(op, axis, x.rank());
  const auto per_channel = [&](const char* argument, const Value& vector) {
    require_same_dtype(op, x, vector);
    require_shape(op, argument, vector, {x.dim(channel_axis)});
    return along_axis(b, widen(b, vector), channel_axis, x.rank());
  };
  const Value scale = per_channel("scale", parameters.scale);
  const Value bias = per_channel("bias", parameters.bias);
  const Value mean = per_channel("mean", parameters.mean);
  const Value variance = per_channel("variance", parameters.variance);
  const Value factor = div(b, scale, unary(b, ElementOp::kSqrt, add(b, variance, epsilon)));
  return narrow(b, add(b, mul(b, sub(b, widen(b, x), mean), factor), bias), x.dtype());
}

}  // namespace weft::ops
