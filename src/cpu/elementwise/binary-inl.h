// The formulas of the binary elementwise ops; functor-inl.h says what one is made of.
#if defined(WEFT_CPU_MATH_BINARY_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_MATH_BINARY_INL_H
#undef WEFT_CPU_MATH_BINARY_INL_H
#else
#define WEFT_CPU_MATH_BINARY_INL_H
#endif

#include "src/cpu/elementwise/functor-inl.h"
#include "src/cpu/elementwise/wide_functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE::functors {

struct Add : NanAware {
  static constexpr Integers kIntegers = Integers::kSignless;
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V a, V b) const {
    return hn::Add(a, b);
  }
};

struct Sub : NanAware {
  static constexpr Integers kIntegers = Integers::kSignless;
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V a, V b) const {
    return hn::Sub(a, b);
  }
};

struct Mul : NanAware {
  static constexpr Integers kIntegers = Integers::kSignless;
  template <class D, class V>
  HWY_INLINE V formula(D d, V a, V b) const {
    if constexpr (sizeof(hn::TFromD<D>) > 1) {
      return hn::Mul(a, b);
    } else if constexpr (kIsFallbackTarget) {
      return map_lanes(d, [](auto x, auto y) { return x * y; }, a, b);
    } else {
      // There is no product of bytes, so the even and the odd ones each take one of 16 bits.
      const hn::Repartition<uint16_t, D> pairs;
      const auto x = hn::BitCast(pairs, a);
      const auto y = hn::BitCast(pairs, b);
      const auto low = hn::Set(pairs, 0xff);
      const auto odd = hn::Mul(hn::ShiftRight<8>(x), hn::AndNot(low, y));
      return hn::BitCast(d, hn::Or(hn::And(hn::Mul(x, y), low), odd));
    }
  }
};

struct Div : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V a, V b) const {
    return divide(a, b);
  }
};

struct And : NanAware {
  static constexpr Integers kIntegers = Integers::kSignless;
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V a, V b) const {
    return hn::And(a, b);
  }
};

struct Or : NanAware {
  static constexpr Integers kIntegers = Integers::kSignless;
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V a, V b) const {
    return hn::Or(a, b);
  }
};

struct Xor : NanAware {
  static constexpr Integers kIntegers = Integers::kSignless;
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V a, V b) const {
    return hn::Xor(a, b);
  }
};

struct FloorDiv : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V a, V b) const {
    return round_down(d, divide(a, b));
  }
};

struct Fmod : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V a, V b) const {
    return vec::fmod(d, a, b);
  }
  static double f64(double a, double b) { return std::fmod(a, b); }
};

struct Mod : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V a, V b) const {
    const V rest = vec::fmod(d, a, b);
    const V moved = hn::IfThenElse(hn::Eq(hn::CopySign(rest, b), rest), rest, hn::Add(rest, b));
    return hn::CopySign(moved, b);
  }
  static double f64(double a, double b) {
    const double rest = std::fmod(a, b);
    return std::copysign(std::copysign(rest, b) == rest ? rest : rest + b, b);
  }
};

struct Pow : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V a, V b) const {
    return vec::pow(d, a, b);
  }
  static double f64(double a, double b) { return std::pow(a, b); }
};

struct PowPropagateNan : Pow {
  static constexpr bool kImposeNan = true;
};

// pow for the exponents 2, 3 (within 1.5 ULP) and 0.5.
struct Square : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V x) const {
    return hn::Mul(x, x);
  }
};

struct Cube : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V x) const {
    return hn::Mul(hn::Mul(x, x), x);
  }
};

struct PowHalf : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V x) const {
    const auto is_infinite = hn::IsInf(x);
    return hn::Abs(hn::IfThenElse(is_infinite, x, square_root(x)));
  }
};

// Max and Min may return either of two zeros, so both orders are tried and their signs combined.
struct Maximum : Functor {
  static constexpr Integers kIntegers = Integers::kSigned;
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V a, V b) const {
    if constexpr (std::is_integral_v<hn::TFromD<D>>) return hn::Max(a, b);
    return hn::And(hn::Max(a, b), hn::Max(b, a));
  }
};

struct Minimum : Functor {
  static constexpr Integers kIntegers = Integers::kSigned;
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V a, V b) const {
    if constexpr (std::is_integral_v<hn::TFromD<D>>) return hn::Min(a, b);
    return hn::Or(hn::Min(a, b), hn::Min(b, a));
  }
};

struct SquaredDifference : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D /*d*/, V a, V b) const {
    const V difference = hn::Sub(a, b);
    return hn::Mul(difference, difference);
  }
};

struct Atan2 : Functor {
  template <class D, class V>
  HWY_INLINE V formula(D d, V a, V b) const {
    return vec::atan2(d, a, b);
  }
  static double f64(double a, double b) { return std::atan2(a, b); }
};

struct Prelu : NanAware {
  template <class D, class V>
  HWY_INLINE V formula(D d, V a, V b) const {
    return hn::IfThenElse(hn::Lt(a, hn::Zero(d)), hn::Mul(a, b), a);
  }
};

struct Equal : Predicate {
  static constexpr Integers kIntegers = Integers::kSignless;
  template <class D, class V>
  HWY_INLINE auto formula(D /*d*/, V a, V b) const {
    return hn::Eq(a, b);
  }
};

struct NotEqual : Predicate {
  static constexpr Integers kIntegers = Integers::kSignless;
  template <class D, class V>
  HWY_INLINE auto formula(D /*d*/, V a, V b) const {
    return hn::Not(hn::Eq(a, b));
  }
};

struct Less : Predicate {
  static constexpr Integers kIntegers = Integers::kSigned;
  template <class D, class V>
  HWY_INLINE auto formula(D /*d*/, V a, V b) const {
    return hn::Lt(a, b);
  }
};

struct LessEqual : Predicate {
  static constexpr Integers kIntegers = Integers::kSigned;
  template <class D, class V>
  HWY_INLINE auto formula(D /*d*/, V a, V b) const {
    if constexpr (std::is_integral_v<hn::TFromD<D>>) {
      return hn::Not(hn::Lt(b, a));
    } else {
      return hn::Le(a, b);
    }
  }
};

// An op on bool bytes, of which any but zero is true.
template <class Op>
struct OnBools : std::conditional_t<std::is_base_of_v<Predicate, Op>, Predicate, NanAware> {
  template <class D, class V>
  HWY_INLINE auto formula(D d, V a, V b) const {
    return Op().formula(d, hn::Min(a, hn::Set(d, 1)), hn::Min(b, hn::Set(d, 1)));
  }
};

}  // namespace weft::cpu::HWY_NAMESPACE::functors
HWY_AFTER_NAMESPACE();

#endif
