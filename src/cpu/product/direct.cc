#include "src/cpu/product/direct.h"

#include <algorithm>

#include "src/core/error.h"
#include "src/cpu/product/driver.h"

namespace weft::cpu::dense {
namespace {

constexpr size_t kWeightInput = 1;
// Up to this many rows, packing B would cost more than it saves.
constexpr int64_t kMaxRowsInPlace = 12;
// B is then read as this many streams, each from end to end.
constexpr int64_t kSliceInPlace = 16;

class DirectKernel final : public ProductDriver {
 public:
  DirectKernel(DirectProblem problem, std::string_view role,
               FunctionRef<WeightPlaces(const TensorDesc&)> locate, const KernelSpec& spec,
               const Target& target)
      : ProductDriver(target.machine.pool),
        problem_(std::move(problem)),
        target_(target),
        panels_(*problem_.tiles, problem_.columns),
        places_(locate(spec.inputs[kWeightInput])),
        size_(problem_.tiles->element_bytes),
        taps_(places_.layout.taps()),
        pixels_(problem_.pixels.count()),
        groups_(problem_.groups.extents.product()) {
    const bool is_constant = spec.is_constant(kWeightInput);
    in_place_ = !is_constant && suits_reading_in_place();
    plan_slices();
    plan_tasks(is_constant);
    plan_weight_strides(is_constant);
    plan_prefetches();
    if (!is_constant) return;
    const std::string format =
        cat(role, ": ", problem_.groups.weight_extents.product(), " of ", taps_, "x",
            problem_.channels, " in ", slices_, ", ", panels_.format());
    packed_ = spec.constants->packed(kWeightInput, format, [&](const Tensor& weights) {
      return pack_all(weights.data(), locate(weights.desc));
    });
  }

  std::string variant() const override { return problem_.is_depthwise ? "depthwise" : "direct"; }

 private:
  Range channels_of(int64_t slice) const { return part_of(problem_.channels, slices_, slice); }
  int64_t max_slice_rows() const { return taps_ * ceil_div(problem_.channels, slices_); }
  int64_t group_elements() const { return taps_ * problem_.channels * panels_.padded_columns(); }

  bool suits_reading_in_place() const {
    const WeightLayout& layout = places_.layout;
    return pixels_ <= kMaxRowsInPlace && taps_ == 1 && !problem_.is_depthwise &&
           problem_.tiles->panel_vectors > 1 && layout.column_stride == 1 &&
           panels_.padded_columns() == problem_.columns;
  }

  void plan_slices() {
    const int64_t channels = problem_.channels;
    if (in_place_) {
      const bool fits = channels * size_ * problem_.columns <= cache_block_bytes();
      slices_ = fits ? 1 : ceil_div(channels, kSliceInPlace);
    } else {
      slices_ = slices_for(channels, taps_ * problem_.tiles->panel_columns() * size_);
    }
  }

  void plan_tasks(bool is_constant) {
    using Weights = ProductSizes::Weights;
    const double weights = static_cast<double>(groups_) * static_cast<double>(group_elements());
    cut({.groups = groups_,
         .rows = pixels_,
         .panels = panels_.count(),
         .slices = slices_,
         .weights = is_constant ? Weights::kPacked
                    : in_place_ ? Weights::kInPlace
                                : Weights::kCopied,
         .weight_bytes = max_slice_rows() * panels_.padded_columns() * size_,
         .input_row_bytes = problem_.channels * size_,
         .output_row_bytes = problem_.columns * size_,
         .vectors = weights / static_cast<double>(target_.f32.dense.lanes)});

    // The regions of a band share their inputs while those are in the cache.
    if (problem_.pixels.has_one_region()) return;
    const int64_t band_pixels = std::max(
        cache_block_bytes() / (problem_.pixels.input.column * size_), 4 * PixelBlock::kUsualCount);
    part_bands_ = ceil_div(pixels_ / row_parts() + 1, band_pixels);
  }

  void plan_weight_strides(bool is_constant) {
    const Dims& extents = problem_.groups.weight_extents;
    weight_strides_ = places_.group_strides;
    for (int axis = 0; axis < extents.size(); ++axis) {
      if (is_constant) {
        weight_strides_[axis] = extents.product(axis + 1, extents.size()) * group_elements();
      }
      if (extents[axis] == 1) weight_strides_[axis] = 0;
    }
    if (is_constant || in_place_) return;
    reserve(0, max_chunk_groups() * max_slice_rows() * panels_.max_columns_of(max_chunk_panels()) *
                   size_);
  }

  void plan_prefetches() {
    const PixelGrid& grid = problem_.pixels;
    prefetches_rows_ = pixels_ * problem_.columns * groups_ * size_ > 2 * cache_block_bytes() &&
                       problem_.epilogue.has_residual;
    const int64_t input_bytes = pixels_ * problem_.channels * size_;
    prefetches_inputs_ = grid.has_one_region() && taps_ == 1 && groups_ == 1 && has_one_chunk() &&
                         grid.input.column == problem_.channels &&
                         grid.columns[0].input.step == 1 && input_bytes > 2 * cache_block_bytes();
  }

  // Within a group, packed weights are ordered by slice, panel, tap, channel and column.
  int64_t packed_offset(Range channels, Range panels) const {
    return taps_ * (channels.begin * panels_.padded_columns() +
                    channels.size() * panels_.columns_of(panels).begin);
  }

  void pack(const std::byte* group, const WeightLayout& layout, Range channels, Range panels,
            std::byte* target) const {
    panels_.pack(target_.f32, group + channels.begin * layout.channel_stride * size_, layout,
                 channels.size(), panels, target);
  }

  BufferPtr pack_all(const std::byte* weights, const WeightPlaces& places) const {
    const Dims& extents = problem_.groups.weight_extents;
    const int64_t group_bytes = group_elements() * size_;
    BufferPtr packed =
        allocate_weights(target_.machine, checked_mul(extents.product(), group_bytes, "weights"));
    const int64_t parts = std::min(ceil_div(group_bytes, cache_block_bytes()), panels_.count());
    const auto pack_parts = [&](int64_t begin, int64_t end, int /*slot*/) {
      for (int64_t index = begin; index < end; ++index) {
        const int64_t group = index / parts;
        const Range panels = part_of(panels_.count(), parts, index % parts);
        const std::byte* source = weights + offset_at(group, extents, places.group_strides) * size_;
        for (int64_t slice = 0; slice < slices_; ++slice) {
          const Range channels = channels_of(slice);
          pack(source, places.layout, channels, panels,
               packed->host() + group * group_bytes + packed_offset(channels, panels) * size_);
        }
      }
    };
    const int64_t grain = ceil_div(cache_block_bytes(), group_bytes);
    target_.machine.pool.for_ranges(extents.product() * parts, grain, pack_parts);
    return packed;
  }

  int64_t weight_offset(int64_t group) const {
    return offset_at(group, problem_.groups.extents, weight_strides_);
  }

  // Unless they are packed into scratch.
  const std::byte* weights_of(const Launch& launch, int64_t group, Range channels,
                              Range panels) const {
    if (packed_) {
      return packed_->host() + (weight_offset(group) + packed_offset(channels, panels)) * size_;
    }
    const int64_t offset =
        channels.begin * places_.layout.channel_stride + panels_.columns_of(panels).begin;
    return launch.inputs[kWeightInput].as() + (weight_offset(group) + offset) * size_;
  }

  // Aims the product's prefetches at the packed weights after these. Returns where those end.
  uintptr_t prefetch_next(const Launch& launch, const ProductTask& task, Product& product) const {
    // Weights that one tile reads once come as fast as memory allows. A second stream slows that.
    if (!packed_ || !task.next || panels_.tiles_for(pixels_) == 1) return 0;
    const Chunk& chunk = task.chunk;
    const Chunk& next = *task.next;
    const Range channels = channels_of(next.slice);
    const int64_t rows = taps_ * channels.size();
    const int64_t bytes =
        next.groups.size() * rows * panels_.padded_columns_of(next.panels).size() * size_;
    // Borders have fewer taps, so aim to be done early.
    const int64_t steps = chunk.groups.size() * chunk.panels.size() *
                          panels_.tiles_for(ceil_div(pixels_, row_parts())) * rows * 3 / 4;
    plan_prefetch(product, weights_of(launch, next.groups.begin, channels, next.panels), bytes,
                  steps);
    return product.prefetch + static_cast<uintptr_t>(bytes);
  }

  void set_taps(const Span& rows, const Span& columns, int64_t channels, Product& product) const {
    const PixelStrides& strides = problem_.pixels.input;
    const int64_t row_taps = places_.layout.tap_columns;
    product.b_first_row = (rows.tap.first * row_taps + columns.tap.first) * channels;
    product.outer_taps = {rows.taps, rows.tap_input_step * strides.row,
                          rows.tap.step * row_taps * channels};
    product.inner_taps = {columns.taps, columns.tap_input_step * strides.column,
                          columns.tap.step * channels};
    product.depth = channels;
    // Taps side by side in both operands are one deep tap, which matters with few channels.
    const TapLoop inner = product.inner_taps;
    if (!problem_.is_depthwise && inner.a_step == channels && inner.b_step == channels) {
      product.depth *= inner.count;
      product.inner_taps = {};
    }
  }

  // A run of evenly spaced pixels at a time.
  void activate(const Launch& launch, const PixelBlock& block, std::byte* first,
                Range columns) const {
    const FloatMode unflushed;
    const int64_t* rows = block.outputs.data();
    for (int64_t row = 0, end = 1; row < block.count; row = end++) {
      const int64_t stride = end < block.count ? rows[end] - rows[row] : 0;
      while (end < block.count && rows[end] == rows[end - 1] + stride) ++end;
      target_.activate(problem_.epilogue, launch, reinterpret_cast<float*>(first) + rows[row],
                       columns, end - row, stride);
    }
  }

  void multiply(const Launch& launch, const ProductTask& task) const override {
    const Groups& groups = problem_.groups;
    const Chunk& chunk = task.chunk;
    const int64_t slice = chunk.slice;
    std::byte* const scratch = task.copied_weights;
    const Range channels = channels_of(slice);
    const Range columns = panels_.columns_of(chunk.panels);
    const int64_t scratch_group_bytes =
        taps_ * channels.size() * panels_.padded_columns_of(chunk.panels).size() * size_;
    const auto scratch_of = [&](int64_t group) {
      return scratch + (group - chunk.groups.begin) * scratch_group_bytes;
    };
    for (int64_t group = chunk.groups.begin; scratch && group < chunk.groups.end; ++group) {
      pack(launch.inputs[kWeightInput].as() + weight_offset(group) * size_, places_.layout,
           channels, chunk.panels, scratch_of(group));
    }

    Product product;
    product.b_panel_rows = in_place_ ? 0 : taps_ * channels.size();
    product.prefetches_rows = prefetches_rows_;
    product.b_row_stride = places_.layout.channel_stride;
    if (slice + 1 == slices_) product.clamp = Clamp(problem_.epilogue);
    const bool activates = slice + 1 == slices_ && activates_later(problem_.epilogue);
    const uintptr_t prefetch_end = prefetch_next(launch, task, product);
    const EpilogueOperands<std::byte> operands(problem_.epilogue, launch);
    const std::byte* bias = slice == 0 ? operands.bias : nullptr;
    const std::byte* residual = slice == 0 ? operands.residual : launch.outputs[0].as();
    const int64_t first_channel = problem_.is_depthwise ? columns.begin : channels.begin;

    const auto run_block = [&](const PixelBlock& block) {
      set_taps(*block.rows, *block.columns, channels.size(), product);
      product.a_rows = block.inputs.data();
      product.c_rows = block.outputs.data();
      for (int64_t group = chunk.groups.begin; group < chunk.groups.end; ++group) {
        const int64_t input = offset_at(group, groups.extents, groups.input_strides);
        const int64_t output =
            offset_at(group, groups.extents, groups.output_strides) + columns.begin;
        std::byte* c = launch.outputs[0].as() + output * size_;
        product.a = launch.inputs[0].as() + (input + first_channel) * size_;
        product.b = scratch ? scratch_of(group) : weights_of(launch, group, channels, chunk.panels);
        product.c = c;
        if (bias) product.bias = bias + (group * groups.bias_stride + columns.begin) * size_;
        if (residual) product.residual = residual + output * size_;
        if (prefetches_inputs_) {
          prefetch_rows_ahead(panels_, block, problem_.channels, product);
        } else if (product.prefetch >= prefetch_end) {
          plan_prefetch(product, product.b, 0, 1);
        }
        panels_.multiply(product, block.count, chunk.panels);
        const int64_t channel = group * groups.bias_stride;
        if (activates) activate(launch, block, c, {channel + columns.begin, channel + columns.end});
      }
    };
    for (int64_t band = 0; band < part_bands_; ++band) {
      problem_.pixels.for_each_block(task.part.index * part_bands_ + band,
                                     row_parts() * part_bands_, run_block);
    }
  }

  const DirectProblem problem_;
  const Target target_;
  const Panels panels_;
  const WeightPlaces places_;
  const int64_t size_;
  const int64_t taps_;
  const int64_t pixels_;
  const int64_t groups_;
  bool in_place_ = false;
  bool prefetches_rows_ = false;
  bool prefetches_inputs_ = false;
  int64_t slices_ = 1;
  int64_t part_bands_ = 1;  // in each part of the pixels
  Dims weight_strides_;     // between groups: in `packed_` if there is one, or else in the operand
  BufferPtr packed_;
};

}  // namespace

int64_t offset_at(int64_t index, const Dims& extents, const Dims& strides) {
  if (extents.size() == 1) return index * strides[0];
  int64_t offset = 0;
  for (int axis = extents.size() - 1; axis >= 0; --axis) {
    offset += index % extents[axis] * strides[axis];
    index /= extents[axis];
  }
  return offset;
}

KernelPtr prepare_direct(DirectProblem problem, std::string_view role,
                         FunctionRef<WeightPlaces(const TensorDesc&)> locate,
                         const KernelSpec& spec, const Target& target) {
  if (problem.tiles == nullptr || problem.tiles->lanes == 0) return nullptr;
  return std::make_unique<DirectKernel>(std::move(problem), role, locate, spec, target);
}

}  // namespace weft::cpu::dense
