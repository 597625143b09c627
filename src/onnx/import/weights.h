// Tells a graph's weights from its other constants, for fine-tuning.
//
// A float constant may also be a setting: Resize's scales, or a factor in shape arithmetic. It is
// one if it reaches an input that a rule marks as such, along values that no data flows into. Among
// the rest, a ParameterFinder picks those that were learned.
#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "src/onnx/import/parameter_finder.h"

namespace weft::onnx {

// In rising order: a constant that serves in several roles has the highest.
enum class Role : uint8_t { kOperand, kStatistic, kSetting };

// Follows the slots of one program.
class WeightFinder {
 public:
  // Only a constant with a name may be a weight.
  void add_constant(Slot slot, const TensorDesc& desc, std::string_view name);
  // A value that is known without data, and comes from no constant of this program.
  void add_known(Slot slot);
  void add_call(const Call& call, std::string_view op_type);
  // Takes over what a whole subgraph does with the values that it captures, listed by outer slot.
  void add_subgraph(WeightFinder& inner, const std::unordered_map<Slot, Slot>& inner_slots);

  bool is_known(Slot slot) const { return known_.contains(slot); }
  // Gives the role to a known value and to all that it is computed from.
  void mark(Slot slot, Role role);

  std::vector<Weight> weights();

 private:
  struct Known {
    std::vector<Slot> sources;
    Role role = Role::kOperand;
  };

  struct Candidate {
    std::string name;
    Slot slot;
    Dims dims;
  };

  Role role_of(Slot slot) const;
  WeightKind kind_of(const Candidate& candidate) const;

  std::unordered_map<Slot, Known> known_;
  std::vector<Candidate> candidates_;
  ParameterFinder parameters_;
};

}  // namespace weft::onnx
