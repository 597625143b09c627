// An operand of attention as a batch of matrices, and the scratch memory of one thread.
#pragma once

#include "src/cpu/elementwise/loops.h"
#include "src/cpu/product/direct.h"

namespace weft::cpu::attention {

using dense::Range;

// Strides count elements, and are 0 where the operand broadcasts.
struct Matrices {
  explicit Matrices(const TensorDesc& desc) : dtype(desc.dtype), batch_strides(desc.strides) {
    for (int axis = 0; axis < desc.rank(); ++axis) {
      if (desc.dims[axis] == 1) batch_strides[axis] = 0;
    }
    head_stride = desc.rank() > 2 ? batch_strides[desc.rank() - 3] : 0;
    row_stride = batch_strides[desc.rank() - 2];
    column_stride = batch_strides.back();
  }

  // The matrix of a head, which counts along all the batch axes.
  template <class T = std::byte>
  T* of_head(const Binding& binding, int64_t head, const Dims& batch) const {
    const int64_t offset = dense::offset_at(head, batch, batch_strides);
    return reinterpret_cast<T*>(binding.as() + offset * size_of(dtype));
  }

  DType dtype;
  Dims batch_strides;
  int64_t head_stride = 0;  // along the last batch axis
  int64_t row_stride = 0;
  int64_t column_stride = 0;
};

// Hands out places in a thread's scratch, in floats from its start. Each begins a cache line.
class ScratchLayout {
 public:
  int64_t add(int64_t floats) {
    const int64_t place = floats_;
    floats_ += round_up(floats, dense::kLineFloats);
    return place;
  }
  // For a TileCopy to write to.
  int64_t add_tile(int64_t elements, DType dtype) {
    return add(ceil_div(elements * size_of(dtype) + kTileSlackBytes, dense::kFloatBytes));
  }
  int64_t floats() const { return floats_; }

 private:
  int64_t floats_ = 0;
};

}  // namespace weft::cpu::attention
