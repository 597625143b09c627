// Measures what inlining a model's functions would make, without making it. A few functions that
// each call the next one twice stand for billions of nodes.
#pragma once

#include "src/onnx/proto/model_proto.h"

namespace weft::onnx {

// Fails with Code::kLimit if the result would have too many nodes or bytes, or nest too deeply.
void check_expansion(const ModelProto& model);

}  // namespace weft::onnx
