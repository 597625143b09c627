// A session's part in running a segment that steps: the prologue for the length at hand, and the
// memory through which that and the formulas hand their results to the body. See length_split.h.
#pragma once

#include <map>

#include "src/runtime/runner.h"

namespace weft {

class Prologues {
 public:
  Prologues(Runner& runner, SegmentCache& cache) : runner_(runner), cache_(cache) {}

  // Readies a run of a segment that matches the slots with these values. It allocates nothing if
  // that run's prologue has been kept.
  void select(const Segment& segment, SlotTensors slots, std::span<const int64_t> formula_values);
  // Puts the selected prologue on the runner's record, with its memory.
  void prepare();
  void keep();
  void forget() { kept_.clear(); }
  // Completes the bindings of the body's inputs, whose first ones are the segment's own.
  void launch(std::span<Binding> inputs);

 private:
  void hand_over_sizes(std::span<const int64_t> formula_values);

  Runner& runner_;
  SegmentCache& cache_;
  std::shared_ptr<const Stepping> stepping_;
  SegmentPtr prologue_;  // null if it is empty
  Hash key_;
  std::map<Hash, SegmentPtr> kept_;
  std::vector<std::byte> sizes_;  // on their way to an accelerator
  BufferPtr memory_;
  std::vector<int64_t> offsets_;  // of each handover
  std::vector<Binding> bindings_;
};

}  // namespace weft
