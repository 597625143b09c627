// Writes a model as an ONNX file.
//
// It works on primitives, so every composite op and every imported node is saved without a rule of
// its own. Primitives have static shapes, so the steps are:
//   probes      trace the program at many extents of its dynamic dimensions
//   decompose   rewrite the primitives that ONNX has nothing like
//   net         merge the traces into one graph, in which each number has a value per probe
//   translator  turn that into ONNX nodes; `extents` finds the formula for a number that varies
//   writer      encode them
#pragma once

#include <string>

#include "src/runtime/model.h"

namespace weft::onnx {

// Fails with Code::kUnsupported, naming the op, where it cannot write an equivalent graph.
void export_file(const Model& model, const std::string& path);

}  // namespace weft::onnx
