// Shapes, strides and layouts.
//
// Strides count elements. They may be zero (a broadcast) or negative (a flip). The stride of an
// axis of extent 1 means nothing, and no code may depend on it. An "order" lists axes from the
// slowest-varying in memory to the fastest: the reverse of the C API's minor_to_major.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "src/core/dtype.h"

namespace weft {

inline constexpr int kMaxRank = 8;

// Fails with Code::kLimit above kMaxRank.
void check_rank(size_t rank);

// Up to kMaxRank extents, strides or axes. Growing past that is an error.
template <class T>
class AxisList {
 public:
  AxisList() = default;
  AxisList(std::initializer_list<T> values) : AxisList(std::span(values.begin(), values.size())) {}
  explicit AxisList(std::span<const T> values);
  template <class Other>
  [[gnu::noinline]] AxisList(const AxisList<Other>& other) : size_(other.size()) {
    std::copy(other.begin(), other.end(), values_.begin());
  }
  static AxisList filled(int rank, T value);
  static AxisList iota(int rank);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](int64_t index) { return values_[static_cast<size_t>(index)]; }
  T operator[](int64_t index) const { return values_[static_cast<size_t>(index)]; }
  T back() const { return (*this)[size_ - 1]; }
  T* begin() { return values_.data(); }
  T* end() { return values_.data() + size_; }
  const T* begin() const { return values_.data(); }
  const T* end() const { return values_.data() + size_; }

  void push_back(T value);
  void insert(int index, T value);
  void erase(int index);
  AxisList slice(int first, int last) const {
    return AxisList(std::span(begin() + first, begin() + last));
  }
  // result[i] = (*this)[permutation[i]]
  AxisList permuted(const AxisList<int64_t>& permutation) const;
  // Unchecked: extents in a TensorDesc cannot overflow.
  T product(int first, int last) const {
    T result = 1;
    for (int axis = first; axis < last; ++axis) result *= (*this)[axis];
    return result;
  }
  T product() const { return product(0, size_); }

  auto for_message() const
    requires requires(T value) { value.for_message(); }
  {
    AxisList<int64_t> numbers;
    for (const T& value : *this) numbers.push_back(value.for_message());
    return numbers;
  }

 private:
  std::array<T, kMaxRank> values_{};
  int size_ = 0;
};

template <class T>
AxisList<T>::AxisList(std::span<const T> values) : size_(static_cast<int>(values.size())) {
  check_rank(values.size());
  std::copy(values.begin(), values.end(), values_.begin());
}

template <class T>
AxisList<T> AxisList<T>::filled(int rank, T value) {
  check_rank(static_cast<size_t>(rank));
  AxisList list;
  list.size_ = rank;
  list.values_.fill(value);
  return list;
}

template <class T>
AxisList<T> AxisList<T>::iota(int rank) {
  AxisList list = filled(rank, 0);
  for (int axis = 0; axis < kMaxRank; ++axis) list[axis] = axis;
  return list;
}

template <class T>
void AxisList<T>::push_back(T value) {
  insert(size_, value);
}

template <class T>
void AxisList<T>::insert(int index, T value) {
  check_rank(static_cast<size_t>(size_) + 1);
  for (int i = size_++; i > index; --i) (*this)[i] = (*this)[i - 1];
  (*this)[index] = value;
}

template <class T>
void AxisList<T>::erase(int index) {
  std::copy(begin() + index + 1, end(), begin() + index);
  --size_;
}

template <class T>
AxisList<T> AxisList<T>::permuted(const AxisList<int64_t>& permutation) const {
  AxisList result;
  for (const int64_t axis : permutation) result[result.size_++] = (*this)[axis];
  return result;
}

using Dims = AxisList<int64_t>;
extern template class AxisList<int64_t>;

inline bool operator==(const Dims& a, const Dims& b) {
  if (a.size() != b.size()) return false;
  for (int axis = 0; axis < a.size(); ++axis) {
    if (a[axis] != b[axis]) return false;
  }
  return true;
}

// Bit i stands for axis i.
using AxisMask = uint32_t;
constexpr AxisMask axis_bit(int64_t axis) { return AxisMask{1} << axis; }
constexpr bool has_axis(AxisMask mask, int64_t axis) { return (mask & axis_bit(axis)) != 0; }

// These fail with Code::kLimit on overflow; `what` starts the message.
int64_t checked_add(int64_t a, int64_t b, const char* what);
int64_t checked_mul(int64_t a, int64_t b, const char* what);

// For a >= 0 and b > 0.
constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b != 0 ? 1 : 0); }
constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

bool is_permutation(const Dims& axes, int rank);
Dims inverse_permutation(const Dims& permutation);

// An element type, a shape, and where each element lies.
struct TensorDesc {
  DType dtype = DType::kF32;
  Dims dims;
  Dims strides;

  // Fails on a negative extent, or if the non-zero extents' product in bytes overflows.
  static TensorDesc row_major(DType dtype, const Dims& dims, const char* what = "tensor");

  int rank() const { return dims.size(); }
  int64_t count() const { return dims.product(); }
  int64_t bytes() const { return count() * size_of(dtype); }

  // The same dtype and shape, stored without gaps in the given order, or in row-major order.
  TensorDesc dense(const Dims& order) const;
  TensorDesc dense() const;
  TensorDesc permuted(const Dims& permutation) const;
  // Axes by falling stride. Axes of extent 1 and broadcast axes keep their places.
  Dims order() const;
  bool is_row_major() const;
  // True if the elements fill a block of memory, in any order of axes and with positive strides.
  bool is_dense() const;
  // For equal shapes: does each element lie at the same offset in both?
  bool same_strides(const TensorDesc& other) const;
  // The same dtype and shape too.
  bool same_elements(const TensorDesc& other) const {
    return dtype == other.dtype && dims == other.dims && same_strides(other);
  }
  int64_t offset_of(const Dims& index) const;
  // The lowest and highest element offsets of a tensor that is not empty.
  int64_t min_offset() const;
  int64_t max_offset() const;
};

// A dense tensor as [outer, extent, inner] in memory, where `extent` covers the masked axes. Those
// must be adjacent in memory.
struct AxisSplit {
  int64_t outer = 1;
  int64_t extent = 1;
  int64_t inner = 1;
};
AxisSplit split_at(const TensorDesc& desc, AxisMask axes);

// Steps `index` through `dims` in row-major order; returns false after the last one.
inline bool next_index(Dims& index, const Dims& dims) {
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    if (++index[axis] < dims[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

}  // namespace weft
