// The large primitives in terms of smaller ones. A device that has no kernel for one, its gradient
// and a saved file all come from here.
#pragma once

#include <vector>

#include "src/ops/common.h"

namespace weft::ops {

// The primitive's outputs, made by plainer ops; none if it has no decomposition. The first has
// this type.
std::vector<Value> decompose(Builder& b, const Primitive& op, std::span<const Value> inputs,
                             const ValueType& type);

}  // namespace weft::ops
