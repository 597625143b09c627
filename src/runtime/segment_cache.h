// A model's plans and segments, for its own program and those nested in it.
//
// Each place where a segment starts keeps its most recently used ones of both. A place whose
// operands keep changing (the tail of a detector, a slice by a loop's counter) stops compiling and
// runs eagerly, unless that would round differently or pack weights again on every run.
#pragma once

#include <map>
#include <memory>

#include "src/os/fork_safe.h"
#include "src/runtime/context.h"
#include "src/runtime/segment.h"

namespace weft {

// What to do next: run a segment or, without one, run the calls up to `end_call` eagerly.
struct Stage {
  SegmentPtr segment;
  size_t end_call = 0;
  const SlotUses* uses = nullptr;
};

// Thread-safe. A compilation holds up other compilations, but no caller whose segment is ready.
// Under the host's parallel_for it holds up no one: compilations race, and the first is kept.
class SegmentCache {
 public:
  SegmentCache(const Context& context, const Program& top_level, const CompileOptions& options,
               size_t capacity);
  ~SegmentCache() { mutex_.forget_if_abandoned(programs_); }

  Stage first_stage(const Engine& engine, SlotValues inputs, MakeRoom make_room);
  Stage next_stage(const Engine& engine, const Program& program, size_t first_call,
                   const std::vector<Value>& slots);
  // Binds a graph that is no segment of its own, with the model's weights. Nothing keeps the
  // result.
  Executable bind_part(const Engine& engine, const Graph& graph, const Arrangement& arrangement);

 private:
  // Most recently used first. Replaced and never changed, so that callers can search one without
  // the lock.
  template <class T>
  using Recent = std::shared_ptr<const std::vector<std::shared_ptr<const T>>>;
  struct Start {
    Recent<Segment> segments = std::make_shared<std::vector<SegmentPtr>>();
    Recent<Plan> plans = std::make_shared<std::vector<std::shared_ptr<const Plan>>>();
    size_t eager_end_call = 0;  // if not 0, a miss runs eagerly up to there
    bool may_read_contents = true;
    bool rounds_like_eager = true;  // each of its segments so far
    int64_t visits = 0;
    int64_t misses = 0;
  };
  struct ProgramEntry {
    explicit ProgramEntry(const Program& program) : uses(program) {}
    SlotUses uses;
    std::map<size_t, Start> starts;
  };

  struct Visit {
    const Engine& engine;
    Start& start;
    PlanRequest request;
    MakeRoom make_room;
  };

  Stage stage_at(const Engine& engine, const Program& program, size_t first_call, SlotValues slots,
                 MakeRoom make_room);
  std::optional<Stage> find(const Visit& visit);
  BindRequest bind_request(const Visit& visit);
  SegmentPtr bind_known_plan(const Visit& visit);
  SegmentPtr compile(const Visit& visit);
  Stage add(const Visit& visit);
  static void count_miss(const Visit& visit, const SegmentPtr& segment);
  template <class T>
  void promote(Recent<T>& recent, const std::shared_ptr<const T>& used) const;

  const Context& context_;
  const Program& top_level_;
  const CompileOptions options_;
  const size_t capacity_;
  Slot own_mask_ = kNoSlot;
  Mutex mutex_;  // guards programs_ and every Start
  std::map<const Program*, ProgramEntry> programs_;
  Mutex compile_mutex_;
  WeightCache weights_;
};

// The bytes of the distinct constants that these segments use.
int64_t weight_bytes(std::span<const SegmentPtr> segments);

}  // namespace weft
