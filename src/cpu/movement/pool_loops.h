// The inner loops of pooling and of its gradients, and the geometry that they work on.
#pragma once

#include "src/cpu/simd.h"
#include "src/ir/primitive.h"

namespace weft::cpu {

// The taps of one window along one axis.
struct WindowTaps {
  int64_t first;    // the position of the first one inside the image
  int64_t count;    // inside the image
  int64_t counted;  // by an average
};

struct PoolAxis : WindowAxis {
  int64_t input = 0;
  int64_t output = 0;
  bool counts_padding = false;

  int64_t span() const { return (size - 1) * dilation + 1; }
  // How many taps of the window that starts at `start` lie below `limit`.
  int64_t taps_below(int64_t start, int64_t limit) const {
    if (start >= limit) return 0;
    return start + span() <= limit ? size : ceil_div(limit - start, dilation);
  }
  WindowTaps taps_of(int64_t position) const {
    const int64_t start = position * stride - pad_before;
    const int64_t skipped = taps_below(start, 0);
    const int64_t count = taps_below(start, input) - skipped;
    return {start + skipped * dilation, count,
            counts_padding ? taps_below(start, input + pad_after) : count};
  }
};

struct PoolShape {
  PoolAxis height;
  PoolAxis width;
  int64_t channels = 0;
};

// `target` is y, or for a gradient dx. An average's gradient does not read x.
struct PoolOperands {
  const void* x = nullptr;
  const void* dy = nullptr;
  void* target = nullptr;
};

// Computes items [begin, end): output pixels of a pool, or input rows of a gradient.
using PoolLoop = void (*)(const PoolShape&, const PoolOperands&, int64_t begin, int64_t end);

// Null for a dtype other than f32 and f64, except that a maximum may be of u8 or i8.
PoolLoop pool_loop(Simd simd, DType dtype, PoolKind kind, bool is_gradient);

}  // namespace weft::cpu
