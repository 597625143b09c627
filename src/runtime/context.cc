#include "src/runtime/context.h"

#include "src/core/error.h"
#include "src/core/float_mode.h"
#include "src/os/cores.h"
#include "src/os/system.h"
#include "src/runtime/devices.h"

namespace weft {
namespace {

cpu::CpuOptions cpu_options(const ContextOptions& options) {
  const int requested = options.threads;
  constexpr int kMaxThreads = 1024;
  if (requested < 0 || requested > kMaxThreads) {
    invalid("context: threads is ", requested, ", but must be from 0 to ", kMaxThreads);
  }
  if (requested == 1) return {1, options.max_simd, options.parallel_for};
  const Cores cores;
  const int threads = requested > 0 ? requested : std::min(cores.default_threads(), kMaxThreads);
  return {threads, options.max_simd, options.parallel_for, cores.are_uneven(threads)};
}

struct Farewell {
  ~Farewell() {
    if (release != nullptr) release(data);
  }
  void (*release)(void*) = nullptr;
  void* data = nullptr;
};

// Buffers keep the allocator, so it is the last part of a context to go. Its first base goes last.
struct ContextAllocator : Farewell, Allocator {
  using Allocator::Allocator;
};

std::shared_ptr<Allocator> make_allocator(const ContextOptions& options) {
  if ((options.allocator.allocate == nullptr) != (options.allocator.free == nullptr)) {
    invalid("context: the allocate and free callbacks must be set together");
  }
  const int64_t limit = options.memory_limit_bytes;
  return std::make_shared<ContextAllocator>(limit > 0 ? limit : usable_memory_bytes(),
                                            options.allocator);
}

}  // namespace

void LogHook::operator()(const std::string& message) const {
  const FloatMode plain_mode;  // the host's code must not run in the kernels' mode
  if (write != nullptr) write(user_data, message.c_str());
}

Context::Context(const ContextOptions& options)
    : log_(options.log),
      allocator_(make_allocator(options)),
      cpu_(allocator_, cpu_options(options)),
      accelerator_(options.device == "cpu" ? nullptr : create_accelerator(options, cpu_)),
      host_queue_(cpu_.create_queue()),
      queue_((accelerator_ ? *accelerator_ : cpu_).create_eager_queue()),
      engine_{accelerator_ ? *accelerator_ : cpu_, *queue_, cpu_, *host_queue_, &conversions_} {}

void Context::call_when_done(void (*release)(void*), void* data) {
  Farewell& farewell = static_cast<ContextAllocator&>(*allocator_);
  farewell.release = release;
  farewell.data = data;
}

}  // namespace weft
