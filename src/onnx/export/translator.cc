#include "src/onnx/export/translator.h"

#include <cmath>

#include "src/ops/views.h"

namespace weft::onnx::exporting {
namespace {

constexpr double kLargestWhole = 0x1p52;

bool is_whole(double value) {
  return std::abs(value) < kLargestWhole && value == std::trunc(value);
}

}  // namespace

Translator::Translator(const Net& net, Writer& writer, const Engine& engine,
                       const WeightNames& names)
    : net_(net),
      writer_(writer),
      engine_(engine),
      names_(names),
      solver_(writer),
      constants_(unused_graph_, engine),
      forms_(net.values.size()) {}

void Translator::translate(const Step& step) {
  step_ = &step;
  const auto apply_rule = [&]<class Op>(const Op& op) {
    if constexpr (requires { exporting::translate(*this, op); }) {
      exporting::translate(*this, op);
    } else {
      refuse(cat("ONNX has nothing like ", name_of(*step.ops[0])));
    }
  };
  std::visit(apply_rule, *step.ops[0]);
}

Ref Translator::output(ValueId id) {
  step_ = nullptr;
  return in_order(id, Dims::iota(value(id).rank()));
}

void Translator::refuse(const std::string& reason) const {
  fail(Code::kUnsupported, step_ != nullptr ? step_->label : "an output", ": ", reason);
}

void Translator::define(ValueId id, Ref tensor, const Dims& order) {
  forms_[id].push_back({tensor, order});
  for (int axis = 0; axis < order.size(); ++axis) {
    solver_.note(tensor, axis, value(id).extents(order[axis]));
  }
}

Dims Translator::order_of(size_t input) const {
  const bool is_computed = this->input(input).constants.empty();
  return is_computed ? forms_[step_->inputs[input]][0].order
                     : Dims::iota(this->input(input).rank());
}

Dims Translator::common_order() const {
  for (const bool whole_only : {true, false}) {
    for (size_t i = 0; i < step_->inputs.size(); ++i) {
      const bool fits = !whole_only || input(i).dims == result().dims;
      if (fits && input(i).constants.empty()) return order_of(i);
    }
  }
  return order_of(0);
}

void Translator::give_transposed(const Dims& permutation) {
  const Dims order = order_of(0);
  read(0, order);
  const Dims new_axes = inverse_permutation(permutation);
  for (const Form& form : forms_[step_->inputs[0]])
    give(form.tensor, new_axes.permuted(form.order));
}

Ref Translator::in_order(ValueId id, const Dims& order) {
  std::vector<Form>& forms = forms_[id];
  const std::vector<ConstantPtr>& constants = value(id).constants;
  if (forms.empty() && constants.size() > 1) define(id, compute_table(value(id)));
  const auto found = std::ranges::find(forms, order, &Form::order);
  if (found != forms.end()) return found->tensor;

  Ref tensor = Ref::kAbsent;
  if (constants.size() == 1) {
    tensor = weight(constants[0], ops::transpose(constants_, Value::of(constants[0]), order));
  } else {
    const Dims permutation = inverse_permutation(forms[0].order).permuted(order);
    tensor = writer_.node("Transpose", {forms[0].tensor}, {{"perm", permutation}});
  }
  forms.push_back({tensor, order});
  return tensor;
}

Ref Translator::read_with_rank(size_t input, int rank) {
  const NetValue& operand = this->input(input);
  if (operand.constants.size() != 1) return read(input);
  Dims dims = operand.dims[0];
  while (dims.size() > rank && dims[0] == 1) dims.erase(0);
  const ConstantPtr& constant = operand.constants[0];
  return weight(constant, ops::reshape(constants_, Value::of(constant), dims));
}

// A bias that other constants were folded into takes its name from the product's weights.
Ref Translator::read_bias() {
  const std::vector<ConstantPtr>& bias = input(Epilogue::kBiasInput).constants;
  const std::vector<ConstantPtr>& weights = input(1).constants;
  if (bias.size() != 1 || weights.size() != 1 || names_.contains(bias[0].get())) {
    return read(Epilogue::kBiasInput);
  }
  return writer_.weight(bias[0], weight_name(*weights[0]) + ".bias");
}

// A weight is named after the one that it was made from.
std::string Translator::weight_name(const Constant& constant) const {
  const Constant* source = &constant;
  while (!names_.contains(source)) {
    const auto* expression = std::get_if<Constant::Expression>(&source->source);
    if (expression == nullptr) return "weight";
    source = expression->inputs[0].get();
  }
  return names_.at(source);
}

Ref Translator::weight(const ConstantPtr& original, const Value& arranged) {
  return writer_.weight(arranged.constant, weight_name(*original));
}

Ref Translator::numbers(const char* what, const std::vector<Series>& entries) {
  if (std::ranges::all_of(entries, is_fixed)) {
    Series values;
    for (const Series& entry : entries) values.push_back(entry[0]);
    return writer_.integers(values);
  }
  std::vector<Ref> parts;
  for (const Series& entry : entries) {
    if (!solver_.can_compute(entry)) {
      refuse(cat(what, " depends on a dynamic dimension in a way that cannot be saved"));
    }
    parts.push_back(solver_.compute(entry));
  }
  const Attribute axis[] = {{"axis", 0}};
  return parts.size() == 1 ? parts[0] : writer_.node("Concat", parts, axis);
}

// A constant that was made from extents: a few of them, their reciprocals, or a run of positions.
Ref Translator::compute_table(const NetValue& table) {
  constexpr int64_t kMaxEntries = 64;
  std::vector<std::vector<double>> contents;
  for (const ConstantPtr& constant : table.constants) {
    contents.push_back(to_doubles(constants_.host(Value::of(constant))));
  }
  const bool has_one_shape =
      std::ranges::count(table.dims, table.dims[0]) == std::ssize(table.dims);
  const Ref flat = has_one_shape && table.dims[0].product() <= kMaxEntries
                       ? compute_entries(table, contents)
                       : compute_range(table, contents);
  if (flat == Ref::kAbsent) {
    refuse("a constant of it depends on a dynamic dimension in a way that cannot be saved");
  }
  if (table.rank() == 1) return flat;
  std::vector<Series> shape;
  for (int axis = 0; axis < table.rank(); ++axis) shape.push_back(table.extents(axis));
  return writer_.node("Reshape", {flat, numbers("the shape of a constant", shape)});
}

Ref Translator::compute_entries(const NetValue& table,
                                const std::vector<std::vector<double>>& contents) {
  const auto is_reciprocal = [&](double entry) {
    return is_whole(std::round(1 / entry)) &&
           static_cast<float>(1 / std::round(1 / entry)) == static_cast<float>(entry);
  };
  const auto all_are = [&](FunctionRef<bool(double)> test) {
    return std::ranges::all_of(contents,
                               [&](const auto& probe) { return std::ranges::all_of(probe, test); });
  };
  const bool inverts = !all_are([](double entry) { return is_whole(entry); });
  if (table.dtype == DType::kBool || (inverts && !all_are(is_reciprocal))) return Ref::kAbsent;
  std::vector<Series> entries(contents[0].size());
  for (const std::vector<double>& probe : contents) {
    for (size_t i = 0; i < probe.size(); ++i) {
      entries[i].push_back(std::llround(inverts ? 1 / probe[i] : probe[i]));
    }
  }
  const Ref whole = writer_.cast(numbers("a constant of it", entries), table.dtype);
  return inverts ? writer_.node("Reciprocal", {whole}) : whole;
}

Ref Translator::compute_range(const NetValue& table,
                              const std::vector<std::vector<double>>& contents) {
  if (contents[0].size() < 2) return Ref::kAbsent;
  const double step = contents[0][1] - contents[0][0];
  Series starts;
  Series counts;
  for (const std::vector<double>& probe : contents) {
    if (probe.empty() || !is_whole(probe[0]) || !is_whole(step)) return Ref::kAbsent;
    for (size_t i = 1; i < probe.size(); ++i) {
      if (probe[i] != probe[i - 1] + step) return Ref::kAbsent;
    }
    starts.push_back(static_cast<int64_t>(probe[0]));
    counts.push_back(std::ssize(probe));
  }
  const Ref count = writer_.node("Squeeze", {numbers("the length of a range", {counts})});
  Ref range = writer_.node("Range",
                           {writer_.scalar(DType::kI64, 0), count, writer_.scalar(DType::kI64, 1)});
  if (step != 1) range = writer_.node("Mul", {range, writer_.scalar(DType::kI64, step)});
  if (!is_fixed(starts) || starts[0] != 0) {
    range = writer_.node("Add", {range, numbers("the start of a range", {starts})});
  }
  return table.dtype == DType::kI64 ? range : writer_.cast(range, table.dtype);
}

}  // namespace weft::onnx::exporting
