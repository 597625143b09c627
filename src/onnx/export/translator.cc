#include "src/onnx/export/translator.h"

#include "src/ir/visit.h"
#include "src/onnx/export/decompose.h"

namespace weft::onnx::exporting {

Translator::Translator(const Net& net, const Origins& origins, Writer& writer, const Engine& engine,
                       const WeightNames& names)
    : net_(net),
      origins_(origins),
      writer_(writer),
      engine_(engine),
      names_(names),
      sizes_(writer),
      constants_(unused_graph_, engine),
      forms_(net.values.size()) {}

void Translator::translate(const Step& step) {
  step_ = &step;
  if (needs_decomposing(*step.op, result()))
    refuse("it can be saved only where the extents that it works on are fixed");
  const auto apply_rule = [&]<class Op>(const Op& op) {
    if constexpr (requires { exporting::translate(*this, op); }) {
      exporting::translate(*this, op);
    } else {
      refuse(cat("ONNX has nothing like ", name_of(*step.op)));
    }
  };
  visit_kind(apply_rule, *step.op);
}

Ref Translator::output(ValueId id) {
  step_ = nullptr;
  return in_order(id, Dims::iota(value(id).rank()));
}

void Translator::refuse(const std::string& reason) const {
  fail(Code::kUnsupported, step_ != nullptr ? step_->label : "an output", ": ", reason);
}

Dims Translator::order_of(size_t input) const {
  const NetValue& operand = this->input(input);
  return operand.constant ? Dims::iota(operand.rank()) : forms_[step_->inputs[input]].at(0).order;
}

Dims Translator::common_order() const {
  for (const bool whole_only : {true, false}) {
    for (size_t i = 0; i < step_->inputs.size(); ++i) {
      const bool fits = !whole_only || always_equal(input(i).dims, result().dims);
      if (fits && !input(i).constant) return order_of(i);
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
  const ConstantPtr& constant = value(id).constant;
  const auto found = std::ranges::find(forms, order, &Form::order);
  if (found != forms.end()) return found->tensor;

  Ref tensor = Ref::kAbsent;
  if (constant) {
    tensor = weight(constant, ops::transpose(constants_, Value::of(constant), order));
  } else {
    const Dims permutation = inverse_permutation(forms.at(0).order).permuted(order);
    tensor = writer_.node("Transpose", {forms[0].tensor}, {{"perm", permutation}});
  }
  forms.push_back({tensor, order});
  return tensor;
}

Ref Translator::read_with_rank(size_t input, int rank) {
  const NetValue& operand = this->input(input);
  if (!operand.constant) return read(input);
  Dims dims = operand.constant->desc.dims;
  while (dims.size() > rank && dims[0] == 1) dims.erase(0);
  const ConstantPtr& constant = operand.constant;
  return weight(constant, ops::reshape(constants_, Value::of(constant), dims));
}

// A bias that other constants were folded into takes its name from the product's weights.
Ref Translator::read_bias() {
  const ConstantPtr& bias = input(Epilogue::kBiasInput).constant;
  const ConstantPtr& weights = input(1).constant;
  if (!bias || !weights || names_.contains(bias.get())) return read(Epilogue::kBiasInput);
  return writer_.weight(bias, weight_name(*weights) + ".bias");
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

}  // namespace weft::onnx::exporting
