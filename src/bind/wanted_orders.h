// Layouts flow forwards, but a copy that has to be made anyway may as well suit what follows it.
#pragma once

#include <map>

#include "src/passes/graph.h"

namespace weft {

// For each value of rank 4 that reaches a convolution or a pool through transposes and nodes that
// keep its order of axes: the order in which that takes it.
std::map<ValueId, Dims> find_wanted_orders(const Graph& graph);

}  // namespace weft
