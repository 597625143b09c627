// Primitives that only the CPU has kernels for. On another device they fall back to it.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "src/ir/primitives/facts.h"

namespace weft {

class Kernel;
struct Custom;
struct Forest;

// One node's use of an op that the host program has registered.
class HostFunction {
 public:
  explicit HostFunction(std::string op) : name(std::move(op)) {}
  virtual ~HostFunction() = default;
  virtual std::unique_ptr<Kernel> prepare(const Custom& op) const = 0;

  const std::string name;  // printable
};

// Its operands are those of `types` that have elements, each as a vector; but it has at least one
// input, which then means nothing.
struct Custom {
  static constexpr const char* kName = "custom";
  std::shared_ptr<const HostFunction> function;
  std::vector<std::optional<ValueType>> types;  // of the inputs, and then of the outputs
  size_t input_count = 0;

  std::string name() const { return function->name; }
  void visit_extents(ExtentVisitor visit) {
    for (std::optional<ValueType>& type : types) {
      if (!type) continue;
      for (Extent& extent : type->dims) visit(extent);
    }
  }
};

// Row-major [N, at least the forest's columns] of f32 or f64 -> [N, targets]. It tallies in f64,
// in the order of the trees.
struct Trees {
  static constexpr const char* kName = "trees";
  std::shared_ptr<const Forest> forest;
};

// Row-major f64 [N, K (K - 1) / 2]: for each pair of classes i < j, the probability of i given that
// it is one of the two -> f64 [N, K], the probabilities that agree best with those.
struct CouplePairs {
  static constexpr const char* kName = "couple_pairs";
};

using HostFamily = Family<Custom, Trees, CouplePairs>;

}  // namespace weft
