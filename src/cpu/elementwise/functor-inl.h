// What an elementwise op is made of, and the NaN rule that all of them share.
//
// An op is a struct derived from Functor, NanAware or Predicate, with
//   formula(d, operands...)  its result on vectors;
//   invalid(d, operands...)  optionally, a mask of further lanes that give NaN;
//   f64(operands...)         optionally, a scalar formula for doubles, if the first is f32 only;
//   kIntegers                optionally, that the formula also serves integers.
// It has the name of its row in src/ir/elementwise_ops.inc, which is how its loops are found.
#if defined(WEFT_CPU_MATH_FUNCTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_MATH_FUNCTOR_INL_H
#undef WEFT_CPU_MATH_FUNCTOR_INL_H
#else
#define WEFT_CPU_MATH_FUNCTOR_INL_H
#endif

#include <cmath>
#include <type_traits>

#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE::functors {

// An op that does not care about signs is compiled for unsigned lanes only.
enum class Integers : uint8_t { kNone, kSignless, kSigned };

// A NaN operand gives NaN, whatever the formula makes of it.
struct Functor {
  static constexpr bool kImposeNan = true;
  static constexpr Integers kIntegers = Integers::kNone;
  float alpha = 0;
  float beta = 0;
};

// The formula's result stands: its arithmetic carries NaN along, or the op is an exception.
struct NanAware : Functor {
  static constexpr bool kImposeNan = false;
};

// The formula gives a mask, which becomes a bool.
struct Predicate : NanAware {};

template <class D>
HWY_INLINE hn::Vec<D> nan_where(D d, hn::Mask<D> mask, hn::Vec<D> v) {
  return hn::Or(v, hn::VecFromMask(d, mask));
}

template <class Op, class D, class... Operands>
HWY_INLINE auto evaluate(const Op& op, D d, Operands... operands) {
  auto result = op.formula(d, operands...);
  if constexpr (std::is_floating_point_v<hn::TFromD<D>> && Op::kImposeNan) {
    ((result = nan_where(d, hn::IsNaN(operands), result)), ...);
  }
  if constexpr (requires { op.invalid(d, operands...); }) {
    result = nan_where(d, op.invalid(d, operands...), result);
  }
  return result;
}

template <class Op, class... Operands>
HWY_INLINE double evaluate_f64(const Op& op, Operands... operands) {
  if (Op::kImposeNan && (std::isnan(operands) || ...)) return (operands + ...);
  return op.f64(operands...);
}

}  // namespace weft::cpu::HWY_NAMESPACE::functors
HWY_AFTER_NAMESPACE();

#endif
