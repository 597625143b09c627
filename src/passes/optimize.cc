#include "src/passes/optimize.h"

#include "src/core/parts.h"

#include <algorithm>

#include "src/ir/visit.h"
#include "src/ops/decompose.h"
#include "src/passes/narrow_caches.h"
#include "src/passes/passes.h"
#include "src/passes/rebuild.h"

namespace weft {
namespace {

void forbid_fast_convolution(Graph& graph) {
  const auto forbid = []<class Op>(Op& op) {
    if constexpr (std::is_base_of_v<ConvGeometry, Op>) op.direct_only = true;
  };
  for (Node& node : graph.nodes) visit_kind(forbid, node.op);
}

void set_precision(Graph& graph, Precision precision) {
  const bool is_fast = precision == Precision::kFast;
  for (Node& node : graph.nodes) {
    if (auto* conv = std::get_if<Conv>(&node.op)) conv->is_fast = is_fast;
    if (auto* product = std::get_if<MatMul>(&node.op)) {
      product->is_fast = is_fast;
      product->may_round_input &= precision != Precision::kExact;
    }
  }
}

void decompose_unsupported(Graph& graph, const Engine& engine) {
  const auto is_supported = [&](const Node& node) {
    return node.inputs.empty() ||
           engine.device.supports(node.op, graph.values[node.inputs[0]].type);
  };
  if (std::ranges::all_of(graph.nodes, is_supported)) return;
  graph =
      replace_nodes(graph, engine, [&](Builder& b, const Node& node, std::span<const Value> in) {
        return is_supported(node)
                   ? std::vector<Value>()
                   : ops::decompose(b, node.op, in, graph.values[node.outputs[0]].type);
      });
}

}  // namespace

Graph optimize(Graph graph, const Engine& engine, const CompileOptions& options,
               WeightCache& weights) {
  remove_dead_nodes(graph);
  if (builds("attention")) narrow_caches(graph, engine);
  if (options.optimize) {
    if (builds("patterns")) graph = recognize_layers(graph, engine);
    if (builds("bytes")) graph = recognize_dynamic_quantization(std::move(graph), engine);
  }
  decompose_unsupported(graph, engine);
  if (options.direct_convolution) forbid_fast_convolution(graph);
  if (options.optimize) {
    graph = simplify(graph, engine, weights);
    if (builds("layers")) hoist_slices(graph, engine);
    if (builds("attention")) absorb_widening(graph, engine);
    if (builds("bytes")) {
      graph = recognize_quantized_layers(std::move(graph), engine);
      graph = tabulate_byte_functions(std::move(graph), engine);
    }
    if (builds("matrices")) graph = keep_weights_narrow(std::move(graph), engine);
    fuse_epilogues(graph, engine, weights, engine.device.extends_convolutions());
    if (builds("conv") && builds("prologues") && engine.device.extends_convolutions())
      fuse_prologues(graph, engine);
    if (builds("gradients")) fuse_batch_norm(graph, engine);
    fuse_elementwise(graph);
    hoist_updates(graph);
  }
  set_precision(graph, options.precision);
  if (builds("opencl") && options.half_storage && engine.device.can_store_half()) store_half(graph);
  return graph;
}

}  // namespace weft
