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

}  // namespace weft::ops
