// Each worker watches a word of its own. The caller offers it a job there and starts working; at
// the end it takes back the offers that nobody accepted, and waits only for workers that did. So a
// worker that is asleep, has lost its core, never started, or stayed behind in a fork delays no
// one.
#include "src/cpu/thread_pool.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <vector>

#include "src/core/float_mode.h"
#include "src/os/system.h"

namespace weft::cpu {
namespace {

constexpr size_t kLinePairBytes = 128;  // prefetchers fetch cache lines in pairs
constexpr int64_t kSpinNs = 300'000;
constexpr int64_t kYieldAfterNs = 20'000;
constexpr int64_t kRangesPerThread = 4;
constexpr int kPiecesPerUnevenThread = 3;

using Task = FunctionRef<void(int64_t, int)>;

// Where piece `index` starts when `count` items are cut into `pieces` nearly equal ones.
int64_t piece_start(int64_t count, int64_t pieces, int64_t index) {
  return count / pieces * index + std::min(index, count % pieces);
}

// The indices that one thread starts on.
struct alignas(kLinePairBytes) Share {
  std::atomic<int64_t> next = 0;
  int64_t end = 0;
};

class Job {
 public:
  Job(int64_t count, std::span<Share> shares, Task task) : shares_(shares), task_(task) {
    const auto pieces = static_cast<int64_t>(shares.size());
    for (int64_t i = 0; i < pieces; ++i) {
      shares[i].next.store(piece_start(count, pieces, i), std::memory_order_relaxed);
      shares[i].end = piece_start(count, pieces, i + 1);
    }
  }

  // Returns when every index has been taken.
  void work(int slot) const {
    const FloatMode callers_mode(flushes_subnormals_);
    for (size_t step = 0; step < shares_.size(); ++step) {
      Share& share = shares_[(slot + step) % shares_.size()];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const int64_t index = share.next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) task_(index, slot);
      }
    }
  }

 private:
  std::span<Share> shares_;
  Task task_;
  bool flushes_subnormals_ = float_control::is_flushing();
};

void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

// Returns false if `done` stays false for kSpinNs. A longer spin lets others have the core: when
// threads outnumber cores, the one that is waited for may be among them.
template <class Predicate>
bool spin_until(Predicate done) {
  int64_t start_ns = -1;
  while (true) {
    for (int i = 0; i < 64; ++i) {
      if (done()) return true;
      relax();
    }
    const int64_t time_ns = now_ns();
    if (start_ns < 0) start_ns = time_ns;
    if (time_ns - start_ns > kSpinNs) return false;
    if (time_ns - start_ns > kYieldAfterNs) yield_core();
  }
}

class alignas(kLinePairBytes) Worker {
 public:
  // Returns false if the system refuses another thread.
  bool start(int slot) {
    slot_ = slot;
    return thread_.start([](void* self) { static_cast<Worker*>(self)->serve(); }, this);
  }

  void offer(const Job& job) {
    job_ = &job;
    signal(kOffered);
  }

  // Afterwards the worker no longer touches the job, and all that it wrote is visible.
  void withdraw() {
    int32_t state = kOffered;
    if (state_.compare_exchange_strong(state, kIdle) || state != kWorking) return;
    if (spin_until([&] { return state_.load() != kWorking; })) return;
    if (state_.compare_exchange_strong(state, kAwaited)) sleep_while(state_, kAwaited);
  }

  void ask_to_stop() { signal(kStopping); }
  void join() const { thread_.join(); }

 private:
  // kAwaited is kWorking with the caller asleep.
  enum State : int32_t { kIdle, kAsleep, kOffered, kWorking, kAwaited, kStopping };

  void signal(State state) {
    if (state_.exchange(state) == kAsleep) wake_sleepers(state_);
  }

  void serve() {
    name_this_thread("weft");
    while (true) {
      int32_t state = kIdle;
      if (!spin_until([&] { return state_.load() != kIdle; }) &&
          state_.compare_exchange_strong(state, kAsleep)) {
        sleep_while(state_, kAsleep);
      }
      state = kOffered;
      if (state_.compare_exchange_strong(state, kWorking)) {
        job_->work(slot_);
        if (state_.exchange(kIdle) == kAwaited) wake_sleepers(state_);
      } else if (state == kStopping) {
        return;
      }
    }
  }

  std::atomic<int32_t> state_ = kIdle;
  const Job* job_ = nullptr;
  int slot_ = 0;
  Thread thread_;
};

// Several callers may be inside the hook at once, so the shares live on the stack.
void run_on_hook(const ParallelForHook& hook, int threads, int64_t count, Task task) {
  std::array<Share, 16> shares;
  const auto slots = static_cast<size_t>(std::min<int64_t>(threads, count));
  Job job(count, std::span(shares).first(std::min(slots, shares.size())), task);
  const auto work = [](void* data, size_t slot) {
    static_cast<const Job*>(data)->work(static_cast<int>(slot));
  };
  const FloatMode plain_mode;  // threads that the host starts here would inherit a kernel's mode
  hook.run(hook.user_data, slots, work, &job);
}

}  // namespace

class ThreadPool::Workers {
 public:
  explicit Workers(int threads) : shares_(threads), workers_(threads - 1) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;

  ~Workers() {
    if (process_id() != process_) return;  // a forked child has none of the threads
    for (Worker& worker : running_) worker.ask_to_stop();
    for (const Worker& worker : running_) worker.join();
  }

  void start() {
    if (process_ == 0 && claim()) busy_.store(false, std::memory_order_release);
  }

  // Returns false, having done nothing, if another job is running.
  bool try_run(int64_t count, Task task) {
    if (!claim()) return false;
    const std::span<Worker> helpers =
        running_.first(std::min<int64_t>(std::ssize(running_), count - 1));
    const Job job(count, std::span(shares_).first(helpers.size() + 1), task);
    for (Worker& worker : helpers) worker.offer(job);
    job.work(0);
    for (Worker& worker : helpers) worker.withdraw();
    busy_.store(false, std::memory_order_release);
    return true;
  }

 private:
  // The first claim starts the threads.
  bool claim() {
    if (busy_.exchange(true, std::memory_order_acquire)) return false;
    if (process_ == 0) start_threads();
    return true;
  }

  void start_threads() {
    process_ = process_id();
    size_t count = 0;
    while (count < workers_.size() && workers_[count].start(static_cast<int>(count) + 1)) ++count;
    running_ = std::span(workers_).first(count);
  }

  std::atomic<bool> busy_ = false;
  std::atomic<int64_t> process_ = 0;  // the one that started the threads
  std::vector<Share> shares_;
  std::vector<Worker> workers_;
  std::span<Worker> running_;
};

ThreadPool::ThreadPool(int threads, ParallelForHook hook, bool is_uneven)
    : threads_(std::max(threads, 1)),
      pieces_(is_uneven && threads_ > 1 ? kPiecesPerUnevenThread * threads_ : threads_),
      hook_(hook) {
  if (threads_ > 1 && hook_.run == nullptr) workers_ = std::make_unique<Workers>(threads_);
}

ThreadPool::~ThreadPool() = default;

void ThreadPool::start() {
  if (workers_) workers_->start();
}

void ThreadPool::for_each(int64_t count, FunctionRef<void(int64_t, int)> task) {
  if (count > 1 && threads_ > 1) {
    if (!workers_ && hook_pauses_ == 0) return run_on_hook(hook_, threads_, count, task);
    if (workers_ && workers_->try_run(count, task)) return;
  }
  for (int64_t index = 0; index < count; ++index) task(index, 0);
}

void ThreadPool::for_ranges(int64_t count, int64_t grain,
                            FunctionRef<void(int64_t, int64_t, int)> task) {
  if (count <= 0) return;
  if (threads_ == 1 || count / 2 < std::max<int64_t>(grain, 1)) return task(0, count, 0);
  int64_t ranges = std::min(count / std::max<int64_t>(grain, 1), pieces_ * kRangesPerThread);
  if (ranges > threads_) ranges -= ranges % threads_;
  for_each(ranges, [&](int64_t index, int slot) {
    task(piece_start(count, ranges, index), piece_start(count, ranges, index + 1), slot);
  });
}

}  // namespace weft::cpu
