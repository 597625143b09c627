// Attention for a prompt or an encoder, where the time goes into the two products.
//
// It works on the transposes: a band of one head's queries lies across the lanes of a panel, and
// each key has a row of scores. Keys and values are then the left side of the products, whose tiles
// read them where they lie, and the softmax needs no sum across lanes. A band skips the keys that
// none of its queries sees, so causal attention does little more than half the work.
#include <algorithm>
#include <array>
#include <cmath>

#include "src/cpu/attention/problem.h"

namespace weft::cpu::attention {
namespace {

constexpr int64_t kMaxBandQueries = 64;
// A band that is wider than this takes the keys at its edges in two halves.
constexpr int64_t kHalfBandQueries = 32;
constexpr int64_t kBandChunkKeys = 192;
// Tiles walk down the values, and rows this far apart share too few sets of the cache.
constexpr int64_t kCollidingStride = 256;
constexpr int64_t kTaskMultiplyAdds = 1 << 17;

std::vector<int64_t> multiples_of(int64_t stride, int64_t count) {
  std::vector<int64_t> offsets(static_cast<size_t>(count));
  for (int64_t i = 0; i < count; ++i) offsets[i] = i * stride;
  return offsets;
}

class ManyQueriesKernel final : public Problem {
 public:
  ManyQueriesKernel(const Attention& op, const KernelSpec& spec, const Machine& machine)
      : Problem(op, spec, machine),
        tiles_(dense::vector_routines(machine.simd).dense),
        width_(std::min({tiles_.panel_columns(), kMaxBandQueries, padded(queries_)})),
        bands_(ceil_div(queries_, width_)),
        queries_place_(layout_.add(k_.features * width_)),
        results_place_(layout_.add(v_.features * width_)) {
    const int64_t chunk_keys = std::min(keys_, kBandChunkKeys);
    plan_scores(op, spec, chunk_keys * width_);
    for (Cache* cache : {&k_, &v_}) {
      // A tile cannot sum along an axis that broadcasts.
      const bool broadcasts = cache->key_stride == 0 || cache->feature_stride == 0;
      const bool collides = cache == &v_ && cache->key_stride % kCollidingStride == 0;
      if (cache->dtype == DType::kF16 || cache->factor != 1 || broadcasts || collides) {
        plan_copies(*cache, chunk_keys);
      }
    }
    key_rows_ = multiples_of(k_.is_copied ? padded(k_.features) : k_.key_stride, chunk_keys);
    value_columns_ = multiples_of(feature_step(v_), v_.features);
    panel_rows_ = multiples_of(width_, std::max(chunk_keys, v_.features));
  }

  int64_t scratch_bytes() const override {
    return machine_.pool.threads() * layout_.floats() * dense::kFloatBytes;
  }

  void run(const Launch& launch) const override {
    const FlushingMode flushing;
    const int64_t count = batch_.product() * bands_;
    const int64_t grain = 1 + kTaskMultiplyAdds / width_ / keys_ / (k_.features + v_.features);
    machine_.pool.for_each(ceil_div(count, grain), [&](int64_t task, int slot) {
      for (int64_t i = task * grain; i < std::min((task + 1) * grain, count); ++i) {
        // Causal bands grow longer, and threads end closer together on short ones.
        const int64_t first = (bands_ - 1 - i % bands_) * width_;
        Band band{launch, scratch_of(launch, slot), i / bands_, first,
                  std::min(width_, queries_ - first)};
        run_band(band);
      }
    });
  }

 private:
  struct Band {
    const Launch& launch;
    float* scratch;
    int64_t head;
    int64_t first_query;
    int64_t queries;
    std::array<int32_t, kMaxBandQueries> begins{};
    std::array<int32_t, kMaxBandQueries> ends{};
    std::array<float, kMaxBandQueries> largest{};
    std::array<float, kMaxBandQueries> totals{};
  };

  static int64_t feature_step(const Cache& cache) {
    return cache.is_copied ? 1 : cache.feature_stride;
  }

  void run_band(Band& band) const {
    const Sight sight = sight_of(band.launch, band.head);
    std::array<Range, 2> seen;  // by each half
    for (int64_t i = 0; i < band.queries; ++i) {
      const Range range = sight.of(band.first_query + i);
      band.begins[i] = static_cast<int32_t>(range.begin);
      band.ends[i] = static_cast<int32_t>(range.end);
      seen[i / kHalfBandQueries] = hull_of(seen[i / kHalfBandQueries], range);
    }
    band.largest.fill(-INFINITY);
    std::fill_n(band.scratch + results_place_, v_.features * width_, 0.0F);
    turn_queries(band);

    Range common{std::max(seen[0].begin, seen[1].begin), std::min(seen[0].end, seen[1].end)};
    if (common.size() <= 0) common = {};
    attend(band, {0, band.queries}, common);
    for (int64_t first = 0; first < band.queries; first += kHalfBandQueries) {
      const Range half{first, std::min(first + kHalfBandQueries, band.queries)};
      const Range keys = seen[first / kHalfBandQueries];
      attend(band, half, {keys.begin, common.begin});
      attend(band, half, {std::max(keys.begin, common.end), keys.end});
    }
    write_results(band);
  }

  void turn_queries(const Band& band) const {
    float* const panel = band.scratch + queries_place_;
    const int64_t floats = k_.features * width_;
    if (band.queries < width_) std::fill_n(panel, floats, 0.0F);
    const float* const q = q_.of_head<float>(band.launch.inputs[0], band.head, batch_);
    transpose_(q + band.first_query * q_.row_stride, q_.row_stride, band.queries, k_.features,
               panel, width_);
    if (query_scale_ != 1) loops_.copy_rows({panel, false, 1, floats}, query_scale_, panel, 0);
  }

  // `lanes` are some of the band's queries.
  void attend(Band& band, Range lanes, Range keys) const {
    if (keys.size() <= 0) return;
    Range seen_by_all = keys;
    for (int64_t i = lanes.begin; i < lanes.end; ++i) {
      seen_by_all.begin = std::max<int64_t>(seen_by_all.begin, band.begins[i]);
      seen_by_all.end = std::min<int64_t>(seen_by_all.end, band.ends[i]);
    }
    const int64_t chunks = ceil_div(keys.size(), kBandChunkKeys);
    for (int64_t i = 0; i < chunks; ++i) {
      const Range chunk = dense::part_of(keys, chunks, i);
      attend_to_chunk(band, lanes, chunk,
                      chunk.begin < seen_by_all.begin || chunk.end > seen_by_all.end);
    }
  }

  void attend_to_chunk(Band& band, Range lanes, Range chunk, bool is_cut) const {
    const Launch& launch = band.launch;
    const dense::Panels panel(tiles_, padded(lanes.size()));
    const Rows keys =
        chunk_of(k_, k_.of_head(launch.inputs[1], band.head, batch_), chunk, band.scratch);
    Block scores{scores_in(band.scratch), chunk.size(), width_};
    dense::Product scoring{.a = keys.first,
                           .a_rows = key_rows_.data(),
                           .a_step = feature_step(k_),
                           .b = band.scratch + queries_place_ + lanes.begin,
                           .b_row_stride = width_,
                           .depth = k_.features,
                           .c = scores.first,
                           .c_rows = panel_rows_.data(),
                           .prefetch = reinterpret_cast<uintptr_t>(scores.first)};
    panel.multiply(scoring, chunk.size(), panel.all());
    if (adjuster_) {
      const Range queries{band.first_query + lanes.begin, band.first_query + lanes.end};
      adjuster_->place_masks(launch, band.scratch, band.head, queries, chunk, false, 0, width_);
      scores.first = adjust(launch, band.scratch, chunk.size() * width_);
    }

    const Block results{band.scratch + results_place_ + lanes.begin, v_.features, width_};
    loops_.weigh_columns(scores, lanes.size(), {chunk.begin, chunk.size(), adjuster_ ? 1 : scale_},
                         is_cut,
                         {&band.begins[lanes.begin], &band.ends[lanes.begin],
                          &band.largest[lanes.begin], &band.totals[lanes.begin]},
                         results);
    const Rows values =
        chunk_of(v_, v_.of_head(launch.inputs[2], band.head, batch_), chunk, band.scratch);
    dense::Product mixing{.a = values.first,
                          .a_rows = value_columns_.data(),
                          .a_step = values.stride,
                          .b = scores.first,
                          .b_row_stride = width_,
                          .depth = chunk.size(),
                          .c = results.first,
                          .c_rows = panel_rows_.data(),
                          .residual = results.first,
                          .prefetch = reinterpret_cast<uintptr_t>(scores.first)};
    panel.multiply(mixing, v_.features, panel.all());
  }

  void write_results(const Band& band) const {
    float* const y = y_.of_head<float>(band.launch.outputs[0], band.head, batch_);
    transpose_(band.scratch + results_place_, width_, v_.features, band.queries,
               y + band.first_query * y_.row_stride, y_.row_stride);
    for (int64_t i = 0; i < band.queries; ++i) {
      if (band.totals[i] > 0) continue;
      mend(band.launch, band.scratch, band.head, band.first_query + i, band.totals[i]);
    }
  }

  const Transposer transpose_ = transposer_for(machine_.simd);
  const dense::TileSet& tiles_;
  const int64_t width_;  // of a panel, and so of a band
  const int64_t bands_;  // of a head
  const int64_t queries_place_;
  const int64_t results_place_;
  // The offsets of the products' rows.
  std::vector<int64_t> key_rows_;
  std::vector<int64_t> value_columns_;
  std::vector<int64_t> panel_rows_;
};

}  // namespace

KernelPtr prepare_many_queries(const Attention& op, const KernelSpec& spec,
                               const Machine& machine) {
  return std::make_unique<ManyQueriesKernel>(op, spec, machine);
}

}  // namespace weft::cpu::attention
