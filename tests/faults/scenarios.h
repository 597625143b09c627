// What users do with the library, in pieces that are small enough to repeat for each of their
// allocations.
#pragma once

#include "tests/faults/sweep.h"

namespace weft_test {

// These need few kernels, and so suit a device that has to build each one.
Scenarios basic_scenarios();
// Each family of ops, and the fusions.
Scenarios further_scenarios();
// Enough work for several threads.
Scenarios parallel_scenarios();
// The rest of training and saving.
Scenarios long_scenarios();

// Loads a model from memory, and runs it.
Scenario onnx_scenario(const std::string& file, const std::vector<Data>& inputs);

}  // namespace weft_test
