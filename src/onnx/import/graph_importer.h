// Turns a model's graph into a program: resolves names, inlines local functions, makes subgraphs
// programs of their own, and applies each node's rule.
#pragma once

#include "src/onnx/import/import.h"
#include "src/onnx/proto/model_proto.h"

namespace weft::onnx {

// Only the nodes that the outputs need are looked at. A refusal lists every op among them that has
// no rule.
Program import_graph(const ModelProto& model, TensorStore& tensors, const ImportOptions& options);

}  // namespace weft::onnx
