// A kernel with its packed weights and its description. Steps that do the same work share one,
// within an executable and among those of a model. So a new shape prepares only the steps that it
// changes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "src/exec/weight_cache.h"
#include "src/ir/constant.h"
#include "src/ir/device.h"

namespace weft {

// What the same work on other weights has in common.
struct Workload {
  std::string types;
  double flops = 0;
  int64_t bytes = 0;
};

struct PreparedKernel {
  KernelPtr kernel;
  std::vector<std::pair<size_t, BufferPtr>> packed;  // by the input, which is then not bound
  std::string name;
  std::shared_ptr<const Workload> work;
};

// `constants` has an entry for each input, which is null if that is no constant. The kernel is
// named after `role`, or without one after its primitive.
std::shared_ptr<const PreparedKernel> prepare_kernel(const KernelSpec& spec,
                                                     std::span<const Constant* const> constants,
                                                     std::string_view role, const Engine& engine,
                                                     WeightCache& cache);

}  // namespace weft
