// Checkpoints: all of a set's variables as a safetensors file. docs/training.md gives the format.
#pragma once

#include <string>

#include "src/runtime/variables.h"

namespace weft::train {

void save_checkpoint(const VariableSet& variables, const std::string& path);
// Changes every variable or none.
void load_checkpoint(VariableSet& variables, const std::string& path);

}  // namespace weft::train
