// The OpenCL form of each elementwise op. Generated kernels, the interpreter and the epilogues of
// products are all made of these functions.
#pragma once

#include <string>

#include "opencl/plan.h"

namespace weft::opencl {

// "float8", or "float" for a width of 1.
std::string vector_type(DType dtype, int width);

// Defines `name(operands..., float alpha, float beta)` on vectors of this width. `operand` is the
// dtype of the last operand. It needs kernels/element_ops.cl.
std::string define_step(const std::string& name, ElementOp op, DType operand, DType result,
                        int width);

// The dtype of each of a program's registers.
std::vector<DType> register_dtypes(const Elementwise& op, std::vector<DType> inputs);
DType operand_dtype(const Instruction& step, const std::vector<DType>& registers);

struct ChainText {
  std::string functions;
  std::string body;  // its last statement sets the last register
};
// Register i is the variable r<i>, and `load` gives the inputs. The steps' attributes are appended
// to `parameters`, and read as PARAMETER(index).
ChainText write_chain(const Elementwise& op, const std::vector<DType>& registers, int width,
                      FunctionRef<std::string(size_t input)> load, Fields& parameters);

}  // namespace weft::opencl
