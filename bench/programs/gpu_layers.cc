// Times single layers on an OpenCL device, beside cuDNN and cuBLAS if that is an NVIDIA GPU.
//
//   gpu_layers opencl:N CACHE_FOLDER [TEXT]...
//
// The convolutions are those of layers.cc, with all operands on the device. weft runs a model that
// holds the layer kQueuedRuns times. The peer uses its quickest algorithm and memory format.
#include "gpu_layers.h"

#include <cmath>
#include <cstdio>

#include "measure.h"

namespace layers {
namespace {

// Square matmuls, as 1x1 convolutions of side * side pixels.
constexpr Layer kMatmuls[] = {{"matmul 1024", 1, 1, 1024, 1024, 32},
                              {"matmul 4096", 1, 1, 4096, 4096, 64}};

Runner queued_runner(const weft::Context& context, const Problem& problem) {
  weft::Scope scope(context);
  std::vector<weft::Tensor> inputs;
  const weft::Tensor result = record(context, scope, problem, inputs);
  const weft::Model layer = weft::Model::compile(scope, {result});

  // Each copy has inputs of its own, or the compiler would merge them.
  weft::Scope repeating(context);
  std::vector<weft_tensor*> all_inputs;
  std::vector<weft::Tensor> results;
  std::vector<weft::Tensor> outputs;
  for (int copy = 0; copy < kQueuedRuns; ++copy) {
    std::vector<weft::Tensor> own;
    for (const weft::Tensor& input : inputs) {
      all_inputs.push_back(input);
      own.push_back(repeating.input(std::to_string(all_inputs.size()), WEFT_F32, input.shape()));
    }
    results.push_back(layer.apply(repeating, own)[0]);
    outputs.push_back(weft::Tensor::create(context, WEFT_F32, result.shape()));
  }
  const weft::Session session(weft::Model::compile(repeating, results));
  const std::vector<weft_tensor*> targets(outputs.begin(), outputs.end());
  const auto run = [session, inputs, outputs, all_inputs, targets] {
    weft::check(weft_session_run_into(session, all_inputs.data(), all_inputs.size(), targets.data(),
                                      targets.size()));
  };
  run();
  return {session.step_info(0).kernel, run, [outputs] { return outputs[0].to_vector<float>(); }};
}

bool is_matmul(const Problem& problem) { return problem.layer.name[0] == 'm'; }

#if WEFT_HAS_CUDA
std::optional<std::string> start_peer(const std::string& name) { return start_cuda(name); }
Runner peer_runner(const Problem& problem) {
  return is_matmul(problem) ? cublas_runner(problem) : quickest(cudnn_runners(problem));
}
#else
std::optional<std::string> start_peer(const std::string& /*name*/) { return std::nullopt; }
Runner peer_runner(const Problem& /*problem*/) { return {}; }
#endif

// Prints a row, and gives weft's speed over the peer's.
double measure_on_device(const weft::Context& context, Problem problem, bool has_peer) {
  fill_randomly(problem);
  std::vector<Runner> runners = {queued_runner(context, problem)};
  if (has_peer) {
    runners.push_back(peer_runner(problem));
    runners[1].run();
    compare(name_of(problem), runners[0].result(), runners[1].result());
  }
  const std::vector<double> ms = median_times_ms(runners);
  std::printf("%-42s %9.1f  %-24s", name_of(problem).c_str(), ms[0] * 1e3 / kQueuedRuns,
              runners[0].algorithm.c_str());
  if (has_peer) {
    std::printf(" %9.1f %6.2f  %s", ms[1] * 1e3 / kQueuedRuns, ms[1] / ms[0],
                runners[1].algorithm.c_str());
  }
  std::printf("\n");
  std::fflush(stdout);
  return ms.back() / ms[0];
}

std::vector<Problem> device_problems(const std::vector<std::string>& texts) {
  std::vector<Problem> problems = problems_matching({});
  for (const Layer& layer : kMatmuls) problems.push_back({layer, Op::kConv, 1});
  std::erase_if(problems, [&](const Problem& problem) {
    return problem.op >= Op::kLrn || !weft_bench::is_selected(name_of(problem), texts);
  });
  return problems;
}

void time_layers(const char* id, const char* cache_folder, const std::vector<std::string>& texts) {
  weft_context_options options = weft::context_options();
  options.device = id;
  options.cache_folder = cache_folder;
  const weft::Context context = weft::Context::create(options);
  std::string name;
  for (const weft_device_info& device : weft::devices()) {
    if (std::string(device.id) == context.info().device) name = device.name;
  }
  const std::optional<std::string> peer = start_peer(name);
  const char* why_alone = WEFT_HAS_CUDA ? "alone: CUDA finds no GPU of that name"
                                        : "alone: cuDNN and cuBLAS were not found";
  std::printf("%s, %s\n", name.c_str(), peer ? ("beside " + *peer).c_str() : why_alone);
  std::printf("%-42s %9s  %-24s%s\n", "layer", "weft us", "kernel",
              peer ? "   peer us  ratio  peer's algorithm" : "");
  double log_sum = 0;
  int convolutions = 0;
  for (const Problem& problem : device_problems(texts)) {
    const double ratio = measure_on_device(context, problem, peer.has_value());
    if (is_matmul(problem)) continue;
    log_sum += std::log(ratio);
    ++convolutions;
  }
  if (peer && convolutions > 1) {
    std::printf("%-88s %6.2f\n", "geometric mean of the convolutions (the target is 0.7)",
                std::exp(log_sum / convolutions));
  }
}

}  // namespace
}  // namespace layers

int main(int argc, char** argv) {
  return weft_bench::exit_status("gpu_layers", [&] {
    if (argc < 3) throw std::runtime_error("usage: gpu_layers opencl:N CACHE_FOLDER [TEXT]...");
    layers::time_layers(argv[1], argv[2], {argv + 3, argv + argc});
  });
}
