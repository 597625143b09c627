// Checks a saved model against the runs that it has to reproduce.
//
// If WEFT_TEST_SAVED names a folder, each model stays there as NAME.onnx, with its inputs and
// outputs in the checkpoints NAME.RUN.safetensors. peers_test.py gives them to other programs.
#pragma once

#include <weft/train.h>

#include "tests/api/fixture.h"

namespace weft_test {

struct Run {
  std::vector<Data> inputs;
  std::vector<Data> outputs;
};
constexpr Tolerance kSavedTolerance{1e-5, 1e-4, false};

Run run_of(const weft::Model& model, const std::vector<Data>& inputs);
// `scratch` is the start of a path, for a file that is not kept. Gives the model that was read
// back.
weft::Model check_saved_runs(const std::string& name, const std::string& scratch,
                             const weft::Model& model, const std::vector<Run>& runs,
                             Tolerance tolerance = kSavedTolerance);

}  // namespace weft_test
