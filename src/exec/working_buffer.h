// Memory that runs reuse. It grows to fit each of them, and goes back once they need far less.
#pragma once

#include <algorithm>
#include <utility>

#include "src/ir/device.h"

namespace weft {

// Is it worth giving `held_bytes` back, and faulting the pages in again if they are wanted later?
inline bool is_far_too_much(int64_t held_bytes, int64_t needed_bytes) {
  constexpr int64_t kMaxFactor = 4;
  constexpr int64_t kMinGainBytes = int64_t{1} << 20;
  return held_bytes / kMaxFactor > needed_bytes && held_bytes - needed_bytes > kMinGainBytes;
}

class WorkingBuffer {
 public:
  const BufferPtr& buffer() const { return current_; }

  // True if the memory is new. Once a size has been pinned, reserving it never allocates again.
  bool reserve(Device& device, int64_t bytes, bool pins = false) {
    recent_bytes_ = std::max(recent_bytes_, bytes);
    if (pins) pinned_bytes_ = std::max(pinned_bytes_, bytes);
    if (!current_) current_ = base_;  // an allocation has failed
    const BufferPtr& must_fit = pins ? base_ : current_;
    if (must_fit && must_fit->bytes() >= bytes) return false;
    const bool is_base = !is_far_too_much(bytes, pinned_bytes_);
    // Shapes that have grown once often grow again. A large buffer's run outweighs its allocation.
    constexpr int64_t kMaxDoubledBytes = int64_t{512} << 10;
    if (must_fit && !pins && bytes <= kMaxDoubledBytes) bytes *= 2;
    // First, so that the old and the new never count together.
    current_ = nullptr;
    if (is_base) base_ = nullptr;
    current_ = device.allocate(std::max(bytes, pinned_bytes_));
    if (is_base) base_ = current_;
    return true;
  }

  // Gives back what is far too much for every size reserved since the last call. True if it did.
  bool trim() {
    const int64_t needed_bytes = std::exchange(recent_bytes_, 0);
    if (!current_ || current_ == base_ || !is_far_too_much(current_->bytes(), needed_bytes)) {
      return false;
    }
    current_ = base_;
    return true;
  }

 private:
  BufferPtr current_;
  BufferPtr base_;  // fits every pinned size, and stays while a far larger one is in use
  int64_t pinned_bytes_ = 0;
  int64_t recent_bytes_ = 0;
};

}  // namespace weft
