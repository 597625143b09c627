#include "src/train/master.h"

#include <set>

#include "src/ops/elementwise.h"
#include "src/runtime/literal.h"

namespace weft::train {
namespace {

constexpr std::string_view kMasterPrefix = "weft.master/";

Variable fresh_master(const char* op, const VariableSet& set, const Variable& variable) {
  const auto desc = TensorDesc::row_major(DType::kF32, variable.value.dims());
  return {cat(kMasterPrefix, variable.name),
          make_tensor(op, set.context()->engine().on_host(), desc, nullptr, 0)};
}

// Nothing if the variable needs no master.
std::optional<size_t> master_of(const char* op, VariableSet& set, size_t index) {
  const Variable variable = set.at(index);
  if (!is_half(variable.value.dtype())) return std::nullopt;
  const Variable master = fresh_master(op, set, variable);
  set.store(op, {master}, VariableSet::IfPresent::kKeep);
  return set.index_of(op, master.name);
}

}  // namespace

bool is_master_name(std::string_view name) { return name.starts_with(kMasterPrefix); }

// Both round with `cast`, because the optimiser may leave out a `narrow`.

Slot read_precisely(const char* op, Recording& recording, const VariableSetPtr& set, size_t index) {
  const Slot value = recording.read_variable(op, set, index);
  const std::optional<size_t> master = master_of(op, *set, index);
  if (!master) return value;
  const auto choose = [](Builder& b, std::span<const Value> in, std::span<Value> out) {
    const Value stored = ops::widen(b, in[0]);
    const Value rounded = ops::widen(b, ops::cast(b, in[1], in[0].dtype()));
    out[0] = ops::where(b, ops::binary(b, ElementOp::kEqual, rounded, stored), in[1], stored);
  };
  return recording.add_call(op, choose, {value, recording.read_variable(op, set, *master)}, 1)[0];
}

void assign_precisely(const char* op, Recording& recording, const VariableSetPtr& set, size_t index,
                      Slot value) {
  if (const std::optional<size_t> master = master_of(op, *set, index)) {
    recording.assign_variable(op, set, *master, value);
    const auto round = [dtype = set->at(index).value.dtype()](Builder& b, std::span<const Value> in,
                                                              std::span<Value> out) {
      out[0] = ops::cast(b, in[0], dtype);
    };
    value = recording.add_call(op, round, {value}, 1)[0];
  }
  recording.assign_variable(op, set, index, value);
}

void replace_values(const char* op, VariableSet& set, std::vector<Variable> variables) {
  std::set<std::string> given;
  for (const Variable& variable : variables) given.insert(variable.name);
  for (size_t i = 0, count = variables.size(); i < count; ++i) {
    const std::string master = cat(kMasterPrefix, variables[i].name);
    if (given.contains(master) || !set.find(master)) continue;
    variables.push_back(fresh_master(op, set, variables[i]));
  }
  set.store(op, std::move(variables), VariableSet::IfPresent::kReplace);
}

}  // namespace weft::train
