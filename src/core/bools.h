// Kernels take a bool to be 0 or 1, but a file or a callback may give any byte.
#pragma once

#include "src/core/tensor.h"

namespace weft {

inline void normalise_bools(uint8_t* values, int64_t count) {
  for (int64_t i = 0; i < count; ++i) values[i] = values[i] != 0 ? 1 : 0;
}

// For a dense host tensor that was just read. Other dtypes stay as they are.
inline void normalise_bools(const Tensor& tensor) {
  if (tensor.dtype() == DType::kBool) normalise_bools(tensor.data<uint8_t>(), tensor.count());
}

}  // namespace weft
