// What the benchmarks of single layers, and their peers, share.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>
#include <weft/weft.hpp>

namespace layers {

enum class Op : uint8_t { kConv, kConvInputGradient, kConvFilterGradient, kLrn, kLrnGradient };

// Images are square and padded by half the window. LRN's window spans channels.
struct Layer {
  const char* name;
  int64_t window;
  int64_t stride;
  int64_t channels;
  int64_t out_channels;
  int64_t side;
  int64_t groups = 1;

  int64_t pad() const { return window / 2; }
  int64_t out_side() const { return (side - 1) / stride + 1; }
};

inline constexpr float kLrnAlpha = 1e-1F;
inline constexpr float kLrnBeta = 0.75F;

// Images are NHWC and the filter is HWIO.
struct Problem {
  Layer layer;
  Op op;
  int64_t batch;
  std::vector<float> x;
  std::vector<float> w;
  std::vector<float> dy;
};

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

std::string name_of(const Problem& problem);
// Those whose name holds one of the texts, or all; without their values.
std::vector<Problem> problems_matching(const std::vector<std::string>& texts);
// Between -1 and 1, for a shape of rank 4.
std::vector<float> random_values(const weft::Shape& shape, uint32_t seed);
void fill_randomly(Problem& problem);
// Records the problem's op, and appends the values of the model's inputs.
weft::Tensor record(const weft::Context& context, weft::Scope& scope, const Problem& problem,
                    std::vector<weft::Tensor>& inputs);

// A prepared computation.
struct Runner {
  std::string algorithm;
  std::function<void()> run;
  // Of the last run, in the problem's layout.
  std::function<std::vector<float>()> result;
};

Runner quickest(const std::vector<Runner>& runners);
// Throws unless they agree to 1e-4 of the largest value.
void compare(const std::string& name, const std::vector<float>& got,
             const std::vector<float>& want);
// The runners take turns.
std::vector<double> median_times_ms(const std::vector<Runner>& runners, int rounds = 7);

// Makes oneDNN use one thread, and gives its version.
std::string start_onednn();
// One for each memory format worth trying.
std::vector<Runner> onednn_runners(Problem& problem);

}  // namespace layers
