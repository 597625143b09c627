// The work that a product can take over from the ops after it.
#pragma once

#include <cstddef>

#include "src/ir/elementwise.h"

namespace weft {

// What convolution and matmul do to each sum: activation(sum + bias + residual). The optional
// operands follow the two main inputs: bias is row-major [N] for the output's last extent, and the
// residual is row-major with the output's shape. Only f32 has a residual or an activation.
struct Epilogue {
  bool has_bias = false;
  bool has_residual = false;
  // kNone, kRelu, kClamp, kLeakyRelu, kHardSigmoid, kHardSwish, kSigmoid, kSilu, kTanh or kGelu.
  // An extended convolution may also have kPrelu, whose slopes [N] are one more operand.
  ElementOp activation = ElementOp::kNone;
  float alpha = 0;
  float beta = 0;

  static constexpr size_t kBiasInput = 2;
  size_t residual_input() const { return has_bias ? 3 : 2; }
  size_t slopes_input() const { return residual_input() + (has_residual ? 1 : 0); }
  size_t end_input() const { return slopes_input() + (activation == ElementOp::kPrelu ? 1 : 0); }
};

}  // namespace weft
