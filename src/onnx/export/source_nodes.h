// Writes a loaded model as the nodes that it was read from, which is right at every extent and
// keeps its control flow. Nodes of old opsets are brought up to the writer's.
#pragma once

#include "src/onnx/export/writer.h"

namespace weft::onnx::exporting {

// True if its calls came from an ONNX file.
bool is_loaded(const Program& program);
// True if it has a node whose result's rank may depend on extents or on data.
bool may_change_ranks(const Program& program);

// Gives the program's outputs. Fails with Code::kUnsupported for a node that newer opsets lack.
std::vector<Ref> write_source_nodes(Writer& writer, const Engine& engine, const Program& program,
                                    std::span<const Ref> inputs);

}  // namespace weft::onnx::exporting
