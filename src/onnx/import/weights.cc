#include "src/onnx/import/weights.h"

#include <algorithm>

namespace weft::onnx {

void WeightFinder::add_constant(Slot slot, const TensorDesc& desc, std::string_view name) {
  known_[slot];
  parameters_.add_known(slot, desc.dims);
  if (!name.empty() && is_float(desc.dtype) && desc.count() > 0) {
    candidates_.push_back({std::string(name), slot, desc.dims});
  }
}

void WeightFinder::add_known(Slot slot) {
  known_[slot];
  parameters_.add_known(slot);
}

void WeightFinder::add_subgraph(WeightFinder& inner,
                                const std::unordered_map<Slot, Slot>& inner_slots) {
  inner.parameters_.finish();
  for (const auto& [outer_slot, inner_slot] : inner_slots) {
    mark(outer_slot, inner.role_of(inner_slot));
    parameters_.mark(outer_slot, inner.parameters_.learned(inner_slot));
  }
}

void WeightFinder::add_call(const Call& call, std::string_view op_type) {
  parameters_.add_call(call, op_type);
  const auto needs_data = [&](Slot slot) { return slot != kNoSlot && !is_known(slot); };
  if (std::ranges::any_of(call.inputs, needs_data)) return;
  // The first output stands for the call, so that a wide node costs no more than its size.
  std::vector<Slot> sources = call.inputs;
  for (const Slot output : call.outputs) {
    if (output == kNoSlot) continue;
    known_[output].sources = sources;
    sources = {output};
  }
}

void WeightFinder::mark(Slot slot, Role role) {
  std::vector<Slot> pending = {slot};
  while (!pending.empty()) {
    const auto found = known_.find(pending.back());
    pending.pop_back();
    if (found == known_.end() || found->second.role >= role) continue;
    found->second.role = role;
    pending.insert(pending.end(), found->second.sources.begin(), found->second.sources.end());
  }
}

Role WeightFinder::role_of(Slot slot) const {
  return is_known(slot) ? known_.at(slot).role : Role::kOperand;
}

WeightKind WeightFinder::kind_of(const Candidate& candidate) const {
  const Role role = role_of(candidate.slot);
  if (role == Role::kSetting || candidate.dims.empty()) return WeightKind::kSetting;
  if (role == Role::kStatistic) return WeightKind::kStatistic;
  const Learned learned = parameters_.learned(candidate.slot);
  if (learned == Learned::kAlways) return WeightKind::kParameter;
  const auto long_axes =
      std::ranges::count_if(candidate.dims, [](int64_t extent) { return extent > 1; });
  const bool fits =
      learned == Learned::kIfVector ? long_axes == 1 : learned != Learned::kNever && long_axes > 0;
  return fits ? WeightKind::kParameterOrMask : WeightKind::kFixed;
}

std::vector<Weight> WeightFinder::weights() {
  parameters_.finish();
  std::vector<Weight> found;
  for (const Candidate& candidate : candidates_) {
    found.push_back({candidate.name, candidate.slot, kind_of(candidate)});
  }
  return found;
}

}  // namespace weft::onnx
