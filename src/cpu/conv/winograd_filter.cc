// Winograd's algorithm for a convolution's gradient for its filter.
//
// A block of tiles of x and of dy is transformed. Then each task takes a small part of the filter:
// it sums the products of every position over the block, transforms them back, and adds them to dw.
// The gradient of the transformed filter, four times the size of dw, is never held as a whole.
// Transformed tiles are stored as [part, position, tile, channel], so a task reads two streams.
//
// Uneven tiles of x add direct sums instead. All of dw is summed directly if it is not finite, or
// if a pixel near an edge, which some taps never meet, is far larger than any further in.
#include <algorithm>
#include <array>
#include <atomic>

#include "src/core/error.h"
#include "src/cpu/conv/winograd.h"
#include "src/cpu/product/panels.h"

namespace weft::cpu::dense {
namespace {

constexpr int64_t kBlockTiles = 96;
constexpr int64_t kPartRows = 48;
constexpr int64_t kMinPartColumns = 32;

// Channels cut into parts of one size. The last has at least a vector, and so may be larger.
struct ChannelParts {
  ChannelParts(int64_t total, int64_t part, int64_t lanes)
      : channels(total), size(part), count(ceil_div(total - lanes + 1, part)) {}

  Range at(int64_t index) const {
    return {index * size, index + 1 == count ? channels : (index + 1) * size};
  }

  int64_t channels;
  int64_t size;
  int64_t count;
};

class WinogradFilterKernel final : public Kernel {
 public:
  WinogradFilterKernel(const Window& window, const WinogradTransforms& transforms,
                       const KernelSpec& spec, const Target& target)
      : pool_(target.machine.pool),
        window_(window),
        x_(spec.inputs[0]),
        dy_(spec.inputs[1]),
        transforms_(transforms),
        tile_set_(target.f32.dense),
        tiles_(transforms, window, spec.inputs[0], spec.inputs[1]),
        rows_(spec.inputs[0].dims[3], kPartRows, tile_set_.lanes),
        columns_(spec.inputs[1].dims[3], std::max(kMinPartColumns, tile_set_.panel_columns()),
                 tile_set_.lanes),
        blocks_(ceil_div(tiles_.count(), kBlockTiles)),
        // With an odd count, the positions of a part fall into different cache sets.
        block_tiles_(ceil_div(tiles_.count(), blocks_) | 1),
        product_row_(odd_lines(transforms.positions() * columns_.size)) {
    for (size_t row = 0; row < x_rows_.size(); ++row) {
      x_rows_[row] = static_cast<int64_t>(row);
      product_rows_[row] = x_rows_[row] * product_row_;
      dw_rows_[row] = x_rows_[row] * columns_.channels;
    }
  }

  int64_t scratch_bytes() const override {
    return (floats_for(rows_.channels) + floats_for(columns_.channels) +
            pool_.threads() * slot_floats()) *
               kFloatBytes +
           rows_.count * kBlockTiles;
  }
  std::string variant() const override { return cat("winograd", transforms_.side); }

  void run(const Launch& launch) const override {
    const FlushingMode flushing;
    if (!has_outlier_at_edge(launch) && sum_tiles(launch)) return;
    std::fill_n(launch.outputs[0].as<float>(), 9 * rows_.channels * columns_.channels, 0.0F);
    pool_.for_each(rows_.count * columns_.count, [&](int64_t task, int /*slot*/) {
      for (int64_t image = 0; image < dy_.dims[0]; ++image) {
        add_direct_sums(launch, task, {image, 0, 0}, {dy_.dims[1], dy_.dims[2]});
      }
    });
  }

 private:
  static constexpr int64_t kMaxRows = kPartRows + kLineFloats;

  // False if the result is not finite.
  bool sum_tiles(const Launch& launch) const {
    float* x = launch.scratch.as<float>();
    float* dy = x + floats_for(rows_.channels);
    float* slots = dy + floats_for(columns_.channels);
    // By part of the rows, and by tile.
    bool* is_uneven = reinterpret_cast<bool*>(slots + pool_.threads() * slot_floats());
    std::atomic<bool> is_finite = true;
    for (int64_t block = 0; block < blocks_ && is_finite; ++block) {
      const Range tiles = part_of(tiles_.count(), blocks_, block);
      pool_.for_ranges(tiles.size(), 4, [&](int64_t begin, int64_t end, int /*slot*/) {
        const Range some{tiles.begin + begin, tiles.begin + end};
        for (int64_t part = 0; part < rows_.count; ++part) {
          tiles_.transform_inputs(launch.inputs[0].as<float>(), some,
                                  target_for(x, rows_.at(part), begin),
                                  is_uneven + part * kBlockTiles + begin);
        }
        for (int64_t part = 0; part < columns_.count; ++part) {
          tiles_.transform_output_gradients(launch.inputs[1].as<float>(), some,
                                            target_for(dy, columns_.at(part), begin));
        }
      });
      pool_.for_each(rows_.count * columns_.count, [&](int64_t task, int slot) {
        const Range rows = rows_.at(task / columns_.count);
        const Range columns = columns_.at(task % columns_.count);
        float* products = slots + slot * slot_floats();
        multiply(target_for(x, rows, 0), target_for(dy, columns, 0), tiles.size(), products);
        if (!write_gradient(products, rows, columns, block > 0, launch.outputs[0].as<float>())) {
          is_finite = false;
        }
        for (int64_t tile = 0; tile < tiles.size(); ++tile) {
          if (!is_uneven[task / columns_.count * kBlockTiles + tile]) continue;
          const PixelPlace place = tiles_.place_of(tiles.begin + tile);
          add_direct_sums(launch, task, place, tiles_.size_at(place));
        }
      });
    }
    return is_finite;
  }

  bool has_outlier_at_edge(const Launch& launch) const {
    const int64_t top = window_.height.pad_before;
    const int64_t left = window_.width.pad_before;
    return has_outlier_around(launch.inputs[0].as<float>(), x_, {2 - top, dy_.dims[1] - top},
                              {2 - left, dy_.dims[2] - left}) ||
           has_outlier_around(launch.inputs[1].as<float>(), dy_, {top, x_.dims[1] + top - 2},
                              {left, x_.dims[2] + left - 2});
  }

  // Is a pixel outside these rows and columns far larger than all inside them?
  bool has_outlier_around(const float* first, const Images& images, Range rows,
                          Range columns) const {
    const int64_t width = images.dims[2];
    const auto largest_of = [&](int64_t line, Range pixels) {
      const float* start = first + line * images.strides.row + pixels.begin * images.dims[3];
      return pixels.size() > 0 ? transforms_.largest_bits(&start, 1, pixels.size() * images.dims[3])
                               : 0;
    };
    const auto inner_part = [&](int64_t line) {
      const int64_t row = line % images.dims[1];
      const int64_t begin = std::clamp<int64_t>(columns.begin, 0, width);
      const bool is_inner = row >= rows.begin && row < rows.end;
      return Range{begin, is_inner ? std::clamp(columns.end, begin, width) : begin};
    };
    const int64_t lines = images.dims.product(0, 2);
    int32_t outer = 0;
    for (int64_t line = 0; line < lines; ++line) {
      const Range inner = inner_part(line);
      outer = std::max(
          {outer, largest_of(line, {0, inner.begin}), largest_of(line, {inner.end, width})});
    }
    for (int64_t line = 0; line < lines; ++line) {
      if (is_near_largest(largest_of(line, inner_part(line)), outer)) return false;
    }
    return true;
  }

  // Adds what some pixels of dy give to one task's part of dw.
  void add_direct_sums(const Launch& launch, int64_t task, const PixelPlace& place,
                       PatchSize size) const {
    const Range rows = rows_.at(task / columns_.count);
    const Range columns = columns_.at(task % columns_.count);
    const Panels panels(tile_set_, columns.size());
    for (int64_t tap = 0; tap < 9; ++tap) {
      const int64_t down = tap / 3 - window_.height.pad_before;
      const int64_t across = tap % 3 - window_.width.pad_before;
      const int64_t top = std::max(place.top, -down);
      const int64_t left = std::max(place.left, -across);
      const int64_t height = std::min(place.top + size.rows, x_.dims[1] - down) - top;
      const int64_t width = std::min(place.left + size.columns, x_.dims[2] - across) - left;
      if (height <= 0 || width <= 0) continue;
      float* dw = launch.outputs[0].as<float>() +
                  (tap * rows_.channels + rows.begin) * columns_.channels + columns.begin;
      Product product{.a = launch.inputs[0].as<float>() + rows.begin +
                           x_.strides.offset(place.image, top + down, left + across),
                      .a_rows = x_rows_.data(),
                      .a_step = x_.strides.column,
                      .b = launch.inputs[1].as<float>() + columns.begin +
                           dy_.strides.offset(place.image, top, left),
                      .b_row_stride = dy_.strides.column,
                      .outer_taps = {height, x_.strides.row, dy_.dims[2]},
                      .depth = width,
                      .c = dw,
                      .c_rows = dw_rows_.data(),
                      .residual = dw,
                      .prefetch = reinterpret_cast<uintptr_t>(dw)};
      panels.multiply(product, rows.size(), panels.all());
    }
  }

  int64_t slot_floats() const { return kMaxRows * product_row_; }
  int64_t floats_for(int64_t channels) const {
    return round_up(transforms_.positions() * block_tiles_ * channels, kLineFloats);
  }

  TransformedTiles target_for(float* block, Range channels, int64_t tile) const {
    return {block + floats_for(channels.begin) + tile * channels.size(), channels,
            block_tiles_ * channels.size(), channels.size()};
  }

  // Writes the products as [row, position, column]. Each half of the rows prefetches one stream.
  void multiply(const TransformedTiles& x, const TransformedTiles& dy, int64_t tiles,
                float* products) const {
    const Panels panels(tile_set_, dy.channels.size());
    const int64_t half =
        std::min(round_up(x.channels.size() / 2, TileSet::kMaxRows), x.channels.size() - 1);
    Product product;
    product.a_step = x.tile_stride;
    product.b_row_stride = dy.tile_stride;
    product.depth = tiles;
    for (int64_t position = 0; position < transforms_.positions(); ++position) {
      product.a = x.first + position * x.position_stride;
      product.b = dy.first + position * dy.position_stride;
      product.c = products + position * columns_.size;
      for (const Range rows : {Range{0, half}, Range{half, x.channels.size()}}) {
        const TransformedTiles& next = rows.begin == 0 ? x : dy;
        plan_prefetch(product, next.first + (position + 1) * next.position_stride,
                      tiles * next.tile_stride * kFloatBytes,
                      panels.count() * panels.tiles_for(rows.size()) * tiles);
        product.a_rows = x_rows_.data() + rows.begin;
        product.c_rows = product_rows_.data() + rows.begin;
        panels.multiply(product, rows.size(), panels.all());
      }
    }
  }

  // False if it is not finite.
  bool write_gradient(const float* products, Range rows, Range columns, bool adds,
                      float* dw) const {
    constexpr int64_t kRowsAhead = 2;
    const int64_t row_stride = columns_.channels;
    const int64_t tap_stride = rows_.channels * row_stride;
    WinogradOutput output{
        .row_stride = 3 * tap_stride, .column_stride = tap_stride, .rows = 3, .columns = 3};
    bool is_finite = true;
    for (int64_t row = 0; row < rows.size(); ++row) {
      output.first = dw + (rows.begin + row) * row_stride + columns.begin;
      output.residual = adds ? output.first : nullptr;
      for (int64_t tap = 0; tap < 9 && row + kRowsAhead < rows.size(); ++tap) {
        for (int64_t at = 0; at < columns.size(); at += kLineFloats) {
          __builtin_prefetch(output.first + kRowsAhead * row_stride + tap * tap_stride + at, 1, 2);
        }
      }
      is_finite &= transforms_.to_filter_gradient(products + row * product_row_, columns_.size,
                                                  columns.size(), output);
    }
    return is_finite;
  }

  ThreadPool& pool_;
  const Window window_;
  const Images x_;
  const Images dy_;
  const WinogradTransforms& transforms_;
  const TileSet& tile_set_;
  const WinogradTiles tiles_;
  const ChannelParts rows_;  // of dw, at each tap
  const ChannelParts columns_;
  const int64_t blocks_;
  const int64_t block_tiles_;
  const int64_t product_row_;
  std::array<int64_t, kMaxRows> x_rows_;
  std::array<int64_t, kMaxRows> product_rows_;
  std::array<int64_t, kMaxRows> dw_rows_;
};

}  // namespace

KernelPtr prepare_winograd(const ConvBackpropFilter& op, const KernelSpec& spec,
                           const Target& target) {
  const TensorDesc& x = spec.inputs[0];
  const TensorDesc& dy = spec.inputs[1];
  // The transformed dy is read in place, in whole vectors.
  if (dy.dims[3] % target.f32.dense.lanes != 0) return nullptr;
  if (op.window.height.size != 3 || op.window.width.size != 3) return nullptr;
  const auto cycles = [&](const WinogradTransforms& candidate) {
    const WinogradCosts costs(candidate, op.window, x.dims, dy.dims, target);
    return costs.products + costs.tile_transforms + costs.filter_transforms;
  };
  const WinogradTransforms* transforms = choose_winograd(op, x, dy, target, cycles);
  if (transforms == nullptr) return nullptr;
  return std::make_unique<WinogradFilterKernel>(op.window, *transforms, spec, target);
}

}  // namespace weft::cpu::dense
