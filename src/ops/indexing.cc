#include "src/ops/indexing.h"

#include "src/ops/elementwise.h"
#include "src/ops/lookup.h"
#include "src/ops/rearrange.h"
#include "src/ops/views.h"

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

Value write_rows(Builder& b, const Value& cache, const Value& rows, const Value& positions,
                 int axis, Extent length, bool wraps) {
  const char* op = "write_rows";
  require_same_dtype(op, cache, rows);
  require_rank(op, "the new rows", rows.dims(), cache.rank());
  Shape dims = cache.dims();
  dims[axis] = rows.dim(axis);
  require_shape(op, "the new rows", rows, dims);
  require_dtype(op, "the positions", positions, DTypeSet::kIntegers);
  require_shape(op, "the positions", positions, {cache.dim(0)});
  if (length < cache.dim(axis) || length < rows.dim(axis)) {
    invalid(op, ": the cache ", cache.dims(), " and the new rows ", rows.dims(), " do not fit in ",
            length, " positions");
  }
  dims[axis] = length;
  const Value starts = cast(b, positions, DType::kI64);
  return b.emit(WriteRows{axis, wraps}, {&cache, &rows, &starts}, cache.dtype(), dims);
}

Value check_range(Builder& b, const Value& x, const Value& low, const Value& high,
                  std::string what) {
  const auto spread = [&](const Value& value) {
    return broadcast(b, cast(b, value, DType::kI64), x.dims());
  };
  const Value inputs[] = {spread(x), spread(low), spread(high)};
  return b.emit(CheckRange{std::move(what)}, pointers_to(inputs), DType::kI64, x.dims());
}

Value plain_write_rows(Builder& b, const WriteRows& op, std::span<const Value> inputs,
                       Extent length) {
  const Value& rows = inputs[1];
  const Extent held = inputs[0].dim(op.axis);
  const Extent count = rows.dim(op.axis);
  const Extent highest = op.wraps ? Extent(INT64_MAX / 2) : smaller_of(held, length - count);
  const Value bounded[] = {inputs[2], scalar(b, DType::kI64, 0), size_as(b, DType::kI64, highest)};
  const Value starts = plain_check_range(b, bounded);
  Value targets =
      add(b, along_axis(b, starts, 0, rows.rank()), positions(b, count, op.axis, rows.rank()));
  if (op.wraps) targets = binary(b, ElementOp::kMod, targets, length);
  return scatter_elements(b, pad_axis(b, inputs[0], op.axis, 0, length - held),
                          broadcast(b, targets, rows.dims()), rows, op.axis, ScatterOp::kReplace);
}

// A lookup is the one plain op that can fail: an element out of bounds asks for one past the end.
Value plain_check_range(Builder& b, std::span<const Value> inputs) {
  const Value& x = inputs[0];
  const Value is_outside = binary(b, ElementOp::kOr, binary(b, ElementOp::kLess, x, inputs[1]),
                                  binary(b, ElementOp::kLess, inputs[2], x));
  return add(b, x, gather(b, full(b, DType::kI64, {1}, 0), cast(b, is_outside, DType::kI64), 0));
}

}  // namespace weft::ops
