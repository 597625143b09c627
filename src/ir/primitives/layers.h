// Whole layers, on f32. Only the CPU sees them: a pass makes them of the plain ops.
#pragma once

#include "src/ir/primitives/facts.h"

namespace weft {

// x, scale, bias -> (x - mean) / sqrt(variance + epsilon) * scale + bias, over the last axis. All
// are row-major; scale and bias have one value for each index of that axis.
struct LayerNorm {
  static constexpr const char* kName = "layer_norm";
  float epsilon = 0;
};
// q [batch...,M,K], k [batch...,K,N], v [batch...,N,D], and perhaps a mask [batch...,M,N] ->
// softmax(q k * scale + mask) v, [batch...,M,D]. All have one rank and any strides, but the last
// axis of q and of the dense output has stride 1. Batch axes and the mask's axes may broadcast.
struct Attention {
  static constexpr const char* kName = "attention";
  float scale = 1;
  // These multiply q and k before their product, which might overflow without them.
  float query_scale = 1;
  float key_scale = 1;
  bool zeroes_nan = false;  // weights of 0 replace a row of the softmax that is NaN

  static Dims order(Descs inputs);
  static Layout layout(const OperandSite& operand) {
    return any_layout_if(operand.index > 0 || operand.desc.strides.back() == 1);
  }
  static double flops(Descs inputs, const TensorDesc& output);
};

using LayerFamily = Family<LayerNorm, Attention>;

}  // namespace weft
