// Losses, and the layers that act differently in training.
#pragma once

#include "src/ops/normalize.h"

namespace weft::train {

// `labels` holds integer classes, or probabilities shaped like `logits`.
Value cross_entropy(Builder& b, const Value& logits, const Value& labels);
Value squared_error(Builder& b, const Value& x, const Value& y);

// A key for one draw of random numbers, and the generator's state after it.
struct Draw {
  Value key;
  Value next_state;
};
Draw draw(Builder& b, const Value& state);

Value random_like(Builder& b, const Value& like, const Value& key, bool normal);
Value dropout(Builder& b, const Value& x, const Value& key, float rate);

// Normalises by the batch's own statistics, and moves the stored ones towards them by `momentum`.
// Those are f32 for a 16-bit `x`.
struct BatchNormStep {
  Value y;
  Value mean;
  Value variance;
};
BatchNormStep batch_norm_training(Builder& b, const Value& x,
                                  const ops::BatchNormParameters& parameters, int64_t axis,
                                  float epsilon, float momentum);

}  // namespace weft::train
