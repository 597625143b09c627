// Runs the passes over a graph, once for all shapes that pass its guards.
#pragma once

#include "src/exec/weight_cache.h"
#include "src/passes/graph.h"

namespace weft {

struct CompileOptions {
  bool optimize = true;
  bool direct_convolution = false;
  bool half_storage = false;
  bool exact_arithmetic = false;
};

Graph optimize(Graph graph, const Engine& engine, const CompileOptions& options,
               WeightCache& weights);

}  // namespace weft
