// The 8-bit convolution, which serves matmul too.
//
// The driver's parts are bands of output rows. The input rows that a band reads are staged, padded
// and in the form that the words need, so every pixel has the same taps. The sums of a block of
// pixels stay in the first-level cache until they are requantised. Integer sums are exact, so the
// cuts never change a result.
#include <algorithm>
#include <cstring>

#include "src/cpu/integer/excess.h"
#include "src/cpu/integer/layer.h"
#include "src/cpu/product/driver.h"

namespace weft::cpu::integer {
namespace {

struct ImageAxis {
  WindowAxis window;
  int64_t inputs = 1;
  int64_t outputs = 1;

  // The padded inputs that the first `count` outputs read.
  int64_t reach(int64_t count) const {
    return (count - 1) * window.stride + (window.size - 1) * window.dilation + 1;
  }
  bool has_padding() const { return window.pad_before > 0 || reach(outputs) > inputs; }
  bool is_identity() const {
    return window.size == 1 && window.stride == 1 && inputs == outputs && !has_padding();
  }
};

struct Geometry {
  Geometry(const Window& window, const Dims& x, const Dims& y)
      : images(x[0]), rows{window.height, x[1], y[1]}, columns{window.width, x[2], y[2]} {
    // Work is cut by rows, so there should be many.
    if (rows.is_identity() && columns.is_identity()) {
      const int64_t pixels = x.product(0, 3);
      images = 1;
      rows = {{}, pixels, pixels};
      columns = {};
    } else if (rows.is_identity() && rows.inputs == 1) {
      std::swap(rows, columns);
    }
  }

  int64_t images;
  ImageAxis rows;
  ImageAxis columns;
};

bool sums_exactly_in_floats(const QuantizedConv& op, const KernelSpec& spec) {
  constexpr int64_t kMaxExactTaps = (1 << 24) / (255 * 255);
  return dense::is_depthwise(op, spec.inputs[0], spec.outputs[0]) &&
         spec.inputs[1].dims.product(0, 2) <= kMaxExactTaps;
}

class QuantizedConvKernel final : public dense::ProductDriver {
 public:
  QuantizedConvKernel(const QuantizedConv& op, const KernelSpec& spec, const Machine& machine,
                      const Routines& routines, const dense::TileRow& row)
      : ProductDriver(machine.pool),
        op_(op),
        name_(row.name),
        tiles_(*std::get<const Tiles*>(row.tiles)),
        routines_(routines),
        shape_(op.window, spec.inputs[0].dims, spec.outputs[0].dims),
        channels_(spec.inputs[0].dims[3]),
        columns_(spec.outputs[0].dims[3]),
        weights_(spec.inputs[1].dims, op.groups, run_taps(), tiles_, routines.lanes),
        layer_(op, spec, machine, weights_) {
    plan_staging(routines.lanes);
    plan_tasks();
    plan_offsets();
  }

  std::string variant() const override { return name_; }

  bool can_run() const { return !is_bounded() || !has_too_much_excess(*layer_.buffer()); }
  // Keeps what the other found out, so that the next shape need not pack the weights to learn it.
  void stand_in_for(const QuantizedConvKernel& other) { refused_ = other.layer_.buffer(); }

 private:
  struct Band {
    int64_t image;
    int64_t first_row;
    int64_t rows;
    std::byte* staged;
  };

  Band band_of(const dense::RowPart& part) const {
    const int64_t row_pixels = shape_.columns.outputs;
    return {part.set, part.rows.begin / row_pixels, part.rows.size() / row_pixels, part.staged};
  }

  bool is_depthwise() const { return tiles_.word == Word::kFloat; }
  bool is_bounded() const { return tiles_.word == Word::kBoundedQuad; }
  bool keeps_bytes() const { return holds_bytes(tiles_.word); }
  int64_t word_bytes() const { return bytes_of(tiles_.word); }
  int64_t staged_rows(int64_t rows) const { return ceil_div(shape_.rows.reach(rows), row_step_); }
  const Panel& panel(int64_t index) const { return weights_.panels[static_cast<size_t>(index)]; }

  int64_t run_taps() const {
    const WindowAxis& across = shape_.columns.window;
    return op_.groups == 1 && across.dilation == 1 ? across.size : 1;
  }

  void plan_staging(int64_t lanes) {
    // A run that ends within a word would read past the end of the input.
    is_staged_ = !keeps_bytes() || layer_.flip() != 0 || weights_.run_values % word_bytes() != 0 ||
                 shape_.rows.has_padding() || shape_.columns.has_padding();
    pixel_bytes_ =
        (is_depthwise() ? tiles_.panel_vectors * lanes : channels_) * weights_.value_bytes;
    width_ = is_staged_ ? shape_.columns.reach(shape_.columns.outputs) : shape_.columns.inputs;
    row_step_ = is_staged_ && shape_.rows.window.size == 1 ? shape_.rows.window.stride : 1;
  }

  void plan_tasks() {
    constexpr int64_t kMaxBandPixels = 20 * kBlockPixels;
    const int64_t row_pixels = shape_.columns.outputs;
    const int64_t row_bytes = width_ * pixel_bytes_ * (shape_.rows.window.stride / row_step_);
    const int64_t fitting = dense::cache_block_bytes() / row_bytes * row_pixels;
    const int64_t pixel_vectors = weights_.panel_bytes / word_bytes() / weights_.lanes;
    cut({.row_sets = shape_.images,
         .rows = shape_.rows.outputs * row_pixels,
         .row_unit = row_pixels == 1 ? kTilePixels : row_pixels,
         .panels = std::ssize(weights_.panels),
         .weight_bytes = weights_.panel_bytes,
         .input_row_bytes = channels_ * weights_.value_bytes,
         .max_staged_rows =
             std::max(std::min(fitting, kMaxBandPixels), round_up(kBlockPixels, row_pixels)),
         .vectors = static_cast<double>(pixel_vectors),
         .flushes_subnormals = false});
    band_rows_ = max_part_rows() / row_pixels;
    if (!is_staged_) return;
    reserve(checked_mul(staged_rows(band_rows_), width_ * pixel_bytes_, "conv") + word_bytes(), 0);
  }

  void plan_offsets() {
    const WindowAxis& down = shape_.rows.window;
    const WindowAxis& across = shape_.columns.window;
    for (int64_t row = 0; row < band_rows_; ++row) {
      for (int64_t column = 0; column < shape_.columns.outputs; ++column) {
        const int64_t pixel = row * down.stride / row_step_ * width_ + column * across.stride;
        pixel_offsets_.push_back(pixel * pixel_bytes_);
      }
    }
    for (int64_t u = 0; u < down.size; ++u) {
      for (int64_t v = 0; v < across.size; v += run_taps()) {
        run_offsets_.push_back((u * down.dilation * width_ + v * across.dilation) * pixel_bytes_);
      }
    }
  }

  const uint8_t* input_row(const Launch& launch, int64_t image, int64_t row) const {
    const int64_t pixel = (image * shape_.rows.inputs + row) * shape_.columns.inputs;
    return launch.inputs[0].as<uint8_t>() + pixel * channels_;
  }

  // A depthwise product stages only the channels of `strip`.
  void stage_band(const Launch& launch, const Band& band, const Panel& strip) const {
    const int64_t left = std::min(shape_.columns.window.pad_before, width_);
    const int64_t inside = std::min(shape_.columns.inputs, width_ - left);
    const int64_t top = band.first_row * shape_.rows.window.stride - shape_.rows.window.pad_before;
    const int64_t rows = staged_rows(band.rows);
    const bool rows_adjoin = row_step_ == 1 && inside == width_ && inside == shape_.columns.inputs;
    Staging staging{
        .flip = layer_.flip(), .zero = layer_.zero_point(launch), .target = band.staged};
    const auto pad = [&](int64_t pixels) {
      if (pixels == 0) return;
      const int64_t bytes = pixels * pixel_bytes_;
      std::memset(staging.target, keeps_bytes() ? staging.zero : 0, static_cast<size_t>(bytes));
      staging.target += bytes;
    };
    for (int64_t done = 0, count = 1; done < rows; done += count) {
      const int64_t row = top + done * row_step_;
      const bool is_inside = row >= 0 && row < shape_.rows.inputs;
      count = is_inside && rows_adjoin ? std::min(rows - done, shape_.rows.inputs - row) : 1;
      pad(is_inside ? left : width_);
      if (!is_inside) continue;
      staging.source = input_row(launch, band.image, row);
      staging.count = count * inside * channels_;
      if (is_depthwise()) {
        staging.source += strip.first_channel;
        staging.count = strip.columns;
        staging.repeats = count * inside;
        staging.source_stride = channels_;
      }
      tiles_.stage(staging);
      staging.target += count * inside * pixel_bytes_;
      pad(width_ - left - inside);
    }
  }

  void stage(const Launch& launch, const dense::RowPart& part) const override {
    if (!is_depthwise()) stage_band(launch, band_of(part), {});
  }

  void multiply(const Launch& launch, const dense::ProductTask& task) const override {
    const Band band = band_of(task.part);
    const dense::Range panels = task.chunk.panels;
    if (!is_depthwise()) return run_chunk(launch, band, panels);
    for (int64_t index = panels.begin; index < panels.end; ++index) {
      stage_band(launch, band, panel(index));
      run_chunk(launch, band, {index, index + 1});
    }
  }

  void run_chunk(const Launch& launch, const Band& band, dense::Range panels) const {
    alignas(Allocator::kAlignment) int32_t sums[kBlockPixels * kMaxPanelVectors * kMaxLanes];
    const int64_t pixels = band.rows * shape_.columns.outputs;
    const std::byte* image =
        is_staged_ ? band.staged
                   : reinterpret_cast<const std::byte*>(
                         input_row(launch, band.image, band.first_row * shape_.rows.window.stride));
    Block block{.run_offsets = run_offsets_.data(),
                .runs = weights_.runs,
                .words = weights_.words,
                .run_values = weights_.run_values,
                .sums = sums};
    const int64_t steps = ceil_div(pixels, kTilePixels) * panels.size() * block.runs * block.words;
    const std::byte* packed = layer_.packed();
    const int64_t end_bytes = panel(panels.end - 1).offset_bytes + panel(panels.end - 1).bytes;
    const int64_t bytes = end_bytes - panel(panels.begin).offset_bytes;
    block.prefetch = reinterpret_cast<uintptr_t>(packed + end_bytes);
    block.prefetch_step_bytes = static_cast<uintptr_t>(ceil_div(bytes, steps));

    const int64_t first_pixel =
        (band.image * shape_.rows.outputs + band.first_row) * shape_.columns.outputs;
    for (int64_t done = 0; done < pixels; done += kBlockPixels) {
      for (int64_t index = panels.begin; index < panels.end; ++index) {
        const Panel& own = panel(index);
        block.image = image + (is_depthwise() ? 0 : own.first_channel * weights_.value_bytes);
        block.pixel_offsets = pixel_offsets_.data() + done;
        block.pixels = std::min(kBlockPixels, pixels - done);
        block.weights = packed + own.offset_bytes;
        if (is_bounded()) block.excess = excess_of(weights_, *layer_.buffer(), index);
        run_block(launch, block, own, first_pixel + done);
      }
    }
  }

  void run_block(const Launch& launch, Block& block, const Panel& own, int64_t pixel) const {
    const auto finishing = [&] {
      return layer_.finishing(launch, block.sums, own, pixel, block.pixels);
    };
    const auto to_bytes = tiles_.multiply_to_bytes[own.vectors - 1];
    const int32_t* const shifts = layer_.shifts();
    if (to_bytes != nullptr && shifts == nullptr && layer_.gives_bytes() &&
        own.columns == own.vectors * weights_.lanes) {
      const int64_t done = to_bytes(block, finishing());
      if (done == block.pixels) return;
      pixel += done;
      block.pixel_offsets += done;
      block.pixels -= done;
    }
    tiles_.multiply[own.vectors - 1](block);
    if (shifts != nullptr) tiles_.add_shifts(block, shifts + own.first_column, own.columns);
    routines_.finish(finishing());
  }

  QuantizedConv op_;
  const char* name_;
  Tiles tiles_;
  const Routines routines_;
  Geometry shape_;
  int64_t channels_;
  int64_t columns_;
  PackedWeights weights_;
  Layer layer_;
  BufferPtr refused_;

  // The image that the words are read from, which is the input itself unless it is staged.
  bool is_staged_ = true;
  int64_t pixel_bytes_ = 0;
  int64_t width_ = 0;
  int64_t row_step_ = 1;  // between the input rows that are staged
  std::vector<int64_t> pixel_offsets_;
  std::vector<int64_t> run_offsets_;
  int64_t band_rows_ = 1;  // at most
};

}  // namespace

KernelPtr prepare_for(const QuantizedConv& op, const KernelSpec& spec, const Machine& machine,
                      const Routines& routines, const dense::TileTable& table) {
  using namespace dense;
  if (!spec.is_constant(1)) return nullptr;
  const TileRow* row = table.best(kByteImages | kLittleExcess, 1);
  if (row->needs != Extension::kNone && spec.inputs[1].dtype == DType::kI8) {
    if (KernelPtr patches = prepare_patches(op, spec, machine, routines)) return patches;
  }
  if (sums_exactly_in_floats(op, spec)) row = table.best(kDepthwiseByteImages, 1);
  auto kernel = std::make_unique<QuantizedConvKernel>(op, spec, machine, routines, *row);
  if (kernel->can_run()) return kernel;
  row = table.best(kByteImages, 1);
  auto other = std::make_unique<QuantizedConvKernel>(op, spec, machine, routines, *row);
  other->stand_in_for(*kernel);
  return other;
}

}  // namespace weft::cpu::integer

namespace weft::cpu {

KernelPtr prepare(const QuantizedConv& op, const KernelSpec& spec, const Machine& machine) {
  return integer::prepare_for(op, spec, machine, integer::routines_for(machine.simd),
                              dense::TileTable(machine.simd));
}

}  // namespace weft::cpu
