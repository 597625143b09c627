// The OpenCL form of each elementwise op. Generated kernels, the interpreter and the epilogues of
// products are all made of these functions.
#pragma once

#include <string>

#include "src/ir/elementwise.h"

namespace weft::opencl {

// "float8", or "float" for a width of 1.
std::string vector_type(DType dtype, int width);

// Defines `name(operands..., float alpha, float beta)` on vectors of this width. `operand` is the
// dtype of the last operand. It needs kernels/element_ops.cl.
std::string define_step(const std::string& name, ElementOp op, DType operand, DType result,
                        int width);

}  // namespace weft::opencl
