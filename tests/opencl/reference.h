// Plain definitions of the primitives other than products, on host tensors of any strides.
#pragma once

#include <vector>

#include "tests/support/kernel_harness.h"

namespace weft::test {

// Computed in double, and stored with the given types.
std::vector<Tensor> reference(const Primitive& op, const std::vector<Tensor>& inputs,
                              const std::vector<TensorDesc>& outputs);

}  // namespace weft::test
