// Both kinds of operand are [views of] (cast(steps) [- zero point]) [* scale]. An activation is
// made by nodes; weights are a constant's expression, which has not been evaluated yet.
#include "src/passes/quantized_values.h"

#include <algorithm>
#include <cmath>

#include "src/ops/elementwise.h"
#include "src/ops/views.h"

namespace weft {
namespace {

using namespace pattern;

constexpr int kMaxViews = 8;

// Weights whose scales and zero points, if there are several, lie along `axis`.
struct ScaledSteps {
  Value steps;
  std::vector<double> scales = {1};
  std::optional<int64_t> axis;

  // False if the factor varies along any other.
  bool takes_axis_of(const Constant& factor) {
    const Dims& dims = factor.desc.dims;
    if (dims.product() == 1) return true;
    const int64_t longest = std::ranges::max_element(dims) - dims.begin();
    if (!axis) axis = longest;
    return *axis == longest && dims[longest] == dims.product();
  }
};

Value centered_steps(GraphBuilder& b, ConstantPtr constant, ScaledSteps& found) {
  const auto* difference = operands_of(constant, ElementOp::kSub);
  if (difference != nullptr && !found.takes_axis_of(*(*difference)[1])) return {};
  if (difference != nullptr) constant = (*difference)[0];
  const auto* cast = operands_of(constant, ElementOp::kCast);
  if (cast == nullptr || !is_8_bit((*cast)[0]->desc.dtype)) return {};
  const Value steps = Value::of((*cast)[0]);
  const DType dtype = steps.dtype();
  const Value zero = difference ? Value::of((*difference)[1]) : ops::scalar(b, DType::kF32, 0);
  const std::vector<double> zeros = to_doubles(b.host(zero));
  if (!std::ranges::all_of(zeros, [&](double z) { return fits_8_bit(z, dtype); })) return {};

  const bool is_symmetric =
      std::ranges::all_of(zeros, [&](double z) { return z == lowest_8_bit(dtype) + 128; });
  if (is_symmetric && dtype == DType::kI8) return steps;
  const Value wide = ops::sub(b, ops::cast(b, steps, DType::kI16), ops::cast(b, zero, DType::kI16));
  return is_symmetric ? ops::cast(b, wide, DType::kI8) : wide;
}

std::optional<ScaledSteps> dequantized(GraphBuilder& b, const ConstantPtr& constant) {
  const auto* product = operands_of(constant, ElementOp::kMul);
  ScaledSteps found;
  if (product != nullptr && !found.takes_axis_of(*(*product)[1])) return std::nullopt;
  found.steps = centered_steps(b, product ? (*product)[0] : constant, found);
  if (!found.steps) return std::nullopt;
  if (product != nullptr) found.scales = to_doubles(b.host(Value::of((*product)[1])));
  return found;
}

std::optional<ScaledSteps> through_views(GraphBuilder& b, const ConstantPtr& constant, int views) {
  const auto* view = std::get_if<Constant::Expression>(&constant->source);
  if (view == nullptr || views > kMaxViews) return std::nullopt;
  const auto* transpose = std::get_if<Transpose>(&view->op);
  if (!transpose && !std::holds_alternative<Reshape>(view->op)) return dequantized(b, constant);

  std::optional<ScaledSteps> found = through_views(b, view->inputs[0], views + 1);
  if (!found) return std::nullopt;
  const Dims from = found->steps.dims();
  const Dims& to = constant->desc.dims;
  found->steps = b.emit(view->op, {&found->steps}, found->steps.dtype(), to);
  if (!found->axis) return found;
  if (transpose != nullptr) {
    found->axis = inverse_permutation(transpose->permutation)[*found->axis];
    return found;
  }
  const int64_t outer = from.product(0, static_cast<int>(*found->axis));
  for (int axis = 0; axis < to.size(); ++axis) {
    if (to.product(0, axis) != outer || to[axis] != from[*found->axis]) continue;
    found->axis = axis;
    return found;
  }
  return std::nullopt;
}

const Node* view_behind(const Rewriter& p, ValueId id) {
  static constexpr Pattern kView = node<Reshape>() | node<Transpose>();
  return p.match(id, kView) ? p.source().producer(id) : nullptr;
}

// A constant, or the cast of a value that is only known at run time.
Value find_zero_point(const Rewriter& p, ValueId id, DType dtype) {
  const std::optional<double> known = id == kNoValue ? 0.0 : p.scalar(id);
  if (known) return fits_8_bit(*known, dtype) ? ops::scalar(p.builder(), dtype, *known) : Value();
  if (p.dims(id).product() != 1) return {};
  for (int views = 0; views < kMaxViews; ++views) {
    if (const Node* view = view_behind(p, id)) id = view->inputs[0];
  }
  static constexpr Pattern kCast = cast(kRest);
  const ValueId source = p.peel(id, kCast)[kRest];
  if (source == kNoValue || p.dtype(source) != dtype) return {};
  return ops::reshape(p.builder(), p.rebuilt(source), {});
}

}  // namespace

const std::vector<ConstantPtr>* operands_of(const ConstantPtr& constant, ElementOp op) {
  const auto* expression = std::get_if<Constant::Expression>(&constant->source);
  const auto* program = expression ? std::get_if<Elementwise>(&expression->op) : nullptr;
  const bool matches = program != nullptr && program->length == 1 && program->code[0].op == op &&
                       expression->inputs[0]->desc.dims == constant->desc.dims;
  return matches ? &expression->inputs : nullptr;
}

bool fits_8_bit(double value, DType dtype) {
  const double lowest = lowest_8_bit(dtype);
  return value == std::floor(value) && value >= lowest && value <= lowest + 255;
}

std::optional<QuantizedActivation> find_quantized_activation(const Rewriter& p, ValueId id) {
  constexpr Name kOperand{0};
  static constexpr Pattern kViewed =
      node<Reshape>(kRest) | node<Transpose>(kRest) | node<Slice>(kRest);
  static constexpr Pattern kScaled = kRest * scalar(kOperand);
  static constexpr Pattern kCentered = kRest - kOperand;
  static constexpr Pattern kWidened = cast(kRest);
  QuantizedActivation found;
  const auto step_back = [&](const Pattern& pattern) {
    const bool has_one_user = p.has_one_user(id);
    const Match match = p.peel(id, pattern);
    if (match[kRest] != kNoValue && !has_one_user) found.is_only_user = false;
    return match;
  };
  std::vector<const Node*> views;
  while (views.size() < kMaxViews && p.match(id, kViewed)) {
    views.push_back(p.source().producer(id));
    step_back(kViewed);
  }
  found.scale = p.scalar(step_back(kScaled)[kOperand]).value_or(1);
  const ValueId zero_point = step_back(kCentered)[kOperand];
  if (step_back(kWidened)[kRest] == kNoValue || !is_8_bit(p.dtype(id))) return std::nullopt;
  found.zero_point = find_zero_point(p, zero_point, p.dtype(id));
  if (!found.zero_point) return std::nullopt;

  found.is_only_user = found.is_only_user && p.has_one_user(id);
  found.source = views.empty() ? id : kNoValue;
  found.steps = p.rebuilt(id);
  for (auto view = views.rbegin(); view != views.rend(); ++view) {
    const Shape& dims = p.dims((*view)->outputs[0]);
    found.steps = p.builder().emit((*view)->op, {&found.steps}, p.dtype(id), dims);
  }
  return found;
}

std::optional<QuantizedWeights> find_quantized_weights(const Rewriter& p, ValueId id) {
  if (!p.is_constant(id)) return std::nullopt;
  std::optional<ScaledSteps> found = through_views(p.builder(), p.rebuilt(id).constant, 0);
  if (!found) return std::nullopt;
  const Shape& dims = p.dims(id);
  if (found->axis && found->axis != dims.size() - 1) return std::nullopt;
  found->scales.resize(static_cast<size_t>(dims.back()), double{found->scales[0]});
  return QuantizedWeights{found->steps, std::move(found->scales)};
}

}  // namespace weft
