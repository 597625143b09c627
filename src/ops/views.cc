#include "src/ops/views.h"

#include <algorithm>

namespace weft::ops {
namespace {

// Replaces each kKeepDim by the extent of x's axis that lies `shift` places to the left.
Dims keep_dims(const char* op, const Value& x, const Dims& requested, int shift) {
  Dims dims = requested;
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
  int64_t start = 0;
  int64_t count = 0;
};

ResolvedRange resolve_range(const SliceRange& range, int64_t extent) {
  const bool forward = range.step > 0;
  const auto position = [&](int64_t given) {
    const int64_t from_start = given < 0 ? given + extent : given;
    return forward ? std::clamp<int64_t>(from_start, 0, extent)
                   : std::clamp<int64_t>(from_start, -1, extent - 1);
  };
  const int64_t start = position(range.start);
  const int64_t distance = position(range.stop) - start;
  if (forward ? distance <= 0 : distance >= 0) return {};
  return {start, (distance + (forward ? -1 : 1)) / range.step + 1};
}

}  // namespace

Value reshape(Builder& b, const Value& x, const Dims& dims) {
  Dims result = keep_dims("reshape", x, dims, 0);
  int64_t* inferred = std::ranges::find(result, kInferDim);
  if (inferred != result.end()) *inferred = 1;
  if (std::ranges::any_of(result, [](int64_t extent) { return extent < 0; })) {
    invalid("reshape: shape ", dims, " has a negative extent, or more than one to infer");
  }
  const int64_t known = TensorDesc::row_major(x.dtype(), result, "reshape").count();
  if (inferred != result.end()) {
    if (known == 0) invalid("reshape: shape ", dims, " infers an extent beside one of 0");
    *inferred = x.count() / known;
  }
  if (result.product() != x.count()) {
    invalid("reshape: the ", x.count(), " elements of ", x.dims(), " do not fit shape ", dims);
  }
  return result == x.dims() ? x : b.emit(Reshape{}, {&x}, x.dtype(), result);
}

Value expand_rank(Builder& b, const Value& x, int rank) {
  if (x.rank() >= rank) return x;
  Dims dims = x.dims();
  while (dims.size() < rank) dims.insert(0, 1);
  return b.emit(Reshape{}, {&x}, x.dtype(), dims);
}

Value unsqueeze(Builder& b, const Value& x, int axis) {
  Dims dims = x.dims();
  dims.insert(resolve_axis("unsqueeze", axis, x.rank() + 1), 1);
  return reshape(b, x, dims);
}

Value squeeze(Builder& b, const Value& x, int axis) {
  const int resolved = resolve_axis("squeeze", axis, x.rank());
  if (x.dim(resolved) != 1) invalid("squeeze: axis ", axis, " of ", x.dims(), " is not 1");
  Dims dims = x.dims();
  dims.erase(resolved);
  return reshape(b, x, dims);
}

Value along_axis(Builder& b, const Value& vector, int axis, int rank) {
  Dims dims = Dims::filled(rank, 1);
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

Value broadcast(Builder& b, const Value& x, const Dims& dims) {
  const int shift = dims.size() - x.rank();
  bool fits = shift >= 0;
  const Dims result = fits ? keep_dims("broadcast", x, dims, shift) : dims;
  for (int axis = 0; fits && axis < x.rank(); ++axis) {
    fits = x.dim(axis) == 1 || x.dim(axis) == result[axis + shift];
  }
  if (!fits) invalid("broadcast: ", x.dims(), " does not broadcast to ", dims);
  TensorDesc::row_major(x.dtype(), result, "broadcast");
  const Value aligned = expand_rank(b, x, result.size());
  return aligned.dims() == result ? aligned : b.emit(Broadcast{}, {&aligned}, x.dtype(), result);
}

Value slice(Builder& b, const Value& x, std::span<const SliceRange> ranges) {
  const Dims unit_steps = Dims::filled(x.rank(), 1);
  Slice op{Dims::filled(x.rank(), 0), unit_steps};
  Dims dims = x.dims();
  AxisMask seen = 0;
  for (const SliceRange& range : ranges) {
    const int axis = resolve_axis("slice", range.axis, x.rank());
    if (has_axis(seen, axis)) invalid("slice: axis ", range.axis, " is repeated");
    if (range.step == 0) invalid("slice: the step on axis ", range.axis, " is 0");
    seen |= axis_bit(axis);
    const ResolvedRange resolved = resolve_range(range, x.dim(axis));
    op.starts[axis] = resolved.start;
    op.steps[axis] = resolved.count > 1 ? range.step : 1;
    dims[axis] = resolved.count;
  }
  if (dims == x.dims() && op.steps == unit_steps) return x;
  return b.emit(op, {&x}, x.dtype(), dims);
}

Value flip(Builder& b, const Value& x, std::span<const int64_t> axes) {
  resolve_axes("flip", axes, x.rank());
  std::array<SliceRange, kMaxRank> ranges;
  for (size_t i = 0; i < axes.size(); ++i) ranges[i] = {axes[i], -1, INT64_MIN, -1};
  return slice(b, x, {ranges.data(), axes.size()});
}

}  // namespace weft::ops
