// Norms of images whose channels lie last.
#pragma once

#include "src/ir/primitives/facts.h"

namespace weft {

// Over the last axis of row-major f32 or f64 operands. Each reach is below that axis's extent.
struct LrnGeometry {
  int64_t below = 0;
  int64_t above = 0;
  float bias = 1;
  float scale = 1;
  float beta = 0.5F;
};
// x -> y
struct Lrn : LrnGeometry {
  static constexpr const char* kName = "lrn";
};
// x, y, dy -> dx
struct LrnGrad : LrnGeometry {
  static constexpr const char* kName = "lrn_grad";
};

// Batch norm in training, with the channels on the last axis of row-major float operands. Vectors
// have the rank of x. src/ops/decompose.h gives each in plainer primitives.

// x -> mean, biased variance. No gradient flows back through it: that of BatchNorm covers both.
struct Moments {
  static constexpr const char* kName = "moments";

  static constexpr bool stops_gradient = true;
  static constexpr bool is_optional = true;
};
// x, its mean, its variance, scale, bias, and perhaps a residual like x -> y
struct BatchNorm {
  static constexpr const char* kName = "batch_norm";
  float epsilon = 0;
  bool has_relu = false;  // after the residual

  static constexpr bool is_optional = true;
};
// x, its mean, its variance, scale, bias, dy -> dx, dscale, dbias; for a y without a residual
struct BatchNormGrad : BatchNorm {
  static constexpr const char* kName = "batch_norm_grad";
};

using ChannelNormFamily = Family<Lrn, LrnGrad, Moments, BatchNorm, BatchNormGrad>;

}  // namespace weft
