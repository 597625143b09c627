// Both steps from a graph to an executable, for fixed shapes and row-major inputs.
#pragma once

#include <algorithm>

#include "src/bind/bind.h"
#include "tests/support/kernel_harness.h"

namespace weft::test {

inline Executable compile(const Graph& graph, const Engine& engine, const CompileOptions& options,
                          WeightCache& cache) {
  Arrangement arrangement;
  for (const ValueId id : graph.inputs) {
    arrangement.inputs.push_back(graph.values[id].type.row_major());
  }
  return bind(optimize(graph, engine, options, cache), arrangement, engine, options, cache);
}

// On any engine. The inputs and the results lie on the host.
inline std::vector<Tensor> run_executable(const Executable& executable, const Engine& engine,
                                          const std::vector<Tensor>& inputs,
                                          std::span<StepTime> times = {}) {
  std::vector<Tensor> tensors;
  tensors.reserve(inputs.size() + executable.outputs.size());
  for (const Tensor& input : inputs) tensors.push_back(to_device(engine, input));
  for (const TensorDesc& desc : executable.outputs) {
    tensors.push_back(to_device(engine, guarded_tensor(desc)));
  }
  std::vector<Binding> bindings(tensors.size());
  std::ranges::transform(tensors, bindings.begin(), binding_of);
  Workspace(engine).run(executable, std::span(bindings).first(inputs.size()),
                        std::span(bindings).subspan(inputs.size()), times);
  engine.queue.finish();
  tensors.erase(tensors.begin(), tensors.begin() + std::ssize(inputs));
  for (Tensor& output : tensors) output = to_host(engine, output);
  return tensors;
}

}  // namespace weft::test
