// A region's loops are taken from the inside out: the contiguous unit, a few phases, the columns,
// and the rows. What those look like picks the inner loop. Reversals, strided reads and the
// interleaving of small pixels are all one method, a byte shuffle; a split undoes an interleaving.
#include "src/cpu/movement/copy_part.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "src/cpu/movement/shuffle_plan.h"

namespace weft::cpu {
namespace {

// Longer contiguous runs are cut up, into pieces of kRunTileBytes.
constexpr int64_t kMaxUnitBytes = 4 << 10;
constexpr int64_t kRunTileBytes = 64 << 10;
// A loop no longer than this is not worth being the innermost one.
constexpr int64_t kFewSteps = 4;
// Smaller regions are done before a shuffle's tables are.
constexpr int64_t kMinShuffledBytes = 2048;

bool is_machine_word(int64_t bytes) {
  return bytes <= 8 && std::has_single_bit(static_cast<uint64_t>(bytes));
}

// Does `loop` move through the source in smaller steps than `other`?
bool reads_closer(const CopyLoop& loop, const CopyLoop& other) {
  return loop.source_stride != 0 && std::abs(loop.source_stride) < std::abs(other.source_stride);
}

// The lowest and the highest offset that a loop adds to the source.
int64_t reach_down(const CopyLoop& loop) {
  return (loop.count - 1) * std::min<int64_t>(loop.source_stride, 0);
}
int64_t reach_up(const CopyLoop& loop) {
  return (loop.count - 1) * std::max<int64_t>(loop.source_stride, 0);
}

CopyBlock columns_of(CopyBlock block, int64_t first, int64_t end) {
  block.source += first * block.columns.source_stride;
  block.target += first * block.columns.target_stride;
  block.columns.count = end - first;
  return block;
}

CopyLoop in_steps_of(const CopyLoop& loop, int64_t step) {
  return {ceil_div(loop.count, step), loop.source_stride * step, loop.target_stride * step};
}

}  // namespace

// The loops that have no role yet. Depth 0 is the innermost.
class CopyPart::Nest {
 public:
  Nest(const CopyRegion& region, int64_t element_bytes) {
    for (const CopyLoop& loop : region.loops) {
      loops_[size_++] = {loop.count, loop.source_stride * element_bytes,
                         loop.target_stride * element_bytes};
    }
  }

  int size() const { return size_; }
  std::span<const CopyLoop> outermost_first() const { return std::span(loops_).first(size_); }
  // A loop of one step where there is none.
  CopyLoop at(int depth) const { return depth < size_ ? loops_[size_ - 1 - depth] : CopyLoop(); }

  CopyLoop take(int depth) {
    if (depth >= size_) return {};
    const CopyLoop taken = at(depth);
    for (int i = --size_ - depth; i < size_; ++i) loops_[i] = loops_[i + 1];
    return taken;
  }

  // The depth of the loop that reads in the smallest steps, if they are below `than`'s; else -1.
  int closest_reader(CopyLoop than) const {
    int closest = -1;
    for (int depth = 0; depth < size_; ++depth) {
      if (!reads_closer(at(depth), than)) continue;
      than = at(depth);
      closest = depth;
    }
    return closest;
  }

 private:
  std::array<CopyLoop, CopyRegion::kMaxLoops> loops_;
  int size_ = 0;
};

CopyPart::CopyPart(const CopyRegion& region, int64_t element_bytes, const CopyLoops& loops)
    : loops_(&loops),
      input_(region.input),
      source_offset_(region.source_offset * element_bytes),
      target_offset_(region.target_offset * element_bytes),
      source_first_(source_offset_),
      source_end_(source_offset_ + element_bytes),
      bytes_(element_bytes),
      unit_bytes_(element_bytes) {
  Nest nest(region, element_bytes);
  for (const CopyLoop& loop : nest.outermost_first()) {
    bytes_ *= loop.count;
    source_first_ += reach_down(loop);
    source_end_ += reach_up(loop);
  }
  if (nest.at(0).source_stride == element_bytes && nest.at(0).target_stride == element_bytes) {
    unit_bytes_ *= nest.take(0).count;
  }
  take_columns(nest);
  take_split(nest);
  take_rows(nest);
  choose_method();
  order_digits(nest);
}

void CopyPart::take_columns(Nest& nest) {
  if (unit_bytes_ > kMaxUnitBytes) {
    method_ = Method::kRuns;
    columns_ = {unit_bytes_, 1, 1};
    unit_bytes_ = 1;
    return;
  }
  const CopyLoop inner = nest.at(0);
  const int64_t inner_bytes = inner.count * unit_bytes_;
  if (inner.target_stride != unit_bytes_) {
    if (inner.count <= 4 * kFewSteps && nest.size() > 1) columns_ = nest.take(0);
    return;
  }
  const bool is_short = inner_bytes < kLaneBytes || inner.count <= kFewSteps;
  const bool fills_vectors = is_machine_word(unit_bytes_) && inner_bytes >= kLaneBytes;
  if (is_short && !fills_vectors && nest.at(1).target_stride == inner_bytes) {
    phases_ = nest.take(0);
    columns_ = nest.take(0);
  } else if (unit_bytes_ <= kLaneBytes || inner_bytes <= kMaxUnitBytes ||
             inner.source_stride == -unit_bytes_) {
    columns_ = nest.take(0);
  }
}

// Looks for a short loop that fills the gaps which the columns leave in the source.
void CopyPart::take_split(Nest& nest) {
  const int depth = nest.closest_reader(columns_);
  if (depth < 0 || loops_->split == nullptr || phases_.count > 1) return;
  const CopyLoop phases = nest.at(depth);
  const bool fills_gaps = phases.source_stride == unit_bytes_ &&
                          phases.count <= Split::kMaxPhases &&
                          phases.count * unit_bytes_ == columns_.source_stride;
  const bool fills_vectors = columns_.target_stride == unit_bytes_ && unit_bytes_ < kLaneBytes &&
                             columns_.count * unit_bytes_ >= loops_->vector_bytes;
  if (!fills_gaps || !fills_vectors || !plan_split(unit_bytes_, phases, split_)) return;
  method_ = Method::kSplit;
  phases_ = nest.take(depth);
}

void CopyPart::take_rows(Nest& nest) {
  // When the columns skip through the source, the rows should use up the lines that they touch.
  const int closest = unit_bytes_ < kLineBytes ? nest.closest_reader(columns_) : -1;
  if (closest >= 0 && (nest.at(closest).count > kFewSteps || columns_.count > 1024)) {
    rows_ = nest.take(closest);
    min_tile_rows_ = std::min(rows_.count, ceil_div(2 * kLineBytes, unit_bytes_));
    return;
  }
  const bool prefers_next = nest.at(0).count <= kFewSteps && nest.at(1).count > 4 * kFewSteps &&
                            nest.at(0).target_stride == columns_.count * column_bytes();
  rows_ = nest.take(prefers_next ? 1 : 0);
}

void CopyPart::choose_method() {
  const bool has_vectors = loops_->shuffle != nullptr;
  if (method_ != Method::kUnits || !has_vectors || columns_.target_stride != column_bytes()) return;
  const bool is_word = phases_.count == 1 && is_machine_word(unit_bytes_);
  const bool has_squares = std::min(rows_.count, columns_.count) * unit_bytes_ >= kLaneBytes;
  if (is_word && columns_.source_stride == 0) {
    method_ = Method::kFill;
  } else if (is_word && rows_.source_stride == unit_bytes_ && has_squares) {
    method_ = Method::kTranspose;
  } else if (plan_shuffle()) {
    method_ = Method::kShuffle;
  }
}

bool CopyPart::plan_shuffle() {
  const int64_t step_bytes = Shuffle::kVectors * loops_->vector_bytes;
  if (bytes_ < kMinShuffledBytes || unit_bytes_ >= kLaneBytes) return false;
  if (2 * column_bytes() > step_bytes || columns_.count * column_bytes() < step_bytes) return false;
  return plan_taps({unit_bytes_, phases_, columns_.source_stride}, loops_->vector_bytes, shuffle_);
}

// A loop that steps between the rows, in the source or the target, comes after the rows' digit: its
// tiles share cache lines or pages, so they should follow each other.
void CopyPart::order_digits(const Nest& nest) {
  const int64_t budget = method_ == Method::kRuns ? kRunTileBytes : tile_bytes();
  const int64_t column_tiles = ceil_div(columns_.count * column_bytes() * min_tile_rows_, budget);
  tile_columns_ =
      round_up(ceil_div(columns_.count, column_tiles), ceil_div(kLineBytes, column_bytes()));

  const auto between_rows = [&](const CopyLoop& loop) {
    return reads_closer(loop, rows_) || loop.target_stride < rows_.target_stride;
  };
  for (const CopyLoop& loop : nest.outermost_first()) {
    if (!between_rows(loop)) digits_[digit_count_++] = loop;
  }
  row_digit_ = digit_count_;
  digits_[digit_count_++] = rows_;
  digits_[digit_count_++] = in_steps_of(columns_, tile_columns_);
  for (const CopyLoop& loop : nest.outermost_first()) {
    if (between_rows(loop)) digits_[digit_count_++] = loop;
  }
}

bool CopyPart::interleaves_with(const CopyPart& other) const {
  if (rows_.count == 1 || digit_count_ != other.digit_count_ || row_digit_ != other.row_digit_) {
    return false;
  }
  for (int digit = 0; digit < digit_count_; ++digit) {
    const bool is_column = digit == row_digit_ + 1;
    if (!is_column && digits_[digit].target_stride != other.digits_[digit].target_stride) {
      return false;
    }
  }
  return true;
}

const CopyLoop& CopyPart::fastest_digit() const {
  int digit = digit_count_ - 1;
  while (digit > 0 && digits_[digit].count == 1) --digit;
  return digits_[digit];
}

void CopyPart::set_tile_rows(int64_t rows) {
  tile_rows_ = rows;
  digits_[row_digit_] = in_steps_of(rows_, rows);
}

void CopyPart::copy_tile(const Digits& tile, const std::byte* source, std::byte* target) const {
  int64_t source_offset = source_offset_;
  int64_t target_offset = target_offset_;
  for (int digit = 0; digit < digit_count_; ++digit) {
    if (tile[digit] >= digits_[digit].count) return;
    source_offset += tile[digit] * digits_[digit].source_stride;
    target_offset += tile[digit] * digits_[digit].target_stride;
  }
  CopyBlock block{source + source_offset, target + target_offset, rows_, columns_};
  block.rows.count = std::min(tile_rows_, rows_.count - tile[row_digit_] * tile_rows_);
  block.columns.count =
      std::min(tile_columns_, columns_.count - tile[row_digit_ + 1] * tile_columns_);
  copy_block(block, source_offset);
}

void CopyPart::copy_block(const CopyBlock& block, int64_t source_offset) const {
  switch (method_) {
    case Method::kRuns:
      return loops_->move({block.source, block.target, block.rows, {}}, block.columns.count);
    case Method::kFill: return loops_->fill(block, unit_bytes_);
    case Method::kShuffle: {
      const bool peels =
          shuffle_.lanes == Shuffle::Lanes::kReversed && !is_clear_of_ends(block, source_offset);
      return shuffle_columns(block, peels ? 1 : 0, block.columns.count - (peels ? 1 : 0));
    }
    case Method::kTranspose:
      if (std::min(block.rows.count, block.columns.count) * unit_bytes_ < kLaneBytes) break;
      return loops_->transpose(block, unit_bytes_, fastest_digit());
    case Method::kSplit:
      if (block.columns.count * unit_bytes_ < loops_->vector_bytes) break;
      return loops_->split(block, split_);
    case Method::kUnits: break;
  }
  move_units(block);
}

void CopyPart::move_units(const CopyBlock& block) const {
  for (int64_t phase = 0; phase < phases_.count; ++phase) {
    loops_->move({block.source + phase * phases_.source_stride,
                  block.target + phase * phases_.target_stride, block.rows, block.columns},
                 unit_bytes_);
  }
}

// Is there a column's room before and after the block, within what the region reads?
bool CopyPart::is_clear_of_ends(const CopyBlock& block, int64_t source_offset) const {
  const int64_t first = source_offset + reach_down(block.rows) + reach_down(block.columns);
  const int64_t last = source_offset + reach_up(block.rows) + reach_up(block.columns);
  return first + reach_down(phases_) - column_bytes() >= source_first_ &&
         last + reach_up(phases_) + unit_bytes_ + column_bytes() <= source_end_;
}

// Shuffles what it can of columns [first, end), and moves the block's others.
void CopyPart::shuffle_columns(const CopyBlock& block, int64_t first, int64_t end) const {
  if ((end - first) * column_bytes() < Shuffle::kVectors * loops_->vector_bytes) {
    return move_units(block);
  }
  const int64_t done = first + loops_->shuffle(columns_of(block, first, end), shuffle_);
  if (first > 0) move_units(columns_of(block, 0, first));
  if (done < block.columns.count) move_units(columns_of(block, done, block.columns.count));
}

}  // namespace weft::cpu
