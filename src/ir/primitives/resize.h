// Resampling of two axes by tables of taps.
#pragma once

#include <memory>
#include <vector>

#include "src/ir/primitives/facts.h"

namespace weft {

// Output i along an axis is the sum of weights[t] * input[indices[t]] for t in
// [first[i], first[i + 1]), which may be empty.
struct ResizeTaps {
  std::vector<int32_t> first;
  std::vector<int32_t> indices;
  std::vector<double> weights;
};
// Resamples axes `axis` (rows) and `axis + 1` (columns). Input and output are dense in one order,
// in which they are [outer, rows, columns, inner]; see `split`. f32 or f64. With `picks_only`
// each output has one tap of weight 1, whose bits are copied, and any dtype will do.
struct Resize {
  static constexpr const char* kName = "resize";
  int axis = 0;
  bool picks_only = false;
  std::shared_ptr<const ResizeTaps> rows;
  std::shared_ptr<const ResizeTaps> columns;

  Dims order(Descs inputs) const;
  static Layout layout(const OperandSite& /*operand*/) { return Layout::kOutputOrder; }
  // Gives `outer` and `inner`.
  AxisSplit split(const TensorDesc& input, const TensorDesc& output) const;
};

using ResizeFamily = Family<Resize>;

}  // namespace weft
