// ONNX test cases: a folder with model.onnx, and test_data_set_N/ with input_K.pb and output_K.pb.
#pragma once

#include <string>
#include <vector>

#include "comparison.h"
#include "runtime.h"

namespace weft::cli {

enum class Outcome : uint8_t {
  kPassed,
  kWrong,    // the model ran, and an output differs
  kRefused,  // the library gave an error
  kBroken,   // the case's files are missing or unreadable, or the library met a fault of its own
};

struct CaseResult {
  Outcome outcome;
  std::string reason;
};

// The folder itself if it is a case, or else the cases below it.
std::vector<std::string> find_cases(const std::string& folder);
CaseResult run_case(const std::string& folder, const Context& context,
                    const RuntimeSettings& runtime, const Tolerance& tolerance);

}  // namespace weft::cli
