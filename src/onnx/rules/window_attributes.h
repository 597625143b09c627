// The attributes that convolutions and pools share: kernel_shape, strides, dilations, pads and
// auto_pad. Where a node has both of the last two, auto_pad decides.
#pragma once

#include "src/onnx/import/node.h"
#include "src/ops/spatial.h"

namespace weft::onnx {

class WindowAttributes {
 public:
  explicit WindowAttributes(Node& node);

  // For a pool, which must have a kernel_shape.
  ops::SpatialWindow own_window() const;
  // For a window of the given sizes, which a kernel_shape must agree with.
  ops::SpatialWindow window(const Dims& sizes) const;
  ops::SpatialWindow filter_window(const Value& filter) const;

 private:
  Dims sizes_;
  Dims strides_;
  Dims dilations_;
  Ints pads_;
  ops::Padding padding_;
};

}  // namespace weft::onnx
