// A segment: a plan bound to the shapes and strides of particular operands.
#pragma once

#include <memory>
#include <vector>

#include "src/runtime/plan.h"

namespace weft {

// A model's output that is one of its inputs with more rows after it.
struct Growth {
  size_t output = 0;
  Slot input = kNoSlot;
  int axis = 0;
  int64_t extent = 0;  // of the output
  bool is_in_place = false;
};

// May the new rows be written behind the input's?
using HasRoom = FunctionRef<bool(const Growth&)>;

struct Segment : Outline {
  std::vector<TensorDesc> input_descs;
  std::vector<Growth> growths;
  Executable executable;

  bool matches(const Engine& engine, SlotValues slots, HasRoom has_room) const;
};

using SegmentPtr = std::shared_ptr<const Segment>;

// For slots that the plan admits with these values of its formulas. The graph is the plan's or a
// copy of it.
SegmentPtr bind_plan(const Plan& plan, Graph graph, std::vector<int64_t> formula_values,
                     SlotValues slots, HasRoom has_room, const Engine& engine,
                     const CompileOptions& options, WeightCache& weights);

}  // namespace weft
