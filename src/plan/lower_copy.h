// Turns pad, concat and the block ops into the strided copy that back ends implement.
#pragma once

#include <span>

#include "src/ir/primitive.h"

namespace weft {

// For a primitive that is_movement, once the strides of its operands are known.
Copy lower_to_copy(const Primitive& op, std::span<const TensorDesc> inputs,
                   const TensorDesc& output);

}  // namespace weft
