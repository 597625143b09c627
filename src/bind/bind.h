// From an optimised graph to an executable for one set of shapes. This holds the choices that only
// affect speed.
#pragma once

#include "src/exec/executable.h"
#include "src/passes/optimize.h"

namespace weft {

// An output that is an input with rows added or replaced, as a decoder's cache is, or just that
// input.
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
  // These outputs are not bound. Their new rows go into the input, behind which there must be room.
  std::vector<Extension> in_place;
  // One for each output, or none if all are row-major.
  std::vector<Dims> output_strides;
};

Executable bind(Graph graph, const Arrangement& arrangement, const Engine& engine,
                const CompileOptions& options, WeightCache& weights);

}  // namespace weft
