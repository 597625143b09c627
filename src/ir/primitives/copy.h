// The strided copy that all movement and every change of layout become.
#pragma once

#include <vector>

#include "src/ir/primitives/facts.h"

namespace weft {

struct CopyLoop {
  int64_t count = 1;
  int64_t source_stride = 0;  // in elements; any sign
  int64_t target_stride = 0;  // positive
};
// A nest of loops, outermost first, that copies from one input. Loops are sorted by falling target
// stride, merged where possible, and longer than 1; there are at most kMaxLoops, and perhaps none.
struct CopyRegion {
  static constexpr int kMaxLoops = 2 * kMaxRank;
  int input = 0;
  int64_t source_offset = 0;  // in elements from the operand's index 0; any sign
  int64_t target_offset = 0;
  std::vector<CopyLoop> loops;
};
// Moves bits of any dtype. The regions never overlap in the output, and on the CPU may leave
// parts of it as they are.
struct Copy {
  static constexpr const char* kName = "copy";
  std::vector<CopyRegion> regions;
};

// Sorts and merges the loops as CopyRegion demands, and appends the region unless it is empty.
void add_region(Copy& copy, CopyRegion region);
// The copy between two layouts of one shape.
Copy relayout_copy(const TensorDesc& source, const TensorDesc& target);

using CopyFamily = Family<Copy>;

}  // namespace weft
