#include "src/onnx/import/graph_importer.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "src/core/parts.h"
#include "src/onnx/import/expansion.h"
#include "src/onnx/import/high_rank.h"
#include "src/onnx/import/rules.h"
#include "src/onnx/import/schedule.h"
#include "src/onnx/import/source_node.h"

namespace weft::onnx {
namespace {

// What all graphs of one model share.
struct ModelState {
  const ModelProto& model;
  TensorStore& tensors;
  CustomOps* custom_ops;
  std::set<std::string> missing_ops;
  std::string first_refusal;  // of something other than an op
  std::map<Hash, std::shared_ptr<const std::any>> origins;
};

// A program that is being built: the model's, or a subgraph's.
struct Frame {
  Program program;
  std::unordered_map<Slot, ConstantPtr> constants;
  std::unordered_map<Slot, Slot> inner_slots;  // by the outer frame's slot
  std::vector<Slot> captures;                  // the outer slots that became inputs
  std::unordered_set<Slot> narrow_integers;
  WeightFinder weights;

  Slot add_constant(ConstantPtr constant, std::string_view name) {
    const Slot slot = program.new_slot();
    if (builds("saving")) weights.add_constant(slot, constant->desc, name);
    constants.emplace(slot, constant);
    if (narrow_integers_of(constant) != nullptr) narrow_integers.insert(slot);
    program.constants.emplace_back(slot, std::move(constant));
    return slot;
  }

  // An outer constant is passed in like any value, since training may replace it.
  Slot capture(const Frame& outer, Slot outer_slot) {
    const auto [entry, is_new] = inner_slots.try_emplace(outer_slot, kNoSlot);
    if (!is_new) return entry->second;
    entry->second = program.new_slot();
    if (builds("saving") && outer.weights.is_known(outer_slot)) weights.add_known(entry->second);
    if (outer.narrow_integers.contains(outer_slot)) narrow_integers.insert(entry->second);
    program.inputs.push_back({.slot = entry->second});
    captures.push_back(outer_slot);
    return entry->second;
  }
};

// Each step that the node becomes gets a copy, so a long name is cut.
std::string label_of(const NodeProto& node) {
  constexpr size_t kMaxNameBytes = 200;
  if (node.is_anonymous) return printable(node.full_op());
  const bool is_named = !node.name.empty() || node.outputs.empty();
  const std::string_view name = is_named ? node.name : node.outputs[0];
  return cat(printable(node.op_type), " ", Quoted{name.substr(0, kMaxNameBytes)},
             name.size() > kMaxNameBytes ? "..." : "");
}

std::unordered_map<std::string_view, const ValueInfoProto*> by_name(
    std::span<const ValueInfoProto> infos) {
  std::unordered_map<std::string_view, const ValueInfoProto*> found;
  for (const ValueInfoProto& info : infos) found.emplace(info.name, &info);
  return found;
}

// Checks the number of inputs, and pads the list to the rule's.
void fit_inputs(const FoundRule& found, std::vector<Slot>& inputs) {
  const Rule& rule = *found.rule;
  if (rule.max_inputs != kMany) {
    while (!inputs.empty() && inputs.back() == kNoSlot) inputs.pop_back();
    if (inputs.size() > rule.max_inputs) {
      bad_model("it has ", inputs.size(), " inputs, but takes at most ", rule.max_inputs);
    }
    inputs.resize(rule.max_inputs, kNoSlot);
  }
  const bool needs_all = rule.max_inputs == kMany && found.takes != Takes::kAnything;
  const size_t required = std::max<size_t>(rule.min_inputs, needs_all ? inputs.size() : 0);
  for (size_t i = 0; i < required; ++i) {
    if (i >= inputs.size() || inputs[i] == kNoSlot) bad_model("input ", i, " is missing");
  }
}

// Keeps sequences, empty optionals and high ranks away from a rule that is written for tensors.
ReplayFn for_tensors_only(ReplayFn replay, const Rule& rule, bool broadcasts) {
  const size_t required = rule.max_inputs == kMany ? SIZE_MAX : rule.min_inputs;
  return [replay = std::move(replay), required, broadcasts](Builder& b, Inputs in, Outputs out) {
    const bool merges =
        builds("high_ranks") && broadcasts && std::ranges::any_of(in, has_high_rank);
    for (size_t i = 0; i < in.size(); ++i) {
      if (merges && has_high_rank(in[i])) continue;
      if (in[i] || i < required) require_tensor(in[i], "each input");
    }
    merges ? replay_merged(replay, b, in, out) : replay(b, in, out);
  };
}

ReplayFn import_custom(const CustomOps::Rule& rule, Node& node) {
  return [replay = rule(node.all_attributes())](Builder& b, Inputs in, Outputs out) {
    for (const Value& input : in) {
      if (input) require_tensor(input, "each input");
    }
    replay(b, in, out);
  };
}

// Nothing if an attribute is a tensor or a graph.
std::optional<Hash> key_of(const SourceNode& source, std::span<const BoundAttribute> attributes) {
  Hash key;
  key.add(source.op_type).add(source.domain).add(source.opset).add(source.input_count);
  for (const bool is_named : source.named) key.add(is_named ? 1 : 0);
  for (const auto& [name, value, is_consumed] : attributes) {
    if (value->tensor || value->graph) return std::nullopt;
    key.add(name).add(value->ints);
    key.add_bytes(value->floats.data(), value->floats.size() * sizeof(float));
    for (const std::string& text : value->strings) key.add(text);
  }
  return key;
}

// The names of one graph, or of one call of a function.
class Scope final : public Surroundings {
 public:
  Scope(ModelState& state, Frame& frame)
      : state_(state), frame_(frame), opset_(default_opset(state.model.opsets, kNewestOpset)) {}
  // A scope inside `parent`, which it does not see yet.
  Scope(const Scope& parent, Frame& frame)
      : state_(parent.state_), frame_(frame), opset_(parent.opset_), depth_(parent.depth_ + 1) {}

  void import_inputs(const GraphProto& graph);
  void feed_initializers(const GraphProto& graph, std::span<const std::string> names);
  void import_outputs(const GraphProto& graph, std::span<const ValueInfoProto> outputs);

  TensorStore& tensors() override { return state_.tensors; }
  Subgraph import_subgraph(const GraphProto& graph, std::vector<Slot>& inputs) override;
  void mark(Slot slot, Role role) override { frame_.weights.mark(slot, role); }

 private:
  using Arguments = std::unordered_map<std::string_view, const AttributeProto*>;

  static int64_t default_opset(const Opsets& opsets, int64_t fallback) {
    const auto found = opsets.find("");
    return found == opsets.end() ? fallback : found->second;
  }

  // Only the model's own graph has names that are unique, as a weight's must be.
  Slot add_constant(ConstantPtr constant, std::string_view name) {
    return frame_.add_constant(std::move(constant), depth_ == 0 ? name : "");
  }
  Slot result_without_call(const Node& node, std::string_view name);
  Port port_of(const ValueInfoProto& info, Slot slot) const;
  void add_input(const ValueInfoProto& input);
  void define(std::string_view name, Slot slot);
  void list_value(std::string_view name, Slot slot, bool is_weight);
  Slot look_up(std::string_view name);
  std::vector<Slot> inputs_of(const NodeProto& proto);
  std::vector<BoundAttribute> attributes_of(const NodeProto& proto) const;

  void import_nodes(std::span<const NodeProto> nodes, std::span<const std::string_view> results);
  void import_node(const NodeProto& proto, const std::vector<bool>& wanted);
  void apply_rule(const FoundRule& found, FunctionRef<ReplayFn(Node&)> import,
                  const NodeProto& proto, std::vector<bool> wanted);
  std::shared_ptr<const std::any> origin_of(const NodeProto& proto, size_t input_count,
                                            size_t output_count);
  void inline_function(const FunctionProto& function, const NodeProto& proto,
                       const std::vector<bool>& wanted);
  void define_placeholders(const NodeProto& proto);

  ModelState& state_;
  Frame& frame_;
  int64_t opset_;
  int depth_ = 0;
  Scope* outer_ = nullptr;                // of a subgraph
  const Arguments* arguments_ = nullptr;  // of the enclosing function call
  std::unordered_map<std::string_view, Slot> slots_;
  std::unordered_map<std::string_view, const TensorProto*> initializers_;
  std::map<const GraphProto*, Subgraph> subgraphs_;  // as each was last imported
};

Port Scope::port_of(const ValueInfoProto& info, Slot slot) const {
  Port port{info.name, slot, find_dtype(info.data_type)};
  // A subgraph may pass a high rank on; the model itself may not.
  if (info.dims && (depth_ == 0 || info.dims->size() <= kMaxRank)) {
    port.dims = Dims(*info.dims);
    port.dim_names = info.dim_names;
  }
  return port;
}

void Scope::define(std::string_view name, Slot slot) {
  if (initializers_.contains(name) || !slots_.emplace(name, slot).second) {
    bad_model("the value ", Quoted{name}, " is defined twice");
  }
}

void Scope::list_value(std::string_view name, Slot slot, bool is_weight) {
  if (depth_ > 0) return;
  const auto found = frame_.constants.find(slot);
  frame_.program.values.push_back(
      {std::string(name), found != frame_.constants.end() ? found->second : nullptr, is_weight});
}

Slot Scope::look_up(std::string_view name) {
  if (const auto known = slots_.find(name); known != slots_.end()) return known->second;
  if (const auto stored = initializers_.find(name); stored != initializers_.end()) {
    const Slot slot = add_constant(state_.tensors.initializer(*stored->second), name);
    slots_.emplace(name, slot);
    list_value(name, slot, true);
    return slot;
  }
  if (outer_ == nullptr) bad_model("the graph has no value named ", Quoted{name});
  const Slot outer_slot = outer_->look_up(name);
  return outer_slot == kNoSlot ? kNoSlot : frame_.capture(outer_->frame_, outer_slot);
}

std::vector<Slot> Scope::inputs_of(const NodeProto& proto) {
  std::vector<Slot> inputs;
  inputs.reserve(proto.inputs.size());
  for (const std::string& name : proto.inputs) {
    inputs.push_back(name.empty() ? kNoSlot : look_up(name));
  }
  return inputs;
}

std::vector<BoundAttribute> Scope::attributes_of(const NodeProto& proto) const {
  std::vector<BoundAttribute> attributes;
  for (const AttributeProto& attribute : proto.attributes) {
    if (attribute.reference.empty()) {
      attributes.push_back({attribute.name, &attribute});
      continue;
    }
    if (arguments_ == nullptr) {
      bad_model("the attribute ", Quoted{attribute.name}, " is a reference outside a function");
    }
    const auto given = arguments_->find(attribute.reference);
    if (given == arguments_->end() || given->second == nullptr) continue;
    attributes.push_back({attribute.name, given->second});
  }
  return attributes;
}

void Scope::add_input(const ValueInfoProto& input) {
  const Slot slot = frame_.program.new_slot();
  define(input.name, slot);
  frame_.program.inputs.push_back(port_of(input, slot));
}

void Scope::import_inputs(const GraphProto& graph) {
  for (const TensorProto& initializer : graph.initializers) {
    initializers_[initializer.name] = &initializer;
  }
  // Some converters write a weight as a Constant too, which then counts as its last initializer.
  std::unordered_set<std::string_view> constants;
  for (const NodeProto& node : graph.nodes) {
    if (node.op_type != "Constant" || !node.domain.empty() || node.outputs.empty()) continue;
    initializers_.erase(node.outputs[0]);
    if (depth_ == 0) constants.insert(node.outputs[0]);
  }
  for (const ValueInfoProto& input : graph.inputs) {
    // Old exporters list the weights as inputs too.
    if (!initializers_.contains(input.name) && !constants.contains(input.name)) add_input(input);
  }
}

// One that the graph lists as an input is declared there. Any other keeps its dtype and shape.
void Scope::feed_initializers(const GraphProto& graph, std::span<const std::string> names) {
  if (names.empty()) return;
  const auto declared = by_name(graph.inputs);
  for (const std::string& name : names) {
    const auto stored = initializers_.extract(name);
    if (!stored) {
      invalid("fed_initializers: ", Quoted{name},
              slots_.contains(name) ? " is an input already" : " is no initializer of the graph");
    }
    const TensorProto& tensor = *stored.mapped();
    if (const auto input = declared.find(name); input != declared.end()) {
      add_input(*input->second);
    } else {
      const Slot slot = frame_.program.new_slot();
      define(tensor.name, slot);
      frame_.program.inputs.push_back({name, slot, to_dtype(tensor.data_type), Dims(tensor.dims)});
    }
  }
}

void Scope::import_outputs(const GraphProto& graph, std::span<const ValueInfoProto> outputs) {
  std::vector<std::string_view> names;
  for (const ValueInfoProto& output : outputs) names.emplace_back(output.name);
  import_nodes(graph.nodes, names);
  for (const ValueInfoProto& output : outputs) {
    const Slot slot = look_up(output.name);
    if (slot == kNoSlot) bad_model("the output ", Quoted{output.name}, " is never set");
    frame_.program.outputs.push_back(port_of(output, slot));
  }
}

Subgraph Scope::import_subgraph(const GraphProto& graph, std::vector<Slot>& inputs) {
  require_part("subgraphs");
  Frame frame;
  Scope inner(*this, frame);
  inner.outer_ = this;
  inner.arguments_ = arguments_;
  inner.import_inputs(graph);
  inner.import_outputs(graph, graph.outputs);
  if (builds("saving")) frame_.weights.add_subgraph(frame.weights, frame.inner_slots);
  const size_t first_capture = inputs.size();
  inputs.insert(inputs.end(), frame.captures.begin(), frame.captures.end());
  return subgraphs_[&graph] = {std::make_shared<const Program>(std::move(frame.program)),
                               first_capture, frame.captures.size()};
}

void Scope::import_nodes(std::span<const NodeProto> nodes,
                         std::span<const std::string_view> results) {
  const Schedule schedule = schedule_nodes(nodes, results);
  std::vector<bool> wanted;
  for (const NodeProto* node : schedule.nodes) {
    wanted.clear();
    for (const std::string& name : node->outputs) {
      wanted.push_back(schedule.read_names.contains(name));
    }
    try {
      import_node(*node, wanted);
      for (size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i]) list_value(node->outputs[i], slots_[node->outputs[i]], false);
      }
    } catch (const Error& error) {
      const std::string message = cat(label_of(*node), ": ", error.what());
      if (error.code() != Code::kUnsupported) fail(error.code(), message);
      // Carry on, to find every missing op.
      if (state_.first_refusal.empty()) state_.first_refusal = message;
      define_placeholders(*node);
    }
  }
}

void Scope::define_placeholders(const NodeProto& proto) {
  for (const std::string& name : proto.outputs) slots_[name] = frame_.program.new_slot();
}

void Scope::import_node(const NodeProto& proto, const std::vector<bool>& wanted) {
  std::string name = proto.full_op();
  if (const CustomOps::Rule* custom =
          builds("custom") && state_.custom_ops ? state_.custom_ops->find(name) : nullptr) {
    static constexpr Rule kAnyOperands{"", 1, 0, kMany, kMany, nullptr};
    const auto import = [&](Node& node) { return import_custom(*custom, node); };
    return apply_rule({&kAnyOperands, Takes::kAnything}, import, proto, wanted);
  }
  if (const FunctionProto* function = state_.model.function_of(proto)) {
    require_part("local_functions");
    return inline_function(*function, proto, wanted);
  }
  const FoundRule found = find_rule(name);
  if (found.rule != nullptr && opset_ >= found.rule->first_opset) {
    if (opset_ > kNewestOpset) {
      fail(Code::kUnsupported, "opset ", opset_, " is newer than the newest known, ", kNewestOpset);
    }
    return apply_rule(found, [&](Node& node) { return found.rule->import(node); }, proto, wanted);
  }
  if (found.rule != nullptr) {
    name += cat(" (it starts at opset ", found.rule->first_opset, ", not ", opset_, ")");
  }
  state_.missing_ops.insert(printable(name));
  define_placeholders(proto);
}

void Scope::apply_rule(const FoundRule& found, FunctionRef<ReplayFn(Node&)> import,
                       const NodeProto& proto, std::vector<bool> wanted) {
  const Rule& rule = *found.rule;
  while (rule.max_outputs != kMany && proto.outputs[wanted.size() - 1].empty()) wanted.pop_back();
  std::vector<Slot> inputs = inputs_of(proto);
  fit_inputs(found, inputs);
  // To any other op they would look like 8-bit integers.
  const auto is_narrow = [&](Slot slot) { return frame_.narrow_integers.contains(slot); };
  if (std::ranges::any_of(inputs, is_narrow) && proto.op_type != "DequantizeLinear" &&
      proto.op_type != "GatherBlockQuantized") {
    fail(Code::kUnsupported,
         "only DequantizeLinear and GatherBlockQuantized can read 4-bit and 2-bit integers");
  }
  const size_t input_count = std::min(inputs.size(), proto.inputs.size());
  const size_t output_count = rule.max_outputs == kMany ? wanted.size() : rule.max_outputs;
  if (wanted.size() > output_count) {
    bad_model("it has ", wanted.size(), " outputs, but gives at most ", output_count);
  }

  Node node(*this, opset_, attributes_of(proto), std::move(inputs), wanted);
  if (opset_ < 6) node.ignore("consumed_inputs");  // a hint about reusing memory
  ReplayFn replay = import(node);
  node.check_all_consumed();
  if (!replay) return define(proto.outputs[0], result_without_call(node, proto.outputs[0]));

  std::vector<Slot> outputs(output_count, kNoSlot);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (!wanted[i]) continue;
    outputs[i] = frame_.program.new_slot();
    define(proto.outputs[i], outputs[i]);
  }
  if (found.takes != Takes::kAnything) {
    const bool broadcasts = found.takes == Takes::kElements && opset_ >= 7;  // as numpy does
    replay = for_tensors_only(std::move(replay), rule, broadcasts);
  }
  frame_.program.calls.push_back(
      {label_of(proto), std::move(replay), node.inputs(), std::move(outputs), true,
       builds("saving") ? origin_of(proto, input_count, wanted.size()) : nullptr});
  if (!builds("saving")) return;  // nor training, then
  const Call& call = frame_.program.calls.back();
  node.is_shape_only() ? frame_.weights.add_known(call.outputs[0])
                       : frame_.weights.add_call(call, proto.op_type);
}

std::shared_ptr<const std::any> Scope::origin_of(const NodeProto& proto, size_t input_count,
                                                 size_t output_count) {
  SourceNode source{proto.op_type, proto.domain, opset_, input_count};
  source.is_custom =
      state_.custom_ops != nullptr && state_.custom_ops->find(proto.full_op()) != nullptr;
  if (!proto.domain.empty()) {
    const auto found = state_.model.opsets.find(proto.domain);
    source.opset = found != state_.model.opsets.end() ? found->second : 1;
  }
  for (size_t i = 0; i < output_count; ++i) source.named.push_back(!proto.outputs[i].empty());
  const std::vector<BoundAttribute> attributes = attributes_of(proto);
  const std::optional<Hash> key = key_of(source, attributes);
  std::shared_ptr<const std::any> unshared;
  std::shared_ptr<const std::any>& origin = key ? state_.origins[*key] : unshared;
  if (origin) return origin;
  for (const auto& [name, value, is_consumed] : attributes) {
    SourceNode::Attribute& kept = source.attributes.emplace_back();
    kept.proto = {std::string(name), "", value->type, value->ints, value->floats, value->strings};
    if (value->tensor) kept.tensor = state_.tensors.constant(*value->tensor);
    if (value->graph) kept.graph = subgraphs_[value->graph.get()];
  }
  return origin = std::make_shared<const std::any>(std::move(source));
}

Slot Scope::result_without_call(const Node& node, std::string_view name) {
  if (node.constant_result()) return add_constant(node.constant_result(), name);
  // PyTorch stores equal parameters once, and names the others by Identity. They train apart.
  const Slot input = node.inputs()[0];
  const auto constant = frame_.constants.find(input);
  const bool is_alias = depth_ > 0 || constant == frame_.constants.end();
  return is_alias ? input : add_constant(constant->second, name);
}

void Scope::inline_function(const FunctionProto& function, const NodeProto& proto,
                            const std::vector<bool>& wanted) {
  if (proto.inputs.size() > function.inputs.size() || wanted.size() > function.outputs.size()) {
    bad_model("it has more inputs or outputs than its function");
  }
  Arguments arguments;
  for (const std::string& name : function.attribute_names) arguments[name] = nullptr;
  for (const AttributeProto& given : function.default_attributes) arguments[given.name] = &given;
  for (const BoundAttribute& given : attributes_of(proto)) {
    if (!arguments.contains(given.name)) {
      bad_model("its function has no attribute ", Quoted{given.name});
    }
    if (given.value->graph && !given.value->graph->outer_names.empty()) {
      fail(Code::kUnsupported, "a graph that is passed to a function cannot read outer values");
    }
    arguments[given.name] = given.value;
  }

  Scope body(*this, frame_);
  body.opset_ = default_opset(function.opsets, opset_);
  body.arguments_ = &arguments;
  std::vector<Slot> inputs = inputs_of(proto);
  inputs.resize(function.inputs.size(), kNoSlot);
  for (size_t i = 0; i < inputs.size(); ++i) body.define(function.inputs[i], inputs[i]);
  std::vector<std::string_view> results;
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) results.emplace_back(function.outputs[i]);
  }
  body.import_nodes(function.nodes, results);
  for (size_t i = 0; i < wanted.size(); ++i) {
    if (wanted[i]) define(proto.outputs[i], body.look_up(function.outputs[i]));
  }
}

// Only tensors of weft's dtypes cross the API.
void check_ports(std::span<const ValueInfoProto> infos, std::span<const Port> ports,
                 const char* role) {
  std::unordered_set<std::string_view> names;
  for (const Port& port : ports) names.insert(port.name);
  for (const ValueInfoProto& info : infos) {
    if (!names.contains(info.name)) continue;
    try {
      if (info.container != nullptr) {
        fail(Code::kUnsupported, "it is ", info.container, ", but only tensors are supported");
      }
      if (info.data_type != 0) to_dtype(info.data_type);
    } catch (const Error& error) {
      fail(error.code(), role, " ", Quoted{info.name}, ": ", error.what());
    }
  }
}

void report_refusals(const ModelState& state) {
  std::string ops;
  for (const std::string& op : state.missing_ops) ops += cat(ops.empty() ? "" : ", ", op);
  if (!state.missing_ops.empty()) {
    fail(Code::kUnsupported,
         state.missing_ops.size() == 1 ? "unsupported op: " : "unsupported ops: ", ops,
         kIsTrimmed ? "; this build has only the ops of the option -Dmodels" : "",
         state.first_refusal.empty() ? "" : "; also ", state.first_refusal);
  }
  if (!state.first_refusal.empty()) fail(Code::kUnsupported, state.first_refusal);
}

// Beside the initializers, those that Constant nodes hold.
void mark_weights(Program& program) {
  std::unordered_set<std::string_view> names;
  for (const Weight& weight : program.weights) {
    if (weight.kind != WeightKind::kSetting) names.insert(weight.name);
  }
  for (NamedValue& value : program.values) value.is_weight |= names.contains(value.name);
}

std::vector<ValueInfoProto> choose_outputs(const GraphProto& graph,
                                           std::span<const std::string> names) {
  if (names.empty()) {
    if (graph.outputs.empty()) bad_model("the graph has no outputs");
    return graph.outputs;
  }
  std::unordered_set<std::string_view> known;
  for (const ValueInfoProto& input : graph.inputs) known.insert(input.name);
  for (const TensorProto& initializer : graph.initializers) known.insert(initializer.name);
  for (const NodeProto& node : graph.nodes) known.insert(node.outputs.begin(), node.outputs.end());
  const auto own_outputs = by_name(graph.outputs);
  std::vector<ValueInfoProto> outputs;
  for (const std::string& name : names) {
    if (name.empty() || !known.contains(name))
      invalid("the graph has no value named ", Quoted{name});
    const auto declared = own_outputs.find(name);
    outputs.push_back(declared != own_outputs.end() ? *declared->second : ValueInfoProto{name});
  }
  return outputs;
}

}  // namespace

Program import_graph(const ModelProto& model, TensorStore& tensors, const ImportOptions& options) {
  check_expansion(model);
  const std::vector<ValueInfoProto> outputs = choose_outputs(model.graph, options.output_names);
  ModelState state{model, tensors, options.custom_ops};
  Frame frame;
  Scope scope(state, frame);
  scope.import_inputs(model.graph);
  scope.feed_initializers(model.graph, options.fed_initializers);
  scope.import_outputs(model.graph, outputs);
  report_refusals(state);
  check_ports(model.graph.inputs, frame.program.inputs, "input");
  check_ports(outputs, frame.program.outputs, "output");
  frame.program.metadata = model.metadata;
  if (builds("saving")) frame.program.weights = frame.weights.weights();
  mark_weights(frame.program);
  remove_unused_calls(frame.program);
  return std::move(frame.program);
}

}  // namespace weft::onnx
