// The micro-kernels of product.h, for any kind of vector.
//
// A tile keeps its sums in registers: 6 rows by 4 vectors where there are 32, and 6 by 2 or 4 by 3
// where there are 16. Each step broadcasts one element per row of A against one row of B's panel.
// Panels are the inner loop, so a tile's rows of A stay in the nearest cache while B streams from
// the next, and C is written in long runs.
//
// `L` says what a vector is: its Element, Vector, kLanes and kUnrolls, and the functions used
// below. `B` has the Element of the weights, and the `load` that widens them.
#if defined(WEFT_CPU_DENSE_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_DENSE_TILES_INL_H
#undef WEFT_CPU_DENSE_TILES_INL_H
#else
#define WEFT_CPU_DENSE_TILES_INL_H
#endif

#include <hwy/highway.h>

#include "src/cpu/product/by_lane-inl.h"
#include "src/cpu/product/pinned-inl.h"
#include "src/cpu/product/product.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::dense::HWY_NAMESPACE {

// A row or two are limited by memory, which the CPU's own prefetchers do not keep busy.
inline constexpr uintptr_t kAheadBytes = 4096;

HWY_INLINE void read_ahead(const void* weights, uintptr_t distance, uintptr_t bytes) {
  WEFT_UNROLLED
  for (uintptr_t line = 0; line < bytes; line += 64) {
    const uintptr_t address = reinterpret_cast<uintptr_t>(weights) + distance + line;
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 3);
  }
}

template <class Way, int kRows, int kVectors>
class ScaledTile;

template <class L, int kRows, int kVectors, class B = L>
class Tile {
 public:
  using Element = typename L::Element;
  using Vector = typename L::Vector;
  using Weight = typename B::Element;

  static void dense(Product& product, const TileRun& run) { run_tiles<false>(product, run); }
  static void depthwise(Product& product, const TileRun& run) { run_tiles<true>(product, run); }

  // Takes a full tile's sums, which another loop has made, through the product's epilogue.
  static HWY_INLINE void complete(const Element* made, const Product& p, int64_t row,
                                  int64_t column) {
    Sums sums;
    start(sums, p.bias, column, kWidth);
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v, made += L::kLanes) {
        sums.at[r][v] = L::add(sums.at[r][v], L::load(made));
      }
    }
    finish(sums, p, p.c_rows + row, column, kWidth);
  }

 private:
  template <class, int, int>
  friend class ScaledTile;

  static constexpr int64_t kWidth = kVectors * L::kLanes;
  // A small tile has too few sums to hide a multiply-add's latency, so it splits each of them.
  static constexpr int kChains = kRows * kVectors <= 2 ? 4 : kRows * kVectors <= 4 ? 2 : 1;

  // A tall tile takes several steps in each turn of its loop, where the strides are the usual ones.
  // That saves a sixth of its instructions, which counts when two threads share a core.
  static constexpr bool kIsTall = L::kUnrolls && kRows >= 4 && kChains == 1;
  static constexpr int kGroup =
      kIsTall && (std::is_same_v<B, L> || (HWY_ARCH_ARM && kRows == 6)) ? 4 : 1;
  static constexpr int kRowBytes = kWidth * sizeof(Element);
  static constexpr bool kReadsAhead = kRows <= 2 && kVectors > 1 && L::kLanes > 1;

  // The loops of a dense product. A skip leads from the end of one tap to the start of the next.
  struct Walk {
    Walk(const Product& p, ptrdiff_t b_row_stride) : a_step(p.a_step), b_stride(b_row_stride) {
      const TapLoop& outer = p.outer_taps;
      const TapLoop& inner = p.inner_taps;
      const ptrdiff_t depth = outer.count > 0 && inner.count > 0 ? p.depth : 0;
      const bool is_usual = a_step == 1 && b_stride == kWidth;
      const ptrdiff_t turn = kChains * kGroup;
      a_turns = kGroup == 1 || is_usual ? depth / turn * turn * a_step : 0;
      a_rest = depth * a_step - a_turns;
      a_inner_skip = inner.a_step - depth * a_step;
      b_inner_skip = (inner.b_step - depth) * b_stride;
      a_outer_skip = a_inner_skip + outer.a_step - inner.count * inner.a_step;
      b_outer_skip = b_inner_skip + (outer.b_step - inner.count * inner.b_step) * b_stride;
    }

    ptrdiff_t a_step;
    ptrdiff_t b_stride;
    ptrdiff_t a_turns;  // the part of a tap that takes whole turns
    ptrdiff_t a_rest;
    ptrdiff_t a_inner_skip;
    ptrdiff_t b_inner_skip;
    ptrdiff_t a_outer_skip;
    ptrdiff_t b_outer_skip;
  };

  struct Sums {
    // An implicit constructor would lack the target that NEON's vectors need for theirs.
    HWY_INLINE Sums() {}

    Vector at[kRows][kVectors];
  };
  struct Rows {
    const Element* at[kRows];
  };

  static HWY_INLINE int64_t column_of(int vector, int64_t columns) {
    return kVectors > 1 && vector == kVectors - 1 ? columns - L::kLanes : vector * L::kLanes;
  }

  static HWY_INLINE Vector load_columns(const Element* first, int vector, int64_t columns) {
    if constexpr (kVectors == 1) return L::load_first(first, columns);
    return L::load(first + column_of(vector, columns));
  }

  static HWY_INLINE void start(Sums& sums, const void* bias, int64_t column, int64_t columns) {
    WEFT_UNROLLED
    for (int v = 0; v < kVectors; ++v) {
      const Vector first =
          bias != nullptr ? load_columns(static_cast<const Element*>(bias) + column, v, columns)
                          : L::broadcast(0);
      WEFT_UNROLLED
      for (int r = 0; r < kRows; ++r) sums.at[r][v] = first;
    }
  }

  static HWY_INLINE void step(Sums& sums, const Rows& a, ptrdiff_t k, const Weight* b) {
    Vector weights[kVectors];
    WEFT_UNROLLED
    for (int v = 0; v < kVectors; ++v) weights[v] = B::load(b + v * L::kLanes);
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
#if WEFT_MULTIPLIES_BY_LANE
      if constexpr (kIsTall) {
        const auto value = load_lane_in_order<Vector>(a.at[r] + k);
        WEFT_UNROLLED
        for (int v = 0; v < kVectors; ++v) {
          sums.at[r][v] = L::template add_lane<0>(sums.at[r][v], value, weights[v]);
        }
        continue;
      }
#endif
      const Vector value = L::broadcast(a.at[r][k]);
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) {
        Vector& sum = sums.at[r][v];
        if constexpr (kGroup > 1) {
          sum = add_product_in_place(value, weights[v], sum);
        } else {
          sum = L::mul_add(value, weights[v], sum);
        }
      }
    }
  }

  static HWY_INLINE void turn(Sums& sums, Sums (&chains)[kChains], const Rows& a, ptrdiff_t k,
                              ptrdiff_t a_step, const Weight* b, ptrdiff_t b_stride) {
#if WEFT_MULTIPLIES_BY_LANE
    if constexpr (kGroup > 1) {
      const auto load = [b](int i) HWY_ATTR {
        if constexpr (std::is_same_v<B, L>) return load_in_order<Vector>(b + i * L::kLanes);
        return in_order(B::load(b + i * L::kLanes));
      };
      const Vector first = load(0);
      Vector rows[kRows];
      WEFT_UNROLLED
      for (int r = 0; r < kRows; ++r) rows[r] = load_in_order<Vector>(a.at[r] + k);
      return add_four_steps<L>(sums.at, rows, first, load);
    }
#endif
    constexpr int kTurn = kChains * kGroup;
    step(sums, a, k, b);
    if constexpr (kTurn > 1)
      step(kChains > 1 ? chains[1 % kChains] : sums, a, k + a_step, b + b_stride);
    if constexpr (kTurn > 2) {
      step(kChains > 1 ? chains[2 % kChains] : sums, a, k + 2 * a_step, b + 2 * b_stride);
      step(kChains > 1 ? chains[3 % kChains] : sums, a, k + 3 * a_step, b + 3 * b_stride);
    }
  }

  static HWY_INLINE void add_into(Sums& sums, const Sums& other) {
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) sums.at[r][v] = L::add(sums.at[r][v], other.at[r][v]);
    }
  }

  static HWY_INLINE void prefetch_lines(uintptr_t& address, int lines, uintptr_t step) {
    __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);
    if (lines > 1) __builtin_prefetch(reinterpret_cast<const void*>(address + 64), 0, 2);
    if (lines > 2) __builtin_prefetch(reinterpret_cast<const void*>(address + 128), 0, 2);
    if (lines > 2) __builtin_prefetch(reinterpret_cast<const void*>(address + 192), 0, 2);
    address += step;
  }

  static HWY_INLINE void sum_dense(Sums& sums, const Product& p, const Walk& walk, const Rows& a,
                                   const Weight* b, uintptr_t& prefetch) {
    constexpr int kTurn = kChains * kGroup;
    Sums chains[kChains];
    WEFT_UNROLLED
    for (int chain = 1; chain < kChains; ++chain) start(chains[chain], nullptr, 0, 0);
    const ptrdiff_t a_step = kGroup > 1 ? 1 : walk.a_step;
    const ptrdiff_t b_stride = kGroup > 1 ? kWidth : walk.b_stride;
    ptrdiff_t k = 0;
    int64_t outer = p.outer_taps.count;
    int64_t inner = p.inner_taps.count;
    while (true) {
      for (const ptrdiff_t end = k + walk.a_turns; k != end;
           k += kTurn * a_step, b += kTurn * b_stride) {
        prefetch_lines(prefetch, kGroup > 1 && kRowBytes <= 64 ? kTurn / 2 : kTurn,
                       kTurn * p.prefetch_step_bytes);
        k = pinned(k);
        b = pinned(b);
        WEFT_UNROLLED
        for (int i = 0; kReadsAhead && i < kTurn; ++i) {
          constexpr uintptr_t kBytes = kWidth * sizeof(Weight);
          read_ahead(b, (kAheadBytes / kBytes + i) * b_stride * sizeof(Weight), kBytes);
        }
        turn(sums, chains, a, k, a_step, b, b_stride);
      }
      for (const ptrdiff_t end = k + walk.a_rest; kTurn > 1 && k != end;
           k += walk.a_step, b += walk.b_stride) {
        prefetch_lines(prefetch, 1, p.prefetch_step_bytes);
        k = pinned(k);
        step(sums, a, k, b);
      }
      if (--inner > 0) {
        k += walk.a_inner_skip;
        b += walk.b_inner_skip;
        continue;
      }
      if (--outer <= 0) break;
      inner = p.inner_taps.count;
      k += walk.a_outer_skip;
      b += walk.b_outer_skip;
    }
    WEFT_UNROLLED
    for (int chain = 1; chain < kChains; ++chain) add_into(sums, chains[chain]);
  }

  static HWY_INLINE void sum_depthwise(Sums& sums, const Product& p, const Rows& a,
                                       const Element* panel, int64_t b_stride, int64_t column,
                                       int64_t columns) {
    const int64_t b_columns = p.b_panel_rows != 0 ? kWidth : columns;
    const int64_t a_step = p.inner_taps.a_step;
    const int64_t b_step = p.inner_taps.b_step * b_stride;
    for (int64_t outer = 0; outer < p.outer_taps.count; ++outer) {
      int64_t k = column + outer * p.outer_taps.a_step;
      const Element* b = panel + outer * p.outer_taps.b_step * b_stride;
      for (int64_t left = p.inner_taps.count; left > 0; --left, k += a_step, b += b_step) {
        WEFT_UNROLLED
        for (int v = 0; v < kVectors; ++v) {
          const Vector weights = L::load(b + column_of(v, b_columns));
          const int64_t at = k + column_of(v, columns);
          WEFT_UNROLLED
          for (int r = 0; r < kRows; ++r) {
            sums.at[r][v] = L::mul_add(L::load(a.at[r] + at), weights, sums.at[r][v]);
          }
        }
      }
    }
  }

  // Starts to fetch what `finish` will read or write, which then arrives while the sums are made.
  static HWY_INLINE void prefetch_rows(const Product& p, const int64_t* c_rows, int64_t column) {
    prefetch_rows(p.c, c_rows, column);
    if (p.residual != nullptr) prefetch_rows(p.residual, c_rows, column);
  }

  static HWY_INLINE void prefetch_rows(const void* matrix, const int64_t* c_rows, int64_t column) {
    const Element* first = pinned(static_cast<const Element*>(matrix) + column);
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      WEFT_UNROLLED
      for (int at = 0; at < kRowBytes; at += 64) {
        __builtin_prefetch(first + c_rows[r] + at / sizeof(Element));
      }
    }
  }

  static HWY_INLINE bool has_tiny_sum(const Sums& sums) {
    if constexpr (std::is_same_v<Element, float>) {
      Vector smallest = L::broadcast(1);
      WEFT_UNROLLED
      for (int r = 0; r < kRows; ++r) {
        WEFT_UNROLLED
        for (int v = 0; v < kVectors; ++v) smallest = L::at_most(smallest, L::abs(sums.at[r][v]));
      }
      return L::any_below(smallest, kSafeFromFlushing);
    }
    return false;
  }

  // Reads all of the residual before it stores, because the residual may be C and vectors overlap.
  static HWY_INLINE void finish(Sums& sums, const Product& p, const int64_t* c_rows, int64_t column,
                                int64_t columns) {
    constexpr int kLast = kVectors - 1;
    const FlushingPause pause(p.residual != nullptr && has_tiny_sum(sums));
    if (p.residual != nullptr) {
      const Element* first = pinned(static_cast<const Element*>(p.residual) + column);
      const Element* last = pinned(first + column_of(kLast, columns));
      WEFT_UNROLLED
      for (int r = 0; r < kRows; ++r) {
        WEFT_UNROLLED
        for (int v = 0; v < kVectors; ++v) {
          const Element* from = (v == kLast ? last : first + v * L::kLanes) + c_rows[r];
          const Vector residual = kVectors == 1 ? L::load_first(from, columns) : L::load(from);
          sums.at[r][v] = L::add(sums.at[r][v], residual);
        }
      }
    }
    if constexpr (std::is_same_v<Element, float>) {
      if (p.clamp.has_low) bound<true>(sums, L::broadcast(p.clamp.low));
      if (p.clamp.has_high) bound<false>(sums, L::broadcast(p.clamp.high));
    }
    Element* first = pinned(static_cast<Element*>(p.c) + column);
    if (kVectors == 1 && columns < L::kLanes) return store_narrow(sums, first, c_rows, columns);
    Element* last = pinned(first + column_of(kLast, columns));
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      const int64_t row = c_rows[r];
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) {
        L::store(sums.at[r][v], (v == kLast ? last : first + v * L::kLanes) + row);
      }
    }
  }

  // A whole vector may be stored where the next row will overwrite its surplus.
  static HWY_INLINE void store_narrow(const Sums& sums, Element* c, const int64_t* c_rows,
                                      int64_t columns) {
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      if (r + 1 < kRows && 2 * columns >= L::kLanes && c_rows[r + 1] == c_rows[r] + columns) {
        L::store(sums.at[r][0], c + c_rows[r]);
      } else {
        L::store_first(sums.at[r][0], c + c_rows[r], columns);
      }
    }
  }

  template <bool kFromBelow>
  static HWY_INLINE void bound(Sums& sums, Vector limit) {
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) {
        Vector& sum = sums.at[r][v];
        sum = kFromBelow ? L::at_least(sum, limit) : L::at_most(sum, limit);
      }
    }
  }

  template <bool kDepthwise>
  static HWY_INLINE void run_tiles(Product& p, const TileRun& run) {
    const int64_t b_stride = p.b_panel_rows != 0 ? kWidth : p.b_row_stride;
    const int64_t b_column_step = p.b_panel_rows != 0 ? p.b_panel_rows : 1;
    const Weight* b = static_cast<const Weight*>(p.b) + p.b_first_row * b_stride;
    const int64_t end_column = run.first_column + run.panels * kWidth;
    const int64_t end_row = run.first_row + run.tiles * kRows;
    const int64_t columns = run.columns;
    const Walk walk(p, b_stride);
    uintptr_t prefetch = p.prefetch;
    for (int64_t row = run.first_row; row < end_row; row += kRows) {
      Rows a;
      WEFT_UNROLLED
      for (int r = 0; r < kRows; ++r) {
        a.at[r] = pinned(static_cast<const Element*>(p.a) + p.a_rows[row + r]);
      }
      const int64_t* c_rows = p.c_rows + row;
      for (int64_t column = run.first_column; column < end_column; column += kWidth) {
        const Weight* panel = b + pinned(column) * b_column_step;
        if (p.prefetches_rows) prefetch_rows(p, c_rows, column);
        Sums sums;
        start(sums, p.bias, pinned(column), columns);
        if constexpr (kDepthwise) {
          sum_depthwise(sums, p, a, panel, b_stride, column, columns);
        } else {
          sum_dense(sums, p, walk, a, panel, prefetch);
        }
        finish(sums, p, c_rows, column, columns);
      }
    }
    p.prefetch = prefetch;
  }
};

template <class L, bool kDepthwise, int kVectors, int kRows, class B = L>
constexpr void add_tiles(TileSet& set) {
  if constexpr (kRows > 0) {
    add_tiles<L, kDepthwise, kVectors, kRows - 1, B>(set);
    set.max_rows[kVectors - 1] = kRows;
    if constexpr (kDepthwise) {
      set.functions[kVectors - 1][kRows - 1] = Tile<L, kRows, kVectors>::depthwise;
    } else {
      set.functions[kVectors - 1][kRows - 1] = Tile<L, kRows, kVectors, B>::dense;
    }
  }
}

// Every tile up to kRows by kPanelVectors. Panels of 2 vectors also need one of 3 for an odd total.
template <class L, bool kDepthwise, int kRows, int kPanelVectors>
constexpr TileSet make_tile_set() {
  TileSet set{sizeof(typename L::Element), L::kLanes, kPanelVectors};
  add_tiles<L, kDepthwise, 1, kRows>(set);
  add_tiles<L, kDepthwise, 2, kRows>(set);
  add_tiles<L, kDepthwise, 3, kPanelVectors == 4 ? kRows : kRows * 2 / 3>(set);
  add_tiles<L, kDepthwise, 4, kPanelVectors == 4 ? kRows : 0>(set);
  return set;
}

}  // namespace weft::cpu::dense::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
