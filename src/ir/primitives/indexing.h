// Gather and Scatter take row-major operands and i32 or i64 indices. A negative index counts from
// the end. One out of range touches no memory and fails the run with Code::kInvalidArgument.
#pragma once

#include "src/ir/primitives/facts.h"

namespace weft {

// data [outer..., extent, inner...] of any dtype, indices -> [outer..., indices..., inner...]
struct Gather {
  static constexpr const char* kName = "gather";
  int axis = 0;
};
enum class ScatterOp : uint8_t { kReplace, kAdd, kMul, kMax, kMin };
// data, indices, updates shaped like Gather's output -> data with the updates applied in the order
// of the indices. kReplace takes any dtype; the others f32, f64, i32 and i64.
struct Scatter {
  static constexpr const char* kName = "scatter";
  int axis = 0;
  ScatterOp op = ScatterOp::kReplace;
};

using IndexingFamily = Family<Gather, Scatter>;

}  // namespace weft
