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

}  // namespace

CommandQueue::CommandQueue(QueueHandle handle, std::shared_ptr<Memory> memory)
    : handle_(std::move(handle)),
      memory_(std::move(memory)),
      status_(memory_->allocate(sizeof kNoFailure, &kNoFailure)) {}

// A driver's threads must not be at work when the process exits.
CommandQueue::~CommandQueue() {
  if (!is_forked()) clFinish(handle());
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

void CommandQueue::enqueue(cl_kernel kernel, size_t groups, size_t group_size, bool uses_status) {
  const size_t items = groups * group_size;
  check(clEnqueueNDRangeKernel(handle(), kernel, 1, nullptr, &items, &group_size, 0, nullptr,
                               nullptr),
        "clEnqueueNDRangeKernel");
  if (uses_status) status_is_due_ = true;
  if (++launches_since_wait_ % kLaunchesPerFlush == 0) check(clFlush(handle()), "clFlush");
}

void CommandQueue::limit_backlog() {
  const int64_t allocated = memory_->bytes_ever_allocated() - allocated_at_wait_;
  if (launches_since_wait_ > kMaxBacklogLaunches || allocated > kMaxBacklogBytes) wait();
}

void CommandQueue::wait() {
  launches_since_wait_ = 0;
  allocated_at_wait_ = memory_->bytes_ever_allocated();
  check(clFinish(handle()), "clFinish");
}

void CommandQueue::check_status() {
  const std::lock_guard lock(status_mutex_);
  if (!status_is_due_.exchange(false)) return;
  Status status;
  try {
    check(clEnqueueReadBuffer(handle(), handle_of(status_.get()), CL_TRUE, 0, sizeof status,
                              &status, 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
    if (status.failed == 0) return;
    upload(&kNoFailure, {status_.get(), 0}, sizeof kNoFailure);
  } catch (...) {
    status_is_due_ = true;
    throw;
  }
  invalid(status.is_scatter != 0 ? "scatter" : "gather", ": index ", status.index,
          " is out of range for an axis of extent ", status.extent);
}

}  // namespace weft::opencl
