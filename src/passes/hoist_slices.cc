// Where all readers of a value want the same few rows of it, only those are computed: of a
// decoder's last layer, say, when the logits are cut down to the last position.
//
// A backward sweep carries each slice up through the nodes that work row by row, for as long as
// every reader agrees. Of those nodes, a forward sweep shrinks the products and norms and whatever
// follows them. The others stay whole, because they may be fused into what precedes them.
#include <algorithm>
#include <optional>

#include "src/ops/common.h"
#include "src/passes/passes.h"
#include "src/passes/rebuild.h"

namespace weft {
namespace {

// The axis holds `groups` runs of `extent` positions, and `count` of each are wanted. There are
// several groups where a reshape has merged the sliced axis with those before it.
struct WantedRows {
  int axis = 0;
  Extent groups = 1;
  Extent extent;
  Extent start;
  Extent count;

  bool same_as(const WantedRows& other) const {
    return axis == other.axis && always_equal(groups, other.groups) &&
           always_equal(start, other.start) && always_equal(count, other.count);
  }
  WantedRows on(int64_t other_axis) const {
    return {static_cast<int>(other_axis), groups, extent, start, count};
  }
  Shape shrink(Shape dims) const {
    dims[axis] = groups * count;
    return dims;
  }
};

// Nothing stands for the whole value.
using Want = std::optional<WantedRows>;
// One for each of a node's inputs.
using Wants = std::vector<Want>;

bool keeps_axis(const Slice& slice, int axis, const Shape& from, const Shape& to) {
  return slice.steps[axis] == 1 && always_equal(from[axis], to[axis]);
}

// What a slice takes, if that is a range of one axis.
Want rows_taken(const Slice& slice, const Shape& from, const Shape& to) {
  Want rows;
  for (int axis = 0; axis < from.size(); ++axis) {
    if (keeps_axis(slice, axis, from, to)) continue;
    if (rows || slice.steps[axis] != 1) return std::nullopt;
    rows = WantedRows{axis, 1, from[axis], slice.starts[axis], to[axis]};
  }
  return rows;
}

Want rows_before_reshape(WantedRows rows, const Shape& from, const Shape& to) {
  const Extent inner = to.product(rows.axis + 1, to.size());
  for (int axis = 0; axis < from.size(); ++axis) {
    if (!always_equal(from.product(axis + 1, from.size()), inner)) continue;
    if (always_equal(from[axis], rows.extent)) {
      rows.groups = 1;
      return rows.on(axis);
    }
    for (int first = 0; first <= rows.axis; ++first) {
      const Extent groups = to.product(first, rows.axis) * rows.groups;
      if (!always_equal(from[axis], groups * rows.extent)) continue;
      rows.groups = groups;
      return rows.on(axis);
    }
  }
  return std::nullopt;
}

class SliceHoister {
 public:
  explicit SliceHoister(const Graph& graph)
      : graph_(graph),
        wanted_(graph.values.size()),
        is_read_(graph.values.size()),
        is_shrunk_(graph.values.size()),
        operand_wants_(graph.nodes.size()) {
    for (const ValueId output : graph.outputs) note_reader(output, std::nullopt);
    for (size_t index = graph.nodes.size(); index-- > 0;) pass_wants_up(index);
    for (size_t index = 0; index < graph.nodes.size(); ++index) choose(index);
  }

  bool saves_work() const { return std::ranges::count(is_shrunk_, true) > 0; }

  // A NodeRule.
  std::vector<Value> rewrite(Builder& b, const Node& node, std::span<const Value> inputs) const {
    const ValueId output = node.outputs[0];
    if (!is_shrunk_[output]) {
      // Any other reader of a shrunk value is a slice of just its rows.
      return reads_shrunk(node) ? std::vector{inputs[0]} : std::vector<Value>();
    }
    const Wants& wants = operand_wants_[graph_.values[output].producer];
    std::vector<Value> operands(inputs.begin(), inputs.end());
    for (size_t i = 0; i < operands.size(); ++i) {
      const Want& rows = wants[i];
      if (rows && !is_shrunk_[node.inputs[i]]) operands[i] = cut(b, operands[i], *rows);
    }
    const ValueType& type = graph_.values[output].type;
    const Want& rows = wanted_[output];
    return {b.emit(node.op, ops::pointers_to(operands), type.dtype,
                   rows ? rows->shrink(type.dims) : type.dims)};
  }

 private:
  const Shape& dims_of(ValueId id) const { return graph_.values[id].type.dims; }

  bool reads_shrunk(const Node& node) const {
    return std::ranges::any_of(node.inputs, [&](ValueId id) { return is_shrunk_[id]; });
  }

  void note_reader(ValueId id, const Want& rows) {
    Want& wanted = wanted_[id];
    const bool agrees = !is_read_[id] || (wanted && rows && wanted->same_as(*rows));
    wanted = agrees ? rows : std::nullopt;
    is_read_[id] = true;
  }

  void pass_wants_up(size_t index) {
    const Node& node = graph_.nodes[index];
    Wants& wants = operand_wants_[index];
    if (const Want& rows = wanted_[node.outputs[0]]; rows && node.outputs.size() == 1) {
      wants = wants_of_operands(node, *rows);
    }
    const auto* slice = std::get_if<Slice>(&node.op);
    if (slice != nullptr && wants.empty()) {
      const ValueId source = node.inputs[0];
      return note_reader(source, rows_taken(*slice, dims_of(source), dims_of(node.outputs[0])));
    }
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      note_reader(node.inputs[i], wants.empty() ? std::nullopt : wants[i]);
    }
  }

  // What gives these rows of the node's output; empty if it cannot give them alone.
  Wants wants_of_operands(const Node& node, const WantedRows& rows) const {
    if (node.inputs.empty()) return {};
    const Shape& from = dims_of(node.inputs[0]);
    const Shape& to = dims_of(node.outputs[0]);
    Wants wants(node.inputs.size());
    if (std::holds_alternative<Elementwise>(node.op)) {
      for (size_t i = 0; i < wants.size(); ++i) {
        if (!follow(node, i, rows, wants)) return {};
      }
      return wants;
    }
    if (const auto* product = std::get_if<MatMul>(&node.op)) {
      // The rows of b are summed over. Weights stay whole, since they are packed ahead.
      const bool b_follows = rows.axis < to.size() - 2;
      if (rows.axis == to.size() - 1 || !follow(node, 0, rows, wants)) return {};
      if (b_follows && !follow(node, 1, rows, wants)) return {};
      if (wants[1] && graph_.values[node.inputs[1]].constant) return {};
      if (product->epilogue.has_residual) wants[product->epilogue.residual_input()] = rows;
      return wants;
    }
    if (const auto* transpose = std::get_if<Transpose>(&node.op)) {
      wants[0] = rows.on(transpose->permutation[rows.axis]);
    } else if (std::holds_alternative<Reshape>(node.op)) {
      wants[0] = rows_before_reshape(rows, from, to);
    } else if (leaves_axis_alone(node.op, rows.axis, from, to)) {
      wants[0] = rows;
    }
    return wants[0] ? wants : Wants();
  }

  // For an operand that broadcasts to the output.
  bool follow(const Node& node, size_t input, const WantedRows& rows, Wants& wants) const {
    const Extent extent = dims_of(node.inputs[input])[rows.axis];
    if (always_equal(extent, dims_of(node.outputs[0])[rows.axis])) wants[input] = rows;
    return wants[input] || always_equal(extent, 1);
  }

  static bool leaves_axis_alone(const Primitive& op, int axis, const Shape& from, const Shape& to) {
    if (const auto* slice = std::get_if<Slice>(&op)) return keeps_axis(*slice, axis, from, to);
    if (const auto* norm = std::get_if<Norm>(&op)) return !has_axis(norm->axes, axis);
    if (const auto* reduce = std::get_if<Reduce>(&op)) return !has_axis(reduce->axes, axis);
    const auto* softmax = std::get_if<Softmax>(&op);
    return softmax != nullptr && softmax->axis != axis;
  }

  void choose(size_t index) {
    const Node& node = graph_.nodes[index];
    is_shrunk_[node.outputs[0]] = !operand_wants_[index].empty() &&
                                  (is_in(node.op, Family<MatMul, Norm>()) || reads_shrunk(node));
  }

  // Not ops::slice, whose clamping would hide that the count is the one that was asked for.
  static Value cut(Builder& b, const Value& x, const WantedRows& rows) {
    if (!always_equal(rows.groups, 1)) {
      const Shape split = {x.dims().product(0, rows.axis) * rows.groups, rows.extent,
                           x.dims().product(rows.axis + 1, x.rank())};
      const Value apart = b.emit(Reshape{}, {&x}, x.dtype(), split);
      const Value part = cut(b, apart, {1, 1, rows.extent, rows.start, rows.count});
      return b.emit(Reshape{}, {&part}, x.dtype(), rows.shrink(x.dims()));
    }
    Slice slice{Shape::filled(x.rank(), 0), Dims::filled(x.rank(), 1)};
    slice.starts[rows.axis] = rows.start;
    return b.emit(slice, {&x}, x.dtype(), rows.shrink(x.dims()));
  }

  const Graph& graph_;
  std::vector<Want> wanted_;  // by value, as are the next two
  std::vector<bool> is_read_;
  std::vector<bool> is_shrunk_;
  std::vector<Wants> operand_wants_;  // by node
};

}  // namespace

void hoist_slices(Graph& graph, const Engine& engine) {
  const SliceHoister hoister(graph);
  if (!hoister.saves_work()) return;
  graph = replace_nodes(graph, engine, [&](Builder& b, const Node& node, auto inputs) {
    return hoister.rewrite(b, node, inputs);
  });
}

}  // namespace weft
