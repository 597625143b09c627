#include "src/runtime/segment_cache.h"

#include <algorithm>
#include <set>

#include "src/core/error.h"
#include "src/core/system.h"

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
  for (const SegmentPtr& segment : segments) {
    for (const BufferPtr& buffer : segment->executable.constants) {
      if (seen.insert(buffer.get()).second) bytes += buffer->bytes();
    }
  }
  return bytes;
}

Stage SegmentCache::next_stage(const Engine& engine, const Program& program, size_t first_call,
                               const std::vector<Value>& slots) {
  std::unique_lock lock(mutex_);
  ProgramEntry& entry = programs_.try_emplace(&program, program).first->second;
  Start& start = entry.starts[first_call];
  ++start.visits;
  const SegmentRequest request{
      program, entry.uses, slots, first_call, &program == &top_level_, start.may_read_contents};
  lock.unlock();

  std::optional<Stage> stage = find(engine, start, slots);
  if (!stage) {
    std::unique_lock compile_lock(compile_mutex_, std::defer_lock);
    if (!context_.machine().pool.uses_hook()) compile_lock.lock();
    stage = find(engine, start, slots);  // another caller may have compiled it meanwhile
    if (!stage) stage = compile(engine, start, request);
  }
  stage->uses = &entry.uses;
  return std::move(*stage);
}

std::optional<Stage> SegmentCache::find(const Engine& engine, Start& start,
                                        const std::vector<Value>& slots) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Segments> segments = start.segments;
  const size_t eager_end_call = start.eager_end_call;
  lock.unlock();
  for (const SegmentPtr& segment : *segments) {
    if (!segment->matches(engine, slots)) continue;
    // The order only matters once something may have to go.
    if (segments->size() == capacity_ && segment != segments->front()) {
      lock.lock();
      promote(start, segment);
    }
    return Stage{segment, segment->end_call};
  }
  return eager_end_call > 0 ? std::optional(Stage{nullptr, eager_end_call}) : std::nullopt;
}

Stage SegmentCache::compile(const Engine& engine, Start& start, const SegmentRequest& request) {
  const int64_t start_ns = now_ns();
  weights_.forget_unused();
  const SegmentPtr segment = compile_segment(request, engine, options_, weights_);
  // Unpacked weights have just been freed, and nothing of their sizes will be asked for again.
  context_.allocator()->trim();
  if (segment) {
    context_.log()(cat("compiled ", segment->executable.steps.size(), " steps in ",
                       (now_ns() - start_ns) / 1000, " us"));
  }

  if (context_.machine().pool.uses_hook()) {
    if (std::optional<Stage> winner = find(engine, start, request.slots)) return std::move(*winner);
  }

  const std::lock_guard lock(mutex_);
  if (!segment) {
    start.eager_end_call = request.first_call + 1;
    return {nullptr, start.eager_end_call};
  }
  promote(start, segment);
  const bool keeps_changing =
      ++start.misses >= kMinMissesToGiveUp && start.misses * kMaxVisitsPerMiss > start.visits;
  const bool starts_model = request.is_top_level && request.first_call == 0;
  // Eager calls leave no graph to differentiate.
  const auto calls =
      std::span(request.program.calls).first(segment->end_call).subspan(request.first_call);
  if (keeps_changing && !starts_model && !has_gradients(calls)) {
    if (weight_bytes({&segment, 1}) <= kMaxEagerWeightBytes) {
      start.eager_end_call = segment->end_call;
    } else if (!segment->contents.empty()) {
      start.may_read_contents = false;
    }
  }
  return {segment, segment->end_call};
}

void SegmentCache::promote(Start& start, const SegmentPtr& segment) const {
  auto segments = std::make_shared<Segments>(1, segment);
  for (const SegmentPtr& other : *start.segments) {
    if (other != segment && segments->size() < capacity_) segments->push_back(other);
  }
  start.segments = std::move(segments);
}

}  // namespace weft
