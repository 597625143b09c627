// Exponentials, logarithms and the error function on f32 vectors.
//
// Each reduces its argument to a short interval and evaluates a minimax polynomial there. They give
// C99's results at zeros and infinities, and keep NaN and subnormals. The bounds are for the
// error against double precision on any target; docs/accuracy.md has the method.
#if defined(WEFT_CPU_MATH_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_MATH_FUNCTIONS_INL_H
#undef WEFT_CPU_MATH_FUNCTIONS_INL_H
#else
#define WEFT_CPU_MATH_FUNCTIONS_INL_H
#endif

#include <limits>

#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE::vec {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kSmallestNormal = std::numeric_limits<float>::min();
inline constexpr float kLog2E = 1.442695F;
// Their sum is ln 2. The first has so few bits that its product with an exponent is exact.
inline constexpr float kLn2High = 0.693359375F;
inline constexpr float kLn2Low = -2.1219444e-4F;
// Results that may be subnormal are worked out this many binades higher, and then rounded once.
inline constexpr int kLift = 64;
inline constexpr float kUnlift = 0x1p-64F;
// Below this, exp rounds to 0; below the second, so does x times that.
inline constexpr float kExpLowest = -104.0F;
inline constexpr float kLiftedExpLowest = -109.0F;

// c0 + c1 x + c2 x^2 + ...
template <class D, class... Higher>
HWY_INLINE hn::Vec<D> polynomial(D d, hn::Vec<D> x, hn::TFromD<D> c0, Higher... higher) {
  if constexpr (sizeof...(Higher) == 0) {
    return hn::Set(d, c0);
  } else {
    return hn::MulAdd(polynomial(d, x, higher...), x, hn::Set(d, c0));
  }
}

// x as n ln 2 + r, for an integer n and |r| <= ln 2 / 2.
template <class D>
struct ExpParts {
  hn::Vec<D> n;
  hn::Vec<D> scale;  // 2^(n + kShift), if that is a normal number
};

template <int kShift = 0, class D>
HWY_INLINE ExpParts<D> exp_parts(D d, hn::Vec<D> x) {
  // Adding this rounds to an integer, and leaves the biased exponent in the lowest bits.
  const auto magic = hn::Set(d, 0x1.8p23F + 127 + kShift);
  const auto sum = hn::MulAdd(x, hn::Set(d, kLog2E), magic);
  const auto exponent = hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<D>(), sum));
  return {hn::Sub(sum, magic), hn::BitCast(d, exponent)};
}

// exp(r) - 1 for the r that `n` leaves of x.
template <class D>
HWY_INLINE hn::Vec<D> expm1_of_rest(D d, hn::Vec<D> r) {
  const auto p =
      polynomial(d, r, 0.49999997F, 0.16666546F, 0.041667435F, 0.008366259F, 0.0013870646F);
  return hn::MulAdd(p, hn::Mul(r, r), r);
}

template <class D>
HWY_INLINE hn::Vec<D> exp_rest(D d, hn::Vec<D> x, hn::Vec<D> n) {
  return hn::NegMulAdd(n, hn::Set(d, kLn2Low), hn::NegMulAdd(n, hn::Set(d, kLn2High), x));
}

// exp(x) * 2^kLift for x <= 0. It is 0 below `lowest`, so that masked scores make no operation
// underflow, which is slow on some processors.
template <class D>
HWY_INLINE hn::Vec<D> lifted_exp(D d, hn::Vec<D> x, float lowest) {
  const ExpParts<D> parts = exp_parts<kLift>(d, x);
  const auto near_one = hn::Add(expm1_of_rest(d, exp_rest(d, x, parts.n)), hn::Set(d, 1.0F));
  return hn::IfThenZeroElse(hn::Lt(x, hn::Set(d, lowest)), hn::Mul(near_one, parts.scale));
}

// The cheaper exp for x <= 0.
template <class D>
HWY_INLINE hn::Vec<D> exp_of_negative(D d, hn::Vec<D> x) {
  return hn::Mul(lifted_exp(d, x, kExpLowest), hn::Set(d, kUnlift));
}

// Within 1.5 ULP.
template <class D>
HWY_INLINE hn::Vec<D> exp(D d, hn::Vec<D> x) {
  const hn::RebindToUnsigned<D> du;
  const auto bounded = at_most(x, hn::Set(d, 89.0F));
  const ExpParts<D> parts = exp_parts(d, bounded);
  const auto near_one = hn::Add(expm1_of_rest(d, exp_rest(d, bounded, parts.n)), hn::Set(d, 1.0F));
  // 2^n may be out of range where the result is not, so it comes in two factors.
  const auto last = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), hn::Set(d, kUnlift), hn::Set(d, 2.0F));
  const auto to_first = hn::Sub(hn::BitCast(du, hn::Set(d, 1.0F)), hn::BitCast(du, last));
  const auto first = hn::BitCast(d, hn::Add(hn::BitCast(du, parts.scale), to_first));
  return hn::Mul(hn::IfThenZeroElse(hn::Lt(x, hn::Set(d, kExpLowest)), hn::Mul(near_one, first)),
                 last);
}

// Within 2 ULP.
template <class D>
HWY_INLINE hn::Vec<D> expm1(D d, hn::Vec<D> x) {
  const auto bounded = at_most(at_least(x, hn::Set(d, -20.0F)), hn::Set(d, 89.0F));
  const ExpParts<D> parts = exp_parts<-1>(d, bounded);
  const auto rest = expm1_of_rest(d, exp_rest(d, bounded, parts.n));
  const auto half = hn::MulAdd(parts.scale, rest, hn::Sub(parts.scale, hn::Set(d, 0.5F)));
  return hn::IfThenElse(hn::Lt(hn::Abs(x), hn::Set(d, 0x1p-25F)), x, hn::Add(half, half));
}

// A positive number as mantissa * 2^exponent, with a mantissa in [sqrt(1/2), sqrt(2)).
template <class D>
struct LogParts {
  hn::Vec<D> mantissa;
  hn::Vec<D> exponent;
};

template <class D>
HWY_INLINE LogParts<D> log_parts_of_normal(D d, hn::Vec<D> x) {
  const hn::RebindToSigned<D> di;
  const auto root_of_half = hn::Set(di, 0x3f3504f3);
  const auto offset = hn::Sub(hn::BitCast(di, x), root_of_half);
  const auto mantissa = hn::Add(hn::And(offset, hn::Set(di, 0x7fffff)), root_of_half);
  return {hn::BitCast(d, mantissa), hn::ConvertTo(d, hn::ShiftRight<23>(offset))};
}

template <class D>
HWY_INLINE LogParts<D> log_parts(D d, hn::Vec<D> x) {
  const auto is_subnormal = hn::Lt(x, hn::Set(d, kSmallestNormal));
  const auto lifted = hn::Mul(x, hn::Set(d, 1 / kUnlift));
  const LogParts<D> parts = log_parts_of_normal(d, hn::IfThenElse(is_subnormal, lifted, x));
  const auto lift = hn::IfThenElseZero(is_subnormal, hn::Set(d, float{kLift}));
  return {parts.mantissa, hn::Sub(parts.exponent, lift)};
}

// The logarithm of a number in parts, plus `small`.
template <class D>
HWY_INLINE hn::Vec<D> log_plus(D d, const LogParts<D>& parts, hn::Vec<D> small) {
  const auto f = hn::Sub(parts.mantissa, hn::Set(d, 1.0F));
  const auto p = polynomial(d, f, -0.49999988F, 0.33333325F, -0.250016F, 0.20002F, -0.16608763F,
                            0.14181219F, -0.13244689F, 0.12908499F, -0.07622862F);
  const auto low = hn::MulAdd(parts.exponent, hn::Set(d, kLn2Low), small);
  const auto of_mantissa = hn::Add(hn::MulAdd(p, hn::Mul(f, f), low), f);
  return hn::MulAdd(parts.exponent, hn::Set(d, kLn2High), of_mantissa);
}

// `y` where x is positive and finite, and log(x) elsewhere.
template <class D>
HWY_INLINE hn::Vec<D> with_log_limits(D d, hn::Vec<D> x, hn::Vec<D> y) {
  y = hn::IfThenElse(hn::Lt(x, hn::Set(d, kInfinity)), y, x);
  y = hn::IfThenElse(hn::Eq(x, hn::Zero(d)), hn::Set(d, -kInfinity), y);
  return hn::Or(y, hn::VecFromMask(d, hn::Lt(x, hn::Zero(d))));
}

// Within 1 ULP.
template <class D>
HWY_INLINE hn::Vec<D> log(D d, hn::Vec<D> x) {
  return with_log_limits(d, x, log_plus(d, log_parts(d, x), hn::Zero(d)));
}

// Within 1.5 ULP.
template <class D>
HWY_INLINE hn::Vec<D> log1p(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1.0F);
  const auto sum = hn::Add(x, one);
  const auto lost_in_rounding = hn::Sub(x, hn::Sub(sum, one));
  const auto y = log_plus(d, log_parts_of_normal(d, sum), divide(lost_in_rounding, sum));
  return hn::IfThenElse(hn::Eq(sum, one), x, with_log_limits(d, sum, y));
}

// e / (e + 2) for e = exp(2|x|) - 1. Within 3 ULP.
template <class D>
HWY_INLINE hn::Vec<D> tanh(D d, hn::Vec<D> x) {
  const auto magnitude = at_most(hn::Abs(x), hn::Set(d, 10.0F));
  const auto twice = hn::Add(magnitude, magnitude);
  const ExpParts<D> parts = exp_parts(d, twice);
  const auto rest = expm1_of_rest(d, exp_rest(d, twice, parts.n));
  const auto e = hn::MulAdd(parts.scale, rest, hn::Sub(parts.scale, hn::Set(d, 1.0F)));
  return hn::CopySignToAbs(divide(e, hn::Add(e, hn::Set(d, 2.0F))), x);
}

// factor * sigmoid(x), for a factor that is small where x is negative and not far below 0. Alone,
// the sigmoid is within 3 ULP.
template <class D>
HWY_INLINE hn::Vec<D> times_sigmoid(D d, hn::Vec<D> factor, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1.0F);
  const auto unlift = hn::Set(d, kUnlift);
  const auto is_positive = hn::Gt(x, hn::Zero(d));
  const auto e = lifted_exp(d, hn::Or(x, hn::SignBit(d)), kLiftedExpLowest);
  const auto lifted = divide(hn::IfThenElse(is_positive, one, e), hn::MulAdd(e, unlift, one));
  return hn::Mul(hn::Mul(factor, lifted), hn::IfThenElse(is_positive, one, unlift));
}

// An odd polynomial below 1, and above it a polynomial for the fourth root of 1 - erf.
// Within 2.5 ULP.
template <class D>
HWY_INLINE hn::Vec<D> erf(D d, hn::Vec<D> x) {
  const auto one = hn::Set(d, 1.0F);
  const auto a = at_most(hn::Abs(x), hn::Set(d, 4.0F));
  const auto p = polynomial(d, hn::Mul(a, a), 0.12837917F, -0.37612626F, 0.11283579F, -0.026853347F,
                            0.005187162F, -0.0007997853F, 7.806903e-05F);
  const auto root =
      polynomial(d, hn::Sub(a, one), 0.62976956F, -0.4154904F, 0.004395346F, 0.050440997F,
                 -0.0028432824F, -0.006576306F, 0.0020178768F, -0.00019188135F);
  const auto square = hn::Mul(root, root);
  const auto far = hn::NegMulAdd(square, square, one);
  const auto y = hn::IfThenElse(hn::Lt(a, one), hn::Mul(a, hn::Add(p, one)), far);
  return hn::CopySignToAbs(hn::IfThenElse(hn::Gt(a, hn::Set(d, 3.92F)), one, y), x);
}

// x (1 + erf(x / sqrt(2))) / 2. The tail is exp(-x^2 / 2) times a polynomial in 3 / (3 + |x|),
// which keeps the relative accuracy that adding 1 to erf would lose.
template <class D>
HWY_INLINE hn::Vec<D> gelu(D d, hn::Vec<D> x) {
  const auto end = hn::Set(d, 14.5F);
  const auto one = hn::Set(d, 1.0F);
  const auto a = at_most(hn::Abs(x), end);
  const auto t = divide(hn::Set(d, 3.0F), hn::Add(a, hn::Set(d, 3.0F)));
  const auto p =
      polynomial(d, hn::Sub(t, hn::Set(d, 0.5F)), 0.2430279F, 0.3395548F, 0.3066919F, 0.12602066F,
                 -0.055883214F, -0.073935896F, 0.022954041F, 0.038995467F, -0.023280352F);

  // -a^2 / 2 as high + low. The square of the upper 12 bits of a is exact.
  const auto upper = hn::And(a, hn::BitCast(d, hn::Set(hn::RebindToUnsigned<D>(), 0xfffff000U)));
  const auto high = hn::Mul(hn::Mul(upper, upper), hn::Set(d, -0.5F));
  const auto low = hn::Mul(hn::Mul(hn::Sub(a, upper), hn::Add(a, upper)), hn::Set(d, -0.5F));
  const ExpParts<D> parts = exp_parts<kLift>(d, hn::Add(high, low));
  const auto rest = expm1_of_rest(d, hn::Add(exp_rest(d, high, parts.n), low));

  const auto factor = hn::Mul(t, p);
  const auto tail =
      hn::IfThenZeroElse(hn::Eq(a, end), hn::Mul(hn::MulAdd(factor, rest, factor), parts.scale));
  const auto unlift = hn::Set(d, kUnlift);
  const auto is_positive = hn::Gt(x, hn::Zero(d));
  const auto lifted = hn::IfThenElse(is_positive, hn::NegMulAdd(tail, unlift, one), tail);
  return hn::Mul(hn::Mul(x, lifted), hn::IfThenElse(is_positive, one, unlift));
}

}  // namespace weft::cpu::HWY_NAMESPACE::vec
HWY_AFTER_NAMESPACE();

#endif
