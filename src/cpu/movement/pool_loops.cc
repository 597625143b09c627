// Each window is clipped to the image once, and then reduced for a few vectors of channels at a
// time. A gradient's thread owns a band of input rows: it visits every window that reaches them, in
// the same order as any other cut would, and adds only to its own rows.
#include "src/cpu/movement/pool_loops.h"

#include "src/core/parts.h"

#include <algorithm>
#include <cstring>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/movement/pool_loops.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

constexpr int kBlockVectors = 4;

// A clipped window. Offsets and steps count elements of the input.
struct Patch {
  int64_t offset;
  int64_t rows;
  int64_t row_step;
  int64_t columns;
  int64_t column_step;
  double divisor;
};

HWY_INLINE Patch patch_of(const PoolShape& shape, int64_t image, const WindowTaps& rows,
                          const WindowTaps& columns) {
  const int64_t row_length = shape.width.input * shape.channels;
  // A dilation beyond the image leaves one tap, and must not overflow a step.
  return {(image * shape.height.input + rows.first) * row_length + columns.first * shape.channels,
          rows.count,
          std::min(shape.height.dilation, shape.height.input) * row_length,
          columns.count,
          std::min(shape.width.dilation, shape.width.input) * shape.channels,
          static_cast<double>(rows.counted) * static_cast<double>(columns.counted)};
}

// Fills `results` for kVectors vectors of channels, each of `lanes` lanes.
template <PoolKind kKind, int kVectors, class D, class T = hn::TFromD<D>>
HWY_INLINE void reduce_patch(D d, const T* x, const Patch& patch, size_t lanes,
                             hn::Vec<D>* results) {
  using Limits = std::numeric_limits<T>;
  constexpr T kLowest = Limits::is_integer ? Limits::lowest() : -Limits::infinity();
  constexpr T kIdentity = kKind == PoolKind::kMax ? kLowest : 0;
#pragma GCC unroll 4
  for (int i = 0; i < kVectors; ++i) results[i] = hn::Set(d, kIdentity);
  for (int64_t row = 0; row < patch.rows; ++row) {
    for (int64_t column = 0; column < patch.columns; ++column) {
      const T* tap = x + row * patch.row_step + column * patch.column_step;
#pragma GCC unroll 4
      for (int i = 0; i < kVectors; ++i) {
        const auto value = load_partial(d, tap + i * kLanesOf<D>, lanes);
        if constexpr (Limits::is_integer) {
          results[i] = hn::Max(results[i], value);
        } else if constexpr (kKind == PoolKind::kMax) {
          // A mask of all ones is itself a NaN.
          results[i] = hn::Or(at_least(results[i], value), hn::VecFromMask(d, hn::IsNaN(value)));
        } else {
          results[i] = hn::Add(results[i], value);
        }
      }
    }
  }
}

template <PoolKind kKind, int kVectors, class D, class T = hn::TFromD<D>>
HWY_INLINE void pool_channels(D d, const T* x, const Patch& patch, size_t lanes, T* y) {
  hn::Vec<D> results[kVectors];
  reduce_patch<kKind, kVectors>(d, x, patch, lanes, results);
#pragma GCC unroll 4
  for (int i = 0; i < kVectors; ++i) {
    if constexpr (kKind == PoolKind::kAverage) {
      results[i] = divide(results[i], hn::Set(d, static_cast<T>(patch.divisor)));
    }
    store_partial(results[i], d, y + i * kLanesOf<D>, lanes);
  }
}

template <PoolKind kKind, class T>
void pool_pixels(const PoolShape& shape, const PoolOperands& operands, int64_t begin, int64_t end) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kLanes = kLanesOf<decltype(d)>;
  const int64_t channels = shape.channels;
  const int64_t width = shape.width.output;
  for (int64_t line = begin / width; line * width < end; ++line) {
    const int64_t image = line / shape.height.output;
    const WindowTaps rows = shape.height.taps_of(line % shape.height.output);
    const int64_t line_end = std::min(end, (line + 1) * width);
    for (int64_t pixel = std::max(begin, line * width); pixel < line_end; ++pixel) {
      const Patch patch = patch_of(shape, image, rows, shape.width.taps_of(pixel - line * width));
      const T* x = static_cast<const T*>(operands.x) + patch.offset;
      T* y = static_cast<T*>(operands.target) + pixel * channels;
      int64_t c = 0;
      for (; sizeof(T) > 1 && c + kBlockVectors * kLanes <= channels; c += kBlockVectors * kLanes) {
        pool_channels<kKind, kBlockVectors>(d, x + c, patch, kLanes, y + c);
      }
      for (; c < channels; c += kLanes) {
        pool_channels<kKind, 1>(d, x + c, patch, channels - c, y + c);
      }
    }
  }
}

// The rows [first, end) of a patch that belong to this thread.
struct OwnedRows {
  int64_t first;
  int64_t end;
};

// Adds dy to the first tap that is the maximum, or NaN; or its share to every tap of an average.
template <PoolKind kKind, int kVectors, class D, class T = hn::TFromD<D>>
HWY_INLINE void spread_channels(D d, const PoolOperands& operands, const T* dy, const Patch& patch,
                                int64_t channel, OwnedRows owned, size_t lanes) {
  constexpr bool kIsMax = kKind == PoolKind::kMax;
  const T* x = kIsMax ? static_cast<const T*>(operands.x) + patch.offset + channel : nullptr;
  T* dx = static_cast<T*>(operands.target) + patch.offset + channel;
  hn::Vec<D> largest[kVectors];
  hn::Vec<D> unspent[kVectors];
  if constexpr (kIsMax) reduce_patch<kKind, kVectors>(d, x, patch, lanes, largest);
#pragma GCC unroll 4
  for (int i = 0; i < kVectors; ++i) {
    unspent[i] = load_partial(d, dy + channel + i * kLanesOf<D>, lanes);
    if constexpr (!kIsMax) {
      unspent[i] = divide(unspent[i], hn::Set(d, static_cast<T>(patch.divisor)));
    }
  }
  for (int64_t row = kIsMax ? 0 : owned.first; row < owned.end; ++row) {
    for (int64_t column = 0; column < patch.columns; ++column) {
#pragma GCC unroll 4
      for (int i = 0; i < kVectors; ++i) {
        const int64_t at = row * patch.row_step + column * patch.column_step + i * kLanesOf<D>;
        auto share = unspent[i];
        if constexpr (kIsMax) {
          const auto value = load_partial(d, x + at, lanes);
          const auto wins = hn::Or(hn::Eq(value, largest[i]), hn::IsNaN(value));
          share = hn::IfThenElseZero(wins, share);
          unspent[i] = hn::IfThenZeroElse(wins, unspent[i]);
          if (row < owned.first) continue;
        }
        store_partial(hn::Add(load_partial(d, dx + at, lanes), share), d, dx + at, lanes);
      }
    }
  }
}

template <PoolKind kKind, class T>
void spread_line(const PoolShape& shape, const PoolOperands& operands, int64_t image, int64_t line,
                 const WindowTaps& rows, OwnedRows owned) {
  const hn::ScalableTag<T> d;
  constexpr int64_t kLanes = kLanesOf<decltype(d)>;
  const int64_t channels = shape.channels;
  const T* dy = static_cast<const T*>(operands.dy) +
                (image * shape.height.output + line) * shape.width.output * channels;
  for (int64_t column = 0; column < shape.width.output; ++column, dy += channels) {
    const Patch patch = patch_of(shape, image, rows, shape.width.taps_of(column));
    int64_t c = 0;
    for (; c + kBlockVectors * kLanes <= channels; c += kBlockVectors * kLanes) {
      spread_channels<kKind, kBlockVectors>(d, operands, dy, patch, c, owned, kLanes);
    }
    for (; c < channels; c += kLanes) {
      spread_channels<kKind, 1>(d, operands, dy, patch, c, owned, channels - c);
    }
  }
}

template <PoolKind kKind, class T>
void gradient_rows(const PoolShape& shape, const PoolOperands& operands, int64_t begin,
                   int64_t end) {
  const PoolAxis& height = shape.height;
  const int64_t row_length = shape.width.input * shape.channels;
  for (int64_t image = begin / height.input; image * height.input < end; ++image) {
    const int64_t top = std::max<int64_t>(begin - image * height.input, 0);
    const int64_t bottom = std::min(end - image * height.input, height.input);
    // Rows are cleared just before their first window, while they can stay in the cache.
    int64_t cleared = top;
    const auto clear_up_to = [&](int64_t row) {
      if (row <= cleared) return;
      T* first = static_cast<T*>(operands.target) + (image * height.input + cleared) * row_length;
      std::memset(first, 0, (row - cleared) * row_length * sizeof(T));
      cleared = row;
    };
    const int64_t above = std::max<int64_t>(top + height.pad_before - height.span(), 0);
    for (int64_t line = above / height.stride; line < height.output; ++line) {
      if (line * height.stride - height.pad_before >= bottom) break;
      const WindowTaps rows = height.taps_of(line);
      const OwnedRows owned{height.taps_below(rows.first, top),
                            std::min(height.taps_below(rows.first, bottom), rows.count)};
      if (owned.first >= owned.end) continue;
      clear_up_to(rows.first + (owned.end - 1) * height.dilation + 1);
      spread_line<kKind, T>(shape, operands, image, line, rows, owned);
    }
    clear_up_to(bottom);
  }
}

template <class T>
PoolLoop typed_pool_loop(PoolKind kind, bool is_gradient) {
  if (is_gradient) require_part("gradients");
  if (kind == PoolKind::kMax) {
    return is_gradient ? gradient_rows<PoolKind::kMax, T> : pool_pixels<PoolKind::kMax, T>;
  }
  return is_gradient ? gradient_rows<PoolKind::kAverage, T> : pool_pixels<PoolKind::kAverage, T>;
}

PoolLoop find_pool_loop(DType dtype, PoolKind kind, bool is_gradient) {
  if (kind == PoolKind::kMax && !is_gradient) {
    if (builds("u8") && dtype == DType::kU8) return pool_pixels<PoolKind::kMax, uint8_t>;
    if (builds("i8") && dtype == DType::kI8) return pool_pixels<PoolKind::kMax, int8_t>;
  }
#if HWY_HAVE_FLOAT64
  if (builds("f64") && dtype == DType::kF64) return typed_pool_loop<double>(kind, is_gradient);
#endif
  return dtype == DType::kF32 ? typed_pool_loop<float>(kind, is_gradient) : nullptr;
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

PoolLoop pool_loop(Simd simd, DType dtype, PoolKind kind, bool is_gradient) {
  return WEFT_FOR_SIMD(simd_for(simd, dtype), find_pool_loop)(dtype, kind, is_gradient);
}

}  // namespace weft::cpu
#endif
