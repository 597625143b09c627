// Shapes, strides and layouts.
//
// Strides count elements. They may be zero (a broadcast) or negative (a flip). The stride of an
// axis of extent 1 means nothing, and no code may depend on it. An "order" lists axes from the
// slowest-varying in memory to the fastest: the reverse of the C API's minor_to_major.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

#include "src/core/dtype.h"

namespace weft {

inline constexpr int kMaxRank = 8;

// Up to kMaxRank integers: extents, strides or axes. Growing past that is an error.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<int64_t> values) : Dims(std::span(values.begin(), values.size())) {}
  explicit Dims(std::span<const int64_t> values);
  static Dims filled(int rank, int64_t value);
  static Dims iota(int rank);

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  int64_t& operator[](int64_t index) { return values_[static_cast<size_t>(index)]; }
  int64_t operator[](int64_t index) const { return values_[static_cast<size_t>(index)]; }
  int64_t back() const { return (*this)[size_ - 1]; }
  int64_t* begin() { return values_.data(); }
  int64_t* end() { return values_.data() + size_; }
  const int64_t* begin() const { return values_.data(); }
  const int64_t* end() const { return values_.data() + size_; }

  void push_back(int64_t value);
  void insert(int index, int64_t value);
  void erase(int index);
  Dims slice(int first, int last) const { return Dims(std::span(begin() + first, begin() + last)); }
  // result[i] = (*this)[permutation[i]]
  Dims permuted(const Dims& permutation) const;
  // Unchecked: extents in a TensorDesc cannot overflow.
  int64_t product(int first, int last) const {
    int64_t result = 1;
    for (int axis = first; axis < last; ++axis) result *= (*this)[axis];
    return result;
  }
  int64_t product() const { return product(0, size_); }

  friend bool operator==(const Dims& a, const Dims& b) {
    if (a.size_ != b.size_) return false;
    for (int axis = 0; axis < a.size_; ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }

 private:
  std::array<int64_t, kMaxRank> values_{};
  int size_ = 0;
};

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
