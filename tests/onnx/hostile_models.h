// Models that weft must refuse at once, and in little memory. A test checks that it does, and
// bench/programs/model_limits.cc how soon.
#pragma once

#include "tests/onnx/onnx_writer.h"

namespace weft_test {

inline constexpr uint64_t kAddressSpaceCap = 1'000'000'000;
// Where a model is to be written, in the folder that it was made with.
inline constexpr const char* kModelPath = "model/model.onnx";

struct HostileModel {
  const char* name;
  weft_status code;
  const char* words;  // of the message
  // Gives the model, and writes any other files.
  std::string (*make)(const TemporaryFolder& folder);
};

const std::vector<HostileModel>& hostile_models();

// Each input is an f32[2,2] of ones.
std::vector<weft::Tensor> inputs_of_ones(const weft::Context& context, const weft::Model& model);

}  // namespace weft_test
