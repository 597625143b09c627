// Loads, runs and checks the ONNX files that tests write.
#pragma once

#include <atomic>
#include <string_view>

#include "tests/api/fixture.h"
#include "tests/onnx/onnx_writer.h"

namespace weft_test {

// The best CPU target, and OpenCL where there is a device.
std::vector<Backend> devices();
const weft::Context& any_context();

// A context of its own on a device, which counts its compilations.
class CountingContext {
 public:
  explicit CountingContext(const Backend& device) {
    weft_context_options options = device.options;
    options.log_data = &compilations;
    options.log = [](void* count, const char* message) {
      if (std::string_view(message).starts_with("compiled "))
        ++*static_cast<std::atomic<int>*>(count);
    };
    context = weft::Context::create(options);
  }

  std::atomic<int> compilations = 0;
  weft::Context context;
};

weft::Model load(const std::string& file, const weft::Context& context = any_context(),
                 const weft_model_options& options = weft::model_options());
std::vector<Data> run_model(const weft::Model& model, const std::vector<Data>& inputs,
                            const weft::Context& context = any_context());
// Checks the outputs on every device, optimised and not.
void check_model(const std::string& file, const std::vector<Data>& inputs,
                 const std::vector<Data>& want, Tolerance tolerance = kSumTolerance);
void check_refusal(const std::string& file, const Names& words, weft_status code);

}  // namespace weft_test
