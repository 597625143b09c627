// The inner loops of the Copy kernel. Each moves one block of rows by columns, and all strides here
// count bytes. None writes a byte outside its block.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "src/cpu/simd.h"
#include "src/ir/primitive.h"

namespace weft::cpu {

// The width of the vectors that shuffles and transpositions use on every target.
inline constexpr int64_t kShuffleBytes = 16;

struct CopyBlock {
  const std::byte* source;
  std::byte* target;
  CopyLoop rows;
  CopyLoop columns;
};

// Makes one target vector by picking bytes from a few source vectors, the taps.
struct ShuffleTaps {
  static constexpr int kMax = 6;
  static constexpr uint8_t kNoPick = 0x80;
  int count = 0;
  std::array<int64_t, kMax> offsets;
  std::array<std::array<uint8_t, kShuffleBytes>, kMax> picks;
};

// A step makes as many whole columns as fit in a vector, and the next step overwrites the rest of
// that vector. The last vector of a row has taps of its own, counted from the last column.
struct Shuffle {
  static constexpr int kMaxStepTaps = 4;
  int64_t step_columns = 0;
  ShuffleTaps step;
  ShuffleTaps last;
};

// `unit_bytes` is the size of what lies at each row and column.
using UnitLoop = void (*)(const CopyBlock& block, int64_t unit_bytes);

// All but `move` need columns that are adjacent in the target, and are null on a target without
// vectors.
struct CopyLoops {
  // Any unit and any strides.
  UnitLoop move = nullptr;
  // Units of 1, 2, 4 or 8 bytes, and one source unit for a whole row.
  UnitLoop fill = nullptr;
  // Units of 1, 2, 4 or 8 bytes, rows adjacent in the source, and at least a vector each way.
  UnitLoop transpose = nullptr;
  // Rows of at least a vector. It may read up to a vector past a byte that it needs, in the
  // direction of the columns' source stride.
  void (*shuffle)(const CopyBlock& block, const Shuffle& shuffle) = nullptr;
};

const CopyLoops& copy_loops(Simd simd);

}  // namespace weft::cpu
