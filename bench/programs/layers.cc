// Times single layers beside oneDNN, on one thread.
//
//   layers [--json] [TEXT]...
//
// With TEXT it times only the rows whose name contains one. weft runs each layer as a compiled
// model on NHWC tensors. A forward convolution's weights are constant; a gradient's are an input,
// as in training, so weft's time includes packing them. Results are compared first. Then the two
// sides alternate, and a row gives each one's median and their ratio.
#include "layers.h"

#include <cmath>
#include <cstdio>

#include "measure.h"

namespace layers {
namespace {

struct Row {
  std::string name;
  std::string algorithm;
  std::string peer_algorithm;
  double ms = 0;
  double peer_ms = 0;
};

Runner weft_runner(const weft::Context& context, const Problem& problem) {
  weft::Scope scope(context);
  std::vector<weft::Tensor> inputs;
  const weft::Tensor recorded = record(context, scope, problem, inputs);
  weft::Session session(weft::Model::compile(scope, {recorded}));
  session.prepare(inputs);
  const weft::Tensor output = weft::Tensor::create(context, WEFT_F32, recorded.shape());
  const std::vector<weft_tensor*> pointers(inputs.begin(), inputs.end());
  const auto run = [session, inputs, pointers, output] {
    weft_tensor* target = output;
    weft::check(weft_session_run_into(session, pointers.data(), inputs.size(), &target, 1));
  };
  return {session.step_info(0).kernel, run, [output] { return output.to_vector<float>(); }};
}

Row measure(const weft::Context& context, Problem problem) {
  fill_randomly(problem);
  const Runner ours = weft_runner(context, problem);
  const Runner peer = quickest(onednn_runners(problem));
  ours.run();
  compare(name_of(problem), ours.result(), peer.result());
  const std::vector<double> ms = median_times_ms({ours, peer});
  return {name_of(problem), ours.algorithm, peer.algorithm, ms[0], ms[1]};
}

// As JSON, each row is an object on a line of its own.
void print(const Row& row, const std::string& peer_version, bool json) {
  if (json) {
    std::printf(R"({"name": "%s", "weft_ms": %.4f, "onednn_ms": %.4f, "weft_kernel": "%s", )"
                R"("onednn_kernel": "%s", "onednn_version": "%s"})"
                "\n",
                row.name.c_str(), row.ms, row.peer_ms, row.algorithm.c_str(),
                row.peer_algorithm.c_str(), peer_version.c_str());
  } else {
    std::printf("%-42s %8.3f %10.3f %8.2f  %s, %s\n", row.name.c_str(), row.ms, row.peer_ms,
                row.peer_ms / row.ms, row.algorithm.c_str(), row.peer_algorithm.c_str());
  }
  std::fflush(stdout);
}

void run(std::vector<std::string> arguments) {
  const bool json = std::erase(arguments, "--json") > 0;
  const std::vector<Problem> problems = problems_matching(arguments);
  const std::string version = start_onednn();
  weft_context_options options = weft::context_options();
  options.threads = 1;
  const weft::Context context = weft::Context::create(options);
  if (!json) {
    std::printf("%-42s %8s %10s %8s  kernels (oneDNN %s)\n", "layer", "weft ms", "oneDNN ms",
                "speed-up", version.c_str());
  }
  double log_sum = 0;
  int convolutions = 0;
  for (const Problem& problem : problems) {
    const Row row = measure(context, problem);
    print(row, version, json);
    if (problem.op >= Op::kLrn) continue;
    log_sum += std::log(row.peer_ms / row.ms);
    ++convolutions;
  }
  if (!json && convolutions > 1) {
    std::printf("%-62s %8.2f\n", "geometric mean of the convolutions",
                std::exp(log_sum / convolutions));
  }
}

}  // namespace
}  // namespace layers

int main(int argc, char** argv) {
  return weft_bench::exit_status("layers", [&] { layers::run({argv + 1, argv + argc}); });
}
