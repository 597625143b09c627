#include "src/runtime/segment.h"

#include "src/core/parts.h"

#include <algorithm>
#include <map>

#include "src/exec/eager.h"

namespace weft {
namespace {

// The values that the formulas will have at the next step, if the plan holds there too: each cache
// has the length that this step gives it, and the mask has as many more columns as rows are
// written.
std::optional<std::vector<int64_t>> values_one_step_on(const Plan& plan,
                                                       const Arrangement& arrangement,
                                                       const BindRequest& request) {
  const Graph& graph = plan.graph;
  const auto extent_of = [&](ValueId id, int axis) {
    return Formulas::value_of(graph.values[id].type.dims[axis], arrangement.formula_values);
  };
  std::map<std::pair<Slot, int>, int64_t> grown;
  int64_t new_rows = 0;
  for (const auto& [output, input, axis] : arrangement.in_place) {
    const Node* node = graph.producer(graph.outputs[output]);
    if (node == nullptr) continue;
    grown[{plan.inputs[input], axis}] = extent_of(graph.outputs[output], axis);
    new_rows = extent_of(node->inputs.size() > 1 ? node->inputs[1] : node->inputs[0], axis);
  }
  std::vector<int64_t> extents;
  for (const auto& [slot, axis] : plan.dimensions) {
    const Dims& dims = request.slots(slot).tensor.dims();
    const bool widens = slot == request.own_mask && axis == dims.size() - 1;
    const auto found = grown.find({slot, axis});
    extents.push_back(found != grown.end() ? found->second : dims[axis] + (widens ? new_rows : 0));
  }
  std::optional<std::vector<int64_t>> values = plan.formulas.evaluate(extents);
  return values != arrangement.formula_values ? values : std::nullopt;
}

}  // namespace

bool Segment::matches(const Engine& engine, SlotTensors slots, MakeRoom make_room,
                      std::vector<int64_t>& formula_values) const {
  const auto has_shape = [&](Slot slot, const TensorDesc& desc) {
    const Tensor& given = slots(slot);
    return given.buffer && given.dtype() == desc.dtype && given.dims() == desc.dims;
  };
  const bool has_shapes = stepping ? stepping->plan->admits_shapes(slots, formula_values) &&
                                         stepping->split.holds_for(formula_values)
                                   : std::ranges::equal(inputs, input_descs, has_shape);
  if (!has_shapes || !contents_match(engine, slots)) return false;
  for (const Growth& growth : growths) {
    const int64_t rows = Formulas::value_of(growth.extent, formula_values);
    if (make_room(growth, rows).has_value() != growth.is_in_place) return false;
    // An input's own strides may say nothing about where its next rows go.
    const Dims& strides = input_descs[growth.input_index].strides;
    if (growth.is_in_place && slots(growth.input).desc.strides != strides) return false;
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    // But for a cache, only the prologue reads such an input.
    if (stepping && stepping->split.input_varies[i]) continue;
    if (!slots(inputs[i]).desc.same_elements(input_descs[i])) return false;
  }
  return true;
}

SegmentPtr bind_plan(const std::shared_ptr<const Plan>& plan, Graph* spare_graph,
                     std::vector<int64_t> formula_values, const BindRequest& request) {
  const Engine& engine = request.engine;
  auto segment = std::make_shared<Segment>(Segment{*plan, {}, {}, {}, {}});
  Arrangement arrangement{std::move(formula_values), {}, {}, {}};
  const auto put_in = [&](Extent& extent) {
    extent = Formulas::value_of(extent, arrangement.formula_values);
  };
  for (auto [slot, type, sizes] : plan->sizes_results) {
    std::ranges::for_each(type.dims, put_in);
    std::ranges::for_each(sizes.values, put_in);
    const Tensor values = source_values(engine.host, sizes, type.row_major());
    segment->results.emplace_back(slot, Value::of(make_constant(values)));
  }
  const Graph& graph = plan->graph;
  int64_t capacity = INT64_MAX;
  for (const Extension& extension : plan->extensions) {
    const Extent extent = graph.values[graph.outputs[extension.output]].type.dims[extension.axis];
    Growth growth{extension.output, plan->inputs[extension.input], extension.input, extension.axis,
                  extent};
    const std::optional<int64_t> room =
        request.make_room(growth, Formulas::value_of(extent, arrangement.formula_values));
    growth.is_in_place = room.has_value();
    segment->growths.push_back(growth);
    if (!room) continue;
    arrangement.in_place.push_back(extension);
    if (graph.producer(graph.outputs[extension.output])) capacity = std::min(capacity, *room);
  }
  for (const Slot slot : plan->inputs) {
    arrangement.inputs.push_back(request.slots(slot).tensor.desc);
  }
  segment->input_descs = arrangement.inputs;

  std::optional<SplitGraph> parts;
  if (builds("attention") && spare_graph == nullptr && capacity != INT64_MAX) {
    if (const auto next_values = values_one_step_on(*plan, arrangement, request)) {
      parts = split_by_length(graph, arrangement, *next_values, capacity, engine);
    }
  }
  if (parts) {
    segment->stepping = std::make_shared<Stepping>(Stepping{plan, std::move(parts->split)});
    segment->executable =
        bind(std::move(parts->body), parts->arrangement, engine, request.options, request.weights);
    return segment;
  }
  for (Growth& growth : segment->growths) put_in(growth.extent);
  segment->executable = bind(spare_graph != nullptr ? std::move(*spare_graph) : Graph(graph),
                             arrangement, engine, request.options, request.weights);
  return segment;
}

}  // namespace weft
