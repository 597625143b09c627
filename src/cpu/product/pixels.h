// The rows of a convolution's product: which taps each output pixel has, and where its inputs lie.
//
// Along each axis, outputs with the same taps inside the image form a span. A span of rows and a
// span of columns make a region, whose pixels share one loop over taps, so padding is never read or
// multiplied. The gradient for the input has spans too: one set for each phase of the stride.
// A band takes the same share of every region, so its pixels lie close together.
#pragma once

#include <array>
#include <vector>

#include "src/cpu/product/product.h"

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
// Of a row-major [N,H,W,C] tensor, or of some adjacent channels of one.
PixelStrides pixel_strides(const TensorDesc& images);

struct Images {
  explicit Images(const TensorDesc& desc) : dims(desc.dims), strides(pixel_strides(desc)) {}

  Dims dims;
  PixelStrides strides;
};

struct PixelPlace {
  int64_t image;
  int64_t top;
  int64_t left;
};

struct PatchSize {
  int64_t rows;
  int64_t columns;
};

// Lists the pixels of a patch in row-major order, with `zeros` for those outside the image.
inline void point_at_pixels(const float* first, const Images& images, PixelPlace corner,
                            PatchSize size, const float* zeros, const float** pixels) {
  const Dims& dims = images.dims;
  const int64_t stride = images.strides.column;
  for (int64_t h = corner.top; h < corner.top + size.rows; ++h) {
    const int64_t width = h >= 0 && h < dims[1] ? dims[2] : 0;
    const int64_t row = (corner.image * dims[1] + h) * dims[2];
    for (int64_t z = corner.left; z < corner.left + size.columns; ++z) {
      *pixels++ = z >= 0 && z < width ? first + (row + z) * stride : zeros;
    }
  }
}

// Some pixels of one region, as the tables of a product.
struct PixelBlock {
  // Regions are cut at multiples of this, which every full tile's height divides.
  static constexpr int64_t kUnit = 12;
  static constexpr int64_t kUsualCount = 8 * kUnit;
  static constexpr int64_t kMaxCount = 9 * kUnit;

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
  bool has_one_region() const { return rows.size() * columns.size() == 1; }
  // Visits band `band` of `bands`.
  void for_each_block(int64_t band, int64_t bands,
                      FunctionRef<void(const PixelBlock&)> visit) const;
};

}  // namespace weft::cpu::dense
