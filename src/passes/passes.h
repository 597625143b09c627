// The passes, in the order that they run. Each leaves no dead nodes. None changes a result,
// beyond the rounding of sums and of 16-bit intermediates; in a quantised layer, that rounding can
// decide a step.
#pragma once

#include "src/exec/weight_cache.h"
#include "src/passes/graph.h"

namespace weft {

// A matrix with fewer elements stays in a cache, however wide they are.
inline constexpr int64_t kMinNarrowCount = 1 << 14;

// Finds GELU, norms, rotary embedding and attention among the plain ops.
Graph recognize_layers(const Graph& graph, const Engine& engine);
// Finds DynamicQuantize, for a device that supports it.
Graph recognize_dynamic_quantization(Graph graph, const Engine& engine);
// Local rewrites: merges equal nodes, cancels transposes, and folds pads and block ops into
// convolutions.
Graph simplify(const Graph& graph, const Engine& engine, WeightCache& weights);
// Where only a slice of a product's or a norm's rows is read, computes only those.
void hoist_slices(Graph& graph, const Engine& engine);
// Gives a device's 8-bit kernel the products of quantised operands, with the requantising and the
// residual sum that follow them.
Graph recognize_quantized_layers(Graph graph, const Engine& engine);
// Makes a table of what lies between 8-bit values and is a function of one of them.
Graph tabulate_byte_functions(Graph graph, const Engine& engine);
// Leaves the 8-bit and narrower weights of the other products encoded, and gives a tied embedding
// the matrix of its product.
Graph keep_weights_narrow(Graph graph, const Engine& engine);
// Moves scales, biases, residual sums and activations into convolutions and matmuls; and for
// `extended` convolutions, also PReLU, and all of these into transposed ones.
void fuse_epilogues(Graph& graph, const Engine& engine, WeightCache& weights, bool extended);
// Gives extended pointwise convolutions the scaling of channels that precedes them.
void fuse_prologues(Graph& graph, const Engine& engine);
// Moves residual sums and ReLUs into BatchNorm, and a ReLU's gradient into BatchNormGrad. Where y
// is then only a pass over x away, the backward pass works it out again and does not keep it.
void fuse_batch_norm(Graph& graph, const Engine& engine);
// Joins chains of elementwise ops into single programs.
void fuse_elementwise(Graph& graph);
// Joins convolutions and pools whose intermediates would outgrow a cache of this size.
void fuse_chains(Graph& graph, int64_t cache_bytes);
// Moves each elementwise node that writes an output to just after its operands. So an optimiser
// uses a gradient while it is in the cache, and frees it at once.
void hoist_updates(Graph& graph);
// On request: keeps large activations and weights as f16, for a device that can_store_half.
void store_half(Graph& graph);

}  // namespace weft
