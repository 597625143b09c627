#include "src/core/shape.h"

#include <algorithm>
#include <cstdlib>

#include "src/core/error.h"

namespace weft {

void check_rank(size_t rank) {
  if (rank > kMaxRank) fail(Code::kLimit, "rank ", rank, " is above the limit of ", kMaxRank);
}

template class AxisList<int64_t>;

int64_t checked_add(int64_t a, int64_t b, const char* what) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(Code::kLimit, what, ": the size ", a, " + ", b, " overflows 64 bits");
  }
  return sum;
}

int64_t checked_mul(int64_t a, int64_t b, const char* what) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(Code::kLimit, what, ": the size ", a, " * ", b, " overflows 64 bits");
  }
  return product;
}

bool is_permutation(const Dims& axes, int rank) {
  AxisMask seen = 0;
  for (const int64_t axis : axes) {
    if (axis < 0 || axis >= rank || has_axis(seen, axis)) return false;
    seen |= axis_bit(axis);
  }
  return axes.size() == rank;
}

Dims inverse_permutation(const Dims& permutation) {
  Dims inverse = permutation;
  for (int axis = 0; axis < permutation.size(); ++axis) inverse[permutation[axis]] = axis;
  return inverse;
}

TensorDesc TensorDesc::row_major(DType dtype, const Dims& dims, const char* what) {
  TensorDesc desc{dtype, dims, dims};
  int64_t stride = 1;
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    if (dims[axis] < 0) invalid(what, ": shape ", dims, " has a negative extent");
    desc.strides[axis] = stride;
    // The bound leaves room for a cast to the widest dtype, and for sums of a few sizes.
    if (__builtin_mul_overflow(stride, std::max<int64_t>(dims[axis], 1), &stride) ||
        stride > int64_t{1} << 56) {
      fail(Code::kLimit, what, ": shape ", dims, " overflows the limit of 2^56 elements");
    }
  }
  return desc;
}

TensorDesc TensorDesc::dense(const Dims& order) const {
  TensorDesc desc{dtype, dims, dims};
  int64_t stride = 1;
  for (int position = rank() - 1; position >= 0; --position) {
    desc.strides[order[position]] = stride;
    stride *= std::max<int64_t>(dims[order[position]], 1);
  }
  return desc;
}

TensorDesc TensorDesc::dense() const { return row_major(dtype, dims); }

TensorDesc TensorDesc::permuted(const Dims& permutation) const {
  return {dtype, dims.permuted(permutation), strides.permuted(permutation)};
}

Dims TensorDesc::order() const {
  Dims result = Dims::iota(rank());
  const auto movable = [&](int axis) { return dims[axis] > 1 && strides[axis] != 0; };
  for (int i = 0; i < rank(); ++i) {
    for (int j = i + 1; j < rank() && movable(i); ++j) {
      if (movable(j) && std::abs(strides[result[j]]) > std::abs(strides[result[i]])) {
        std::swap(result[i], result[j]);
      }
    }
  }
  return result;
}

bool TensorDesc::is_row_major() const {
  int64_t stride = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (dims[axis] != 1 && strides[axis] != stride) return count() == 0;
    stride *= dims[axis];
  }
  return true;
}

bool TensorDesc::is_dense() const { return is_row_major() || same_strides(dense(order())); }

bool TensorDesc::same_strides(const TensorDesc& other) const {
  for (int axis = 0; axis < rank(); ++axis) {
    if (dims[axis] != 1 && strides[axis] != other.strides[axis]) return count() == 0;
  }
  return true;
}

int64_t TensorDesc::offset_of(const Dims& index) const {
  int64_t offset = 0;
  for (int axis = 0; axis < rank(); ++axis) offset += index[axis] * strides[axis];
  return offset;
}

int64_t TensorDesc::min_offset() const {
  int64_t offset = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    offset += (dims[axis] - 1) * std::min<int64_t>(strides[axis], 0);
  }
  return offset;
}

int64_t TensorDesc::max_offset() const {
  int64_t offset = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    offset += (dims[axis] - 1) * std::max<int64_t>(strides[axis], 0);
  }
  return offset;
}

AxisSplit split_at(const TensorDesc& desc, AxisMask axes) {
  AxisSplit split;
  for (const int64_t axis : desc.order()) {
    if (has_axis(axes, axis)) {
      split.extent *= desc.dims[axis];
    } else if (split.extent > 1) {
      split.inner *= desc.dims[axis];
    } else {
      split.outer *= desc.dims[axis];
    }
  }
  return split;
}

}  // namespace weft
