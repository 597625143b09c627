// 2-D convolution and its gradients. The forward op also takes i32, for exact quantised sums.
#pragma once

#include "src/ops/window.h"

namespace weft::ops {

// The values are those of the C API.
enum class FilterFormat : uint8_t { kHWIO, kOIHW, kHWCM };

struct ConvOptions : WindowOptions {
  FilterFormat filter_format = FilterFormat::kHWIO;
  int64_t groups = 1;
  bool direct_only = false;
};

// `bias` may be absent.
Value conv2d(Builder& b, const Value& x, const Value& filter, const Value& bias,
             const ConvOptions& options);
// Also transposed convolution.
Value conv2d_backprop_input(Builder& b, const Value& dy, const Value& filter,
                            const Shape& input_shape, const ConvOptions& options);
Value conv2d_backprop_filter(Builder& b, const Value& x, const Value& dy, const Shape& filter_shape,
                             const ConvOptions& options);
Value conv2d_backprop_bias(Builder& b, const Value& dy, DataFormat format);

}  // namespace weft::ops
