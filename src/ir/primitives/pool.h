// Sliding windows, and the pools over them.
#pragma once

#include "src/ir/primitives/facts.h"

namespace weft {

// Output position i reads inputs i * stride + tap * dilation - pad_before, for taps below `size`.
// Taps may lie past pad_after in a pool's ceil mode; the output's shape says how many there are.
struct WindowAxis {
  int64_t size = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_before = 0;
  int64_t pad_after = 0;
};
struct Window {
  WindowAxis height;
  WindowAxis width;

  double taps() const { return static_cast<double>(height.size) * static_cast<double>(width.size); }
  // Of one tap, without padding.
  bool is_pointwise() const {
    return taps() == 1 && height.pad_before == 0 && height.pad_after == 0 &&
           width.pad_before == 0 && width.pad_after == 0;
  }
};

// Pools take row-major [N,H,W,C] images of f32 or f64. Each window has a tap inside the image.
// On the CPU, compile() may also ask for the maximum of u8 or i8.
enum class PoolKind : uint8_t { kMax, kAverage };
struct PoolGeometry {
  PoolKind kind = PoolKind::kMax;
  Window window;
  bool count_include_pad = false;
};
// x -> y
struct Pool : PoolGeometry {
  static constexpr const char* kName = "pool";

  std::string name() const { return kind == PoolKind::kMax ? "max_pool" : "avg_pool"; }
  double flops(Descs /*inputs*/, const TensorDesc& output) const {
    return real_count(output) * window.taps();
  }
};
// dy, and for the maximum also x -> dx
struct PoolGrad : PoolGeometry {
  static constexpr const char* kName = "pool_grad";
};

using PoolFamily = Family<Pool, PoolGrad>;

}  // namespace weft
