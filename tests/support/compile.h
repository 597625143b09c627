// Both steps from a graph to an executable, for fixed shapes and row-major inputs.
#pragma once

#include "src/bind/bind.h"

namespace weft::test {

inline Executable compile(const Graph& graph, const Engine& engine, const CompileOptions& options,
                          WeightCache& cache) {
  Arrangement arrangement;
  for (const ValueId id : graph.inputs) {
    arrangement.inputs.push_back(graph.values[id].type.row_major());
  }
  return bind(optimize(graph, engine, options, cache), arrangement, engine, options, cache);
}

}  // namespace weft::test
