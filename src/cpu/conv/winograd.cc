// Winograd's algorithm for a convolution, and for its gradient for the input, which is the same
// with the filter flipped and its channels exchanged.
//
// The inputs of a block of tiles are transformed. Then, panel by panel, the products of all the
// positions are taken and at once transformed to outputs, with the epilogue. So a block's inputs
// stay in the cache, the products never leave it, and the weights are read as one stream.
//
// Where there are many blocks, threads take whole ones. Otherwise they share a block, and each
// takes some panels, so that no two read the same weights.
//
// Tiles that need direct sums get them after each panel. The plain form of constant weights is not
// kept for that, but worked out again from the transformed one.
#include "src/cpu/conv/winograd.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "src/core/error.h"
#include "src/cpu/product/panels.h"

namespace weft::cpu::dense {
namespace {

constexpr int64_t kMaxBlockTiles = 96;
// The filter is packed and transformed this many channels at a time.
constexpr int64_t kFilterChannels = 48;

// For each tile of a block: does it need direct sums?
using TileFlags = std::array<bool, kMaxBlockTiles>;

struct WinogradProblem {
  const WinogradTransforms* transforms = nullptr;
  Window window;
  bool is_gradient = false;
  Epilogue epilogue;
};

class WinogradKernel final : public Kernel {
 public:
  WinogradKernel(const WinogradProblem& problem, const KernelSpec& spec, const Target& target)
      : problem_(problem),
        target_(target),
        transforms_(*problem.transforms),
        y_(spec.outputs[0].dims),
        y_strides_(pixel_strides(spec.outputs[0])),
        w_(spec.inputs[1]),
        channels_(spec.inputs[0].dims[3]),
        tiles_(transforms_, problem.window, spec.inputs[0], spec.outputs[0]),
        panels_(target.f32.dense, y_[3]),
        // One spare row keeps the positions of a panel from falling into the same cache sets.
        position_rows_(channels_ | 1),
        panel_rows_(transforms_.positions() * position_rows_),
        max_width_(target.f32.dense.panel_columns() + target.f32.dense.lanes) {
    const bool is_constant = spec.is_constant(1);
    plan_blocks(is_constant);
    plan_scratch(is_constant);
    if (!is_constant) return;
    const std::string format = cat(variant(), problem.is_gradient ? " transposed: " : ": ",
                                   channels_, ", ", panels_.format());
    packed_ = spec.constants->packed(1, format, [&](const Tensor& w) { return pack_all(w); });
  }

  int64_t scratch_bytes() const override {
    return (shared_count_ + target_.machine.pool.threads() * slot_count_) * kFloatBytes;
  }
  std::string variant() const override { return cat("winograd", transforms_.side); }

  void run(const Launch& launch) const override {
    const FlushingMode flushing;
    shares_blocks_ ? run_shared_blocks(launch) : run_own_blocks(launch);
  }

 private:
  int64_t weight_count() const { return panel_rows_ * panels_.padded_columns(); }
  int64_t staging_count() const { return w_.dims.product(0, 2) * kFilterChannels * max_width_; }
  int64_t product_stride(int64_t width) const { return odd_lines(transforms_.positions() * width); }
  int64_t weight_offset(int64_t panel) const {
    return panels_.columns_of({panel, panel + 1}).begin * panel_rows_;
  }

  void plan_blocks(bool is_constant) {
    const int64_t count = tiles_.count();
    const int64_t tile_bytes = transforms_.positions() * channels_ * kFloatBytes;
    const int64_t weight_bytes = weight_count() * kFloatBytes;
    threads_ =
        target_.threads_for(static_cast<double>(count) * static_cast<double>(weight_count()));
    // Each block reads all the weights. If too few tiles fit the cache to pay for that, it is their
    // inputs that are better streamed.
    const int64_t fitting = 2 * cache_block_bytes() / tile_bytes / 6 * 6;
    const int64_t block = fitting >= 18 ? std::min(fitting, kMaxBlockTiles) : kMaxBlockTiles;
    blocks_ = ceil_div(count, block);
    const bool few_blocks =
        blocks_ < threads_ && panels_.count() >= threads_ && weight_bytes > cache_block_bytes() * 4;
    shares_blocks_ = few_blocks || (!is_constant && weight_bytes > 32 * cache_block_bytes());
    if (!shares_blocks_) blocks_ = std::min(round_up(blocks_, threads_), count);
  }

  void plan_scratch(bool is_constant) {
    const int64_t block = ceil_div(tiles_.count(), blocks_);
    const int64_t positions = transforms_.positions();
    inputs_ = {
        nullptr, {0, channels_}, odd_lines(channels_), odd_lines(positions * odd_lines(channels_))};
    for (size_t tile = 0; tile < input_rows_.size(); ++tile) {
      input_rows_[tile] = static_cast<int64_t>(tile) * inputs_.tile_stride;
    }
    const int64_t inputs = block * inputs_.tile_stride;
    const int64_t panel = round_up(panel_rows_ * max_width_, kLineFloats);
    // A slot has products, or stages the filter. After that come a block's inputs, or one panel.
    products_count_ =
        round_up(std::max(block * product_stride(max_width_), staging_count()), kLineFloats);
    if (shares_blocks_) {
      shared_count_ = inputs;
      slot_count_ = products_count_ + (is_constant ? 0 : panel);
    } else {
      shared_count_ = is_constant ? 0 : round_up(weight_count(), kLineFloats);
      slot_count_ = products_count_ + inputs;
    }
  }

  TransformedTiles tiles_at(float* first) const {
    return {first, inputs_.channels, inputs_.position_stride, inputs_.tile_stride};
  }

  float* slot_of(const Launch& launch, int slot) const {
    return launch.scratch.as<float>() + shared_count_ + slot * slot_count_;
  }

  int64_t width_of(int64_t panel) const {
    return panels_.padded_columns_of({panel, panel + 1}).size();
  }
  Range filter_channels_from(int64_t channel) const {
    return {channel, std::min(channel + kFilterChannels, channels_)};
  }

  // Writes some channels of one panel as [tap, channel, column].
  void stage_filter(const float* w, const TensorDesc& desc, int64_t panel, Range channels,
                    float* staging) const {
    WeightLayout layout = filter_layout(desc, problem_.is_gradient);
    if (problem_.is_gradient) {
      w += (layout.tap_rows - 1) * layout.tap_row_stride +
           (layout.tap_columns - 1) * layout.tap_column_stride;
      layout.tap_row_stride = -layout.tap_row_stride;
      layout.tap_column_stride = -layout.tap_column_stride;
    }
    panels_.pack(
        target_.f32, reinterpret_cast<const std::byte*>(w + channels.begin * layout.channel_stride),
        layout, channels.size(), {panel, panel + 1}, reinterpret_cast<std::byte*>(staging));
  }

  // The same, from the packed weights.
  void recover_filter(int64_t panel, Range channels, float* staging) const {
    const int64_t width = width_of(panel);
    const float* first = reinterpret_cast<float*>(packed_->host()) + weight_offset(panel);
    std::array<const float*, WinogradTransforms::kMaxPositions> positions;
    for (int64_t position = 0; position < transforms_.positions(); ++position) {
      positions[position] = first + (position * position_rows_ + channels.begin) * width;
    }
    transforms_.to_filter(positions.data(), channels.size() * width, staging,
                          channels.size() * width);
  }

  // Writes one panel as [position, channel, column]. Tells `overflows`, if given, of huge weights.
  void transform_filter(const float* w, const TensorDesc& desc, int64_t panel, float* staging,
                        float* target, std::atomic<bool>* overflows = nullptr) const {
    constexpr auto kLargestBits = std::bit_cast<int32_t>(0x1p120F);
    const int64_t width = width_of(panel);
    const int64_t tap_count = w_.dims.product(0, 2);
    for (int64_t channel = 0; channel < channels_; channel += kFilterChannels) {
      const Range channels = filter_channels_from(channel);
      const int64_t count = channels.size() * width;
      stage_filter(w, desc, panel, channels, staging);
      std::array<const float*, WinogradTransforms::kMaxPositions> taps;
      for (int64_t tap = 0; tap < tap_count; ++tap) taps[tap] = staging + tap * count;
      if (overflows && transforms_.largest_bits(taps.data(), tap_count, count) > kLargestBits) {
        *overflows = true;
      }
      transforms_.from_filter(taps.data(), count, target + channel * width, position_rows_ * width);
    }
  }

  BufferPtr pack_all(const Tensor& w) const {
    const Machine& machine = target_.machine;
    BufferPtr packed = allocate_weights(machine, weight_count() * kFloatBytes);
    std::vector<float> staging(static_cast<size_t>(machine.pool.threads() * staging_count()));
    std::atomic<bool> overflows = false;
    const FlushingMode flushing;
    machine.pool.for_each(panels_.count(), [&](int64_t panel, int slot) {
      transform_filter(w.data<float>(), w.desc, panel, staging.data() + slot * staging_count(),
                       reinterpret_cast<float*>(packed->host()) + weight_offset(panel), &overflows);
    });
    if (overflows) throw WeightsOutOfRange{};
    return packed;
  }

  void run_own_blocks(const Launch& launch) const {
    ThreadPool& pool = target_.machine.pool;
    float* weights =
        packed_ ? reinterpret_cast<float*>(packed_->host()) : launch.scratch.as<float>();
    if (!packed_) {
      pool.for_each(panels_.count(), [&](int64_t panel, int slot) {
        transform_filter(launch.inputs[1].as<float>(), w_, panel, slot_of(launch, slot),
                         weights + weight_offset(panel));
      });
    }
    pool.for_each(blocks_, [&](int64_t block, int slot) {
      const Range tiles = part_of(tiles_.count(), blocks_, block);
      float* products = slot_of(launch, slot);
      float* inputs = products + products_count_;
      TileFlags is_uneven{};
      tiles_.transform_inputs(launch.inputs[0].as<float>(), tiles, tiles_at(inputs),
                              is_uneven.data());
      for (int64_t panel = 0; panel < panels_.count(); ++panel) {
        multiply(inputs, tiles.size(), weights + weight_offset(panel), panel, products);
        finish_panel(launch, products, tiles, is_uneven, panel);
      }
    });
  }

  void run_shared_blocks(const Launch& launch) const {
    ThreadPool& pool = target_.machine.pool;
    float* inputs = launch.scratch.as<float>();
    for (int64_t block = 0; block < blocks_; ++block) {
      const Range tiles = part_of(tiles_.count(), blocks_, block);
      TileFlags is_uneven{};
      pool.for_each(threads_, [&](int64_t part, int /*slot*/) {
        const Range some = part_of(tiles, threads_, part);
        const int64_t first = some.begin - tiles.begin;
        tiles_.transform_inputs(launch.inputs[0].as<float>(), some,
                                tiles_at(inputs + first * inputs_.tile_stride),
                                is_uneven.data() + first);
      });
      pool.for_each(panels_.count(), [&](int64_t panel, int slot) {
        float* products = slot_of(launch, slot);
        float* weights = packed_ ? reinterpret_cast<float*>(packed_->host()) + weight_offset(panel)
                                 : products + products_count_;
        if (!packed_) transform_filter(launch.inputs[1].as<float>(), w_, panel, products, weights);
        multiply(inputs, tiles.size(), weights, panel, products);
        finish_panel(launch, products, tiles, is_uneven, panel);
      });
    }
  }

  // Writes the products as [tile, position, column].
  void multiply(const float* inputs, int64_t tiles, const float* weights, int64_t panel,
                float* products) const {
    const int64_t width = width_of(panel);
    const int64_t position_count = position_rows_ * width;
    std::array<int64_t, kMaxBlockTiles> product_rows;
    for (int64_t tile = 0; tile < tiles; ++tile) {
      product_rows[static_cast<size_t>(tile)] = tile * product_stride(width);
    }
    Product product;
    product.a_rows = input_rows_.data();
    product.b_panel_rows = position_rows_;
    product.depth = channels_;
    product.c_rows = product_rows.data();
    plan_prefetch(product, weights, position_count * kFloatBytes,
                  panels_.tiles_for(tiles) * channels_);
    for (int64_t position = 0; position < transforms_.positions(); ++position) {
      product.a = inputs + position * inputs_.position_stride;
      product.b = weights + position * position_count;
      product.c = products + position * width;
      product.prefetch = reinterpret_cast<uintptr_t>(weights + (position + 1) * position_count);
      panels_.multiply(product, tiles, {panel, panel + 1});
    }
  }

  // Afterwards the products are gone.
  void finish_panel(const Launch& launch, float* products, Range tiles, TileFlags needs_direct,
                    int64_t panel) const {
    write_outputs(launch, products, tiles, panel, needs_direct);
    if (std::ranges::find(needs_direct, true) == needs_direct.end()) return;
    for (int64_t channel = 0; channel < channels_; channel += kFilterChannels) {
      const Range channels = filter_channels_from(channel);
      if (packed_) {
        recover_filter(panel, channels, products);
      } else {
        stage_filter(launch.inputs[1].as<float>(), w_, panel, channels, products);
      }
      for (int64_t tile = 0; tile < tiles.size(); ++tile) {
        if (!needs_direct[tile]) continue;
        add_direct_sums(launch, tiles_.place_of(tiles.begin + tile), panel, channels, products);
      }
    }
  }

  WinogradOutput output_at(const Launch& launch, const PixelPlace& place, int64_t column) const {
    const auto [bias, residual] = EpilogueOperands<float>(problem_.epilogue, launch);
    const int64_t offset = y_strides_.offset(place.image, place.top, place.left) + column;
    const PatchSize size = tiles_.size_at(place);
    return {.first = launch.outputs[0].as<float>() + offset,
            .bias = bias ? bias + column : nullptr,
            .residual = residual ? residual + offset : nullptr,
            .row_stride = y_strides_.row,
            .column_stride = y_strides_.column,
            .rows = size.rows,
            .columns = size.columns,
            .clamp = clamp_};
  }

  void activate(const Launch& launch, const WinogradOutput& output, Range columns) const {
    for (int64_t row = 0; activates_later_ && row < output.rows; ++row) {
      target_.activate(problem_.epilogue, launch, output.first + row * output.row_stride, columns,
                       output.columns, output.column_stride);
    }
  }

  // Leaves out the tiles that need direct sums, and flags those that turn out to.
  void write_outputs(const Launch& launch, const float* products, Range tiles, int64_t panel,
                     TileFlags& needs_direct) const {
    const FloatMode unflushed;
    const Range columns = panels_.columns_of({panel, panel + 1});
    const int64_t width = width_of(panel);
    PixelPlace place = tiles_.place_of(tiles.begin);
    for (int64_t tile = 0; tile < tiles.size(); ++tile, tiles_.advance(place)) {
      if (needs_direct[tile]) continue;
      const WinogradOutput output = output_at(launch, place, columns.begin);
      needs_direct[tile] = !transforms_.to_output(products + tile * product_stride(width), width,
                                                  columns.size(), output);
      activate(launch, output, columns);
    }
  }

  // Adds what some channels give to one tile's outputs. `filter` is as stage_filter leaves it.
  void add_direct_sums(const Launch& launch, const PixelPlace& place, int64_t panel, Range channels,
                       const float* filter) const {
    constexpr int kMaxPixels = WinogradTransforms::kMaxPositions;
    const int64_t depth = channels.size();
    const PatchSize patch = tiles_.patch_size();
    std::array<const float*, kMaxPixels> pixels;
    std::array<float, kMaxPixels * kFilterChannels> inputs;
    tiles_.point_at_patch(launch.inputs[0].as<float>() + channels.begin, place, pixels.data());
    for (int64_t pixel = 0; pixel < patch.rows * patch.columns; ++pixel) {
      std::copy_n(pixels[pixel], depth, &inputs[pixel * depth]);
    }

    const Range columns = panels_.columns_of({panel, panel + 1});
    const WinogradOutput output = output_at(launch, place, columns.begin);
    const int64_t rows = output.rows * output.columns;
    std::array<int64_t, kMaxPixels> a_rows;
    std::array<int64_t, kMaxPixels> c_rows;
    for (int64_t row = 0; row < rows; ++row) {
      a_rows[row] = (row / output.columns * patch.columns + row % output.columns) * depth;
      c_rows[row] = y_strides_.offset(0, row / output.columns, row % output.columns);
    }
    const bool is_first = channels.begin == 0;
    const bool is_last = channels.end == channels_;
    Product product{.a = inputs.data(),
                    .a_rows = a_rows.data(),
                    .b = filter,
                    .b_panel_rows = w_.dims.product(0, 2) * depth,
                    .outer_taps = {w_.dims[0], patch.columns * depth, w_.dims[1] * depth},
                    .depth = w_.dims[1] * depth,
                    .c = output.first,
                    .c_rows = c_rows.data(),
                    .bias = is_first ? output.bias : nullptr,
                    .residual = is_first ? output.residual : output.first,
                    .clamp = is_last ? clamp_ : Clamp(),
                    .prefetch = reinterpret_cast<uintptr_t>(filter)};
    panels_.multiply(product, rows, {panel, panel + 1});
    if (!is_last) return;
    const FloatMode unflushed;
    activate(launch, output, columns);
  }

  const WinogradProblem problem_;
  const Clamp clamp_{problem_.epilogue};
  const bool activates_later_ = activates_later(problem_.epilogue);
  const Target target_;
  const WinogradTransforms& transforms_;
  const Dims y_;
  const PixelStrides y_strides_;
  const TensorDesc w_;
  const int64_t channels_;
  const WinogradTiles tiles_;
  const Panels panels_;
  const int64_t position_rows_;
  const int64_t panel_rows_;
  const int64_t max_width_;
  int64_t threads_ = 1;
  int64_t blocks_ = 1;
  bool shares_blocks_ = false;
  TransformedTiles inputs_{};
  std::array<int64_t, kMaxBlockTiles> input_rows_;
  // These count floats.
  int64_t products_count_ = 0;
  int64_t shared_count_ = 0;
  int64_t slot_count_ = 0;
  BufferPtr packed_;
};

double estimate_cycles(const WinogradTransforms& transforms, const Window& window,
                       const KernelSpec& spec, const Target& target) {
  // A model's weights come from main memory, while the multipliers work.
  constexpr double kBytesPerCycle = 4;
  const WinogradCosts costs(transforms, window, spec.inputs[0].dims, spec.outputs[0].dims, target);
  if (!spec.is_constant(1)) return costs.products + costs.tile_transforms + costs.filter_transforms;
  return std::max(costs.products, costs.filter_bytes / kBytesPerCycle) + costs.tile_transforms;
}

KernelPtr prepare_problem(const ConvGeometry& op, WinogradProblem problem, const KernelSpec& spec,
                          const Target& target, double rival_cycles = INFINITY) {
  const TensorDesc& x = problem.is_gradient ? spec.outputs[0] : spec.inputs[0];
  const TensorDesc& y = problem.is_gradient ? spec.inputs[0] : spec.outputs[0];
  const auto cycles = [&](const WinogradTransforms& candidate) {
    return estimate_cycles(candidate, op.window, spec, target);
  };
  problem.transforms = choose_winograd(op, x, y, target, cycles);
  if (problem.transforms == nullptr || cycles(*problem.transforms) > rival_cycles) return nullptr;
  try {
    return std::make_unique<WinogradKernel>(problem, spec, target);
  } catch (const WeightsOutOfRange&) {
    return nullptr;
  }
}

}  // namespace

KernelPtr prepare_winograd(const Conv& op, const KernelSpec& spec, const Target& target,
                           double rival_cycles) {
  return prepare_problem(op, {.window = op.window, .epilogue = op.epilogue}, spec, target,
                         rival_cycles);
}

KernelPtr prepare_winograd(const ConvBackpropInput& op, const KernelSpec& spec,
                           const Target& target) {
  WinogradProblem problem{.window = op.window, .is_gradient = true, .epilogue = op.epilogue};
  for (WindowAxis* axis : {&problem.window.height, &problem.window.width}) {
    axis->pad_before = axis->size - 1 - axis->pad_before;
  }
  return prepare_problem(op, problem, spec, target);
}

}  // namespace weft::cpu::dense
