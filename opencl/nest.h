// The host's side of kernels/nest.cl: cuts a nest of strided loops into tasks.
#pragma once

#include <array>
#include <vector>

#include "opencl/plan.h"

namespace weft::opencl {

struct Loop {
  int64_t count = 1;
  std::array<int64_t, Elementwise::kMaxInputs + 1> strides{};  // the output's comes first
};

// Includes nest.cl, sets the tasks and starts the shape. `loops` has the innermost first, and at
// most `max_rank`. A task's columns come in multiples of `width`.
void start_nest(Job& job, const Plan& plan, std::vector<Loop> loops, size_t operands,
                size_t max_rank, int width);

}  // namespace weft::opencl
