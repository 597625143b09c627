// Gather and Scatter take row-major operands and i32 or i64 indices. A negative index counts from
// the end. One out of range touches no memory and fails the run with Code::kInvalidArgument.
#pragma once

#include "src/ir/primitives/facts.h"

namespace weft {

// data [outer..., extent, inner...] of any dtype, indices -> [outer..., indices..., inner...]
struct Gather {
  static constexpr const char* kName = "gather";
  int axis = 0;
  // The data is a constant matrix that a product uses too, so one packed form may serve both.
  bool shares_table = false;
};
enum class ScatterOp : uint8_t { kReplace, kAdd, kMul, kMax, kMin };
// data, indices, updates shaped like Gather's output -> data with the updates applied in the order
// of the indices. kReplace takes any dtype; the others f32, f64, i32 and i64.
struct Scatter {
  static constexpr const char* kName = "scatter";
  int axis = 0;
  ScatterOp op = ScatterOp::kReplace;
};

// cache [B,...,P,...] of any dtype, rows [B,...,S,...], i64 positions [B] -> [B,...,T,...]: the
// cache, lengthened along `axis` with zeros, and with each batch's rows at its position. That must
// lie in [0, min(P, T - S)], or the run fails. If it `wraps`, T is P, and row s goes to
// (position + s) mod P for any position that is not negative.
struct WriteRows {
  static constexpr const char* kName = "write_rows";
  int axis = 0;
  bool wraps = false;

  static constexpr bool is_optional = true;
  static Layout layout(const OperandSite& operand) { return any_layout_if(operand.index < 2); }
};

// x, low and high, which are i64 and have one shape -> x. Unless each element lies within its
// bounds, the run fails with "`what` is X, outside [LOW, HIGH]".
struct CheckRange {
  static constexpr const char* kName = "check_range";
  std::string what;

  static constexpr bool is_optional = true;
};

using IndexingFamily = Family<Gather, Scatter, WriteRows, CheckRange>;

}  // namespace weft
