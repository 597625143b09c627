// A segment: a plan bound to the shapes and strides of particular operands or, for a decoder, to
// those of every step until its cache is full.
#pragma once

#include <memory>
#include <vector>

#include "src/bind/length_split.h"
#include "src/runtime/plan.h"

namespace weft {

// A model's output that is an Extension of one of its inputs.
struct Growth {
  size_t output = 0;
  Slot input = kNoSlot;
  size_t input_index = 0;  // among the segment's
  int axis = 0;
  Extent extent;  // of the output; it has a formula only in a segment that steps
  bool is_in_place = false;
};

// If the output is tied to the input, lets that grow in place to `rows`, which may move it, and
// gives its capacity.
using MakeRoom = FunctionRef<std::optional<int64_t>(const Growth&, int64_t rows)>;

// What a segment needs whose executable is the body of a LengthSplit.
struct Stepping {
  std::shared_ptr<const Plan> plan;
  LengthSplit split;
};

struct Segment : Outline {
  std::vector<TensorDesc> input_descs;
  std::vector<Growth> growths;
  Executable executable;
  std::shared_ptr<const Stepping> stepping;

  // For slots whose constants match. One that steps gives the values of its plan's formulas.
  bool matches(const Engine& engine, SlotTensors slots, MakeRoom make_room,
               std::vector<int64_t>& formula_values) const;
};

using SegmentPtr = std::shared_ptr<const Segment>;

struct BindRequest {
  SlotValues slots;
  MakeRoom make_room;
  Slot own_mask;  // a decoder's input that widens as its cache grows, or kNoSlot
  const Engine& engine;
  const CompileOptions& options;
  WeightCache& weights;
};

// For slots that the plan admits with these values of its formulas. `spare_graph` is null, or the
// plan's own if nobody will need that again.
SegmentPtr bind_plan(const std::shared_ptr<const Plan>& plan, Graph* spare_graph,
                     std::vector<int64_t> formula_values, const BindRequest& request);

}  // namespace weft
