// ONNX models are loaded, compiled and run; ONNX tensors are parsed and read.
#include <algorithm>

#include "tests/fuzz/library_calls.h"
#include "tests/fuzz/onnx_mutator.h"
#include "tests/fuzz/onnx_seeds.h"

namespace weft_fuzz {
namespace {

// The file's size picks the options, so that each input is an ONNX file and nothing more.
weft::Model load_model(std::string_view bytes) {
  weft_model_options options = weft::model_options();
  options.optimize = bytes.size() % 5 != 0 ? 1 : 0;
  if (bytes.size() % 7 == 0) {
    return weft::Model::load(small_context(), write_scratch_file("model.onnx", bytes), options);
  }
  const std::string folder = scratch_folder();
  options.external_data_folder = folder.c_str();
  return weft::Model::load_memory(small_context(), bytes.data(), bytes.size(), options);
}

// As the model declares it, with `open_extent` where it leaves one open.
weft::Tensor make_input(const weft_value_info& info, int64_t open_extent) {
  constexpr int64_t kMaxFilled = 4096;
  weft::Shape shape(info.shape, info.shape + std::max(info.rank, 0));
  if (info.rank < 0) shape = {-1, -1};
  std::ranges::replace(shape, int64_t{-1}, open_extent);
  const weft_dtype dtype = info.dtype != 0 ? info.dtype : WEFT_F32;
  weft::Tensor zeros = weft::Tensor::create(small_context(), dtype, shape);
  if (zeros.element_count() > kMaxFilled) return zeros;
  const double low = weft_test::is_float(dtype) ? -2 : 0;
  return make_tensor(weft_test::Random(open_extent).values(dtype, shape, low, 2));
}

void run_session(const weft::Model& model, weft::Session& session, int64_t open_extent) {
  std::vector<weft::Tensor> inputs;
  for (size_t i = 0; i < model.input_count(); ++i) {
    inputs.push_back(make_input(model.input_info(i), open_extent));
  }
  session.prepare(inputs);
  const std::vector<weft::Tensor> outputs = session.run(inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const weft_value_info info = session.output_info(i);
    const weft_test::Data data = read_tensor(outputs[i]);
    require(
        data.dtype == info.dtype && data.shape == weft::Shape(info.shape, info.shape + info.rank),
        "an output differs from what the session says of it");
  }
}

bool has_open_input(const weft::Model& model) {
  for (size_t i = 0; i < model.input_count(); ++i) {
    const weft_value_info info = model.input_info(i);
    if (info.rank < 0 || std::count(info.shape, info.shape + info.rank, -1) > 0) return true;
  }
  return false;
}

bool run_onnx_model(std::string_view bytes) {
  [[maybe_unused]] static const std::string kPath =
      write_scratch_file(kExternalFile, std::string(kExternalBytes, '\x3c'));
  return succeeds_without_leak([&] {
    const weft::Model model = load_model(bytes);
    weft::Session session(model);
    const Watchdog watchdog(session);
    run_session(model, session, 2);
    if (bytes.size() % 4 == 0) session.describe(WEFT_DESCRIBE_DOT);
    if (has_open_input(model)) succeeds([&] { run_session(model, session, 5); });
  });
}

bool run_onnx_tensor(std::string_view bytes) {
  return succeeds_without_leak([&] {
    weft::Tensor tensor;
    weft_string* name = nullptr;
    weft::check(
        weft_tensor_parse_onnx(small_context(), bytes.data(), bytes.size(), tensor.put(), &name));
    require(weft::take_string(name).size() < bytes.size(), "the name is longer than the file");
    require(read_tensor(tensor).count() < std::ssize(bytes), "it has more values than bytes");
  });
}

}  // namespace

Target onnx_model_target() {
  return {"onnx_model", run_onnx_model, onnx_model_seeds, mutate_onnx_model};
}

Target onnx_tensor_target() {
  return {"onnx_tensor", run_onnx_tensor, onnx_tensor_seeds, mutate_onnx_tensor};
}

}  // namespace weft_fuzz
