// A model's own shape arithmetic, done on formulas.
#pragma once

#include <optional>

#include "src/passes/graph.h"

namespace weft {

// The result of a primitive whose operands are Sizes and small constants of integers. Nothing if it
// has others, or if formulas cannot say what it does.
std::optional<Sizes> fold_sizes(GraphBuilder& b, const Primitive& op, Operands inputs,
                                const ValueType& output);

}  // namespace weft
