// Ops that work along axes: reductions, softmax, running sums and top-k.
#pragma once

#include <utility>

#include "src/ops/common.h"

namespace weft::ops {

// Over no elements: sum 0, product 1, mean NaN (0 for integers), max the lowest value of the dtype
// (-inf for floats) and min the highest. An integer mean truncates.
Value reduce(Builder& b, ReduceOp op, const Value& x, AxisMask axes, bool keep_dims);
// Gives i64.
Value arg_reduce(Builder& b, const Value& x, int64_t axis, bool largest, bool keep_dims,
                 bool last_of_ties = false);
Value softmax(Builder& b, const Value& x, int64_t axis, bool log = false);
Value cumulative_sum(Builder& b, const Value& x, int64_t axis, bool reverse, bool exclusive);
// The k best values along `axis`, best first, and their i64 indices.
std::pair<Value, Value> top_k(Builder& b, const Value& x, int64_t axis, Extent k, bool largest);

}  // namespace weft::ops
