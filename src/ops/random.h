// Random numbers as a pure function of a key and each element's position (SplitMix64), so they are
// the same on every device. They are not for secrets. `dtype` is f32 or f64.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// In [0, 1).
Value random_uniform(Builder& b, DType dtype, const Dims& dims, uint64_t key);
// With mean 0 and variance 1.
Value random_normal(Builder& b, DType dtype, const Dims& dims, uint64_t key);

}  // namespace weft::ops
