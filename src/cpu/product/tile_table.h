// The table of tiles: for each kind of operands, the loops that can multiply them on a target, and
// what they cost. Kernels choose from it, and tests and benchmarks go through it.
#pragma once

#include <array>
#include <variant>

#include "src/cpu/integer/routines.h"
#include "src/cpu/product/narrow.h"

namespace weft::cpu::dense {

// What a product can offer its tiles. A row of the table needs all that it names.
enum TileOperands : uint32_t {
  kFloatRows = 1 << 0,
  kRoundedRows = 1 << 1,  // they may be rounded to 8 bits
  kByteImages = 1 << 2,
  kDepthwiseByteImages = 1 << 3,
  kScaledRows = 1 << 13,  // and weights, to 16 bits

  kF32Weights = 1 << 4,
  kF16Weights = 1 << 5,
  kBF16Weights = 1 << 6,
  kNarrowWeights = 1 << 7,  // of any form that can be widened into scratch
  kCodes = 1 << 8,          // that are their own levels, for a depth of whole words
  kStepTable = 1 << 9,      // codes with WeightForm::steps, for a depth of whole words
  kCodes2 = 1 << 10,        // in runs, with whole zeros
  kCodes4 = 1 << 11,
  kCodes8 = 1 << 12,
  kLittleExcess = 1 << 14,  // see integer/excess.h
};

// What a CPU adds to its target. Each includes the one before it.
enum class Extension : uint8_t { kNone, kDot, kMatrix };

struct TileRow {
  const char* name;
  uint32_t operands;
  Extension needs;
  // Instructions for a vector of weights: to get it ready for a tile of `tile_rows` rows, and then
  // for each row. A tile of 0 rows gets it ready once for all.
  double weight_cost;
  int64_t tile_rows;
  double row_cost;
  std::variant<const TileSet*, CodeTiles, const integer::Tiles*> tiles;
  bool runs = true;  // on this machine
};

struct TileTable {
  explicit TileTable(Simd simd);
  // For tests, which emulate dot products.
  TileTable(Simd simd, const integer::Routines& bytes, Extension available);

  // The cheapest that runs, for a product of this many rows; null if none takes these operands.
  const TileRow* best(uint32_t operands, int64_t product_rows) const;

  std::array<TileRow, 19> rows;
};

}  // namespace weft::cpu::dense
