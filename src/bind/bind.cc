#include "src/bind/bind.h"

#include "src/core/parts.h"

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

// A WriteRows works in place if it is told the lengths.
void write_in_place(Graph& graph, ValueId result, Device& host) {
  if (graph.values[result].producer < 0) return;
  Node& node = graph.nodes[graph.values[result].producer];
  const auto* write = std::get_if<WriteRows>(&node.op);
  if (write == nullptr || node.inputs.size() > 3) return;
  const Sizes lengths{{graph.values[node.inputs[0]].type.dims[write->axis],
                       graph.values[result].type.dims[write->axis]}};
  const ValueType type{DType::kI64, {2}};
  node.inputs.push_back(static_cast<ValueId>(graph.values.size()));
  graph.values.push_back({type, make_constant(source_values(host, lengths, type.row_major()))});
}

}  // namespace

std::vector<Extension> find_extensions(const Graph& graph) {
  const std::vector<int> users = count_users(graph);
  std::vector<Extension> found;
  for (size_t output = 0; output < graph.outputs.size(); ++output) {
    ValueId source = graph.outputs[output];
    int axis = 0;
    if (const Node* node = graph.producer(source)) {
      const auto* concat = std::get_if<Concat>(&node->op);
      const auto* write = std::get_if<WriteRows>(&node->op);
      // Any other reader would have to see the rows that are replaced.
      if (concat == nullptr && (write == nullptr || users[node->inputs[0]] > 1)) continue;
      source = node->inputs[0];
      axis = concat != nullptr ? concat->axis : write->axis;
      if (write != nullptr && std::ranges::count(node->inputs, source) > 1) continue;
    }
    const std::optional<size_t> input = graph.input_index(source);
    if (input && graph.values[source].type.rank() > 0) found.push_back({output, *input, axis});
  }
  return found;
}

Executable bind(Graph graph, const Arrangement& arrangement, const Engine& engine,
                const CompileOptions& options, WeightCache& weights) {
  put_in_numbers(graph, arrangement.formula_values, engine.host);
  for (const Extension& extension : arrangement.in_place) {
    write_in_place(graph, graph.outputs[extension.output], engine.host);
  }
  const int64_t cache_bytes = engine.device.band_cache_bytes();
  if (builds("conv") && options.optimize && cache_bytes > 0) fuse_chains(graph, cache_bytes);
  return schedule(graph, arrangement, engine, weights);
}

}  // namespace weft
