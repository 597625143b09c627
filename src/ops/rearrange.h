// Composites that only re-index, for any dtype. Unless it is an int64_t, an axis is not negative.
#pragma once

#include "src/core/function_ref.h"
#include "src/ops/common.h"

namespace weft::ops {

// `count` positions from `start` on one axis.
Value take(Builder& b, const Value& x, int axis, Extent start, Extent count);
// One position; the axis goes.
Value pick(Builder& b, const Value& x, int axis, Extent index);
// Consecutive parts of the given sizes, which must cover the axis.
std::vector<Value> split(Builder& b, const Value& x, int axis, std::span<const Extent> sizes);
// Makes one axis of those in [first, last).
Value merge_axes(Builder& b, const Value& x, int first, int last);
// Makes several axes of one.
Value split_axis(Builder& b, const Value& x, int axis, const Shape& extents);
// Joins along a new axis.
Value stack(Builder& b, std::span<const Value> parts, int64_t axis);
Value join(Builder& b, std::initializer_list<Value> parts, int64_t axis);
// Constant padding of one axis; a negative amount removes elements.
Value pad_axis(Builder& b, const Value& x, int axis, Extent before, Extent after, double fill = 0);

// a b -> a a b b
Value repeat(Builder& b, const Value& x, int axis, Extent times);
// a b -> a b a b, with a count for each axis.
Value tile(Builder& b, const Value& x, const Shape& times);

// Between [N, C * block * block, H, W] and [N, C, H * block, W * block]. In the deep form the
// position in a block varies slower than the channel, or with `channel_major` faster.
Value depth_to_space(Builder& b, const Value& x, int64_t block, bool channel_major);
Value space_to_depth(Builder& b, const Value& x, int64_t block, bool channel_major);

// iota along one axis of a tensor of `rank` axes.
Value positions(Builder& b, Extent count, int axis, int rank);
// A constant whose element at each row-major position is `element(position)`.
Value tabulate(Builder& b, DType dtype, const Dims& dims, FunctionRef<double(int64_t)> element);

}  // namespace weft::ops
