// Ops that read or write at positions given by a tensor of i32 or i64 indices. A negative index
// counts from the end; one out of range is an error when the op runs.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// The shape of `indices` takes the place of `axis`.
Value gather(Builder& b, const Value& x, const Value& indices, int64_t axis);
// x with `updates`, shaped like gather's result, applied in the order of the indices.
Value scatter(Builder& b, const Value& x, const Value& indices, const Value& updates, int64_t axis,
              ScatterOp op);

// The cache, lengthened to `length` along `axis`, with each batch's rows at its position: see
// WriteRows. `axis` is above 0.
Value write_rows(Builder& b, const Value& cache, const Value& rows, const Value& positions,
                 int axis, Extent length, bool wraps = false);
// x as i64. A run fails, naming `what`, unless each element lies within its bounds, which broadcast
// to x.
Value check_range(Builder& b, const Value& x, const Value& low, const Value& high,
                  std::string what);

// For `decompose`.
Value plain_write_rows(Builder& b, const WriteRows& op, std::span<const Value> inputs,
                       Extent length);
Value plain_check_range(Builder& b, std::span<const Value> inputs);

}  // namespace weft::ops
