// How a session finds the segment for a run's inputs. It tries those that it holds, which takes no
// lock and no allocation, before it asks the model.
#include <algorithm>

#include "src/core/error.h"
#include "src/core/parts.h"
#include "src/runtime/session.h"

namespace weft {

// The number of inputs if the slot is none of theirs.
size_t Session::input_at(Slot slot) const {
  const auto found = std::ranges::lower_bound(input_slots_, std::pair(slot, size_t{0}));
  return found != input_slots_.end() && found->first == slot ? found->second : inputs_.size();
}

// True if the model is the single segment `whole_` for these inputs.
bool Session::select_segment() {
  runner_.begin_run();
  const auto unchanged = [](const Tensor* input, const TensorDesc& before) {
    return input->desc.same_elements(before);
  };
  if (is_static_ && std::ranges::equal(inputs_, input_descs_, unchanged)) return true;
  is_static_ = false;
  return (!state_.ties().empty() && adopt_held_segment()) || ask_model();
}

bool Session::adopt_held_segment() {
  // A segment knows nothing of the inputs that it does not use.
  for (size_t i = 0; i < inputs_.size(); ++i) {
    if (state_.is_tied(i)) continue;
    check_input(program_.inputs[i], {inputs_[i]->dtype(), inputs_[i]->dims()});
  }
  const auto length = static_cast<size_t>(state_.cache_length());
  if (length >= reserved_.size() || !try_adopt(reserved_[length])) return try_adopt(whole_);
  allocates_ = false;
  return true;
}

bool Session::ask_model() {
  std::vector<Value> values;
  values.reserve(inputs_.size() + 1);
  for (const Tensor* input : inputs_) values.push_back(Value::of(*input));
  check_inputs(program_, values);
  values.emplace_back();  // for a slot that nothing sets
  const auto value_at = [&](Slot slot) -> const Value& { return values[input_at(slot)]; };
  const auto make_room = [&](const Growth& growth, int64_t rows) {
    const std::optional<int64_t> capacity = state_.make_room(runner_.engine(), growth, rows);
    const size_t input = input_at(growth.input);
    if (capacity) values[input] = Value::of(*inputs_[input]);
    return capacity;
  };
  Stage stage = model_.segments().first_stage(runner_.engine(), value_at, make_room);
  has_outputs_ = false;
  allocates_ = true;
  whole_ = nullptr;
  if (stage.segment && stage.segment->is_whole) {
    if (!stage.segment->stepping) {
      adopt(stage.segment);
    } else if (!try_adopt(stage.segment)) {
      fail(Code::kInternal, "a decoder's step does not match the inputs that it was bound for");
    }
    return true;
  }
  slots_ = bind_slots(program_, std::span(values).first(inputs_.size()));
  first_stage_ = std::move(stage);
  return false;
}

bool Session::try_adopt(const SegmentPtr& whole) {
  const auto tensor_at = [&](Slot slot) -> const Tensor& { return *inputs_[input_at(slot)]; };
  const auto make_room = [&](const Growth& growth, int64_t rows) {
    return state_.make_room(runner_.engine(), growth, rows);
  };
  if (!whole || !whole->matches(runner_.engine(), tensor_at, make_room, formula_values_)) {
    return false;
  }
  if (builds("attention") && whole->stepping) prologues_.select(*whole, tensor_at, formula_values_);
  adopt(whole);
  return true;
}

void Session::adopt(const SegmentPtr& whole) {
  if (whole != whole_) {
    whole_ = nullptr;
    has_outputs_ = false;
    input_order_.clear();
    for (const Slot slot : whole->inputs) input_order_.push_back(input_at(slot));
    const size_t handovers = whole->stepping ? whole->stepping->split.handovers.size() : 0;
    bindings_.resize(input_order_.size() + handovers + targets_.size());
    output_descs_ = whole->executable.outputs;
    whole_ = whole;
  }
  has_outputs_ = true;
  allocates_ = whole->stepping || !whole->contents.empty();
  if (builds("attention") && whole->stepping) {
    for (const Growth& growth : whole->growths) {
      TensorDesc& desc = output_descs_[growth.output];
      desc.dims[growth.axis] = Formulas::value_of(growth.extent, formula_values_);
      desc = desc.dense();
    }
  }
  if (allocates_ || std::ranges::any_of(whole->growths, &Growth::is_in_place)) return;
  input_descs_.clear();
  for (const Tensor* input : inputs_) input_descs_.push_back(input->desc);
  is_static_ = true;
}

}  // namespace weft
