// What the options that give up precision cost on the user's own input.
#pragma once

#include <string>

#include "inputs.h"

namespace weft::cli {

// Runs the model with these settings, and again with exact arithmetic and nothing stored in f16.
// Gives each output's error and both times, as text or as JSON.
std::string precision_cost(const std::string& model_path, const InputSettings& inputs,
                           const RuntimeSettings& runtime, bool as_json);

}  // namespace weft::cli
