// Times single layers beside oneDNN, on one thread.
//
//   layers [--json] [TEXT]...
//
// With TEXT it times only the rows whose name contains one. weft runs each layer as a compiled
// model on NHWC tensors. A forward convolution's weights are constant; a gradient's are an input,
// as in training, so weft's time includes packing them. Results are compared first. Then the two
// sides alternate, and a row gives each one's median and their ratio.
#include "layers.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <memory>
#include <weft/weft.hpp>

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

struct Row {
  std::string name;
  std::string algorithm;
  std::string peer_algorithm;
  double ms = 0;
  double peer_ms = 0;
};

std::string name_of(const Problem& problem) {
  constexpr const char* kOps[] = {"forward ", "input gradient ", "filter gradient ", "lrn ",
                                  "lrn gradient "};
  return std::string(kOps[static_cast<int>(problem.op)]) + problem.layer.name;
}

struct Shapes {
  explicit Shapes(const Problem& problem) {
    const Layer& layer = problem.layer;
    x = {problem.batch, layer.side, layer.side, layer.channels};
    w = {layer.window, layer.window, layer.channels / layer.groups, layer.out_channels};
    y = {problem.batch, layer.out_side(), layer.out_side(), layer.out_channels};
  }

  weft::Shape x;
  weft::Shape w;
  weft::Shape y;
};

// Between -1 and 1.
std::vector<float> random_values(const weft::Shape& shape, uint32_t seed) {
  std::vector<float> values(static_cast<size_t>(shape[0] * shape[1] * shape[2] * shape[3]));
  for (float& value : values) {
    seed = seed * 1664525U + 1013904223U;
    value = static_cast<float>(seed >> 8) * 0x1p-23F - 1;
  }
  return values;
}

// Records the problem's op, and appends the values of the model's inputs.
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

Runner weft_runner(const weft::Context& context, const Problem& problem) {
  weft::Scope scope(context);
  std::vector<weft::Tensor> inputs;
  const weft::Tensor recorded = record(context, scope, problem, inputs);
  weft::Session session(weft::Model::compile(scope, {recorded}));
  session.prepare(inputs);
  const weft::Tensor output = weft::Tensor::create(context, WEFT_F32, recorded.shape());
  const std::vector<weft_tensor*> pointers(inputs.begin(), inputs.end());
  const auto run = [session, inputs, pointers, output] {
    weft_tensor* target = output;
    weft::check(weft_session_run_into(session, pointers.data(), inputs.size(), &target, 1));
  };
  return {session.step_info(0).kernel, run, [output] { return output.to_vector<float>(); }};
}

// Adds the times of a few runs, after one that warms the caches.
void time_runs(const Runner& runner, std::vector<double>& times_ms) {
  using Clock = std::chrono::steady_clock;
  constexpr double kRoundMs = 10;
  runner.run();
  for (double total_ms = 0; total_ms < kRoundMs; total_ms += times_ms.back()) {
    const Clock::time_point start = Clock::now();
    runner.run();
    times_ms.push_back(std::chrono::duration<double, std::milli>(Clock::now() - start).count());
  }
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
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
    throw std::runtime_error(name + ": weft and oneDNN disagree");
  }
}

Row measure(const weft::Context& context, Problem problem) {
  constexpr int kRounds = 7;
  const Shapes shapes(problem);
  problem.x = random_values(shapes.x, 1);
  problem.w = random_values(shapes.w, 2);
  problem.dy = random_values(shapes.y, 3);
  const Runner ours = weft_runner(context, problem);
  const Runner peer = quickest(onednn_runners(problem));
  ours.run();
  compare(name_of(problem), ours.result(), peer.result());
  std::vector<double> our_ms;
  std::vector<double> peer_ms;
  for (int round = 0; round < kRounds; ++round) {
    time_runs(ours, our_ms);
    time_runs(peer, peer_ms);
  }
  return {name_of(problem), ours.algorithm, peer.algorithm, median(our_ms), median(peer_ms)};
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
    return !texts.empty() && std::ranges::none_of(texts, [&](const std::string& text) {
      return name_of(problem).find(text) != std::string::npos;
    });
  });
  if (problems.empty()) throw std::runtime_error("no row has such a name");
  return problems;
}

// As JSON, each row is an object on a line of its own.
void print(const Row& row, const std::string& peer_version, bool json) {
  if (json) {
    std::printf(R"({"name": "%s", "weft_ms": %.4f, "onednn_ms": %.4f, "weft_kernel": "%s", )"
                R"("onednn_kernel": "%s", "onednn_version": "%s"})"
                "\n",
                row.name.c_str(), row.ms, row.peer_ms, row.algorithm.c_str(),
                row.peer_algorithm.c_str(), peer_version.c_str());
  } else {
    std::printf("%-42s %8.3f %10.3f %8.2f  %s, %s\n", row.name.c_str(), row.ms, row.peer_ms,
                row.peer_ms / row.ms, row.algorithm.c_str(), row.peer_algorithm.c_str());
  }
  std::fflush(stdout);
}

void run(std::vector<std::string> arguments) {
  const bool json = std::erase(arguments, "--json") > 0;
  const std::vector<Problem> problems = problems_matching(arguments);
  const std::string version = start_onednn();
  weft_context_options options = weft::context_options();
  options.threads = 1;
  const weft::Context context = weft::Context::create(options);
  if (!json) {
    std::printf("%-42s %8s %10s %8s  kernels (oneDNN %s)\n", "layer", "weft ms", "oneDNN ms",
                "speed-up", version.c_str());
  }
  double log_sum = 0;
  int convolutions = 0;
  for (const Problem& problem : problems) {
    const Row row = measure(context, problem);
    print(row, version, json);
    if (problem.op >= Op::kLrn) continue;
    log_sum += std::log(row.peer_ms / row.ms);
    ++convolutions;
  }
  if (!json && convolutions > 1) {
    std::printf("%-62s %8.2f\n", "geometric mean of the convolutions",
                std::exp(log_sum / convolutions));
  }
}

}  // namespace
}  // namespace layers

int main(int argc, char** argv) {
  try {
    layers::run({argv + 1, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "layers: %s\n", error.what());
    return 1;
  }
}
