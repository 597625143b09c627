#include "src/ops/standardize.h"

#include "src/ops/elementwise.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

// For a vector that broadcasts to `rank` axes.
bool varies_only_along(const Value& vector, AxisMask axes, int rank) {
  for (int axis = 0; axis < vector.rank(); ++axis) {
    if (!has_axis(axes, axis + rank - vector.rank()) && !always_equal(vector.dim(axis), 1)) {
      return false;
    }
  }
  return true;
}

// `vectors` vary only along the norm's axes.
Value normalize_as_rows(Builder& b, Norm op, const Value& x, std::span<const Value> vectors) {
  Dims order;
  Shape along = x.dims();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (has_axis(op.axes, axis)) continue;
    order.push_back(axis);
    along[axis] = 1;
  }
  const int kept = order.size();
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (has_axis(op.axes, axis)) order.push_back(axis);
  }
  std::vector inputs = {merge_axes(b, transpose(b, x, order), kept, x.rank())};
  for (const Value& vector : vectors) {
    inputs.push_back(reshape(b, broadcast(b, vector, along), {along.product()}));
  }
  op.axes = axis_bit(kept);
  const Value y = b.emit(op, pointers_to(inputs), x.dtype(), inputs[0].dims());
  return transpose(b, reshape(b, y, x.dims().permuted(order)), inverse_permutation(order));
}

}  // namespace

Statistics moments(Builder& b, const Value& x, AxisMask axes) {
  require_dtype("moments", "x", x, DTypeSet::kFloats);
  // Two passes: the mean of squares less the squared mean cancels badly.
  const Value mean = reduce(b, ReduceOp::kMean, x, axes, true);
  const Value centered = sub(b, x, mean);
  return {mean, centered, reduce(b, ReduceOp::kMean, mul(b, centered, centered), axes, true)};
}

Value inverse_deviation(Builder& b, const Value& variance, float epsilon) {
  return unary(b, ElementOp::kRsqrt, add(b, variance, epsilon));
}

bool normalizes_rows(const Value& x, AxisMask axes, const Value& scale) {
  if (x.rank() > 0 && axes == axis_bit(x.rank() - 1)) return true;
  return scale && !always_equal(scale.count(), 1) && varies_only_along(scale, axes, x.rank());
}

Value normalize(Builder& b, const Norm& op, const Value& x, const Value& scale, const Value& bias) {
  require_dtype("normalization", "x", x, DTypeSet::kFloats);
  for (const Value* vector : {&scale, &bias}) {
    if (!*vector) continue;
    require_same_dtype("normalization", x, *vector);
    if (broadcast_shapes("normalization", x.dims(), vector->dims()) != x.dims()) {
      invalid("the scale and the bias do not broadcast to ", x.dims());
    }
  }
  const bool has_rows = normalizes_rows(x, op.axes, scale);
  std::vector<Value> fused;
  for (const Value* vector : {&scale, &bias}) {
    if (!has_rows || !*vector || !varies_only_along(*vector, op.axes, x.rank())) break;
    fused.push_back(*vector);
  }
  Value y = has_rows ? normalize_as_rows(b, op, x, fused) : b.emit(op, {&x}, x.dtype(), x.dims());
  if (scale && fused.empty()) y = mul(b, y, scale);
  return bias && fused.size() < 2 ? add(b, y, bias) : y;
}

Value plain_norm(Builder& b, const Norm& op, std::span<const Value> inputs) {
  const Value& x = inputs[0];
  const Statistics stats =
      op.centers ? moments(b, x, op.axes)
                 : Statistics{{}, x, reduce(b, ReduceOp::kMean, mul(b, x, x), op.axes, true)};
  Value y = mul(b, stats.centered, inverse_deviation(b, stats.variance, op.epsilon));
  if (inputs.size() > 1) y = mul(b, y, inputs[1]);
  return inputs.size() > 2 ? add(b, y, inputs[2]) : y;
}

Value group_normalize(Builder& b, const Value& x, int64_t groups, float epsilon) {
  if (x.rank() < 2 || groups < 1 || x.dim(1) % groups != 0) {
    invalid("group_norm: ", groups, " groups do not divide the channels of ", x.dims());
  }
  const Value grouped = split_axis(b, x, 1, {groups, x.dim(1) / groups});
  const Norm op{axis_bit(grouped.rank()) - axis_bit(2), epsilon};
  return merge_axes(b, normalize(b, op, grouped), 1, 3);
}

}  // namespace weft::ops
