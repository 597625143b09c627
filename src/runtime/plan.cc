#include "src/runtime/plan.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "src/core/error.h"
#include "src/ops/gradient.h"
#include "src/ops/memory_charge.h"

namespace weft {
namespace {

std::string_view bytes_of(const Tensor& row_major) {
  return {row_major.data<char>(), static_cast<size_t>(row_major.desc.bytes())};
}

// Replays calls into a plan's graph, and notes everything that the result depends on.
class Tracer final : public GraphBuilder {
 public:
  Tracer(Plan& plan, const PlanRequest& request, const Engine& engine)
      : GraphBuilder(plan.graph, engine),
        graph_(plan.graph),
        request_(request),
        engine_(engine),
        plan_(plan) {
    if (!request.starts_model) return;
    for (const Port& port : request.program.inputs) ports_[port.slot] = &port;
  }

  // False, with nothing noted, if the call cannot be part of this plan.
  bool try_call(size_t index) {
    const Call& call = request_.program.calls[index];
    const size_t inputs = plan_.inputs.size();
    const size_t constants = plan_.constants.size();
    const size_t contents = plan_.contents.size();
    std::vector<Value> results;
    try {
      std::vector<Value> operands;
      operands.reserve(call.inputs.size());
      for (const Slot slot : call.inputs) operands.push_back(bind(slot));
      set_label(call.label);
      results = apply_call(*this, call, operands);
    } catch (const NeedsRunTime&) {
      graph_.inputs.resize(inputs);
      plan_.inputs.resize(inputs);
      plan_.constants.resize(constants);
      plan_.contents.resize(contents);
      return false;
    }
    for (const Slot slot : call.inputs) {
      if (slot != kNoSlot && request_.uses.last_reader[slot] == index) live_.erase(slot);
    }
    for (size_t i = 0; i < results.size(); ++i) {
      if (call.outputs[i] != kNoSlot) live_[call.outputs[i]] = std::move(results[i]);
    }
    return true;
  }

  void output_whole_model() {
    for (const Port& port : request_.program.outputs) {
      const Value value = bind(port.slot);
      require_tensor_output(port, value);
      add_output(value);
    }
  }

  void output_live_slots() {
    for (size_t index = request_.first_call; index < plan_.end_call; ++index) {
      for (const Slot slot : request_.program.calls[index].outputs) {
        if (slot == kNoSlot || request_.uses.last_reader[slot] < plan_.end_call) continue;
        const Value value = bind(slot);
        if (const Sizes* sizes = sizes_of(value)) {
          plan_.sizes_results.push_back({slot, value.type(), *sizes});
        } else {
          plan_.results.emplace_back(slot, as_result(value));
        }
      }
    }
  }

  Tensor host(const Value& value) override {
    constexpr int64_t kMaxContentBytes = 1024;
    const Slot slot = input_slot_of(value);
    if (slot == kNoSlot) return GraphBuilder::host(value);
    if (!request_.may_read_contents || value.type().bytes() > kMaxContentBytes)
      throw NeedsRunTime{};
    // A copy, because the caller may keep it as a constant.
    Tensor copy = allocate_host(value.dtype(), value.dims());
    copy_tensor(engine_, request_.slots(slot).tensor, copy);
    plan_.contents.push_back({slot, std::string(bytes_of(copy))});
    return copy;
  }

  std::vector<Value> gradients(const Value& y, std::span<const Value> xs) override {
    const std::vector<bool> is_hidden = slots_with_hidden_uses();
    for (const Value& x : xs) {
      const Slot slot = input_slot_of(x);
      if (slot != kNoSlot && is_hidden[slot]) return Builder::gradients(y, xs);
    }
    return GraphBuilder::gradients(y, xs);
  }

 private:
  // kNoSlot unless the value is an input of the graph.
  Slot input_slot_of(const Value& value) const {
    const std::optional<size_t> input = graph_.input_index(value.id);
    return input && !value.constant ? plan_.inputs[*input] : kNoSlot;
  }

  // The graph shows neither what earlier plans did nor what the host read, so a gradient would
  // lose those paths in silence.
  std::vector<bool> slots_with_hidden_uses() const {
    std::vector<bool> is_hidden(request_.uses.constants.size());
    for (const Call& call : std::span(request_.program.calls).first(request_.first_call)) {
      for (const Slot slot : call.inputs) {
        if (slot != kNoSlot) is_hidden[slot] = true;
      }
    }
    for (const Plan::KnownContent& content : plan_.contents) is_hidden[content.slot] = true;
    return is_hidden;
  }

  // The slot's value. One that was set before the first call is brought into the graph.
  Value bind(Slot slot) {
    if (slot == kNoSlot) return {};
    if (const auto found = live_.find(slot); found != live_.end()) return found->second;
    if (const ConstantPtr& constant = request_.uses.constants[slot]) return Value::of(constant);
    const Value& given = request_.slots(slot);
    // A sequence may grow with each step of a loop, and every length would be compiled anew.
    if (given.items) throw NeedsRunTime{};
    if (given.tensor.buffer) {
      plan_.inputs.push_back(slot);
      return live_[slot] = add_input(type_of_input(slot, given.type()));
    }
    plan_.constants.push_back({slot, given.constant});
    return live_[slot] = given;
  }

  // Gives the dynamic axes formulas. Those of one name share theirs, while their extents agree.
  ValueType type_of_input(Slot slot, ValueType type) {
    const auto found = ports_.find(slot);
    for (int axis = 0; found != ports_.end() && axis < type.rank(); ++axis) {
      const Port& port = *found->second;
      if (port.dims && (*port.dims)[axis] >= 0) continue;
      Extent& extent = type.dims[axis];
      plan_.dimensions.push_back({slot, axis});
      extent = plan_.formulas.add_dimension(extent);
      if (port.dim_names.empty() || port.dim_names[axis].empty()) continue;
      const Extent first = named_.try_emplace(port.dim_names[axis], extent).first->second;
      if (extent == first) extent = first;
    }
    return type;
  }

  Value as_result(const Value& value) {
    if (value.items) {
      return ops::map_items(*this, value, [&](const Value& item) { return as_result(item); });
    }
    if (!value) return value;
    if (value.constant) return Value::of(value.constant);
    // Later calls may need it as a shape or a scale, which data would make them wait for.
    constexpr int64_t kMaxKnownCount = 8;
    if (!graph_.values[value.id].needs_data && is_fixed(value.dims()) &&
        value.count() <= kMaxKnownCount) {
      return constant(host(value));
    }
    const auto [entry, is_new] = output_indices_.emplace(value.id, graph_.outputs.size());
    if (is_new) add_output(value);
    Value result;
    result.id = entry->second;
    return result;
  }

  Graph& graph_;
  const PlanRequest& request_;
  const Engine& engine_;
  Plan& plan_;
  // Not a list of all slots, which each of a long model's many plans would have to make.
  std::unordered_map<Slot, Value> live_;
  std::map<ValueId, int32_t> output_indices_;
  std::unordered_map<Slot, const Port*> ports_;
  std::map<std::string_view, Extent> named_;
};

// How often a graph does each kind of arithmetic, by name.
std::multiset<std::string> arithmetic_of(const Graph& graph) {
  std::multiset<std::string> kinds;
  for (const Node& node : graph.nodes) {
    if (const auto* program = std::get_if<Elementwise>(&node.op)) {
      for (const Instruction& step : program->instructions()) kinds.insert(info_of(step.op).name);
    } else if (!is_source(node.op) && !is_view(node.op) && !is_movement(node.op)) {
      kinds.insert(name_of(node.op));
    }
  }
  return kinds;
}

// A product's algorithm depends on which operands are constants, and on the ops around it.
bool has_products_or_halves(const Graph& graph) {
  const auto is_product = [](const Node& node) {
    return is_in(node.op, Family<MatMul, Conv, Attention>());
  };
  const auto holds_halves = [](const GraphValue& value) { return is_half(value.type.dtype); };
  return std::ranges::any_of(graph.nodes, is_product) ||
         std::ranges::any_of(graph.values, holds_halves);
}

}  // namespace

SlotUses::SlotUses(const Program& program)
    : last_reader(static_cast<size_t>(program.slot_count)), constants(last_reader.size()) {
  for (size_t index = 0; index < program.calls.size(); ++index) {
    for (const Slot slot : program.calls[index].inputs) {
      if (slot != kNoSlot) last_reader[slot] = index;
    }
  }
  for (const Port& output : program.outputs) last_reader[output.slot] = program.calls.size();
  for (const auto& [slot, constant] : program.constants) constants[slot] = constant;
}

bool has_gradients(std::span<const Call> calls) {
  return std::ranges::find(calls, ops::kGradientsLabel, &Call::label) != calls.end();
}

bool Outline::constants_match(SlotValues slots) const {
  return std::ranges::all_of(constants, [&](const ConstantInput& input) {
    const Value& value = slots(input.slot);
    return input.constant ? value.constant && value.constant->key == input.constant->key : !value;
  });
}

bool Outline::contents_match(const Engine& engine, SlotTensors slots) const {
  return std::ranges::all_of(contents, [&](const KnownContent& content) {
    return bytes_of(row_major_on_host(engine, slots(content.slot))) == content.bytes;
  });
}

bool Plan::admits_shapes(SlotTensors slots, std::vector<int64_t>& formula_values) const {
  bool has_axes = true;
  const auto dimension = [&](size_t index) -> int64_t {
    const auto& [slot, axis] = dimensions[index];
    const Dims& dims = slots(slot).dims();
    has_axes &= axis < dims.size();
    return has_axes ? dims[axis] : 0;
  };
  if (!formula_table.evaluate(dimension, formula_values) || !has_axes) return false;
  const auto agrees = [&](Extent planned, int64_t given) {
    return Formulas::value_of(planned, formula_values) == given;
  };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& given = slots(inputs[i]);
    const ValueType& planned = graph.values[graph.inputs[i]].type;
    if (!given.buffer || given.dtype() != planned.dtype ||
        !std::ranges::equal(planned.dims, given.dims(), agrees)) {
      return false;
    }
  }
  return true;
}

std::shared_ptr<Plan> make_plan(const PlanRequest& request, const Engine& engine,
                                const CompileOptions& options, WeightCache& weights) {
  const std::vector<Call>& calls = request.program.calls;
  auto plan = std::make_shared<Plan>();
  {
    Tracer tracer(*plan, request, engine);
    size_t& end = plan->end_call = request.first_call;
    while (end < calls.size() && tracer.try_call(end)) ++end;
    plan->is_whole = request.starts_model && end == calls.size();
    if (!plan->is_whole && end == request.first_call) return nullptr;
    plan->is_whole ? tracer.output_whole_model() : tracer.output_live_slots();
  }
  Graph& graph = plan->graph;
  const bool may_be_eager = !request.starts_model && !has_products_or_halves(graph);
  const auto written = may_be_eager ? arithmetic_of(graph) : std::multiset<std::string>();
  graph = optimize(std::move(graph), engine, options, weights);
  // Elsewhere the passes change rounding only by putting in other kinds of arithmetic.
  plan->rounds_like_eager = may_be_eager && std::ranges::includes(written, arithmetic_of(graph));
  remove_unused_values(graph);
  if (plan->is_whole) plan->extensions = find_extensions(graph);
  plan->formula_table = FormulaTable(plan->formulas);
  return plan;
}

}  // namespace weft
