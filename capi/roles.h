// What weft_value_info.role says of each of a model's inputs and outputs.
#pragma once

#include <weft/weft.h>

#include <vector>

#include "src/runtime/model.h"

namespace weft::capi {

struct Roles {
  explicit Roles(const Model& model);

  std::vector<weft_role> inputs;
  std::vector<weft_role> outputs;
};

}  // namespace weft::capi
