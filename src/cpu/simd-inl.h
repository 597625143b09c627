// What weft adds to Highway: the ops that differ between its versions or are inexact on its
// fallback targets, and partial loads and stores that touch no byte beyond the lanes asked for.
//
// Like every -inl.h header, include it after hwy/foreach_target.h; it is read once per target.
#if defined(WEFT_CPU_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_SIMD_INL_H
#undef WEFT_CPU_SIMD_INL_H
#else
#define WEFT_CPU_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <cmath>
#include <cstddef>

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool kIsFallbackTarget = HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128;
// NEON on 32-bit Arm only estimates quotients and roots, and cannot round.
inline constexpr bool kIsNeon32 = HWY_ARCH_ARM_V7 && !kIsFallbackTarget;

// No target of weft has sizeless vectors, so the lane count is a constant.
template <class D>
inline constexpr size_t kLanesOf = hn::MaxLanes(D());

// The first `count` lanes, or all if there are fewer; the rest are zero. Masked loads will not do
// before AVX-512, because they may fault on the lanes that are off.
template <class D>
HWY_INLINE hn::Vec<D> load_partial(D d, const hn::TFromD<D>* from, size_t count) {
  if (HWY_LIKELY(count >= kLanesOf<D>)) return hn::LoadU(d, from);
#if HWY_TARGET <= HWY_AVX3
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#else
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kLanesOf<D> > 1) {
    const hn::Half<D> half;
    const size_t whole = count & (kLanesOf<D> / 2);
    const auto rest = load_partial(half, from + whole, count & (kLanesOf<D> / 2 - 1));
    if (whole != 0) return hn::Combine(d, rest, hn::LoadU(half, from));
    return hn::Combine(d, hn::Zero(half), rest);
  }
#endif
  return hn::Zero(d);
#endif
}

// Stores the first `count` lanes, or all if there are fewer.
template <class D>
HWY_INLINE void store_partial(hn::Vec<D> v, D d, hn::TFromD<D>* to, size_t count) {
  if (HWY_LIKELY(count >= kLanesOf<D>)) return hn::StoreU(v, d, to);
#if HWY_TARGET <= HWY_AVX3
  hn::BlendedStore(v, hn::FirstN(d, count), d, to);
#elif HWY_TARGET != HWY_SCALAR
  if constexpr (kLanesOf<D> > 1) {
    const hn::Half<D> half;
    const size_t whole = count & (kLanesOf<D> / 2);
    auto rest = hn::LowerHalf(half, v);
    if (whole != 0) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, v);
    }
    store_partial(rest, half, to + whole, count & (kLanesOf<D> / 2 - 1));
  }
#endif
}

template <class D>
HWY_INLINE hn::TFromD<D> sum_of_lanes(D d, hn::Vec<D> v) {
  return hn::GetLane(hn::SumOfLanes(d, v));
}

#if HWY_TARGET != HWY_SCALAR
// For elements of four bytes.
template <class T>
HWY_INLINE void transpose_4x4(const T* from, int64_t from_stride, T* to, int64_t to_stride) {
  const hn::FixedTag<T, 4> d;
  const auto a = hn::LoadU(d, from);
  const auto b = hn::LoadU(d, from + from_stride);
  const auto c = hn::LoadU(d, from + 2 * from_stride);
  const auto e = hn::LoadU(d, from + 3 * from_stride);
  const auto low_ac = hn::InterleaveLower(d, a, c);
  const auto low_be = hn::InterleaveLower(d, b, e);
  const auto high_ac = hn::InterleaveUpper(d, a, c);
  const auto high_be = hn::InterleaveUpper(d, b, e);
  hn::StoreU(hn::InterleaveLower(d, low_ac, low_be), d, to);
  hn::StoreU(hn::InterleaveUpper(d, low_ac, low_be), d, to + to_stride);
  hn::StoreU(hn::InterleaveLower(d, high_ac, high_be), d, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(d, high_ac, high_be), d, to + 3 * to_stride);
}
#endif

// Calls a scalar function on each lane.
template <class D, class Function>
HWY_INLINE hn::Vec<D> map_lanes(D d, Function function, hn::Vec<D> a, hn::Vec<D> b) {
  hn::TFromD<D> first[kLanesOf<D>];
  hn::TFromD<D> second[kLanesOf<D>];
  hn::StoreU(a, d, first);
  hn::StoreU(b, d, second);
  for (size_t lane = 0; lane < kLanesOf<D>; ++lane) {
    first[lane] = static_cast<hn::TFromD<D>>(function(first[lane], second[lane]));
  }
  return hn::LoadU(d, first);
}

template <class D, class Function>
HWY_INLINE hn::Vec<D> map_lanes(D d, Function function, hn::Vec<D> v) {
  const auto of_first = [&](auto a, auto /*b*/) HWY_ATTR { return function(a); };
  return map_lanes(d, of_first, v, v);
}

// x < low ? low : x, and x > high ? high : x, so that a NaN in x stays. That is what Max and Min do
// on x86, and nowhere else.
template <class V>
HWY_INLINE V at_least(V x, V low) {
  if constexpr (HWY_ARCH_X86 && !kIsFallbackTarget) return hn::Max(low, x);
  return hn::IfThenElse(hn::Lt(x, low), low, x);
}

template <class V>
HWY_INLINE V at_most(V x, V high) {
  if constexpr (HWY_ARCH_X86 && !kIsFallbackTarget) return hn::Min(high, x);
  return hn::IfThenElse(hn::Gt(x, high), high, x);
}

// Both are correctly rounded on every target. Highway's emulated vectors make x / 0 zero.
template <class V>
HWY_INLINE V divide(V a, V b) {
  if constexpr (!kIsNeon32 && HWY_TARGET != HWY_EMU128) return hn::Div(a, b);
  return map_lanes(hn::DFromV<V>(), [](auto x, auto y) { return x / y; }, a, b);
}

template <class V>
HWY_INLINE V square_root(V v) {
  if constexpr (!kIsNeon32) return hn::Sqrt(v);
  return map_lanes(hn::DFromV<V>(), [](auto x) { return std::sqrt(x); }, v);
}

// Highway's fallback targets lose the sign of zero in Floor and Ceil, and round 0.49999997 up.
template <class D>
HWY_INLINE hn::Vec<D> round_down(D d, hn::Vec<D> v) {
  if constexpr (!kIsFallbackTarget && !kIsNeon32) return hn::Floor(v);
  return map_lanes(d, [](auto x) { return std::floor(x); }, v);
}

template <class D>
HWY_INLINE hn::Vec<D> round_upward(D d, hn::Vec<D> v) {
  if constexpr (!kIsFallbackTarget && !kIsNeon32) return hn::Ceil(v);
  return map_lanes(d, [](auto x) { return std::ceil(x); }, v);
}

template <class D>
HWY_INLINE hn::Vec<D> round_to_even(D d, hn::Vec<D> v) {
  if constexpr (!kIsFallbackTarget && !kIsNeon32) return hn::Round(v);
  return map_lanes(d, [](auto x) { return std::rint(x); }, v);
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
