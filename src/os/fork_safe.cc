#include "src/os/fork_safe.h"

#include "src/core/error.h"
#include "src/os/system.h"

namespace weft {
namespace {

constexpr uint64_t kGenerationStep = uint64_t{1} << 32;

// Grows by a step in each child. Asking for the process's id would cost a system call on each lock.
std::atomic<uint64_t> generation = 0;
[[maybe_unused]] const bool kHasForkHandler =
    call_after_fork([] { generation += kGenerationStep; });

// What Mutex::users_ would be if its threads were all of this process.
uint64_t in_this_process(uint64_t users) {
  return generation.load(std::memory_order_relaxed) + users % kGenerationStep;
}

bool stayed_behind(uint64_t users) {
  return users % kGenerationStep != 0 && users != in_this_process(users);
}

}  // namespace

void Mutex::lock() {
  uint64_t users = users_.load();
  do {
    if (stayed_behind(users)) {
      fail(Code::kUnsupported,
           "another thread was using this handle when the process forked; make a new one");
    }
  } while (!users_.compare_exchange_weak(users, in_this_process(users) + 1));
  mutex_.lock();
}

void Mutex::unlock() {
  mutex_.unlock();
  --users_;
}

bool Mutex::is_abandoned() const { return stayed_behind(users_.load()); }

}  // namespace weft
