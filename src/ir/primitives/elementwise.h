// Small programs of elementwise ops.
#pragma once

#include <array>

#include "src/ir/elementwise.h"
#include "src/ir/primitives/facts.h"

namespace weft {

// One step of an elementwise program. Registers below the number of inputs hold the inputs; the
// result of instruction i is the register after them, numbered input count + i. Only cast and
// select see f16 and bf16. Any non-zero byte of a bool input counts as true.
struct Instruction {
  ElementOp op = ElementOp::kNone;
  DType dtype = DType::kF32;  // of the result
  std::array<uint8_t, 3> operands{};
  // A cast that only returns an f32 result to 16-bit storage. The optimiser may skip its rounding.
  bool is_narrowing = false;
  float alpha = 0;
  float beta = 0;
};

// Inputs: any strides. The graph gives them the output's rank, with extent 1 on broadcast axes; a
// kernel sees the output's extents, with stride 0 on those axes.
// Output: the last instruction's result, dense in any order of axes.
struct Elementwise {
  static constexpr const char* kName = "elementwise";
  static constexpr int kMaxInputs = 12;
  static constexpr int kMaxInstructions = 16;

  std::array<Instruction, kMaxInstructions> code{};
  int length = 0;

  std::span<const Instruction> instructions() const {
    return {code.data(), static_cast<size_t>(length)};
  }
  void append(const Instruction& instruction) { code[static_cast<size_t>(length++)] = instruction; }

  // Its ops, as in "mul+add+relu".
  std::string name() const;
  static Dims order(Descs inputs) { return dominant_order(inputs); }
  static Layout layout(const OperandSite& /*operand*/) { return Layout::kAny; }
  double flops(Descs /*inputs*/, const TensorDesc& output) const {
    return real_count(output) * length;
  }
};

// x of u8 or i8, and a table [256] of either -> the entry for each element's bits. Only a pass
// makes it, for a device that supports it.
struct ByteTable {
  static constexpr const char* kName = "byte_table";

  static constexpr bool is_optional = true;
  static Dims order(Descs inputs) { return inputs[0].order(); }
  static Layout layout(const OperandSite& operand) {
    return operand.index == 0 ? Layout::kOutputOrder : Layout::kRowMajor;
  }
};

// f32 x -> u8 steps, and a scale and a u8 zero point of x's rank: ONNX's DynamicQuantizeLinear,
// with the bits of its plain ops. Only a pass makes it, for a device that supports it.
struct DynamicQuantize {
  static constexpr const char* kName = "dynamic_quantize";

  static constexpr bool is_optional = true;
  static Dims order(Descs inputs) { return inputs[0].order(); }
  static Layout layout(const OperandSite& /*operand*/) { return Layout::kOutputOrder; }
};

using ElementwiseFamily = Family<Elementwise, ByteTable, DynamicQuantize>;

}  // namespace weft
