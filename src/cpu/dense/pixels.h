// The rows of a convolution's product: which taps each output pixel has, and where its inputs lie.
//
// Along each axis, outputs with the same taps inside the image form a span. A span of rows and a
// span of columns make a region, whose pixels share one loop over taps, so padding is never read or
// multiplied. The gradient for the input has spans too: one set for each phase of the stride.
// Pixels are numbered region by region, then by image, row and column.
#pragma once

#include <array>
#include <vector>

#include "src/cpu/dense/product.h"

namespace weft::cpu::dense {

// An arithmetic sequence of positions along one axis.
struct Steps {
  int64_t first = 0;
  int64_t step = 0;

  int64_t at(int64_t index) const { return first + index * step; }
};

struct Span {
  int64_t count = 1;
  Steps output;
  Steps input;  // of each output's first tap
  int64_t taps = 1;
  Steps tap;  // in the filter
  int64_t tap_input_step = 0;
};

// For y, whose input is x.
std::vector<Span> forward_spans(const WindowAxis& axis, int64_t x_extent, int64_t y_extent);
// For dx, whose input is dy.
std::vector<Span> backward_spans(const WindowAxis& axis, int64_t x_extent, int64_t y_extent);

// In elements.
struct PixelStrides {
  int64_t image = 0;
  int64_t row = 0;
  int64_t column = 0;

  int64_t offset(int64_t n, int64_t h, int64_t w) const { return n * image + h * row + w * column; }
};
// Of a row-major [N,H,W,C] tensor.
PixelStrides pixel_strides(const TensorDesc& images);

// Some pixels of one region, as the tables of a product.
struct PixelBlock {
  static constexpr int64_t kUsualCount = 96;
  static constexpr int64_t kMaxCount = kUsualCount + 12;

  const Span* rows = nullptr;
  const Span* columns = nullptr;
  int64_t count = 0;
  std::array<int64_t, kMaxCount> inputs;
  std::array<int64_t, kMaxCount> outputs;
};

struct PixelGrid {
  int64_t images = 1;
  std::vector<Span> rows;
  std::vector<Span> columns;
  PixelStrides input;
  PixelStrides output;

  // The rows of a matrix.
  static PixelGrid line(int64_t count, int64_t input_stride, int64_t output_stride);

  int64_t count() const;
  void for_each_block(Range pixels, FunctionRef<void(const PixelBlock&)> visit) const;
};

}  // namespace weft::cpu::dense
