// Runs the folders of ONNX test cases that it is given, and prints a line for each: "right",
// "wrong", or the error. Unlike the weft command, it needs nothing that a trimmed build lacks.
#include <cstdio>
#include <fstream>
#include <iterator>

#include "tests/api/data.h"

namespace weft_test {
namespace {

std::vector<weft::Tensor> read_tensors(const weft::Context& context, const std::string& prefix) {
  std::vector<weft::Tensor> tensors;
  while (std::ifstream file{prefix + std::to_string(tensors.size()) + ".pb", std::ios::binary}) {
    const std::string bytes(std::istreambuf_iterator<char>(file), {});
    weft::check(weft_tensor_parse_onnx(context, bytes.data(), bytes.size(),
                                       tensors.emplace_back().put(), nullptr));
  }
  return tensors;
}

Data data_of(const weft::Tensor& tensor) {
  Data data(tensor.dtype(), tensor.shape());
  tensor.read(data.bytes.data(), data.bytes.size());
  return data;
}

bool is_right(const std::string& folder) {
  const weft::Context context = weft::Context::create();
  const weft::Model model = weft::Model::load(context, folder + "/model.onnx");
  const auto got = model.run(read_tensors(context, folder + "/test_data_set_0/input_"));
  const auto want = read_tensors(context, folder + "/test_data_set_0/output_");
  bool all_agree = got.size() == want.size();
  for (size_t i = 0; all_agree && i < got.size(); ++i) {
    all_agree = mismatch(data_of(got[i]), data_of(want[i]), {1e-4, 1e-3, false}).empty();
  }
  return all_agree;
}

}  // namespace
}  // namespace weft_test

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    try {
      std::puts(weft_test::is_right(argv[i]) ? "right" : "wrong");
    } catch (const std::exception& error) {
      std::puts(error.what());
    }
  }
  return 0;
}
