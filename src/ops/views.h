// Ops that only re-index their operand, and so usually move nothing.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// Special extents in a requested shape; the values are those of the C API.
inline constexpr int64_t kInferDim = -1;
inline constexpr int64_t kKeepDim = -2;

// `dims` may hold kKeepDim, and kInferDim once.
Value reshape(Builder& b, const Value& x, const Shape& dims);
// Prepends axes of extent 1 up to `rank`.
Value expand_rank(Builder& b, const Value& x, int rank);
// Inserts or removes one axis of extent 1; `axis` is not negative.
Value unsqueeze(Builder& b, const Value& x, int axis);
Value squeeze(Builder& b, const Value& x, int axis);
// Views a vector as a tensor of `rank` axes that extends along `axis` only.
Value along_axis(Builder& b, const Value& vector, int axis, int rank);

// Output axis i is axis permutation[i] of x.
Value transpose(Builder& b, const Value& x, const Dims& permutation);
// Moves one axis and keeps the others' order; neither position is negative.
Value move_axis(Builder& b, const Value& x, int from, int to);

// Repeats x to `dims`, aligned on the right; `dims` may hold kKeepDim.
Value broadcast(Builder& b, const Value& x, const Shape& dims);

// x[start:stop:step] on one axis, as in Python.
struct SliceRange {
  int64_t axis = 0;
  Extent start = 0;
  Extent stop = INT64_MAX;
  int64_t step = 1;
};
Value slice(Builder& b, const Value& x, std::span<const SliceRange> ranges);
inline Value slice(Builder& b, const Value& x, const SliceRange& range) {
  return slice(b, x, {&range, 1});
}
Value flip(Builder& b, const Value& x, std::span<const int64_t> axes);

}  // namespace weft::ops
