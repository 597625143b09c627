#include "src/runtime/variables.h"

#include <algorithm>
#include <cstring>

#include "src/core/error.h"

namespace weft {

bool matches_pattern(std::string_view pattern, std::string_view name) {
  size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  // Taking each middle part at its first occurrence leaves the most room for the rest.
  while ((star = pattern.find('*')) != std::string_view::npos) {
    const size_t position = name.find(pattern.substr(0, star));
    if (position == std::string_view::npos) return false;
    name.remove_prefix(position + star);
    pattern.remove_prefix(star + 1);
  }
  return name.ends_with(pattern);
}

VariableSet::VariableSet(ContextPtr context, uint64_t seed) : context_(std::move(context)) {
  const uint64_t words[] = {seed, 0};
  const Tensor state =
      allocate_tensor(context_->engine().host, TensorDesc::row_major(DType::kU64, {2}));
  std::memcpy(state.data(), words, sizeof words);
  store("variables_create", {{std::string(kGeneratorName), state}}, IfPresent::kFail);
}

VariableSet::~VariableSet() {
  mutex_.forget_if_abandoned(variables_);
  mutex_.forget_if_abandoned(indices_);
}

size_t VariableSet::size() const {
  const std::lock_guard lock(mutex_);
  return variables_.size();
}

std::optional<size_t> VariableSet::find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const auto found = indices_.find(name);
  return found != indices_.end() ? std::optional(found->second) : std::nullopt;
}

size_t VariableSet::index_of(const char* op, std::string_view name) const {
  if (const std::optional<size_t> index = find(name)) return *index;
  invalid(op, ": there is no variable named ", Quoted{name});
}

Variable VariableSet::at(size_t index) const {
  const std::lock_guard lock(mutex_);
  return variables_[index];
}

const char* VariableSet::name_at(size_t index) const {
  const std::lock_guard lock(mutex_);
  return indices_.find(variables_[index].name)->first.c_str();  // a key never moves
}

std::vector<Variable> VariableSet::snapshot() const {
  const std::lock_guard lock(mutex_);
  return variables_;
}

void VariableSet::store(const char* op, std::vector<Variable> variables, IfPresent if_present) {
  const Engine& engine = context_->engine();
  for (Variable& variable : variables) {
    if (variable.role == Role::kTrainable && !is_float(variable.value.dtype())) {
      invalid(op, ": ", Quoted{variable.name}, " is ", variable.value.desc,
              ", but only floats can be trainable");
    }
    variable.value = copy_as(engine, variable.value, variable.value.desc.dense());
  }
  engine.queue.finish();

  std::unique_lock turn(turn_mutex_, std::defer_lock);
  if (if_present == IfPresent::kReplace) turn.lock();
  const std::lock_guard lock(mutex_);
  const size_t old_size = variables_.size();
  try {
    for (const Variable& variable : variables) {
      const auto [entry, is_new] = indices_.emplace(variable.name, variables_.size());
      if (is_new) variables_.push_back(variable);
      if (!is_new && if_present == IfPresent::kFail) {
        invalid(op, ": there is a variable named ", Quoted{variable.name}, " already");
      }
      const TensorDesc& present = variables_[entry->second].value.desc;
      if (present.same_elements(variable.value.desc)) continue;
      invalid(op, ": variable ", Quoted{variable.name}, " is ", present, ", not ",
              variable.value.desc);
    }
  } catch (...) {
    std::erase_if(indices_, [&](const auto& entry) { return entry.second >= old_size; });
    variables_.resize(old_size);
    throw;
  }
  if (if_present != IfPresent::kReplace) return;
  ++now_;
  for (Variable& variable : variables) {
    Variable& present = variables_[indices_.find(variable.name)->second];
    std::swap(present.value, variable.value);
    present.changed_at = now_;
  }
}

void VariableSet::set_trainable(const char* op, std::string_view pattern, bool trainable) {
  const std::lock_guard lock(mutex_);
  bool any = false;
  for (Variable& variable : variables_) {
    const bool can_train = variable.role != Role::kState && is_float(variable.value.dtype());
    if (!can_train || !matches_pattern(pattern, variable.name)) continue;
    any = true;
    if (variable.role == Role::kFixed && (!trainable || has_wildcard(pattern))) continue;
    variable.role = trainable ? Role::kTrainable : Role::kFrozen;
  }
  if (!any) invalid(op, ": no variable that could be trained matches ", Quoted{pattern});
}

VariableSet::Time VariableSet::read(std::span<const size_t> indices,
                                    std::span<Tensor> values) const {
  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < indices.size(); ++i) values[i] = variables_[indices[i]].value;
  return now_;
}

bool VariableSet::commit(std::span<const size_t> indices, std::span<Tensor> values, Time read_at,
                         const std::optional<Turn>& turn) {
  std::unique_lock short_turn(turn_mutex_, std::defer_lock);
  if (!turn) short_turn.lock();
  const std::lock_guard lock(mutex_);
  const auto has_changed = [&](size_t index) { return variables_[index].changed_at > read_at; };
  if (std::ranges::any_of(indices, has_changed)) return false;
  ++now_;
  for (size_t i = 0; i < indices.size(); ++i) {
    std::swap(variables_[indices[i]].value, values[i]);
    variables_[indices[i]].changed_at = now_;
  }
  return true;
}

}  // namespace weft
