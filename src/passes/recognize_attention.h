// Finds attention among plain ops.
#pragma once

#include "src/passes/pattern.h"

namespace weft {

// The replacement of an f32 value that attention gives, spelled out or as the primitive; otherwise
// absent.
Value match_attention(const Rewriter& p, ValueId y);

}  // namespace weft
