// Traces a program at many extents of its dynamic dimensions.
#pragma once

#include "src/ir/program.h"
#include "src/passes/graph.h"

namespace weft::onnx::exporting {

// One simplified and decomposed graph for each probe; a single one if no dimension is dynamic.
// `variables` are constants for the program's last inputs. The graphs have the same kinds of nodes.
std::vector<Graph> trace_probes(const Program& program, const std::vector<Value>& variables,
                                const Engine& engine);

}  // namespace weft::onnx::exporting
