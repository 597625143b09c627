#include "src/bind/bind.h"

#include <algorithm>

#include "src/bind/schedule.h"
#include "src/exec/eager.h"
#include "src/passes/passes.h"
#include "src/shape/formula.h"

namespace weft {
namespace {

// Afterwards no extent has a formula, and the sources are constants.
void put_in_numbers(Graph& graph, std::span<const int64_t> values, Device& host) {
  const auto put_in = [&](Extent& extent) { extent = Formulas::value_of(extent, values); };
  for (GraphValue& value : graph.values) std::ranges::for_each(value.type.dims, put_in);
  for (Node& node : graph.nodes) {
    for_each_extent(node.op, put_in);
    if (!is_source(node.op)) continue;
    GraphValue& value = graph.values[node.outputs[0]];
    value.constant = make_constant(source_values(host, node.op, value.type.row_major()));
    value.producer = -1;
  }
}

}  // namespace

std::vector<Extension> find_extensions(const Graph& graph) {
  std::vector<Extension> found;
  for (size_t output = 0; output < graph.outputs.size(); ++output) {
    const Node* node = graph.producer(graph.outputs[output]);
    const auto* concat = node != nullptr ? std::get_if<Concat>(&node->op) : nullptr;
    if (concat == nullptr) continue;
    if (const std::optional<size_t> input = graph.input_index(node->inputs[0])) {
      found.push_back({output, *input, concat->axis});
    }
  }
  return found;
}

Executable bind(Graph graph, const Arrangement& arrangement, const Engine& engine,
                const CompileOptions& options, WeightCache& weights) {
  put_in_numbers(graph, arrangement.formula_values, engine.host);
  const int64_t cache_bytes = engine.device.band_cache_bytes();
  if (options.optimize && cache_bytes > 0) fuse_chains(graph, cache_bytes);
  return schedule(graph, arrangement, engine, weights);
}

}  // namespace weft
