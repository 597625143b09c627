// Kernels take a bool to be 0 or 1, but a file may hold any byte.
#pragma once

#include <span>

#include "src/core/tensor.h"

namespace weft {

// For a dense host tensor that was just read. Other dtypes stay as they are.
inline void normalise_bools(const Tensor& tensor) {
  if (tensor.dtype() != DType::kBool) return;
  for (uint8_t& value : std::span(tensor.data<uint8_t>(), static_cast<size_t>(tensor.count()))) {
    value = value != 0 ? 1 : 0;
  }
}

}  // namespace weft
