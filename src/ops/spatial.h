// Convolution and pooling over any number of spatial axes, made of the 2-D ops. Operands are
// channels-first: x is [N, C, spatial...] and a filter [O, C / groups, window...].
#pragma once

#include <vector>

#include "src/ops/window.h"

namespace weft::ops {

struct SpatialWindow {
  std::vector<WindowAxis> axes;  // one for each spatial axis
  Padding padding = Padding::kExplicit;
  bool ceil_mode = false;
};

// Checks the window against x, makes its pads explicit, and gives the output's spatial extents.
Shape resolve_spatial(const char* op, const Shape& x, SpatialWindow& window);

// The window's sizes must be the filter's. `bias` may be absent.
Value conv_nd(Builder& b, const Value& x, const Value& filter, const Value& bias,
              SpatialWindow window, int64_t groups, bool direct_only = false);
// The extent of a transposed convolution before its pads are cut from it.
Extent transposed_extent(Extent extent, const WindowAxis& axis);
// The filter is [C, O / groups, window...]. Each axis's pads are cut from the full result, and
// negative ones add zeros.
Value conv_transpose_nd(Builder& b, const Value& x, const Value& filter,
                        std::span<const WindowAxis> axes, int64_t groups);

Value pool_nd(Builder& b, PoolKind kind, const Value& x, SpatialWindow window,
              bool count_include_pad);
// The sum of each window.
Value sum_pool_nd(Builder& b, const Value& x, SpatialWindow window);
// For each max pool output, the row-major position of its first maximum within its image plane.
Value max_pool_positions(Builder& b, const Value& x, SpatialWindow window);

// Adds up columns [N, C * taps, windows] into images [N, C, image...]: the adjoint of im2col.
Value col2im(Builder& b, const Value& columns, const Dims& image, SpatialWindow window);

}  // namespace weft::ops
