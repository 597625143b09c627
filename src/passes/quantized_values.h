// Finds the 8-bit integers behind the operands of a quantised layer.
#pragma once

#include <optional>
#include <vector>

#include "src/passes/pattern.h"

namespace weft {

inline bool is_8_bit(DType dtype) { return dtype == DType::kU8 || dtype == DType::kI8; }
inline double lowest_8_bit(DType dtype) { return dtype == DType::kI8 ? -128 : 0; }
// Is it an integer that this 8-bit dtype holds?
bool fits_8_bit(double value, DType dtype);
// The operands of the elementwise op that a constant is made by; null if it is another.
const std::vector<ConstantPtr>* operands_of(const ConstantPtr& constant, ElementOp op);

// (steps - zero_point) * scale. The values are in the new graph.
struct QuantizedActivation {
  Value steps;
  Value zero_point;           // rank 0, in the dtype of `steps`
  ValueId source = kNoValue;  // `steps` in the source graph, if no view lies between
  bool is_only_user = true;   // nothing else reads `source` or a value on the way from it
  double scale = 1;
};
std::optional<QuantizedActivation> find_quantized_activation(const Rewriter& p, ValueId id);

// steps * scales, with a scale for each position on the last axis.
struct QuantizedWeights {
  Value steps;  // a constant of i8 or, where that is too narrow, i16
  std::vector<double> scales;
};
std::optional<QuantizedWeights> find_quantized_weights(const Rewriter& p, ValueId id);

}  // namespace weft
