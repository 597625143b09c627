#include "src/cpu/product/driver.h"

#include <algorithm>
#include <utility>

namespace weft::cpu::dense {
namespace {

// Which part of the rows a thread has staged.
int64_t& staged_part(std::byte* slot) { return *reinterpret_cast<int64_t*>(slot); }

}  // namespace

int64_t slices_for(int64_t channels, int64_t channel_bytes) {
  return std::min(ceil_div(channels * channel_bytes, cache_block_bytes() * 5 / 4),
                  ceil_div(channels, 32));
}

void ProductDriver::cut(const ProductSizes& sizes) {
  sizes_ = sizes;
  panel_parts_ = std::min(ceil_div(sizes.weight_bytes, cache_block_bytes()), sizes.panels);
  group_parts_ =
      ceil_div(sizes.groups, std::max<int64_t>(cache_block_bytes() / sizes.weight_bytes, 1));
  if (sizes.max_staged_rows > 0) {
    row_parts_ =
        ceil_div(row_units(), std::max<int64_t>(sizes.max_staged_rows / sizes.row_unit, 1));
  } else if (!has_one_chunk()) {
    // Rows that are read once per chunk should at least stay in the shared cache.
    const int64_t bytes = sizes.input_row_bytes + (sizes.slices > 1 ? sizes.output_row_bytes : 0);
    row_parts_ = ceil_div(sizes.rows, std::max<int64_t>(16 * cache_block_bytes() / bytes, 1024));
  }
  // Below a few rows, loading the weights takes longer than multiplying by them.
  const auto rows = static_cast<double>(sizes.row_sets * sizes.rows + 2);
  const int64_t threads = threads_for_vectors(sizes.vectors * rows, pool_);
  if (threads > 1) share_among(threads);
}

// Each thread reads all of the operand that is not cut, so the larger one is cut first. But packed
// weights are cheap to share, and rows then stay with one core from layer to layer.
void ProductDriver::share_among(int64_t threads) {
  using Weights = ProductSizes::Weights;
  constexpr int64_t kTasksPerThread = 4;
  const bool is_packed = sizes_.weights == Weights::kPacked;
  const bool row_parts_are_free = is_packed && has_one_chunk() && sizes_.max_staged_rows == 0;
  const int64_t wanted = threads * (sizes_.weights == Weights::kInPlace ? 1 : kTasksPerThread);
  const auto raised = [&](int64_t parts, int64_t least, int64_t most) {
    return std::min(round_up(std::max(parts, least), threads), most);
  };
  const int64_t rows = sizes_.row_sets * sizes_.rows;
  const bool weights_are_larger =
      sizes_.weight_bytes * sizes_.slices * sizes_.groups / sizes_.input_row_bytes > rows;
  const bool has_rows_enough = is_packed && ceil_div(rows, PixelBlock::kUnit) >= 4 * threads;
  if ((weights_are_larger && !has_rows_enough) || sizes_.row_sets * row_units() < threads) {
    group_parts_ = raised(group_parts_, wanted, sizes_.groups);
    if (group_parts_ < wanted) {
      panel_parts_ = raised(panel_parts_, ceil_div(wanted, group_parts_), sizes_.panels);
    }
    if (chunk_count() % threads == 0 || chunk_count() >= 2 * wanted) return;
  }
  if (sizes_.row_sets % threads == 0) return;
  row_parts_ = raised(row_parts_, row_parts_are_free ? 2 * wanted : threads, row_units());
}

void ProductDriver::reserve(int64_t staged_bytes, int64_t copied_weight_bytes) {
  constexpr int64_t kLineBytes = Allocator::kAlignment;
  staged_bytes_ = staged_bytes > 0 ? kLineBytes + round_up(staged_bytes, kLineBytes) : 0;
  slot_bytes_ = staged_bytes_ + round_up(copied_weight_bytes, kLineBytes);
}

int64_t ProductDriver::max_part_rows() const {
  return std::min(ceil_div(row_units(), row_parts_) * sizes_.row_unit, sizes_.rows);
}

Chunk ProductDriver::chunk_at(int64_t index) const {
  return {part_of(sizes_.groups, group_parts_, index / panel_parts_),
          part_of(sizes_.panels, panel_parts_, index % panel_parts_)};
}

void ProductDriver::run(const Launch& launch) const {
  const FloatMode mode(sizes_.flushes_subnormals);
  const auto scratch_of = [&](int64_t slot) {
    return slot_bytes_ > 0 ? launch.scratch.as() + slot * slot_bytes_ : nullptr;
  };
  for (int64_t slot = 0; staged_bytes_ > 0 && slot < slot_count(); ++slot) {
    staged_part(scratch_of(slot)) = -1;
  }
  pool_.for_each(task_count(),
                 [&](int64_t index, int slot) { run_task(launch, index, scratch_of(slot)); });
}

void ProductDriver::run_task(const Launch& launch, int64_t index, std::byte* slot) const {
  const int64_t part = index / chunk_count();
  const int64_t chunk = index % chunk_count();
  const Range units = part_of(row_units(), row_parts_, part % row_parts_);
  ProductTask task{
      {part / row_parts_,
       part % row_parts_,
       {units.begin * sizes_.row_unit, std::min(units.end * sizes_.row_unit, sizes_.rows)}},
      chunk_at(chunk)};
  if (slot_bytes_ > staged_bytes_) task.copied_weights = slot + staged_bytes_;
  if (staged_bytes_ > 0) {
    task.part.staged = slot + Allocator::kAlignment;
    if (std::exchange(staged_part(slot), part) != part) stage(launch, task.part);
  }
  for (; task.chunk.slice < sizes_.slices; ++task.chunk.slice) {
    if (task.chunk.slice + 1 < sizes_.slices) {
      task.next = {task.chunk.groups, task.chunk.panels, task.chunk.slice + 1};
    } else {
      task.next = chunk + 1 < chunk_count() ? std::optional(chunk_at(chunk + 1)) : std::nullopt;
    }
    multiply(launch, task);
  }
}

}  // namespace weft::cpu::dense
