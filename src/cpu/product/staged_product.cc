// Each output pixel's window is staged as a row of its own. So in 16 bits it has its own scale, and
// a pixel's size or NaN touches no output whose window does not hold it. Such a row is its words,
// and then the scale of each slice. Infinities are staged as zeros, and their terms are added
// afterwards. In f32 a word is one channel, and there are no scales.
#include "src/cpu/product/staged_product.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

#include "src/core/error.h"
#include "src/cpu/product/driver.h"
#include "src/cpu/product/scaled.h"

namespace weft::cpu::dense {
namespace {

constexpr int64_t kWordBytes = sizeof(int32_t);

class StagedKernel final : public ProductDriver {
 public:
  StagedKernel(const StagedProblem& problem, FunctionRef<WeightLayout(const TensorDesc&)> locate,
               const KernelSpec& spec, const Target& target, const TileSet& tiles,
               const char* scaled_name)
      : ProductDriver(target.machine.pool),
        problem_(problem),
        target_(target),
        routines_(scaled_routines(target.machine.simd)),
        scaled_name_(scaled_name),
        word_channels_(is_scaled() ? 2 : 1),
        panels_(tiles, problem.output.dims[3]),
        rows_(problem.output.dims.product(0, 3)),
        depth_(problem.depth()),
        slice_(round_up(ceil_div(depth_, ceil_div(depth_, kMaxScaledSlice)), kScaledUnit)),
        slices_(ceil_div(depth_, slice_)),
        first_scale_(round_up(depth_, kScaledUnit) / word_channels_),
        row_words_(round_up(first_scale_ + slices_, kLineFloats)),
        gathers_(!problem.window.is_pointwise()) {
    packed_ = spec.constants->packed(
        1, cat(is_scaled() ? "scaled: " : "staged: ", depth_, " by ", panels_.format()),
        [&](const Tensor& weights) { return pack(weights.data(), locate(weights.desc)); });
    for (size_t i = 0; problem.prologue && i < prologue_strides_.size(); ++i) {
      const Dims& dims = spec.inputs[problem.epilogue.end_input() + i].dims;
      prologue_strides_[i] = dims[0] > 1 ? dims[3] : 0;
    }
    plan_tasks();
  }

  std::string variant() const override { return is_scaled() ? scaled_name_ : "staged"; }

 private:
  // What a thread has staged.
  struct Staged {
    int32_t* has_infinity;
    float* windows;
    int32_t* rows;
  };

  Range channels_of(int64_t slice) const {
    return {slice * slice_, std::min((slice + 1) * slice_, depth_)};
  }
  bool is_scaled() const { return scaled_name_ != nullptr; }
  int64_t words_of(int64_t slice) const {
    return ceil_div(channels_of(slice).size(), word_channels_);
  }
  int64_t panel_rows(int64_t slice) const { return words_of(slice) + (is_scaled() ? 1 : 0); }
  // Of the windows that wait to be scaled.
  int64_t window_floats() const { return round_up(depth_, kLineFloats); }
  int64_t buffered_rows() const { return is_scaled() ? std::max<int64_t>(2048 / depth_, 1) : 0; }
  int64_t buffer_floats() const { return buffered_rows() * window_floats(); }

  // The weights are ordered by slice and panel.
  int64_t word_offset(int64_t slice, int64_t panel) const {
    return slice * panel_rows(0) * panels_.padded_columns() +
           panel_rows(slice) * panels_.padded_columns_of({0, panel}).end;
  }
  const int32_t* weights_at(int64_t slice, int64_t panel) const {
    return reinterpret_cast<const int32_t*>(packed_->host()) + word_offset(slice, panel);
  }

  BufferPtr pack(const std::byte* weights, const WeightLayout& layout) const {
    const Machine& machine = target_.machine;
    BufferPtr packed =
        allocate_weights(machine, word_offset(slices_ - 1, panels_.count()) * kWordBytes);
    const int64_t wide_floats = depth_ * panels_.max_columns_of(1);
    const BufferPtr scratch =
        machine.allocator.allocate(machine.pool.threads() * wide_floats * kFloatBytes);
    std::atomic<bool> suits = true;
    machine.pool.for_each(panels_.count(), [&](int64_t panel, int slot) {
      float* const wide = reinterpret_cast<float*>(scratch->host()) + slot * wide_floats;
      panels_.pack(target_.f32, weights, layout, problem_.input.dims[3], {panel, panel + 1},
                   reinterpret_cast<std::byte*>(wide));
      const int64_t width = panels_.padded_columns_of({panel, panel + 1}).size();
      for (int64_t slice = 0; slice < slices_; ++slice) {
        const Range channels = channels_of(slice);
        auto* const words = reinterpret_cast<int32_t*>(packed->host()) + word_offset(slice, panel);
        const float* const first = wide + channels.begin * width;
        if (!is_scaled()) {
          std::memcpy(words, first, static_cast<size_t>(channels.size() * width * kFloatBytes));
        } else if (!routines_.scale_panel(first, channels.size(), width, words)) {
          suits = false;
        }
      }
    });
    if (!suits) throw WeightsOutOfRange{};
    return packed;
  }

  void plan_tasks() {
    const int64_t row_bytes = row_words_ * kWordBytes;
    const int64_t weight_bytes = panel_rows(0) * panels_.padded_columns() * kWordBytes;
    // Weights that stay in the cache are best met by a few rows at a time, which stay in the
    // nearest.
    const bool holds_weights = slices_ == 1 && weight_bytes <= cache_block_bytes();
    const int64_t staged_bytes = holds_weights ? cache_block_bytes() / 16 : cache_block_bytes();
    const int64_t least_rows = holds_weights ? 2 * PixelBlock::kUnit : PixelBlock::kMaxCount;
    const int64_t vectors =
        depth_ / word_channels_ * panels_.padded_columns() / panels_.tiles().lanes;
    cut({.rows = rows_,
         .panels = panels_.count(),
         .slices = slices_,
         .weight_bytes = weight_bytes,
         .input_row_bytes = row_bytes,
         .max_staged_rows = std::max(staged_bytes / row_bytes, least_rows),
         .vectors = static_cast<double>(vectors)});
    for (int64_t row = 0; row < max_part_rows(); ++row) {
      a_rows_.push_back(row * row_words_);
      c_rows_.push_back(row * problem_.output.strides.column);
    }
    reserve((kLineFloats + buffer_floats()) * kFloatBytes + max_part_rows() * row_bytes, 0);
  }

  Staged staged_of(const RowPart& part) const {
    auto* const first = reinterpret_cast<int32_t*>(part.staged);
    return {first, reinterpret_cast<float*>(first + kLineFloats),
            first + kLineFloats + buffer_floats()};
  }

  // An output pixel.
  PixelPlace place_of(int64_t row) const {
    const Dims& dims = problem_.output.dims;
    return {row / dims[2] / dims[1], row / dims[2] % dims[1], row % dims[2]};
  }

  const float* pixel_at(const Launch& launch, const PixelPlace& place) const {
    const auto& [down, across] = problem_.window;
    return launch.inputs[0].as<float>() + problem_.input.strides.offset(place.image,
                                                                        place.top * down.stride,
                                                                        place.left * across.stride);
  }

  // The windows of some outputs from `place` on, at most `most`. They are put in `buffer`, unless
  // they are pixels as those lie.
  FloatRows windows_at(const Launch& launch, const PixelPlace& place, int64_t most, float* buffer,
                       int64_t stride) const {
    const auto& [down, across] = problem_.window;
    const Dims& y = problem_.output.dims;
    const bool rows_adjoin = !gathers_ && down.stride == 1 && across.stride == 1;
    const int64_t count =
        std::min(most, (rows_adjoin ? (y[1] - place.top) * y[2] : y[2]) - place.left);
    if (gathers_) {
      for (int64_t i = 0; i < count; ++i) {
        gather(launch, {place.image, place.top, place.left + i}, buffer + i * stride);
      }
      return {buffer, count, depth_, stride};
    }
    const FloatRows pixels{pixel_at(launch, place), count, depth_,
                           count > 1 ? across.stride * problem_.input.strides.column : 0};
    if (!problem_.prologue) return pixels;
    const float* vectors[3];
    for (size_t i = 0; i < prologue_strides_.size(); ++i) {
      vectors[i] = launch.inputs[problem_.epilogue.end_input() + i].as<float>() +
                   place.image * prologue_strides_[i];
    }
    target_.f32.apply_prologue(*problem_.prologue, vectors, pixels, buffer, stride);
    return {buffer, count, depth_, stride};
  }

  void gather(const Launch& launch, const PixelPlace& place, float* next) const {
    const auto [down, across] = problem_.window;
    const PixelStrides strides = problem_.input.strides;
    const int64_t height = problem_.input.dims[1];
    const int64_t width = problem_.input.dims[2];
    const int64_t channels = problem_.input.dims[3];
    const float* const image = launch.inputs[0].as<float>() + place.image * strides.image;
    const int64_t top = place.top * down.stride - down.pad_before;
    const int64_t left = place.left * across.stride - across.pad_before;
    const bool taps_adjoin = across.dilation == 1 && strides.column == channels && left >= 0 &&
                             left + across.size <= width;
    const int64_t run = taps_adjoin ? across.size : 1;
    const auto run_bytes = static_cast<size_t>(run * channels * kFloatBytes);
    for (int64_t u = 0; u < down.size; ++u) {
      const int64_t h = top + u * down.dilation;
      for (int64_t v = 0; v < across.size; v += run, next += run * channels) {
        const int64_t w = left + v * across.dilation;
        if (h >= 0 && h < height && w >= 0 && w < width) {
          std::memcpy(next, image + strides.offset(0, h, w), run_bytes);
        } else {
          std::memset(next, 0, run_bytes);
        }
      }
    }
  }

  void stage(const Launch& launch, const RowPart& part) const override {
    const FloatMode unflushed;
    const Staged staged = staged_of(part);
    *staged.has_infinity = 0;
    for (int64_t done = 0; done < part.rows.size();) {
      const PixelPlace place = place_of(part.rows.begin + done);
      const int64_t left = part.rows.size() - done;
      int32_t* const row = staged.rows + done * row_words_;
      if (!is_scaled()) {
        done += windows_at(launch, place, left, reinterpret_cast<float*>(row), row_words_).count;
        continue;
      }
      const FloatRows windows = windows_at(launch, place, std::min(left, buffered_rows()),
                                           staged.windows, window_floats());
      for (int64_t slice = 0; slice < slices_; ++slice) {
        const Range channels = channels_of(slice);
        const int64_t word = channels.begin / 2;
        *staged.has_infinity |= routines_.scale_rows(
            {windows.first + channels.begin, windows.count, channels.size(), windows.stride},
            row + word, row_words_, first_scale_ + slice - word);
      }
      done += windows.count;
    }
  }

  // Aims at the next weights, or else at the next part's input.
  void plan_prefetches(const Launch& launch, const ProductTask& task, Product& product) const {
    const Range rows = task.part.rows;
    const int64_t tiles = panels_.tiles_for(rows.size());
    const int64_t steps = task.chunk.panels.size() * tiles * product.depth;
    if (task.next && tiles > 1) {
      const auto [groups, panels, slice] = *task.next;
      const int64_t words = word_offset(slice, panels.end) - word_offset(slice, panels.begin);
      plan_prefetch(product, weights_at(slice, panels.begin), words * kWordBytes, steps);
    } else if (!task.next && !gathers_ && rows.end < rows_) {
      plan_prefetch(product, pixel_at(launch, place_of(rows.end)),
                    rows.size() * problem_.input.strides.column * kFloatBytes, steps);
    } else {
      plan_prefetch(product, product.b, 0, 1);
    }
  }

  void multiply(const Launch& launch, const ProductTask& task) const override {
    const Epilogue& epilogue = problem_.epilogue;
    const auto [groups, panels, slice] = task.chunk;
    const Staged staged = staged_of(task.part);
    const Range columns = panels_.columns_of(panels);
    const int64_t first_word = channels_of(slice).begin / word_channels_;
    const int64_t stride = problem_.output.strides.column;
    const int64_t first = task.part.rows.begin * stride + columns.begin;
    float* const c = launch.outputs[0].as<float>() + first;
    const bool is_last = slice + 1 == slices_;
    const bool clamps = is_last && *staged.has_infinity == 0 && !activates_later(epilogue);
    Product product{.a = staged.rows + first_word,
                    .a_rows = a_rows_.data(),
                    .a_scale = first_scale_ + slice - first_word,
                    .b = weights_at(slice, panels.begin),
                    .b_panel_rows = panel_rows(slice),
                    .depth = words_of(slice),
                    .c = c,
                    .c_rows = c_rows_.data(),
                    .residual = c,
                    .clamp = clamps ? Clamp(epilogue) : Clamp(),
                    .prefetches_rows = rows_ * stride * kFloatBytes > 2 * cache_block_bytes()};
    if (slice == 0) {
      const auto [bias, residual] = EpilogueOperands<float>(epilogue, launch);
      product.bias = bias != nullptr ? bias + columns.begin : nullptr;
      product.residual = residual != nullptr ? residual + first : nullptr;
    }
    plan_prefetches(launch, task, product);
    panels_.multiply(product, task.part.rows.size(), panels);
    if (*staged.has_infinity != 0) add_infinities(launch, task);
    if (!is_last || clamps) return;
    const FloatMode unflushed;
    target_.activate(epilogue, launch, c, columns, task.part.rows.size(), stride);
  }

  void add_infinities(const Launch& launch, const ProductTask& task) const {
    const auto [groups, panels, slice] = task.chunk;
    const Staged staged = staged_of(task.part);
    const Range channels = channels_of(slice);
    const FloatMode unflushed;
    for (int64_t i = 0; i < task.part.rows.size(); ++i) {
      if (staged.rows[i * row_words_ + first_scale_ + slice] != kHasInfinity) continue;
      const int64_t row = task.part.rows.begin + i;
      const float* const values =
          windows_at(launch, place_of(row), 1, staged.windows, 0).first + channels.begin;
      float* const c = launch.outputs[0].as<float>() + row * problem_.output.strides.column;
      for (int64_t k = 0; k < channels.size(); ++k) {
        for (int64_t panel = panels.begin; std::isinf(values[k]) && panel < panels.end; ++panel) {
          const int64_t width = panels_.padded_columns_of({panel, panel + 1}).size();
          const int32_t* const words = weights_at(slice, panel) + (1 + k / 2) * width;
          for (int64_t lane = 0; lane < width; ++lane) {
            const auto weight = static_cast<int16_t>(words[lane] >> (k % 2 * 16));
            c[panels_.column_in(panel, lane)] += values[k] * static_cast<float>(weight);
          }
        }
      }
    }
  }

  const StagedProblem problem_;
  const Target target_;
  const ScaledRoutines& routines_;
  const char* const scaled_name_;  // of the tiles; null in f32
  const int64_t word_channels_;
  const Panels panels_;
  const int64_t rows_;
  const int64_t depth_;
  const int64_t slice_;  // the channels of each but the last
  const int64_t slices_;
  const int64_t first_scale_;  // in a staged row
  const int64_t row_words_;
  const bool gathers_;
  std::array<int64_t, 3> prologue_strides_{};  // from image to image
  std::vector<int64_t> a_rows_;
  std::vector<int64_t> c_rows_;
  BufferPtr packed_;
};

}  // namespace

std::optional<double> scaled_cycles(const StagedProblem& problem, const Target& target,
                                    const TileTable& table) {
  constexpr double kRowCycles = 24;
  constexpr double kRunCycles = 8;
  constexpr double kMinGain = 1.1;
  constexpr double kBytesPerCycle = 4;
  const TileRow* const tiles = table.best(kScaledRows, 1);
  const int64_t lanes = target.f32.dense.lanes;
  const int64_t columns = problem.output.dims[3];
  if (tiles == nullptr || columns < lanes) return std::nullopt;
  const double slowness = cycles_per_vector(target.machine.simd);
  const auto depth = static_cast<double>(problem.depth());
  const double vectors = static_cast<double>(ceil_div(columns, lanes)) * slowness;
  const double passes = problem.window.is_pointwise() ? 2 : 4;
  const double staging = kRowCycles + passes * depth / target.lanes_at_once() +
                         kRunCycles * static_cast<double>(problem.window.height.size - 1);
  const double row = staging + vectors * (depth * tiles->row_cost / 2 + 2);
  if (row * kMinGain > vectors * depth / 2) return std::nullopt;
  return std::max(row * static_cast<double>(problem.output.dims.product(0, 3)),
                  2 * depth * static_cast<double>(columns) / kBytesPerCycle);
}

KernelPtr prepare_scaled(const StagedProblem& problem,
                         FunctionRef<WeightLayout(const TensorDesc&)> locate,
                         const KernelSpec& spec, const Target& target, const TileTable& table) {
  const TileRow& row = *table.best(kScaledRows, 1);
  try {
    return std::make_unique<StagedKernel>(problem, locate, spec, target,
                                          *std::get<const TileSet*>(row.tiles), row.name);
  } catch (const WeightsOutOfRange&) {
    return nullptr;
  }
}

KernelPtr prepare_staged(const StagedProblem& problem,
                         FunctionRef<WeightLayout(const TensorDesc&)> locate,
                         const KernelSpec& spec, const Target& target) {
  const TileSet& tiles = *target.dense_tiles(DType::kF32, problem.output.dims[3]);
  return std::make_unique<StagedKernel>(problem, locate, spec, target, tiles, nullptr);
}

}  // namespace weft::cpu::dense
