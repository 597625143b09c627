// Brings a strided or broadcast part of an elementwise input into a small dense buffer.
//
// There are vector paths for what images lead to: a repeated row, a repeated column, two to four
// planes that interleave, one channel out of two to four, and a transposition.
#include <algorithm>
#include <cstring>

#include "src/cpu/elementwise/loops.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/elementwise/tile_copy.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

template <class T>
constexpr auto kLanes = static_cast<int64_t>(kLanesOf<hn::ScalableTag<T>>);

// Shuffles are compiled for the elements of images only.
template <class T>
constexpr bool kHasShuffles = !kIsFallbackTarget && (sizeof(T) == 1 || sizeof(T) == 4);

// Copies every kStride-th element, and returns how many it did. The last is never among them,
// because a load reaches past the element that it is for.
template <int kStride, class T>
int64_t pick_channel(const T* source, int64_t count, T* target) {
  const hn::ScalableTag<T> d;
  hn::Vec<decltype(d)> wanted, second, third, fourth;
  int64_t i = 0;
  for (; i + kLanes<T> < count; i += kLanes<T>) {
    if constexpr (kStride == 2) hn::LoadInterleaved2(d, source + 2 * i, wanted, second);
    if constexpr (kStride == 3) hn::LoadInterleaved3(d, source + 3 * i, wanted, second, third);
    if constexpr (kStride == 4) {
      hn::LoadInterleaved4(d, source + 4 * i, wanted, second, third, fourth);
    }
    hn::StoreU(wanted, d, target + i);
  }
  return i;
}

template <class T>
void copy_rows(const Tile tile, const T* source, T* target) {
  const hn::ScalableTag<T> d;
  for (int64_t row = 0; row < tile.rows; ++row, target += tile.columns) {
    const T* const from = source + row * tile.row_stride;
    int64_t i = 0;
    if (tile.column_stride == 1) {
      for (; i < tile.columns; i += kLanes<T>) {
        hn::StoreU(load_partial(d, from + i, static_cast<size_t>(tile.columns - i)), d, target + i);
      }
    } else if constexpr (kHasShuffles<T>) {
      if (tile.column_stride == 2) i = pick_channel<2>(from, tile.columns, target);
      if (tile.column_stride == 3) i = pick_channel<3>(from, tile.columns, target);
      if (tile.column_stride == 4) i = pick_channel<4>(from, tile.columns, target);
    }
    for (; i < tile.columns; ++i) target[i] = from[i * tile.column_stride];
  }
}

// Each row's stores run over into the next row, which then overwrites them.
template <class T>
void repeat_column(const Tile tile, const T* source, T* target) {
  const hn::ScalableTag<T> d;
  for (int64_t row = 0; row < tile.rows; ++row, target += tile.columns) {
    const auto v = hn::Set(d, source[row * tile.row_stride]);
    for (int64_t i = 0; i < tile.columns; i += kLanes<T>) hn::StoreU(v, d, target + i);
  }
}

template <class T>
void repeat_row(const Tile tile, const T* source, T* target) {
  copy_rows({1, tile.columns, 0, tile.column_stride}, source, target);
  const int64_t total = tile.rows * tile.columns;
  for (int64_t done = tile.columns; done < total; done *= 2) {
    std::memcpy(target + done, target,
                static_cast<size_t>(std::min(done, total - done)) * sizeof(T));
  }
}

// The next two are for a row stride of 1. They return how many rows they did.

template <int kPlanes, class T>
int64_t interleave(const Tile tile, const T* source, T* target) {
  const hn::ScalableTag<T> d;
  int64_t row = 0;
  for (; row + kLanes<T> <= tile.rows; row += kLanes<T>) {
    const auto plane = [&](int k)
                           HWY_ATTR { return hn::LoadU(d, source + row + k * tile.column_stride); };
    T* const to = target + row * kPlanes;
    if constexpr (kPlanes == 2) hn::StoreInterleaved2(plane(0), plane(1), d, to);
    if constexpr (kPlanes == 3) hn::StoreInterleaved3(plane(0), plane(1), plane(2), d, to);
    if constexpr (kPlanes == 4) {
      hn::StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), d, to);
    }
  }
  return row;
}

#if HWY_TARGET != HWY_SCALAR
[[maybe_unused]] int64_t transpose(const Tile tile, const uint32_t* source, uint32_t* target) {
  const int64_t rows = tile.rows / 4 * 4;
  for (int64_t next = 0; next < tile.columns; next += 4) {
    const int64_t column = std::min(next, tile.columns - 4);
    for (int64_t row = 0; row < rows; row += 4) {
      transpose_4x4(source + row + column * tile.column_stride, tile.column_stride,
                    target + row * tile.columns + column, tile.columns);
    }
  }
  return rows;
}
#endif

template <class T>
int64_t shuffle_rows(const Tile& tile, const T* source, T* target) {
  if (tile.columns == 2) return interleave<2>(tile, source, target);
  if (tile.columns == 3) return interleave<3>(tile, source, target);
  if (tile.columns == 4) return interleave<4>(tile, source, target);
  if constexpr (sizeof(T) == 4) {
    if (tile.columns > 4 && tile.column_stride != 0) return transpose(tile, source, target);
  }
  return 0;
}

template <class T>
void copy_tile(const Tile& whole, const void* source, void* target) {
  Tile tile = whole;
  const T* from = static_cast<const T*>(source);
  T* to = static_cast<T*>(target);
  if (tile.row_stride == 0 && tile.column_stride != 0) return repeat_row(tile, from, to);
  if constexpr (kHasShuffles<T>) {
    if (tile.row_stride == 1) {
      const int64_t done = shuffle_rows(tile, from, to);
      tile.rows -= done;
      from += done;
      to += done * tile.columns;
    }
  }
  if (tile.column_stride == 0) return repeat_column(tile, from, to);
  copy_rows(tile, from, to);
}

}  // namespace

TileCopy find_tile_copy(int64_t element_bytes) {
  static_assert(HWY_MAX_BYTES <= kTileSlackBytes);
  switch (element_bytes) {
    case 1: return copy_tile<uint8_t>;
    case 2: return copy_tile<uint16_t>;
    case 4: return copy_tile<uint32_t>;
    default: return copy_tile<uint64_t>;
  }
}

}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

TileCopy tile_copy(Simd simd, int64_t element_bytes) {
  return WEFT_FOR_SIMD(simd, find_tile_copy)(element_bytes);
}

}  // namespace weft::cpu
#endif
