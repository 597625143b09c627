#include "src/ir/primitives/resize.h"

#include <algorithm>

namespace weft {

// Puts the columns right after the rows. Moving an axis of extent 1 costs no conversion.
Dims Resize::order(Descs inputs) const {
  Dims order = inputs[0].order();
  const auto position = [&](int wanted) {
    return static_cast<int>(std::ranges::find(order, wanted) - order.begin());
  };
  if (inputs[0].dims[axis] == 1) {
    order.erase(position(axis));
    order.insert(position(axis + 1), axis);
  } else {
    order.erase(position(axis + 1));
    order.insert(position(axis) + 1, axis + 1);
  }
  return order;
}

AxisSplit Resize::split(const TensorDesc& input, const TensorDesc& output) const {
  // A single pixel does not tell where the two axes lie in memory.
  const AxisMask axes = axis_bit(axis) | axis_bit(axis + 1);
  const AxisSplit of_input = split_at(input, axes);
  return of_input.extent > 1 ? of_input : split_at(output, axes);
}

}  // namespace weft
