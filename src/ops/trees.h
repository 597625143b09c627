// Ensembles of decision trees.
#pragma once

#include "src/ir/forest.h"
#include "src/ops/common.h"

namespace weft::ops {

// The values are those of ONNX's TreeEnsemble.
enum class Comparison : uint8_t { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kNotEqual, kMember };

// Trees as a file lists them. They may share nodes.
struct TreeList {
  // A link is a branch's index, or the complement of a leaf's.
  using Link = int64_t;
  struct Branch {
    Comparison comparison = Comparison::kAtMost;
    int64_t feature = 0;
    double value = 0;
    std::vector<double> members;  // in place of the value
    bool nan_is_true = false;     // otherwise a NaN compares as in C
    Link if_true = 0;
    Link if_false = 0;
  };
  struct Vote {
    int64_t leaf;
    int64_t target;
    double weight;
  };

  std::vector<Link> roots;
  std::vector<Branch> branches;
  int64_t leaf_count = 0;
  std::vector<Vote> votes;
  int64_t targets = 0;
  std::vector<double> bases;  // none, or one for each target
  Forest::Tally tally = Forest::Tally::kSum;
};

// Fails with Code::kInvalidModel on a cycle, or an index that is out of range.
std::shared_ptr<const Forest> make_forest(TreeList list);
// [N, features] -> [N, targets], in f64 for f64 and otherwise in f32.
Value run_forest(Builder& b, const std::shared_ptr<const Forest>& forest, const Value& x);

}  // namespace weft::ops
