// Finds one trace that holds on both sides of each of its guards.
#pragma once

#include "src/onnx/export/trace.h"

namespace weft::onnx::exporting {

// Its guards are dropped. Fails with Code::kUnsupported, naming an op and extents, if there is
// none.
TracePtr general_trace(Subject& subject);

}  // namespace weft::onnx::exporting
