#include "src/ops/views.h"

#include <algorithm>

namespace weft::ops {
namespace {

// Replaces each kKeepDim by the extent of x's axis that lies `shift` places to the left.
Shape keep_dims(const char* op, const Value& x, const Shape& requested, int shift) {
  Shape dims = requested;
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != kKeepDim) continue;
    if (axis < shift || axis - shift >= x.rank()) {
      invalid(op, ": shape ", requested, " keeps an axis that ", x.dims(), " does not have");
    }
    dims[axis] = x.dim(axis - shift);
  }
  return dims;
}

struct ResolvedRange {
  Extent start = 0;
  Extent count = 0;
};

ResolvedRange resolve_range(const SliceRange& range, Extent extent) {
  const int64_t shift = range.step > 0 ? 0 : -1;
  const auto position = [&](Extent given) {
    if (given < 0) return larger_of(given, shift - extent) + extent;
    return smaller_of(given, extent + shift);
  };
  const Extent start = position(range.start);
  const Extent distance = position(range.stop) - start;
  return {start, larger_of(ceil_div(distance, range.step), 0)};
}

}  // namespace

Value reshape(Builder& b, const Value& x, const Shape& dims) {
  Shape result = keep_dims("reshape", x, dims, 0);
  Extent* inferred = std::find(result.begin(), result.end(), kInferDim);
  if (inferred != result.end()) *inferred = 1;
  if (std::ranges::any_of(result, [](Extent extent) { return extent < 0; })) {
    invalid("reshape: shape ", dims, " has a negative extent, or more than one to infer");
  }
  check_shape(result, "reshape");
  const Extent known = result.product();
  if (inferred != result.end()) {
    if (known == 0) invalid("reshape: shape ", dims, " infers an extent beside one of 0");
    *inferred = x.count() / known;
  }
  if (result.product() != x.count()) {
    invalid("reshape: the ", x.count(), " elements of ", x.dims(), " do not fit shape ", dims);
  }
  return always_equal(result, x.dims()) ? x : b.emit(Reshape{}, {&x}, x.dtype(), result);
}

Value expand_rank(Builder& b, const Value& x, int rank) {
  if (x.rank() >= rank) return x;
  Shape dims = x.dims();
  while (dims.size() < rank) dims.insert(0, 1);
  return b.emit(Reshape{}, {&x}, x.dtype(), dims);
}

Value unsqueeze(Builder& b, const Value& x, int axis) {
  Shape dims = x.dims();
  dims.insert(resolve_axis("unsqueeze", axis, x.rank() + 1), 1);
  return reshape(b, x, dims);
}

Value squeeze(Builder& b, const Value& x, int axis) {
  const int resolved = resolve_axis("squeeze", axis, x.rank());
  if (x.dim(resolved) != 1) invalid("squeeze: axis ", axis, " of ", x.dims(), " is not 1");
  Shape dims = x.dims();
  dims.erase(resolved);
  return reshape(b, x, dims);
}

Value along_axis(Builder& b, const Value& vector, int axis, int rank) {
  Shape dims = Shape::filled(rank, 1);
  dims[resolve_axis("reshape", axis, rank)] = vector.count();
  return reshape(b, vector, dims);
}

Value transpose(Builder& b, const Value& x, const Dims& permutation) {
  if (!is_permutation(permutation, x.rank())) {
    invalid("transpose: ", permutation, " is no permutation of the axes of ", x.dims());
  }
  if (permutation == Dims::iota(x.rank())) return x;
  return b.emit(Transpose{permutation}, {&x}, x.dtype(), x.dims().permuted(permutation));
}

Value move_axis(Builder& b, const Value& x, int from, int to) {
  const int source = resolve_axis("transpose", from, x.rank());
  Dims permutation = Dims::iota(x.rank());
  permutation.erase(source);
  permutation.insert(resolve_axis("transpose", to, x.rank()), source);
  return transpose(b, x, permutation);
}

Value broadcast(Builder& b, const Value& x, const Shape& dims) {
  const int shift = dims.size() - x.rank();
  bool fits = shift >= 0;
  const Shape result = fits ? keep_dims("broadcast", x, dims, shift) : dims;
  for (int axis = 0; fits && axis < x.rank(); ++axis) {
    fits = always_equal(x.dim(axis), 1) || x.dim(axis) == result[axis + shift] || x.dim(axis) == 1;
  }
  if (!fits) invalid("broadcast: ", x.dims(), " does not broadcast to ", dims);
  check_shape(result, "broadcast");
  const Value aligned = expand_rank(b, x, result.size());
  return always_equal(aligned.dims(), result) ? aligned
                                              : b.emit(Broadcast{}, {&aligned}, x.dtype(), result);
}

Value slice(Builder& b, const Value& x, std::span<const SliceRange> ranges) {
  const Dims unit_steps = Dims::filled(x.rank(), 1);
  Slice op{Shape::filled(x.rank(), 0), unit_steps};
  Shape dims = x.dims();
  AxisMask seen = 0;
  for (const SliceRange& range : ranges) {
    const int axis = resolve_axis("slice", range.axis, x.rank());
    if (has_axis(seen, axis)) invalid("slice: axis ", range.axis, " is repeated");
    if (range.step == 0) invalid("slice: the step on axis ", range.axis, " is 0");
    seen |= axis_bit(axis);
    const ResolvedRange resolved = resolve_range(range, x.dim(axis));
    op.starts[axis] = resolved.start;
    op.steps[axis] = range.step != 1 && resolved.count > 1 ? range.step : 1;
    dims[axis] = resolved.count;
  }
  if (always_equal(dims, x.dims()) && op.steps == unit_steps) return x;
  return b.emit(op, {&x}, x.dtype(), dims);
}

Value flip(Builder& b, const Value& x, std::span<const int64_t> axes) {
  resolve_axes("flip", axes, x.rank());
  std::array<SliceRange, kMaxRank> ranges;
  for (size_t i = 0; i < axes.size(); ++i) ranges[i] = {axes[i], -1, INT64_MIN, -1};
  return slice(b, x, {ranges.data(), axes.size()});
}

}  // namespace weft::ops
