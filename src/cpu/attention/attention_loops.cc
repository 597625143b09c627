#include "src/cpu/attention/attention_loops.h"

#include "src/cpu/product/product.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/attention/attention_loops.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/elementwise/cast-inl.h"
#include "src/cpu/product/pinned-inl.h"
#include "src/cpu/rows/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using namespace rows;
using attention::Block;
using attention::Chunk;
using attention::Rows;
using attention::Softmaxes;
using dense::HWY_NAMESPACE::in_order;
using dense::HWY_NAMESPACE::pinned;

using Keys = hn::RebindToSigned<D>;
constexpr Keys kKeys;

// A tile is a few queries by four keys, or by four vectors of a value.
constexpr int kTileQueries = kLanes == 16 || (HWY_ARCH_ARM_A64 && !kIsFallbackTarget) ? 4
                             : kLanes == 8                                            ? 3
                                                                                      : 1;
constexpr int kTileKeys = kLanes < 4 ? 1 : 4;
constexpr int kTileVectors = 4;

HWY_INLINE void prefetch_ahead(const void* address, intptr_t bytes) {
  const uintptr_t ahead = reinterpret_cast<uintptr_t>(address) + static_cast<uintptr_t>(bytes);
  __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);
}

template <class Format>
HWY_INLINE void copy_rows_of(const Rows& rows, V factor, float* target, int64_t target_stride) {
  using Stored = typename Format::Stored;
  const int64_t columns = rows.columns;
  for (int64_t row = 0; row < rows.count; ++row, target += target_stride) {
    const Stored* const source = static_cast<const Stored*>(rows.first) + row * rows.stride;
    int64_t i = 0;
    for (; i + kLanes <= columns; i += kLanes) {
      hn::StoreU(hn::Mul(Format::load(source + i), factor), kD, target + i);
    }
    if (i == columns) continue;
    Stored tail[kLanes] = {};
    std::copy_n(source + i, (columns - i) & (kLanes - 1), tail);
    hn::StoreU(hn::Mul(Format::load(tail), factor), kD, target + i);
  }
}

void copy_rows(const Rows& rows, float factor, float* target, int64_t target_stride) {
  const V factors = hn::Set(kD, factor);
  if (rows.is_half) return copy_rows_of<casts::F16>(rows, factors, target, target_stride);
  copy_rows_of<casts::F32>(rows, factors, target, target_stride);
}

// ---- Products with keys and values where they lie ----

// The vectors side by side, with each run of kCount lanes added up.
template <int kCount>
HWY_INLINE V add_neighbours(const V* vectors) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
#if HWY_TARGET != HWY_SCALAR
    const V low = add_neighbours<kCount / 2>(vectors);
    const V high = add_neighbours<kCount / 2>(vectors + kCount / 2);
    return hn::Add(hn::ConcatEven(kD, high, low), hn::ConcatOdd(kD, high, low));
#endif
  }
}

template <class Format, int kQueries>
struct ScoreTiles {
  using Stored = typename Format::Stored;
  static constexpr int kTiles = kLanes / kTileKeys;  // for a vector of scores

  static HWY_NOINLINE void run(const Block& queries, const Rows& keys, const Block& scores) {
    for (int64_t first = 0; first < keys.count; first += kLanes) {
      V parts[kQueries][kTiles];
      _Pragma("GCC unroll 1") for (int tile = 0; tile < kTiles; ++tile) {
        V sums[kQueries][kTileKeys];
        multiply(queries, keys, first + int64_t{tile} * kTileKeys, sums);
        WEFT_UNROLLED
        for (int q = 0; q < kQueries; ++q) parts[q][tile] = add_neighbours<kTileKeys>(sums[q]);
      }
      WEFT_UNROLLED
      for (int q = 0; q < kQueries; ++q) {
        hn::StoreU(add_neighbours<kTiles>(parts[q]), kD, scores.first + q * scores.stride + first);
      }
    }
  }

  // The last key stands in for those past it.
  static HWY_INLINE void multiply(const Block& queries, const Rows& keys, int64_t first,
                                  V (&sums)[kQueries][kTileKeys]) {
    const Stored* key[kTileKeys];
    WEFT_UNROLLED
    for (int k = 0; k < kTileKeys; ++k) {
      key[k] = static_cast<const Stored*>(keys.first) +
               std::min(first + k, keys.count - 1) * keys.stride;
      key[k] = pinned(key[k]);
      WEFT_UNROLLED
      for (int q = 0; q < kQueries; ++q) sums[q][k] = hn::Zero(kD);
    }
    int64_t i = 0;
    do {
      V features[kQueries];
      WEFT_UNROLLED
      for (int q = 0; q < kQueries; ++q) {
        features[q] = hn::LoadU(kD, queries.first + q * queries.stride + i);
      }
      WEFT_UNROLLED
      for (int k = 0; k < kTileKeys; ++k) {
        prefetch_ahead(key[k] + i, keys.ahead_bytes);
        const V v = in_order(Format::load(key[k] + i));
        WEFT_UNROLLED
        for (int q = 0; q < kQueries; ++q) sums[q][k] = hn::MulAdd(features[q], v, sums[q][k]);
      }
      i = pinned(i + kLanes);
    } while (i < keys.columns);
  }
};

template <class Format, int kQueries>
struct ValueTiles {
  using Stored = typename Format::Stored;
  static constexpr int kLineVectors = std::max<int>(64 / (kLanes * sizeof(Stored)), 1);

  static HWY_NOINLINE void run(const Block& weights, const Rows& values, const Block& results) {
    for (int64_t first = 0; first < values.columns; first += kTileVectors * kLanes) {
      // The last vector stands in for those past it, and is stored more than once.
      int64_t columns[kTileVectors];
      V sums[kQueries][kTileVectors];
      WEFT_UNROLLED
      for (int v = 0; v < kTileVectors; ++v) {
        columns[v] = std::min(first + v * kLanes, values.columns - kLanes);
        WEFT_UNROLLED
        for (int q = 0; q < kQueries; ++q) sums[q][v] = hn::Zero(kD);
      }
      multiply(weights, values, columns, sums);
      WEFT_UNROLLED
      for (int q = 0; q < kQueries; ++q) {
        float* const result = results.first + q * results.stride;
        WEFT_UNROLLED
        for (int v = 0; v < kTileVectors; ++v) {
          sums[q][v] = hn::Add(sums[q][v], hn::LoadU(kD, result + columns[v]));
        }
        WEFT_UNROLLED
        for (int v = 0; v < kTileVectors; ++v) hn::StoreU(sums[q][v], kD, result + columns[v]);
      }
    }
  }

  static HWY_INLINE void multiply(const Block& weights, const Rows& values, const int64_t* columns,
                                  V (&sums)[kQueries][kTileVectors]) {
    int64_t key = 0;
    do {
      const Stored* const value = static_cast<const Stored*>(values.first) + key * values.stride;
      V weight[kQueries];
      WEFT_UNROLLED
      for (int q = 0; q < kQueries; ++q) {
        weight[q] = hn::Set(kD, weights.first[q * weights.stride + key]);
      }
      WEFT_UNROLLED
      for (int v = 0; v < kTileVectors; ++v) {
        if (v % kLineVectors == 0) prefetch_ahead(value + columns[v], values.ahead_bytes);
        const V features = in_order(Format::load(value + columns[v]));
        WEFT_UNROLLED
        for (int q = 0; q < kQueries; ++q) sums[q][v] = hn::MulAdd(weight[q], features, sums[q][v]);
      }
    } while (++key < values.count);
  }
};

template <template <class, int> class Tiles, int kQueries = kTileQueries>
HWY_INLINE void run_tiles(const Block& left, const Rows& right, const Block& result) {
  if constexpr (kQueries > 1) {
    if (left.rows < kQueries) return run_tiles<Tiles, kQueries - 1>(left, right, result);
  }
  if constexpr (casts::kHasF16Instructions) {
    if (right.is_half) return Tiles<casts::F16, kQueries>::run(left, right, result);
  }
  Tiles<casts::F32, kQueries>::run(left, right, result);
}

// Cuts the queries into tiles of nearly equal height. The first brings the rows into the cache.
template <template <class, int> class Tiles>
void multiply_rows(const Block& left, const Rows& rows, const Block& result) {
  Rows right = rows;
  for (int64_t first = 0; first < left.rows; right.ahead_bytes = 0) {
    const int64_t rest = left.rows - first;
    const int64_t height = rest <= kTileQueries ? rest : rest / ceil_div(rest, kTileQueries);
    run_tiles<Tiles>({left.first + first * left.stride, height, left.stride}, right,
                     {result.first + first * result.stride, height, result.stride});
    first += height;
  }
}

// ---- Softmax ----

// exp(x) for x <= 0, and zero where that is subnormal.
HWY_INLINE V weight_of(V x) {
  const vec::ExpParts<D> parts = vec::exp_parts(kD, x);
  const V rest = vec::expm1_of_rest(kD, vec::exp_rest(kD, x, parts.n));
  return hn::IfThenZeroElse(hn::Lt(x, hn::Set(kD, -87.3365F)),
                            hn::MulAdd(rest, parts.scale, parts.scale));
}

HWY_INLINE V hide_unseen(V scores, hn::Vec<Keys> keys, hn::Vec<Keys> begins, hn::Vec<Keys> ends) {
  const auto is_seen = hn::AndNot(hn::Lt(keys, begins), hn::Lt(keys, ends));
  return hn::IfThenElse(hn::RebindMask(kD, is_seen), scores, hn::Set(kD, -vec::kInfinity));
}

// What is taken from the scores. Until one is above -inf, all weights and the total are zero. A NaN
// need not reach `largest`: it reaches the total, and stays there.
HWY_INLINE V offset_for(V largest) {
  return hn::IfThenZeroElse(hn::Eq(largest, hn::Set(kD, -vec::kInfinity)), largest);
}

HWY_INLINE V inverse_of(V total) {
  return hn::IfThenZeroElse(hn::Eq(total, hn::Zero(kD)), divide(hn::Set(kD, 1.0F), total));
}

HWY_INLINE void scale_vectors(float* first, int64_t count, int64_t step, V factor) {
  _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; ++i) {
    hn::StoreU(hn::Mul(hn::LoadU(kD, first + i * step), factor), kD, first + i * step);
  }
}

// Gives the sum of the weights.
HWY_INLINE V exponentiate(float* first, int64_t count, int64_t step, V offset) {
  V sum = hn::Zero(kD);
  for (int64_t i = 0; i < count; ++i) {
    const V weight = weight_of(hn::Sub(hn::LoadU(kD, first + i * step), offset));
    hn::StoreU(weight, kD, first + i * step);
    sum = hn::Add(sum, weight);
  }
  return sum;
}

void weigh_rows(const Block& scores, const Chunk& chunk, const Softmaxes& so_far,
                const Block& results) {
  const int64_t vectors = ceil_div(chunk.keys, kLanes);
  const V scale = hn::Set(kD, chunk.scale);
  for (int64_t query = 0; query < scores.rows; ++query) {
    float* const row = scores.first + query * scores.stride;
    const auto begin = hn::Set(kKeys, static_cast<int32_t>(so_far.begins[query] - chunk.first_key));
    const auto end = hn::Set(
        kKeys, static_cast<int32_t>(std::min(so_far.ends[query] - chunk.first_key, chunk.keys)));
    const V earlier = hn::Set(kD, so_far.largest[query]);
    V largest = earlier;
    auto keys = hn::Iota(kKeys, 0);
    for (int64_t i = 0; i < chunk.keys; i += kLanes, keys = hn::Add(keys, hn::Set(kKeys, kLanes))) {
      const V v = hide_unseen(hn::Mul(hn::LoadU(kD, row + i), scale), keys, begin, end);
      hn::StoreU(v, kD, row + i);
      largest = hn::Max(largest, v);
    }
    so_far.largest[query] = hn::GetLane(hn::MaxOfLanes(kD, largest));
    const V offset = offset_for(hn::Set(kD, so_far.largest[query]));
    const V kept = hn::Mul(hn::Set(kD, so_far.totals[query]), weight_of(hn::Sub(earlier, offset)));
    so_far.totals[query] =
        hn::GetLane(kept) + sum_of_lanes(kD, exponentiate(row, vectors, kLanes, offset));
    const V inverse = inverse_of(hn::Set(kD, so_far.totals[query]));
    scale_vectors(row, vectors, kLanes, inverse);
    scale_vectors(results.first + query * results.stride, results.stride / kLanes, kLanes,
                  hn::Mul(kept, inverse));
  }
}

// Scales a vector of columns and hides what they do not see.
HWY_INLINE void bound_columns(float* column, int64_t stride, const Chunk& chunk,
                              hn::Vec<Keys> begins, hn::Vec<Keys> ends) {
  const V scale = hn::Set(kD, chunk.scale);
  auto key = hn::Set(kKeys, static_cast<int32_t>(chunk.first_key));
  for (int64_t left = chunk.keys; left > 0; --left, column += stride) {
    hn::StoreU(hide_unseen(hn::Mul(hn::LoadU(kD, column), scale), key, begins, ends), kD, column);
    key = hn::Add(key, hn::Set(kKeys, 1));
  }
}

HWY_INLINE V largest_in_columns(const float* column, int64_t count, int64_t stride, V earlier) {
  V even = earlier;
  V odd = hn::LoadU(kD, column + (count - 1) * stride);
  for (int64_t i = 0; i + 1 < count; i += 2) {
    even = hn::Max(even, hn::LoadU(kD, column + i * stride));
    odd = hn::Max(odd, hn::LoadU(kD, column + (i + 1) * stride));
  }
  return hn::Max(even, odd);
}

void weigh_columns(const Block& scores, int64_t queries, const Chunk& chunk, bool is_cut,
                   const Softmaxes& so_far, const Block& results) {
  for (int64_t first = 0; first < queries; first += kLanes) {
    float* const column = scores.first + first;
    if (is_cut || chunk.scale != 1) {
      bound_columns(column, scores.stride, chunk, hn::LoadU(kKeys, so_far.begins + first),
                    hn::LoadU(kKeys, so_far.ends + first));
    }
    const V earlier = hn::LoadU(kD, so_far.largest + first);
    const V largest = largest_in_columns(column, chunk.keys, scores.stride, earlier);
    const V offset = offset_for(largest);
    const V kept =
        hn::Mul(hn::LoadU(kD, so_far.totals + first), weight_of(hn::Sub(earlier, offset)));
    const V total = hn::Add(kept, exponentiate(column, chunk.keys, scores.stride, offset));
    hn::StoreU(largest, kD, so_far.largest + first);
    hn::StoreU(total, kD, so_far.totals + first);
    const V inverse = inverse_of(total);
    scale_vectors(column, chunk.keys, scores.stride, inverse);
    scale_vectors(results.first + first, results.rows, results.stride, hn::Mul(kept, inverse));
  }
}

const attention::Loops& attention_loops() {
  static constexpr attention::Loops kLoops = {
      kLanes,     casts::kHasF16Instructions, copy_rows,    multiply_rows<ScoreTiles>,
      weigh_rows, multiply_rows<ValueTiles>,  weigh_columns};
  return kLoops;
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu::attention {

const Loops& loops_for(Simd simd) { return WEFT_FOR_SIMD(simd, attention_loops)(); }

}  // namespace weft::cpu::attention
#endif
