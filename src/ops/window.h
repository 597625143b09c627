// The geometry and the image formats that convolution and pooling share.
#pragma once

#include <array>

#include "src/ops/common.h"

namespace weft::ops {

// The values of both are those of the C API.
enum class DataFormat : uint8_t { kNHWC, kNCHW };
enum class Padding : uint8_t { kValid, kExplicit, kSame, kSameLower };

// Arrays hold the height, then the width.
struct WindowOptions {
  DataFormat data_format = DataFormat::kNHWC;
  Padding padding = Padding::kValid;
  std::array<int64_t, 2> pad_before{0, 0};
  std::array<int64_t, 2> pad_after{0, 0};
  std::array<int64_t, 2> strides{1, 1};
  std::array<int64_t, 2> dilations{1, 1};
};

// Checks one spatial axis, works out its pads unless they are explicit, and returns the output's
// extent.
Extent resolve_window_axis(const char* op, Extent extent, Padding padding, bool ceil_mode,
                           WindowAxis& axis);

struct ResolvedWindow {
  Window window;
  Shape output;  // NHWC, with the input's channels
};
ResolvedWindow resolve_window(const char* op, const Shape& nhwc, std::array<int64_t, 2> size,
                              const WindowOptions& options, bool ceil_mode);

// These check that the rank is 4.
Shape to_nhwc(const char* op, const char* argument, const Shape& dims, DataFormat format);
Value to_nhwc(Builder& b, const char* op, const char* argument, const Value& x, DataFormat format);
Shape from_nhwc(const Shape& nhwc, DataFormat format);
Value from_nhwc(Builder& b, const Value& x, DataFormat format);

// The NHWC form of a gradient op's `input_shape`, whose batch may be kKeepDim for that of dy.
Shape gradient_input_shape(const char* op, const Shape& input_shape, const Value& dy,
                           DataFormat format);

}  // namespace weft::ops
