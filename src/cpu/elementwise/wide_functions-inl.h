// pow, fmod and the trigonometric functions on f32 vectors.
//
// The steps that would lose bits in f32 are done in f64 lanes. Where a target has none, and for the
// rare lanes whose arguments are too large for that, the C library does the work.
#if defined(WEFT_CPU_MATH_WIDE_FUNCTIONS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_MATH_WIDE_FUNCTIONS_INL_H
#undef WEFT_CPU_MATH_WIDE_FUNCTIONS_INL_H
#else
#define WEFT_CPU_MATH_WIDE_FUNCTIONS_INL_H
#endif

#include <cmath>
#include <numbers>

#include "src/cpu/elementwise/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE::vec {

inline constexpr bool kHasWideLanes = HWY_HAVE_FLOAT64 && !kIsFallbackTarget;

// function(f64 tag, operands...) on each half of the f32 operands, rounded back to f32.
template <class D, class Function, class... Operands>
HWY_INLINE hn::Vec<D> in_f64([[maybe_unused]] D d, [[maybe_unused]] Function function,
                             [[maybe_unused]] Operands... operands) {
#if HWY_TARGET != HWY_SCALAR
  const hn::Half<D> half;
  const hn::Repartition<double, D> wide;
  const auto lower = function(wide, hn::PromoteTo(wide, hn::LowerHalf(half, operands))...);
  const auto upper = function(wide, hn::PromoteTo(wide, hn::UpperHalf(half, operands))...);
  return hn::Combine(d, hn::DemoteTo(half, upper), hn::DemoteTo(half, lower));
#else
  return hn::Zero(d);
#endif
}

// 2 ^ (power * (exponent + log2(mantissa))) on f64 lanes, to about 32 bits within the range of f32.
struct PowOfParts {
  template <class D, class V>
  HWY_INLINE V operator()(D d, V mantissa, V exponent, V power) const {
    const V one = hn::Set(d, 1.0);
    const V s = divide(hn::Sub(mantissa, one), hn::Add(mantissa, one));
    const V p = polynomial(d, hn::Mul(s, s), 2.8853900817901152, 0.9617966732788737,
                           0.5770835972189602, 0.41167199743892496, 0.3407431370520027);
    const V log2 = hn::Mul(power, hn::MulAdd(s, p, exponent));
    const V bounded = at_most(at_least(log2, hn::Set(d, -200.0)), hn::Set(d, 200.0));

    const V magic = hn::Set(d, 0x1.8p52 + 1023);
    const V sum = hn::Add(bounded, magic);
    const V rest = hn::Sub(bounded, hn::Sub(sum, magic));
    const V scale = hn::BitCast(d, hn::ShiftLeft<52>(hn::BitCast(hn::RebindToUnsigned<D>(), sum)));
    return hn::Mul(scale, polynomial(d, rest, 1.0, 0.6931472028559705, 0.24022647913719694,
                                     0.05550332469903719, 0.009618437345461823,
                                     0.0013398874773353868, 0.00015353365479423226));
  }
};

// Within 0.6 ULP, so a result that f32 can hold, such as 3 ^ 2, is exact.
template <class D>
HWY_INLINE hn::Vec<D> pow(D d, hn::Vec<D> base, hn::Vec<D> power) {
  if constexpr (!kHasWideLanes) {
    return map_lanes(d, [](double a, double b) { return std::pow(a, b); }, base, power);
  } else {
    const auto one = hn::Set(d, 1.0F);
    const auto infinity = hn::Set(d, kInfinity);
    const auto magnitude = hn::Abs(base);
    const LogParts<D> parts = log_parts(d, magnitude);
    auto y = in_f64(d, PowOfParts(), parts.mantissa, with_log_limits(d, magnitude, parts.exponent),
                    power);

    // Infinite powers count as even integers.
    const auto is_integer = hn::Eq(hn::Floor(power), power);
    const auto half = hn::Mul(power, hn::Set(d, 0.5F));
    const auto is_odd = hn::And(is_integer, hn::Lt(hn::Floor(half), half));
    const auto is_negative = hn::And(hn::Lt(base, hn::Zero(d)), hn::Lt(magnitude, infinity));
    y = hn::IfThenElse(hn::Or(hn::Eq(magnitude, one), hn::Eq(power, hn::Zero(d))), one, y);
    y = hn::Or(y, hn::IfThenElseZero(is_odd, hn::And(base, hn::SignBit(d))));
    return hn::Or(y, hn::VecFromMask(d, hn::AndNot(is_integer, is_negative)));
  }
}

// Exact. While the quotient is below 2^28, f64 neither rounds it up to the next integer nor rounds
// its product with b.
template <class D>
HWY_INLINE hn::Vec<D> fmod(D d, hn::Vec<D> a, hn::Vec<D> b) {
  const auto by_library = [](double x, double y) { return std::fmod(x, y); };
  if constexpr (kHasWideLanes) {
    const auto largest = hn::Mul(hn::Abs(b), hn::Set(d, 0x1p28F));
    const auto is_easy = hn::And(hn::Lt(hn::Abs(a), largest), hn::IsFinite(b));
    if (HWY_LIKELY(hn::AllTrue(d, is_easy))) {
      const auto remainder = [](auto /*wide*/, auto x, auto y)
                                 HWY_ATTR { return hn::NegMulAdd(hn::Trunc(divide(x, y)), y, x); };
      return hn::CopySign(in_f64(d, remainder, a, b), a);
    }
  }
  return map_lanes(d, by_library, a, b);
}

// The angle of (x, y), for operands that are not NaN. Within 2.5 ULP.
template <class D>
HWY_INLINE hn::Vec<D> atan2(D d, hn::Vec<D> y, hn::Vec<D> x) {
  constexpr float kPi = std::numbers::pi_v<float>;
  constexpr auto kRestOfPi = static_cast<float>(std::numbers::pi - kPi);
  const auto larger = hn::Max(hn::Abs(x), hn::Abs(y));
  const auto smaller = hn::Min(hn::Abs(x), hn::Abs(y));
  auto t = hn::IfThenElse(hn::Eq(smaller, larger), hn::Set(d, 1.0F), divide(smaller, larger));
  t = hn::IfThenZeroElse(hn::Eq(larger, hn::Zero(d)), t);
  const auto square = hn::Mul(t, t);
  const auto p = polynomial(d, square, -0.33333153F, 0.19993769F, -0.14211024F, 0.10665893F,
                            -0.075519934F, 0.043209426F, -0.01636652F, 0.0029203598F);
  auto angle = hn::MulAdd(hn::Mul(p, square), t, t);

  const auto steep = hn::Sub(hn::Set(d, kPi / 2), hn::Sub(angle, hn::Set(d, kRestOfPi / 2)));
  angle = hn::IfThenElse(hn::Gt(hn::Abs(y), hn::Abs(x)), steep, angle);
  const hn::RebindToSigned<D> di;
  const auto is_left = hn::RebindMask(d, hn::Lt(hn::BitCast(di, x), hn::Zero(di)));
  const auto left = hn::Sub(hn::Set(d, kPi), hn::Sub(angle, hn::Set(d, kRestOfPi)));
  return hn::CopySignToAbs(hn::IfThenElse(is_left, left, angle), y);
}

enum class Circular : uint8_t { kSin, kCos, kTan };

template <Circular kFunction>
double circular_by_library(double x) {
  if (kFunction == Circular::kTan) return std::tan(x);
  return kFunction == Circular::kSin ? std::sin(x) : std::cos(x);
}

// Takes whole quarter turns off x, and picks the sine or cosine of the rest by their number.
// Within 2 ULP, and 4 for the tangent.
template <Circular kFunction, class D>
HWY_INLINE hn::Vec<D> circular(D d, hn::Vec<D> x) {
  if constexpr (!kHasWideLanes) {
    return map_lanes(d, circular_by_library<kFunction>, x);
  } else {
    const hn::RebindToUnsigned<D> du;
    const auto magic = hn::Set(d, 0x1.8p23F);
    const auto sum = hn::MulAdd(hn::Abs(x), hn::Set(d, 0.63661975F), magic);
    const auto take_off = [](auto wide, auto angle, auto quarters) HWY_ATTR {
      const auto coarse = hn::NegMulAdd(quarters, hn::Set(wide, 0x1.921fb544p0), angle);
      return hn::NegMulAdd(quarters, hn::Set(wide, 0x1.0b4611a626331p-34), coarse);
    };
    const auto r = in_f64(d, take_off, hn::Abs(x), hn::Sub(sum, magic));
    const auto r2 = hn::Mul(r, r);
    const auto odd_terms = polynomial(d, r2, -0.16666654F, 0.008332095F, -0.0001950554F);
    const auto sine = hn::MulAdd(hn::Mul(odd_terms, r2), r, r);
    const auto cosine = polynomial(d, r2, 1.0F, -0.5F, 0.04166664F, -0.001388713F, 2.441208e-05F);

    const uint32_t head_start = kFunction == Circular::kCos ? 1 : 0;
    const auto quarters = hn::Add(hn::BitCast(du, sum), hn::Set(du, head_start));
    const auto is_odd = hn::RebindMask(d, hn::TestBit(quarters, hn::Set(du, 1U)));
    auto y = hn::IfThenElse(is_odd, cosine, sine);
    if (kFunction == Circular::kTan) y = divide(y, hn::IfThenElse(is_odd, sine, cosine));
    auto sign = hn::BitCast(d, hn::ShiftLeft<(kFunction == Circular::kTan ? 31 : 30)>(quarters));
    if (kFunction != Circular::kCos) sign = hn::Xor(sign, x);
    y = hn::Xor(y, hn::And(sign, hn::SignBit(d)));

    const auto is_huge = hn::Gt(hn::Abs(x), hn::Set(d, 0x1p16F));
    if (HWY_LIKELY(hn::AllFalse(d, is_huge))) return y;
    return hn::IfThenElse(is_huge, map_lanes(d, circular_by_library<kFunction>, x), y);
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE::vec
HWY_AFTER_NAMESPACE();

#endif
