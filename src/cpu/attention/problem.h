// What the two kernels of attention share: one for a few queries, as in decoding, and one for many.
//
// Both take the keys a chunk at a time, so that scores never leave the cache, and neither packs
// keys or values. Those are f32 or f16. The chunks follow from the ranges and the thread count. So
// the bits of a result do not depend on the operands' strides, or on how many keys lie past the
// ranges.
#pragma once

#include <optional>

#include "src/cpu/attention/attention_loops.h"
#include "src/cpu/attention/score_adjuster.h"

namespace weft::cpu::attention {

// The keys or the values.
struct Cache : Matrices {
  Cache(const TensorDesc& desc, bool is_transposed, float scale);

  int64_t features;
  int64_t key_stride;
  int64_t feature_stride;
  float factor;
  // Where a chunk goes that the kernel cannot read in place; see `Problem::plan_copies`.
  bool is_copied = false;
  int64_t copy_place = 0;
  int64_t gather_place = 0;
};

// The keys that the queries of one head see.
class Sight {
 public:
  Sight(const int32_t* bounds, const Matrices& layout, int64_t keys)
      : bounds_(bounds), layout_(layout), keys_(keys) {}

  Range of(int64_t query) const {
    if (bounds_ == nullptr) return {0, keys_};
    const int32_t* const pair = bounds_ + query * layout_.row_stride;
    const Range range{std::max(pair[0], 0), std::min<int64_t>(pair[layout_.column_stride], keys_)};
    return range.size() > 0 ? range : Range{};
  }

 private:
  const int32_t* bounds_;
  const Matrices& layout_;
  int64_t keys_;
};

// The shortest range that holds both.
inline Range hull_of(Range a, Range b) {
  if (a.size() == 0 || b.size() == 0) return a.size() == 0 ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

class Problem : public Kernel {
 protected:
  Problem(const Attention& op, const KernelSpec& spec, const Machine& machine);

  // For blocks of up to this many scores.
  void plan_scores(const Attention& op, const KernelSpec& spec, int64_t scores);
  // Has chunks of up to `keys` rows copied to scratch, as f32 in whole vectors.
  void plan_copies(Cache& cache, int64_t keys);

  int64_t padded(int64_t floats) const { return round_up(floats, loops_.lanes); }
  float* scratch_of(const Launch& launch, int slot) const {
    return launch.scratch.as<float>() + slot * layout_.floats();
  }
  float* scores_in(float* scratch) const {
    return adjuster_ ? adjuster_->scores(scratch) : scratch + scores_place_;
  }
  Sight sight_of(const Launch& launch, int64_t head) const;
  // Some rows of one head's matrix.
  Rows chunk_of(const Cache& cache, const std::byte* matrix, Range keys, float* scratch) const;
  // Scales a block of scores and runs the program, whose masks have been placed. Gives the results.
  float* adjust(const Launch& launch, float* scratch, int64_t count) const;
  // Mends the result of a query whose softmax has a total that is not positive.
  void mend(const Launch& launch, float* scratch, int64_t head, int64_t query, float total) const;

  const Machine machine_;
  const Loops& loops_;
  const Dims batch_;
  const int64_t queries_;
  const int64_t keys_;
  const Matrices q_;
  Cache k_;
  Cache v_;
  const Matrices y_;
  const float query_scale_;  // with that of the keys, unless that could overflow
  const float scale_;
  ScratchLayout layout_;
  std::optional<ScoreAdjuster> adjuster_;

 private:
  const Attention::Guard guard_;
  const bool has_ranges_;
  const Matrices ranges_;
  int64_t scores_place_ = 0;
};

KernelPtr prepare_few_queries(const Attention& op, const KernelSpec& spec, const Machine& machine);
KernelPtr prepare_many_queries(const Attention& op, const KernelSpec& spec, const Machine& machine);

}  // namespace weft::cpu::attention
