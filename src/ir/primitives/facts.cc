#include "src/ir/primitives/facts.h"

#include <algorithm>

namespace weft {

Dims dominant_order(Descs inputs) {
  const auto stored_count = [](const TensorDesc& desc) {
    int64_t count = 1;
    for (int axis = 0; axis < desc.rank(); ++axis) {
      if (desc.strides[axis] != 0) count *= desc.dims[axis];
    }
    return count;
  };
  return std::ranges::max_element(inputs, {}, stored_count)->order();
}

}  // namespace weft
