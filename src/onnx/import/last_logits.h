// The option that leaves a language model with the logits of its last position.
#pragma once

#include "src/ir/program.h"

namespace weft::onnx {

// Cuts the output "logits" from [batch, positions, vocabulary] to [batch, 1, vocabulary]. The pass
// hoist_slices then saves the work on the other positions. Fails if there is no such output.
Program with_last_logits(Program program);

}  // namespace weft::onnx
