// The routines of scaled.h, compiled for each Highway target.
#include <algorithm>
#include <bit>
#include <cmath>

#include "src/cpu/product/scaled.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/product/scaled_routines.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "src/cpu/integer/words-inl.h"
#include "src/cpu/product/floats-inl.h"
#include "src/cpu/product/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::dense::HWY_NAMESPACE {

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

namespace words = integer::HWY_NAMESPACE;
using words::copy_of;
using words::kLanes;
using words::Words;
using words::WordTag;
using Vector = Floats::Vector;

// With what rounding adds to each, their product stays below 2^31.
constexpr float kRowLength = 32700;
constexpr float kColumnLength = 65400;
constexpr float kLargestWeight = 32767;

template <class Way, int kRows, int kVectors>
class ScaledTile {
 public:
  // A tile that is taller than `height` repeats the last row.
  static HWY_NOINLINE void run(Product& p, const TileRun& run, int64_t height) {
    const int64_t end_column = run.first_column + run.panels * kWidth;
    for (int64_t tile = 0; tile < run.tiles; ++tile) {
      const int32_t* a[kRows];
      int64_t c_rows[kRows];
      WEFT_UNROLLED
      for (int r = 0; r < kRows; ++r) {
        const int64_t row = run.first_row + tile * height + std::min<int64_t>(r, height - 1);
        a[r] = pinned(static_cast<const int32_t*>(p.a) + p.a_rows[row]);
        c_rows[r] = p.c_rows[row];
      }
      for (int64_t column = run.first_column; column < end_column; column += kWidth) {
        const int32_t* const panel = static_cast<const int32_t*>(p.b) + column * p.b_panel_rows;
        if (p.prefetches_rows) Plain::prefetch_rows(p, c_rows, column);
        Words exact[kRows * kVectors];
        add_words(p, a, panel + kWidth, exact);
        typename Plain::Sums sums;
        Plain::start(sums, p.bias, pinned(column), run.columns);
        scale(p, a, reinterpret_cast<const float*>(panel), exact, sums);
        Plain::finish(sums, p, c_rows, column, run.columns);
      }
    }
  }

 private:
  using Plain = Tile<Floats, kRows, kVectors>;
  static constexpr int64_t kWidth = kVectors * kLanes;

  static HWY_INLINE void add_words(Product& p, const int32_t* const* a, const int32_t* b,
                                   Words* exact) {
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) exact[r * kVectors + v] = hn::Zero(WordTag());
    }
    const int64_t depth = p.depth;
    const uintptr_t prefetch_step = p.prefetch_step_bytes;
    uintptr_t prefetch = p.prefetch;
    int64_t k = 0;
    do {
      __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
      prefetch += prefetch_step;
      if constexpr (kRows <= 2) read_ahead(b, kAheadBytes, kWidth * sizeof(int32_t));
      k = pinned(k);
      Words weights[kVectors];
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v, b += kLanes) weights[v] = hn::LoadU(WordTag(), b);
      WEFT_UNROLLED
      for (int r = 0; r < kRows; ++r) {
        const Words row = hn::Set(WordTag(), a[r][k]);
        WEFT_UNROLLED
        for (int v = 0; v < kVectors; ++v) {
          exact[r * kVectors + v] = Way::add_word(exact[r * kVectors + v], row, weights[v]);
        }
      }
    } while (++k != depth);
    p.prefetch = prefetch;
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) exact[r * kVectors + v] = copy_of(exact[r * kVectors + v]);
    }
  }

  // The row's scale comes last: only it can be extreme.
  static HWY_INLINE void scale(const Product& p, const int32_t* const* a, const float* scales,
                               const Words* exact, typename Plain::Sums& sums) {
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      const Vector own = hn::BitCast(Floats::Tag(), hn::Set(WordTag(), a[r][p.a_scale]));
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) {
        const Vector sum = hn::ConvertTo(Floats::Tag(), exact[r * kVectors + v]);
        sums.at[r][v] = in_order(
            hn::MulAdd(hn::Mul(sum, Floats::load(scales + v * kLanes)), own, sums.at[r][v]));
      }
    }
  }
};

namespace {

// Three vectors of six rows need more than 16 registers.
constexpr int tallest_of(int vectors) { return kHas32Registers || vectors < 3 ? 6 : 3; }

template <class Way, int kHeight, int kVectors>
void scaled_tiles(Product& p, const TileRun& run) {
  ScaledTile<Way, kHeight <= 2 ? 2 : tallest_of(kVectors), kVectors>::run(p, run, kHeight);
}

template <class Way, int kVectors, int kHeight = tallest_of(kVectors)>
constexpr void add_scaled_tiles(TileSet& set) {
  if constexpr (kHeight > 0) {
    add_scaled_tiles<Way, kVectors, kHeight - 1>(set);
    set.max_rows[kVectors - 1] = kHeight;
    set.functions[kVectors - 1][kHeight - 1] = scaled_tiles<Way, kHeight, kVectors>;
  }
}

template <class Way>
constexpr TileSet scaled_tile_set() {
  TileSet set{sizeof(float), kLanes, kPanelVectors};
  add_scaled_tiles<Way, 1>(set);
  add_scaled_tiles<Way, 2>(set);
  add_scaled_tiles<Way, 3>(set);
  if constexpr (kPanelVectors == 4) add_scaled_tiles<Way, 4>(set);
  return set;
}

// Calls `visit(first, second, index)` for two vectors at a time, with zeros after the last value.
template <class Visit>
HWY_INLINE void for_vector_pairs(const float* values, int64_t count, const Visit& visit) {
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    visit(Floats::load(values + i), Floats::load(values + i + kLanes), i);
  }
  const int64_t left = count - i;
  if (left > kLanes) {
    visit(Floats::load(values + i), Floats::load_first(values + i + kLanes, left - kLanes), i);
  } else if (left > 0) {
    visit(Floats::load_first(values + i, left), Floats::broadcast(0), i);
  }
}

// Adding this rounds a small value to an integer, which lands in the lowest bits.
HWY_INLINE Vector rounder() { return Floats::broadcast(0x1.8p23F); }

// `prepare` is applied to each vector first.
template <class Prepare>
HWY_INLINE float sum_of_squares(const float* values, int64_t count, const Prepare& prepare) {
  Vector even = Floats::broadcast(0);
  Vector odd = even;
  for_vector_pairs(values, count, [&](Vector first, Vector second, int64_t) HWY_ATTR {
    even = hn::MulAdd(prepare(first), prepare(first), even);
    odd = hn::MulAdd(prepare(second), prepare(second), odd);
  });
  return simd::sum_of_lanes(Floats::Tag(), hn::Add(even, odd));
}

template <class Prepare>
HWY_INLINE float round_values(const float* values, int64_t count, float squares, int32_t* target,
                              const Prepare& prepare) {
  const hn::Repartition<int16_t, WordTag> halves;
  const float scale = std::sqrt(squares) * (1 / kRowLength);
  const Vector inverse = Floats::broadcast(1 / scale);
  const auto steps = [&](Vector x) HWY_ATTR {
    return hn::BitCast(halves, hn::MulAdd(prepare(x), inverse, rounder()));
  };
  for_vector_pairs(values, count, [&](Vector first, Vector second, int64_t index) HWY_ATTR {
    const auto both = hn::ConcatEven(halves, steps(second), steps(first));
    hn::StoreU(hn::BitCast(WordTag(), both), WordTag(), target + index / 2);
  });
  return scale;
}

// For values whose squares leave the range of f32. A power of two brings the largest near 1.
HWY_NOINLINE float scale_extreme_row(const float* values, int64_t count, int32_t* target) {
  Words highest = hn::Zero(WordTag());
  for_vector_pairs(values, count, [&](Vector first, Vector second, int64_t) HWY_ATTR {
    highest = hn::Max(highest, hn::Max(hn::BitCast(WordTag(), hn::Abs(first)),
                                       hn::BitCast(WordTag(), hn::Abs(second))));
  });
  const auto largest = std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(WordTag(), highest)));
  if (!std::isnormal(largest)) {
    std::fill_n(target, ceil_div(count, 2), 0);
    return std::isfinite(largest) ? 0 : largest;
  }
  // The scale must be a normal number too.
  constexpr float kLeastLength = 0x1p-110F;
  const float unit = std::ldexp(1.0F, std::min(std::ilogb(std::max(largest, kLeastLength)), 126));
  const Vector inverse = Floats::broadcast(1 / unit);
  const auto prepare = [&](Vector x) HWY_ATTR { return hn::Mul(x, inverse); };
  const float squares = std::max(sum_of_squares(values, count, prepare), 1.0F);
  return round_values(values, count, squares, target, prepare) * unit;
}

// The sums of a few rows come first, so that their reductions overlap.
HWY_FLATTEN bool scale_rows(const FloatRows& given, int32_t* target, int64_t stride,
                            int64_t scale_offset) {
  constexpr int64_t kBlockRows = 4;
  const FloatRows x = given;
  const auto unchanged = [](Vector v) HWY_ATTR { return v; };
  bool has_infinity = false;
  for (int64_t first = 0; first < x.count; first += kBlockRows) {
    const int64_t rows = std::min(kBlockRows, x.count - first);
    const float* values = x.first + first * x.stride;
    float squares[kBlockRows];
    for (int64_t row = 0; row < rows; ++row) {
      squares[row] = sum_of_squares(values + row * x.stride, x.columns, unchanged);
    }
    for (int64_t row = 0; row < rows; ++row, values += x.stride, target += stride) {
      if (HWY_LIKELY(squares[row] > 0x1p-80F && squares[row] < 0x1p100F)) {
        target[scale_offset] = std::bit_cast<int32_t>(
            round_values(values, x.columns, squares[row], target, unchanged));
        continue;
      }
      const float scale = scale_extreme_row(values, x.columns, target);
      has_infinity |= std::isinf(scale);
      target[scale_offset] = std::isinf(scale) ? kHasInfinity : std::bit_cast<int32_t>(scale);
    }
  }
  return has_infinity;
}

bool scale_panel(const float* weights, int64_t rows, int64_t width, int32_t* panel) {
  const Floats::Tag d;
  for (int64_t column = 0; column < width; column += kLanes) {
    const auto load = [&](int64_t row) HWY_ATTR {
      return row < rows ? Floats::load(weights + row * width + column) : hn::Zero(d);
    };
    Vector squares = hn::Zero(d);
    Vector largest = squares;
    for (int64_t row = 0; row < rows; ++row) {
      squares = hn::MulAdd(load(row), load(row), squares);
      largest = hn::Max(largest, hn::Abs(load(row)));
    }
    // A column that training has let decay is raised to a length whose square f32 holds.
    const Vector least = hn::Set(d, 0x1p-100F);
    const auto is_faint = hn::Lt(squares, least);
    const auto is_lost = hn::And(is_faint, hn::Gt(largest, hn::Zero(d)));
    if (!hn::AllTrue(d, hn::Lt(squares, hn::Set(d, 0x1p100F)))) return false;
    const Vector length = hn::IfThenElse(is_lost, hn::Mul(largest, hn::Set(d, 32)),
                                         hn::Sqrt(hn::Max(squares, least)));
    const Vector scale = hn::Max(hn::Max(hn::Div(length, hn::Set(d, kColumnLength)),
                                         hn::Div(largest, hn::Set(d, kLargestWeight))),
                                 hn::Set(d, 0x1p-126F));
    Floats::store(scale, reinterpret_cast<float*>(panel) + column);
    const auto steps = [&](int64_t row) HWY_ATTR {
      const Vector size = hn::Max(hn::Div(hn::Abs(load(row)), scale), hn::Set(d, 1));
      const Vector value =
          hn::IfThenZeroElse(hn::Eq(load(row), hn::Zero(d)), hn::CopySign(size, load(row)));
      return hn::BitCast(WordTag(), hn::Add(value, rounder()));
    };
    for (int64_t row = 0; row < rows; row += 2) {
      const Words low = hn::And(steps(row), hn::Set(WordTag(), 0xFFFF));
      hn::StoreU(hn::Or(low, hn::ShiftLeft<16>(steps(row + 1))), WordTag(),
                 panel + (1 + row / 2) * width + column);
    }
  }
  return true;
}

constexpr ScaledRoutines kRoutines = {
    .dot = scaled_tile_set<words::DotPairs>(),
#if HWY_TARGET == HWY_AVX2
    // AVX-512 without VNNI has two ports for the two instructions, and gains nothing.
    .paired = scaled_tile_set<words::Pairs>(),
#endif
    .scale_rows = scale_rows,
    .scale_panel = scale_panel};

}  // namespace

#else
constexpr ScaledRoutines kRoutines{};
#endif

static const ScaledRoutines& all_scaled_routines() { return kRoutines; }

}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu::dense {

const ScaledRoutines& scaled_routines(Simd simd) {
  return WEFT_FOR_SIMD(simd, all_scaled_routines)();
}

}  // namespace weft::cpu::dense
#endif
