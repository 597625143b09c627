// Sums of products in Einstein's notation, as numpy's einsum.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/ops/common.h"

namespace weft::ops {

// Each term has a letter per axis, and '.' for an ellipsis.
struct EinsumEquation {
  std::vector<std::string> inputs;
  std::string output;
};
EinsumEquation parse_einsum(std::string_view text);

// Operands are contracted from left to right, each pair as one batched matmul.
Value einsum(Builder& b, const EinsumEquation& equation, std::span<const Value> operands);

}  // namespace weft::ops
