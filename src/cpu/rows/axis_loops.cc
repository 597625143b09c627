// A row is read by whole vectors, whose lanes are combined at its end. Columns are read side by
// side, one in each lane.
#include "src/cpu/rows/axis_loops.h"

#include "src/core/parts.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/rows/axis_loops.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/rows/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using namespace rows;

// ---- Reduce ----

template <class Fold>
HWY_INLINE void reduce_columns(const Strip& strip, const float* x, float* y, V divisor) {
  const auto finish = [&](V v)
                          HWY_ATTR { return std::is_same_v<Fold, Sum> ? divide(v, divisor) : v; };
  const V start = hn::Set(kD, Fold::kStart);
  int64_t i = 0;
  for (; i + 4 * kLanes <= strip.count; i += 4 * kLanes) {
    V a = start, b = start, c = start, e = start;
    const float* at = x + i;
    for (int64_t row = 0; row < strip.extent; ++row, at += strip.inner) {
      a = Fold::with(a, hn::LoadU(kD, at));
      b = Fold::with(b, hn::LoadU(kD, at + kLanes));
      c = Fold::with(c, hn::LoadU(kD, at + 2 * kLanes));
      e = Fold::with(e, hn::LoadU(kD, at + 3 * kLanes));
    }
    hn::StoreU(finish(a), kD, y + i);
    hn::StoreU(finish(b), kD, y + i + kLanes);
    hn::StoreU(finish(c), kD, y + i + 2 * kLanes);
    hn::StoreU(finish(e), kD, y + i + 3 * kLanes);
  }
  for (; i < strip.count; i += kLanes) {
    V a = start;
    for (int64_t row = 0; row < strip.extent; ++row) {
      a = Fold::with(a, load(x + row * strip.inner + i, strip.count - i));
    }
    store(finish(a), y + i, strip.count - i);
  }
}

template <class Fold>
void reduce(const Strip& strip, const void* input, void* output, double divisor) {
  const auto* const x = static_cast<const float*>(input);
  auto* const y = static_cast<float*>(output);
  const auto count = static_cast<float>(divisor);
  if (strip.inner > 1) return reduce_columns<Fold>(strip, x, y, hn::Set(kD, count));
  for (int64_t row = 0; row < strip.count; ++row) {
    const float* const first = x + row * strip.extent;
    const auto term = [&](int64_t i, int64_t lanes) HWY_ATTR { return load(first + i, lanes); };
    if constexpr (std::is_same_v<Fold, Sum>) {
      y[row] = sum_row(strip.extent, term) / count;
    } else {
      y[row] = fold_terms<Fold>(strip.extent, term);
    }
  }
}

// ---- ArgReduce ----

HWY_INLINE int64_t find_in_row(const float* x, int64_t extent, float wanted, bool last) {
  const bool wants_nan = std::isnan(wanted);
  const int64_t step = last ? -kLanes : kLanes;
  for (int64_t i = last ? (extent - 1) / kLanes * kLanes : 0;; i += step) {
    const V v = load(x + i, extent - i);
    const auto matches = wants_nan ? hn::IsNaN(v) : hn::Eq(v, hn::Set(kD, wanted));
    const auto found = hn::And(matches, first_lanes(extent - i));
    if (hn::AllFalse(kD, found)) continue;
    if (!last) return i + hn::FindFirstTrue(kD, found);
    const V lanes = hn::IfThenElseZero(found, hn::Iota(kD, 0));
    return i + static_cast<int64_t>(hn::GetLane(hn::MaxOfLanes(kD, lanes)));
  }
}

template <bool kLargest>
HWY_INLINE void arg_reduce_columns(const Strip& strip, const float* x, int64_t* y, bool last) {
  const hn::RebindToSigned<D> di;
  for (int64_t i = 0; i < strip.count; i += kLanes) {
    V best = hn::Set(kD, Extreme<kLargest>::kStart);
    auto place = hn::Set(di, static_cast<int32_t>(last ? strip.extent - 1 : 0));
    // Of equals, the first that is met stays.
    for (int64_t step = 0; step < strip.extent; ++step) {
      const int64_t row = last ? strip.extent - 1 - step : step;
      const V v = load(x + row * strip.inner + i, strip.count - i);
      const auto is_no_better = kLargest ? hn::Le(v, best) : hn::Ge(v, best);
      const auto stays = hn::Or(is_no_better, hn::IsNaN(best));
      best = hn::IfThenElse(stays, best, v);
      place =
          hn::IfThenElse(hn::RebindMask(di, stays), place, hn::Set(di, static_cast<int32_t>(row)));
    }
    int32_t places[kLanes];
    hn::StoreU(place, di, places);
    std::copy_n(places, std::min(kLanes, strip.count - i), y + i);
  }
}

template <bool kLargest>
void arg_reduce(const ArgReduce& op, const Strip& strip, const void* input, int64_t* y) {
  const auto* x = static_cast<const float*>(input);
  if (strip.inner > 1) return arg_reduce_columns<kLargest>(strip, x, y, op.last_of_ties);
  for (int64_t row = 0; row < strip.count; ++row, x += strip.extent) {
    const float best = fold_row<Extreme<kLargest>>(x, strip.extent);
    y[row] = find_in_row(x, strip.extent, best, op.last_of_ties);
  }
}

// ---- Softmax ----

// A NaN need not reach the largest value: it reaches the sum, and through that every result.
template <bool kLog>
HWY_INLINE void softmax_row(const float* x, float* y, int64_t extent) {
  const V largest = hn::Set(kD, fold_row<LargestOrAny>(x, extent));
  const float sum = sum_row<1>(extent, [&](int64_t i, int64_t count) HWY_ATTR {
    const V e = vec::exp_of_negative(kD, hn::Sub(load(x + i, count), largest));
    if (!kLog) store(e, y + i, count);
    return e;
  });
  const V factor = kLog ? vec::log(kD, hn::Set(kD, sum)) : hn::Set(kD, 1 / sum);
  for_vectors(extent, [&](int64_t i, int64_t count) HWY_ATTR {
    const V v = load((kLog ? x : y) + i, count);
    store(kLog ? hn::Sub(hn::Sub(v, largest), factor) : hn::Mul(v, factor), y + i, count);
  });
}

template <bool kLog>
HWY_INLINE void softmax_columns(const float* x, float* y, int64_t extent, int64_t stride,
                                int64_t count) {
  const int64_t end = extent * stride;
  V largest = load(x, count);
  for (int64_t i = stride; i < end; i += stride) largest = hn::Max(largest, load(x + i, count));
  V sum = hn::Zero(kD);
  V excess = hn::Zero(kD);  // Kahan's correction
  for (int64_t i = 0; i < end; i += stride) {
    const V e = vec::exp_of_negative(kD, hn::Sub(load(x + i, count), largest));
    if (!kLog) store(e, y + i, count);
    const V term = hn::Sub(e, excess);
    const V next = hn::Add(sum, term);
    excess = hn::Sub(hn::Sub(next, sum), term);
    sum = next;
  }
  const V factor = kLog ? vec::log(kD, sum) : divide(hn::Set(kD, 1.0F), sum);
  for (int64_t i = 0; i < end; i += stride) {
    const V v = load((kLog ? x : y) + i, count);
    store(kLog ? hn::Sub(hn::Sub(v, largest), factor) : hn::Mul(v, factor), y + i, count);
  }
}

// Rows shorter than this are turned into columns first.
constexpr int64_t kShortRow = kLanes / 2;

template <bool kLog>
HWY_NOINLINE void softmax_strip(const Strip& strip, const float* x, float* y) {
  for (int64_t i = 0; i < strip.count; i += kLanes) {
    softmax_columns<kLog>(x + i, y + i, strip.extent, strip.inner, strip.count - i);
  }
}

template <bool kLog>
HWY_INLINE void softmax_short_rows(const Strip& strip, const float* x, float* y) {
  constexpr int64_t kRows = 64;
  HWY_ALIGN float columns[(kShortRow + 1) * kRows];
  for (int64_t first = 0; first < strip.count; first += kRows) {
    const int64_t count = std::min(kRows, strip.count - first);
    for (int64_t k = 0; k < strip.extent; ++k) {
      for (int64_t i = 0; i < count; ++i)
        columns[k * kRows + i] = x[(first + i) * strip.extent + k];
    }
    softmax_strip<kLog>({count, strip.extent, kRows}, columns, columns);
    for (int64_t k = 0; k < strip.extent; ++k) {
      for (int64_t i = 0; i < count; ++i)
        y[(first + i) * strip.extent + k] = columns[k * kRows + i];
    }
  }
}

template <bool kLog>
void softmax(const Strip& strip, const void* input, void* output) {
  const auto* const x = static_cast<const float*>(input);
  auto* const y = static_cast<float*>(output);
  if (strip.inner > 1) return softmax_strip<kLog>(strip, x, y);
  if (strip.extent < kShortRow) return softmax_short_rows<kLog>(strip, x, y);
  for (int64_t row = 0; row < strip.count; ++row) {
    softmax_row<kLog>(x + row * strip.extent, y + row * strip.extent, strip.extent);
  }
}

template <auto kLoop>
constexpr decltype(kLoop) kIfSoftmax = is_listed("softmax") ? kLoop : nullptr;

const AxisLoops& loops() {
  static constexpr AxisLoops kLoops = {reduce<Sum>,
                                       reduce<Product>,
                                       reduce<Extreme<true>>,
                                       reduce<Extreme<false>>,
                                       kIfSoftmax<arg_reduce<true>>,
                                       kIfSoftmax<arg_reduce<false>>,
                                       kIfSoftmax<softmax<false>>,
                                       kIfSoftmax<softmax<true>>};
  return kLoops;
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

const AxisLoops& axis_loops(Simd simd) { return WEFT_FOR_SIMD(simd, loops)(); }

}  // namespace weft::cpu
#endif
