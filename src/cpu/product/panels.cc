#include "src/cpu/product/panels.h"

#include <algorithm>
#include <cstring>

#include "src/core/error.h"

namespace weft::cpu::dense {
namespace {

// A matrix to copy into a panel. Strides count elements.
struct Block {
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
  int64_t target_stride;
};

// Copies each row in pieces of a size that the compiler knows.
template <int64_t kPieceBytes>
void copy_pieces(const std::byte* source, const Block& block, int64_t size, int64_t piece_step,
                 std::byte* target) {
  const int64_t row_bytes = block.columns * size;
  const int64_t source_step = block.row_stride * size;
  const int64_t target_step = block.target_stride * size;
  for (int64_t left = block.rows; left > 0; --left, source += source_step, target += target_step) {
    const std::byte* from = source;
    for (int64_t at = 0; at < row_bytes; at += kPieceBytes, from += piece_step) {
      std::memcpy(target + at, from, kPieceBytes);
    }
  }
}

void copy_block(const Routines& f32, const std::byte* source, const Block& block, int64_t size,
                std::byte* target) {
  const int64_t contiguous_bytes = block.column_stride == 1 ? block.columns * size : size;
  if (contiguous_bytes % 64 == 0) {
    copy_pieces<64>(source, block, size, 64, target);
  } else if (contiguous_bytes % 16 == 0) {
    copy_pieces<16>(source, block, size, 16, target);
  } else if (size == 8) {
    copy_pieces<8>(source, block, size, block.column_stride * size, target);
  } else if (block.row_stride == 1) {
    f32.transpose(reinterpret_cast<const float*>(source), block.column_stride, block.columns,
                  block.rows, reinterpret_cast<float*>(target), block.target_stride);
  } else {
    copy_pieces<4>(source, block, size, block.column_stride * size, target);
  }
}

// Cuts the rows into tiles of nearly equal height, since a short one wastes most of its time.
void run_panels(const TileSet& tiles, Product& product, int64_t rows, TileRun run) {
  const int64_t vectors = ceil_div(run.columns, tiles.lanes);
  const int64_t count = ceil_div(rows, tiles.max_rows[vectors - 1]);
  const int64_t height = rows / count;
  const int64_t taller = rows % count;
  if (taller > 0) {
    run.tiles = taller;
    tiles.functions[vectors - 1][height](product, run);
  }
  run.first_row = taller * (height + 1);
  run.tiles = count - taller;
  tiles.functions[vectors - 1][height - 1](product, run);
}

}  // namespace

WeightLayout filter_layout(const TensorDesc& filter, bool exchanged) {
  const auto stride = [&](int axis) { return filter.dims[axis] > 1 ? filter.strides[axis] : 0; };
  return {filter.dims[0],           filter.dims[1], stride(0), stride(1), stride(exchanged ? 3 : 2),
          stride(exchanged ? 2 : 3)};
}

Panels::Panels(const TileSet& tiles, int64_t columns)
    : tiles_(&tiles),
      columns_(columns),
      vectors_(ceil_div(columns, tiles.lanes)),
      count_(ceil_div(vectors_, tiles.panel_vectors)),
      full_count_(columns / tiles.panel_columns()),
      last_first_vector_((count_ - 1) * tiles.panel_vectors) {
  if (count_ == 1 || tiles.panel_vectors == 1 || vectors_ - last_first_vector_ > 1) return;
  // One vector is left over: 2 + 1 become 3, and 4 + 1 become 3 + 2.
  full_count_ = count_ - 2;
  if (tiles.panel_vectors == 2) {
    --count_;
    last_first_vector_ -= 2;
  } else {
    --last_first_vector_;
  }
}

int64_t Panels::first_vector(int64_t panel) const {
  if (panel == count_) return vectors_;
  return panel == count_ - 1 ? last_first_vector_ : panel * tiles_->panel_vectors;
}

Range Panels::padded_columns_of(Range panels) const {
  return {first_vector(panels.begin) * tiles_->lanes, first_vector(panels.end) * tiles_->lanes};
}

Range Panels::columns_of(Range panels) const {
  const Range padded = padded_columns_of(panels);
  return {padded.begin, std::min(padded.end, columns_)};
}

int64_t Panels::column_in(int64_t panel, int64_t lane) const {
  const Range columns = columns_of({panel, panel + 1});
  const int64_t width = padded_columns_of({panel, panel + 1}).size();
  if (width > tiles_->lanes && lane >= width - tiles_->lanes) return columns.end - (width - lane);
  return std::min(columns.begin + lane, columns.end - 1);
}

// The last panel may be a vector wider than the others.
int64_t Panels::max_columns_of(int64_t count) const {
  return std::min(count * tiles_->panel_columns() + tiles_->lanes, padded_columns());
}

std::string Panels::format() const {
  return cat(columns_, " columns in ", tiles_->panel_vectors, "x", tiles_->lanes);
}

int64_t Panels::tiles_for(int64_t rows) const {
  return ceil_div(rows, tiles_->max_rows[tiles_->panel_vectors - 1]);
}

void Panels::multiply(Product& product, int64_t rows, Range panels) const {
  const int64_t full_end = std::clamp(full_count_, panels.begin, panels.end);
  if (full_end > panels.begin) {
    run_panels(*tiles_, product, rows,
               {.panels = full_end - panels.begin, .columns = tiles_->panel_columns()});
  }
  for (int64_t panel = full_end; panel < panels.end; ++panel) {
    const Range columns = columns_of({panel, panel + 1});
    const int64_t first_column = columns.begin - columns_of(panels).begin;
    run_panels(*tiles_, product, rows,
               {.first_column = first_column, .panels = 1, .columns = columns.size()});
  }
}

void Panels::pack(const Routines& f32, const std::byte* source, const WeightLayout& layout,
                  int64_t channels, Range panels, std::byte* target) const {
  const int64_t size = tiles_->element_bytes;
  const int64_t lanes = tiles_->lanes;
  const int64_t panel_rows = layout.taps() * channels;
  const int64_t first_column = columns_of(panels).begin;
  if (columns_ < lanes) std::memset(target, 0, static_cast<size_t>(panel_rows * lanes * size));
  // Few channels at a time where rows are contiguous, so that each is read from end to end.
  const int64_t channel_step = layout.column_stride == 1 ? 16 : 256;
  for (int64_t channel = 0; channel < channels; channel += channel_step) {
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      const Range columns = columns_of({panel, panel + 1});
      const int64_t width = padded_columns_of({panel, panel + 1}).size();
      const bool overlaps = width > lanes && width != columns.size();
      Block block{std::min(channel_step, channels - channel), 0, layout.channel_stride,
                  layout.column_stride, width};
      for (int64_t tap = 0; tap < layout.taps(); ++tap) {
        const int64_t from = tap / layout.tap_columns * layout.tap_row_stride +
                             tap % layout.tap_columns * layout.tap_column_stride +
                             channel * layout.channel_stride;
        const int64_t to =
            (columns.begin - first_column) * panel_rows + (tap * channels + channel) * width;
        const auto copy = [&](int64_t column, int64_t count, int64_t lane) {
          block.columns = count;
          copy_block(f32, source + (from + column * layout.column_stride) * size, block, size,
                     target + (to + lane) * size);
        };
        copy(columns.begin, overlaps ? width - lanes : columns.size(), 0);
        if (overlaps) copy(columns.end - lanes, lanes, width - lanes);
      }
    }
  }
}

BufferPtr allocate_weights(const Machine& machine, int64_t bytes) {
  machine.allocator.trim();
  return machine.allocator.allocate(bytes);
}

void plan_prefetch(Product& product, const void* next, int64_t bytes, int64_t steps) {
  constexpr int64_t kLineBytes = 64;
  product.prefetch = reinterpret_cast<uintptr_t>(next);
  product.prefetch_step_bytes =
      static_cast<uintptr_t>(std::min(ceil_div(bytes, std::max<int64_t>(steps, 1)), kLineBytes));
}

void prefetch_rows_ahead(const Panels& panels, const PixelBlock& block, int64_t channels,
                         Product& product) {
  const int64_t size = panels.tiles().element_bytes;
  const auto* first = static_cast<const std::byte*>(product.a) + block.inputs[0] * size;
  plan_prefetch(product, first, block.count * channels * size,
                panels.count() * panels.tiles_for(block.count) * channels);
  product.prefetch += static_cast<uintptr_t>(PixelBlock::kUnit * channels * size);
}

}  // namespace weft::cpu::dense
