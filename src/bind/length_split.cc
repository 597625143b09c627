// The plan's formulas are shared between threads, so nothing here may compare two extents or
// convert one to a number, which would record a guard.
#include "src/bind/length_split.h"

#include <algorithm>
#include <map>
#include <set>

#include "src/exec/eager.h"
#include "src/plan/layout.h"
#include "src/shape/formula.h"

namespace weft {
namespace {

class LengthSplitter {
 public:
  LengthSplitter(const Graph& graph, const Arrangement& arrangement,
                 std::span<const int64_t> next_values, int64_t capacity, const Engine& engine)
      : graph_(graph),
        arrangement_(arrangement),
        next_values_(next_values),
        capacity_(capacity),
        engine_(engine),
        roles_(graph.values.size()),
        is_in_place_(graph.values.size()),
        needs_cache_(graph.values.size()) {}

  std::optional<SplitGraph> run() {
    if (!classify()) return std::nullopt;
    make_body();
    make_prologue();
    for (const size_t formula : fixed_formulas_) {
      const int64_t value = arrangement_.formula_values[formula];
      split_.limits.push_back({formula, value, value});
    }
    split_.equal_formulas.assign(equal_formulas_.begin(), equal_formulas_.end());
    return SplitGraph{std::move(split_), std::move(body_), std::move(body_arrangement_)};
  }

 private:
  enum class Role : uint8_t {
    kSteady,  // the body can make it as it is
    kSizes,   // numbers that change
    kEarly,   // an input whose extents change, or a result of the prologue
    kCache,   // a cache that has grown, or a view of one
  };

  // ---- What changes ----

  int64_t now(Extent extent) const {
    return Formulas::value_of(extent, arrangement_.formula_values);
  }
  Dims now(const Shape& shape) const {
    Dims dims;
    for (const Extent extent : shape) dims.push_back(now(extent));
    return dims;
  }
  const Shape& dims_of(ValueId id) const { return graph_.values[id].type.dims; }
  bool varies(Extent extent) const {
    return now(extent) != Formulas::value_of(extent, next_values_);
  }
  bool has_varying_dims(ValueId id) const {
    return std::ranges::any_of(dims_of(id), [&](Extent extent) { return varies(extent); });
  }
  bool has_varying_attributes(Primitive op) const {
    bool found = false;
    for_each_extent(op, [&](Extent& extent) { found |= varies(extent); });
    return found;
  }
  static size_t index_of(Extent varying) { return Formulas::formula_of(varying)->index; }

  // For `b` that varies.
  bool assume_equal(Extent a, Extent b) {
    if (!varies(a) || now(a) != now(b)) return false;
    if (index_of(a) != index_of(b)) equal_formulas_.emplace(index_of(a), index_of(b));
    return true;
  }

  // The axis that has the cache's length; -1 unless that is the only one that varies.
  int long_axis(ValueId id) {
    int found = -1;
    for (int axis = 0; axis < dims_of(id).size(); ++axis) {
      if (!varies(dims_of(id)[axis])) continue;
      if (found >= 0 || !assume_equal(dims_of(id)[axis], length_)) return -1;
      found = axis;
    }
    return found;
  }

  Dims dims_at_capacity(ValueId id) const {
    Dims dims;
    for (const Extent extent : dims_of(id))
      dims.push_back(varies(extent) ? capacity_ : now(extent));
    return dims;
  }

  // ---- Roles ----

  bool classify() {
    for (const ValueId id : graph_.inputs) {
      split_.input_varies.push_back(has_varying_dims(id));
      if (split_.input_varies.back()) roles_[id] = Role::kEarly;
    }
    const auto takes_extension = [&](const Extension& extension) { return take(extension); };
    const auto takes_node = [&](const Node& node) { return take(node); };
    const auto is_deliverable = [&](ValueId id) { return !has_varying_dims(id); };
    if (!std::ranges::all_of(arrangement_.in_place, takes_extension) ||
        !std::ranges::all_of(graph_.nodes, takes_node)) {
      return false;
    }
    std::vector<ValueId> bound = graph_.outputs;
    for (const Extension& extension : arrangement_.in_place) bound[extension.output] = -1;
    std::erase(bound, -1);
    return std::ranges::all_of(bound, is_deliverable);
  }

  bool take(const Extension& extension) {
    const ValueId past = graph_.inputs[extension.input];
    const ValueId present = graph_.outputs[extension.output];
    const Node* node = graph_.producer(present);
    is_in_place_[present] = true;
    if (!has_varying_dims(present)) return !has_varying_dims(past);
    if (node == nullptr || extension.axis == 0 || capacity_ > INT32_MAX) return false;
    if (!varies(length_)) {
      length_ = dims_of(present)[extension.axis];
      past_length_ = dims_of(past)[extension.axis];
      if (!varies(length_) || !varies(past_length_) || now(length_) > capacity_) return false;
      split_.limits.push_back({index_of(length_), 0, capacity_});
    }
    roles_[present] = Role::kCache;
    TensorDesc& view = cache_views_[present] = arrangement_.inputs[extension.input];
    view.dims = dims_at_capacity(present);
    const auto is_steady = [&](ValueId id) { return !has_varying_dims(id); };
    return (!std::holds_alternative<Concat>(node->op) || node->inputs.size() == 2) &&
           std::all_of(node->inputs.begin() + 1, node->inputs.end(), is_steady) &&
           long_axis(present) == extension.axis &&
           assume_equal(dims_of(past)[extension.axis], past_length_);
  }

  bool take(const Node& node) {
    const ValueId result = node.outputs[0];
    const auto any_input = [&](const auto& test) { return std::ranges::any_of(node.inputs, test); };
    const bool needs_cache =
        is_in_place_[result] || any_input([&](ValueId id) { return needs_cache_[id]; });
    for (const ValueId id : node.outputs) needs_cache_[id] = needs_cache;
    if (is_in_place_[result]) return true;
    if (any_input([&](ValueId id) { return roles_[id] == Role::kCache; })) {
      return is_view(node.op) ? take_view(node) : take_attention(node);
    }
    const auto is_varying = [&](ValueId id) { return has_varying_dims(id); };
    const bool has_varying_shapes =
        any_input(is_varying) || std::ranges::any_of(node.outputs, is_varying);
    if (!has_varying_shapes && !has_varying_attributes(node.op)) return true;
    const bool is_sizes = !has_varying_shapes && std::holds_alternative<Sizes>(node.op);
    for (const ValueId id : node.outputs) roles_[id] = is_sizes ? Role::kSizes : Role::kEarly;
    return !needs_cache;
  }

  bool take_view(const Node& node) {
    const ValueId source = node.inputs[0];
    const ValueId result = node.outputs[0];
    const int from = long_axis(source);
    const int to = long_axis(result);
    if (to < 0 || has_varying_attributes(node.op)) return false;
    if (std::holds_alternative<Reshape>(node.op) &&
        now(dims_of(source)).product(0, from) != now(dims_of(result)).product(0, to)) {
      return false;
    }
    Primitive op = node.op;
    for_each_extent(op, [&](Extent& extent) { extent = now(extent); });
    const auto* slice = std::get_if<Slice>(&op);
    if (slice != nullptr && (from != to || slice->starts[to] != 0 || slice->steps[to] != 1)) {
      return false;
    }
    // A reshape that has to copy would copy the whole capacity.
    const std::optional<View> view = apply_view(op, cache_views_[source], dims_at_capacity(result));
    if (!view) return false;
    roles_[result] = Role::kCache;
    cache_views_[result] = view->desc;
    return true;
  }

  bool take_attention(const Node& node) {
    const auto* attention = std::get_if<Attention>(&node.op);
    if (attention == nullptr || has_varying_dims(node.outputs[0])) return false;
    const int last = dims_of(node.inputs[0]).size() - 1;
    const size_t masks_end = node.inputs.size() - (attention->has_ranges ? 1 : 0);
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const bool is_mask = i >= Attention::kFirstMask && i < masks_end;
      const bool is_long = i == 1 || i == 2 || (is_mask && has_varying_dims(node.inputs[i]));
      if (is_long ? long_axis(node.inputs[i]) != (i == 2 ? last - 1 : last)
                  : has_varying_dims(node.inputs[i])) {
        return false;
      }
    }
    Attention ranged = *attention;
    ranged.has_ranges = true;
    return engine_.device.supports(ranged, graph_.values[node.inputs[0]].type);
  }

  // ---- The body ----

  // The nodes that lead to `results`, without going past the values that `is_given`.
  std::vector<const Node*> nodes_for(std::span<const ValueId> results,
                                     FunctionRef<bool(ValueId)> is_given) const {
    std::vector<bool> is_needed(graph_.values.size());
    for (const ValueId id : results) is_needed[id] = true;
    const auto must_be_made = [&](ValueId id) { return is_needed[id] && !is_given(id); };
    std::vector<const Node*> nodes;
    for (size_t index = graph_.nodes.size(); index-- > 0;) {
      const Node& node = graph_.nodes[index];
      if (std::ranges::none_of(node.outputs, must_be_made)) continue;
      nodes.push_back(&node);
      for (const ValueId id : node.inputs) is_needed[id] = true;
    }
    std::ranges::reverse(nodes);
    return nodes;
  }

  static ValueId add_value(Graph& graph, GraphValue value) {
    graph.values.push_back(std::move(value));
    return static_cast<ValueId>(graph.values.size() - 1);
  }

  static void add_node(Graph& graph, Node node) {
    for (const ValueId id : node.outputs) {
      graph.values[id].producer = static_cast<int32_t>(graph.nodes.size());
    }
    graph.nodes.push_back(std::move(node));
  }

  static void note_formula(Extent extent, std::set<size_t>& formulas) {
    if (const Formula* formula = Formulas::formula_of(extent)) formulas.insert(formula->index);
  }

  void assume_fixed(ValueId id) {
    for (const Extent extent : dims_of(id)) {
      if (!varies(extent)) note_formula(extent, fixed_formulas_);
    }
  }

  // Gives its position among the body's inputs.
  size_t add_handover(DType dtype, const Dims& dims, Sizes sizes) {
    const TensorDesc desc = TensorDesc::row_major(dtype, dims);
    split_.handovers.push_back({desc, std::move(sizes)});
    body_arrangement_.inputs.push_back(desc);
    body_.inputs.push_back(add_value(body_, {{dtype, dims}, nullptr, -1, true}));
    return body_.inputs.size() - 1;
  }

  size_t sizes_input(DType dtype, const Dims& dims, Sizes sizes) {
    Hash key = Hash().add(static_cast<uint64_t>(dtype)).add(dims);
    for (const Extent extent : sizes.values) add_to_hash(key, extent);
    const auto [entry, is_new] = sizes_inputs_.try_emplace(key);
    if (is_new) entry->second = add_handover(dtype, dims, std::move(sizes));
    return entry->second;
  }

  size_t sizes_input(ValueId id) {
    assume_fixed(id);
    return sizes_input(graph_.values[id].type.dtype, now(dims_of(id)),
                       std::get<Sizes>(graph_.producer(id)->op));
  }

  ValueId body_sizes(DType dtype, const Dims& dims, std::vector<Extent> values) {
    const size_t input = sizes_input(dtype, dims, {std::move(values)});
    return body_.inputs[input];
  }

  ValueId in_body(ValueId id) {
    assume_fixed(id);
    if (roles_[id] == Role::kSteady || roles_[id] == Role::kCache) return id;
    const auto [entry, is_new] = handed_over_.try_emplace(id);
    if (is_new && roles_[id] == Role::kSizes) {
      entry->second = sizes_input(id);
    } else if (is_new) {
      entry->second = add_handover(graph_.values[id].type.dtype, dims_at_capacity(id), {});
      split_.prologue.outputs.push_back(id);
      split_.prologue_outputs.push_back(entry->second);
    }
    return body_.inputs[entry->second];
  }

  void append_at_run_time(Node& node) {
    if (const auto* concat = std::get_if<Concat>(&node.op)) {
      const int axis = concat->axis;
      const int64_t batch = now(dims_of(node.outputs[0])[0]);
      node.op = WriteRows{axis};
      node.inputs.push_back(body_sizes(
          DType::kI64, {batch}, std::vector<Extent>(static_cast<size_t>(batch), past_length_)));
    }
    node.inputs.push_back(body_sizes(DType::kI64, {2}, {past_length_, length_}));
  }

  void end_ranges_at_length(Node& node) {
    Dims dims = Dims::filled(dims_of(node.outputs[0]).size(), 1);
    if (!std::exchange(std::get<Attention>(node.op).has_ranges, true)) {
      dims[dims.size() - 1] = 2;
      node.inputs.push_back(body_sizes(DType::kI32, dims, {0, length_}));
      return;
    }
    const ValueId ranges = node.inputs.back();
    const auto [entry, is_new] = clamped_ranges_.try_emplace(ranges);
    if (is_new) {
      Elementwise clamp;
      clamp.append({ElementOp::kMinimum, DType::kI32, {0, 1}});
      const ValueId end = body_sizes(DType::kI32, dims, {length_});
      entry->second = add_value(body_, {body_.values[ranges].type, nullptr, -1, true});
      add_node(body_, {clamp, {ranges, end}, {entry->second}, node.label});
    }
    node.inputs.back() = entry->second;
  }

  void make_body() {
    body_ = {graph_.values, {}, graph_.inputs, {}};
    body_arrangement_ = arrangement_;
    for (const auto& [id, view] : cache_views_) body_.values[id].type.dims = view.dims;
    for (const Extension& extension : arrangement_.in_place) {
      const auto view = cache_views_.find(graph_.outputs[extension.output]);
      if (view != cache_views_.end()) body_arrangement_.inputs[extension.input] = view->second;
    }
    const auto is_handed_over = [&](ValueId id) {
      return roles_[id] == Role::kSizes || roles_[id] == Role::kEarly;
    };
    for (const Node* original : nodes_for(graph_.outputs, is_handed_over)) {
      Node node = *original;
      const ValueId result = node.outputs[0];
      const bool appends = is_in_place_[result] && roles_[result] == Role::kCache;
      const bool attends =
          std::holds_alternative<Attention>(node.op) && has_varying_dims(node.inputs[1]);
      for_each_extent(node.op, [&](Extent& extent) { note_formula(extent, fixed_formulas_); });
      for (const ValueId id : node.outputs) assume_fixed(id);
      for (ValueId& id : std::span(node.inputs).subspan(appends ? 1 : 0)) id = in_body(id);
      if (appends) append_at_run_time(node);
      if (attends) end_ranges_at_length(node);
      add_node(body_, std::move(node));
    }
    for (const ValueId id : graph_.outputs) body_.outputs.push_back(in_body(id));
  }

  // ---- The prologue ----

  // One table serves every length, where a constant for each would take quadratic memory.
  Node as_slice_of_table(const Node& iota) {
    const Extent count = dims_of(iota.outputs[0])[0];
    const int64_t room = now(count) + std::max(now(count), capacity_);
    split_.limits.push_back({index_of(count), 0, room});
    const ValueType type{DType::kI64, {room}};
    const ConstantPtr table = make_constant(source_values(engine_.host, Iota{}, type.row_major()));
    return {Slice{{0}, {1}}, {add_value(split_.prologue, {type, table})}, iota.outputs, iota.label};
  }

  void make_prologue() {
    Graph& prologue = split_.prologue;
    if (prologue.outputs.empty()) return;
    prologue.values = graph_.values;
    std::set<ValueId> used(prologue.outputs.begin(), prologue.outputs.end());
    const auto is_sizes = [&](ValueId id) { return roles_[id] == Role::kSizes; };
    for (const Node* node : nodes_for(prologue.outputs, is_sizes)) {
      used.insert(node->inputs.begin(), node->inputs.end());
      const bool counts_up =
          std::holds_alternative<Iota>(node->op) && has_varying_dims(node->outputs[0]);
      add_node(prologue, counts_up ? as_slice_of_table(*node) : *node);
    }
    for (const ValueId id : used) {
      const std::optional<size_t> input = is_sizes(id) ? sizes_input(id) : graph_.input_index(id);
      if (!input) continue;
      prologue.values[id].producer = -1;
      prologue.inputs.push_back(id);
      split_.prologue_inputs.push_back(*input);
    }
    remove_unused_values(prologue);
    std::set<size_t> formulas;
    const auto note = [&](Extent& extent) { note_formula(extent, formulas); };
    for (GraphValue& value : prologue.values) std::ranges::for_each(value.type.dims, note);
    for (Node& node : prologue.nodes) for_each_extent(node.op, note);
    split_.prologue_formulas.assign(formulas.begin(), formulas.end());
  }

  const Graph& graph_;
  const Arrangement& arrangement_;
  const std::span<const int64_t> next_values_;
  const int64_t capacity_;
  const Engine& engine_;

  // Of every cache that grows: before the step, and after it.
  Extent past_length_;
  Extent length_;
  // By value.
  std::vector<Role> roles_;
  std::vector<bool> is_in_place_;
  std::vector<bool> needs_cache_;
  std::map<ValueId, TensorDesc> cache_views_;  // at the capacity

  LengthSplit split_;
  Graph body_;
  Arrangement body_arrangement_;
  std::map<ValueId, size_t> handed_over_;
  std::map<Hash, size_t> sizes_inputs_;
  std::map<ValueId, ValueId> clamped_ranges_;
  std::set<size_t> fixed_formulas_;
  std::set<std::pair<size_t, size_t>> equal_formulas_;
};

}  // namespace

bool LengthSplit::holds_for(std::span<const int64_t> formula_values) const {
  const auto is_kept = [&](const Limit& limit) {
    return formula_values[limit.formula] >= limit.low &&
           formula_values[limit.formula] <= limit.high;
  };
  const auto are_equal = [&](const std::pair<size_t, size_t>& pair) {
    return formula_values[pair.first] == formula_values[pair.second];
  };
  return std::ranges::all_of(limits, is_kept) && std::ranges::all_of(equal_formulas, are_equal);
}

std::optional<SplitGraph> split_by_length(const Graph& graph, const Arrangement& arrangement,
                                          std::span<const int64_t> next_values, int64_t capacity,
                                          const Engine& engine) {
  return LengthSplitter(graph, arrangement, next_values, capacity, engine).run();
}

}  // namespace weft
