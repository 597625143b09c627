// The hot loops of the fast precision, whose products are of 16-bit integers.
//
// A slice of a row, and the same slice of a column of weights, are each scaled to a fixed length
// and rounded. By Cauchy and Schwarz no sum of their products then passes the product of those
// lengths, which fits in 32 bits. A word holds two adjacent channels. A panel is a row with each
// column's f32 scale, and then its rows of words.
#pragma once

#include "src/cpu/product/product.h"

namespace weft::cpu::dense {

// More channels would leave fewer bits for each.
inline constexpr int64_t kMaxScaledSlice = 1024;
// Slices start at multiples of this, and a scaled row has room up to the next.
inline constexpr int64_t kScaledUnit = 32;

struct ScaledRoutines {
  // Their A is of words, and Product::a_scale leads from a row to its scale. They are empty where
  // the target multiplies f32 as quickly.
  TileSet dot;
  TileSet paired;  // the same without a dot product

  // Gives the scale: NaN if a value is, and otherwise infinity if one is infinite. The words are
  // then zeros.
  float (*scale_row)(const float* values, int64_t count, int32_t* words) = nullptr;
  // Of an f32 panel. False if a weight is not finite, or a column too long to be scaled.
  // Only a zero becomes zero, so that an infinity times a weight keeps its meaning.
  bool (*scale_panel)(const float* weights, int64_t rows, int64_t width, int32_t* panel) = nullptr;
};

const ScaledRoutines& scaled_routines(Simd simd);

}  // namespace weft::cpu::dense
