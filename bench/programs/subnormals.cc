// Times a convolution with weights of 1e-3, and with subnormal ones of 1e-40.
//
//   subnormals THREADS
#include <cstdio>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "measure.h"

namespace {

constexpr int kRuns = 200;

weft::Tensor filled(const weft::Context& context, const weft::Shape& shape, float value) {
  const std::vector<float> values(shape[0] * shape[1] * shape[2] * shape[3], value);
  return weft::Array<float>::from_values(context, shape, values);
}

weft::Session convolution(const weft::Context& context, const weft::Tensor& x, float weight) {
  weft::Scope scope(context);
  const weft::Tensor input = scope.input("x", WEFT_F32, x.shape());
  const weft::Tensor filter = filled(context, {3, 3, 64, 64}, weight);
  return weft::Session(
      weft::Model::compile(scope, {scope.call(weft_conv2d, input, filter, nullptr, nullptr)}));
}

void run(int threads) {
  weft_context_options options = weft::context_options();
  options.threads = threads;
  const weft::Context context = weft::Context::create(options);
  const weft::Tensor x = filled(context, {1, 58, 58, 64}, 0.5F);
  weft::Session normal = convolution(context, x, 1e-3F);
  weft::Session subnormal = convolution(context, x, 1e-40F);
  std::vector<double> normal_times;
  std::vector<double> subnormal_times;
  for (int turn = 0; turn < kRuns; ++turn) {
    normal_times.push_back(weft_bench::time_ms([&] { normal.run({x}); }));
    subnormal_times.push_back(weft_bench::time_ms([&] { subnormal.run({x}); }));
  }
  const double usual = weft_bench::median(normal_times);
  const double tiny = weft_bench::median(subnormal_times);
  std::printf("%d threads: %.3f ms with 1e-3, %.3f ms with 1e-40, ratio %.2f\n", threads, usual,
              tiny, tiny / usual);
}

}  // namespace

int main(int argc, char** argv) {
  return weft_bench::exit_status("subnormals", [&] {
    if (argc != 2) throw std::runtime_error("usage: subnormals THREADS");
    run(std::stoi(argv[1]));
  });
}
