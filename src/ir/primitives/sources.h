// Sources. They have no operands, and become constants when shapes are bound.
#pragma once

#include <vector>

#include "src/ir/primitives/facts.h"

namespace weft {

// Numbers that depend on dynamic dimensions, in row-major order: i64, i32 or bool. Or no numbers,
// in any dtype.
struct Sizes {
  static constexpr const char* kName = "sizes";
  std::vector<Extent> values;

  void visit_extents(ExtentVisitor visit) { std::ranges::for_each(values, visit); }
};
// i64 [count]: 0, 1, 2, ...
struct Iota {
  static constexpr const char* kName = "iota";
};

using SourceFamily = Family<Sizes, Iota>;

}  // namespace weft
