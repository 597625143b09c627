// Random numbers as a pure function of a key and each element's position (SplitMix64), so they are
// the same on every device. They are not for secrets. `dtype` is f32 or f64, and a key that is a
// Value is a u64 of rank 0.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

// weft::scramble for each element of a u64 tensor.
Value scramble(Builder& b, const Value& words);

// In [0, 1).
Value random_uniform(Builder& b, DType dtype, const Dims& dims, const Value& key);
// With mean 0 and variance 1.
Value random_normal(Builder& b, DType dtype, const Dims& dims, const Value& key);

inline Value random_uniform(Builder& b, DType dtype, const Dims& dims, uint64_t key) {
  return random_uniform(b, dtype, dims, constant(b, DType::kU64, {}, &key));
}
inline Value random_normal(Builder& b, DType dtype, const Dims& dims, uint64_t key) {
  return random_normal(b, dtype, dims, constant(b, DType::kU64, {}, &key));
}

}  // namespace weft::ops
