// The vector loops of attention. They run in a FlushingMode.
//
// Keys come a chunk at a time. After each chunk a query's result is the weighted mean of the values
// so far, so no sum overflows that would not in the formula. When the next chunk's scores become
// weights, that result is scaled down to its share of the new total.
#pragma once

#include <cstdint>

#include "src/cpu/simd.h"

namespace weft::cpu::attention {

// The keys or values of a chunk, one a row. Strides count elements.
struct Rows {
  const void* first = nullptr;
  bool is_half = false;
  int64_t count = 0;
  int64_t columns = 0;
  int64_t stride = 0;
  // What is read next lies this far from these rows. It is only prefetched.
  intptr_t ahead_bytes = 0;
};

// A matrix in scratch memory, whose rows are padded to whole vectors.
struct Block {
  float* first;
  int64_t rows;
  int64_t stride;
};

// The softmax so far of a few queries. Each array has an element for each.
struct Softmaxes {
  const int32_t* begins;  // of the keys that it sees
  const int32_t* ends;
  float* largest;  // score, at first -inf
  float* totals;   // of exp(score - largest), at first 0
};

// Which keys a block of scores is for.
struct Chunk {
  int64_t first_key;
  int64_t keys;
  float scale;  // that the scores still lack
};

struct Loops {
  int64_t lanes;
  bool reads_halves;  // if not, only `copy_rows` takes them

  // Rows times a factor, as f32, and padded to whole vectors with zeros.
  void (*copy_rows)(const Rows& rows, float factor, float* target, int64_t target_stride);

  // In these three each query has a row, and keys and values have whole vectors.
  void (*score_keys)(const Block& queries, const Rows& keys, const Block& scores);
  void (*weigh_rows)(const Block& scores, const Chunk& chunk, const Softmaxes& so_far,
                     const Block& results);
  void (*add_values)(const Block& weights, const Rows& values, const Block& results);

  // As `weigh_rows`, where each query has a column. Unless `is_cut`, all see the whole chunk.
  void (*weigh_columns)(const Block& scores, int64_t queries, const Chunk& chunk, bool is_cut,
                        const Softmaxes& so_far, const Block& results);
};

const Loops& loops_for(Simd simd);

}  // namespace weft::cpu::attention
