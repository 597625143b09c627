#include "opencl/queue.h"

#include "src/core/error.h"

namespace weft::opencl {
namespace {

// As in kernels/indexing.cl.
struct Status {
  int32_t failed = 0;
  int32_t is_scatter = 0;
  int64_t index = 0;
  int64_t extent = 0;
};
constexpr Status kNoFailure;

constexpr int kLaunchesPerFlush = 16;
constexpr int kMaxBacklogLaunches = 1024;
constexpr int64_t kMaxBacklogBytes = int64_t{256} << 20;

// Mesa's clFinish does not wait for work that has been flushed, so this waits for a marker too.
cl_int wait_for_all(cl_command_queue queue) {
  cl_event event = nullptr;
  cl_int status = clEnqueueMarkerWithWaitList(queue, 0, nullptr, &event);
  const EventHandle marker(event);
  const cl_int finished = clFinish(queue);
  if (status == CL_SUCCESS) status = clWaitForEvents(1, &event);
  return finished != CL_SUCCESS ? finished : status;
}

Status read_status(cl_command_queue queue, const Buffer* buffer) {
  Status status;
  check(clEnqueueReadBuffer(queue, handle_of(buffer), CL_TRUE, 0, sizeof status, &status, 0,
                            nullptr, nullptr),
        "clEnqueueReadBuffer");
  return status;
}

void throw_if_failed(const Status& status) {
  if (status.failed == 0) return;
  invalid(status.is_scatter != 0 ? "scatter" : "gather", ": index ", status.index,
          " is out of range for an axis of extent ", status.extent);
}

}  // namespace

CommandQueue::CommandQueue(QueueHandle handle, std::shared_ptr<Memory> memory, bool is_eager)
    : handle_(std::move(handle)),
      memory_(std::move(memory)),
      status_(is_eager ? nullptr : new_status()) {}

// A driver's threads must not be at work when the process exits.
CommandQueue::~CommandQueue() {
  if (!is_forked()) wait_for_all(handle());
}

void CommandQueue::upload(const void* source, Binding target, int64_t bytes) {
  if (bytes == 0) return;
  require_unforked();
  check(clEnqueueWriteBuffer(handle(), handle_of(target.buffer), CL_TRUE,
                             static_cast<size_t>(target.offset_bytes), static_cast<size_t>(bytes),
                             source, 0, nullptr, nullptr),
        "clEnqueueWriteBuffer");
}

void CommandQueue::download(Binding source, void* target, int64_t bytes) {
  require_unforked();
  check_status();
  if (bytes == 0) return;
  check(clEnqueueReadBuffer(handle(), handle_of(source.buffer), CL_TRUE,
                            static_cast<size_t>(source.offset_bytes), static_cast<size_t>(bytes),
                            target, 0, nullptr, nullptr),
        "clEnqueueReadBuffer");
}

void CommandQueue::finish() {
  require_unforked();
  wait();
  check_status();
}

void CommandQueue::enqueue(cl_kernel kernel, size_t groups, size_t group_size) {
  const size_t items = groups * group_size;
  check(clEnqueueNDRangeKernel(handle(), kernel, 1, nullptr, &items, &group_size, 0, nullptr,
                               nullptr),
        "clEnqueueNDRangeKernel");
  if (++launches_since_wait_ % kLaunchesPerFlush == 0) check(clFlush(handle()), "clFlush");
}

void CommandQueue::enqueue_with_status(FunctionRef<void(const Buffer*)> enqueue_all) {
  if (status_) {
    status_is_due_ = true;
    enqueue_all(status_.get());
    return;
  }
  const BufferPtr own = new_status();
  enqueue_all(own.get());
  throw_if_failed(read_status(handle(), own.get()));
}

void CommandQueue::limit_backlog() {
  const int64_t allocated = memory_->bytes_ever_allocated() - allocated_at_wait_;
  if (launches_since_wait_ > kMaxBacklogLaunches || allocated > kMaxBacklogBytes) wait();
}

void CommandQueue::wait() {
  launches_since_wait_ = 0;
  allocated_at_wait_ = memory_->bytes_ever_allocated();
  check(wait_for_all(handle()), "clFinish");
}

void CommandQueue::check_status() {
  if (!status_is_due_) return;
  const Status status = read_status(handle(), status_.get());
  if (status.failed != 0) upload(&kNoFailure, {status_.get(), 0}, sizeof kNoFailure);
  status_is_due_ = false;
  throw_if_failed(status);
}

BufferPtr CommandQueue::new_status() const {
  return memory_->allocate(sizeof kNoFailure, &kNoFailure);
}

}  // namespace weft::opencl
