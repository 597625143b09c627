// Runs the passes over a graph, once for all shapes that pass its guards.
#pragma once

#include "src/exec/weight_cache.h"
#include "src/passes/graph.h"

namespace weft {

enum class Precision : uint8_t { kDefault, kExact, kFast };  // as weft_precision

struct CompileOptions {
  bool optimize = true;
  bool direct_convolution = false;
  bool half_storage = false;
  Precision precision = Precision::kDefault;
};

Graph optimize(Graph graph, const Engine& engine, const CompileOptions& options,
               WeightCache& weights);

}  // namespace weft
