// The thread pool: every index runs once, and the pool is a good guest in the host's process.
#include "src/cpu/thread_pool.h"

#include <doctest/doctest.h>
#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <limits>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "src/core/float_mode.h"
#include "src/os/system.h"

namespace weft::cpu {
namespace {

// Waits for what must happen soon; the limit only keeps a failure from hanging.
bool eventually(FunctionRef<bool()> condition) {
  for (int i = 0; i < 60'000; ++i) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

bool runs_each_index_once(ThreadPool& pool, int64_t count) {
  std::vector<int> runs(count);
  std::vector<std::atomic<bool>> slot_in_use(pool.threads());
  std::atomic<bool> slot_shared = false;
  pool.for_each(count, [&](int64_t index, int slot) {
    if (slot_in_use.at(slot).exchange(true)) slot_shared = true;
    ++runs.at(index);
    slot_in_use.at(slot) = false;
  });
  return !slot_shared && std::ranges::count(runs, 1) == count;
}

// Runs `task` once on each of the pool's threads, by holding each until all have arrived.
bool on_every_thread(ThreadPool& pool, FunctionRef<void(int slot)> task) {
  std::atomic<int> arrived = 0;
  std::atomic<bool> all_met = true;
  pool.for_each(pool.threads(), [&](int64_t /*index*/, int slot) {
    ++arrived;
    if (!eventually([&] { return arrived == pool.threads(); })) all_met = false;
    task(slot);
  });
  return all_met;
}

#ifdef __linux__
bool true_in_forked_child(FunctionRef<bool()> body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

// One letter for each thread of this process: 'R' if it runs, 'S' if it sleeps.
std::string thread_states() {
  std::string states;
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string line;
    if (std::getline(std::ifstream(thread.path() / "stat"), line)) {
      states += line.at(line.rfind(')') + 2);
    }
  }
  return states;
}
#endif

float half_of_smallest_normal() {
  const volatile float smallest = std::numeric_limits<float>::min();
  return smallest / 2;
}

void run_on_new_threads(void* calls, size_t count, void (*task)(void*, size_t), void* task_data) {
  static_cast<std::vector<size_t>*>(calls)->push_back(count);
  std::vector<std::jthread> threads;
  for (size_t i = 0; i < count; ++i) threads.emplace_back(task, task_data, i);
}

TEST_CASE("pool: each index runs once, in a slot of its own") {
  for (const int threads : {1, 2, 3, 9}) {
    ThreadPool pool(threads);
    for (int round = 0; round < 600; ++round) REQUIRE(runs_each_index_once(pool, round % 41));
  }
}

TEST_CASE("pool: ranges cover the count and respect the grain") {
  ThreadPool pool(3);
  for (const int64_t count : {0, 1, 5, 16, 17, 100, 1001}) {
    for (const int64_t grain : {0, 1, 8, 2000}) {
      std::vector<int> runs(count);
      std::atomic<bool> too_short = false;
      pool.for_ranges(count, grain, [&](int64_t begin, int64_t end, int /*slot*/) {
        if (end - begin < std::min(grain, count) || begin == end) too_short = true;
        for (int64_t i = begin; i < end; ++i) ++runs.at(i);
      });
      CHECK_EQ(std::ranges::count(runs, 1), count);
      CHECK_FALSE(too_short);
    }
  }
}

TEST_CASE("pool: a caller that finds it busy does the work itself") {
  ThreadPool pool(3);
  std::atomic<int> failures = 0;
  CHECK(on_every_thread(pool, [&](int) { failures += runs_each_index_once(pool, 10) ? 0 : 1; }));
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 4; ++caller) {
    callers.emplace_back([&] {
      for (int round = 0; round < 300; ++round) failures += runs_each_index_once(pool, 7) ? 0 : 1;
    });
  }
  callers.clear();
  CHECK_EQ(failures, 0);
}

TEST_CASE("pool: the caller outwaits a slow worker") {
  ThreadPool pool(2);
  bool worker_done = false;
  CHECK(on_every_thread(pool, [&](int slot) {
    if (slot == 0) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    worker_done = true;
  }));
  CHECK(worker_done);
}

TEST_CASE("pool: no wake-up is lost while a thread falls asleep") {
  const auto stay_busy = [](int64_t microseconds) {
    const int64_t end_ns = now_ns() + 1000 * microseconds;
    while (now_ns() < end_ns) yield_core();
  };
  ThreadPool pool(3);
  for (int round = 0; round < 1000; ++round) {
    // Around the 300 microseconds that a thread spins first.
    const int pause = 250 + round % 100;
    std::atomic<int> arrived = 0;
    pool.for_each(pool.threads(), [&](int64_t /*index*/, int slot) {
      for (++arrived; arrived < pool.threads();) yield_core();
      if (slot != 0) stay_busy(pause);
    });
    REQUIRE_EQ(arrived, pool.threads());
    stay_busy(pause);
  }
}

TEST_CASE(
    "pool: on uneven cores, a thread that is held up leaves most of its share to the others") {
  CHECK_EQ(ThreadPool(2).pieces(), 2);
  ThreadPool pool(2, {}, true);
  std::atomic<int> done = 0;
  std::atomic<int> by_slow_core = 0;
  pool.for_each(pool.pieces(), [&](int64_t /*index*/, int slot) {
    if (slot == 1) {
      ++by_slow_core;
      eventually([&] { return done == pool.pieces() - 1; });
    }
    ++done;
  });
  CHECK_LE(3 * by_slow_core, done / 2);
}

#ifdef __linux__
TEST_CASE("pitfall 16: workers fall asleep and wake again; one thread starts none") {
  ThreadPool pool(4);
  for (int round = 0; round < 2; ++round) {
    CHECK(on_every_thread(pool, [](int) {}));
    CHECK(eventually([] { return std::ranges::count(thread_states(), 'R') == 1; }));
  }
  CHECK(true_in_forked_child([] {
    const size_t threads_before = thread_states().size();
    ThreadPool single(1);
    single.start();
    const ThreadPool unused(4);
    return runs_each_index_once(single, 100) && thread_states().size() == threads_before;
  }));
}

TEST_CASE("pitfall 17: a forked child runs and releases the pool") {
  auto pool = std::make_unique<ThreadPool>(3);
  const auto run_and_release = [&] {
    const bool ran = runs_each_index_once(*pool, 100);
    pool.reset();
    return ran;
  };
  CHECK(on_every_thread(*pool, [](int) {}));
  CHECK(true_in_forked_child(run_and_release));

  // Also when another thread is in the middle of a job.
  std::atomic<int> working = 0;
  std::atomic<bool> forked = false;
  const std::jthread caller([&] {
    on_every_thread(*pool, [&](int) {
      ++working;
      eventually([&] { return forked.load(); });
    });
  });
  CHECK(eventually([&] { return working == 3; }));
  CHECK(true_in_forked_child(run_and_release));
  forked = true;
}

#if defined(__GLIBC__)
TEST_CASE("pool: it works when no thread can be created") {
  CHECK(true_in_forked_child([] {
    pthread_attr_t impossible;
    pthread_attr_init(&impossible);
    pthread_attr_setstacksize(&impossible, SIZE_MAX / 16 * 15);
    pthread_setattr_default_np(&impossible);
    const size_t threads_before = thread_states().size();
    ThreadPool pool(4);
    return runs_each_index_once(pool, 100) && thread_states().size() == threads_before;
  }));
}
#endif

TEST_CASE("pool: many threads share one core") {
  bool passed = false;
  std::jthread([&] {
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET(sched_getcpu(), &one_core);
    passed = sched_setaffinity(0, sizeof one_core, &one_core) == 0;
    ThreadPool pool(8);
    passed &= on_every_thread(pool, [](int) {});
    for (int round = 0; round < 500; ++round) passed &= runs_each_index_once(pool, 20);
  }).join();
  CHECK(passed);
}

TEST_CASE("pool: workers block signals and use the caller's float mode") {
  const float flushed = (FlushingMode(), half_of_smallest_normal());
  ThreadPool pool(3);
  std::vector<int> blocks_interrupt(3, -1);
  std::vector<float> halves(3, -1);
  CHECK(on_every_thread(pool, [&](int slot) {
    sigset_t mask;
    pthread_sigmask(SIG_SETMASK, nullptr, &mask);
    blocks_interrupt[slot] = sigismember(&mask, SIGINT);
    halves[slot] = half_of_smallest_normal();
  }));
  CHECK(blocks_interrupt == std::vector{0, 1, 1});
  CHECK(halves == std::vector(3, half_of_smallest_normal()));
  const FlushingMode flushing;
  CHECK(on_every_thread(pool, [&](int slot) { halves[slot] = half_of_smallest_normal(); }));
  CHECK(halves == std::vector(3, flushed));
}

#endif

TEST_CASE("pool: the host's hook replaces the workers") {
  const float flushed = (FlushingMode(), half_of_smallest_normal());
  std::vector<size_t> calls;
  ThreadPool pool(20, {run_on_new_threads, &calls});
  for (const int64_t count : {0, 1, 2, 500}) CHECK(runs_each_index_once(pool, count));
  CHECK(calls == std::vector<size_t>{2, 20});
  std::vector<float> halves(3, -1);
  const FlushingMode flushing;
  pool.for_each(3, [&](int64_t index, int) { halves[index] = half_of_smallest_normal(); });
  CHECK(halves == std::vector(3, flushed));
}

TEST_CASE("pool: the host's hook itself runs in the default float mode") {
  const auto hook = [](void* half, size_t count, void (*task)(void*, size_t), void* task_data) {
    for (size_t i = 0; i < count; ++i) task(task_data, i);
    *static_cast<volatile float*>(half) = half_of_smallest_normal();
  };
  float half = -1;
  ThreadPool pool(2, {hook, &half});
  {
    const FlushingMode flushing;
    CHECK(runs_each_index_once(pool, 2));
  }
  CHECK_GT(half, 0);
}

}  // namespace
}  // namespace weft::cpu
