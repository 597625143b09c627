// From an optimised graph to an executable for one set of shapes. This holds the choices that only
// affect speed.
#pragma once

#include "src/exec/executable.h"
#include "src/passes/optimize.h"

namespace weft {

// An output that is an input with more rows after it, as a decoder's cache is.
struct Extension {
  size_t output = 0;
  size_t input = 0;
  int axis = 0;

  friend bool operator==(const Extension&, const Extension&) = default;
};
std::vector<Extension> find_extensions(const Graph& graph);

// What one executable is for.
struct Arrangement {
  std::vector<int64_t> formula_values;
  std::vector<TensorDesc> inputs;
  // These outputs are not bound. Their new rows go behind the input's, where there must be room.
  std::vector<Extension> in_place;
};

Executable bind(Graph graph, const Arrangement& arrangement, const Engine& engine,
                const CompileOptions& options, WeightCache& weights);

}  // namespace weft
