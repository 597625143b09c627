#include "src/runtime/tied_state.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace weft {
namespace {

// A power of two, so that sessions of one model share what is bound for a capacity. Pages of rows
// that are never reached cost nothing.
int64_t capacity_for(int64_t rows) {
  constexpr int64_t kMinFreeRows = 16;
  const int64_t least = checked_add(rows, std::max(rows / 4, kMinFreeRows), "tied state");
  return least > INT32_MAX ? least
                           : static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(least)));
}

// Copies between host tensors without allocating. It goes backwards, so the target may be the
// source's own memory, spread out.
void move_elements(const Tensor& source, const Tensor& target) {
  const Dims& dims = source.dims();
  const Dims& from = source.desc.strides;
  const Dims& to = target.desc.strides;
  if (source.count() == 0 || (source.data() == target.data() && from == to)) return;
  const int64_t size = size_of(source.dtype());
  int outer = dims.size();
  int64_t run = 1;
  for (; outer > 0; run *= dims[--outer]) {
    if (dims[outer - 1] != 1 && (from[outer - 1] != run || to[outer - 1] != run)) break;
  }
  for (int64_t number = dims.product(0, outer); number-- > 0;) {
    const std::byte* first = source.data();
    std::byte* place = target.data();
    int64_t rest = number;
    for (int axis = outer; axis-- > 0; rest /= dims[axis]) {
      first += rest % dims[axis] * from[axis] * size;
      place += rest % dims[axis] * to[axis] * size;
    }
    std::memmove(place, first, static_cast<size_t>(run * size));
  }
}

}  // namespace

bool TiedState::fits(const TensorDesc& desc) const {
  if (!room_.buffer || desc.dtype != room_.dtype() || desc.rank() != room_.rank()) return false;
  for (int axis = 0; axis < desc.rank(); ++axis) {
    const int64_t extent = room_.dims()[axis];
    if (axis == axis_ ? desc.dims[axis] > extent : desc.dims[axis] != extent) return false;
  }
  return true;
}

void TiedState::make_new_room(Device& device, const TensorDesc& desc, int axis, int64_t capacity) {
  Dims dims = desc.dims;
  dims[axis] = capacity;
  room_ = allocate_tensor(device, TensorDesc::row_major(desc.dtype, dims, "tied state"));
  room_.buffer->mark_mutable();
  axis_ = axis;
}

Tensor TiedState::in_room(const Dims& dims) const {
  return {{room_.dtype(), dims, room_.desc.strides}, room_.buffer, 0};
}

int64_t TiedState::make_room(const Engine& engine, int axis, int64_t rows) {
  TensorDesc grown = current_.desc;
  grown.dims[axis] = rows;
  if (!fits(grown) || !fits(current_.desc)) {
    const bool grows = rows > current_.dims()[axis];
    make_new_room(engine.device, grown, axis, grows ? capacity_for(rows) : rows);
  }
  if (current_.buffer != room_.buffer) {
    Tensor moved = in_room(current_.dims());
    copy_tensor(engine, current_, moved);
    current_ = std::move(moved);
    spares_ = {};
  }
  return room_.dims()[axis];
}

const Tensor& TiedState::aim(Device& device, const TensorDesc& desc, bool is_in_place) {
  if (is_in_place) return next_ = in_room(desc.dims);
  if (cache_ && desc.count() == 0) return next_ = {desc, initial_.buffer, 0};
  if (cache_ && current_.count() == 0 && device.is_host() && desc.rank() == current_.rank()) {
    if (cache_->is_cross) {
      reserve(device, desc);
    } else if (!fits(desc)) {
      make_new_room(device, desc, cache_->axis, capacity_for(desc.dims[cache_->axis]));
    }
    // Row-major, until `commit` spreads it out.
    return next_ = {desc, room_.buffer, 0};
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

void TiedState::commit() {
  Tensor next = std::exchange(next_, {});
  // A merged decoder gives the encoder's keys and values at its first step only.
  if (cache_ && cache_->is_cross && next.count() == 0) return;
  if (next.buffer == room_.buffer && next.desc.strides != room_.desc.strides) return assign(next);
  current_ = std::move(next);
}

void TiedState::assign(const Tensor& value) {
  const bool stays_outside = !moves_to_room(value);
  Tensor placed = stays_outside ? value : in_room(value.dims());
  if (!stays_outside) move_elements(value, placed);
  current_ = std::move(placed);
}

void TiedState::start(int64_t batch) {
  if (current_.count() > 0) return;
  Dims dims = initial_.dims();
  if (cache_->batch_axis >= 0) dims[cache_->batch_axis] = batch;
  current_ = {TensorDesc::row_major(initial_.dtype(), dims), initial_.buffer, 0};
}

void TiedState::truncate(int64_t rows) {
  current_.desc.dims[cache_->axis] = rows;
  spares_ = {};  // one of them may hold these rows, and have the next state's shape
}

void TiedState::reserve(Device& device, const TensorDesc& desc) {
  const bool is_right = fits(desc) && (!cache_->is_cross || desc.dims == room_.dims());
  if (!is_right) make_new_room(device, desc, cache_->axis, desc.dims[cache_->axis]);
}

void TiedState::pretend(int64_t rows) {
  Dims dims = room_.dims();
  if (!cache_->is_cross) dims[cache_->axis] = rows;
  current_ = in_room(dims);
}

}  // namespace weft
