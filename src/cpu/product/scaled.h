// The hot loops of the fast precision, whose products are of 16-bit integers.
//
// A slice of a row, and the same slice of a column of weights, are each scaled to a fixed length
// and rounded. By Cauchy and Schwarz no sum of their products then passes the product of those
// lengths, which fits in 32 bits. A word holds two adjacent channels. A panel is a row with each
// column's f32 scale, and then its rows of words.
#pragma once

#include "src/cpu/product/product.h"

namespace weft::cpu::dense {

#if defined(__x86_64__) || defined(__i386__)
inline constexpr bool kHasScaledTiles = true;
#else
inline constexpr bool kHasScaledTiles = false;
#endif

// More channels would leave fewer bits for each.
inline constexpr int64_t kMaxScaledSlice = 1024;
// Slices start at multiples of this, and a scaled row has room up to the next.
inline constexpr int64_t kScaledUnit = 32;

inline constexpr int32_t kHasInfinity = INT32_MIN;  // as a scale it is -0

struct ScaledRoutines {
  // Their A is of words, and Product::a_scale leads from a row to its scale. They are empty where
  // the target multiplies f32 as quickly.
  TileSet dot;
  TileSet paired;  // the same without a dot product

  // Writes each row's words, and its scale at `scale_offset` from them. A row with a NaN gets zeros
  // and a scale of NaN, and otherwise one with an infinity zeros and kHasInfinity. True if any
  // does.
  bool (*scale_rows)(const FloatRows& values, int32_t* words, int64_t stride,
                     int64_t scale_offset) = nullptr;
  // Of an f32 panel. False if a weight is not finite, or a column too long to be scaled.
  // Only a zero becomes zero, so that an infinity times a weight keeps its meaning.
  bool (*scale_panel)(const float* weights, int64_t rows, int64_t width, int32_t* panel) = nullptr;
};

const ScaledRoutines& scaled_routines(Simd simd);

}  // namespace weft::cpu::dense
