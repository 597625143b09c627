// The formulas of the unary elementwise ops; functor-inl.h says what one is made of.
// Those that an epilogue may name are in activation-inl.h.
#if defined(WEFT_CPU_MATH_UNARY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_MATH_UNARY_INL_H
#undef WEFT_CPU_MATH_UNARY_INL_H
#else
#define WEFT_CPU_MATH_UNARY_INL_H
#endif

#include <algorithm>

#include "src/cpu/elementwise/activation-inl.h"
#include "src/cpu/elementwise/wide_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE::functors {

struct Neg : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V x) const {
    return hn::Neg(x);
  }
};

struct Abs : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V x) const {
    return hn::Abs(x);
  }
};

struct Sign : Functor {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return hn::IfThenElse(hn::Eq(x, hn::Zero(d)), x, hn::CopySignToAbs(hn::Set(d, 1), x));
  }
};

struct Floor : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return round_down(d, x);
  }
};

struct Ceil : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return round_upward(d, x);
  }
};

struct Round : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return round_to_even(d, x);
  }
};

struct Trunc : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return hn::CopySignToAbs(round_down(d, hn::Abs(x)), x);
  }
};

struct Sqrt : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V x) const {
    return square_root(x);
  }
};

// Within 1.5 ULP.
struct Rsqrt : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return divide(hn::Set(d, 1), square_root(x));
  }
};

struct Reciprocal : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return divide(hn::Set(d, 1), x);
  }
};

struct Exp : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::exp(d, x);
  }
  static double f64(double x) { return std::exp(x); }
};

struct Expm1 : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::expm1(d, x);
  }
  static double f64(double x) { return std::expm1(x); }
};

struct Log : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::log(d, x);
  }
  static double f64(double x) { return std::log(x); }
};

struct Log1p : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::log1p(d, x);
  }
  static double f64(double x) { return std::log1p(x); }
};

struct Erf : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::erf(d, x);
  }
  static double f64(double x) { return std::erf(x); }
};

template <vec::Circular kFunction>
struct Circular : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::circular<kFunction>(d, x);
  }
  static double f64(double x) { return vec::circular_by_library<kFunction>(x); }
};

struct Sin : Circular<vec::Circular::kSin> {};
struct Cos : Circular<vec::Circular::kCos> {};
struct Tan : Circular<vec::Circular::kTan> {};

// The other side of a right triangle whose hypotenuse is 1.
struct OnUnitCircle : Functor {
  template <class D, class V>
  static HWY_INLINE V other_side(D d, V x) {
    return square_root(hn::Mul(hn::Sub(hn::Set(d, 1), x), hn::Add(hn::Set(d, 1), x)));
  }
  template <class D, class V>
  HWY_INLINE hn::Mask<D> invalid(D d, V x) const {
    return hn::Gt(hn::Abs(x), hn::Set(d, 1));
  }
};

// Within 4 ULP.
struct Asin : OnUnitCircle {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::atan2(d, x, other_side(d, x));
  }
  static double f64(double x) { return std::asin(x); }
};

// Within 4 ULP.
struct Acos : OnUnitCircle {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::atan2(d, other_side(d, x), x);
  }
  static double f64(double x) { return std::acos(x); }
};

struct Atan : Functor {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return vec::atan2(d, x, hn::Set(d, 1));
  }
  static double f64(double x) { return std::atan(x); }
};

// Through exp(|x| / 2), because exp(|x|) overflows before the result does. Within 4 ULP.
struct Cosh : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    const V root = vec::exp(d, hn::Mul(hn::Abs(x), hn::Set(d, 0.5F)));
    const V half = hn::Mul(hn::Mul(root, hn::Set(d, 0.5F)), root);
    return hn::Add(half, divide(hn::Set(d, 0.25F), half));
  }
  static double f64(double x) { return std::cosh(x); }
};

// Within 4 ULP.
struct Sinh : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    const V e = vec::expm1(d, hn::Abs(x));
    const V near = hn::Mul(hn::Add(e, divide(e, hn::Add(e, hn::Set(d, 1)))), hn::Set(d, 0.5F));
    const auto is_far = hn::Gt(hn::Abs(x), hn::Set(d, 88));
    if (HWY_LIKELY(hn::AllFalse(d, is_far))) return hn::CopySignToAbs(near, x);
    return hn::CopySignToAbs(hn::IfThenElse(is_far, Cosh().formula(d, x), near), x);
  }
  static double f64(double x) { return std::sinh(x); }
};

// log1p(near), or log(2 a) where a is so large that `near` may have overflowed.
template <class D, class V>
HWY_INLINE V area_function(D d, V a, V near) {
  const auto is_far = hn::Gt(a, hn::Set(d, 0x1p26F));
  const V log_of_two = hn::IfThenElseZero(is_far, hn::Set(d, std::numbers::ln2_v<float>));
  return hn::Add(vec::log1p(d, hn::IfThenElse(is_far, a, near)), log_of_two);
}

// Within 3 ULP.
struct Asinh : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    const V one = hn::Set(d, 1);
    const V a = hn::Abs(x);
    const V square = hn::Mul(a, a);
    const V near = hn::Add(a, divide(square, hn::Add(square_root(hn::Add(square, one)), one)));
    return hn::CopySignToAbs(area_function(d, a, near), x);
  }
  static double f64(double x) { return std::asinh(x); }
};

// Within 3 ULP.
struct Acosh : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    const V t = hn::Sub(x, hn::Set(d, 1));
    return area_function(d, x, hn::Add(t, square_root(hn::MulAdd(t, t, hn::Add(t, t)))));
  }
  template <class D, class V>
  HWY_INLINE hn::Mask<D> invalid(D d, V x) const {
    return hn::Lt(x, hn::Set(d, 1));
  }
  static double f64(double x) { return std::acosh(x); }
};

// Within 3 ULP.
struct Atanh : OnUnitCircle {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    const V a = hn::Abs(x);
    const V ratio = divide(hn::Add(a, a), hn::Sub(hn::Set(d, 1), a));
    return hn::CopySignToAbs(hn::Mul(vec::log1p(d, ratio), hn::Set(d, 0.5F)), x);
  }
  static double f64(double x) { return std::atanh(x); }
};

// Within 3 ULP.
struct Softplus : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    const V e = vec::exp_of_negative(d, hn::Or(x, hn::SignBit(d)));
    return hn::Add(at_least(x, hn::Zero(d)), vec::log1p(d, e));
  }
  static double f64(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
};

// tanh(softplus(x)) is n / (n + 2) for n = e^x (e^x + 2). Above zero, both parts are divided by
// e^2x, so that neither overflows. Within 5 ULP.
struct Mish : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    const V one = hn::Set(d, 1.0F);
    const V two = hn::Set(d, 2.0F);
    const V unlift = hn::Set(d, vec::kUnlift);
    const auto is_positive = hn::Gt(x, hn::Zero(d));
    const V lifted = vec::lifted_exp(d, hn::Or(x, hn::SignBit(d)), vec::kLiftedExpLowest);
    const V e = hn::Mul(lifted, unlift);
    const V n =
        hn::IfThenElse(is_positive, hn::MulAdd(two, e, one), hn::Mul(lifted, hn::Add(e, two)));
    const V scale = hn::IfThenElse(is_positive, one, unlift);
    const V rest = hn::IfThenElse(is_positive, hn::Mul(hn::Add(e, e), e), two);
    return hn::Mul(hn::Mul(x, divide(n, hn::MulAdd(n, scale, rest))), scale);
  }
  static double f64(double x) { return x * std::tanh(Softplus::f64(x)); }
};

struct Elu : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    const V negative = hn::Mul(vec::expm1(d, x), hn::Set(d, alpha));
    return hn::IfThenElse(hn::Lt(x, hn::Zero(d)), negative, x);
  }
  double f64(double x) const { return x < 0 ? alpha * std::expm1(x) : x; }
};

// (1 + tanh(u)) / 2 is sigmoid(2 u). Within 5 ULP from -1 upwards. Below that the rounding of u
// counts for more, and the error grows to 256 ULP as the result vanishes.
struct GeluTanh : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    const V slope = vec::polynomial(d, hn::Mul(x, x), 1.5957692F, 0.071354814F);
    return vec::times_sigmoid(d, x, hn::Mul(x, slope));
  }
  static double f64(double x) {
    return x * Sigmoid::f64(std::sqrt(8 / std::numbers::pi) * x * (1 + 0.044715 * x * x));
  }
};

struct IsNan : Predicate {
  template <class D, class V>
  HWY_INLINE auto formula(D /*d*/, V x) const {
    return hn::IsNaN(x);
  }
};

struct IsInf : Predicate {
  template <class D, class V>
  HWY_INLINE auto formula(D /*d*/, V x) const {
    return hn::IsInf(x);
  }
};

struct Not : NanAware {
  static constexpr Integers kIntegers = Integers::kSignless;
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V x) const {
    return hn::Not(x);
  }
};

struct LogicalNot : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V x) const {
    return hn::IfThenElseZero(hn::Eq(x, hn::Zero(d)), hn::Set(d, 1));
  }
};

}  // namespace weft::cpu::HWY_NAMESPACE::functors
HWY_AFTER_NAMESPACE();

#endif
