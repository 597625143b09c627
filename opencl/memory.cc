#include "opencl/memory.h"

#include "src/core/error.h"

namespace weft::opencl {

class DeviceBuffer final : public Buffer {
 public:
  DeviceBuffer(std::shared_ptr<Memory> owner, int64_t bytes)
      : Buffer(bytes), owner_(std::move(owner)) {}
  ~DeviceBuffer() override { owner_->bytes_in_use_.fetch_sub(counted_bytes); }

  MemoryHandle handle;
  int64_t counted_bytes = 0;

 private:
  std::shared_ptr<Memory> owner_;
};

BufferPtr Memory::allocate(int64_t bytes, const void* contents) {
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
  bytes_ever_.fetch_add(bytes, std::memory_order_relaxed);

  const cl_mem_flags flags = CL_MEM_READ_WRITE | (contents != nullptr ? CL_MEM_COPY_HOST_PTR : 0);
  cl_int status = CL_SUCCESS;
  buffer->handle.reset(clCreateBuffer(context(), flags, static_cast<size_t>(bytes),
                                      const_cast<void*>(contents), &status));
  check(status, "clCreateBuffer");
  return buffer;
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
  buffer->handle.reset(memory);
  buffer->mark_mutable();
  return buffer;
}

cl_mem handle_of(const Buffer* buffer) {
  if (buffer == nullptr) return nullptr;
  if (buffer->on_host()) fail(Code::kInternal, "opencl: a host buffer was bound to the device");
  return static_cast<const DeviceBuffer*>(buffer)->handle.get();
}

}  // namespace weft::opencl
