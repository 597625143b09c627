// Plain definitions of the elementwise ops, and helpers that the tests of this folder share.
#pragma once

#include <cstdint>
#include <vector>

#include "tests/support/kernel_harness.h"

namespace weft::test {

// Every op of the table but cast and select.
std::vector<ElementOp> formula_ops();

// A unary op ignores `b`. A bool result is 0 or 1.
double float_reference(const Instruction& instruction, double a, double b);
// Operands are sign- or zero-extended from `dtype`; the result is right in its low bits.
int64_t integer_reference(ElementOp op, DType dtype, int64_t a, int64_t b);

// A one-step program's instruction, reading inputs 0 to 2.
Instruction instruction_of(ElementOp op, DType operand_dtype);
Tensor run_program(Device& device, const std::vector<Instruction>& code,
                   const std::vector<Tensor>& inputs, const TensorDesc& output);
// The output is row-major.
Tensor run_instruction(Device& device, const Instruction& instruction,
                       const std::vector<Tensor>& inputs);

// A one-dimensional tensor of the values' low bits.
Tensor tensor_of_bits(DType dtype, const std::vector<int64_t>& values);
// A tensor of one element, seen with the given extents.
Tensor repeated(Tensor single, const Dims& dims);

}  // namespace weft::test
