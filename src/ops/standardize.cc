#include "src/ops/standardize.h"

#include "src/ops/elementwise.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"

namespace weft::ops {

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

Value rms_normalize(Builder& b, const Value& x, AxisMask axes, float epsilon) {
  const Value mean_square = reduce(b, ReduceOp::kMean, mul(b, x, x), axes, true);
  return mul(b, x, inverse_deviation(b, mean_square, epsilon));
}

Value group_normalize(Builder& b, const Value& x, int64_t groups, float epsilon) {
  if (x.rank() < 2 || groups < 1 || x.dim(1) % groups != 0) {
    invalid("group_norm: ", groups, " groups do not divide the channels of ", x.dims());
  }
  const Value grouped = split_axis(b, x, 1, {groups, x.dim(1) / groups});
  const Statistics stats = moments(b, grouped, axis_bit(grouped.rank()) - axis_bit(2));
  return merge_axes(b, mul(b, stats.centered, inverse_deviation(b, stats.variance, epsilon)), 1, 3);
}

}  // namespace weft::ops
