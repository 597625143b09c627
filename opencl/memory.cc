#include "opencl/memory.h"

#include <algorithm>

#include "src/core/error.h"

namespace weft::opencl {

class DeviceBuffer final : public Buffer {
 public:
  DeviceBuffer(std::shared_ptr<Memory> owner, int64_t bytes)
      : Buffer(bytes), owner_(std::move(owner)) {}
  ~DeviceBuffer() override {
    owner_->bytes_in_use_.fetch_sub(counted_bytes);
    if (is_pooled && !is_forked()) owner_->keep_spare(std::move(block));
    block.handle = nullptr;  // before the context can go
  }

  Memory::Block block;
  BufferPtr viewed;  // by an image
  int64_t counted_bytes = 0;
  mutable std::atomic<bool> is_pooled = false;

 private:
  std::shared_ptr<Memory> owner_;
};

std::shared_ptr<DeviceBuffer> Memory::counted_buffer(int64_t bytes) {
  auto buffer = std::make_shared<DeviceBuffer>(shared_from_this(), bytes);
  if (bytes == 0) return buffer;
  require_unforked();
  if (bytes > max_buffer_bytes_) {
    fail(Code::kOutOfMemory, "opencl: cannot allocate ", bytes,
         " bytes: the device's limit for one buffer is ", max_buffer_bytes_);
  }
  buffer->counted_bytes = bytes;
  const int64_t before = bytes_in_use_.fetch_add(bytes);
  if (bytes > limit_bytes_ - before) {
    fail(Code::kOutOfMemory, "opencl: allocating ", bytes, " bytes beside the ", before,
         " in use would pass the device's memory limit of ", limit_bytes_);
  }
  return buffer;
}

Memory::Block Memory::create(cl_mem_flags flags, int64_t bytes, const void* contents) {
  {
    const std::lock_guard lock(spares_mutex_);
    drop_spares_beyond(limit_bytes_ - bytes_in_use());
  }
  cl_int status = CL_SUCCESS;
  MemoryHandle handle(clCreateBuffer(context(), flags, static_cast<size_t>(bytes),
                                     const_cast<void*>(contents), &status));
  check(status, "clCreateBuffer");
  if ((flags & CL_MEM_USE_HOST_PTR) == 0) bytes_ever_.fetch_add(bytes, std::memory_order_relaxed);
  return {std::move(handle), bytes, ++last_serial_};
}

BufferPtr Memory::allocate(int64_t bytes, const void* contents) {
  auto buffer = counted_buffer(bytes);
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (contents != nullptr ? CL_MEM_COPY_HOST_PTR : 0);
  if (bytes > 0) buffer->block = create(flags, bytes, contents);
  return buffer;
}

BufferPtr Memory::allocate_pooled(int64_t bytes) {
  auto buffer = counted_buffer(bytes);
  if (bytes == 0) return buffer;
  buffer->block = take_spare(bytes);
  if (!buffer->block.handle) buffer->block = create(CL_MEM_READ_WRITE, bytes, nullptr);
  buffer->is_pooled = true;
  return buffer;
}

BufferPtr Memory::borrow(std::byte* memory, int64_t bytes, bool is_written) {
  require_unforked();
  auto buffer = std::make_shared<DeviceBuffer>(shared_from_this(), bytes);
  buffer->block = create(CL_MEM_USE_HOST_PTR | (is_written ? CL_MEM_READ_WRITE : CL_MEM_READ_ONLY),
                         bytes, memory);
  return buffer;
}

BufferPtr Memory::image_over(BufferPtr buffer, DType dtype) {
  const cl_channel_type type = dtype == DType::kF16 ? CL_HALF_FLOAT : CL_FLOAT;
  const cl_image_format format{CL_RGBA, type};
  cl_image_desc layout{};
  layout.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
  layout.image_width = static_cast<size_t>(buffer->bytes() / (4 * size_of(dtype)));
  layout.buffer = handle_of(buffer.get());
  auto image = std::make_shared<DeviceBuffer>(shared_from_this(), buffer->bytes());
  cl_int status = CL_SUCCESS;
  image->block = {
      MemoryHandle(clCreateImage(context(), CL_MEM_READ_ONLY, &format, &layout, nullptr, &status)),
      buffer->bytes(), ++last_serial_};
  check(status, "clCreateImage");
  image->viewed = std::move(buffer);
  return image;
}

Memory::Block Memory::take_spare(int64_t bytes) {
  const std::lock_guard lock(spares_mutex_);
  for (size_t i = spare_count_; i-- > 0;) {
    if (spares_[i].bytes != bytes) continue;
    Block found = std::move(spares_[i]);
    std::move(spares_.begin() + i + 1, spares_.begin() + spare_count_--, spares_.begin() + i);
    spare_bytes_ -= bytes;
    return found;
  }
  return {};
}

void Memory::keep_spare(Block block) {
  constexpr int64_t kMaxSpareBytes = int64_t{64} << 20;
  const int64_t budget = std::min(kMaxSpareBytes, limit_bytes_ / 16);
  if (block.bytes > budget) return;
  const std::lock_guard lock(spares_mutex_);
  drop_spares_beyond(budget - block.bytes);
  if (spare_count_ == spares_.size()) drop_spares_beyond(spare_bytes_ - 1);
  spare_bytes_ += block.bytes;
  spares_[spare_count_++] = std::move(block);
}

void Memory::drop_spares_beyond(int64_t bytes) {
  while (spare_count_ > 0 && spare_bytes_ > bytes) {
    spare_bytes_ -= spares_[0].bytes;
    spares_[0] = {};
    std::move(spares_.begin() + 1, spares_.begin() + spare_count_--, spares_.begin());
  }
}

BufferPtr Memory::adopt(cl_mem memory) {
  require_unforked();
  const char* call = "clGetMemObjectInfo";
  if (query<cl_context>(call, clGetMemObjectInfo, memory, CL_MEM_CONTEXT) != context()) {
    invalid("opencl: the cl_mem belongs to another cl_context");
  }
  if (query<cl_mem_object_type>(call, clGetMemObjectInfo, memory, CL_MEM_TYPE) !=
      CL_MEM_OBJECT_BUFFER) {
    invalid("opencl: the cl_mem is not a buffer");
  }
  const auto bytes = query<size_t>(call, clGetMemObjectInfo, memory, CL_MEM_SIZE);
  auto buffer = std::make_shared<DeviceBuffer>(shared_from_this(), static_cast<int64_t>(bytes));
  check(clRetainMemObject(memory), "clRetainMemObject");
  buffer->block = {MemoryHandle(memory), buffer->bytes(), ++last_serial_};
  buffer->mark_mutable();
  return buffer;
}

cl_mem handle_of(const Buffer* buffer) {
  if (buffer == nullptr) return nullptr;
  if (buffer->on_host()) fail(Code::kInternal, "opencl: a host buffer was bound to the device");
  return static_cast<const DeviceBuffer*>(buffer)->block.handle.get();
}

uint64_t serial_of(const Buffer* buffer) {
  return buffer != nullptr ? static_cast<const DeviceBuffer*>(buffer)->block.serial : 0;
}

cl_mem expose(const Buffer& buffer) {
  static_cast<const DeviceBuffer&>(buffer).is_pooled = false;
  return handle_of(&buffer);
}

}  // namespace weft::opencl
