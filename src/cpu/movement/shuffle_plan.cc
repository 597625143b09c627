// Each tap starts at the lowest source byte that its lanes still lack.
#include "src/cpu/movement/shuffle_plan.h"

#include <algorithm>
#include <cstring>

namespace weft::cpu {
namespace {

constexpr int64_t kMaxVectorBytes = Shuffle::kMaxLanes * kLaneBytes;
// For a byte that has its tap, or that needs none.
constexpr int64_t kPicked = INT64_MAX;

// The source offset of each byte of a step.
struct StepSources {
  int64_t at[Shuffle::kVectors * kMaxVectorBytes];
  int64_t column_bytes;
  int64_t lowest = INT64_MAX;
  int64_t end = INT64_MIN;
};

StepSources step_sources(const ColumnSource& source, int64_t columns) {
  StepSources step;
  step.column_bytes = source.phases.count * source.unit_bytes;
  int64_t* next = step.at;
  for (int64_t column = 0; column < columns; ++column) {
    for (int64_t phase = 0; phase < source.phases.count; ++phase) {
      const int64_t unit = column * source.column_stride + phase * source.phases.source_stride;
      step.lowest = std::min(step.lowest, unit);
      step.end = std::max(step.end, unit + source.unit_bytes);
      for (int64_t byte = 0; byte < source.unit_bytes; ++byte) *next++ = unit + byte;
    }
  }
  std::fill(next, std::end(step.at), kPicked);
  return step;
}

// Plans the taps of lanes that share their loads, where each lane reads `lag` bytes below the last.
bool plan_lanes(const StepSources& step, const int64_t* sources, int vector, int first_lane,
                int lanes, int64_t lag, Shuffle& shuffle) {
  const int64_t slack = lag != 0 ? step.column_bytes : 0;
  const int64_t first_start = step.lowest - slack + lag;
  const int64_t last_start = step.end + slack - kLaneBytes;
  if (first_start > last_start) return false;
  int64_t missing[kMaxVectorBytes];
  int64_t lowest = kPicked;
  for (int64_t i = 0; i < lanes * kLaneBytes; ++i) {
    missing[i] = sources[i] + (i >= kLaneBytes && sources[i] != kPicked ? lag : 0);
    lowest = std::min(lowest, missing[i]);
  }
  for (int tap = 0; tap < Shuffle::kMaxTaps; ++tap) {
    const int64_t start = std::clamp(lowest, first_start, last_start);
    for (int lane = 0; lane < lanes; ++lane) {
      shuffle.offsets[vector][tap][first_lane + lane] = start - lane * lag;
    }
    if (lowest == kPicked) continue;
    shuffle.taps = std::max(shuffle.taps, tap + 1);
    uint8_t* const picks = shuffle.picks[vector][tap] + first_lane * kLaneBytes;
    lowest = kPicked;
    for (int64_t i = 0; i < lanes * kLaneBytes; ++i) {
      const uint64_t place = static_cast<uint64_t>(missing[i]) - static_cast<uint64_t>(start);
      const bool is_here = place < kLaneBytes;
      picks[i] = is_here ? static_cast<uint8_t>(place) : Shuffle::kNoPick;
      missing[i] = is_here ? kPicked : missing[i];
      lowest = std::min(lowest, missing[i]);
    }
  }
  return lowest == kPicked;
}

bool plan_vectors(const StepSources& step, int64_t vector_bytes, Shuffle::Lanes rule,
                  Shuffle& shuffle) {
  shuffle.lanes = rule;
  shuffle.taps = 0;
  std::memset(shuffle.offsets, 0, sizeof shuffle.offsets);
  std::memset(shuffle.picks, Shuffle::kNoPick, sizeof shuffle.picks);
  const auto lanes = static_cast<int>(vector_bytes / kLaneBytes);
  const int together = rule == Shuffle::Lanes::kApart ? 1 : lanes;
  const int64_t lag = rule == Shuffle::Lanes::kReversed ? kLaneBytes : 0;
  for (int vector = 0; vector < Shuffle::kVectors; ++vector) {
    for (int lane = 0; lane < lanes; lane += together) {
      const int64_t* sources = step.at + vector * vector_bytes + lane * kLaneBytes;
      if (!plan_lanes(step, sources, vector, lane, together, lag, shuffle)) return false;
    }
  }
  return true;
}

}  // namespace

bool plan_split(int64_t unit_bytes, const CopyLoop& phases, Split& split) {
  split.phases = phases;
  split.lane_bytes = kLaneBytes % unit_bytes == 0 ? kLaneBytes : 12;
  if (split.lane_bytes % unit_bytes != 0) return false;
  std::memset(split.picks, Shuffle::kNoPick, sizeof split.picks);
  const int64_t source_bytes = phases.count * split.lane_bytes;
  int64_t source = 0;
  for (int64_t unit = 0; unit < split.lane_bytes; unit += unit_bytes) {
    for (int64_t phase = 0; phase < phases.count; ++phase) {
      for (int64_t byte = unit; byte < unit + unit_bytes; ++byte, ++source) {
        const int64_t tap = source / kLaneBytes;
        split.picks[phase][tap][byte] =
            static_cast<uint8_t>(source - Split::tap_offset(tap, source_bytes));
      }
    }
  }
  return true;
}

bool plan_taps(const ColumnSource& source, int64_t vector_bytes, Shuffle& shuffle) {
  const int64_t column_bytes = source.phases.count * source.unit_bytes;
  shuffle.step_columns = Shuffle::kVectors * vector_bytes / column_bytes;
  const StepSources step = step_sources(source, shuffle.step_columns);
  const auto plan = [&](Shuffle::Lanes rule) {
    return plan_vectors(step, vector_bytes, rule, shuffle);
  };
  if (vector_bytes == kLaneBytes) return plan(Shuffle::Lanes::kSame);
  return (source.column_stride == -column_bytes && plan(Shuffle::Lanes::kReversed)) ||
         (source.phases.count > 1 && plan(Shuffle::Lanes::kSame)) || plan(Shuffle::Lanes::kApart);
}

}  // namespace weft::cpu
