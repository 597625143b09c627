// The gradient of each primitive, in terms of other ops. Composites need no rule of their own.
#pragma once

#include <span>

#include "src/ops/common.h"

namespace weft::ops {

// The label of a recorded call that asks for gradients.
inline constexpr const char* kGradientsLabel = "gradients";

// A primitive as it was applied, before any fusion, with the gradient that arrives at its first
// output.
struct Applied {
  const Primitive& op;
  std::span<const Value> inputs;
  std::span<const Value> outputs;
  const Value& dy;
};

// The gradient for one float input, or an absent value if the primitive has none.
Value input_gradient(Builder& b, const Applied& applied, size_t input);
Value elementwise_gradient(Builder& b, const Applied& applied, size_t input);

// Sums over the axes along which `dims`, of the same rank, was broadcast.
Value sum_to(Builder& b, const Value& gradient, const Shape& dims);
// x as a value of its own. With `stops_gradient`, no gradient flows back through it.
Value identity(Builder& b, const Value& x, bool stops_gradient);

}  // namespace weft::ops
