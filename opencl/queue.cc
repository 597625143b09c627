#include "opencl/queue.h"

#include "src/core/error.h"

namespace weft::opencl {
namespace {

// As in kernels/status.cl.
struct Status {
  enum Subject : uint8_t { kGather, kScatter };

  int32_t failed = 0;
  int32_t subject = 0;
  int64_t value = 0;
  int64_t low = 0;
  int64_t high = 0;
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

void throw_if_failed(const Status& status, const std::string& subject) {
  if (status.failed == 0) return;
  if (status.subject > Status::kScatter) {
    invalid(subject, " is ", status.value, ", outside [", status.low, ", ", status.high, "]");
  }
  invalid(status.subject == Status::kScatter ? "scatter" : "gather", ": index ", status.value,
          " is out of range for an axis of extent ", status.high);
}

}  // namespace

int32_t subject_code(std::string_view subject) {
  return static_cast<int32_t>(Hash().add(subject).low % (1 << 28)) + Status::kScatter + 1;
}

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
  for (auto& [program, turns] : turns_) turns.next = 0;
  wait();
  check_status();
}

void CommandQueue::reclaim(const Buffer& shared) {
  cl_int status = CL_SUCCESS;
  void* const memory =
      clEnqueueMapBuffer(handle(), handle_of(&shared), CL_TRUE, CL_MAP_READ, 0,
                         static_cast<size_t>(shared.bytes()), 0, nullptr, nullptr, &status);
  check(status, "clEnqueueMapBuffer");
  check(clEnqueueUnmapMemObject(handle(), handle_of(&shared), memory, 0, nullptr, nullptr),
        "clEnqueueUnmapMemObject");
}

BoundKernel& CommandQueue::next_kernel(const Program& program) {
  constexpr size_t kMaxTurns = 1024;
  Turns& turns = turns_[&program];
  if (turns.next == kMaxTurns) turns.next = 0;
  if (turns.next == turns.kernels.size()) {
    turns.kernels.emplace_back(program.program.get(), program.name);
  }
  return turns.kernels[turns.next++];
}

void CommandQueue::enqueue(Program& program, const Arguments& arguments, size_t groups,
                           size_t group_size) {
  std::unique_lock lock(program.mutex, std::defer_lock);
  if (is_eager()) lock.lock();
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a program that was built has one
  BoundKernel& kernel = is_eager() ? *program.kernel : next_kernel(program);
  kernel.bind(arguments);
  const size_t items = groups * group_size;
  check(clEnqueueNDRangeKernel(handle(), kernel.handle(), 1, nullptr, &items, &group_size, 0,
                               nullptr, nullptr),
        "clEnqueueNDRangeKernel");
  if (++launches_since_wait_ % kLaunchesPerFlush == 0) check(clFlush(handle()), "clFlush");
}

void CommandQueue::enqueue_with_status(const std::string& subject,
                                       FunctionRef<void(const Buffer*)> enqueue_all) {
  if (status_) {
    subjects_.try_emplace(subject_code(subject), subject);
    status_is_due_ = true;
    enqueue_all(status_.get());
    return;
  }
  const BufferPtr own = new_status();
  enqueue_all(own.get());
  throw_if_failed(read_status(handle(), own.get()), subject);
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
  if (status.failed != 0) throw_if_failed(status, subjects_[status.subject]);
}

BufferPtr CommandQueue::new_status() const {
  return memory_->allocate(sizeof kNoFailure, &kNoFailure);
}

}  // namespace weft::opencl
