// Turns a graph whose extents are plain numbers into steps: it assigns layouts, and converts where
// they do not fit.
#pragma once

#include "src/bind/bind.h"

namespace weft {

Executable schedule(const Graph& graph, const Arrangement& arrangement, const Engine& engine,
                    WeightCache& weights);

}  // namespace weft
