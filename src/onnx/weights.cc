#include "src/onnx/weights.h"

#include <algorithm>

namespace weft::onnx {

void WeightFinder::add_constant(Slot slot, const TensorDesc& desc, std::string_view name) {
  add_known(slot);
  if (!name.empty() && is_float(desc.dtype) && desc.rank() > 0 && desc.count() > 0) {
    candidates_.push_back({std::string(name), slot});
  }
}

void WeightFinder::add_call(const Call& call) {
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
  return is_known(slot) ? known_.at(slot).role : Role::kTrainable;
}

std::vector<Weight> WeightFinder::weights() const {
  std::vector<Weight> found;
  for (const Weight& candidate : candidates_) {
    const Role role = role_of(candidate.slot);
    if (role == Role::kSetting) continue;
    found.push_back({candidate.name, candidate.slot, role == Role::kStatistic});
  }
  return found;
}

}  // namespace weft::onnx
