// The gather and scatter families whose indices name single elements or several axes at once. As in
// indexing.h, a negative index counts from the end and one out of range fails the run.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// result[i][j][k] = x[i][indices[i][j][k]][k], for axis 1. Off that axis, `indices` may be shorter
// than x.
Value gather_elements(Builder& b, const Value& x, const Value& indices, int64_t axis);
Value scatter_elements(Builder& b, const Value& x, const Value& indices, const Value& updates,
                       int64_t axis, ScatterOp op);

// The last axis of `indices` holds a position on x's leading axes after the first `batch_axes`,
// which x and `indices` share.
Value gather_nd(Builder& b, const Value& x, const Value& indices, int64_t batch_axes);
Value scatter_nd(Builder& b, const Value& x, const Value& indices, const Value& updates,
                 ScatterOp op);

}  // namespace weft::ops
