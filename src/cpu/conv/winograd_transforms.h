// The transforms of Winograd's F(m x m, r x r) and F(m, r), each on many channels at once.
//
// With x a patch of (m + r - 1)^2 inputs and w a filter, the m^2 outputs are
//
//   y = At [(G w Gt) * (Bt x B)] A        and the filter's gradient is
//   dw = Gt [(A dy At) * (Bt x B)] G,
//
// where * multiplies element by element. Summed over channels or over tiles, each of those
// elements, called positions, is a matrix product. A filter of one row or column has no transform
// along its other axis.
#pragma once

#include <span>

#include "src/cpu/product/product.h"

namespace weft::cpu::dense {

// A square of pixels, or of a filter's taps, and the epilogue for it.
struct WinogradOutput {
  float* first = nullptr;
  const float* bias = nullptr;      // may be null
  const float* residual = nullptr;  // may be null; equal to `first` only for whole vectors
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  int64_t rows = 0;  // those that exist
  int64_t columns = 0;
  Clamp clamp;
};

// Each needs at least a vector of channels. Positions lie `stride` apart.
struct WinogradTransforms {
  static constexpr int kMaxPositions = 36;

  // `points` has a pointer for each pixel or tap of a square, in row-major order.
  using Forward = void (*)(const float* const* points, int64_t channels, float* positions,
                           int64_t stride);
  // False if a sum may not be finite. An infinity could then have the wrong sign, belong to a
  // neighbour, or come of the transforms alone.
  using Backward = bool (*)(const float* positions, int64_t stride, int64_t channels,
                            const WinogradOutput& output);

  int64_t axes;  // 1 or 2
  int64_t taps;  // r
  int64_t side;  // m
  Forward from_input;
  Forward from_filter;
  // Undoes from_filter. A tap that is lost in the rounding of the others comes back as 0.
  Forward to_filter;
  Backward to_output;
  // The bits of the largest magnitude among some points, in which NaN is the largest.
  int32_t (*largest_bits)(const float* const* points, int64_t count, int64_t channels);
  // Null except for 3x3 filters.
  Forward from_output_gradient = nullptr;
  Backward to_filter_gradient = nullptr;

  int64_t positions() const { return (side + taps - 1) * (axes == 2 ? side + taps - 1 : 1); }
};

std::span<const WinogradTransforms> winograd_transforms(Simd simd);

}  // namespace weft::cpu::dense
