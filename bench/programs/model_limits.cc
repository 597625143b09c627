// How soon hostile models are refused, and how load and first run grow with a graph's size.
//
// usage: model_limits refusals | growth [NODES]
// Each case has a process of its own, with one thread. Times are CPU times.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>

#include "tests/onnx/hostile_models.h"
#include "tests/onnx/large_models.h"

namespace {

using namespace weft_test;

struct Cost {
  double load_ms = 0;
  double run_ms = 0;
  double peak_mib = 0;
  weft_status code = WEFT_OK;
  float first_value = 0;
};

double cpu_ms() { return 1000.0 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

// The parent never holds a model, so every child starts with the same small heap.
Cost in_child(const std::function<Cost()>& work) {
  int ends[2];
  if (pipe(ends) != 0) throw std::runtime_error("cannot make a pipe");
  if (fork() == 0) {
    const Cost cost = work();
    _exit(write(ends[1], &cost, sizeof cost) < 0 ? 1 : 0);
  }
  close(ends[1]);
  Cost cost;
  const bool is_whole = read(ends[0], &cost, sizeof cost) == sizeof cost;
  close(ends[0]);
  rusage usage{};
  if (wait3(nullptr, 0, &usage) < 0 || !is_whole) throw std::runtime_error("a case has crashed");
  cost.peak_mib = static_cast<double>(usage.ru_maxrss) / 1024;
  return cost;
}

Cost load_and_run(const std::string& path) {
  weft_context_options options = weft::context_options();
  options.threads = 1;
  const weft::Context context = weft::Context::create(options);
  Cost cost;
  const double start_ms = cpu_ms();
  try {
    const weft::Model model = weft::Model::load(context, path);
    cost.load_ms = cpu_ms() - start_ms;
    const std::vector<weft::Tensor> outputs = model.run(inputs_of_ones(context, model));
    cost.run_ms = cpu_ms() - start_ms - cost.load_ms;
    cost.first_value = outputs[0].to_vector<float>()[0];
  } catch (const weft::Error& error) {
    cost.run_ms = cpu_ms() - start_ms - cost.load_ms;
    cost.code = error.code();
  }
  return cost;
}

Cost measure(const std::function<std::string(const TemporaryFolder&)>& make, bool is_capped) {
  const TemporaryFolder folder;
  in_child([&] {
    folder.write(kModelPath, make(folder));
    return Cost();
  });
  return in_child([&] {
    const rlimit cap{kAddressSpaceCap, kAddressSpaceCap};
    if (is_capped && setrlimit(RLIMIT_AS, &cap) != 0) _exit(1);
    return load_and_run(folder.path(kModelPath));
  });
}

bool measure_refusals() {
  std::printf("%-38s %8s %9s\n", "within 1 GB of address space", "ms", "peak MiB");
  bool all_pass = true;
  for (const HostileModel& model : hostile_models()) {
    const Cost cost = measure(model.make, true);
    const double ms = cost.load_ms + cost.run_ms;
    const char* fault = cost.code != model.code ? "  WRONG OUTCOME" : ms > 1000 ? "  TOO SLOW" : "";
    std::printf("%-38s %8.1f %9.0f%s\n", model.name, ms, cost.peak_mib, fault);
    all_pass = all_pass && *fault == '\0';
  }
  return all_pass;
}

void measure_growth(int nodes) {
  std::printf("%-10s %9s %9s %13s %9s\n", "graph", "nodes", "load ms", "first run ms", "peak MiB");
  for (const LargeModel& model : large_models()) {
    std::vector<Cost> costs;
    for (const int count : {nodes, 10 * nodes}) {
      const Cost cost = measure([&](const TemporaryFolder&) { return model.make(count); }, false);
      if (cost.first_value != 1) throw std::runtime_error("a graph gives a wrong result, or none");
      std::printf("%-10s %9d %9.0f %13.0f %9.0f\n", model.name, count, cost.load_ms, cost.run_ms,
                  cost.peak_mib);
      costs.push_back(cost);
    }
    std::printf("%-10s %9s %8.1fx %12.1fx %8.1fx\n", "", "", costs[1].load_ms / costs[0].load_ms,
                costs[1].run_ms / costs[0].run_ms, costs[1].peak_mib / costs[0].peak_mib);
  }
}

}  // namespace

int main(int count, char** arguments) {
  const std::string mode = count > 1 ? arguments[1] : "";
  try {
    if (mode == "refusals") return measure_refusals() ? 0 : 1;
    if (mode == "growth") {
      measure_growth(count > 2 ? std::stoi(arguments[2]) : 10'000);
      return 0;
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "model_limits: %s\n", error.what());
    return 1;
  }
  std::fputs("usage: model_limits refusals | growth [NODES]\n", stderr);
  return 2;
}
