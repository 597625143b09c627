// The optimisations, in the order that they run. Each leaves no dead nodes. None changes a result,
// beyond the rounding of sums and of 16-bit intermediates; in a quantised layer, that rounding can
// decide a step.
#pragma once

#include <optional>

#include "src/compiler/graph.h"

namespace weft {

// Finds GELU, layer norm and attention among the plain ops, for the CPU's kernels.
Graph recognize_layers(const Graph& graph, const Engine& engine);
// Local rewrites: merges equal nodes, cancels transposes, and folds pads and block ops into
// convolutions.
Graph simplify(const Graph& graph, const Engine& engine);
// Gives the CPU's 8-bit kernel the products of quantised operands, with the requantising and the
// residual sum that follow them.
Graph recognize_quantized_layers(Graph graph, const Engine& engine);
// Moves scales, biases, residual sums and activations into convolutions and matmuls.
void fuse_epilogues(Graph& graph, const Engine& engine);
// Joins chains of elementwise ops into single programs.
void fuse_elementwise(Graph& graph);
// Joins convolutions and pools whose intermediates would outgrow a cache of this size.
void fuse_chains(Graph& graph, int64_t cache_bytes);
// On request: keeps large activations and weights as f16, for a device that can_store_half.
void store_half(Graph& graph);

// The one instruction of a node that is an unfused elementwise op; otherwise null.
const Instruction* single_instruction(const Node& node);
// The value of a constant that holds one element.
std::optional<double> scalar_constant(GraphBuilder& b, const Value& value);

}  // namespace weft
