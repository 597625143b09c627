#include "src/train/parameters.h"

#include <cmath>
#include <map>
#include <numbers>

#include "src/core/error.h"
#include "src/exec/eager.h"

namespace weft::train {
namespace {

// SplitMix64, started from a seed and a name. It runs on the host, in double precision, so that a
// variable starts the same on every device and whatever else the set holds.
class Sampler {
 public:
  Sampler(uint64_t seed, std::string_view name) : state_(seed) {
    for (const char c : name) state_ = next() ^ static_cast<unsigned char>(c);
  }

  // From -1 to 1.
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-52 - 1; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log((1 - uniform()) / 2));
    return radius * std::cos(std::numbers::pi * uniform());
  }

 private:
  uint64_t next() { return scramble(state_ += 0x9e3779b97f4a7c15); }

  uint64_t state_;
};

double spread_of(const ParameterSpec& spec) {
  const Dims& dims = spec.desc.dims;
  const int last = dims.size() - 1;
  const auto fan_in = static_cast<double>(dims.product(0, last));
  // Each input feeds every output channel, at each tap of a filter.
  const auto fan_out =
      static_cast<double>(dims.product(0, last - 1) * (last >= 0 ? dims[last] : 1));
  if (spec.initializer == Initializer::kHe) return spec.scale * std::sqrt(2 / fan_in);
  if (spec.initializer == Initializer::kGlorot)
    return spec.scale * std::sqrt(6 / (fan_in + fan_out));
  return spec.scale;
}

Tensor initial_value(const VariableSet& set, const ParameterSpec& spec) {
  const Engine& engine = set.context()->engine();
  const Tensor generator = to_host(engine, set.at(set.index_of("parameter", kGeneratorName)).value);
  Sampler sampler(*generator.data<uint64_t>(), spec.name);
  const bool is_normal =
      spec.initializer == Initializer::kNormal || spec.initializer == Initializer::kHe;
  const double spread = spread_of(spec);
  const Tensor value = allocate_tensor(engine.host, spec.desc);
  for (int64_t i = 0, count = value.count(); i < count; ++i) {
    double unit = 1;
    if (spec.initializer != Initializer::kConstant)
      unit = is_normal ? sampler.normal() : sampler.uniform();
    store_double(value.dtype(), unit * spread, value.data() + i * size_of(value.dtype()));
  }
  return value;
}

std::map<Slot, ConstantPtr> constants_by_slot(const Program& program) {
  return {program.constants.begin(), program.constants.end()};
}

// Nothing that training gives looks like an additive mask, or starts with a row of just zeros and
// ones, as a plain mask and a table of sines and cosines do.
bool looks_designed(const Tensor& values) {
  constexpr double kShutsOut = -100;
  constexpr double kSurelyShutsOut = -1e4;
  constexpr int64_t kMinRowLength = 4;
  const int64_t count = values.count();
  const int64_t row = values.dims()[values.rank() - 1];
  int64_t zeros = 0;
  int64_t ones = 0;
  int64_t shut = 0;
  for (int64_t seen = 1; seen <= count; ++seen) {
    const double value =
        load_as_double(values.dtype(), values.data() + (seen - 1) * size_of(values.dtype()));
    if (value <= kSurelyShutsOut) return true;
    zeros += value == 0 ? 1 : 0;
    ones += value == 1 ? 1 : 0;
    shut += value <= kShutsOut ? 1 : 0;
    const bool ends_row = seen == count || (seen == row && row >= kMinRowLength);
    if (ends_row && zeros > 0 && ones > 0 && zeros + ones == seen) return true;
  }
  return zeros > 0 && shut > 0 && zeros + shut == count;
}

Role role_of(WeightKind kind, const Tensor& values, bool is_named) {
  if (kind == WeightKind::kStatistic) return Role::kState;
  const bool is_learned = kind == WeightKind::kParameter ||
                          (kind == WeightKind::kParameterOrMask && !looks_designed(values));
  return is_named || is_learned ? Role::kTrainable : Role::kFixed;
}

}  // namespace

void check_variable_name(const char* op, std::string_view name) {
  if (!name.empty() && !name.starts_with(kStatePrefix)) return;
  invalid(op, ": the name ", Quoted{name}, " must not be empty or start with ",
          Quoted{kStatePrefix});
}

size_t ensure_parameter(const char* op, VariableSet& set, const ParameterSpec& spec) {
  check_variable_name(op, spec.name);
  if (!set.find(spec.name)) {
    set.store(op, {{spec.name, initial_value(set, spec), spec.role}},
              VariableSet::IfPresent::kKeep);
  }
  const size_t index = set.index_of(op, spec.name);
  const TensorDesc present = set.at(index).value.desc;
  if (!present.same_elements(spec.desc)) {
    invalid(op, ": variable ", Quoted{spec.name}, " is ", present, ", not ", spec.desc);
  }
  return index;
}

void add_weights(VariableSet& set, const Model& model, std::string_view pattern) {
  const char* op = "variables_add_weights";
  const std::map<Slot, ConstantPtr> constants = constants_by_slot(model.program());
  const bool is_named = !has_wildcard(pattern);
  const Engine& engine = set.context()->engine();
  std::vector<Variable> variables;
  size_t candidates = 0;
  for (const Weight& weight : model.program().weights) {
    if (weight.kind == WeightKind::kSetting && !is_named) continue;
    ++candidates;
    if (!matches_pattern(pattern, weight.name)) continue;
    check_variable_name(op, weight.name);
    const Tensor values = row_major_on_host(engine, evaluate(engine, *constants.at(weight.slot)));
    // A wildcard may have added it already, frozen.
    if (const std::optional<size_t> index = set.find(weight.name); index && is_named) {
      const Variable present = set.at(*index);
      if (present.role == Role::kFixed && present.value.desc.same_elements(values.desc)) {
        return set.set_trainable(op, pattern, true);
      }
    }
    variables.push_back({weight.name, values, role_of(weight.kind, values, is_named)});
  }
  if (variables.empty()) {
    invalid(op, ": none of the model's ", candidates, " weights matches ", Quoted{pattern});
  }
  set.store(op, std::move(variables), VariableSet::IfPresent::kFail);
}

ModelPtr with_variables(const ModelPtr& model, const VariableSetPtr& set) {
  const char* op = "model_apply_variables";
  Program program = model->program();
  VariableUses uses = model->variables();
  if (uses.set && uses.set != set) invalid(op, ": the model uses another set of variables");
  uses.set = set;
  std::map<Slot, ConstantPtr> constants = constants_by_slot(program);
  for (const Weight& weight : program.weights) {
    const std::optional<size_t> index = set->find(weight.name);
    if (!index) continue;
    const TensorDesc stored = constants.at(weight.slot)->desc;
    const TensorDesc present = set->at(*index).value.desc;
    if (!present.same_elements(stored)) {
      // Exporters number their settings alike, so the variable may be another model's weight.
      if (weight.kind == WeightKind::kSetting) continue;
      invalid(op, ": variable ", Quoted{weight.name}, " is ", present, ", but the weight is ",
              stored);
    }
    constants.erase(weight.slot);
    program.inputs.push_back({weight.name, weight.slot, stored.dtype, stored.dims});
    uses.read.push_back(*index);
  }
  program.constants.assign(constants.begin(), constants.end());
  program.weights.clear();
  return std::make_shared<Model>(model->context(), std::move(program), ModelOptions(),
                                 std::move(uses));
}

}  // namespace weft::train
