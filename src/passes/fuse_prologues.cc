// A pointwise convolution takes over what is done to each channel of its input just before it: the
// batch norm and ReLU of a pre-activated block, or a squeeze-and-excitation gate.
#include <limits>

#include "src/ops/elementwise.h"
#include "src/passes/passes.h"
#include "src/passes/pattern.h"

namespace weft {
namespace {

using namespace pattern;

constexpr Name kFactor{0};

// One value for each channel, and perhaps for each image.
bool is_per_channel(const Matcher& p, ValueId operand, const Shape& images) {
  const Shape& dims = p.dims(operand);
  return always_equal(dims[1], 1) && always_equal(dims[2], 1) && always_equal(dims[3], images[3]);
}

void fuse_prologue(GraphBuilder& b, const Matcher& p, Node& node, Conv& conv) {
  static constexpr Pattern kBounded =
      only(apply(ElementOp::kRelu, kRest)) | only(apply(ElementOp::kClamp, kRest));
  static constexpr Pattern kShifted = only(kRest + constant(kFactor));
  static constexpr Pattern kScaled = only(kRest * kFactor);
  static constexpr Pattern kCentered = only(kRest - constant(kFactor));
  ValueId x = node.inputs[0];
  const Shape images = p.dims(x);
  Prologue prologue;
  if (const ValueId bounded = x; p.peel(x, kBounded)[kRest] != kNoValue) {
    const Instruction step = p.op<Elementwise>(bounded).code[0];
    prologue = step.op == ElementOp::kRelu ? Prologue{0} : Prologue{step.alpha, step.beta};
  }
  // kNoValue, with x as it was, unless the step is there.
  const auto peel_channels = [&](const Pattern& step) {
    Match found = p.match(x, step).value_or(Match());
    if (found[kRest] == kNoValue) return kNoValue;
    if (&step == &kScaled && !is_per_channel(p, found[kFactor], images)) {
      std::swap(found.values[kRest.index], found.values[kFactor.index]);
    }
    if (!is_per_channel(p, found[kFactor], images) || !always_equal(p.dims(found[kRest]), images) ||
        p.is_constant(found[kRest])) {
      return kNoValue;
    }
    x = found[kRest];
    return found[kFactor];
  };
  const ValueId offset = peel_channels(kShifted);
  const ValueId factor = peel_channels(kScaled);
  if (factor == kNoValue) return;
  const ValueId center = peel_channels(kCentered);
  const auto or_else = [&](ValueId id, double neutral) {
    return id != kNoValue ? id : b.id_of(ops::full(b, DType::kF32, {1, 1, 1, images[3]}, neutral));
  };
  conv.prologue = prologue;
  node.inputs[0] = x;
  node.inputs.insert(node.inputs.end(), {or_else(center, 0), factor, or_else(offset, -0.0)});
}

}  // namespace

void fuse_prologues(Graph& graph, const Engine& engine) {
  GraphBuilder b(graph, engine);
  const Matcher p(graph, b);
  for (Node& node : graph.nodes) {
    auto* const conv = std::get_if<Conv>(&node.op);
    if (conv == nullptr || conv->groups != 1 || !conv->window.is_pointwise()) continue;
    const ValueType x = graph.values[node.inputs[0]].type;
    if (x.dtype == DType::kF32 && x.dims[3].is_fixed() && p.is_constant(node.inputs[1])) {
      fuse_prologue(b, p, node, *conv);
    }
  }
  remove_dead_nodes(graph);
}

}  // namespace weft
