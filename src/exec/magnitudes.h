// How large and how small a constant's values are. That decides which rewrites keep them in range.
#pragma once

#include "src/exec/engine.h"
#include "src/ir/constant.h"

namespace weft {

struct Magnitudes {
  double smallest = 0;  // of the normal f32 numbers among them; infinite if there is none
  double largest = 0;   // NaN if a value is
};

// Reads the whole of a float constant that is not empty, perhaps from its file.
Magnitudes magnitudes_of(const Engine& engine, const Constant& constant);

}  // namespace weft
