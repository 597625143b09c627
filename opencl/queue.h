// An in-order command queue, with status buffers in which kernels report a value out of range.
#pragma once

#include <atomic>
#include <map>

#include "opencl/programs.h"
#include "src/core/function_ref.h"
#include "src/ir/device.h"

namespace weft::opencl {

// How a kernel names the subject of a report of its own, such as "a position".
int32_t subject_code(std::string_view subject);

class CommandQueue final : public Queue {
 public:
  // Several threads may use an eager queue at once.
  CommandQueue(QueueHandle handle, std::shared_ptr<Memory> memory, bool is_eager);
  ~CommandQueue() override;

  void upload(const void* source, Binding target, int64_t bytes) override;
  void download(Binding source, void* target, int64_t bytes) override;
  void finish() override;
  void reclaim(const Buffer& shared) override;

  cl_command_queue handle() const { return handle_.get(); }

  bool is_eager() const { return !status_; }

  void enqueue(Program& program, const Arguments& arguments, size_t groups, size_t group_size);
  // Gives `enqueue_all` a status buffer for its kernels. An eager queue waits for them and throws
  // what they report, so that the error is that of its own call; others throw at the next download
  // or finish.
  void enqueue_with_status(const std::string& subject,
                           FunctionRef<void(const Buffer*)> enqueue_all);
  // Waits if the host is far ahead: queued work holds on to the memory of released buffers.
  void limit_backlog();

 private:
  // A program's n-th launch in a run has the n-th of these, which has the last run's arguments.
  struct Turns {
    std::vector<BoundKernel> kernels;
    size_t next = 0;
  };

  BoundKernel& next_kernel(const Program& program);
  void wait();
  void check_status();
  BufferPtr new_status() const;

  QueueHandle handle_;
  std::shared_ptr<Memory> memory_;
  BufferPtr status_;  // null in an eager queue
  std::map<const Program*, Turns> turns_;
  std::map<int32_t, std::string> subjects_;
  bool status_is_due_ = false;
  std::atomic<int> launches_since_wait_ = 0;
  std::atomic<int64_t> allocated_at_wait_ = 0;
};

}  // namespace weft::opencl
