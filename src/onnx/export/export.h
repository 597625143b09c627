// Writes a model as an ONNX file.
//
// Recorded calls are written from their primitives, so every composite op is saved without a rule
// of its own. The steps are:
//   trace         trace the program, with a formula for each dynamic extent
//   guards        show, by `agreement`, that the trace holds on both sides of each guard
//   decompose     rewrite the primitives that ONNX has nothing like
//   net           decide which constants are stored, and which are computed
//   translator    turn that into ONNX nodes, with `sizes` for the formulas
//   writer        encode them
// A loaded model with dynamic shapes or control flow is not traced: `source_nodes` writes it back.
#pragma once

#include <string>

#include "src/runtime/model.h"

namespace weft::onnx {

// Fails with Code::kUnsupported, naming the op, where it cannot write an equivalent graph.
void export_file(const Model& model, const std::string& path);

}  // namespace weft::onnx
