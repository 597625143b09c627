#include "src/runtime/tied_state.h"

#include <algorithm>

namespace weft {

bool TiedState::make_room(const Engine& engine) {
  constexpr int64_t kMinFreeRows = 16;
  // An accelerator's copies write whole tensors.
  if (axis_ < 0 || !engine.device.is_host()) return false;
  const int64_t rows = current_.dims()[axis_];
  if (rows < capacity_) return false;
  spares_ = {};
  Dims dims = current_.dims();
  dims[axis_] = checked_add(rows, std::max(rows / 2, kMinFreeRows), "tied state");
  Tensor moved = allocate_tensor(engine.device, TensorDesc::row_major(current_.dtype(), dims));
  moved.buffer->mark_mutable();
  moved.desc.dims[axis_] = rows;
  copy_tensor(engine, current_, moved);
  current_ = std::move(moved);
  capacity_ = dims[axis_];
  return true;
}

const Tensor& TiedState::aim(Device& device, const TensorDesc& desc, const Growth* growth) {
  next_axis_ = growth != nullptr ? growth->axis : -1;
  if (growth != nullptr && growth->is_in_place) {
    next_ = current_;
    next_.desc.dims = desc.dims;
    return next_;
  }
  for (Tensor& spare : spares_) {
    if (!spare.buffer || !spare.desc.same_elements(desc)) {
      spare = allocate_tensor(device, desc);
      spare.buffer->mark_mutable();
    }
    // Only a state that keeps its shape goes back and forth between the two.
    if (desc.dims != current_.dims()) return next_ = spare;
  }
  return next_ = spares_[spares_[0].buffer == current_.buffer ? 1 : 0];
}

void TiedState::aim_at(const Tensor& result) {
  next_ = result;
  next_axis_ = -1;
}

void TiedState::commit() {
  if (next_.buffer != current_.buffer || next_axis_ != axis_) capacity_ = 0;
  current_ = std::exchange(next_, {});
  axis_ = next_axis_;
}

void TiedState::reset() {
  aim_at(initial_);
  commit();
}

}  // namespace weft
