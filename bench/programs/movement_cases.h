// The rows of the data movement benchmark: each op on each shape, with its expected result.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>
#include <weft/weft.hpp>

namespace movement {

// An index or a shape: image, row, column, channel. A batch's sample is one image.
using Place = std::array<int64_t, 4>;

struct Workload {
  int64_t input_bytes = 0;
  // One tensor, or a batch's samples.
  std::function<std::vector<weft::Tensor>()> run;
  // A whole number, which u8 holds modulo 256.
  std::function<int(size_t sample, const Place& at)> expected;
};

struct Case {
  std::string name;
  std::function<Workload(const weft::Context&)> prepare;
};

std::vector<Case> all_cases();

}  // namespace movement
