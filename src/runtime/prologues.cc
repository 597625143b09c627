#include "src/runtime/prologues.h"

#include <cstring>

namespace weft {

void Prologues::hand_over_sizes(std::span<const int64_t> formula_values) {
  constexpr int64_t kAlignment = 64;
  const std::vector<LengthSplit::Handover>& handovers = stepping_->split.handovers;
  offsets_.clear();
  int64_t bytes = 0;
  for (const LengthSplit::Handover& handover : handovers) {
    offsets_.push_back(bytes);
    bytes = checked_add(bytes, round_up(handover.desc.bytes(), kAlignment), "a decoder's masks");
  }
  if (!memory_ || memory_->bytes() < bytes) memory_ = runner_.engine().device.allocate(bytes);
  for (size_t i = 0; i < handovers.size(); ++i) {
    if (handovers[i].sizes.values.empty()) continue;
    const bool is_direct = memory_->on_host();
    if (!is_direct) sizes_.resize(static_cast<size_t>(handovers[i].desc.bytes()));
    std::byte* next = is_direct ? memory_->host() + offsets_[i] : sizes_.data();
    const auto size = static_cast<size_t>(size_of(handovers[i].desc.dtype));
    for (const Extent extent : handovers[i].sizes.values) {
      const int64_t value = Formulas::value_of(extent, formula_values);
      std::memcpy(next, &value, size);  // the low bytes
      next += size;
    }
    if (is_direct) continue;
    runner_.engine().queue.upload(sizes_.data(), {memory_.get(), offsets_[i]}, std::ssize(sizes_));
  }
}

void Prologues::select(const Segment& segment, SlotTensors slots,
                       std::span<const int64_t> formula_values) {
  stepping_ = segment.stepping;
  hand_over_sizes(formula_values);
  const LengthSplit& split = stepping_->split;
  if (split.prologue_outputs.empty()) {
    prologue_ = nullptr;
    return;
  }
  bindings_.resize(split.prologue_inputs.size() + split.prologue_outputs.size());
  const size_t own = segment.inputs.size();
  const auto desc_of = [&](size_t input) -> const TensorDesc& {
    return input < own ? slots(segment.inputs[input]).desc : split.handovers[input - own].desc;
  };
  // A prologue keeps its Stepping alive, so no other can have that address.
  Hash key = Hash().add(reinterpret_cast<uintptr_t>(stepping_.get()));
  for (const size_t formula : split.prologue_formulas) key.add(formula_values[formula]);
  for (const size_t input : split.prologue_inputs) {
    const TensorDesc& desc = desc_of(input);
    for (int axis = 0; axis < desc.rank(); ++axis) {
      key.add(desc.dims[axis] > 1 ? desc.strides[axis] : 0);
    }
  }
  if (const auto found = kept_.find(key); found != kept_.end()) {
    prologue_ = found->second;
  } else if (!prologue_ || key != key_) {
    Arrangement arrangement{{formula_values.begin(), formula_values.end()}, {}, {}, {}};
    for (const size_t input : split.prologue_inputs) arrangement.inputs.push_back(desc_of(input));
    for (const size_t input : split.prologue_outputs) {
      arrangement.output_strides.push_back(desc_of(input).strides);
    }
    // Until here the last one has kept its constants on the device.
    prologue_ = std::make_shared<Segment>(Segment{
        {}, {}, {}, cache_.bind_part(runner_.engine(), split.prologue, arrangement), stepping_});
  }
  key_ = key;
}

void Prologues::prepare() {
  if (prologue_) runner_.prepare(prologue_);
}

void Prologues::keep() {
  if (prologue_) kept_.emplace(key_, prologue_);
}

void Prologues::launch(std::span<Binding> inputs) {
  const LengthSplit& split = stepping_->split;
  const std::span<Binding> handovers = inputs.last(offsets_.size());
  for (size_t i = 0; i < handovers.size(); ++i) handovers[i] = {memory_.get(), offsets_[i]};
  if (!prologue_) return;
  auto next = bindings_.begin();
  for (const size_t input : split.prologue_inputs) *next++ = inputs[input];
  for (const size_t input : split.prologue_outputs) *next++ = inputs[input];
  runner_.launch_segment(prologue_, std::span(bindings_).first(split.prologue_inputs.size()),
                         std::span(bindings_).last(split.prologue_outputs.size()));
}

}  // namespace weft
