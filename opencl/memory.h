// Device buffers, counted against a limit: drivers allocate lazily, and would report exhaustion
// late or not at all.
#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>

#include "opencl/driver.h"
#include "src/core/buffer.h"
#include "src/core/dtype.h"

namespace weft::opencl {

class DeviceBuffer;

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
  // For the eager queue, on which work for the memory's last owner may still be waiting.
  BufferPtr allocate_pooled(int64_t bytes);
  // Retains a buffer of the host's, which must belong to this context.
  BufferPtr adopt(cl_mem memory);
  // Over the host's own memory, which must outlive the work on it.
  BufferPtr borrow(std::byte* memory, int64_t bytes, bool is_written);

  // For kernels to read a buffer of f32 or f16 by, in pixels of four values.
  BufferPtr image_over(BufferPtr buffer, DType dtype);

  int64_t bytes_in_use() const { return bytes_in_use_.load(std::memory_order_relaxed); }
  // Never goes down.
  int64_t bytes_ever_allocated() const { return bytes_ever_.load(std::memory_order_relaxed); }

 private:
  friend class DeviceBuffer;
  struct Block {
    MemoryHandle handle;
    int64_t bytes = 0;
    uint64_t serial = 0;
  };

  std::shared_ptr<DeviceBuffer> counted_buffer(int64_t bytes);
  Block create(cl_mem_flags flags, int64_t bytes, const void* contents);
  Block take_spare(int64_t bytes);
  void keep_spare(Block block);
  void drop_spares_beyond(int64_t bytes);

  const ContextHandle context_;
  const int64_t limit_bytes_;
  const int64_t max_buffer_bytes_;
  std::atomic<int64_t> bytes_in_use_ = 0;
  std::atomic<int64_t> bytes_ever_ = 0;
  std::atomic<uint64_t> last_serial_ = 0;

  std::mutex spares_mutex_;
  std::array<Block, 64> spares_;  // the oldest first
  size_t spare_count_ = 0;
  int64_t spare_bytes_ = 0;
};

// These take a buffer that comes from a Memory. A null or empty one has no handle, and serial 0.
cl_mem handle_of(const Buffer* buffer);
uint64_t serial_of(const Buffer* buffer);
// The handle, for the host to keep. Its memory then never goes to another buffer.
cl_mem expose(const Buffer& buffer);

}  // namespace weft::opencl
