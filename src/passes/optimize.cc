#include "src/passes/optimize.h"

#include "src/passes/passes.h"

namespace weft {
namespace {

void forbid_fast_convolution(Graph& graph) {
  const auto forbid = []<class Op>(Op& op) {
    if constexpr (std::is_base_of_v<ConvGeometry, Op>) op.direct_only = true;
  };
  for (Node& node : graph.nodes) std::visit(forbid, node.op);
}

}  // namespace

Graph optimize(Graph graph, const Engine& engine, const CompileOptions& options,
               WeightCache& weights) {
  remove_dead_nodes(graph);
  if (!engine.device.is_host()) spell_out_batch_norm(graph, engine);
  if (options.direct_convolution) forbid_fast_convolution(graph);
  if (options.optimize) {
    if (engine.device.is_host()) graph = recognize_layers(graph, engine);
    graph = simplify(graph, engine, weights);
    if (engine.device.is_host()) graph = recognize_quantized_layers(std::move(graph), engine);
    fuse_epilogues(graph, engine, weights);
    fuse_batch_norm(graph);
    fuse_elementwise(graph);
    hoist_updates(graph);
  }
  if (options.half_storage && engine.device.can_store_half()) store_half(graph);
  return graph;
}

}  // namespace weft
