// The transforms of Winograd's F(m x m, 3 x 3), each on many channels at once.
//
// With x a patch of (m + 2)^2 inputs and w a filter, the m^2 outputs are
//
//   y = At [(G w Gt) * (Bt x B)] A        and the filter's gradient is
//   dw = Gt [(A dy At) * (Bt x B)] G,
//
// where * multiplies element by element. Summed over channels or over tiles, each of those
// (m + 2)^2 elements, called positions, is a matrix product.
#pragma once

#include "src/cpu/dense/product.h"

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

// Each needs at least `lanes` channels. Positions lie `stride` apart.
struct WinogradTransforms {
  static constexpr int kMaxPositions = 36;

  // `points` has a pointer for each pixel or tap of a square, in row-major order.
  using Forward = void (*)(const float* const* points, int64_t channels, float* positions,
                           int64_t stride);
  // A sum that is not finite comes out as NaN, which no activation hides.
  using Backward = void (*)(const float* positions, int64_t stride, int64_t channels,
                            const WinogradOutput& output);

  int64_t side;  // m
  int64_t lanes;
  Forward from_input;
  Forward from_filter;
  Forward from_output_gradient;
  Backward to_output;
  Backward to_filter_gradient;

  int64_t positions() const { return (side + 2) * (side + 2); }
};

// For a side of 2 or 4.
const WinogradTransforms& winograd_transforms(Simd simd, int64_t side);

}  // namespace weft::cpu::dense
