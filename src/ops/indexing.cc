#include "src/ops/indexing.h"

namespace weft::ops {
namespace {

// Checks what both ops take, and returns the shape of the slices that the indices name.
Shape indexed_shape(const char* op, const Value& x, const Value& indices, int axis) {
  if (indices.dtype() != DType::kI32 && indices.dtype() != DType::kI64) {
    invalid(op, ": indices must be i32 or i64, but are ", indices.type());
  }
  if (x.dim(axis) == 0 && indices.count() > 0) {
    invalid(op, ": axis ", axis, " of ", x.dims(), " is empty, so every index is out of range");
  }
  if (const int rank = x.rank() - 1 + indices.rank(); rank > kMaxRank) {
    fail(Code::kLimit, op, ": indices ", indices.dims(), " into ", x.dims(), " give rank ", rank,
         ", above the limit of ", kMaxRank);
  }
  Shape dims = x.dims();
  dims.erase(axis);
  for (int i = 0; i < indices.rank(); ++i) dims.insert(axis + i, indices.dim(i));
  check_shape(dims, op);
  return dims;
}

}  // namespace

Value gather(Builder& b, const Value& x, const Value& indices, int64_t axis) {
  const int resolved = resolve_axis("gather", axis, x.rank());
  const Shape dims = indexed_shape("gather", x, indices, resolved);
  return b.emit(Gather{resolved}, {&x, &indices}, x.dtype(), dims);
}

Value scatter(Builder& b, const Value& x, const Value& indices, const Value& updates, int64_t axis,
              ScatterOp op) {
  const int resolved = resolve_axis("scatter", axis, x.rank());
  require_same_dtype("scatter", x, updates);
  require_shape("scatter", "updates", updates, indexed_shape("scatter", x, indices, resolved));
  if (updates.count() == 0) return x;
  const Scatter primitive{resolved, op};
  if (op == ScatterOp::kReplace) {
    return b.emit(primitive, {&x, &indices, &updates}, x.dtype(), x.dims());
  }
  const bool compares = op == ScatterOp::kMax || op == ScatterOp::kMin;
  const Value data = compares ? widen_ordered(b, x) : widen(b, x);
  const Value news = compares ? widen_ordered(b, updates) : widen(b, updates);
  const Value result = b.emit(primitive, {&data, &indices, &news}, data.dtype(), x.dims());
  return compares ? narrow_ordered(b, result, x.dtype()) : narrow(b, result, x.dtype());
}

}  // namespace weft::ops
