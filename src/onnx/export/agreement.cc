// Both graphs are rebuilt with plain numbers into one, in which equal nodes are one node.
// Rebuilding goes through the ops, which take the same shortcuts as they did in the other trace.
#include "src/onnx/export/agreement.h"

#include "src/core/error.h"
#include "src/onnx/export/translator.h"
#include "src/ops/elementwise.h"
#include "src/ops/matmul.h"
#include "src/ops/movement.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::onnx::exporting {
namespace {

// True if its ONNX is right even for operands that a broadcast has made larger than their formulas.
bool needs_no_formulas(const Primitive& op) {
  if (const auto* reduce = std::get_if<Reduce>(&op)) return reduce->op != ReduceOp::kMean;
  return std::holds_alternative<Elementwise>(op) || std::holds_alternative<Softmax>(op) ||
         std::holds_alternative<Transpose>(op) || std::holds_alternative<Concat>(op) ||
         std::holds_alternative<MatMul>(op);
}

class CommonGraph final : public GraphBuilder {
 public:
  CommonGraph(Graph& graph, const Engine& engine, std::map<Hash, Hash>& contents)
      : GraphBuilder(graph, engine), contents_(contents) {}

  // Gives an identity for each of the trace's outputs.
  std::vector<Hash> rebuild(const Trace& trace, std::span<const int64_t> values,
                            std::span<const Value> inputs) {
    const Graph& source = trace.graph;
    std::vector<Value> rebuilt(source.values.size());
    for (size_t i = 0; i < inputs.size(); ++i) rebuilt[source.inputs[i]] = inputs[i];
    const auto value_of = [&](ValueId id) {
      return source.values[id].constant ? Value::of(source.values[id].constant) : rebuilt[id];
    };
    const auto bind = [&](Extent& extent) { extent = weft::Formulas::value_of(extent, values); };
    const auto type_of = [&](ValueId id) {
      ValueType type = source.values[id].type;
      std::ranges::for_each(type.dims, bind);
      check_shape(type.dims, "save");
      return type;
    };
    first_new_label_ = {};
    for (const weft::Node& node : source.nodes) {
      label_ = node.label;
      Primitive op = node.op;
      for_each_extent(op, bind);
      std::vector<Value> operands;
      std::vector<Value> results;
      for (const ValueId id : node.inputs) {
        operands.push_back(value_of(id));
        if (!needs_no_formulas(op))
          ops::require_shape("save", "an operand", operands.back(), type_of(id).dims);
      }
      for (const ValueId id : node.outputs) results.push_back(Value::of(type_of(id)));
      if (Value result = through_op(op, operands, results[0].type())) {
        results[0] = std::move(result);
      } else {
        add_opaque(op, window_options_of(trace.origins, node.label) != nullptr, operands, results);
      }
      for (size_t i = 0; i < results.size(); ++i) rebuilt[node.outputs[i]] = results[i];
    }
    std::vector<Hash> outputs;
    for (const ValueId id : source.outputs) outputs.push_back(identity_of(value_of(id)));
    return outputs;
  }

  // Of the last rebuilding: the first call that made a new node, or else the last call.
  std::string_view suspect() const { return first_new_label_.empty() ? label_ : first_new_label_; }

  using GraphBuilder::emit;
  void emit(const Primitive& op, Operands inputs, std::span<Value> outputs) override {
    if (Value same = without_idle_step(op, inputs, outputs[0].type())) {
      outputs[0] = std::move(same);
      return;
    }
    share(hash_of(op), inputs, outputs, [&] { GraphBuilder::emit(op, inputs, outputs); });
  }

 private:
  Hash identity_of(const Value& value) {
    constexpr int64_t kMaxComparedBytes = int64_t{1} << 20;
    if (!value.constant) return Hash().add(value.id);
    const Constant& constant = *value.constant;
    if (constant.desc.bytes() > kMaxComparedBytes) return constant.key;
    const auto [entry, is_new] = contents_.try_emplace(constant.key);
    if (is_new) {
      entry->second.add(name_of(value.dtype())).add(constant.desc.dims);
      const auto bytes = static_cast<size_t>(constant.desc.bytes());
      if (bytes > 0) entry->second.add_bytes(host(value).data(), bytes);
    }
    return entry->second;
  }

  // Calls `make` unless an equal node has been made before.
  void share(Hash key, Operands inputs, std::span<Value> outputs, FunctionRef<void()> make) {
    key.add(name_of(outputs[0].dtype())).add(outputs[0].dims().for_message());
    for (const Value* input : inputs) key.add(identity_of(*input));
    if (const auto found = nodes_.find(key); found != nodes_.end()) {
      std::ranges::copy(found->second, outputs.begin());
      return;
    }
    make();
    if (first_new_label_.empty() && !outputs[0].constant) first_new_label_ = label_;
    nodes_.emplace(key, std::vector(outputs.begin(), outputs.end()));
  }

  // It is never evaluated, because nothing has checked that its operands suit it. The file has the
  // options of a window in place of its pads, so equal calls have equal windows.
  void add_opaque(const Primitive& op, bool has_window_options, const std::vector<Value>& operands,
                  std::span<Value> results) {
    const bool has_window = std::holds_alternative<Conv>(op) || std::holds_alternative<Pool>(op);
    const Hash key = has_window && has_window_options
                         ? Hash().add(reinterpret_cast<uintptr_t>(label_.data()))
                         : hash_of(op);
    share(key, ops::pointers_to(operands), results, [&] {
      for (Value& result : results) {
        result = result.count() == 0 ? emit(Sizes{}, {}, result.dtype(), result.dims())
                                     : add_input(result.type());
      }
    });
  }

  // Absent if no op stands for the primitive.
  Value through_op(const Primitive& op, const std::vector<Value>& in, const ValueType& type) {
    constexpr int64_t kMaxFoldedCount = 1 << 16;
    if (is_source(op)) {
      return type.count() <= kMaxFoldedCount ? emit(op, {}, type.dtype, type.dims) : Value();
    }
    const Value& x = in[0];
    if (std::holds_alternative<Reshape>(op)) return ops::reshape(*this, x, type.dims);
    if (std::holds_alternative<Broadcast>(op)) return ops::broadcast(*this, x, type.dims);
    if (std::holds_alternative<MatMul>(op)) return ops::matmul(*this, x, in[1]);
    if (const auto* order = std::get_if<Transpose>(&op)) {
      return ops::transpose(*this, x, order->permutation);
    }
    if (const auto* concat = std::get_if<Concat>(&op)) return ops::concat(*this, in, concat->axis);
    if (const auto* softmax = std::get_if<Softmax>(&op)) {
      return ops::softmax(*this, x, softmax->axis, softmax->log);
    }
    if (const auto* pad = std::get_if<Pad>(&op)) {
      return ops::pad(*this, x, pad->before, pad->after, pad->mode,
                      in.size() > 1 ? in[1] : Value());
    }
    if (const auto* slice = std::get_if<Slice>(&op)) {
      std::vector<ops::SliceRange> ranges;
      ranges.reserve(x.rank());
      for (int axis = 0; axis < x.rank(); ++axis)
        ranges.push_back(range_of(*slice, axis, type.dims[axis]));
      return ops::slice(*this, x, ranges);
    }
    if (const auto* reduce = std::get_if<Reduce>(&op)) {
      AxisMask axes = reduce->axes;
      for (int axis = 0; axis < x.rank(); ++axis) {
        if (x.dim(axis) == 1) axes &= ~axis_bit(axis);
      }
      return ops::reduce(*this, reduce->op, x, axes, true);
    }
    if (std::holds_alternative<Elementwise>(op)) {
      Shape dims = x.dims();
      for (const Value& operand : in) dims = ops::broadcast_shapes("result", dims, operand.dims());
      return emit(op, ops::pointers_to(in), type.dtype, dims);
    }
    if (const auto* conv = std::get_if<Conv>(&op); conv != nullptr && x.count() == 0) {
      const bool has_bias = conv->epilogue.has_bias;
      return ops::broadcast(*this, has_bias ? in[2] : ops::scalar(*this, type.dtype, 0), type.dims);
    }
    return {};
  }

  // The operand of the node that gives `value`, if that is of this kind; otherwise absent.
  Value operand_of(const Value& value, FunctionRef<bool(const weft::Node&)> is_wanted) const {
    const weft::Node* node = value.constant ? nullptr : graph().producer(value.id);
    return node != nullptr && is_wanted(*node) ? graph().value(node->inputs[0]) : Value();
  }

  // What is left around a step that an op has skipped: two reshapes in a row, a cast there and
  // back, or a division by a count of 1.
  Value without_idle_step(const Primitive& op, Operands inputs, const ValueType& type) {
    using enum ElementOp;
    if (std::holds_alternative<Reshape>(op)) {
      const Value x = operand_of(*inputs[0], [](const weft::Node& node) {
        return std::holds_alternative<Reshape>(node.op);
      });
      return x ? ops::reshape(*this, x, type.dims) : Value();
    }
    const auto* program = std::get_if<Elementwise>(&op);
    const ElementOp step = program != nullptr ? program->code[0].op : kNone;
    if (step == kCast) {
      const DType middle = inputs[0]->dtype();
      const Value x = operand_of(*inputs[0], [](const weft::Node& node) {
        return single_instruction(node) != nullptr && single_instruction(node)->op == kCast;
      });
      const bool is_exact =
          is_float(middle) == is_float(type.dtype) && size_of(middle) > size_of(type.dtype);
      return x && x.dtype() == type.dtype && is_exact ? x : Value();
    }
    const bool scales = step == kMul || step == kDiv;
    return scales && scalar_constant(*this, *inputs[1]) == 1.0 ? *inputs[0] : Value();
  }

  std::map<Hash, Hash>& contents_;
  std::map<Hash, std::vector<Value>> nodes_;
  std::string_view label_ = "an output";
  std::string_view first_new_label_;
};

}  // namespace

std::optional<std::string_view> Agreement::first_difference(const Trace& general,
                                                            const Trace& other) {
  if (general.cuts.size() != other.cuts.size()) return "resize";
  Graph graph;
  CommonGraph common(graph, engine_, contents_);
  std::vector<Value> inputs;
  for (const ValueId id : other.graph.inputs) {
    const ValueType& type = other.graph.values[id].type;
    const Dims dims = type.dims.for_message();
    inputs.push_back(dims.product() == 0 ? common.emit(Sizes{}, {}, type.dtype, dims)
                                         : common.add_input({type.dtype, dims}));
  }
  try {
    const std::vector<Hash> wanted = common.rebuild(other, other.formulas.traced_values(), inputs);
    const std::optional<std::vector<int64_t>> values = general.formulas.evaluate(other.point);
    if (values && common.rebuild(general, *values, inputs) == wanted) return std::nullopt;
  } catch (const Error& error) {
    if (error.code() != Code::kInvalidArgument && error.code() != Code::kLimit) throw;
  }
  return common.suspect();
}

}  // namespace weft::onnx::exporting
