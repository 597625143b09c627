// The shapes of one convolution in a test.
#pragma once

#include "src/ir/primitive.h"

namespace weft::test {

inline constexpr uint32_t kConstantFilter = 2;

struct Layer {
  Dims x;
  int64_t out_channels;
  WindowAxis height;
  WindowAxis width;
  int64_t groups = 1;
  DType dtype = DType::kF32;
  bool direct_only = true;

  static int64_t extent(const WindowAxis& axis, int64_t n) {
    const int64_t span = (axis.size - 1) * axis.dilation + 1;
    return (n + axis.pad_before + axis.pad_after - span) / axis.stride + 1;
  }
  ConvGeometry geometry() const { return {{height, width}, groups, direct_only}; }
  Dims y() const { return {x[0], extent(height, x[1]), extent(width, x[2]), out_channels}; }
  Dims w() const { return {height.size, width.size, x[3] / groups, out_channels}; }
  TensorDesc desc(const Dims& dims) const { return TensorDesc::row_major(dtype, dims); }
};

inline WindowAxis same(int64_t size, int64_t stride = 1) {
  return {size, stride, 1, size / 2, size / 2};
}

inline Layer winograd_layer(const Dims& x, int64_t out_channels) {
  return {x, out_channels, same(3), same(3), 1, DType::kF32, false};
}

}  // namespace weft::test
