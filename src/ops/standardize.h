// Normalisations by statistics of the input itself. They take f32 or f64: see `widen`.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// `mean` and `variance` keep the reduced axes, as 1.
struct Statistics {
  Value mean;
  Value centered;  // x - mean
  Value variance;
};
Statistics moments(Builder& b, const Value& x, AxisMask axes);

// 1 / sqrt(variance + epsilon)
Value inverse_deviation(Builder& b, const Value& variance, float epsilon);
// x / sqrt(mean(x * x) + epsilon)
Value rms_normalize(Builder& b, const Value& x, AxisMask axes, float epsilon);
// Mean 0 and variance 1 within each sample's group of channels, for x [N, C, rest...].
Value group_normalize(Builder& b, const Value& x, int64_t groups, float epsilon);

}  // namespace weft::ops
