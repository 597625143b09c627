// Runs segments, and the eager calls between them, for one session. It also keeps the record of
// which segments ran, for descriptions and profiles.
#pragma once

#include <map>
#include <vector>

#include "src/exec/eager.h"
#include "src/runtime/segment_cache.h"

namespace weft {

class Runner final : public EagerBuilder {
 public:
  Runner(const Engine& engine, SegmentCache& cache)
      : EagerBuilder(engine), cache_(cache), workspace_(engine) {}

  // Starts a new record.
  void begin_run();
  // Reserves a segment's memory for good and puts it on record, so that launching it allocates
  // nothing.
  void prepare(const SegmentPtr& segment);
  // Gives back memory that is far too much for the launches since the last call. True if it did.
  bool trim() { return workspace_.trim(); }
  void launch_segment(const SegmentPtr& segment, std::span<const Binding> inputs,
                      std::span<const Binding> outputs);

  // As Workspace's.
  void undo_overwrites() { workspace_.undo_overwrites(); }
  void keep_overwrites() { workspace_.keep_overwrites(); }

  // Runs a program from its first stage, and gives its outputs.
  std::vector<Value> run(const Program& program, std::vector<Value> slots, Stage first);
  std::vector<Value> call(const Program& program, std::span<const Value> inputs) override;

  using EagerBuilder::emit;
  void emit(const Primitive& op, Operands inputs, std::span<Value> outputs) override;
  // Lets go of what `emit` has kept.
  void end_run() { viewed_constants_.clear(); }

  void set_profiling(bool enabled) { is_profiling_ = enabled; }

  // The distinct segments of the last run, and their steps in that order.
  const std::vector<SegmentPtr>& segments() const { return segments_; }
  size_t step_count() const { return first_steps_.back(); }
  const Step& step_at(size_t step) const;
  // Zero if the last run was not profiled. The start counts from that of the run.
  StepTime step_time(size_t step) const;

 private:
  size_t enlist(const SegmentPtr& segment);
  void run_segment(const SegmentPtr& segment, std::vector<Value>& slots);

  SegmentCache& cache_;
  Workspace workspace_;
  std::vector<SegmentPtr> segments_;
  std::vector<size_t> first_steps_{0};  // of each segment, and then the total
  std::map<Hash, Value> viewed_constants_;
  bool is_profiling_ = false;
  int64_t run_start_ns_ = 0;
  std::vector<StepTime> times_;
};

}  // namespace weft
