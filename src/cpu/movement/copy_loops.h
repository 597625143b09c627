// The inner loops of the Copy kernel. Each moves one block of rows by columns, and all strides here
// count bytes. None writes a byte outside its block.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "src/cpu/simd.h"
#include "src/ir/primitive.h"

namespace weft::cpu {

// The part of a vector within which every target moves bytes quickly.
inline constexpr int64_t kLaneBytes = 16;
inline constexpr int64_t kLineBytes = 64;

struct CopyBlock {
  const std::byte* source;
  std::byte* target;
  CopyLoop rows;
  CopyLoop columns;
};

// A step makes as many whole columns as fit in three vectors, which colour pixels fill exactly.
// Each vector is picked byte by byte from a few loads of the source, its taps. Bytes stay within a
// lane of kLaneBytes, so a tap has an offset for each lane.
struct Shuffle {
  static constexpr int kVectors = 3;
  static constexpr int kMaxTaps = 4;
  static constexpr int kMaxLanes = 2;
  static constexpr uint8_t kNoPick = 0x80;

  // Where a tap's second lane reads. Unless that is apart from the first, one load serves both.
  enum class Lanes : uint8_t { kApart, kSame, kReversed };

  Lanes lanes;
  int taps;
  int64_t step_columns;
  int64_t offsets[kVectors][kMaxTaps][kMaxLanes];
  uint8_t picks[kVectors][kMaxTaps][kMaxLanes * kLaneBytes];
};

// Deals the units of a contiguous source out to a few rows of the target, the phases, in one pass.
// A lane takes `lane_bytes` for each phase, from as many taps as there are phases.
struct Split {
  static constexpr int kMaxPhases = 4;

  CopyLoop phases;
  int64_t lane_bytes;                                 // 12 or 16
  uint8_t picks[kMaxPhases][kMaxPhases][kLaneBytes];  // by phase, then tap

  // The last tap ends where the lane's source does.
  static constexpr int64_t tap_offset(int64_t tap, int64_t source_bytes) {
    return std::min(tap * kLaneBytes, source_bytes - kLaneBytes);
  }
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
  // `next` leads to the block that follows.
  void (*transpose)(const CopyBlock& block, int64_t unit_bytes, const CopyLoop& next) = nullptr;
  // Rows of at least three vectors. Gives how many columns it did: all, or all but the last.
  int64_t (*shuffle)(const CopyBlock& block, const Shuffle& shuffle) = nullptr;
  // Rows of at least a vector in the target.
  void (*split)(const CopyBlock& block, const Split& split) = nullptr;
  int64_t vector_bytes = 0;  // of those two
};

const CopyLoops& copy_loops(Simd simd);

}  // namespace weft::cpu
