// The passes for graphs that hold a backward pass. On other graphs they change next to nothing.
#pragma once

#include <vector>

#include "src/compiler/graph.h"
#include "src/core/function_ref.h"

namespace weft {

// The graph with each node replaced by the values that `rule` makes of its inputs. The rule gives
// none for a node that is to stay.
using NodeRule =
    FunctionRef<std::vector<Value>(Builder& b, const Node& node, std::span<const Value> inputs)>;
Graph replace_nodes(const Graph& graph, const Engine& engine, NodeRule rule);

// Replaces the batch-norm primitives by plainer ones, for a device that has no kernels for them.
void spell_out_batch_norm(Graph& graph, const Engine& engine);
// Moves residual sums and ReLUs into BatchNorm, and a ReLU's gradient into BatchNormGrad. Where y
// is then only a pass over x away, the backward pass works it out again and does not keep it.
void fuse_batch_norm(Graph& graph);
// Moves each elementwise node that writes an output to just after its operands. So an optimiser
// uses a gradient while it is in the cache, and frees it at once.
void hoist_updates(Graph& graph);

}  // namespace weft
