// Reads images at fractional positions that are themselves data. For f32 or f64: see `widen`.
#pragma once

#include "src/ops/resize.h"

namespace weft::ops {

// What a tap outside the image reads.
enum class Outside : uint8_t { kZeros, kBorder, kReflection };

struct SampleOptions {
  Interpolation interpolation = Interpolation::kLinear;
  Outside outside = Outside::kZeros;
  // Are -1 and 1 in a grid, and the mirrors of a reflection, at the centres of the outer pixels?
  // Otherwise they are at their edges.
  bool align_corners = false;
};

// x is [N, C, spatial...], and `places` has an [N, P] of pixel coordinates for each spatial axis.
// Gives [N, P, C].
Value sample_pixels(Builder& b, const Value& x, std::span<const Value> places,
                    const SampleOptions& options);
// `grid` is [N, output..., axes], with coordinates in [-1, 1] and the last spatial axis's first.
// Gives [N, C, output...].
Value grid_sample(Builder& b, const Value& x, const Value& grid, const SampleOptions& options);
// The grid of the affine maps `theta` [N, axes, axes + 1] for an output of the given extents.
Value affine_grid(Builder& b, const Value& theta, const Dims& extents, bool align_corners);

}  // namespace weft::ops
