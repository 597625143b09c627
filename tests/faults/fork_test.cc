// The child of a fork finds other threads' work cut off at any point. Each call gives the right
// result or an error, releasing is safe, and what the child makes anew works.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "tests/api/fixture.h"
#include "tests/api/heap_counter.h"
#include "tests/faults/injector.h"
#include "tests/faults/wakeup.h"

namespace weft_test {
namespace {

enum ChildStatus { kAllWorked, kSomeRefused, kWrong };

weft::Model negation(const weft::Context& context) {
  weft::Scope scope(context);
  const weft::Tensor x = scope.input("x", WEFT_F32, {1}, {"n"});
  return weft::Model::compile(scope, {scope.call(weft_unary, WEFT_NEG, x)});
}

bool negates(const weft::Context& context, const weft::Model& model, int64_t count) {
  const auto x = weft::Array<float>::from_values(context, {count}, std::vector<float>(count, 2));
  return model.run({x})[0].to_vector<float>() == std::vector<float>(count, -2);
}

// What the parent's threads and the child all use.
struct SharedHandles {
  explicit SharedHandles(int threads) {
    weft_context_options options = weft::context_options();
    options.threads = threads;
    options.memory_limit_bytes = 1 << 30;
    context = weft::Context::create(options);
    model = negation(context);
    variables = weft::Variables(context, 1);
  }

  bool adds_variable(const std::string& name) {
    const weft::Array<float> value(context, {3});
    const size_t count = variables.size();
    variables.add(name, value);
    return variables.value(name) == value && variables.size() > count;
  }

  ChildStatus use_and_release(int64_t count) {
    ChildStatus status = kAllWorked;
    const auto attempt = [&](const std::function<bool()>& is_right) {
      try {
        if (!is_right()) status = kWrong;
      } catch (const weft::Error& error) {
        const bool names_fork = std::string(error.what()).find("forked") != std::string::npos;
        status = std::max(status, names_fork ? kSomeRefused : kWrong);
      }
    };
    attempt([&] { return negates(context, model, count); });
    attempt([&] { return negates(context, model, count + 1); });
    attempt([&] { return adds_variable("of the child"); });
    variables = {};
    model = {};
    if (!negates(context, negation(context), count)) status = kWrong;
    context = {};
    return status;
  }

  // The wait status is that of the child's exit, or of the signal that has ended its hanging.
  int status_of_child(int64_t count) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(120);
      _exit([&]() noexcept { return use_and_release(count); }());
    }
    int status = -1;
    if (child < 0 || waitpid(child, &status, 0) != child) return -1;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }

  weft::Context context;
  weft::Model model;
  weft::Variables variables;
};

thread_local int allocations_before_pause = -1;
Wakeup has_paused;
Wakeup may_go_on;

bool pause_when_due(Source source) {
  if (source == Source::kHeap && allocations_before_pause-- == 0) {
    has_paused.release();
    may_go_on.acquire();
  }
  return false;
}

TEST_CASE("fork: another thread stands at each of its allocations in turn") {
  const Injector injector(pause_when_due);
  int children[kWrong] = {};
  for (int position = 0, has_ended = 0; has_ended == 0; ++position) {
    SharedHandles shared(1);
    bool parent_is_right = false;
    std::thread other([&] {
      allocations_before_pause = position;
      parent_is_right = negates(shared.context, shared.model, 3) && shared.adds_variable("other");
      if (allocations_before_pause < 0) return;
      has_ended = 1;
      allocations_before_pause = 0;
      pause_when_due(Source::kHeap);
    });
    has_paused.acquire();
    const int status = shared.status_of_child(3);
    may_go_on.release();
    other.join();
    CAPTURE(position);
    CAPTURE(status);
    REQUIRE_UNARY(status == kAllWorked || status == kSomeRefused);
    REQUIRE_UNARY(parent_is_right);
    ++children[status];
  }
  CHECK_GT(children[kAllWorked], 0);
  CHECK_GT(children[kSomeRefused], 0);
}

TEST_CASE("fork: other threads are running, on a pool") {
  if (!counts_heap()) {
    std::puts(
        "SKIPPED: forks among running threads, which only glibc's own malloc is known to bear");
    return;
  }
  constexpr int64_t kCount = 1 << 17;
  SharedHandles shared(3);
  REQUIRE_UNARY(negates(shared.context, shared.model, kCount));
  std::atomic<bool> stops = false;
  std::atomic<int> wrong_results = 0;
  const auto keep_running = [&](int64_t count) {
    const auto x = weft::Tensor::create(shared.context, WEFT_F32, {count});
    const weft::Tensor want = shared.model.run({x})[0];
    while (!stops) wrong_results += shared.model.run({x})[0] != want ? 1 : 0;
  };
  std::thread on_pool(keep_running, kCount);
  std::thread at_locks(keep_running, 1);
  for (int round = 0; round < 30; ++round) {
    const int status = shared.status_of_child(kCount);
    CHECK_MESSAGE((status == kAllWorked || status == kSomeRefused), status);
  }
  stops = true;
  on_pool.join();
  at_locks.join();
  CHECK_EQ(wrong_results.load(), 0);
}

}  // namespace
}  // namespace weft_test
