// Batch norm on the statistics of the batch itself, with the channels on the last axis.
#pragma once

#include <vector>

#include "src/ops/common.h"

namespace weft::ops {

// The vectors have x's rank. The variance is the biased one. No gradient flows through the two.
struct NormalizedBatch {
  Value y;
  Value mean;
  Value variance;
};
// For f32 or f64, with `scale` and `bias` of x's rank.
NormalizedBatch normalize_batch(Builder& b, const Value& x, const Value& scale, const Value& bias,
                                float epsilon);

// The gradient for each of a BatchNorm's `inputs`, from one kernel. The two moments get none.
std::vector<Value> batch_norm_gradients(Builder& b, const BatchNorm& op,
                                        std::span<const Value> inputs, const Value& dy);

// For `decompose`. Nothing has been fused into the primitives yet.
std::vector<Value> plain_moments(Builder& b, const Value& x);
Value plain_batch_norm(Builder& b, std::span<const Value> inputs, float epsilon);
std::vector<Value> plain_batch_norm_gradients(Builder& b, std::span<const Value> inputs,
                                              float epsilon);

}  // namespace weft::ops
