// Steps that run beside other changes to their variables.
#include <atomic>
#include <thread>

#include "tests/api/heap_counter.h"
#include "tests/train/support.h"

namespace weft_test {
namespace {

// Large enough for a step to enter parallel_for.
const Shape kCounterShape = {1 << 17};

// Each step adds 1 to "count", and to its one input.
struct Counter {
  explicit Counter(const weft::Context& context) : variables(context, 0) {
    variables.add("count", upload(context, Data(WEFT_F32, kCounterShape)));
    variables.add("other", upload(context, Data(WEFT_F32, {})));
    weft::Scope s(context);
    const auto next = [&](weft_tensor* x) {
      return weft_binary(s, WEFT_ADD, x, weft_scalar(s, WEFT_F32, 1));
    };
    weft_variable(s, variables, "other");
    weft_assign(s, variables, "count", next(weft_variable(s, variables, "count")));
    step = weft::Model::compile(s, {s.keep(next(input(s, "x", f32({}, {0}))))});
    zero = upload(context, f32({}, {0}));
  }

  double count() const { return value_of(variables, "count").at(0); }

  weft::Variables variables;
  weft::Model step;
  weft::Tensor zero;
};

// Runs `job` in the middle of the next `times` kernels, as a work-stealing pool may.
struct Interrupter {
  weft::Context make_context() {
    weft_context_options options = weft::context_options();
    options.threads = 2;
    options.parallel_for_data = this;
    options.parallel_for = [](void* data, size_t count, void (*task)(void*, size_t), void* work) {
      Interrupter& self = *static_cast<Interrupter*>(data);
      if (const int left = std::exchange(self.times, 0); left > 0) {
        self.job();
        self.times = left - 1;
      }
      for (size_t i = 0; i < count; ++i) task(work, i);
    };
    return weft::Context::create(options);
  }

  std::function<void()> job;
  int times = 0;
};

}  // namespace

TEST_CASE("steps on several threads all count") {
  for (const Backend& backend : backends()) {
    INFO(backend.name);
    const Counter counter(backend.context);
    const auto run_steps = [&] {
      for (int i = 0; i < 150; ++i) counter.step.run({counter.zero});
    };
    std::thread second(run_steps);
    std::thread third(run_steps);
    run_steps();
    second.join();
    third.join();
    CHECK_EQ(counter.count(), 450);
  }
}

TEST_CASE("a step undoes no change that comes in its middle, and advances its state once") {
  const TemporaryFolder folder;
  Interrupter interrupter;
  const weft::Context context = interrupter.make_context();
  Counter counter(context);
  const weft::Tensor hundred =
      upload(context, f32(kCounterShape, std::vector<double>(count_of(kCounterShape), 100)));
  counter.variables.set("count", hundred);
  counter.variables.save(folder.path("checkpoint"));
  weft::Session session(counter.step);
  session.tie(0, 0, counter.zero);
  const weft::Tensor state = weft::Tensor::create(context, WEFT_F32, {});
  int steps = 0;
  const auto count_after = [&](int times, const std::function<void()>& job) {
    interrupter = {job, times};
    session.run_into({nullptr}, {state});
    CHECK_EQ(download(state).at(0), ++steps);
    return counter.count();
  };
  CHECK_EQ(count_after(1, [&] { counter.step.run({counter.zero}); }), 102);
  CHECK_EQ(count_after(1, [&] { counter.variables.set("count", hundred); }), 101);
  CHECK_EQ(count_after(1, [&] { counter.variables.load(folder.path("checkpoint")); }), 101);

  // A variable that the step only reads makes it start no second time.
  CHECK_EQ(count_after(5, [&] { counter.variables.set("other", counter.zero); }), 102);
  CHECK_EQ(interrupter.times, 4);

  // A rival that never stops cannot starve it.
  const double count = count_after(1000, [&] { counter.step.run({counter.zero}); });
  CHECK_GT(interrupter.times, 990);
  CHECK_EQ(count, 103 + 1000 - interrupter.times);

  interrupter = {[&] {
                   counter.variables.set("count", hundred);
                   session.set_cancelled(true);
                 },
                 1};
  check_throws([&] { session.run_into({nullptr}, {state}); }, {"cancelled"}, WEFT_ERROR_CANCELLED);
  CHECK_EQ(counter.count(), 100);
  session.set_cancelled(false);

  int64_t after_job = 0;
  interrupter = {[&] {
                   counter.variables.set("count", hundred);
                   after_job = heap_allocations();
                 },
                 1};
  session.run_into({nullptr}, {state});
  CHECK_EQ(heap_allocations(), after_job);
  CHECK_EQ(download(state).at(0), steps + 1);
}

TEST_CASE("steps finish beside a thread that sets their variable without pause") {
  Counter counter(main_context());
  const weft::Tensor zeros = upload(main_context(), Data(WEFT_F32, kCounterShape));
  std::atomic<bool> done = false;
  std::thread setter([&] {
    while (!done) counter.variables.set("count", zeros);
    counter.variables.set("count", zeros);
  });
  for (int i = 0; i < 50; ++i) counter.step.run({counter.zero});
  done = true;
  setter.join();
  CHECK_EQ(counter.count(), 0);
}

}  // namespace weft_test
