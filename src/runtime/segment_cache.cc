#include "src/runtime/segment_cache.h"

#include <algorithm>
#include <set>

#include "src/core/error.h"
#include "src/core/parts.h"
#include "src/os/system.h"
#include "src/runtime/decoder_ports.h"

namespace weft {
namespace {

// A compilation costs a few eager runs, so it pays unless most of its results go unused.
constexpr int64_t kMinMissesToGiveUp = 8;
constexpr int64_t kMaxVisitsPerMiss = 4;
constexpr int64_t kMaxEagerWeightBytes = int64_t{16} << 10;

}  // namespace

int64_t weight_bytes(std::span<const SegmentPtr> segments) {
  std::set<const Buffer*> seen;
  int64_t bytes = 0;
  const auto count = [&](const BufferPtr& buffer) {
    if (seen.insert(buffer.get()).second) bytes += buffer->bytes();
  };
  for (const SegmentPtr& segment : segments) {
    std::ranges::for_each(segment->executable.constants, count);
    for (const Step& step : segment->executable.steps) {
      for (const auto& [input, buffer] : step.prepared->packed) count(buffer);
    }
  }
  return bytes;
}

SegmentCache::SegmentCache(const Context& context, const Program& top_level,
                           const CompileOptions& options, size_t capacity)
    : context_(context), top_level_(top_level), options_(options), capacity_(capacity) {
  if (!builds("attention")) return;
  if (const std::optional<size_t> mask = find_decoder_inputs(top_level.inputs).mask) {
    own_mask_ = top_level.inputs[*mask].slot;
  }
}

Executable SegmentCache::bind_part(const Engine& engine, const Graph& graph,
                                   const Arrangement& arrangement) {
  weights_.forget_unused();
  return bind(graph, arrangement, engine, options_, weights_);
}

Stage SegmentCache::first_stage(const Engine& engine, SlotValues inputs, MakeRoom make_room) {
  return stage_at(engine, top_level_, 0, inputs, make_room);
}

Stage SegmentCache::next_stage(const Engine& engine, const Program& program, size_t first_call,
                               const std::vector<Value>& slots) {
  return stage_at(
      engine, program, first_call, [&](Slot slot) -> const Value& { return slots[slot]; },
      [](const Growth&, int64_t) { return std::optional<int64_t>(); });
}

Stage SegmentCache::stage_at(const Engine& engine, const Program& program, size_t first_call,
                             SlotValues slots, MakeRoom make_room) {
  std::unique_lock lock(mutex_);
  ProgramEntry& entry = programs_.try_emplace(&program, program).first->second;
  Start& start = entry.starts[first_call];
  ++start.visits;
  const bool starts_model = &program == &top_level_ && first_call == 0;
  const Visit visit{engine,
                    start,
                    {program, entry.uses, slots, first_call, starts_model, start.may_read_contents},
                    make_room};
  lock.unlock();

  std::optional<Stage> stage = find(visit);
  if (!stage) {
    std::unique_lock compile_lock(compile_mutex_, std::defer_lock);
    if (!context_.machine().pool.uses_hook()) compile_lock.lock();
    stage = find(visit);  // another caller may have added it meanwhile
    if (!stage) stage = add(visit);
  }
  stage->uses = &entry.uses;
  return std::move(*stage);
}

std::optional<Stage> SegmentCache::find(const Visit& visit) {
  std::unique_lock lock(mutex_);
  const Recent<Segment> segments = visit.start.segments;
  const size_t eager_end_call = visit.start.eager_end_call;
  lock.unlock();
  const auto tensors = [&](Slot slot) -> const Tensor& { return visit.request.slots(slot).tensor; };
  std::vector<int64_t> values;
  for (const SegmentPtr& segment : *segments) {
    if (!segment->constants_match(visit.request.slots) ||
        !segment->matches(visit.engine, tensors, visit.make_room, values)) {
      continue;
    }
    // The order only matters once something may have to go.
    if (segments->size() == capacity_ && segment != segments->front()) {
      lock.lock();
      promote(visit.start.segments, segment);
    }
    return Stage{segment, segment->end_call};
  }
  return eager_end_call > 0 ? std::optional(Stage{nullptr, eager_end_call}) : std::nullopt;
}

BindRequest SegmentCache::bind_request(const Visit& visit) {
  return {visit.request.slots, visit.make_room, own_mask_, visit.engine, options_, weights_};
}

SegmentPtr SegmentCache::bind_known_plan(const Visit& visit) {
  std::unique_lock lock(mutex_);
  const Recent<Plan> plans = visit.start.plans;
  lock.unlock();
  const auto tensors = [&](Slot slot) -> const Tensor& { return visit.request.slots(slot).tensor; };
  std::vector<int64_t> values;
  for (const std::shared_ptr<const Plan>& plan : *plans) {
    if (!plan->constants_match(visit.request.slots) || !plan->admits_shapes(tensors, values) ||
        !plan->contents_match(visit.engine, tensors)) {
      continue;
    }
    if (plan != plans->front()) {
      const std::lock_guard relock(mutex_);
      promote(visit.start.plans, plan);
    }
    return bind_plan(plan, nullptr, std::move(values), bind_request(visit));
  }
  return nullptr;
}

SegmentPtr SegmentCache::compile(const Visit& visit) {
  const int64_t start_ns = now_ns();
  const std::shared_ptr<Plan> plan = make_plan(visit.request, visit.engine, options_, weights_);
  if (!plan) return nullptr;
  const bool is_kept = !plan->formulas.admits_one_shape();
  SegmentPtr segment = bind_plan(plan, is_kept ? nullptr : &plan->graph,
                                 plan->formulas.traced_values(), bind_request(visit));
  context_.log()(cat("compiled ", segment->executable.steps.size(), " steps in ",
                     (now_ns() - start_ns) / 1000, " us"));
  const std::lock_guard lock(mutex_);
  if (is_kept) promote<Plan>(visit.start.plans, plan);
  return segment;
}

Stage SegmentCache::add(const Visit& visit) {
  weights_.forget_unused();
  const int64_t buffers_before = weights_.buffers_made();
  SegmentPtr segment = bind_known_plan(visit);
  const bool compiles = !segment;
  if (compiles) segment = compile(visit);
  // Unpacked weights have just been freed, and nothing of their sizes will be asked for again.
  if (compiles || weights_.buffers_made() != buffers_before) context_.allocator()->trim();

  if (context_.machine().pool.uses_hook()) {
    if (std::optional<Stage> winner = find(visit)) return std::move(*winner);
  }

  const std::lock_guard lock(mutex_);
  if (!segment) {
    visit.start.eager_end_call = visit.request.first_call + 1;
    return {nullptr, visit.start.eager_end_call};
  }
  promote(visit.start.segments, segment);
  if (!visit.request.starts_model) count_miss(visit, segment);
  return {segment, segment->end_call};
}

void SegmentCache::count_miss(const Visit& visit, const SegmentPtr& segment) {
  Start& start = visit.start;
  start.rounds_like_eager &= segment->rounds_like_eager;
  const bool keeps_changing =
      ++start.misses >= kMinMissesToGiveUp && start.misses * kMaxVisitsPerMiss > start.visits;
  // Eager calls leave no graph to differentiate.
  const auto calls = std::span(visit.request.program.calls)
                         .first(segment->end_call)
                         .subspan(visit.request.first_call);
  if (!keeps_changing || has_gradients(calls)) return;
  if (start.rounds_like_eager && weight_bytes({&segment, 1}) <= kMaxEagerWeightBytes) {
    start.eager_end_call = segment->end_call;
  } else if (!segment->contents.empty()) {
    start.may_read_contents = false;
  }
}

template <class T>
void SegmentCache::promote(Recent<T>& recent, const std::shared_ptr<const T>& used) const {
  auto items = std::make_shared<std::vector<std::shared_ptr<const T>>>(1, used);
  for (const std::shared_ptr<const T>& other : *recent) {
    if (other != used && items->size() < capacity_) items->push_back(other);
  }
  recent = std::move(items);
}

}  // namespace weft
