// The defaults of the training options, which a build without training has too.
#include <weft/train.h>

#include "capi/guard.h"
#include "src/train/optimizer.h"

using namespace weft;
using namespace weft::capi;

void weft_batch_norm_options_init(weft_batch_norm_options* options, size_t struct_size) {
  init_options(options, struct_size, {.axis = -1, .momentum = 0.1F, .epsilon = 1e-5F});
}

void weft_optimizer_options_init(weft_optimizer_options* options, size_t struct_size) {
  const train::OptimizerOptions defaults;
  init_options(options, struct_size,
               {.momentum = defaults.momentum,
                .beta1 = defaults.beta1,
                .beta2 = defaults.beta2,
                .epsilon = defaults.epsilon});
}
