// The layers that are benchmarked, weft's form of each, and how they are timed.
#include <algorithm>
#include <cmath>

#include "layers.h"
#include "measure.h"

namespace layers {
namespace {

constexpr Layer kConvolutions[] = {
    {"7x7/2 3>64 at 224", 7, 2, 3, 64, 224},
    {"3x3 64 at 56", 3, 1, 64, 64, 56},
    {"3x3 128 at 28", 3, 1, 128, 128, 28},
    {"3x3 256 at 14", 3, 1, 256, 256, 14},
    {"3x3 512 at 7", 3, 1, 512, 512, 7},
    {"3x3/2 128 at 56", 3, 2, 128, 128, 56},
    {"1x1 64>256 at 56", 1, 1, 64, 256, 56},
    {"1x1 1024>256 at 14", 1, 1, 1024, 256, 14},
    {"depthwise 3x3 144 at 56", 3, 1, 144, 144, 56, 144},
    {"depthwise 3x3/2 96 at 112", 3, 2, 96, 96, 112, 96},
};
constexpr Layer kLrn = {"size 5, 96 at 55", 5, 1, 96, 96, 55};
constexpr int64_t kTrainingBatch = 8;

// Adds the times of a few runs, after one that warms the caches.
void time_runs(const Runner& runner, std::vector<double>& times_ms) {
  constexpr double kRoundMs = 10;
  runner.run();
  for (double total_ms = 0; total_ms < kRoundMs; total_ms += times_ms.back()) {
    times_ms.push_back(weft_bench::time_ms(runner.run));
  }
}

}  // namespace

std::string name_of(const Problem& problem) {
  constexpr const char* kOps[] = {"forward ", "input gradient ", "filter gradient ", "lrn ",
                                  "lrn gradient "};
  return std::string(kOps[static_cast<int>(problem.op)]) + problem.layer.name;
}

std::vector<Problem> problems_matching(const std::vector<std::string>& texts) {
  std::vector<Problem> problems;
  for (const Op op : {Op::kConv, Op::kConvInputGradient, Op::kConvFilterGradient}) {
    for (const Layer& layer : kConvolutions) {
      problems.push_back({layer, op, op == Op::kConv ? 1 : kTrainingBatch});
    }
  }
  for (const Op op : {Op::kLrn, Op::kLrnGradient}) problems.push_back({kLrn, op, kTrainingBatch});
  std::erase_if(problems, [&](const Problem& problem) {
    return !weft_bench::is_selected(name_of(problem), texts);
  });
  if (problems.empty()) throw std::runtime_error("no row has such a name");
  return problems;
}

std::vector<float> random_values(const weft::Shape& shape, uint32_t seed) {
  std::vector<float> values(static_cast<size_t>(shape[0] * shape[1] * shape[2] * shape[3]));
  for (float& value : values) {
    seed = seed * 1664525U + 1013904223U;
    value = static_cast<float>(seed >> 8) * 0x1p-23F - 1;
  }
  return values;
}

void fill_randomly(Problem& problem) {
  const Shapes shapes(problem);
  problem.x = random_values(shapes.x, 1);
  problem.w = random_values(shapes.w, 2);
  problem.dy = random_values(shapes.y, 3);
}

weft::Tensor record(const weft::Context& context, weft::Scope& scope, const Problem& problem,
                    std::vector<weft::Tensor>& inputs) {
  const Layer& layer = problem.layer;
  const Shapes shapes(problem);
  const auto tensor = [&](const weft::Shape& shape, const std::vector<float>& values) {
    return weft::Tensor::create(context, WEFT_F32, shape, values.data(),
                                values.size() * sizeof(float));
  };
  const auto input = [&](const weft::Tensor& value) {
    inputs.push_back(value);
    return scope.input("input" + std::to_string(inputs.size()), WEFT_F32, value.shape());
  };
  const weft::Tensor x = tensor(shapes.x, problem.x);
  const weft::Tensor w = tensor(shapes.w, problem.w);
  const weft::Tensor dy = tensor(shapes.y, problem.dy);

  weft_conv_options conv = weft::conv_options();
  conv.padding = WEFT_PADDING_EXPLICIT;
  std::fill_n(conv.pads, 4, layer.pad());
  std::fill_n(conv.strides, 2, layer.stride);
  conv.groups = layer.groups;
  weft_lrn_options lrn;
  weft_lrn_options_init_onnx(&lrn, sizeof lrn, layer.window, kLrnAlpha);
  lrn.axis = 3;
  lrn.beta = kLrnBeta;
  switch (problem.op) {
    case Op::kConv: return scope.call(weft_conv2d, input(x), w, nullptr, &conv);
    case Op::kConvInputGradient:
      return scope.call(weft_conv2d_backprop_input, input(dy), input(w), shapes.x.data(), &conv);
    case Op::kConvFilterGradient:
      return scope.call(weft_conv2d_backprop_filter, input(x), input(dy), shapes.w.data(), &conv);
    case Op::kLrn: return scope.call(weft_lrn, input(x), &lrn);
    default:
      return scope.call(weft_lrn_grad, input(x), input(scope.call(weft_lrn, x, &lrn)), input(dy),
                        &lrn);
  }
}

Runner quickest(const std::vector<Runner>& runners) {
  std::vector<double> best_ms;
  for (const Runner& runner : runners) {
    std::vector<double> times_ms;
    time_runs(runner, times_ms);
    best_ms.push_back(std::ranges::min(times_ms));
  }
  return runners[static_cast<size_t>(std::ranges::min_element(best_ms) - best_ms.begin())];
}

void compare(const std::string& name, const std::vector<float>& got,
             const std::vector<float>& want) {
  float largest = 0;
  for (const float value : want) largest = std::max(largest, std::abs(value));
  const auto close = [&](float a, float b) { return std::abs(a - b) <= 1e-4F * largest; };
  if (!std::ranges::equal(got, want, close)) {
    throw std::runtime_error(name + ": weft and its peer disagree");
  }
}

std::vector<double> median_times_ms(const std::vector<Runner>& runners, int rounds) {
  std::vector<std::vector<double>> times_ms(runners.size());
  for (int round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < runners.size(); ++i) time_runs(runners[i], times_ms[i]);
  }
  std::vector<double> medians(runners.size());
  std::ranges::transform(times_ms, medians.begin(), weft_bench::median);
  return medians;
}

}  // namespace layers
