// A value is a strided view of a block, so views add no step. On the CPU a kernel writes its result
// into the block of a concatenation, if it can.
#include "src/bind/schedule.h"

#include <algorithm>
#include <map>
#include <set>

#include "src/bind/concat_parts.h"
#include "src/bind/step_list.h"
#include "src/bind/wanted_orders.h"
#include "src/plan/layout.h"
#include "src/plan/lower_copy.h"

namespace weft {
namespace {

class Scheduler {
 public:
  Scheduler(const Graph& graph, const Engine& engine, WeightCache& weights)
      : graph_(graph), engine_(engine), steps_(engine, weights), operands_(graph.values.size()) {}

  Executable run(const Arrangement& arrangement) {
    steps_.reserve(graph_.nodes.size(), graph_.values.size());
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      operands_[graph_.inputs[i]] = steps_.add_input(i, arrangement.inputs[i]);
    }
    std::vector<bool> is_in_place(graph_.outputs.size());
    for (const Extension& extension : arrangement.in_place) {
      const ValueId whole = graph_.outputs[extension.output];
      operands_[whole] = operands_[graph_.inputs[extension.input]];
      operands_[whole].desc.dims = graph_.values[whole].type.dims;
      is_in_place[extension.output] = true;
    }
    if (engine_.device.is_host()) {
      concat_parts_ =
          find_concat_parts(graph_, [&](ValueId id) { return operands_[id].block >= 0; });
    }
    for (const Node& node : graph_.nodes) add_node(node);

    label_ = "output";
    std::vector<TensorDesc> outputs;
    for (const ValueId id : graph_.outputs) {
      const size_t index = outputs.size();
      TensorDesc desc = outputs.emplace_back(desc_of(id));
      if (desc.count() == 0 || is_in_place[index]) continue;
      if (!arrangement.output_strides.empty()) desc.strides = arrangement.output_strides[index];
      const Operand output = operand(id);
      const bool is_placed = steps_.fills_temporary(output) && desc.is_row_major();
      steps_.move_to_output(is_placed ? output : add_copy(output, desc), index);
    }
    return steps_.finish(std::move(outputs));
  }

 private:
  TensorDesc desc_of(ValueId id) const { return graph_.values[id].type.row_major(); }

  Operand operand(ValueId id) const {
    const Constant* constant = graph_.values[id].constant.get();
    return constant != nullptr ? Operand{constant->desc, -1, 0, constant} : operands_[id];
  }

  void add_node(const Node& node) {
    engine_.throw_if_cancelled();
    label_ = node.label;
    if (is_source(node.op)) return;
    if (is_view(node.op)) return add_view(node);
    if (!std::holds_alternative<Concat>(node.op) || !complete_concat(node)) add_kernel(node);
  }

  // The value in another dense layout; users that want the same one share the conversion.
  Operand convert(ValueId id, const TensorDesc& wanted) {
    const Operand source = operand(id);
    if (source.constant != nullptr) return {wanted, -1, 0, source.constant};
    const auto [entry, is_new] = conversions_.try_emplace(Hash().add(id).add(wanted.order()));
    if (is_new) entry->second = add_copy(source, wanted);
    return entry->second;
  }

  Operand add_copy(Operand source, const TensorDesc& wanted) {
    const Operand target = steps_.add_temporary(wanted);
    const bool reorders = source.desc.order() != wanted.order();
    Step& step = steps_.add_step(relayout_copy(source.desc, wanted), reorders ? "relayout" : "copy",
                                 label_, {&source, 1}, {&target, 1});
    step.is_conversion = reorders;
    return target;
  }

  void add_view(const Node& node) {
    const TensorDesc output = desc_of(node.outputs[0]);
    Operand source = operand(node.inputs[0]);
    steps_.store(source);
    std::optional<View> view = apply_view(node.op, source.desc, output.dims);
    if (!view && add_ordered_reshape(node.outputs[0], source)) return;
    if (!view) {
      source = convert(node.inputs[0], source.desc.dense());
      view = View{output};
    }
    operands_[node.outputs[0]] = {view->desc, source.block,
                                  source.offset_bytes + view->offset_bytes, nullptr, source.writer};
  }

  // A reshape that has to copy, as a pixel shuffle's does, copies straight to the layout that a
  // later convolution needs.
  bool add_ordered_reshape(ValueId id, const Operand& source) {
    if (graph_.values[id].type.rank() != 4) return false;
    if (!wanted_orders_) wanted_orders_ = find_wanted_orders(graph_);
    const auto found = wanted_orders_->find(id);
    if (found == wanted_orders_->end()) return false;
    const TensorDesc wanted = desc_of(id).dense(found->second);
    const std::optional<View> unmerged = Reshape::view(wanted, source.desc.dims);
    if (!unmerged) return false;
    operands_[id] = add_copy(source, unmerged->desc);
    operands_[id].desc = wanted;
    return true;
  }

  // The first part that goes into a concatenation's block settles its layout.
  Operand add_result(const Primitive& op, ValueId id, const Dims& order) {
    if (operands_[id].block >= 0) return operands_[id];  // in place
    const TensorDesc dense = desc_of(id).dense(order);
    const auto found = concat_parts_.find(id);
    if (found == concat_parts_.end()) return steps_.add_temporary(dense);
    const ConcatPart& part = found->second;
    Operand& whole = operands_[part.whole];
    const TensorDesc whole_desc =
        whole.block >= 0 ? whole.desc : desc_of(part.whole).dense(part.whole_order(order));
    const TensorDesc place = part.place_in(whole_desc, dense.dims);
    const bool is_contiguous = place.same_strides(dense);
    if (!is_contiguous && !writes_with_gaps(engine_.device, op, place)) {
      return steps_.add_temporary(dense);
    }
    if (whole.block < 0) whole = steps_.add_temporary(whole_desc);
    return {is_contiguous ? dense : place, whole.block,
            part.position * whole_desc.strides[part.axis] * size_of(dense.dtype), nullptr,
            steps_.next_step()};
  }

  // Copies the parts that are not in their places yet. False if the whole has no block so far.
  bool complete_concat(const Node& node) {
    const ValueId result = node.outputs[0];
    const auto outer = concat_parts_.find(result);
    const bool is_part = outer != concat_parts_.end();
    const ValueId whole_id = is_part ? outer->second.whole : result;
    const Operand whole = operands_[whole_id];
    if (whole.block < 0) return false;
    const int axis = std::get<Concat>(node.op).axis;
    const int64_t size = size_of(whole.desc.dtype);
    int64_t offset = is_part ? outer->second.position * whole.desc.strides[axis] : 0;
    operands_[result] = {
        {whole.desc.dtype, desc_of(result).dims, whole.desc.strides}, whole.block, offset * size};
    Copy copy;
    inputs_.clear();
    for (const ValueId id : node.inputs) {
      const Operand input = operand(id);
      const bool is_in_place =
          input.block == whole.block && input.offset_bytes == offset * size &&
          input.desc.same_strides({whole.desc.dtype, input.desc.dims, whole.desc.strides});
      if (!is_in_place && copied_parts_.emplace(whole_id, offset, id).second) {
        CopyRegion& region =
            copy.regions.emplace_back(relayout_copy(input.desc, whole.desc).regions[0]);
        region.input = static_cast<int>(inputs_.size());
        region.target_offset = offset;
        inputs_.push_back(input);
      }
      offset += input.desc.dims[axis] * whole.desc.strides[axis];
    }
    if (!inputs_.empty()) steps_.add_step(copy, "concat", label_, inputs_, {&whole, 1});
    return true;
  }

  void add_kernel(const Node& node) {
    inputs_.clear();
    descs_.clear();
    for (const ValueId id : node.inputs) {
      TensorDesc& desc = descs_.emplace_back(inputs_.emplace_back(operand(id)).desc);
      // A constant has no say in the layout: it looks like a broadcast.
      if (inputs_.back().constant != nullptr) desc.strides = Dims::filled(desc.rank(), 0);
    }
    const Dims dims = graph_.values[node.outputs[0]].type.dims;
    const Dims order = choose_order(node.op, descs_, dims.size());
    const bool is_elementwise = std::holds_alternative<Elementwise>(node.op);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      Operand& input = inputs_[i];
      if (is_elementwise) {
        if (input.constant != nullptr) input.desc = input.desc.dense(order);
        steps_.store(input);
        broadcast_in_place(input.desc, dims);
      } else if (const auto wanted =
                     required_layout(engine_.device, node.op, i, input.desc, order)) {
        input = convert(node.inputs[i], *wanted);
      }
      descs_[i] = input.desc;
    }
    outputs_.clear();
    for (const ValueId id : node.outputs) {
      outputs_.push_back(operands_[id] = add_result(node.op, id, order));
    }
    if (is_movement(node.op)) {
      steps_.add_step(lower_to_copy(node.op, descs_, outputs_[0].desc), name_of(node.op), label_,
                      inputs_, outputs_);
    } else {
      steps_.add_step(node.op, {}, label_, inputs_, outputs_);
    }
  }

  const Graph& graph_;
  const Engine& engine_;
  StepList steps_;
  std::vector<Operand> operands_;  // by value
  std::map<ValueId, ConcatPart> concat_parts_;
  std::set<std::tuple<ValueId, int64_t, ValueId>> copied_parts_;  // the whole, the place, the part
  std::optional<std::map<ValueId, Dims>> wanted_orders_;
  std::map<Hash, Operand> conversions_;
  // Of the node at hand.
  std::string_view label_;
  std::vector<Operand> inputs_;
  std::vector<Operand> outputs_;
  std::vector<TensorDesc> descs_;
};

}  // namespace

Executable schedule(const Graph& graph, const Arrangement& arrangement, const Engine& engine,
                    WeightCache& weights) {
  return Scheduler(graph, engine, weights).run(arrangement);
}

}  // namespace weft
