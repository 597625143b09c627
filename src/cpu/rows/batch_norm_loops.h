// The inner loops of batch norm in training. Each works on some rows of channels.
#pragma once

#include <cstdint>

#include "src/cpu/simd.h"

namespace weft::cpu {

// y = (x - centre) * factor + bias. The vectors have one entry for each channel.
struct NormRows {
  int64_t count = 0;
  int64_t channels = 0;
  bool has_relu = false;  // it clips y, and so masks dy
  const float* x = nullptr;
  const float* other = nullptr;  // like x: dy, or a residual to add to y, or null
  const float* centre = nullptr;
  const float* factor = nullptr;
  const float* bias = nullptr;
};

struct BatchNormLoops {
  // With d = x - centre, these add to two vectors: d and d * d; and dy and dy * d.
  void (*add_moments)(const NormRows& rows, float* first, float* second);
  void (*add_gradient_sums)(const NormRows& rows, float* first, float* second);
  void (*normalize)(const NormRows& rows, float* y);
  // dx = (dy - offset - d * slope) * factor
  void (*differentiate)(const NormRows& rows, const float* offset, const float* slope, float* dx);
};

BatchNormLoops batch_norm_loops(Simd simd);

}  // namespace weft::cpu
