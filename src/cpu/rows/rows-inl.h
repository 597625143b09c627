// Walking and folding contiguous rows of f32, by whole vectors and one partial one.
#if defined(WEFT_CPU_MATH_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_MATH_ROWS_INL_H
#undef WEFT_CPU_MATH_ROWS_INL_H
#else
#define WEFT_CPU_MATH_ROWS_INL_H
#endif

#include <algorithm>
#include <cstdint>
#include <limits>

#include "src/cpu/elementwise/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE::rows {

using D = hn::ScalableTag<float>;
using V = hn::Vec<D>;
inline constexpr D kD;
inline constexpr auto kLanes = static_cast<int64_t>(kLanesOf<D>);

// These take the first `count` lanes, or all if there are fewer.
HWY_INLINE V load(const float* from, int64_t count) {
  return load_partial(kD, from, static_cast<size_t>(count));
}
HWY_INLINE void store(V v, float* to, int64_t count) {
  store_partial(v, kD, to, static_cast<size_t>(count));
}
HWY_INLINE hn::Mask<D> first_lanes(int64_t count) {
  return hn::FirstN(kD, static_cast<size_t>(std::min(count, kLanes)));
}

// Calls step(i, count) for the vectors of a row. `count` is a constant but for the last.
template <class Step>
HWY_INLINE HWY_FLATTEN void for_vectors(int64_t extent, const Step& step) {
  int64_t i = 0;
  for (; i + kLanes <= extent; i += kLanes) step(i, kLanes);
  if (i < extent) step(i, (extent - i) & (kLanes - 1));
}

// A fold has a neutral value, a step, and a way to combine the lanes of its result.
struct Sum {
  static constexpr float kStart = 0;
  static HWY_INLINE V with(V so_far, V x) { return hn::Add(so_far, x); }
  static HWY_INLINE float of_lanes(V v) { return sum_of_lanes(kD, v); }
};

struct Product {
  static constexpr float kStart = 1;
  static HWY_INLINE V with(V so_far, V x) { return hn::Mul(so_far, x); }
  static HWY_INLINE float of_lanes(V v) {
    float lanes[kLanes];
    hn::StoreU(v, kD, lanes);
    float product = 1;
    for (const float lane : lanes) product *= lane;
    return product;
  }
};

// Keeps NaN.
template <bool kLargest>
struct Extreme {
  static constexpr float kStart = kLargest ? -vec::kInfinity : vec::kInfinity;
  static HWY_INLINE V with(V so_far, V x) {
    return hn::IfThenElse(hn::IsNaN(x), x, kLargest ? at_least(so_far, x) : at_most(so_far, x));
  }
  static HWY_INLINE float of_lanes(V v) {
    if (!hn::AllFalse(kD, hn::IsNaN(v))) return std::numeric_limits<float>::quiet_NaN();
    return hn::GetLane(kLargest ? hn::MaxOfLanes(kD, v) : hn::MinOfLanes(kD, v));
  }
};

// Cheaper, but with a NaN in the row it may give any of the row's values.
struct LargestOrAny {
  static constexpr float kStart = -vec::kInfinity;
  static HWY_INLINE V with(V so_far, V x) { return hn::Max(so_far, x); }
  static HWY_INLINE float of_lanes(V v) { return hn::GetLane(hn::MaxOfLanes(kD, v)); }
};

// Folds term(i, count) over the vectors of a row. A cheap term needs four chains to hide the fold's
// latency; a long one is compiled less often with one.
template <class Fold, int kChains = 4, class Term>
HWY_INLINE HWY_FLATTEN float fold_terms(int64_t extent, const Term& term) {
  static_assert(kChains == 1 || kChains == 4);
  const V start = hn::Set(kD, Fold::kStart);
  V a = start;
  int64_t i = 0;
  if (kChains == 4 && extent >= 4 * kLanes) {
    V b = start, c = start, e = start;
    for (; i + 4 * kLanes <= extent; i += 4 * kLanes) {
      a = Fold::with(a, term(i, kLanes));
      b = Fold::with(b, term(i + kLanes, kLanes));
      c = Fold::with(c, term(i + 2 * kLanes, kLanes));
      e = Fold::with(e, term(i + 3 * kLanes, kLanes));
    }
    a = Fold::with(Fold::with(a, b), Fold::with(c, e));
  }
  for (; i + kLanes <= extent; i += kLanes) a = Fold::with(a, term(i, kLanes));
  if (i < extent) {
    const int64_t count = (extent - i) & (kLanes - 1);
    a = Fold::with(a, hn::IfThenElse(first_lanes(count), term(i, count), start));
  }
  return Fold::of_lanes(a);
}

template <class Fold>
HWY_INLINE float fold_row(const float* x, int64_t extent) {
  return fold_terms<Fold>(extent,
                          [&](int64_t i, int64_t count) HWY_ATTR { return load(x + i, count); });
}

// The sum of term(i, count) over the vectors of a row. Runs of them are added up in f64, so that
// the error does not grow with the row.
template <int kChains = 4, class Term>
HWY_INLINE HWY_FLATTEN float sum_row(int64_t extent, const Term& term) {
  constexpr int64_t kRun = 64 * kChains * kLanes;
  double total = 0;
  for (int64_t first = 0; first < extent; first += kRun) {
    const auto from_first = [&](int64_t i, int64_t count)
                                HWY_ATTR { return term(first + i, count); };
    total += fold_terms<Sum, kChains>(std::min(kRun, extent - first), from_first);
  }
  return static_cast<float>(total);
}

}  // namespace weft::cpu::HWY_NAMESPACE::rows
HWY_AFTER_NAMESPACE();

#endif
