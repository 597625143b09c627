// Reverse-mode differentiation. It walks back over the nodes between the wanted values and the
// result, and appends ordinary nodes, which are then fused and planned like any others. Nothing is
// added for a layer that no wanted value feeds, so such a layer keeps no activations.
//
// The gradient of a 16-bit value is f32, because small ones would underflow on their way back.
#include <algorithm>

#include "src/core/error.h"
#include "src/ops/batch_statistics.h"
#include "src/ops/decompose.h"
#include "src/ops/elementwise.h"
#include "src/ops/gradient.h"
#include "src/passes/graph.h"

namespace weft {
namespace {

// Is the result constant between its jumps? Such an op may well sit beside a path that does carry a
// gradient, as a mask's comparison or an interpolation's floor does.
bool is_step_function(const Graph& graph, const Node& node) {
  if (!is_float(graph.values[node.outputs[0]].type.dtype)) return true;
  const auto* program = std::get_if<Elementwise>(&node.op);
  return program != nullptr && info_of(program->code[0].op).is_step_function;
}

[[noreturn]] void no_gradient(const Node& node) {
  const std::string name = name_of(node.op);
  const bool adds_label = !node.label.empty() && node.label != name;
  invalid("gradients: ", name, adds_label ? cat(" (in ", node.label, ")") : "", " has no gradient");
}

class Differentiator {
 public:
  Differentiator(GraphBuilder& b, std::span<const Value> xs)
      : b_(b), graph_(b.graph()), node_count_(graph_.nodes.size()), depends_(graph_.values.size()) {
    for (const Value& x : xs) {
      if (!x.constant) depends_[x.id] = true;
    }
    note_dependence(0);
  }

  void propagate_from(const Value& y) {
    if (y.constant) return;
    gradients_[y.id] = ops::full(b_, ops::compute_dtype(y.dtype()), y.dims(), 1);
    for (size_t index = node_count_; index-- > 0;) visit(index);
  }

  Value gradient_of(const Value& x) const {
    if (x.count() == 0) return {};
    // Its uses are folded into other constants, where no gradient can find them.
    if (x.constant) invalid("gradients: one of xs, ", x.type(), ", is a constant in this model");
    if (!gradients_[x.id] && blockers_[x.id] != kNone) no_gradient(graph_.nodes[blockers_[x.id]]);
    return gradients_[x.id];
  }

 private:
  static constexpr size_t kNone = SIZE_MAX;

  // For the nodes from `first` on.
  void note_dependence(size_t first) {
    depends_.resize(graph_.values.size());
    gradients_.resize(graph_.values.size());
    blockers_.resize(graph_.values.size(), kNone);
    for (const Node& node : std::span(graph_.nodes).subspan(first)) {
      const auto depends = [&](ValueId id) { return depends_[id]; };
      if (stops_gradient(node.op) || std::ranges::none_of(node.inputs, depends)) continue;
      for (const ValueId output : node.outputs) depends_[output] = true;
    }
  }

  void visit(size_t index) {
    // A copy, because emitting moves the graph's nodes.
    const Node node = graph_.nodes[index];
    if (stops_gradient(node.op) || node.inputs.empty()) return;
    const Value dy = gradients_[node.outputs[0]];
    if (dy && !is_step_function(graph_, node)) differentiate(node, dy);

    // Note which op cuts each value off from the result, in case nothing else connects them.
    size_t blocker = dy && is_step_function(graph_, node) ? index : kNone;
    for (const ValueId output : node.outputs) {
      if (blockers_[output] == kNone) continue;
      const bool cuts_here = !is_float(graph_.values[output].type.dtype) &&
                             is_float(graph_.values[node.inputs[0]].type.dtype);
      blocker = cuts_here ? index : blockers_[output];
    }
    for (const ValueId input : node.inputs) {
      const bool is_index_or_mask = dy && !is_float(graph_.values[input].type.dtype);
      if (blocker != kNone || is_index_or_mask)
        blockers_[input] = blocker != kNone ? blocker : index;
    }
  }

  Value widened(ValueId id) {
    const Value value = graph_.value(id);
    return is_half(value.dtype()) ? ops::widen(b_, value) : value;
  }

  void differentiate(const Node& node, const Value& dy) {
    b_.set_label(node.label);
    std::vector<Value> inputs;
    std::vector<Value> outputs;
    for (const ValueId id : node.inputs) inputs.push_back(widened(id));
    for (const ValueId id : node.outputs) outputs.push_back(widened(id));
    const auto* norm = std::get_if<BatchNorm>(&node.op);
    if (norm == nullptr && is_optional(node.op)) return differentiate_parts(node, inputs, dy);
    const std::vector<Value> joint =
        norm != nullptr ? ops::batch_norm_gradients(b_, *norm, inputs, dy) : std::vector<Value>();
    // Weights first: once their gradient is done, the activation that it needed can be freed.
    for (size_t i = inputs.size(); i-- > 0;) {
      if (!depends_[node.inputs[i]] || !is_float(inputs[i].dtype())) continue;
      const Value part =
          norm != nullptr ? joint[i] : ops::input_gradient(b_, {node.op, inputs, outputs, dy}, i);
      if (!part) no_gradient(node);
      Value& total = gradients_[node.inputs[i]];
      total = total ? ops::add(b_, total, part) : part;
    }
  }

  // The backward pass works the layer's inner values out again, so the forward pass keeps none.
  void differentiate_parts(const Node& node, std::span<const Value> inputs, const Value& dy) {
    if (!depends_[node.outputs[0]]) return;
    const size_t first = graph_.nodes.size();
    const Value y = ops::decompose(b_, node.op, inputs, graph_.value(node.outputs[0]).type())[0];
    note_dependence(first);
    gradients_[y.id] = dy;
    for (size_t index = graph_.nodes.size(); index-- > first;) visit(index);
  }

  GraphBuilder& b_;
  const Graph& graph_;
  const size_t node_count_;
  // By value, for those of the forward pass.
  std::vector<bool> depends_;
  std::vector<Value> gradients_;
  std::vector<size_t> blockers_;
};

}  // namespace

std::vector<Value> GraphBuilder::gradients(const Value& y, std::span<const Value> xs) {
  const std::string_view label = label_;
  Differentiator differentiator(*this, xs);
  differentiator.propagate_from(y);
  label_ = label;
  std::vector<Value> results;
  for (const Value& x : xs) results.push_back(differentiator.gradient_of(x));
  return results;
}

}  // namespace weft
