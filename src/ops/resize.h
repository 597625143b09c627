// Resampling along any axes. Every mode becomes a table of taps per axis, so one kernel serves all.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// The first three values of both are those of the C API.
enum class Interpolation : uint8_t { kLinear, kNearest, kCubic };
enum class Coordinates : uint8_t {
  kHalfPixel,
  kAsymmetric,
  kAlignCorners,
  kPytorchHalfPixel,
  kHalfPixelSymmetric,
  kTfHalfPixelForNearest,
  kCropAndResize,
};
enum class Rounding : uint8_t { kHalfUp, kHalfDown, kFloor, kCeil };

struct ResizeOptions {
  Interpolation interpolation = Interpolation::kLinear;
  Coordinates coordinates = Coordinates::kHalfPixel;
  Rounding rounding = Rounding::kHalfUp;  // for the nearest neighbour
  bool antialias = false;
  bool exclude_outside = false;  // drop taps outside the input, instead of repeating its edge
  double cubic_coefficient = -0.75;
  double extrapolation = 0;  // for kCropAndResize, outside the input
};

struct ResizeAxis {
  Extent extent = 0;  // of the output
  double scale = 0;   // 0: the ratio of the extents
  double crop_start = 0;
  double crop_end = 1;
};

// The table for one axis, after `adjust` has seen it.
std::shared_ptr<const ResizeTaps> resize_taps(Builder& b, int64_t inputs, int64_t outputs,
                                              const ResizeOptions& options,
                                              FunctionRef<void(ResizeTaps&)> adjust);

// `axes` has an entry for each axis of x. Integers are interpolated as floats and rounded.
Value resize(Builder& b, const Value& x, std::span<const ResizeAxis> axes,
             const ResizeOptions& options);
// `dims` may hold kKeepDim.
Value resize(Builder& b, const Value& x, const Dims& dims, const ResizeOptions& options);
// Its arguments, as the origin of a recorded call.
struct ResizeTo {
  Dims dims;
  ResizeOptions options;
};

}  // namespace weft::ops
