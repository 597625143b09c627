// From a graph to an executable: optimise, assign layouts, pack weights, plan memory.
#pragma once

#include "src/compiler/executable.h"
#include "src/compiler/graph.h"
#include "src/compiler/weight_cache.h"

namespace weft {

struct CompileOptions {
  bool optimize = true;
  bool direct_convolution = false;
  bool half_storage = false;
};

Executable compile(Graph graph, const Engine& engine, const CompileOptions& options,
                   WeightCache& weights);

// The part of `compile` that follows optimisation.
Executable schedule(const Graph& graph, const Engine& engine, WeightCache& weights);

}  // namespace weft
