#include "src/runtime/session_state.h"

#include <algorithm>
#include <functional>

#include "src/core/error.h"

namespace weft {
namespace {

bool grows_with_tokens(const TiedState& tie) { return tie.cache() && !tie.cache()->is_cross; }

}  // namespace

void SessionState::add(TiedState tie) {
  const TiedState& added = ties_.emplace_back(std::move(tie));
  tie_of_output_[added.output()] = static_cast<int>(ties_.size() - 1);
  is_input_tied_[added.input()] = true;
}

void SessionState::tie(size_t output, size_t input, const Tensor& initial) {
  if (output >= model_.outputs().size() || input >= model_.inputs().size()) {
    invalid("tie: output ", output, " and input ", input, " are not both among the model's ",
            model_.outputs().size(), " outputs and ", model_.inputs().size(), " inputs");
  }
  const Port& from = model_.outputs()[output];
  const Port& to = model_.inputs()[input];
  if (tie_of_output_[output] >= 0) invalid("tie: output ", Quoted{from.name}, " is tied already");
  if (is_input_tied_[input]) invalid("tie: input ", Quoted{to.name}, " is tied already");
  check_input(to, {initial.dtype(), initial.dims()});
  const auto conflict = [](int64_t a, int64_t b) { return a >= 0 && b >= 0 && a != b; };
  const bool may_feed_scalar = stands_for_scalar(to, {1}) && from.dims && from.dims->size() == 1 &&
                               !conflict((*from.dims)[0], 1);
  const bool shapes_differ = from.dims && to.dims && !may_feed_scalar &&
                             !std::ranges::equal(*from.dims, *to.dims, std::not_fn(conflict));
  if (from.dtype.value_or(initial.dtype()) != initial.dtype() || shapes_differ) {
    invalid("tie: output ", Quoted{from.name}, " cannot feed input ", Quoted{to.name},
            ", which is ", initial.desc, ": their dtypes or shapes differ");
  }
  const Tensor copy = copy_as(model_.context()->engine(), initial, initial.desc.dense());
  add({output, input, copy});
}

void SessionState::tie_cache() {
  if (supplied_) invalid("tie_cache: the cache is tied already");
  const std::span<const Port> inputs = model_.inputs();
  const BufferPtr nothing = model_.context()->engine().device.allocate(0);
  std::vector<TiedState> found;
  for (const auto& [output, input] : find_cache_pairs(inputs, model_.outputs())) {
    if (tie_of_output_[output] >= 0 || is_input_tied_[input]) continue;
    const Port& past = inputs[input];
    const std::optional<CacheForm> form = cache_form_of(past);
    if (!form) {
      invalid("tie_cache: input ", Quoted{past.name}, " does not declare a dtype and a dynamic ",
              "axis for its positions, so it cannot start empty; tie it with an initial value");
    }
    Dims dims = *past.dims;
    std::ranges::replace(dims, -1, 1);
    dims[form->axis] = 0;
    found.emplace_back(output, input, Tensor{TensorDesc::row_major(*past.dtype, dims), nothing, 0},
                       form);
  }
  if (std::ranges::none_of(found, grows_with_tokens)) {
    invalid("tie_cache: the model has no untied output 'present...' with an input 'past...'");
  }
  if (!find_decoder_inputs(inputs).tokens) {
    invalid(
        "tie_cache: the model has no input 'input_ids', 'decoder_input_ids' or 'inputs_embeds'");
  }
  ties_.reserve(ties_.size() + found.size());
  for (TiedState& tie : found) add(std::move(tie));
  supplied_.emplace(inputs);
}

void SessionState::reset() {
  for (TiedState& tie : ties_) tie.reset();
}

const SuppliedInputs& SessionState::require_cache(const char* op) const {
  if (!supplied_) invalid(op, ": the session's cache is not tied; call tie_cache first");
  return *supplied_;
}

int64_t SessionState::cache_length() const {
  const auto found = std::ranges::find_if(ties_, grows_with_tokens);
  if (found == ties_.end() || found->current().count() == 0) return 0;
  return found->current().dims()[found->cache()->axis];
}

void SessionState::truncate_cache(int64_t length) {
  require_cache("truncate_cache");
  const int64_t held = cache_length();
  if (length < 0 || length > held) {
    invalid("truncate_cache: the length is ", length, ", but the cache holds ", held, " positions");
  }
  if (length == held) return;
  for (const TiedState& tie : ties_) {
    const Tensor& state = tie.current();
    if (tie.cache() && (tie.cache()->is_cross || state.dims()[tie.cache()->axis] == held)) continue;
    invalid("truncate_cache: the state of input ", Quoted{model_.inputs()[tie.input()].name}, ", ",
            state.desc, ", is no cache of all ", held, " positions, and cannot be taken back");
  }
  for (TiedState& tie : ties_) {
    if (grows_with_tokens(tie)) tie.truncate(length);
  }
}

void SessionState::copy_from(const SessionState& source) {
  if (&source == this) return;
  if (&source.model_ != &model_) invalid("copy_state: the sessions are of different models");
  const auto counterpart = [&](const TiedState& tie) -> const TiedState* {
    const int index = source.tie_of_output_[tie.output()];
    const TiedState* other = index >= 0 ? &source.ties_[index] : nullptr;
    return other && other->input() == tie.input() && other->cache() == tie.cache() ? other
                                                                                   : nullptr;
  };
  if (ties_.size() != source.ties_.size() || !std::ranges::all_of(ties_, counterpart)) {
    invalid("copy_state: the sessions are not tied alike; the target has ", ties_.size(),
            " ties, and the source ", source.ties_.size());
  }
  // All that can fail comes first.
  const Engine& engine = model_.context()->engine();
  std::vector<Tensor> values;
  for (const TiedState& tie : ties_) {
    const Tensor& value = counterpart(tie)->current();
    const bool goes_to_room = tie.moves_to_room(value);
    values.push_back(goes_to_room ? value : copy_as(engine, value, value.desc.dense()));
  }
  engine.queue.finish();
  for (size_t i = 0; i < ties_.size(); ++i) ties_[i].assign(values[i]);
}

void SessionState::complete(const Engine& engine, std::span<const Tensor*> inputs) {
  for (const TiedState& tie : ties()) {
    if (inputs[tie.input()] != nullptr) {
      invalid("input ", Quoted{model_.inputs()[tie.input()].name}, " is tied, and so must be NULL");
    }
    inputs[tie.input()] = &tie.current();
  }
  if (!builds("attention") || !supplied_) return;
  const int64_t batch = supplied_->step_shape(inputs).first;
  bool has_past = false;
  for (TiedState& tie : ties_) {
    if (!tie.cache()) continue;
    tie.start(batch);
    has_past |= tie.current().count() > 0;
  }
  supplied_->fill(engine, inputs, cache_length(), has_past);
}

std::optional<int64_t> SessionState::make_room(const Engine& engine, const Growth& growth,
                                               int64_t rows) {
  TiedState* tie = tie_of(growth.output);
  if (tie == nullptr || model_.inputs()[tie->input()].slot != growth.input) return std::nullopt;
  return tie->make_room(engine, growth.axis, rows);
}

}  // namespace weft
