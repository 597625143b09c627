// Linear quantisation, and exact products of 8-bit integers. Scales and zero points broadcast to
// their tensor, and an absent zero point is 0.
#pragma once

#include <array>

#include "src/ops/spatial.h"

namespace weft::ops {

// saturate(round(x) + zero_point), for x in units of one step. Halves round to even.
Value round_to_steps(Builder& b, const Value& x, const Value& zero_point, DType dtype);
// The u8 steps, the scale and the zero point for the range of x and zero.
std::array<Value, 3> dynamic_quantize(Builder& b, const Value& x);
// (x - zero_point) * scale, in f32, or in f64 for such a scale.
Value dequantize(Builder& b, const Value& x, const Value& scale, const Value& zero_point);

struct Quantized {
  Value values;  // i8 or u8
  Value zero_point;
};

// Both give i32 sums of (x - x's zero point) * (y - y's zero point).
Value integer_matmul(Builder& b, const Quantized& x, const Quantized& y);
Value integer_conv(Builder& b, const Quantized& x, const Quantized& filter,
                   const SpatialWindow& window, int64_t groups);

}  // namespace weft::ops
