// Normalisations of floats.
#pragma once

#include "src/ops/common.h"

namespace weft::ops {

Value lrn(Builder& b, const Value& x, int64_t axis, const LrnGeometry& geometry);
Value lrn_grad(Builder& b, const Value& x, const Value& y, const Value& dy, int64_t axis,
               const LrnGeometry& geometry);

// With stored statistics. The four vectors lie along `axis`, and have x's dtype.
struct BatchNormParameters {
  Value scale;
  Value bias;
  Value mean;
  Value variance;
};
Value batch_norm(Builder& b, const Value& x, const BatchNormParameters& parameters, int64_t axis,
                 float epsilon);

}  // namespace weft::ops
