// The gradient of a convolution for its filter: a product whose sums run over pixels.
//
// Dense: a block of dy's pixels is packed as B. Their windows of x, a strip of filter rows at a
// time and with zeros for padding, are copied as A, and the products add up in dw.
// Depthwise: the depthwise tiles run with taps as their rows and pixels as their taps, in place.
//
// Threads share out the pixels where a copy of dw for each is cheap, and otherwise dw itself.
#include <algorithm>
#include <array>
#include <cstring>

#include "src/cpu/conv/depthwise3x3.h"
#include "src/cpu/conv/winograd.h"
#include "src/cpu/product/panels.h"
#include "src/cpu/product/partial_sums.h"
#include "src/cpu/product/pixels.h"

namespace weft::cpu::dense {
namespace {

class DenseFilterKernel final : public Kernel {
 public:
  DenseFilterKernel(const ConvGeometry& op, const KernelSpec& spec, const Target& target)
      : window_(op.window),
        groups_(op.groups),
        x_(spec.inputs[0].dims),
        y_(spec.inputs[1].dims),
        target_(target),
        size_(size_of(spec.outputs[0].dtype)),
        channels_(x_[3] / groups_),
        columns_(y_[3] / groups_),
        rows_(spec.outputs[0].dims.product(0, 3)),
        pixels_(y_.product(0, 3)),
        run_taps_(groups_ == 1 && window_.width.dilation == 1 ? window_.width.size : 1),
        panels_(*target.dense_tiles(spec.outputs[0].dtype, columns_), columns_),
        threads_(target.threads_for(flops_of(spec.op, spec.inputs, spec.outputs[0]) / 2)),
        partials_(spec, std::min(threads_, pixels_)) {
    const TileSet& tiles = panels_.tiles();
    // Two blocks of the inputs should fit the cache, but each block passes over all of dw.
    const int64_t pixel_bytes = (x_[3] + y_[3]) * size_;
    block_pixels_ =
        std::clamp(cache_block_bytes() / pixel_bytes, kMaxBlockPixels / 2, kMaxBlockPixels);
    const int64_t block = std::min(block_pixels_, pixels_);
    const int64_t panel_bytes = block * tiles.panel_columns() * size_;
    chunk_panels_ = std::clamp<int64_t>(2 * cache_block_bytes() / panel_bytes, 1, panels_.count());
    strip_bytes_ = round_up(block * kStripStride * size_, Allocator::kAlignment);
    slot_bytes_ = strip_bytes_ + round_up((chunk_panels_ + 1) * panel_bytes, Allocator::kAlignment);
    for (size_t row = 0; row < strip_rows_.size(); ++row) {
      strip_rows_[row] = static_cast<int64_t>(row);
      dw_rows_[row] = strip_rows_[row] * y_[3];
    }
  }

  int64_t scratch_bytes() const override {
    return partials_.bytes() + slot_bytes_ * (threads_ > 1 ? target_.machine.pool.threads() : 1);
  }
  std::string variant() const override { return "direct"; }

  void run(const Launch& launch) const override {
    const FlushingMode flushing;
    const int64_t tasks = partials_.count() > 1 ? partials_.count() : threads_;
    target_.machine.pool.for_each(tasks, [&](int64_t task, int slot) {
      std::byte* scratch = launch.scratch.as() + partials_.bytes() + slot * slot_bytes_;
      run_share(launch, share_of(task), partials_.at(launch, partials_.count() > 1 ? task : 0),
                scratch);
    });
    partials_.add_up(launch, target_.machine.pool);
  }

 private:
  static constexpr int64_t kMaxBlockPixels = 192;
  static constexpr size_t kPieceBytes = 32;
  static constexpr int64_t kStripRows = 96;
  // An odd number of cache lines, so that a tile's column of the strip spreads over every set.
  static constexpr int64_t kStripStride = 112;

  struct Share {
    Range pixels;
    Range groups;
    Range rows;
    Range panels;
  };

  Share share_of(int64_t task) const {
    Share share{{0, pixels_}, {0, groups_}, {0, rows_}, panels_.all()};
    if (partials_.count() > 1) {
      share.pixels = part_of(pixels_, partials_.count(), task);
    } else if (groups_ >= threads_) {
      share.groups = part_of(groups_, threads_, task);
    } else if (rows_ >= columns_) {
      share.rows = part_of(rows_, threads_, task);
    } else {
      share.panels = part_of(panels_.count(), threads_, task);
    }
    return share;
  }

  // The products of one block prefetch the next block's dy, and then its x.
  struct Lookahead {
    uintptr_t end;
    uintptr_t x_begin;
    uintptr_t x_end;
  };

  // Where the last row of a pixel's window starts in x, near enough.
  int64_t x_offset_of(int64_t pixel) const {
    const WindowAxis& height = window_.height;
    const int64_t line = pixel / y_[2];
    const int64_t h =
        line % y_[1] * height.stride + (height.size - 1) * height.dilation - height.pad_before;
    const int64_t z = std::min(pixel % y_[2] * window_.width.stride, x_[2] - 1);
    return ((line / y_[1] * x_[1] + std::clamp<int64_t>(h, 0, x_[1] - 1)) * x_[2] + z) * x_[3];
  }

  Lookahead plan_lookahead(const Launch& launch, const Share& share, Range next,
                           Product& product) const {
    const int64_t dy_bytes = next.size() * y_[3] * size_;
    const int64_t x_first = x_offset_of(next.begin);
    const int64_t x_bytes = std::max<int64_t>(x_offset_of(next.end - 1) - x_first, 0) * size_;
    const int64_t tiles =
        share.groups.size() * share.panels.size() * panels_.tiles_for(share.rows.size());
    plan_prefetch(product, launch.inputs[1].as() + next.begin * y_[3] * size_, dy_bytes + x_bytes,
                  tiles * next.size() * 3 / 4);
    const auto x = reinterpret_cast<uintptr_t>(launch.inputs[0].as() + x_first * size_);
    return {product.prefetch + static_cast<uintptr_t>(dy_bytes), x,
            x + static_cast<uintptr_t>(x_bytes)};
  }

  void multiply(Product& product, int64_t rows, Range panels, Lookahead& lookahead) const {
    const int64_t pieces = ceil_div(rows, 2 * PixelBlock::kUnit);
    for (int64_t piece = 0; piece < pieces; ++piece) {
      if (product.prefetch >= lookahead.end) {
        if (lookahead.end == lookahead.x_end) product.prefetch_step_bytes = 0;
        product.prefetch = lookahead.x_begin;
        lookahead.end = lookahead.x_end;
      }
      const int64_t first = piece * 2 * PixelBlock::kUnit;
      product.a_rows = strip_rows_.data() + first;
      product.c_rows = dw_rows_.data() + first;
      panels_.multiply(product, std::min(2 * PixelBlock::kUnit, rows - first), panels);
    }
  }

  void run_share(const Launch& launch, const Share& share, std::byte* dw,
                 std::byte* scratch) const {
    Product product;
    product.a = scratch;
    product.a_step = kStripStride;
    product.b = scratch + strip_bytes_;
    const int64_t blocks = ceil_div(share.pixels.size(), block_pixels_);
    const int64_t chunks = ceil_div(share.panels.size(), chunk_panels_);
    for (int64_t block = 0; block < blocks; ++block) {
      const Range pixels = part_of(share.pixels, blocks, block);
      product.depth = product.b_panel_rows = pixels.size();
      Lookahead lookahead = plan_lookahead(
          launch, share, part_of(share.pixels, blocks, std::min(block + 1, blocks - 1)), product);
      for (int64_t group = share.groups.begin; group < share.groups.end; ++group) {
        const std::byte* dy =
            launch.inputs[1].as() + (pixels.begin * y_[3] + group * columns_) * size_;
        for (int64_t chunk = 0; chunk < chunks; ++chunk) {
          const Range panels = part_of(share.panels, chunks, chunk);
          const int64_t column = group * columns_ + panels_.columns_of(panels).begin;
          panels_.pack(target_.f32, dy, {.channel_stride = y_[3], .column_stride = 1},
                       pixels.size(), panels, scratch + strip_bytes_);
          for (int64_t row = share.rows.begin; row < share.rows.end; row += kStripRows) {
            const Range rows{row, std::min(row + kStripRows, share.rows.end)};
            copy_strip(launch.inputs[0].as(), pixels, group, rows, scratch);
            product.c = dw + (row * y_[3] + column) * size_;
            product.residual = block > 0 ? product.c : nullptr;
            multiply(product, rows.size(), panels, lookahead);
          }
        }
      }
    }
  }

  // Copies what these rows of the filter see of x, for each pixel.
  void copy_strip(const std::byte* x, Range pixels, int64_t group, Range rows,
                  std::byte* strip) const {
    const int64_t run = run_taps_ * channels_;
    for (int64_t row = rows.begin; row < rows.end;) {
      const int64_t count = std::min(run - row % run, rows.end - row);
      const int64_t tap = row / run * run_taps_;
      const int64_t down = tap / window_.width.size * window_.height.dilation;
      const int64_t across = tap % window_.width.size * window_.width.dilation;
      copy_run(x, pixels, down, across, {group * channels_ + row % run, count},
               strip + (row - rows.begin) * size_);
      row += count;
    }
  }

  // Elements that follow each other in a row of x, counted from a tap's channel 0.
  struct Run {
    int64_t first;
    int64_t count;
  };

  void copy_run(const std::byte* x, Range pixels, int64_t down, int64_t across, Run run,
                std::byte* to) const {
    const int64_t row_elements = x_[2] * x_[3];
    const auto bytes = [&](int64_t elements) { return static_cast<size_t>(elements * size_); };
    // Whole pieces are quicker to copy. The next run overwrites the surplus, or it lies in the gap.
    const size_t padded_bytes = (bytes(run.count) + kPieceBytes - 1) / kPieceBytes * kPieceBytes;
    const int64_t last_padded = row_elements - static_cast<int64_t>(padded_bytes) / size_;
    for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
      const int64_t line = pixel / y_[2];
      const int64_t h = line % y_[1] * window_.height.stride + down - window_.height.pad_before;
      const bool row_is_inside = h >= 0 && h < x_[1];
      const std::byte* row =
          row_is_inside ? x + bytes((line / y_[1] * x_[1] + h) * row_elements) : x;
      const int64_t end = std::min(pixels.end, (line + 1) * y_[2]);
      for (; pixel < end; ++pixel, to += bytes(kStripStride)) {
        const int64_t z =
            (pixel - line * y_[2]) * window_.width.stride + across - window_.width.pad_before;
        const int64_t at = std::clamp(z, -run_taps_, x_[2]) * x_[3] + run.first;
        if (row_is_inside && at >= 0 && at <= last_padded) {
          const std::byte* from = row + bytes(at);
          for (size_t i = 0; i < padded_bytes; i += kPieceBytes) {
            std::memcpy(to + i, from + i, kPieceBytes);
          }
          continue;
        }
        const int64_t first = std::max<int64_t>(at, 0);
        const int64_t inside = row_is_inside ? std::min(at + run.count, row_elements) - first : 0;
        if (inside < run.count) std::memset(to, 0, bytes(run.count));
        if (inside > 0) std::memcpy(to + bytes(first - at), row + bytes(first), bytes(inside));
      }
    }
  }

  const Window window_;
  const int64_t groups_;
  const Dims x_;
  const Dims y_;
  const Target target_;
  const int64_t size_;
  const int64_t channels_;
  const int64_t columns_;
  const int64_t rows_;  // of dw, as a matrix
  const int64_t pixels_;
  const int64_t run_taps_;  // how many taps lie side by side in x
  const Panels panels_;
  const int64_t threads_;
  const PartialSums partials_;
  int64_t block_pixels_;
  int64_t chunk_panels_;
  int64_t strip_bytes_;
  int64_t slot_bytes_;
  std::array<int64_t, kStripRows> strip_rows_;
  std::array<int64_t, kStripRows> dw_rows_;
};

class DepthwiseFilterKernel final : public Kernel {
 public:
  DepthwiseFilterKernel(const ConvGeometry& op, const KernelSpec& spec, const Target& target)
      : pixels_{spec.inputs[0].dims[0],
                forward_spans(op.window.height, spec.inputs[0].dims[1], spec.inputs[1].dims[1]),
                forward_spans(op.window.width, spec.inputs[0].dims[2], spec.inputs[1].dims[2]),
                pixel_strides(spec.inputs[0]), pixel_strides(spec.inputs[1])},
        dw_(spec.outputs[0]),
        y_(spec.inputs[1].dims),
        pool_(target.machine.pool),
        panels_(*target.depthwise_tiles(dw_.dtype, op.groups), op.groups),
        partials_(spec, std::min(target.threads_for(flops_of(spec.op, spec.inputs, dw_) / 2),
                                 y_[0] * y_[1])) {}

  int64_t scratch_bytes() const override { return partials_.bytes(); }
  std::string variant() const override { return "depthwise"; }

  void run(const Launch& launch) const override {
    const FlushingMode flushing;
    pool_.for_each(partials_.count(), [&](int64_t part, int /*slot*/) {
      std::byte* dw = partials_.at(launch, part);
      std::memset(dw, 0, static_cast<size_t>(dw_.bytes()));
      const Range lines = part_of(y_[0] * y_[1], partials_.count(), part);
      const int64_t band = ceil_div(kBandPixels, y_[2]);
      for (int64_t line = lines.begin; line < lines.end;) {
        const int64_t row = line % y_[1];
        const int64_t count = std::min({band, y_[1] - row, lines.end - line});
        add_band(launch, line / y_[1], {row, row + count}, dw);
        line += count;
      }
    });
    partials_.add_up(launch, pool_);
  }

 private:
  static constexpr int64_t kBandPixels = 32;
  static constexpr int64_t kMaxTaps = 36;

  void add_band(const Launch& launch, int64_t image, Range band, std::byte* dw) const {
    for (const Span& rows : pixels_.rows) {
      const Range down{std::max<int64_t>(band.begin - rows.output.first, 0),
                       std::min(band.end - rows.output.first, rows.count)};
      if (down.size() <= 0) continue;
      for (const Span& columns : pixels_.columns) {
        const int64_t pieces = ceil_div(columns.count, 2 * kBandPixels);
        for (int64_t piece = 0; piece < pieces; ++piece) {
          add_pixels(launch, image, rows, down, columns, part_of(columns.count, pieces, piece), dw);
        }
      }
    }
  }

  // `down` and `across` count from the start of their spans.
  void add_pixels(const Launch& launch, int64_t image, const Span& rows, Range down,
                  const Span& columns, Range across, std::byte* dw) const {
    const PixelStrides& x = pixels_.input;
    const int64_t size = size_of(dw_.dtype);
    std::array<int64_t, kMaxTaps> x_taps;
    std::array<int64_t, kMaxTaps> dw_taps;
    Product product;
    product.a = launch.inputs[0].as() +
                x.offset(image, rows.input.at(down.begin), columns.input.at(across.begin)) * size;
    product.a_rows = x_taps.data();
    product.b = launch.inputs[1].as();
    product.b_row_stride = y_[3];
    product.b_first_row =
        (image * y_[1] + rows.output.at(down.begin)) * y_[2] + columns.output.at(across.begin);
    product.outer_taps = {down.size(), rows.input.step * x.row, y_[2]};
    product.inner_taps = {across.size(), columns.input.step * x.column, 1};
    product.residual = product.c = dw;
    product.c_rows = dw_taps.data();
    size_t count = 0;
    for (int64_t u = 0; u < rows.taps; ++u) {
      for (int64_t v = 0; v < columns.taps; ++v) {
        x_taps[count] = x.offset(0, u * rows.tap_input_step, v * columns.tap_input_step);
        dw_taps[count] = (rows.tap.at(u) * dw_.dims[1] + columns.tap.at(v)) * y_[3];
        if (++count < x_taps.size() && (u + 1 < rows.taps || v + 1 < columns.taps)) continue;
        panels_.multiply(product, static_cast<int64_t>(count), panels_.all());
        count = 0;
      }
    }
  }

  const PixelGrid pixels_;
  const TensorDesc dw_;
  const Dims y_;
  ThreadPool& pool_;
  const Panels panels_;
  const PartialSums partials_;
};

}  // namespace

KernelPtr prepare_for(const ConvBackpropFilter& op, const KernelSpec& spec, const Target& target) {
  const DType dtype = spec.outputs[0].dtype;
  if (dtype != DType::kF32 && dtype != DType::kF64) return nullptr;
  if (KernelPtr winograd = prepare_winograd(op, spec, target)) return winograd;
  if (KernelPtr patches = prepare_depthwise3x3(op, spec, target)) return patches;
  if (is_depthwise(op, spec.inputs[0], spec.inputs[1])) {
    return std::make_unique<DepthwiseFilterKernel>(op, spec, target);
  }
  return std::make_unique<DenseFilterKernel>(op, spec, target);
}

}  // namespace weft::cpu::dense
