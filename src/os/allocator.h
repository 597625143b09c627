// A context's source of host buffers: it counts them against the memory limit, and keeps a few
// large freed blocks, because fresh pages cost more than most kernels that would fill them.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "src/core/buffer.h"

namespace weft {

struct AllocatorHooks {
  void* (*allocate)(void* user_data, size_t bytes, size_t alignment) = nullptr;
  void (*free)(void* user_data, void* memory, size_t bytes, size_t alignment) = nullptr;
  void* user_data = nullptr;
};

// Thread-safe. It must live in a shared_ptr, which its buffers hold.
class Allocator : public std::enable_shared_from_this<Allocator> {
 public:
  static constexpr int64_t kAlignment = 64;

  explicit Allocator(int64_t limit_bytes, AllocatorHooks hooks = {})
      : limit_bytes_(limit_bytes), hooks_(hooks) {}
  Allocator(const Allocator&) = delete;
  Allocator& operator=(const Allocator&) = delete;
  ~Allocator() { trim(); }

  // Uninitialised memory; aligned to kAlignment unless it is smaller than that.
  BufferPtr allocate(int64_t bytes);
  // Frees the blocks kept for reuse.
  void trim();

  int64_t limit_bytes() const { return limit_bytes_; }
  int64_t bytes_in_use() const { return bytes_in_use_.load(std::memory_order_relaxed); }
  int64_t peak_bytes() const { return peak_bytes_.load(std::memory_order_relaxed); }

 private:
  class OwnedBuffer;
  struct Block {
    void* memory = nullptr;
    int64_t bytes = 0;
  };

  void* acquire(int64_t bytes);
  void release(Block block);
  void* take_spare(int64_t bytes);
  void* allocate_block(int64_t bytes) const;
  void free_block(Block block) const;

  const int64_t limit_bytes_;
  const AllocatorHooks hooks_;
  std::atomic<int64_t> bytes_in_use_ = 0;
  std::atomic<int64_t> peak_bytes_ = 0;
  std::mutex spares_mutex_;
  std::array<Block, 64> spares_;  // oldest first
  size_t spare_count_ = 0;
  int64_t spare_bytes_ = 0;
};

}  // namespace weft
