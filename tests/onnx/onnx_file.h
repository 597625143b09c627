// Loads, runs and checks the ONNX files that tests write.
#pragma once

#include "tests/api/fixture.h"
#include "tests/onnx/onnx_writer.h"

namespace weft_test {

// The best CPU target, and OpenCL where there is a device.
std::vector<Backend> devices();
const weft::Context& any_context();

weft::Model load(const std::string& file, const weft::Context& context = any_context(),
                 const weft_model_options& options = weft::model_options());
std::vector<Data> run_model(const weft::Model& model, const std::vector<Data>& inputs,
                            const weft::Context& context = any_context());
// Checks the outputs on every device, optimised and not.
void check_model(const std::string& file, const std::vector<Data>& inputs,
                 const std::vector<Data>& want, Tolerance tolerance = kSumTolerance);
void check_refusal(const std::string& file, const Names& words, weft_status code);

}  // namespace weft_test
