#include "src/cpu/movement/transposer.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/cpu/movement/transposer.cc"
#include <hwy/foreach_target.h>

#include "src/cpu/rows/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace weft::cpu::HWY_NAMESPACE {
namespace {

using namespace rows;

// Dealing a square's elements out to two halves, once for each bit of an index, transposes it.
template <int kRounds>
HWY_INLINE void deal_out([[maybe_unused]] V (&square)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  if constexpr (kRounds > 0) {
    V dealt[kLanes];
#pragma GCC unroll 16
    for (int i = 0; i < kLanes / 2; ++i) {
      dealt[i] = hn::ConcatEven(kD, square[2 * i + 1], square[2 * i]);
      dealt[kLanes / 2 + i] = hn::ConcatOdd(kD, square[2 * i + 1], square[2 * i]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) square[i] = dealt[i];
    deal_out<kRounds - 1>(square);
  }
#endif
}

HWY_NOINLINE void transpose_square(const float* source, int64_t source_stride, float* target,
                                   int64_t target_stride) {
  V square[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i, source += source_stride) square[i] = hn::LoadU(kD, source);
  deal_out<std::countr_zero(uint64_t{kLanes})>(square);
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i, target += target_stride) hn::StoreU(square[i], kD, target);
}

// The last square steps back to end at the edge. Only a side shorter than a vector needs a buffer.
void transpose(const float* source, int64_t source_stride, int64_t rows, int64_t columns,
               float* target, int64_t target_stride) {
  const int64_t height = std::min(rows, kLanes);
  const int64_t width = std::min(columns, kLanes);
  for (int64_t next_row = 0; next_row < rows; next_row += kLanes) {
    for (int64_t next_column = 0; next_column < columns; next_column += kLanes) {
      const int64_t row = std::min(next_row, rows - height);
      const int64_t column = std::min(next_column, columns - width);
      const float* const from = source + row * source_stride + column;
      float* const to = target + column * target_stride + row;
      if (height == kLanes && width == kLanes) {
        transpose_square(from, source_stride, to, target_stride);
        continue;
      }
      HWY_ALIGN float square[kLanes * kLanes];
      for (int64_t i = 0; i < kLanes; ++i) {
        hn::Store(load(from + std::min(i, height - 1) * source_stride, width), kD,
                  square + i * kLanes);
      }
      transpose_square(square, kLanes, square, kLanes);
      for (int64_t i = 0; i < width; ++i) {
        store(hn::Load(kD, square + i * kLanes), to + i * target_stride, height);
      }
    }
  }
}

}  // namespace
}  // namespace weft::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace weft::cpu {

Transposer transposer_for(Simd simd) { return WEFT_FOR_SIMD(simd, transpose); }

}  // namespace weft::cpu
#endif
