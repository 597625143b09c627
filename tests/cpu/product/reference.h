// Plain convolutions and matmul, summed in double, and random operands for them.
#pragma once

#include "tests/support/kernel_harness.h"

namespace weft::test {

// `inputs` are those of the primitive.
Tensor reference_conv(const Conv& op, const std::vector<Tensor>& inputs, const Dims& y);
Tensor reference_backprop_input(const ConvGeometry& op, const Tensor& dy, const Tensor& w,
                                const Dims& x);
Tensor reference_backprop_filter(const ConvGeometry& op, const Tensor& x, const Tensor& dy,
                                 const Dims& w);
Tensor reference_matmul(const MatMul& op, const std::vector<Tensor>& inputs, const Dims& c);

// Values between -1 and 1, or small integers.
Tensor random_operand(Random& random, const TensorDesc& desc);
// Any order of axes, now and then with gaps or a flipped axis.
TensorDesc random_layout(Random& random, DType dtype, const Dims& dims);
Epilogue random_epilogue(Random& random, DType dtype);
void add_epilogue_operands(Random& random, const Epilogue& epilogue, const TensorDesc& output,
                           std::vector<Tensor>& inputs);

// The error allowed in a direct sum of this many products of values between -1 and 1.
double sum_tolerance(DType dtype, int64_t terms);
double largest_magnitude(const Tensor& tensor);

}  // namespace weft::test
