// The micro-kernels of product.h, for any kind of vector.
//
// A tile keeps its sums in registers: 6 rows by 4 vectors where there are 32, and 6 by 2 or 4 by 3
// where there are 16. Each step broadcasts one element per row of A against one row of B's panel.
// Panels are the inner loop, so a tile's rows of A stay in the nearest cache while B streams from
// the next, and C is written in long runs.
//
// `L` says what a vector is: its Element, Vector and kLanes, and the functions used below.
#if defined(WEFT_CPU_DENSE_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WEFT_CPU_DENSE_TILES_INL_H
#undef WEFT_CPU_DENSE_TILES_INL_H
#else
#define WEFT_CPU_DENSE_TILES_INL_H
#endif

#include <hwy/highway.h>

#include "src/cpu/dense/product.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::dense::HWY_NAMESPACE {

template <class L, int kRows, int kVectors>
class Tile {
 public:
  using Element = typename L::Element;
  using Vector = typename L::Vector;

  static void dense(Product& product, const TileRun& run) { run_tiles<false>(product, run); }
  static void depthwise(Product& product, const TileRun& run) { run_tiles<true>(product, run); }

 private:
  static constexpr int64_t kWidth = kVectors * L::kLanes;
  // A small tile has too few sums to hide a multiply-add's latency, so it splits each of them.
  static constexpr int kChains = kRows * kVectors <= 2 ? 4 : kRows * kVectors <= 4 ? 2 : 1;

  struct Sums {
    Vector at[kRows][kVectors];
  };
  struct Rows {
    const Element* at[kRows];
  };

  static HWY_INLINE int64_t column_of(int vector, int64_t columns) {
    return vector > 0 && vector == kVectors - 1 ? columns - L::kLanes : vector * L::kLanes;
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

  static HWY_INLINE void step(Sums& sums, const Rows& a, int64_t k, const Element* b) {
    Vector weights[kVectors];
    WEFT_UNROLLED
    for (int v = 0; v < kVectors; ++v) weights[v] = L::load(b + v * L::kLanes);
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      const Vector value = L::broadcast(a.at[r][k]);
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) {
        sums.at[r][v] = L::mul_add(value, weights[v], sums.at[r][v]);
      }
    }
  }

  static HWY_INLINE void add_into(Sums& sums, const Sums& other) {
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) sums.at[r][v] = L::add(sums.at[r][v], other.at[r][v]);
    }
  }

  static HWY_INLINE void sum_dense(Sums& sums, Product& p, const Rows& a, const Element* panel,
                                   int64_t b_stride) {
    Sums chains[kChains];
    WEFT_UNROLLED
    for (int chain = 1; chain < kChains; ++chain) start(chains[chain], nullptr, 0, 0);
    const int64_t a_step = p.a_step;
    const uintptr_t prefetch_step = p.prefetch_step_bytes;
    uintptr_t prefetch = p.prefetch;
    for (int64_t outer = 0; outer < p.outer_taps.count; ++outer) {
      for (int64_t inner = 0; inner < p.inner_taps.count; ++inner) {
        int64_t k = outer * p.outer_taps.a_step + inner * p.inner_taps.a_step;
        const Element* b =
            panel + (outer * p.outer_taps.b_step + inner * p.inner_taps.b_step) * b_stride;
        int64_t left = p.depth;
        for (; kChains > 1 && left >= kChains; left -= kChains) {
          __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
          prefetch += kChains * prefetch_step;
          WEFT_UNROLLED
          for (int chain = 0; chain < kChains; ++chain, k += a_step, b += b_stride) {
            step(chain == 0 ? sums : chains[chain], a, k, b);
          }
        }
        for (; left > 0; --left, k += a_step, b += b_stride) {
          __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
          prefetch += prefetch_step;
          step(sums, a, k, b);
        }
      }
    }
    p.prefetch = prefetch;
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

  // Reads all of the residual before it stores, because the residual may be C and vectors overlap.
  static HWY_INLINE void finish(Sums& sums, const Product& p, const int64_t* c_rows, int64_t column,
                                int64_t columns) {
    if (p.residual != nullptr) {
      const Element* residual = static_cast<const Element*>(p.residual) + column;
      WEFT_UNROLLED
      for (int r = 0; r < kRows; ++r) {
        WEFT_UNROLLED
        for (int v = 0; v < kVectors; ++v) {
          sums.at[r][v] = L::add(sums.at[r][v], load_columns(residual + c_rows[r], v, columns));
        }
      }
    }
    if constexpr (std::is_same_v<Element, float>) {
      if (p.clamp.is_active) clamp(sums, L::broadcast(p.clamp.low), L::broadcast(p.clamp.high));
    }
    Element* c = static_cast<Element*>(p.c) + column;
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      Element* row = c + c_rows[r];
      if constexpr (kVectors == 1) {
        L::store_first(sums.at[r][0], row, columns);
      } else {
        WEFT_UNROLLED
        for (int v = 0; v < kVectors; ++v) L::store(sums.at[r][v], row + column_of(v, columns));
      }
    }
  }

  static HWY_INLINE void clamp(Sums& sums, Vector low, Vector high) {
    WEFT_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      WEFT_UNROLLED
      for (int v = 0; v < kVectors; ++v) sums.at[r][v] = L::clamp(sums.at[r][v], low, high);
    }
  }

  template <bool kDepthwise>
  static HWY_INLINE void run_tiles(Product& p, const TileRun& run) {
    const int64_t b_stride = p.b_panel_rows != 0 ? kWidth : p.b_row_stride;
    const int64_t b_column_step = p.b_panel_rows != 0 ? p.b_panel_rows : 1;
    const Element* b = static_cast<const Element*>(p.b) + p.b_first_row * b_stride;
    const int64_t end_column = run.first_column + run.panels * kWidth;
    const int64_t end_row = run.first_row + run.tiles * kRows;
    const int64_t columns = run.columns;
    for (int64_t row = run.first_row; row < end_row; row += kRows) {
      Rows a;
      WEFT_UNROLLED
      for (int r = 0; r < kRows; ++r) {
        a.at[r] = static_cast<const Element*>(p.a) + p.a_rows[row + r];
      }
      for (int64_t column = run.first_column; column < end_column; column += kWidth) {
        const Element* panel = b + column * b_column_step;
        Sums sums;
        start(sums, p.bias, column, columns);
        if constexpr (kDepthwise) {
          sum_depthwise(sums, p, a, panel, b_stride, column, columns);
        } else {
          sum_dense(sums, p, a, panel, b_stride);
        }
        finish(sums, p, p.c_rows + row, column, columns);
      }
    }
  }
};

template <class L, bool kDepthwise, int kVectors, int kRows>
constexpr void add_tiles(TileSet& set) {
  if constexpr (kRows > 0) {
    add_tiles<L, kDepthwise, kVectors, kRows - 1>(set);
    set.max_rows[kVectors - 1] = kRows;
    if constexpr (kDepthwise) {
      set.functions[kVectors - 1][kRows - 1] = Tile<L, kRows, kVectors>::depthwise;
    } else {
      set.functions[kVectors - 1][kRows - 1] = Tile<L, kRows, kVectors>::dense;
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
