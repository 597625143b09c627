// Attention for a new token or a few, where the time goes into reading the keys and values.
//
// A team is the queries of all the heads that share their keys. Each query has a row of scores, and
// the team reads a key or a value once, where it lies. While it reads a chunk's keys it prefetches
// their values, and while it reads those, the next keys. Where the teams do not divide among the
// threads, each team's keys are cut into parts, whose results are merged at the end.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "src/cpu/attention/problem.h"

namespace weft::cpu::attention {
namespace {

constexpr int64_t kMaxTeamRows = 32;
constexpr int64_t kTeamChunkKeys = 64;
// The elements of keys and values that are worth a thread.
constexpr int64_t kTaskElements = 4096;
// With this many teams for each thread, an uneven share does little harm.
constexpr int64_t kManyTeams = 8;

class FewQueriesKernel final : public Problem {
 public:
  FewQueriesKernel(const Attention& op, const KernelSpec& spec, const Machine& machine)
      : Problem(op, spec, machine),
        team_heads_(count_team_heads()),
        rows_(team_heads_ * queries_),
        teams_(batch_.product() / team_heads_),
        max_parts_(count_parts(machine.pool.pieces())),
        queries_place_(layout_.add(rows_ * padded(k_.features))),
        results_place_(layout_.add(rows_ * padded(v_.features))),
        part_floats_(round_up(rows_ * padded(v_.features) + 2 * rows_, dense::kLineFloats)) {
    const int64_t chunk_keys = std::min(keys_, kTeamChunkKeys);
    plan_scores(op, spec, rows_ * padded(chunk_keys));
    for (Cache* cache : {&k_, &v_}) {
      if (cache->feature_stride != 1 || cache->features % loops_.lanes != 0 || cache->factor != 1 ||
          (cache->dtype == DType::kF16 && !loops_.reads_halves)) {
        plan_copies(*cache, chunk_keys);
      }
    }
  }

  int64_t scratch_bytes() const override {
    const int64_t parts = max_parts_ > 1 ? teams_ * max_parts_ : 0;
    return (machine_.pool.threads() * layout_.floats() + parts * part_floats_) * dense::kFloatBytes;
  }

  void run(const Launch& launch) const override {
    const FlushingMode flushing;
    const int64_t team_elements =
        std::max<int64_t>(longest_range(launch), 1) * (k_.features + v_.features);
    if (max_parts_ > 1 && team_elements * teams_ >= 2 * kTaskElements) {
      const int64_t parts = std::min(max_parts_, ceil_div(team_elements, kTaskElements / 2));
      if (parts > 1) return run_in_parts(launch, parts);
    }
    machine_.pool.for_ranges(
        teams_, kTaskElements / team_elements, [&](int64_t begin, int64_t end, int slot) {
          float* const scratch = scratch_of(launch, slot);
          std::array<float, kMaxTeamRows> largest;
          std::array<float, kMaxTeamRows> totals;
          const Outcome outcome{scratch + results_place_, largest.data(), totals.data()};
          for (int64_t team = begin; team < end; ++team) {
            attend(launch, scratch, team, 1, 0, outcome);
            write_results(launch, scratch, team, outcome);
          }
        });
  }

 private:
  // What a team has made of some keys, row by row.
  struct Outcome {
    float* results;
    float* largest;
    float* totals;
  };

  int64_t count_team_heads() const {
    const bool shares = !batch_.empty() && k_.head_stride == 0 && v_.head_stride == 0;
    const int64_t group = shares ? batch_.back() : 1;
    int64_t heads = std::min(group, kMaxTeamRows / queries_);
    while (group % heads != 0) --heads;
    return heads;
  }

  int64_t count_parts(int64_t threads) const {
    return teams_ >= kManyTeams * threads ? 1 : threads / std::gcd(teams_, threads);
  }

  // It matters only to threads.
  int64_t longest_range(const Launch& launch) const {
    int64_t longest = 0;
    for (int64_t team = 0; machine_.pool.threads() > 1 && team < teams_; ++team) {
      longest = std::max(longest, sight_of(launch, team * team_heads_).of(queries_ - 1).size());
    }
    return longest;
  }

  void run_in_parts(const Launch& launch, int64_t parts) const {
    const auto outcome_of = [&](int64_t task) {
      float* const results = scratch_of(launch, machine_.pool.threads()) + task * part_floats_;
      float* const largest = results + rows_ * padded(v_.features);
      return Outcome{results, largest, largest + rows_};
    };
    machine_.pool.for_each(teams_ * parts, [&](int64_t task, int slot) {
      attend(launch, scratch_of(launch, slot), task / parts, parts, task % parts, outcome_of(task));
    });
    for (int64_t team = 0; team < teams_; ++team) {
      const Outcome whole = outcome_of(team * parts);
      for (int64_t part = 1; part < parts; ++part) merge(whole, outcome_of(team * parts + part));
      write_results(launch, scratch_of(launch, 0), team, whole);
    }
  }

  void attend(const Launch& launch, float* scratch, int64_t team, int64_t parts, int64_t part,
              const Outcome& outcome) const {
    const int64_t head = team * team_heads_;
    const Block queries{scratch + queries_place_, rows_, padded(k_.features)};
    std::array<int32_t, kMaxTeamRows> begins;
    std::array<int32_t, kMaxTeamRows> ends;
    Range seen;
    const float* const q = q_.of_head<float>(launch.inputs[0], head, batch_);
    for (int64_t member = 0, row = 0; member < team_heads_; ++member) {
      loops_.copy_rows({q + member * q_.head_stride, false, queries_, k_.features, q_.row_stride},
                       query_scale_, queries.first + row * queries.stride, queries.stride);
      const Sight sight = sight_of(launch, head + member);
      for (int64_t query = 0; query < queries_; ++query, ++row) {
        const Range range = sight.of(query);
        begins[row] = static_cast<int32_t>(range.begin);
        ends[row] = static_cast<int32_t>(range.end);
        seen = hull_of(seen, range);
      }
    }
    const Block results{outcome.results, rows_, padded(v_.features)};
    std::fill_n(results.first, rows_ * results.stride, 0.0F);
    std::fill_n(outcome.largest, rows_, -INFINITY);
    std::fill_n(outcome.totals, rows_, 0.0F);
    attend_to(launch, scratch, head, dense::part_of(seen, parts, part), queries,
              {begins.data(), ends.data(), outcome.largest, outcome.totals}, results);
  }

  void attend_to(const Launch& launch, float* scratch, int64_t head, Range range,
                 const Block& queries, const Softmaxes& so_far, const Block& results) const {
    const std::byte* const k = k_.of_head(launch.inputs[1], head, batch_);
    const std::byte* const v = v_.of_head(launch.inputs[2], head, batch_);
    const auto address = [](const Cache& cache, const std::byte* matrix, int64_t key) {
      return reinterpret_cast<intptr_t>(matrix + key * cache.key_stride * size_of(cache.dtype));
    };
    const bool prefetches = !k_.is_copied && !v_.is_copied;
    for (int64_t first = range.begin; first < range.end; first += kTeamChunkKeys) {
      const Range chunk{first, std::min(first + kTeamChunkKeys, range.end)};
      Rows keys = chunk_of(k_, k, chunk, scratch);
      Rows values = chunk_of(v_, v, chunk, scratch);
      if (prefetches) {
        // The keys that are prefetched end with the range, even if some have been read.
        const int64_t next = std::min(chunk.end, range.end - chunk.size());
        keys.ahead_bytes = address(v_, v, first) - address(k_, k, first);
        values.ahead_bytes = address(k_, k, next) - address(v_, v, first);
      }
      Block scores{scores_in(scratch), rows_, padded(chunk.size())};
      loops_.score_keys(queries, keys, scores);
      if (adjuster_) {
        for (int64_t member = 0; member < team_heads_; ++member) {
          adjuster_->place_masks(launch, scratch, head + member, {0, queries_}, chunk, true,
                                 member * queries_ * scores.stride, scores.stride);
        }
        scores.first = adjust(launch, scratch, rows_ * scores.stride);
      }
      loops_.weigh_rows(scores, {first, chunk.size(), adjuster_ ? 1 : scale_}, so_far, results);
      loops_.add_values(scores, values, results);
    }
  }

  void merge(const Outcome& whole, const Outcome& part) const {
    const int64_t stride = padded(v_.features);
    for (int64_t row = 0; row < rows_; ++row) {
      const float largest = std::max(whole.largest[row], part.largest[row]);
      const float offset = largest == -INFINITY ? 0 : largest;
      const float kept = whole.totals[row] * std::exp(whole.largest[row] - offset);
      const float added = part.totals[row] * std::exp(part.largest[row] - offset);
      const float total = kept + added;
      const float kept_share = total == 0 ? 0 : kept / total;
      const float added_share = total == 0 ? 0 : added / total;
      for (int64_t i = row * stride; i < (row + 1) * stride; ++i) {
        whole.results[i] = whole.results[i] * kept_share + part.results[i] * added_share;
      }
      whole.largest[row] = largest;
      whole.totals[row] = total;
    }
  }

  void write_results(const Launch& launch, float* scratch, int64_t team,
                     const Outcome& outcome) const {
    const int64_t head = team * team_heads_;
    const int64_t stride = padded(v_.features);
    float* const y = y_.of_head<float>(launch.outputs[0], head, batch_);
    for (int64_t member = 0, row = 0; member < team_heads_; ++member) {
      for (int64_t query = 0; query < queries_; ++query, ++row) {
        std::copy_n(outcome.results + row * stride, v_.features,
                    y + member * y_.head_stride + query * y_.row_stride);
        const float total = outcome.totals[row];
        if (!(total > 0)) mend(launch, scratch, head + member, query, total);
      }
    }
  }

  const int64_t team_heads_;
  const int64_t rows_;  // of a team
  const int64_t teams_;
  const int64_t max_parts_;
  const int64_t queries_place_;
  const int64_t results_place_;
  const int64_t part_floats_;
};

}  // namespace

KernelPtr prepare_few_queries(const Attention& op, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<FewQueriesKernel>(op, spec, machine);
}

}  // namespace weft::cpu::attention
