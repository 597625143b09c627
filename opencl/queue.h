// An in-order command queue, with a status buffer in which kernels report an index out of range.
#pragma once

#include <atomic>
#include <mutex>

#include "opencl/memory.h"
#include "src/ir/device.h"

namespace weft::opencl {

class CommandQueue final : public Queue {
 public:
  CommandQueue(QueueHandle handle, std::shared_ptr<Memory> memory);
  ~CommandQueue() override;

  void upload(const void* source, Binding target, int64_t bytes) override;
  void download(Binding source, void* target, int64_t bytes) override;
  void finish() override;

  cl_command_queue handle() const { return handle_.get(); }
  const Buffer* status() const { return status_.get(); }

  // The kernel's arguments must be set, and stay so until this returns.
  void enqueue(cl_kernel kernel, size_t groups, size_t group_size, bool uses_status);
  // Waits if the host is far ahead: queued work holds on to the memory of released buffers.
  void limit_backlog();

 private:
  void wait();
  void check_status();

  QueueHandle handle_;
  std::shared_ptr<Memory> memory_;
  BufferPtr status_;
  std::mutex status_mutex_;
  std::atomic<bool> status_is_due_ = false;
  std::atomic<int> launches_since_wait_ = 0;
  std::atomic<int64_t> allocated_at_wait_ = 0;
};

}  // namespace weft::opencl
