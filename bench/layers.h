// What the two sides of the layer benchmark share.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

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

// A prepared computation.
struct Runner {
  std::string algorithm;
  std::function<void()> run;
  // Of the last run, in the problem's layout.
  std::function<std::vector<float>()> result;
};

// Makes oneDNN use one thread, and gives its version.
std::string start_onednn();
// One for each memory format worth trying.
std::vector<Runner> onednn_runners(Problem& problem);

}  // namespace layers
