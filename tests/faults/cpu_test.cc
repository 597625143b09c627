// Each allocation and system call fails in turn. No OpenCL driver may be loaded before these tests,
// since they fail the malloc of the whole process.
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <thread>

#include "tests/faults/scenarios.h"
#include "tests/faults/wakeup.h"

namespace weft_test {
namespace {

// A parallel_for that leaves no task to its caller, as a real pool does only by chance.
class OtherThread {
 public:
  ~OtherThread() {
    count_ = 0;
    started_.release();
    thread_.join();
  }

  static void run(void* data, size_t count, void (*task)(void*, size_t), void* job) {
    OtherThread& self = *static_cast<OtherThread*>(data);
    self.count_ = count;
    self.task_ = task;
    self.job_ = job;
    self.started_.release();
    self.finished_.acquire();
  }

 private:
  void serve() {
    for (started_.acquire(); count_ > 0; started_.acquire()) {
      for (size_t index = 0; index < count_; ++index) task_(job_, index);
      finished_.release();
    }
  }

  size_t count_ = 0;
  void (*task_)(void*, size_t) = nullptr;
  void* job_ = nullptr;
  Wakeup started_;
  Wakeup finished_;
  std::thread thread_{&OtherThread::serve, this};
};

weft_context_options cpu_options(int threads) {
  weft_context_options options = weft::context_options();
  options.threads = threads;
  options.memory_limit_bytes = 1 << 30;  // saves asking the system in each trial
  return options;
}

void sweep_on_cpu(const Scenarios& scenarios, weft_context_options options) {
  sweep_all(scenarios, {options, {Source::kHeap, Source::kSystem}});
  use_host_allocator(options);
  sweep_all(scenarios, {options, {Source::kHostAllocator}});
}

TEST_CASE("cpu: faults in each kind of use") { sweep_on_cpu(basic_scenarios(), cpu_options(1)); }

TEST_CASE("cpu: faults in each family of ops") {
  sweep_on_cpu(further_scenarios(), cpu_options(1));
}

TEST_CASE("cpu: faults while the pool starts and works") {
  sweep_on_cpu(parallel_scenarios(), cpu_options(3));
}

TEST_CASE("cpu: faults on the host's threads") {
  OtherThread thread;
  weft_context_options options = cpu_options(3);
  options.parallel_for = OtherThread::run;
  options.parallel_for_data = &thread;
  sweep_on_cpu(parallel_scenarios(), options);
}

TEST_CASE("cpu: faults in long scenarios" * doctest::test_suite("slow")) {
  sweep_on_cpu(long_scenarios(), cpu_options(1));
}

// Throws if the case is not one that weft runs.
Scenario conformance_case(const weft::Context& context, const std::filesystem::path& folder) {
  const std::string file = read_file(folder / "model.onnx");
  const weft::Model model = weft::Model::load_memory(context, file.data(), file.size());
  std::vector<weft::Tensor> tensors(model.input_count());
  std::vector<Data> inputs;
  for (weft::Tensor& tensor : tensors) {
    const std::string name = "input_" + std::to_string(inputs.size()) + ".pb";
    const std::string proto = read_file(folder / "test_data_set_0" / name);
    weft::check(weft_tensor_parse_onnx(context, proto.data(), proto.size(), tensor.put(), nullptr));
    inputs.push_back(download(tensor));
  }
  model.run(tensors);
  return onnx_scenario(file, inputs);
}

TEST_CASE("cpu: faults in ONNX's conformance cases" * doctest::test_suite("slow")) {
  const char* given = std::getenv("WEFT_ONNX_TESTDATA");
  const auto root =
      std::filesystem::path(given ? given : "/usr/share/libonnx-testdata/data") / "node";
  if (!std::filesystem::is_directory(root)) {
    std::printf("SKIPPED: faults in the cases of %s, which is missing\n", root.c_str());
    return;
  }
  // Large inputs, expanded functions and more cases of one op would add much time, and little code.
  weft_context_options small = cpu_options(1);
  small.memory_limit_bytes = 16 << 10;
  const weft::Context context = weft::Context::create(small);
  Scenarios scenarios;
  std::string last_op;
  for (const auto& folder : std::set(std::filesystem::directory_iterator(root), {})) {
    const std::string name = folder.path().filename();
    const auto has = [&](const char* part) { return name.find(part) != std::string::npos; };
    const bool is_random = has("bernoulli") || has("training_dropout");
    const std::string op = name.substr(0, name.find('_', sizeof "test_"));
    if (has("_expanded") || is_random || op == last_op) continue;
    try {
      scenarios.push_back({name, conformance_case(context, folder)});
      last_op = op;
    } catch (const weft::Error&) {
      continue;  // tests/onnx counts those
    }
  }
  std::printf("%zu cases\n", scenarios.size());
  CHECK_GT(scenarios.size(), 100);
  sweep_on_cpu(scenarios, cpu_options(1));
}

}  // namespace
}  // namespace weft_test
