// A constant matrix, seen through its transposes and reshapes. Kernels that reach one matrix by
// different views, as a tied embedding's lookup and product do, find the same key.
#pragma once

#include <optional>
#include <vector>

#include "src/ir/constant.h"

namespace weft {

struct StoredMatrix {
  std::optional<Decode> encoding;
  // The operands of the encoding, or else the one constant that holds the rows, in any shape.
  std::vector<const Constant*> parts;
  int64_t rows = 0;
  int64_t columns = 0;
  bool is_transposed = false;  // the constant is [columns, rows]
  Hash key;
};

// Nothing unless the constant is f32, and all but its last two extents are 1.
std::optional<StoredMatrix> find_stored_matrix(const Constant& constant);

}  // namespace weft
