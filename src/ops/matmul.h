// Matrix products and determinants.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// As numpy's matmul, for any numbers.
Value matmul(Builder& b, const Value& x, const Value& y, bool may_round_input = false);
// [..., n, n] -> [...]
Value determinant(Builder& b, const Value& x);

}  // namespace weft::ops
