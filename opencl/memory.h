// Device buffers, counted against a limit: drivers allocate lazily, and would report exhaustion
// late or not at all.
#pragma once

#include <atomic>
#include <memory>

#include "opencl/driver.h"
#include "src/core/buffer.h"

namespace weft::opencl {

// Thread-safe. It must live in a shared_ptr, which its buffers hold.
class Memory : public std::enable_shared_from_this<Memory> {
 public:
  Memory(ContextHandle context, int64_t limit_bytes, int64_t max_buffer_bytes)
      : context_(std::move(context)),
        limit_bytes_(limit_bytes),
        max_buffer_bytes_(max_buffer_bytes) {}

  cl_context context() const { return context_.get(); }

  // Uninitialised, unless `contents` is given.
  BufferPtr allocate(int64_t bytes, const void* contents = nullptr);
  // Retains a buffer of the host's, which must belong to this context.
  BufferPtr adopt(cl_mem memory);

  int64_t bytes_in_use() const { return bytes_in_use_.load(std::memory_order_relaxed); }
  // Never goes down.
  int64_t bytes_ever_allocated() const { return bytes_ever_.load(std::memory_order_relaxed); }

 private:
  friend class DeviceBuffer;

  const ContextHandle context_;
  const int64_t limit_bytes_;
  const int64_t max_buffer_bytes_;
  std::atomic<int64_t> bytes_in_use_ = 0;
  std::atomic<int64_t> bytes_ever_ = 0;
};

// Null for a null or empty buffer. It must come from a Memory.
cl_mem handle_of(const Buffer* buffer);

}  // namespace weft::opencl
