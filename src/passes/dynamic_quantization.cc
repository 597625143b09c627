// The steps, scale and zero point of DynamicQuantizeLinear are a dozen plain ops, most of them on
// single numbers. On an accelerator each would be a launch.
#include <array>
#include <map>

#include "src/ops/views.h"
#include "src/passes/passes.h"
#include "src/passes/pattern.h"

namespace weft {
namespace {

using namespace pattern;

// In the order of the primitive's outputs, after its input.
using Quantization = std::array<ValueId, 4>;

ValueId without_reshapes(const Matcher& p, ValueId id) {
  static constexpr Pattern kReshaped = node<Reshape>(kRest);
  while (p.peel(id, kReshaped)[kRest] != kNoValue) {
  }
  return id;
}

bool is_extreme(const Matcher& p, ValueId id, ReduceOp op, ValueId x) {
  static constexpr Pattern kReduced = node<Reduce>(kRest);
  id = without_reshapes(p, id);
  const auto found = p.match(id, kReduced);
  return found && (*found)[kRest] == x && p.op<Reduce>(id).op == op &&
         always_equal(p.dims(id).product(), 1);
}

std::optional<Quantization> find_quantization(const Matcher& p, ValueId steps) {
  constexpr Name kX{0}, kScale{1}, kZero{2}, kLow{3}, kHigh{4}, kSteps{5};
  static constexpr Pattern kRounded = cast(apply(ElementOp::kRound, kX / kScale) + kZero);
  static constexpr Pattern kStep =
      where(apply(ElementOp::kEqual, kHigh, kLow), 1, (kHigh - kLow) / scalar(kSteps));
  static constexpr Pattern kWidened = cast(kRest);
  static constexpr Pattern kZeroPoint = cast(apply(ElementOp::kRound, -kLow / kScale));
  static constexpr Pattern kBelow = apply(ElementOp::kMinimum, kRest, 0);
  static constexpr Pattern kAbove = apply(ElementOp::kMaximum, kRest, 0);
  const auto outer = p.dtype(steps) == DType::kU8 ? p.match(steps, kRounded) : std::nullopt;
  if (!outer) return std::nullopt;
  const ValueId x = (*outer)[kX];
  const ValueId scale = without_reshapes(p, (*outer)[kScale]);
  ValueId widened = without_reshapes(p, (*outer)[kZero]);
  const ValueId zero = p.peel(widened, kWidened)[kRest];
  const auto range = p.match(scale, kStep);
  const auto offset = p.match(zero, kZeroPoint);
  if (!range || !offset) return std::nullopt;
  ValueId low = (*range)[kLow];
  ValueId high = (*range)[kHigh];
  const bool agrees =
      (*offset)[kLow] == low && (*offset)[kScale] == scale && p.scalar((*range)[kSteps]) == 255 &&
      p.dtype(zero) == DType::kU8 && p.dtype(x) == DType::kF32 &&
      always_equal(p.dims(x), p.dims(steps)) && p.peel(low, kBelow)[kRest] != kNoValue &&
      p.peel(high, kAbove)[kRest] != kNoValue && is_extreme(p, low, ReduceOp::kMin, x) &&
      is_extreme(p, high, ReduceOp::kMax, x);
  return agrees ? std::optional<Quantization>({x, steps, scale, zero}) : std::nullopt;
}

}  // namespace

Graph recognize_dynamic_quantization(Graph graph, const Engine& engine) {
  if (!engine.device.supports(DynamicQuantize{}, {DType::kF32})) return graph;
  GraphBuilder reader(graph, engine);
  const Matcher matcher(graph, reader);
  std::map<ValueId, std::pair<ValueId, size_t>> roles;  // the input, and which output it is
  for (const Node& node : graph.nodes) {
    const std::optional<Quantization> found = find_quantization(matcher, node.outputs[0]);
    for (size_t i = 1; found && i < found->size(); ++i) roles[(*found)[i]] = {(*found)[0], i - 1};
  }
  if (roles.empty()) return graph;

  std::map<ValueId, std::array<Value, 3>> made;
  return rewrite_graph(graph, engine, [&](const Rewriter& p, const Node& node) {
    const auto role = roles.find(node.outputs[0]);
    if (role == roles.end()) return Value();
    const auto [source, output] = role->second;
    std::array<Value, 3>& outputs = made[source];
    if (!outputs[0]) {
      const Value x = p.rebuilt(source);
      const Shape one = Shape::filled(x.rank(), 1);
      outputs = {Value::of(ValueType{DType::kU8, x.dims()}), Value::of(ValueType{DType::kF32, one}),
                 Value::of(ValueType{DType::kU8, one})};
      const Value* const inputs[] = {&x};
      p.builder().emit(DynamicQuantize{}, inputs, outputs);
    }
    return ops::reshape(p.builder(), outputs[output], p.dims(node.outputs[0]));
  });
}

}  // namespace weft
