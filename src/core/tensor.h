// A tensor: a strided view of a shared buffer.
#pragma once

#include <vector>

#include "src/core/buffer.h"
#include "src/core/shape.h"

namespace weft {

struct Tensor {
  TensorDesc desc;
  BufferPtr buffer;
  int64_t offset_bytes = 0;  // of the element at index 0

  DType dtype() const { return desc.dtype; }
  const Dims& dims() const { return desc.dims; }
  int rank() const { return desc.rank(); }
  int64_t count() const { return desc.count(); }

  // The element at index 0 of a host tensor.
  template <class T = std::byte>
  T* data() const {
    return reinterpret_cast<T*>(buffer->host() + offset_bytes);
  }
};

// The values of a host tensor in row-major order, converted. For shapes, axes and the like.
std::vector<int64_t> to_int64s(const Tensor& tensor);
std::vector<double> to_doubles(const Tensor& tensor);

}  // namespace weft
