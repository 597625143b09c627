#include "tests/train/saved.h"

namespace weft_test {
namespace {

void keep_run(const std::string& path, const Run& run) {
  const weft::Context& context = backends()[0].context;
  weft::Variables values(context, 0);
  for (size_t i = 0; i < run.inputs.size(); ++i) {
    values.add("input_" + std::to_string(i), upload(context, run.inputs[i]), false);
  }
  for (size_t i = 0; i < run.outputs.size(); ++i) {
    values.add("output_" + std::to_string(i), upload(context, run.outputs[i]), false);
  }
  values.save(path);
}

}  // namespace

Run run_of(const weft::Model& model, const std::vector<Data>& inputs) {
  std::vector<weft::Tensor> tensors;
  tensors.reserve(inputs.size());
  for (const Data& input : inputs) tensors.push_back(upload(backends()[0].context, input));
  Run run{inputs, {}};
  for (const weft::Tensor& output : model.run(tensors))
    run.outputs.push_back(download(output.get()));
  return run;
}

weft::Model check_saved_runs(const std::string& name, const std::string& scratch,
                             const weft::Model& model, const std::vector<Run>& runs,
                             Tolerance tolerance) {
  INFO(name);
  const char* kept = std::getenv("WEFT_TEST_SAVED");
  const std::string stem = kept != nullptr ? kept + ("/" + name) : scratch;
  weft::save(model, stem + ".onnx");
  const weft::Model loaded = weft::Model::load(backends()[0].context, stem + ".onnx");
  for (size_t index = 0; index < runs.size(); ++index) {
    const std::vector<Data>& want = runs[index].outputs;
    INFO("run ", index, " of ",
         runs[index].inputs.empty() ? "" : text_of(runs[index].inputs[0].shape));
    const std::vector<Data> got = run_of(loaded, runs[index].inputs).outputs;
    REQUIRE_EQ(got.size(), want.size());
    for (size_t i = 0; i < want.size(); ++i) {
      CHECK_EQ(mismatch(got[i], want[i], widened(tolerance, want[i].dtype)), "");
    }
    if (kept != nullptr) keep_run(stem + "." + std::to_string(index) + ".safetensors", runs[index]);
  }
  return loaded;
}

}  // namespace weft_test
