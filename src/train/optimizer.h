// SGD with momentum, and AdamW, as recorded calls. Both follow PyTorch's definitions.
#pragma once

#include "src/runtime/recording.h"

namespace weft::train {

// The values are those of the C API.
enum class Optimizer : uint8_t { kSgd, kAdamW };

struct OptimizerOptions {
  Optimizer optimizer = Optimizer::kSgd;
  double momentum = 0.9;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  double clip_norm = 0;
};

// Records the gradients of `loss` and an update of each trainable variable that it depends on. The
// optimiser's state for variable NAME is added to the set, unless it is there already, as
// weft.momentum/NAME, or as weft.adam_mean/NAME, weft.adam_square/NAME and weft.adam_step/NAME.
void minimize(Recording& recording, const VariableSetPtr& variables, Slot loss, Slot learning_rate,
              const OptimizerOptions& options);

}  // namespace weft::train
