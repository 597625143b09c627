// Turns a few bytes into one op call of the C API. The same bytes and operand shapes always give
// the same call, whether it runs at once or is recorded.
#pragma once

#include <string_view>
#include <vector>

#include "tests/fuzz/library_calls.h"

namespace weft_fuzz {

inline constexpr size_t kStepBytes = 32;

// What an op does to a small difference in its operands, and whether it makes one of its own.
enum class Behaviour : uint8_t {
  kMoves,    // copies bits
  kSmooth,   // rounds alike however it is compiled; keeps a small difference small
  kKinked,   // the same, but its gradient jumps
  kRounded,  // smooth, but rounds differently when it is fused or reordered
  kJumps,    // rounds alike, but may make a small difference large
  kWild,     // neither
};

struct OpCall {
  weft_tensor* result = nullptr;  // null if the scope has an error
  Behaviour behaviour = Behaviour::kMoves;
  std::vector<size_t> operands;     // among the earlier values
  bool has_special_values = false;  // a new operand holds NaN, an infinity or a huge number
};

// New operands that are no constants: the data, and in a recording the inputs that stand for it.
struct Feeds {
  bool are_symbolic = false;
  std::vector<weft::Tensor> data;
  std::vector<weft::Tensor> symbols;
};

// Without earlier values, it makes a first one.
OpCall call_op(weft::Scope& scope, std::string_view bytes, const std::vector<weft::Tensor>& values,
               Feeds& feeds);

}  // namespace weft_fuzz
