// Turns a model's graph into a program: resolves names, inlines local functions, makes subgraphs
// programs of their own, and applies each node's rule.
#pragma once

#include <span>
#include <string>

#include "src/ir/program.h"
#include "src/onnx/model_proto.h"

namespace weft::onnx {

// `output_names`, if there are any, take the place of the graph's outputs. Only the nodes that the
// outputs need are looked at. A refusal lists every op among them that has no rule.
Program import_graph(const ModelProto& model, TensorStore& tensors,
                     std::span<const std::string> output_names);

}  // namespace weft::onnx
