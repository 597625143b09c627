#include "src/cpu/thread_pool.h"

namespace weft::cpu {

class ThreadPool::Workers {};

ThreadPool::ThreadPool(int threads, ParallelForHook hook) : threads_(threads), hook_(hook) {}
ThreadPool::~ThreadPool() = default;
void ThreadPool::start() {}
void ThreadPool::for_each(int64_t count, FunctionRef<void(int64_t, int)> task) {
  for (int64_t index = 0; index < count; ++index) task(index, 0);
}
void ThreadPool::for_ranges(int64_t count, int64_t /*grain*/,
                            FunctionRef<void(int64_t, int64_t, int)> task) {
  if (count > 0) task(0, count, 0);
}

}  // namespace weft::cpu
