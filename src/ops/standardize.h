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
// The norm of x, times a scale and plus a bias, which broadcast to x or are absent.
Value normalize(Builder& b, const Norm& op, const Value& x, const Value& scale = {},
                const Value& bias = {});
// True if that makes the norm's axes the last one. Without a scale along them they may be those of
// an instance or group norm, which do not come last in a convolution's layout.
bool normalizes_rows(const Value& x, AxisMask axes, const Value& scale);
// Mean 0 and variance 1 within each sample's group of channels, for x [N, C, rest...].
Value group_normalize(Builder& b, const Value& x, int64_t groups, float epsilon);

// For `decompose`.
Value plain_norm(Builder& b, const Norm& op, std::span<const Value> inputs);

}  // namespace weft::ops
