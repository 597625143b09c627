// Runs an Attention's program on a block of scores.
//
// How many keys there are is known only at run time, and no mask may be read past them. So each
// mask's part is laid out in scratch as the scores are, and an elementwise kernel of a fixed length
// goes over those blocks piece by piece.
#pragma once

#include <vector>

#include "src/cpu/attention/attention_loops.h"
#include "src/cpu/attention/operand.h"
#include "src/cpu/movement/transposer.h"

namespace weft::cpu::attention {

class ScoreAdjuster {
 public:
  // For blocks of up to `scores` elements.
  ScoreAdjuster(const Elementwise& program, Descs masks, const Dims& batch, int64_t scores,
                const Machine& machine, ScratchLayout& layout);

  // Where a block must lie in a thread's scratch.
  float* scores(float* scratch) const { return scratch + scores_; }

  // Lays the masks out for a part of the block that starts at element `first`. Each query has a row
  // there, or else a column. Rows lie `stride` apart, and are laid out in order.
  void place_masks(const Launch& launch, float* scratch, int64_t head, Range queries, Range keys,
                   bool query_has_row, int64_t first, int64_t stride) const;
  // Gives what the program makes of the block's first `count` elements.
  float* run(const Launch& launch, float* scratch, int64_t count) const;

  // Does the program turn scores of zero into -inf for all these keys? It spoils the block.
  bool hides_all(const Launch& launch, float* scratch, int64_t head, int64_t query,
                 Range keys) const;

 private:
  struct Mask {
    Matrices matrices;
    TileCopy copy;
    bool is_uniform;  // then the kernel reads it where it lies
    int64_t place;
  };

  ThreadPool one_thread_{1};
  const Transposer transpose_;
  const Dims batch_;
  const int64_t piece_;
  int64_t scores_;
  int64_t results_;
  std::vector<Mask> masks_;
  KernelPtr kernel_;
};

}  // namespace weft::cpu::attention
