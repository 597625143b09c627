#include "src/runtime/segment.h"

#include <algorithm>

#include "src/exec/eager.h"

namespace weft {

bool Segment::matches(const Engine& engine, SlotValues slots, HasRoom has_room) const {
  const auto data_matches = [&](Slot slot, const TensorDesc& desc) {
    const Tensor& given = slots(slot).tensor;
    return given.buffer && given.desc.same_elements(desc);
  };
  const auto room_matches = [&](const Growth& growth) {
    return has_room(growth) == growth.is_in_place;
  };
  return std::ranges::equal(inputs, input_descs, data_matches) &&
         std::ranges::all_of(growths, room_matches) && assumptions_hold(engine, slots);
}

SegmentPtr bind_plan(const Plan& plan, Graph graph, std::vector<int64_t> formula_values,
                     SlotValues slots, HasRoom has_room, const Engine& engine,
                     const CompileOptions& options, WeightCache& weights) {
  auto segment = std::make_shared<Segment>(Segment{plan, {}, {}, {}});
  Arrangement arrangement{std::move(formula_values), {}, {}};
  const auto put_in = [&](Extent& extent) {
    extent = Formulas::value_of(extent, arrangement.formula_values);
  };
  for (auto [slot, type, sizes] : plan.sizes_results) {
    std::ranges::for_each(type.dims, put_in);
    std::ranges::for_each(sizes.values, put_in);
    const Tensor values = source_values(engine.host, sizes, type.row_major());
    segment->results.emplace_back(slot, Value::of(make_constant(values)));
  }
  for (const Slot slot : plan.inputs) arrangement.inputs.push_back(slots(slot).tensor.desc);
  for (const Extension& extension : plan.extensions) {
    Extent extent = graph.values[graph.outputs[extension.output]].type.dims[extension.axis];
    put_in(extent);
    Growth growth{extension.output, plan.inputs[extension.input], extension.axis, extent};
    growth.is_in_place = has_room(growth);
    if (growth.is_in_place) arrangement.in_place.push_back(extension);
    segment->growths.push_back(growth);
  }
  segment->executable = bind(std::move(graph), arrangement, engine, options, weights);
  segment->input_descs = std::move(arrangement.inputs);
  return segment;
}

}  // namespace weft
