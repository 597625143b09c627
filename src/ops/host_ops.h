// Ops that the host works out, because the data decides the shape of their result or the steps to
// it. Unless the operand is a constant, they run eagerly.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// Builder::host for a value of any size: no model is compiled for its contents.
Tensor host_data(Builder& b, const Value& x);

// i64 [rank, count]: the indices of the elements that are not zero, in row-major order.
Value non_zero(Builder& b, const Value& x);

// The distinct slices along an axis. All are i64 vectors. NaNs equal each other and sort last.
struct UniqueSlices {
  Value first_positions;  // of each distinct slice
  Value inverse;          // for each slice, which distinct one it is
  Value counts;
};
// In ascending order if `sorted`, and otherwise in order of appearance.
UniqueSlices find_unique(Builder& b, const Value& x, int64_t axis, bool sorted);

// The same bits as another dtype of the same size.
Value bit_cast(Builder& b, const Value& x, DType dtype);

}  // namespace weft::ops
