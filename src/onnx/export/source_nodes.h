// Writes a loaded model as the nodes that it was read from, which is right at every extent and
// keeps its control flow. Nodes of old opsets are brought up to the writer's.
#pragma once

#include "src/onnx/export/writer.h"

namespace weft::onnx::exporting {

// True if all its calls came from an ONNX file.
bool is_loaded(const Program& program);
// True if it has an If or a Loop, whose results may be of any rank.
bool has_control_flow(const Program& program);
// True if it, or a subgraph, has a Squeeze without axes, whose rank depends on the extents.
bool squeezes_any_axis(const Program& program);

// Gives the program's outputs. Fails with Code::kUnsupported for a node that newer opsets lack.
std::vector<Ref> write_source_nodes(Writer& writer, const Engine& engine, const Program& program,
                                    std::span<const Ref> inputs);

}  // namespace weft::onnx::exporting
