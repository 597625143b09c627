// One region of a Copy, planned: which inner loop moves it, and how it is cut into tiles.
#pragma once

#include <array>
#include <span>

#include "src/cpu/movement/copy_loops.h"

namespace weft::cpu {

// A region as tiles of rows by columns, where a column is a few phases of one contiguous unit each:
// one pixel, say, or one sample from each of three colour planes. Strides count bytes.
class CopyPart {
 public:
  // Tiles are numbered by digits, slowest first. Two pick a range of rows and one of columns, and
  // each of the others is one of the region's remaining loops.
  static constexpr int kMaxDigits = CopyRegion::kMaxLoops + 2;
  using Digits = std::array<int64_t, kMaxDigits>;

  CopyPart(const CopyRegion& region, int64_t element_bytes, const CopyLoops& loops);

  int input() const { return input_; }
  int64_t bytes() const { return bytes_; }
  std::span<const CopyLoop> digits() const { return std::span(digits_).first(digit_count_); }
  int64_t min_tile_rows() const { return min_tile_rows_; }
  // A transposing tile's source and target fit in the first-level cache together. The others are
  // read once, and only need to outweigh the cost of starting them.
  int64_t tile_bytes() const { return (min_tile_rows_ > 1 ? 12 : 32) << 10; }
  // True if equal digits name tiles that lie side by side in the target.
  bool interleaves_with(const CopyPart& other) const;

  // A tile has one row until this is called, once.
  void set_tile_rows(int64_t rows);
  // Does nothing for a tile that this part does not have.
  void copy_tile(const Digits& tile, const std::byte* source, std::byte* target) const;

 private:
  enum class Method : uint8_t { kUnits, kRuns, kFill, kTranspose, kShuffle, kSplit };
  class Nest;

  void take_columns(Nest& nest);
  void take_split(Nest& nest);
  void take_rows(Nest& nest);
  void choose_method();
  bool plan_shuffle();
  void order_digits(const Nest& nest);

  const CopyLoop& fastest_digit() const;
  int64_t column_bytes() const { return phases_.count * unit_bytes_; }
  void copy_block(const CopyBlock& block, int64_t source_offset) const;
  bool is_clear_of_ends(const CopyBlock& block, int64_t source_offset) const;
  void move_units(const CopyBlock& block) const;
  void shuffle_columns(const CopyBlock& block, int64_t first, int64_t end) const;

  const CopyLoops* loops_;
  int input_;
  Method method_ = Method::kUnits;
  int64_t source_offset_;
  int64_t target_offset_;
  int64_t source_first_;  // the region reads bytes [source_first_, source_end_)
  int64_t source_end_;
  int64_t bytes_;
  int64_t unit_bytes_;
  CopyLoop phases_;
  CopyLoop columns_;
  CopyLoop rows_;
  int64_t min_tile_rows_ = 1;
  int64_t tile_rows_ = 1;
  int64_t tile_columns_ = 1;
  int row_digit_ = 0;  // the columns' digit follows it
  int digit_count_ = 0;
  std::array<CopyLoop, kMaxDigits> digits_;
  union {
    Shuffle shuffle_;
    Split split_;
  };
};

}  // namespace weft::cpu
