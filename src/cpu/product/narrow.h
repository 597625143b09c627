// Weights that stay narrow in memory, and the hot loops that widen them in registers.
//
// They lie in the panels of panels.h. Floats of 16 bits are as those of 32, row after row. A panel
// of codes is a list of blocks, each of them: a scale for each column; perhaps a zero for each; and
// rows of words, in which a column's 32 bits hold its next few codes, the low ones first.
#pragma once

#include <array>

#include "src/cpu/product/product.h"

namespace weft::cpu::dense {

struct WeightForm {
  enum class Zeros : uint8_t { kOne, kBytes, kFloats };

  DType floats = DType::kF32;  // of the weights, or of the codes' scales
  int64_t bits = 0;            // of a code; 0 without codes
  int64_t block = 1;           // channels
  int64_t header_bytes = 0;    // of each column, before a block's words
  Zeros zeros = Zeros::kOne;
  float zero = 0;
  bool has_levels = false;
  // With one zero and at most 4 bits: level - zero, by the low 4 bits of a word.
  std::array<float, 16> steps{};

  int64_t block_words() const { return block * bits / 32; }
  // Of each column.
  int64_t block_bytes() const {
    return bits > 0 ? header_bytes + block_words() * 4 : size_of(floats);
  }
  // Rounded rows have a scale for each run of this many channels.
  int64_t run() const { return block < 32 ? block : 32; }
  int64_t block_runs() const { return (block + 31) / 32; }
};

// After each run's bytes in a rounded row. Those are in the order in which codes leave their words.
struct RunFactors {
  float scale;
  float minus_sum;     // of the bytes
  int32_t zero_terms;  // what the form's one zero adds to each column's sum
};

inline int64_t rounded_row_bytes(const WeightForm& form, int64_t depth) {
  return round_up(depth, form.block) / form.run() * (form.run() + int64_t{sizeof(RunFactors)});
}

// Rows by full panels of codes. The Product gives the depth, B, and all that concerns C.
struct CodeRun {
  const WeightForm& form;
  const std::byte* a;  // floats, or rounded rows
  int64_t a_row_bytes;
  int64_t rows;
  int64_t panels;
  int64_t panel_bytes;
};
using CodeTiles = void (*)(Product&, const CodeRun&);

struct NarrowRoutines {
  // These have full panels only. On the fallback target they are empty.
  TileSet f16;
  TileSet bf16;
  CodeTiles codes = nullptr;         // for a depth of whole words, and no levels
  CodeTiles steps = nullptr;         // the same, through WeightForm::steps
  CodeTiles rounded_dot[3] = {};     // by the bits: 2, 4, 8
  CodeTiles rounded_paired[3] = {};  // the same without a dot product

  // Is each value exactly one of f16, or of bf16?
  bool (*holds)(DType dtype, const float* values, int64_t count) = nullptr;
  void (*narrow)(DType dtype, const float* values, int64_t count, std::byte* target) = nullptr;
  void (*widen)(DType dtype, const std::byte* values, int64_t count, float* target) = nullptr;
  // The first `channels` of some blocks of a panel, as f32 [channels][width].
  void (*decode)(const WeightForm& form, const std::byte* blocks, int64_t width, int64_t channels,
                 float* target) = nullptr;
  // For a form whose runs are 16 or 32 channels.
  void (*round_row)(const WeightForm& form, const float* row, int64_t depth,
                    std::byte* target) = nullptr;
};

const NarrowRoutines& narrow_routines(Simd simd);

}  // namespace weft::cpu::dense
