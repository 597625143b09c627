// What all op families share: constants, argument checks, and the dtypes that kernels compute in.
//
// An op is a function of a Builder and Values. It validates its arguments, works out the result's
// shape, and emits primitives or calls other ops. Its messages start with its name.
#pragma once

#include <cstring>
#include <span>
#include <vector>

#include "src/core/error.h"
#include "src/ir/builder.h"

namespace weft::ops {

// A constant with the given row-major contents.
Value constant(Builder& b, DType dtype, const Dims& dims, const void* data);
template <class T>
Value vector_constant(Builder& b, std::span<const T> values) {
  return constant(b, dtype_of<T>(), {static_cast<int64_t>(values.size())}, values.data());
}
// Rank 0. `value` is converted as by a cast.
Value scalar(Builder& b, DType dtype, double value);
// One value repeated; it takes no memory until a kernel needs it dense.
Value full(Builder& b, DType dtype, const Shape& dims, double value);
// i64 [count]: 0, 1, 2, ...
Value iota(Builder& b, Extent count);
// i64 numbers that may depend on dynamic dimensions.
Value sizes(Builder& b, const Dims& dims, std::span<const Extent> values);
// One of those, with rank 0, converted as by a cast.
Value size_as(Builder& b, DType dtype, Extent value);

// For Builder::emit.
std::vector<const Value*> pointers_to(std::span<const Value> values);

// Turns an axis in [-rank, rank) into one in [0, rank).
int resolve_axis(const char* op, int64_t axis, int rank);
// The same for a list, in which no axis may repeat.
AxisMask resolve_axes(const char* op, std::span<const int64_t> axes, int rank);

void require_dtype(const char* op, const char* argument, const Value& x, DTypeSet dtypes);
void require_same_dtype(const char* op, const Value& a, const Value& b);
void require_rank(const char* op, const char* argument, const Shape& dims, int rank);
void require_shape(const char* op, const char* argument, const Value& x, const Shape& dims);

// The dtype that the kernels of sums and products use for `dtype`: f32, f64, i32 or i64.
DType compute_dtype(DType dtype);
// Casts to compute_dtype, if that differs. An absent value stays absent.
Value widen(Builder& b, const Value& x);
// Casts a result that was computed from widened operands back to their dtype.
Value narrow(Builder& b, const Value& x, DType dtype);
// The same two for ops that compare: u64 is shifted, so that it keeps its order as i64.
Value widen_ordered(Builder& b, const Value& x);
Value narrow_ordered(Builder& b, const Value& x, DType dtype);

}  // namespace weft::ops
