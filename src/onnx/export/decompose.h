// Rewrites the primitives that ONNX has nothing like in terms of those that it has.
#pragma once

#include "src/passes/graph.h"

namespace weft::onnx::exporting {

// Block ops, symmetric pads, most gradients, and each LRN that is not of ONNX's common form.
bool needs_decomposing(const Primitive& op, const ValueType& output);
Graph decompose(const Graph& graph, const Engine& engine);

}  // namespace weft::onnx::exporting
