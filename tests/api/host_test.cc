// weft as a guest in someone else's process: memory, threads, fork and the floating-point mode.
// These tests count the process's threads and allocations, so they have a program of their own, in
// which no OpenCL driver is loaded.
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cstdio>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

#include "tests/api/fixture.h"
#include "tests/api/heap_counter.h"
#include "tests/api/hook_watch.h"

namespace weft_test {
namespace {

using weft::Tensor;

weft_context_options with_threads(int threads) {
  weft_context_options options = weft::context_options();
  options.threads = threads;
  return options;
}

// Every family of kernels, on enough data to use several threads. The result has the shape of x.
weft_tensor* network(Scope s, In in) {
  Random random(91);
  weft_conv_options conv = weft::conv_options();
  conv.padding = WEFT_PADDING_SAME;
  weft_pool_options pool = weft::pool_options();
  std::fill_n(pool.window, 2, 2);
  const auto weights = [&](const Shape& shape) {
    return constant(s, random.values(WEFT_F32, shape, -0.1, 0.1));
  };
  const weft_tensor* y = weft_conv2d(s, in[0], weights({3, 3, 16, 16}), nullptr, &conv);
  y = weft_lrn(s, weft_max_pool(s, weft_unary(s, WEFT_RELU, y), &pool), nullptr);
  y = weft_pad(s, y, Shape{0, 0, 1, 2, 2, 1, 0, 0}.data(), 4, WEFT_PAD_REFLECT, nullptr);
  y = weft_resize(s, y, weft_tensor_shape(in[0]), 4, nullptr);
  y = weft_softmax(s, weft_matmul(s, y, weights({16, 16})), -1);
  return weft_binary(s, WEFT_SUB, y, weft_reduce(s, WEFT_REDUCE_MEAN, y, nullptr, 0, 0));
}

const Data& image() {
  static const Data data = Random(92).values(WEFT_F32, {1, 48, 48, 16});
  return data;
}

Data run_network(const weft::Context& context) {
  return run(context, Mode::kOptimized, {image()}, network);
}

bool can_count_heap() {
  if (!counts_heap()) std::puts("SKIPPED: heap counts, because malloc cannot be replaced here");
  return counts_heap();
}

int64_t live_heap_blocks() { return heap_allocations() - heap_frees(); }

// The host's allocator. It fails from call number `failing_from` on.
class HostAllocator {
 public:
  weft::Context make_context(int threads) {
    weft_context_options options = with_threads(threads);
    options.allocate = allocate;
    options.free = release;
    options.allocator_data = this;
    return weft::Context::create(options);
  }

  int calls = 0;
  int failing_from = INT32_MAX;
  int wrong_frees = 0;
  std::map<void*, size_t> blocks;

 private:
  static void* allocate(void* data, size_t bytes, size_t alignment) {
    HostAllocator& self = *static_cast<HostAllocator*>(data);
    const std::lock_guard lock(self.mutex_);
    void* memory = nullptr;
    if (self.calls++ >= self.failing_from || posix_memalign(&memory, alignment, bytes) != 0) {
      return nullptr;
    }
    self.blocks[memory] = bytes;
    return memory;
  }
  static void release(void* data, void* memory, size_t bytes, size_t /*alignment*/) {
    HostAllocator& self = *static_cast<HostAllocator*>(data);
    const std::lock_guard lock(self.mutex_);
    if (self.blocks[memory] != bytes) ++self.wrong_frees;
    self.blocks.erase(memory);
    std::free(memory);
  }

  std::mutex mutex_;
};

TEST_CASE("after prepare, run_into and reset_state allocate nothing") {
  for (const int threads : {1, 3}) {
    for (const bool tied : {false, true}) {
      INFO(threads, " threads, tied ", tied);
      HostAllocator allocator;
      const weft::Context context = allocator.make_context(threads);
      weft::Session session(compile(context, Mode::kOptimized, {image()}, network));
      Tensor x = upload(context, image(), Placement::kStrided);
      const Tensor y = Tensor::create(context, WEFT_F32, image().shape);
      if (tied) session.tie(0, 0, std::exchange(x, {}));
      const int64_t before_prepare = heap_allocations();
      session.prepare({x});

      const int hook_calls = allocator.calls;
      const int64_t before = heap_allocations();
      session.run_into({x}, {y});
      session.run_into({x}, {y});
      session.reset_state();
      session.run_into({x}, {y});
      const int64_t after = heap_allocations();
      CHECK(allocator.calls == hook_calls);
      CHECK(mismatch(download(y), run_network(context), kSumTolerance) == "");
      if (!can_count_heap()) continue;
      CHECK(before > before_prepare);
      CHECK(after == before);
    }
  }
}

TEST_CASE("the host's allocator may fail at any call, and gets everything back") {
  const Data want = run_network(weft::Context::create(with_threads(1)));
  for (const Mode mode : {Mode::kEager, Mode::kOptimized}) {
    HostAllocator allocator;
    int failures = 0;
    for (bool failed = true; failed; ++failures) {
      const weft::Context context = allocator.make_context(1);
      allocator.calls = 0;
      allocator.failing_from = failures;
      try {
        CHECK(mismatch(run(context, mode, {image()}, network), want, kSumTolerance) == "");
        failed = false;
      } catch (const weft::Error& error) {
        CHECK(error.code() == WEFT_ERROR_OUT_OF_MEMORY);
      }
      CHECK(context.info().bytes_in_use == 0);
    }
    CHECK(failures > 3);
    CHECK(allocator.blocks.empty());
    CHECK(allocator.wrong_frees == 0);
  }
}

TEST_CASE("a session that ran out of memory works once there is some") {
  HostAllocator allocator;
  const weft::Context context = allocator.make_context(1);
  const Data want = run_network(context);
  const Tensor x = upload(context, image());
  for (int spare = 0, failed = 1; failed != 0; ++spare) {
    weft::Session session(compile(context, Mode::kOptimized, {image()}, network));
    allocator.failing_from = allocator.calls + spare;
    try {
      session.run({x});
      failed = 0;
    } catch (const weft::Error& error) {
      CHECK(error.code() == WEFT_ERROR_OUT_OF_MEMORY);
    }
    allocator.failing_from = INT32_MAX;
    CHECK(mismatch(download(session.run({x})[0]), want) == "");
  }
}

TEST_CASE("the memory limit holds, and is named") {
  weft_context_options options = with_threads(1);
  options.memory_limit_bytes = 300'000;
  const weft::Context context = weft::Context::create(options);
  const Tensor held = Tensor::create(context, WEFT_U8, {200'000});
  CHECK(context.info().bytes_in_use == 200'000);
  check_throws([&] { Tensor::create(context, WEFT_U8, {100'001}); }, {"limit", "300000"},
               WEFT_ERROR_OUT_OF_MEMORY);
  check_throws([&] { run_network(context); }, {"limit"}, WEFT_ERROR_OUT_OF_MEMORY);
  CHECK(Tensor::create(context, WEFT_U8, {100'000}).byte_size() == 100'000);
  CHECK(context.info().peak_bytes == 300'000);
}

TEST_CASE("the heap stays flat over eager calls of many shapes, and over a model's") {
  if (!can_count_heap()) return;
  const weft::Context context = weft::Context::create(with_threads(1));
  weft::Scope scope(context);
  const Tensor x = scope.input("x", WEFT_F32, {1}, {"n"});
  const weft::Model model = weft::Model::compile(scope, {scope.call(weft_softmax, x, 0)});
  const auto blocks_after = [&](int64_t first, int64_t last) {
    for (int64_t n = first; n < last; ++n) {
      const Tensor input = Tensor::create(context, WEFT_F32, {n});
      scope.call(weft_binary, WEFT_ADD, input, model.run({input})[0]);
      scope.reset();
    }
    return live_heap_blocks();
  };
  const int64_t warm = blocks_after(100, 1100);
  CHECK(blocks_after(1100, 2100) <= warm);
}

TEST_CASE("handles may be released in any order") {
  const Data want = f32({20}, std::vector<double>(20, -2));
  const auto round = [&](const std::vector<int>& order) {
    weft::Context context = weft::Context::create(with_threads(2));
    weft::Scope scope(context);
    const Tensor input = scope.input("x", WEFT_F32, {20});
    weft::Model model = weft::Model::compile(scope, {scope.call(weft_unary, WEFT_NEG, input)});
    weft::Session session(model);
    Tensor tensor = upload(context, f32({20}, std::vector<double>(20, 2)));
    for (const int which : order) {
      if (which == 0) context = {};
      if (which == 1) scope = {};
      if (which == 2) model = {};
      if (which == 3) session = {};
      if (which == 4) tensor = {};
      if (tensor.get() == nullptr) continue;
      if (model.get() != nullptr) CHECK(mismatch(download(model.run({tensor})[0]), want) == "");
      if (session.get() != nullptr) CHECK(mismatch(download(session.run({tensor})[0]), want) == "");
      CHECK(download(tensor).at(19) == 2);
    }
  };
  std::vector<int> order = {0, 1, 2, 3, 4};
  round(order);
  const int64_t blocks = live_heap_blocks();
  while (std::ranges::next_permutation(order).found) round(order);
  const int64_t leaked = live_heap_blocks() - blocks;
  if (can_count_heap()) CHECK(leaked == 0);
}

// The state letter of each other thread of this process: R is running, S is sleeping.
std::string other_threads() {
  std::string states;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    if (task.path().filename() == std::to_string(getpid())) continue;
    try {
      const std::string stat = read_file(task.path() / "stat");
      states += stat.at(stat.rfind(')') + 2);
    } catch (const std::exception&) {
      continue;  // it has just ended
    }
  }
  return states;
}

// Waits for a state that must come soon; the time allowed is only there to end a failure.
bool eventually(const std::function<bool()>& condition) {
  for (int tries = 0; tries < 3000 && !condition(); ++tries) usleep(10'000);
  return condition();
}

// An emulator or a sanitizer may have threads of its own, which it may start along with our first.
const size_t kIdleThreads = [] {
  size_t count = 0;
  std::thread([&] { count = other_threads().size() - 1; }).join();
  return count;
}();

TEST_CASE("workers go to sleep, and with one thread none is started") {
  REQUIRE(eventually([] { return other_threads().size() == kIdleThreads; }));
  weft::Context context = weft::Context::create(with_threads(1));
  run_network(context);
  CHECK(other_threads().size() == kIdleThreads);

  context = weft::Context::create(with_threads(3));
  run_network(context);
  CHECK(eventually([] { return other_threads() == std::string(kIdleThreads + 2, 'S'); }));
  context = {};
  CHECK(eventually([] { return other_threads().size() == kIdleThreads; }));
}

TEST_CASE("the host's parallel_for replaces the pool, and gives the same bits") {
  const Data want = run_network(weft::Context::create(with_threads(3)));
  REQUIRE(eventually([] { return other_threads().size() == kIdleThreads; }));
  struct Host {
    bool uses_threads;
    size_t most_tasks = 0;
  };
  weft_context_options options = with_threads(3);
  options.parallel_for = [](void* data, size_t count, void (*task)(void*, size_t), void* job) {
    Host& host = *static_cast<Host*>(data);
    host.most_tasks = std::max(host.most_tasks, count);
    std::vector<std::thread> threads;
    for (size_t i = count; i-- > 0;) {
      if (host.uses_threads) threads.emplace_back(task, job, i);
      if (!host.uses_threads) task(job, i);
    }
    for (std::thread& thread : threads) thread.join();
  };
  for (Host host : {Host{false}, Host{true}}) {
    options.parallel_for_data = &host;
    const weft::Context context = weft::Context::create(options);
    CHECK(mismatch(run_network(context), want, kSameBits) == "");
    CHECK(host.most_tasks == 3);
    if (!host.uses_threads) CHECK(other_threads().size() == kIdleThreads);
  }
}

// A work-stealing pool in small: while it waits, a thread takes on another job.
struct Thief {
  weft::Context make_context() {
    weft_context_options options = with_threads(2);
    options.parallel_for_data = this;
    options.parallel_for = [](void* data, size_t count, void (*task)(void*, size_t), void* work) {
      Thief& self = *static_cast<Thief*>(data);
      if (self.job && !std::exchange(self.is_in_job, true)) {
        ++self.jobs;
        self.job();
        self.is_in_job = false;
      }
      for (size_t i = 0; i < count; ++i) task(work, i);
    };
    return weft::Context::create(options);
  }

  std::function<void()> job;
  bool is_in_job = false;
  int jobs = 0;
};

TEST_CASE("a thread that waits in parallel_for may compile and run the same model") {
  // Folding and packing these weights enters the hook in the middle of the compilation.
  const Data weights = Random(1).values(WEFT_F32, {512, 512});
  const Data rows = Random(2).values(WEFT_F32, {64, 512});
  const Op op = [&](Scope s, In in) {
    weft_tensor* product = weft_matmul(s, in[0], constant(s, weights));
    return weft_binary(s, WEFT_MUL, product, weft_scalar(s, WEFT_F32, 3));
  };
  const Data want = run(weft::Context::create(with_threads(2)), Mode::kOptimized, {rows}, op);
  Thief thief;
  const weft::Context context = thief.make_context();
  const weft::Model model = compile(context, Mode::kOptimized, {rows}, op);
  const Tensor x = upload(context, rows);
  thief.job = [&] {
    CHECK(mismatch(download(model.run({x})[0]), want, kSameBits) == "");
    CHECK(mismatch(run(context, Mode::kOptimized, {rows}, op), want, kSameBits) == "");
    run(context, Mode::kEager, {rows}, op);
  };
  weft::Session session(model);
  session.prepare({x});
  CHECK(thief.jobs > 0);
  CHECK(session.info().weight_bytes < 2 * weights.bytes.size());
  CHECK(mismatch(download(session.run({x})[0]), want, kSameBits) == "");
}

// Its temporaries take as much as its input and its output: 1 KiB a row.
weft::Model row_model(const weft::Context& context) {
  weft::Scope s(context);
  const Tensor x = s.input("x", WEFT_F32, {4, 256}, {"rows", nullptr});
  return weft::Model::compile(s, {s.call(weft_softmax, s.call(weft_softmax, x, 0), 1)});
}

constexpr uint64_t kMiB = 1 << 20;

TEST_CASE("working memory goes back once runs need far less, but not while sizes alternate") {
  for (const bool pooled : {false, true}) {
    HostAllocator allocator;
    const weft::Context context = allocator.make_context(1);
    const weft::Model model = row_model(context);
    weft::Session session(model);
    const auto run_rows = [&](int64_t rows, int times) {
      const Tensor x = Tensor::create(context, WEFT_F32, {rows, 256});
      for (int i = 0; i < times; ++i) pooled ? model.run({x}) : session.run({x});
    };
    for (int round = 0; round < 8; ++round) {
      run_rows(2048, 1);
      for (int i = 0; i < 20; ++i) {
        run_rows(4, 1);
        REQUIRE(context.info().bytes_in_use >= 2 * kMiB);
      }
    }
    run_rows(4, 64);
    CHECK(context.info().bytes_in_use < kMiB / 4);
    run_rows(2048, 1);
  }
}

TEST_CASE("a prepared shape allocates nothing while memory goes back, or after smaller runs") {
  for (const auto& [prepared, other] : {std::pair(4, 2048), {2048, 4}, {1024, 2048}}) {
    INFO("prepared for ", prepared, " rows, and run on ", other);
    HostAllocator allocator;
    const weft::Context context = allocator.make_context(1);
    weft::Session session(row_model(context));
    const Tensor x = Tensor::create(context, WEFT_F32, {prepared, 256});
    const Tensor y = Tensor::create(context, WEFT_F32, {prepared, 256});
    session.prepare({x});
    const uint64_t bytes = context.info().bytes_in_use;
    for (int i = 0; i < (other < prepared ? 100 : 1); ++i) {
      session.run({Tensor::create(context, WEFT_F32, {other, 256})});
    }
    const int calls = allocator.calls;
    session.run_into({x}, {y});
    const int64_t blocks = heap_allocations();
    for (int i = 0; i < 64; ++i) session.run_into({x}, {y});
    CHECK(heap_allocations() == blocks);
    CHECK(allocator.calls == calls);
    CHECK(context.info().bytes_in_use < bytes + (prepared == 4 ? kMiB / 4 : 2 * kMiB));
  }
}

TEST_CASE("the sessions that a burst of callers left in a model's pool go") {
  Thief thief;
  const weft::Context context = thief.make_context();
  const weft::Model model = row_model(context);
  const Tensor x = Tensor::create(context, WEFT_F32, {1024, 256});
  model.run({x});
  const uint64_t bytes = context.info().bytes_in_use;
  thief.job = [&] { model.run({x}); };
  model.run({x});
  thief.job = nullptr;
  CHECK(context.info().bytes_in_use >= bytes + kMiB);
  for (int i = 0; i < 70; ++i) model.run({x});
  CHECK(context.info().bytes_in_use == bytes);
}

TEST_CASE("the default thread count follows the affinity mask") {
  cpu_set_t allowed;
  REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  const int threads = weft::Context::create().info().threads;
  REQUIRE(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
  CHECK(threads == 1);
}

TEST_CASE("a forked child runs and releases what its parent made") {
  weft::Context context = weft::Context::create(with_threads(3));
  weft::Model model = compile(context, Mode::kOptimized, {image()}, network);
  Tensor x = upload(context, image());
  const Data want = download(model.run({x})[0]);
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    alarm(120);
    const bool same = mismatch(download(model.run({x})[0]), want, kSameBits).empty() &&
                      mismatch(run_network(context), want, kSameBits).empty();
    x = {};
    model = {};
    context = {};
    _exit(same ? 0 : 1);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
  CHECK(mismatch(download(model.run({x})[0]), want, kSameBits) == "");
}

// Rounds upwards and, where the processor can, traps on everything.
class OddFloatMode {
 public:
  OddFloatMode() {
    std::fesetround(FE_UPWARD);
#ifdef __GLIBC__
    std::feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(FE_ALL_EXCEPT);
    traps_ = fegetexcept();
#endif
  }
  ~OddFloatMode() { std::fesetenv(FE_DFL_ENV); }

  // It ends the traps.
  bool is_intact() const {
#ifdef __GLIBC__
    if (fedisableexcept(FE_ALL_EXCEPT) != traps_) return false;
#endif
    const volatile float one = 1;
    const volatile float tiny = 1e-40F;
    const volatile float rounded = one + 1e-20F;
    const volatile float subnormal = tiny * 2;
    return rounded > 1 && static_cast<double>(subnormal) > 0;
  }

 private:
  [[maybe_unused]] int traps_ = 0;
};

TEST_CASE("the caller's floating-point mode is unchanged, and changes no result") {
  // Each op also does arithmetic outside its kernel.
  const Op op = [](Scope s, In in) {
    weft_lrn_options lrn;
    weft_lrn_options_init_onnx(&lrn, sizeof lrn, 25, 1);
    const weft_tensor* y = weft_resize(s, in[0], Shape{1, 70, 59, 16}.data(), 4, nullptr);
    return weft_binary(s, WEFT_MUL, weft_lrn(s, y, &lrn), weft_scalar(s, WEFT_F32, 0.7));
  };
  for (const Mode mode : {Mode::kEager, Mode::kOptimized}) {
    const Data want = run(weft::Context::create(with_threads(2)), mode, {image()}, op);
    Data got;
    bool is_intact = false;
    {
      const OddFloatMode float_mode;
      got = run(weft::Context::create(with_threads(2)), mode, {image()}, op);
      weft_error_release(weft_context_sync(nullptr));
      is_intact = float_mode.is_intact();
    }
    CHECK(is_intact);
    CHECK(mismatch(got, want, kSameBits) == "");
  }
}

// Without the flush each result would be about 1e-8.
TEST_CASE("subnormal weights count as zero, on every thread") {
  const Data x(WEFT_F32, {1, 48, 48, 16}, std::vector<double>(48 * 48 * 16, 1e30));
  const Data filter(WEFT_F32, {3, 3, 16, 16}, std::vector<double>(9 * 16 * 16, 1e-40));
  REQUIRE(filter.at(0) > 0);
  const Op conv = [](Scope s, In in) { return weft_conv2d(s, in[0], in[1], nullptr, nullptr); };
  for (const int threads : {1, 3}) {
    for (const Mode mode : kModes) {
      const Data y = run(weft::Context::create(with_threads(threads)), mode, {x, filter}, conv);
      CHECK(mismatch(y, Data(WEFT_F32, {1, 46, 46, 16}), {0, 0, false}) == "");
    }
  }
}

TEST_CASE("the host's hooks are called in the default floating-point mode") {
  HookWatch watch;
  const weft::Context context = weft::Context::create(watch.install(with_threads(2)));
  run_network(context);
  run(context, Mode::kEager, {image()}, network);
  for (const auto* calls : {&watch.log, &watch.parallel_for, &watch.allocate, &watch.free}) {
    CHECK(calls->all.load() > 0);
    CHECK(calls->flushing.load() == 0);
  }
}

TEST_CASE("a model loaded from memory does not depend on the buffer") {
  // ModelProto: y = Add(x, w) at opset 13, with x as f32[1] and w = {2.5} in raw_data.
  using namespace std::string_literals;
  const std::string type = "\x12\x0a\x0a\x08\x08\x01\x12\x04\x0a\x02\x08\x01";
  const std::string graph = "\x0a\x0e\x0a\x01x\x0a\x01w\x12\x01y\x22\x03"s + "Add" +
                            "\x2a\x0d\x08\x01\x10\x01\x42\x01w\x4a\x04\x00\x00\x20\x40"s +
                            "\x5a\x0f\x0a\x01x" + type + "\x62\x0f\x0a\x01y" + type;
  std::string file = "\x08\x07\x42\x02\x10\x0d\x3a"s + static_cast<char>(graph.size()) + graph;
  const weft::Context context = weft::Context::create(with_threads(1));
  const weft::Model model = weft::Model::load_memory(context, file.data(), file.size());
  std::ranges::fill(file, '\x7f');
  CHECK(model.run({weft::Array<float>(context, {1})})[0].to_string() == "f32[1] {3.5}");
}

}  // namespace
}  // namespace weft_test
