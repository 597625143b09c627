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

// The outputs of an unfused Moments, BatchNorm or BatchNormGrad, made by plainer ops. Empty for any
// other primitive.
std::vector<Value> spelled_out(Builder& b, const Primitive& op, std::span<const Value> inputs);

}  // namespace weft::ops
