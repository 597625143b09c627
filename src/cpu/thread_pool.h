// The threads that CPU kernels share.
//
// Workers start on first use, spin briefly after a job because the next kernel is usually due, and
// then sleep. The caller always takes part, and never waits for a worker that has not joined in: if
// the pool is busy, or the process has forked, it does all the work itself. Kernels cut their work
// by those numbers alone, so the bits of a result never depend on who ran what.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>

#include "src/core/function_ref.h"

namespace weft::cpu {

// The host's replacement for the pool; see weft_parallel_for_fn.
struct ParallelForHook {
  void (*run)(void* user_data, size_t count, void (*task)(void*, size_t),
              void* task_data) = nullptr;
  void* user_data = nullptr;
};

class ThreadPool {
 public:
  // `is_uneven` says that the threads will run at different speeds.
  explicit ThreadPool(int threads, ParallelForHook hook = {}, bool is_uneven = false);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return threads_; }
  // Into how many equal pieces a kernel should cut its work at least: one for each thread, or a few
  // on uneven cores, so that the fast ones take more of them.
  int pieces() const { return pieces_; }
  // A thread that waits in the host's hook may take on any other call meanwhile, so it must hold no
  // lock that such a call could need.
  bool uses_hook() const { return threads_ > 1 && !workers_; }

  // While one lives, callers do their own work rather than enter the hook.
  class HookPause {
   public:
    explicit HookPause(ThreadPool& pool) : pool_(pool) { ++pool_.hook_pauses_; }
    HookPause(const HookPause&) = delete;
    HookPause& operator=(const HookPause&) = delete;
    ~HookPause() { --pool_.hook_pauses_; }

   private:
    ThreadPool& pool_;
  };

  // Starts the workers now, so that no later call allocates.
  void start();

  // Calls task(index, slot) for each index below `count`. Tasks that run at the same time have
  // different slots, below threads(), so a slot can select scratch memory. Each thread starts on
  // its own contiguous share of the indices, which keeps data in its cache from kernel to kernel,
  // and then helps with what is left of the others'. Tasks must not throw; they run in
  // the caller's FloatMode. Allocates nothing and takes no lock. A count of 1 runs
  // inline at no cost.
  void for_each(int64_t count, FunctionRef<void(int64_t index, int slot)> task);

  // Covers [0, count) with calls of task(begin, end, slot), on ranges of at least `grain` items. A
  // grain should be a few microseconds of work.
  void for_ranges(int64_t count, int64_t grain,
                  FunctionRef<void(int64_t begin, int64_t end, int slot)> task);

 private:
  class Workers;

  const int threads_;
  const int pieces_;
  const ParallelForHook hook_;
  std::atomic<int> hook_pauses_ = 0;
  std::unique_ptr<Workers> workers_;
};

}  // namespace weft::cpu
