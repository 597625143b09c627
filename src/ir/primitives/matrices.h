// Primitives on batches of matrices.
#pragma once

#include "src/ir/primitives/epilogue.h"
#include "src/ir/primitives/facts.h"

namespace weft {

// a [batch...,M,K], b [batch...,K,N], the epilogue's operands -> row-major [batch...,M,N].
// f32, f64, i32 or i64. All have one rank. The K axis of a has stride 1; other strides are free,
// and a batch axis of extent 1 broadcasts.
struct MatMul {
  static constexpr const char* kName = "matmul";
  Epilogue epilogue;
  // If b is encoded, a kernel may round each block of a's rows to 8 bits.
  bool may_round_input = false;
  bool is_fast = false;  // a kernel may round a and b to 16 bits

  Epilogue fused() const { return epilogue; }
  static Layout layout(const OperandSite& operand) {
    return any_layout_if(operand.index == 1 ||
                         (operand.index == 0 && operand.desc.strides.back() == 1));
  }
  static double flops(Descs inputs, const TensorDesc& output) {
    return 2 * real_count(output) * static_cast<double>(inputs[0].dims.back());
  }
};

// Row-major x [batch...,N,N] of f32 or f64 -> [batch...]. By Gaussian elimination with partial
// pivoting, in f64 on any device that has it.
struct Determinant {
  static constexpr const char* kName = "determinant";

  static double flops(Descs inputs, const TensorDesc& /*output*/) {
    return 2 * real_count(inputs[0]) * static_cast<double>(inputs[0].dims.back()) / 3;
  }
};

// The values of encoded weights: (level - zero) * scale, with a zero and a scale for each `block`
// adjacent codes of a row. Inputs: u8 [N,bytes] whose rows are codes of 2, 4 or 8 bits, the low
// ones first; f32 scales [N,blocks]; f32 zeros, of that shape or [1,1]; and perhaps f32 levels
// [2^bits], without which a code is its own level -> f32 [N,K].
//
// On constants it stays an expression, which a product or a Gather packs without widening it.
struct Decode {
  static constexpr const char* kName = "decode";
  int bits = 8;
  int64_t block = 1;

  static constexpr bool is_optional = true;
};

using MatrixFamily = Family<MatMul, Determinant, Decode>;

}  // namespace weft
