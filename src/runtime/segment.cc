#include "src/runtime/segment.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "src/core/error.h"
#include "src/ops/gradient.h"
#include "src/ops/memory_charge.h"

namespace weft {
namespace {

std::string content_of(const Engine& engine, const Tensor& tensor) {
  const Tensor host = row_major_on_host(engine, tensor);
  return {host.data<char>(), static_cast<size_t>(host.desc.bytes())};
}

// Replays calls into a graph, and notes in the segment everything that the result depends on.
class Tracer final : public GraphBuilder {
 public:
  Tracer(Graph& graph, const SegmentRequest& request, const Engine& engine, Segment& segment)
      : GraphBuilder(graph, engine),
        graph_(graph),
        request_(request),
        engine_(engine),
        segment_(segment) {}

  // False, with nothing noted, if the call cannot be part of this segment.
  bool try_call(size_t index) {
    const Call& call = request_.program.calls[index];
    const size_t inputs = segment_.inputs.size();
    const size_t constants = segment_.constants.size();
    const size_t contents = segment_.contents.size();
    std::vector<Value> results;
    try {
      std::vector<Value> operands;
      operands.reserve(call.inputs.size());
      for (const Slot slot : call.inputs) operands.push_back(bind(slot));
      set_label(call.label);
      results = apply_call(*this, call, operands);
    } catch (const NeedsRunTime&) {
      graph_.inputs.resize(inputs);
      segment_.inputs.resize(inputs);
      segment_.constants.resize(constants);
      segment_.contents.resize(contents);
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
    for (size_t index = request_.first_call; index < segment_.end_call; ++index) {
      for (const Slot slot : request_.program.calls[index].outputs) {
        if (slot == kNoSlot || request_.uses.last_reader[slot] < segment_.end_call) continue;
        segment_.results.emplace_back(slot, as_result(bind(slot)));
      }
    }
  }

  Tensor host(const Value& value) override {
    constexpr int64_t kMaxContentBytes = 1024;
    const Slot slot = input_slot_of(value);
    if (slot == kNoSlot) return GraphBuilder::host(value);
    if (!request_.may_read_contents || value.desc().bytes() > kMaxContentBytes)
      throw NeedsRunTime{};
    // A copy, because the caller may keep it as a constant.
    Tensor copy = allocate_host(value.dtype(), value.dims());
    copy_tensor(engine_, request_.slots[slot].tensor, copy);
    segment_.contents.push_back({slot, content_of(engine_, copy)});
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
  // kNoSlot unless the value is an input of the graph. Their ids rise.
  Slot input_slot_of(const Value& value) const {
    const auto input = std::ranges::lower_bound(graph_.inputs, value.id);
    if (value.constant || input == graph_.inputs.end() || *input != value.id) return kNoSlot;
    return segment_.inputs[input - graph_.inputs.begin()].slot;
  }

  // The graph shows neither what earlier segments did nor what the host read, so a gradient would
  // lose those paths in silence.
  std::vector<bool> slots_with_hidden_uses() const {
    std::vector<bool> is_hidden(request_.slots.size());
    for (const Call& call : std::span(request_.program.calls).first(request_.first_call)) {
      for (const Slot slot : call.inputs) {
        if (slot != kNoSlot) is_hidden[slot] = true;
      }
    }
    for (const Segment::KnownContent& content : segment_.contents) is_hidden[content.slot] = true;
    return is_hidden;
  }

  // The slot's value. One that was set before the segment is brought into the graph.
  Value bind(Slot slot) {
    if (slot == kNoSlot) return {};
    if (const auto found = live_.find(slot); found != live_.end()) return found->second;
    const Value& given = request_.slots[slot];
    // A sequence may grow with each step of a loop, and every length would be compiled anew.
    if (given.items) throw NeedsRunTime{};
    if (given.tensor.buffer) {
      segment_.inputs.push_back({slot, given.desc()});
      return live_[slot] = add_input(given.desc());
    }
    if (!request_.uses.is_constant[slot]) segment_.constants.push_back({slot, given.constant});
    return live_[slot] = given;
  }

  Value as_result(const Value& value) {
    if (value.items) {
      return ops::map_items(*this, value, [&](const Value& item) { return as_result(item); });
    }
    if (!value) return value;
    if (value.constant) return Value::of(value.constant);
    const auto [entry, is_new] = output_indices_.emplace(value.id, graph_.outputs.size());
    if (is_new) add_output(value);
    Value result;
    result.id = entry->second;
    return result;
  }

  Graph& graph_;
  const SegmentRequest& request_;
  const Engine& engine_;
  Segment& segment_;
  // Not a list of all slots, which each of a long model's many segments would have to make.
  std::unordered_map<Slot, Value> live_;
  std::map<ValueId, int32_t> output_indices_;
};

}  // namespace

SlotUses::SlotUses(const Program& program)
    : last_reader(static_cast<size_t>(program.slot_count)), is_constant(last_reader.size()) {
  for (size_t index = 0; index < program.calls.size(); ++index) {
    for (const Slot slot : program.calls[index].inputs) {
      if (slot != kNoSlot) last_reader[slot] = index;
    }
  }
  for (const Port& output : program.outputs) last_reader[output.slot] = program.calls.size();
  for (const auto& [slot, constant] : program.constants) is_constant[slot] = true;
}

bool has_gradients(std::span<const Call> calls) {
  return std::ranges::find(calls, ops::kGradientsLabel, &Call::label) != calls.end();
}

bool Segment::matches(const Engine& engine, const std::vector<Value>& slots) const {
  const auto data_matches = [&](const DataInput& input) {
    const Value& value = slots[input.slot];
    return value.tensor.buffer && value.desc().same_elements(input.desc);
  };
  const auto constant_matches = [&](const ConstantInput& input) {
    const Value& value = slots[input.slot];
    return input.constant ? value.constant && value.constant->key == input.constant->key : !value;
  };
  const auto content_matches = [&](const KnownContent& content) {
    return content_of(engine, slots[content.slot].tensor) == content.bytes;
  };
  return std::ranges::all_of(inputs, data_matches) &&
         std::ranges::all_of(constants, constant_matches) &&
         std::ranges::all_of(contents, content_matches);
}

SegmentPtr compile_segment(const SegmentRequest& request, const Engine& engine,
                           const CompileOptions& options, WeightCache& weights) {
  const std::vector<Call>& calls = request.program.calls;
  auto segment = std::make_shared<Segment>();
  Graph graph;
  {
    Tracer tracer(graph, request, engine, *segment);
    size_t& end = segment->end_call = request.first_call;
    while (end < calls.size() && tracer.try_call(end)) ++end;
    segment->is_whole = request.is_top_level && request.first_call == 0 && end == calls.size();
    if (!segment->is_whole && end == request.first_call) return nullptr;
    segment->is_whole ? tracer.output_whole_model() : tracer.output_live_slots();
  }
  segment->executable = compile(std::move(graph), engine, options, weights);
  return segment;
}

}  // namespace weft
