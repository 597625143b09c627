// Sizes that may depend on a model's dynamic dimensions.
//
// An extent is a number, and while a model is traced perhaps also the formula that gives it.
// Arithmetic builds formulas. A comparison, or a conversion to a plain number, answers for the
// shapes being traced and records a guard: the trace holds only for shapes that give the same
// answer. There is no other way to the number, so code that treats an extent as an int64_t is never
// wrong. It only makes a model be traced again more often.
#pragma once

#include <concepts>
#include <cstdint>
#include <vector>

#include "src/core/hash.h"
#include "src/core/shape.h"

namespace weft {

struct Formula;

class Extent {
 public:
  constexpr Extent() = default;
  template <std::integral T>
  constexpr Extent(T number) : value_(static_cast<int64_t>(number)) {}

  operator int64_t() const { return formula_ == nullptr ? value_ : guarded_value(); }
  // True if it is the same for all shapes that pass the guards so far.
  bool is_fixed() const { return formula_ == nullptr || is_guarded(); }
  int64_t for_message() const { return value_; }

  Extent& operator+=(Extent other) { return *this = add(*this, other); }
  Extent& operator-=(Extent other) { return *this = subtract(*this, other); }
  Extent& operator*=(Extent other) { return *this = multiply(*this, other); }

  // What the operators below call. As in C++, a quotient is rounded towards zero.
  static Extent add(Extent a, Extent b);
  static Extent subtract(Extent a, Extent b);
  static Extent multiply(Extent a, Extent b);
  static Extent divide(Extent a, Extent b);
  static Extent remainder(Extent a, Extent b);
  static bool equal(Extent a, Extent b) {
    return a.formula_ == nullptr && b.formula_ == nullptr ? a.value_ == b.value_
                                                          : guarded_equal(a, b);
  }
  static bool less(Extent a, Extent b) {
    return a.formula_ == nullptr && b.formula_ == nullptr ? a.value_ < b.value_
                                                          : guarded_less(a, b);
  }

 private:
  friend class Formulas;

  int64_t guarded_value() const;
  bool is_guarded() const;
  static bool guarded_equal(Extent a, Extent b);
  static bool guarded_less(Extent a, Extent b);

  int64_t value_ = 0;
  Formula* formula_ = nullptr;
};

// An extent beside another, or beside an integer.
template <class A, class B>
concept ExtentPair = (std::same_as<A, Extent> && (std::same_as<B, Extent> || std::integral<B>)) ||
                     (std::integral<A> && std::same_as<B, Extent>);

#define WEFT_EXTENT_OPERATOR(type, symbol, result) \
  template <class A, class B>                      \
    requires ExtentPair<A, B>                      \
  type operator symbol(A a, B b) {                 \
    return result;                                 \
  }
WEFT_EXTENT_OPERATOR(Extent, +, Extent::add(a, b))
WEFT_EXTENT_OPERATOR(Extent, -, Extent::subtract(a, b))
WEFT_EXTENT_OPERATOR(Extent, *, Extent::multiply(a, b))
WEFT_EXTENT_OPERATOR(Extent, /, Extent::divide(a, b))
WEFT_EXTENT_OPERATOR(Extent, %, Extent::remainder(a, b))
WEFT_EXTENT_OPERATOR(bool, ==, Extent::equal(a, b))
WEFT_EXTENT_OPERATOR(bool, !=, !Extent::equal(a, b))
WEFT_EXTENT_OPERATOR(bool, <, Extent::less(a, b))
WEFT_EXTENT_OPERATOR(bool, >, Extent::less(b, a))
WEFT_EXTENT_OPERATOR(bool, <=, !Extent::less(b, a))
WEFT_EXTENT_OPERATOR(bool, >=, !Extent::less(a, b))
#undef WEFT_EXTENT_OPERATOR

template <std::same_as<Extent> A>
Extent operator-(A a) {
  return Extent::subtract(0, a);
}

// These give formulas where a branch would record a guard. A truth is 1 or 0.
Extent smaller_of(Extent a, Extent b);
Extent larger_of(Extent a, Extent b);
Extent is_equal(Extent a, Extent b);
Extent is_less(Extent a, Extent b);
Extent choose(Extent condition, Extent if_true, Extent if_false);
// Rounds down. `b` is not 0.
Extent floor_div(Extent a, Extent b);

// As the functions of these names for plain numbers.
Extent checked_sum(Extent a, Extent b, const char* what);
Extent checked_product(Extent a, Extent b, const char* what);
template <class A, class B>
  requires ExtentPair<A, B>
Extent checked_add(A a, B b, const char* what) {
  return checked_sum(a, b, what);
}
template <class A, class B>
  requires ExtentPair<A, B>
Extent checked_mul(A a, B b, const char* what) {
  return checked_product(a, b, what);
}
template <class A, class B>
  requires ExtentPair<A, B>
Extent ceil_div(A a, B b) {
  return -floor_div(-Extent(a), b);
}

using Shape = AxisList<Extent>;
extern template class AxisList<Extent>;

// Guards as few extents as decide the answer.
bool operator==(const Shape& a, const Shape& b);
inline bool operator==(const Shape& a, const Dims& b) { return a == Shape(b); }

// True if they are equal whatever the dimensions are. It records no guard, and so suits a shortcut
// that need not be taken.
bool always_equal(Extent a, Extent b);
bool always_equal(const Shape& a, const Shape& b);
bool is_fixed(std::span<const Extent> extents);

// Fails on a negative extent, or on too many elements. For other shapes, binding counts those.
void check_shape(const Shape& shape, const char* what);

// Extents that are always_equal hash alike.
void add_to_hash(Hash& hash, Extent extent);

// What a graph knows of a value.
struct ValueType {
  DType dtype = DType::kF32;
  Shape dims;

  int rank() const { return dims.size(); }
  Extent count() const { return dims.product(); }
  Extent bytes() const { return count() * size_of(dtype); }
  // Guards every extent.
  TensorDesc row_major() const { return TensorDesc::row_major(dtype, dims); }
  TensorDesc for_message() const { return {dtype, dims.for_message(), {}}; }
};

}  // namespace weft
