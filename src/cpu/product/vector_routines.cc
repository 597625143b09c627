// The f32 routines of product.h, compiled for each Highway target.
#include "src/core/parts.h"
#include "src/cpu/product/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/product/vector_routines.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "src/cpu/elementwise/activation-inl.h"
#include "src/cpu/elementwise/binary-inl.h"
#include "src/cpu/product/floats-inl.h"
#include "src/cpu/product/tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::dense::HWY_NAMESPACE {
namespace {

void activate(const Epilogue& epilogue, float* values, int64_t count, int64_t rows,
              int64_t row_stride) {
  simd::activate_rows(epilogue, values, static_cast<size_t>(count), static_cast<size_t>(rows),
                      static_cast<size_t>(row_stride));
}

void prelu(const float* slopes, float* values, int64_t count, int64_t rows, int64_t row_stride) {
  for (int64_t row = 0; row < rows; ++row, values += row_stride) {
    for (int64_t i = 0; i < count; i += Floats::kLanes) {
      const Floats::Vector y = simd::functors::evaluate(simd::functors::Prelu(), Floats::Tag(),
                                                        Floats::load_first(values + i, count - i),
                                                        Floats::load_first(slopes + i, count - i));
      Floats::store_first(y, values + i, count - i);
    }
  }
}

void apply_prologue(const Prologue& prologue, const float* const* vectors, const FloatRows& given,
                    float* target, int64_t target_stride) {
  using namespace simd::functors;
  const Floats::Tag d;
  const simd::functors::Clamp clamp{{{prologue.low, prologue.high}}};
  const float* const center = vectors[0];
  const float* const factor = vectors[1];
  const float* const offset = vectors[2];
  FloatRows x = given;
  const auto step = [&](int64_t i, int64_t left) HWY_ATTR {
    const auto load = [&](const float* from)
                          HWY_ATTR { return Floats::load_first(from + i, left); };
    const auto centered = evaluate(Sub(), d, load(x.first), load(center));
    const auto moved = evaluate(Add(), d, evaluate(Mul(), d, centered, load(factor)), load(offset));
    Floats::store_first(evaluate(clamp, d, moved), target + i, left);
  };
  for (; x.count > 0; --x.count, x.first += x.stride, target += target_stride) {
    int64_t i = 0;
    for (; i + Floats::kLanes <= x.columns; i += Floats::kLanes) step(i, Floats::kLanes);
    if (i < x.columns) step(i, x.columns - i);
  }
}

void transpose(const float* source, int64_t source_stride, int64_t rows, int64_t columns,
               float* target, int64_t target_stride) {
  int64_t row = 0;
#if HWY_TARGET != HWY_SCALAR
  for (; row + 4 <= rows && columns >= 4; row += 4) {
    for (int64_t next = 0; next < columns; next += 4) {
      const int64_t column = HWY_MIN(next, columns - 4);
      simd::transpose_4x4(source + row * source_stride + column, source_stride,
                          target + column * target_stride + row, target_stride);
    }
  }
#endif
  for (; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      target[column * target_stride + row] = source[row * source_stride + column];
    }
  }
}

template <int kRows>
HWY_INLINE void dot_tile(const float* matrix, int64_t row_stride, const float* vector,
                         int64_t depth, float* sums) {
  Floats::Vector lanes[kRows];
  WEFT_UNROLLED
  for (int r = 0; r < kRows; ++r) lanes[r] = Floats::broadcast(0);
  int64_t k = 0;
  for (; k + Floats::kLanes <= depth; k += Floats::kLanes) {
    const Floats::Vector values = Floats::load(vector + k);
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      lanes[r] = hn::MulAdd(Floats::load(matrix + r * row_stride + k), values, lanes[r]);
    }
  }
  const Floats::Vector last = Floats::load_first(vector + k, depth - k);
  WEFT_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    const Floats::Vector tail = Floats::load_first(matrix + r * row_stride + k, depth - k);
    sums[r] = simd::sum_of_lanes(Floats::Tag(), hn::MulAdd(tail, last, lanes[r]));
  }
}

void dot_rows(const float* matrix, int64_t row_stride, int64_t rows, const float* vector,
              int64_t depth, float* sums) {
  constexpr int kRows = 4;
  int64_t row = 0;
  for (; row + kRows <= rows; row += kRows) {
    dot_tile<kRows>(matrix + row * row_stride, row_stride, vector, depth, sums + row);
  }
  for (; row < rows; ++row) dot_tile<1>(matrix + row * row_stride, 0, vector, depth, sums + row);
}

// Adds one tap to the sums of some columns, which are `b_stride` apart. Its last vector steps back,
// and drops the lanes already done.
template <int kRows, int kColumns>
HWY_INLINE void add_dots(const float* const* a, int64_t first, const float* b, int64_t b_stride,
                         int64_t depth, Floats::Vector* sums) {
  constexpr int64_t kLanes = Floats::kLanes;
  const auto add = [&](int64_t k, const auto& load) HWY_ATTR {
    Floats::Vector weights[kColumns];
    WEFT_UNROLLED
    for (int c = 0; c < kColumns; ++c) weights[c] = load(b + c * b_stride + k);
    const int64_t at = pinned(first + k);
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      const Floats::Vector values = in_order(load(a[r] + at));
      WEFT_UNROLLED
      for (int c = 0; c < kColumns; ++c) {
        sums[r * kColumns + c] = add_product_in_place(values, weights[c], sums[r * kColumns + c]);
      }
    }
  };
  int64_t k = 0;
  for (; k + kLanes <= depth; k += kLanes) {
    add(k, [](const float* from) HWY_ATTR { return Floats::load(from); });
  }
  if (k == depth) return;
  if constexpr (kColumns == 1) {
    if (depth < kLanes) {
      return add(0, [&](const float* from) HWY_ATTR { return Floats::load_first(from, depth); });
    }
  }
  const auto done = hn::FirstN(Floats::Tag(), static_cast<size_t>(k + kLanes - depth));
  add(depth - kLanes,
      [&](const float* from) HWY_ATTR { return hn::IfThenZeroElse(done, Floats::load(from)); });
}

HWY_NOINLINE void finish_dots(const Product& p, const float* sums, Range rows, Range columns) {
  const Clamp clamp = p.clamp;
  for (int64_t row = rows.begin; row < rows.end; ++row) {
    for (int64_t column = columns.begin; column < columns.end; ++column) {
      const int64_t at = p.c_rows[row] + column;
      float sum = *sums++ + (p.bias != nullptr ? static_cast<const float*>(p.bias)[column] : 0);
      const FlushingPause pause(p.residual != nullptr && std::abs(sum) < kSafeFromFlushing);
      if (p.residual != nullptr) sum += static_cast<const float*>(p.residual)[at];
      sum = sum < clamp.low ? clamp.low : sum;
      static_cast<float*>(p.c)[at] = sum > clamp.high ? clamp.high : sum;
    }
  }
}

template <int kRows, int kColumns>
HWY_NOINLINE HWY_FLATTEN void dot_columns(const Product& p, int64_t row, int64_t column) {
  const float* b = static_cast<const float*>(p.b) + column * p.b_panel_rows + p.b_first_row;
  const float* a[kRows];
  Floats::Vector sums[kRows * kColumns];
  WEFT_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    a[r] = pinned(static_cast<const float*>(p.a) + p.a_rows[row + r]);
    WEFT_UNROLLED
    for (int c = 0; c < kColumns; ++c) sums[r * kColumns + c] = Floats::broadcast(0);
  }
  for (int64_t outer = 0; outer < p.outer_taps.count; ++outer) {
    for (int64_t inner = 0; inner < p.inner_taps.count; ++inner) {
      add_dots<kRows, kColumns>(a, outer * p.outer_taps.a_step + inner * p.inner_taps.a_step,
                                b + outer * p.outer_taps.b_step + inner * p.inner_taps.b_step,
                                p.b_panel_rows, p.depth, sums);
    }
  }
  float totals[kRows * kColumns];
  WEFT_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    WEFT_UNROLLED
    for (int c = 0; c < kColumns; ++c) {
      totals[r * kColumns + c] = simd::sum_of_lanes(Floats::Tag(), sums[r * kColumns + c]);
    }
  }
  finish_dots(p, totals, {row, row + kRows}, {column, column + kColumns});
}

// Three columns, as of a colour image, share the loads of a row.
template <int kRows>
HWY_NOINLINE void dot_tiles(Product& p, const TileRun& run) {
  constexpr int kHalves = kHas32Registers ? 1 : 2;
  const int64_t end = run.first_column + run.panels;
  for (int64_t row = run.first_row; row < run.first_row + run.tiles * kRows; row += kRows) {
    int64_t column = run.first_column;
    if constexpr (kRows > 1 && Floats::kLanes > 1) {
      for (; column + 3 <= end && p.depth >= Floats::kLanes; column += 3) {
        for (int64_t half = 0; half < kHalves; ++half) {
          dot_columns<kRows / kHalves, 3>(p, row + half * (kRows / kHalves), column);
        }
      }
    }
    for (; column < end; ++column) dot_columns<kRows, 1>(p, row, column);
  }
}

// The other heights are made of those two.
template <int kHeight>
void short_dot_tiles(Product& p, const TileRun& run) {
  TileRun rows = run;
  rows.tiles = run.tiles * kHeight / TileSet::kMaxRows;
  dot_tiles<TileSet::kMaxRows>(p, rows);
  rows.first_row += rows.tiles * TileSet::kMaxRows;
  rows.tiles = run.tiles * kHeight % TileSet::kMaxRows;
  dot_tiles<1>(p, rows);
}

constexpr TileSet kDotTiles = {sizeof(float),
                               1,
                               1,
                               {TileSet::kMaxRows},
                               {{dot_tiles<1>, short_dot_tiles<2>, short_dot_tiles<3>,
                                 short_dot_tiles<4>, short_dot_tiles<5>, dot_tiles<6>}}};

const Routines& routines() {
  static constexpr Routines kRoutines = {
      make_tile_set<Floats, false, kTileRows, kPanelVectors>(),
      is_listed("depthwise") ? make_tile_set<Floats, true, kTileRows, Floats::kLanes == 1 ? 4 : 2>()
                             : TileSet(),
      is_listed("conv") ? kDotTiles : TileSet(),
      activate,
      prelu,
      apply_prologue,
      transpose,
      dot_rows};
  return kRoutines;
}

}  // namespace
}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu::dense {

const Routines& vector_routines(Simd simd) { return WEFT_FOR_SIMD(simd, routines)(); }

}  // namespace weft::cpu::dense
#endif
