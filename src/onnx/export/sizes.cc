#include "src/onnx/export/sizes.h"

namespace weft::onnx::exporting {

Ref SizeWriter::vector_of(std::span<const Extent> extents) {
  std::vector<Ref> parts;
  std::vector<int64_t> numbers;  // since the last formula
  for (const Extent extent : extents) {
    if (extent.is_fixed()) {
      numbers.push_back(extent);
      continue;
    }
    if (!numbers.empty()) parts.push_back(writer_.integers(numbers));
    numbers.clear();
    parts.push_back(value_of(*weft::Formulas::formula_of(extent)));
  }
  if (!numbers.empty() || parts.empty()) parts.push_back(writer_.integers(numbers));
  const Attribute axis[] = {{"axis", 0}};
  return parts.size() == 1 ? parts[0] : writer_.node("Concat", parts, axis);
}

// Operands first, and without recursion, since a long model makes deep formulas.
Ref SizeWriter::value_of(const Formula& formula) {
  std::vector<const Formula*> pending = {&formula};
  while (!pending.empty()) {
    const Formula* next = pending.back();
    for (const Formula::Operand& operand : next->operands) {
      if (operand.formula != nullptr && !computed_.contains(operand.formula)) {
        pending.push_back(operand.formula);
      }
    }
    if (pending.back() != next) continue;
    if (!computed_.contains(next)) computed_.emplace(next, compute(*next));
    pending.pop_back();
  }
  return computed_.at(&formula);
}

Ref SizeWriter::sum_of(const Formula& formula) {
  Ref sum = formula.number != 0 ? writer_.integer(formula.number) : Ref::kAbsent;
  for (const auto& [factor, operand] : formula.operands) {
    Ref term = computed_.at(operand);
    const bool subtracts = factor == -1 && sum != Ref::kAbsent;
    if (factor != 1 && !subtracts) term = writer_.node("Mul", {term, writer_.integer(factor)});
    sum = sum == Ref::kAbsent ? term : writer_.node(subtracts ? "Sub" : "Add", {sum, term});
  }
  return sum;
}

Ref SizeWriter::compute(const Formula& formula) {
  using enum Formula::Kind;
  Writer& w = writer_;
  if (formula.kind == kSum) return sum_of(formula);
  std::vector<Ref> in;
  bool may_be_negative = false;
  for (const auto& [number, operand] : formula.operands) {
    in.push_back(operand != nullptr ? computed_.at(operand) : w.integer(number));
    may_be_negative |= operand != nullptr ? operand->bounds.low < 0 : number < 0;
  }
  switch (formula.kind) {
    case kProduct:
      for (size_t i = 1; i < in.size(); ++i) in[0] = w.node("Mul", {in[0], in[i]});
      return in[0];
    case kQuotient:
      // Div rounds towards zero, but Mod gives the remainder of rounding down.
      if (may_be_negative) in[0] = w.node("Sub", {in[0], w.node("Mod", in)});
      return w.node("Div", in);
    case kSmaller: return w.node("Min", in);
    case kLarger: return w.node("Max", in);
    case kEqual: return w.cast(w.node("Equal", in), DType::kI64);
    case kLess: return w.cast(w.node("Less", in), DType::kI64);
    case kChoice: return w.node("Where", {w.cast(in[0], DType::kBool), in[1], in[2]});
    case kSum:
    case kDimension: break;
  }
  const auto [tensor, axis] = dimensions_.at(static_cast<size_t>(formula.number));
  return w.node("Shape", {tensor}, {{"start", axis}, {"end", axis + 1}});
}

}  // namespace weft::onnx::exporting
