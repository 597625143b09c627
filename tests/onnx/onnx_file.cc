#include "tests/onnx/onnx_file.h"

namespace weft_test {

std::vector<Backend> devices() {
  std::vector<Backend> chosen = {backends().front()};
  if (chosen[0].is_cpu && !backends().back().is_cpu) chosen.push_back(backends().back());
  return chosen;
}

const weft::Context& any_context() { return backends().front().context; }

weft::Model load(const std::string& file, const weft::Context& context,
                 const weft_model_options& options) {
  return weft::Model::load_memory(context, file.data(), file.size(), options);
}

std::vector<Data> run_model(const weft::Model& model, const std::vector<Data>& inputs,
                            const weft::Context& context) {
  std::vector<weft::Tensor> tensors;
  for (const Data& input : inputs) tensors.push_back(upload(context, input));
  std::vector<Data> outputs;
  for (const weft::Tensor& output : model.run(tensors)) outputs.push_back(download(output));
  return outputs;
}

void check_model(const std::string& file, const std::vector<Data>& inputs,
                 const std::vector<Data>& want, Tolerance tolerance) {
  for (const Backend& device : devices()) {
    weft_model_options options = weft::model_options();
    for (options.optimize = 0; options.optimize < 2; ++options.optimize) {
      const auto got = run_model(load(file, device.context, options), inputs, device.context);
      REQUIRE(got.size() == want.size());
      for (size_t i = 0; i < want.size(); ++i) {
        const std::string failure = mismatch(got[i], want[i], tolerance);
        CHECK_MESSAGE(failure.empty(), device.name, ", optimize ", options.optimize, ", output ", i,
                      " ", failure);
      }
    }
  }
}

void check_refusal(const std::string& file, const Names& words, weft_status code) {
  check_throws([&] { load(file); }, words, code);
}

}  // namespace weft_test
