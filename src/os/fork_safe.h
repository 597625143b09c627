// Shared state that cannot hang the child of a fork, where only the forking thread lives on.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>

namespace weft {

// A mutex that knows when its holder stayed behind in the parent. Locking it then throws, and what
// it guards may be half changed.
class Mutex {
 public:
  void lock();
  void unlock();
  bool is_abandoned() const;

  // For the owner's destructor: leaks `guarded` if it cannot be trusted to destroy itself.
  template <class T>
  void forget_if_abandoned(T& guarded) const {
    if (is_abandoned()) std::construct_at(&guarded);
  }

 private:
  std::mutex mutex_;
  // The number of threads that hold or await the lock, and above it their process's generation.
  std::atomic<uint64_t> users_ = 0;
};

// For a local static, whose initialiser would run under a lock. Racing threads each call `make`.
template <class T>
class Lazy {
 public:
  template <class Make>
  T get(Make make) {
    if (!is_made_.load(std::memory_order_acquire)) {
      value_.store(make(), std::memory_order_relaxed);
      is_made_.store(true, std::memory_order_release);
    }
    return value_.load(std::memory_order_relaxed);
  }

 private:
  std::atomic<bool> is_made_ = false;
  std::atomic<T> value_{};
};

}  // namespace weft
