#include "src/cpu/conv/depthwise3x3.h"

#include <algorithm>
#include <optional>

#include "src/core/error.h"
#include "src/cpu/product/pixels.h"

namespace weft::cpu::dense {
namespace {

constexpr int64_t kTaps = 9;

// Along one axis, tile t has the outputs from 2 * t + first_output on, and its patch the inputs
// from patch_step * t + first_input on.
struct TileAxis {
  int64_t first_input = 0;
  int64_t first_output = 0;
};

// The walk over the tiles of some images.
class PatchGrid {
 public:
  PatchGrid(PatchKind kind, TileAxis down, TileAxis across, const TensorDesc& input,
            const TensorDesc& output, const PatchFunctions& functions, const Target& target)
      : functions_(functions),
        side_(patch_side(kind)),
        step_(patch_step(kind)),
        down_(down),
        across_(across),
        input_(input),
        output_(output),
        rows_(ceil_div(output.dims[1] - down.first_output, 2)),
        columns_(ceil_div(output.dims[2] - across.first_output, 2)),
        threads_(std::min(target.threads_for(2.0 * kTaps * static_cast<double>(output.count())),
                          tile_rows())),
        zeros_(static_cast<size_t>(std::min<int64_t>(input.dims[2] - 1, 2 * kWideColumns) *
                                       input_.strides.column +
                                   channels())) {}

  int64_t channels() const { return input_.dims[3]; }
  int64_t tile_rows() const { return output_.dims[0] * rows_; }
  int64_t threads() const { return threads_; }
  int64_t weight_count() const { return round_up(kTaps * padded_channels(), kLineFloats); }
  std::string format() const { return cat(channels(), " channels in ", functions_.lanes); }

  // Calls visit(index among a run's weights, tap, channel) for each of them.
  template <class Visit>
  void for_each_weight(const Visit& visit) const {
    const int64_t lanes = functions_.lanes;
    int64_t index = 0;
    for (int64_t next = 0; next < channels(); next += lanes) {
      const int64_t first = std::min(next, channels() - lanes);
      for (int64_t tap = 0; tap < kTaps; ++tap) {
        for (int64_t lane = 0; lane < lanes; ++lane) visit(index++, tap, first + lane);
      }
    }
  }

  // Runs one row of tiles, and returns the pixels of the output that it covers.
  Range run_row(const float* input, int64_t tile_row, PatchRun& run) const {
    // Only images that outgrow the shared cache repay the extra instructions.
    run.prefetches =
        (input_.dims.product() + output_.dims.product()) * kFloatBytes > 64 * cache_block_bytes();
    run.channels = channels();
    run.input_stride = input_.strides.column;
    run.output_stride = output_.strides.column;
    const int64_t image = tile_row / rows_;
    const int64_t top = tile_row % rows_ * step_ + down_.first_input;
    const int64_t output_top = tile_row % rows_ * 2 + down_.first_output;
    const int64_t output_line = image * output_.dims[1] + output_top;
    const bool rows_are_inside = top >= 0 && top + side_ <= input_.dims[1];
    for (int64_t tile = 0; tile < columns_; tile += run.tiles) {
      if (run_wide_tiles(input, {image, output_top, tile * 2}, rows_are_inside, run)) {
        run.tiles *= kWideColumns / 2;
        continue;
      }
      const int64_t left = tile * step_ + across_.first_input;
      const int64_t output_left = tile * 2 + across_.first_output;
      point_at_pixels(input, input_, {image, top, left}, {side_, side_}, zeros_.data(), run.inputs);
      bool exists[4];
      for (int i = 0; i < 4; ++i) {
        const int64_t h = output_top + i / 2;
        const int64_t z = output_left + i % 2;
        exists[i] = h >= 0 && h < output_.dims[1] && z >= 0 && z < output_.dims[2];
        run.outputs[i] = ((output_line + i / 2) * output_.dims[2] + z) * run.output_stride;
      }
      run.tiles = 1;
      if (exists[0] && exists[3]) {
        if (rows_are_inside && left >= 0 && left + side_ <= input_.dims[2]) {
          run.tiles = std::min((input_.dims[2] - side_ - left) / step_ + 1,
                               (output_.dims[2] - output_left) / 2);
        }
        functions_.whole_tiles(run);
        continue;
      }
      for (int i = 0; i < 4; ++i) {
        if (exists[i]) functions_.one_output[i](run);
      }
    }
    const auto offset_of = [&](int64_t h) {
      return (image * output_.dims[1] + std::clamp<int64_t>(h, 0, output_.dims[1])) *
             output_.dims[2];
    };
    return {offset_of(output_top), offset_of(output_top + 2)};
  }

 private:
  // Runs as many as it can from this output on, and leaves their number in `run`. One that would
  // overhang by a column steps back.
  bool run_wide_tiles(const float* input, PixelPlace output, bool rows_are_inside,
                      PatchRun& run) const {
    const int64_t rows = std::min<int64_t>(output_.dims[1] - output.top, 2);
    const int64_t columns_left = output_.dims[2] - output.left;
    if (columns_left == kWideColumns - 1) --output.left;
    const int64_t stride = step_ / 2;
    const int64_t left = output.left * stride + across_.first_input;
    const int64_t right = left + (kWideColumns - 1) * stride + 2;
    const int64_t width = input_.dims[2];
    if (functions_.wide_tiles[0] == nullptr || columns_left < kWideColumns - 1) return false;
    if (output.left < 0 || left < -1 || right > width) return false;

    const int64_t top = output.top * stride + down_.first_input;
    const int64_t pixel = input_.strides.column;
    const float* zeros = zeros_.data();
    for (int64_t row = 0; row < side_; ++row) {
      WideRow& pixels = run.wide_rows[row] = {zeros, zeros, zeros};
      if (top + row < 0 || top + row >= input_.dims[1]) continue;
      pixels.second = input + input_.strides.offset(output.image, top + row, left + 1);
      if (left >= 0) pixels.first = pixels.second - pixel;
      if (right < width) pixels.last = pixels.second + (right - left - 1) * pixel;
    }
    run.outputs[0] = output_.strides.offset(output.image, output.top, output.left);
    run.outputs[2] = run.outputs[0] + output_.strides.row;
    run.tiles = 1;
    if (rows_are_inside && left >= 0 && right < width) {
      const int64_t inside = (width - 1 - right) / (kWideColumns * stride) + 1;
      run.tiles = std::clamp<int64_t>(columns_left / kWideColumns, 1, inside);
    }
    functions_.wide_tiles[rows - 1](run);
    return true;
  }

  int64_t padded_channels() const { return round_up(channels(), functions_.lanes); }

  const PatchFunctions& functions_;
  const int64_t side_;
  const int64_t step_;
  const TileAxis down_;
  const TileAxis across_;
  const Images input_;
  const Images output_;
  const int64_t rows_;
  const int64_t columns_;
  const int64_t threads_;
  const std::vector<float> zeros_;
};

class PatchKernel final : public Kernel {
 public:
  PatchKernel(PatchGrid grid, bool flips, const Epilogue& epilogue, const KernelSpec& spec,
              const Target& target)
      : grid_(std::move(grid)),
        flips_(flips),
        epilogue_(epilogue),
        w_(spec.inputs[1]),
        target_(target) {
    if (!spec.is_constant(1)) return;
    const std::string format = cat("depthwise3x3", flips ? " flipped: " : ": ", grid_.format());
    packed_ = spec.constants->packed(1, format, [&](const Tensor& w) {
      BufferPtr packed = target.machine.allocator.allocate(grid_.weight_count() * kFloatBytes);
      pack(w.data<float>(), w.desc, reinterpret_cast<float*>(packed->host()));
      return packed;
    });
  }

  int64_t scratch_bytes() const override {
    return packed_ ? 0 : grid_.weight_count() * kFloatBytes;
  }
  std::string variant() const override { return "depthwise3x3"; }

  void run(const Launch& launch) const override {
    const FlushingMode flushing;
    constexpr int64_t kTasksPerThread = 8;
    float* weights =
        packed_ ? reinterpret_cast<float*>(packed_->host()) : launch.scratch.as<float>();
    if (!packed_) pack(launch.inputs[1].as<float>(), w_, weights);
    const EpilogueOperands<float> operands(epilogue_, launch);
    const Clamp clamp(epilogue_);
    const int64_t threads = grid_.threads();
    const int64_t tasks = threads > 1 ? std::min(threads * kTasksPerThread, grid_.tile_rows()) : 1;
    target_.machine.pool.for_each(tasks, [&](int64_t task, int /*slot*/) {
      PatchRun run{.weights = weights,
                   .output = launch.outputs[0].as<float>(),
                   .bias = operands.bias,
                   .residual = operands.residual,
                   .clamp = clamp};
      const Range rows = part_of(grid_.tile_rows(), tasks, task);
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        const Range written = grid_.run_row(launch.inputs[0].as<float>(), row, run);
        if (!activates_later(epilogue_)) continue;
        const FloatMode unflushed;
        target_.activate(epilogue_, launch, run.output + written.begin * run.output_stride,
                         {0, run.channels}, written.size(), run.output_stride);
      }
    });
  }

 private:
  void pack(const float* w, const TensorDesc& desc, float* packed) const {
    grid_.for_each_weight([&](int64_t index, int64_t tap, int64_t channel) {
      const int64_t source = flips_ ? kTaps - 1 - tap : tap;
      packed[index] = w[source / 3 * desc.strides[0] + source % 3 * desc.strides[1] +
                        channel * desc.strides[3]];
    });
  }

  const PatchGrid grid_;
  const bool flips_;
  const Epilogue epilogue_;
  const TensorDesc w_;
  const Target target_;
  BufferPtr packed_;
};

// Each thread sums over its own rows, into its own part of the scratch.
class PatchFilterKernel final : public Kernel {
 public:
  PatchFilterKernel(PatchGrid grid, ThreadPool& pool) : grid_(std::move(grid)), pool_(pool) {}

  int64_t scratch_bytes() const override {
    return grid_.threads() * 2 * grid_.weight_count() * kFloatBytes;
  }
  std::string variant() const override { return "depthwise3x3"; }

  void run(const Launch& launch) const override {
    const FlushingMode flushing;
    const int64_t count = grid_.weight_count();
    float* scratch = launch.scratch.as<float>();
    pool_.for_each(grid_.threads(), [&](int64_t part, int /*slot*/) {
      sum_rows(launch, part_of(grid_.tile_rows(), grid_.threads(), part),
               scratch + part * 2 * count);
    });
    float* dw = launch.outputs[0].as<float>();
    grid_.for_each_weight([&](int64_t index, int64_t tap, int64_t channel) {
      float sum = 0;
      for (int64_t part = 0; part < grid_.threads(); ++part)
        sum += scratch[part * 2 * count + index];
      dw[tap * grid_.channels() + channel] = sum;
    });
  }

 private:
  // Sums in two levels, since one running sum over a large batch would lose too many bits.
  void sum_rows(const Launch& launch, Range rows, float* total) const {
    constexpr int64_t kRowsPerSum = 64;
    const int64_t count = grid_.weight_count();
    PatchRun run{.weights = total + count, .output = launch.inputs[1].as<float>()};
    std::fill_n(total, count, 0.0F);
    for (int64_t first = rows.begin; first < rows.end; first += kRowsPerSum) {
      std::fill_n(run.weights, count, 0.0F);
      for (int64_t row = first; row < std::min(first + kRowsPerSum, rows.end); ++row) {
        grid_.run_row(launch.inputs[0].as<float>(), row, run);
      }
      for (int64_t i = 0; i < count; ++i) total[i] += run.weights[i];
    }
  }

  const PatchGrid grid_;
  ThreadPool& pool_;
};

// The widest target whose vectors the channels fill, if the convolution suits these kernels.
std::optional<Simd> suitable_target(const ConvGeometry& op, const TensorDesc& x,
                                    const TensorDesc& y, const Target& target) {
  const auto suits = [&](const WindowAxis& axis) {
    return axis.size == 3 && axis.dilation == 1 && axis.stride <= 2 &&
           axis.stride == op.window.height.stride;
  };
  if (x.dtype != DType::kF32 || !is_depthwise(op, x, y)) return std::nullopt;
  if (!suits(op.window.height) || !suits(op.window.width)) return std::nullopt;
  for (const Simd simd : runnable_targets()) {
    const int64_t lanes = patch_functions(simd, PatchKind::kStride1, false).lanes;
    if (simd <= target.machine.simd && lanes <= op.groups) return simd;
  }
  return std::nullopt;
}

PatchGrid forward_grid(const Window& window, const TensorDesc& x, const TensorDesc& y, Simd simd,
                       bool for_filter, const Target& target) {
  const PatchKind kind = window.height.stride == 1 ? PatchKind::kStride1 : PatchKind::kStride2;
  return {kind,
          {-window.height.pad_before},
          {-window.width.pad_before},
          x,
          y,
          patch_functions(simd, kind, for_filter),
          target};
}

}  // namespace

KernelPtr prepare_depthwise3x3(const Conv& op, const KernelSpec& spec, const Target& target) {
  const TensorDesc& x = spec.inputs[0];
  const TensorDesc& y = spec.outputs[0];
  const std::optional<Simd> simd = suitable_target(op, x, y, target);
  if (!simd) return nullptr;
  return std::make_unique<PatchKernel>(forward_grid(op.window, x, y, *simd, false, target), false,
                                       op.epilogue, spec, target);
}

KernelPtr prepare_depthwise3x3(const ConvBackpropInput& op, const KernelSpec& spec,
                               const Target& target) {
  const TensorDesc& dy = spec.inputs[0];
  const TensorDesc& dx = spec.outputs[0];
  const std::optional<Simd> simd = suitable_target(op, dx, dy, target);
  if (!simd) return nullptr;
  const bool is_stride1 = op.window.height.stride == 1;
  const PatchKind kind = is_stride1 ? PatchKind::kStride1 : PatchKind::kTransposed;
  // With a stride of 2, tiles start at even positions of the padded image.
  const auto along = [&](const WindowAxis& axis) {
    const int64_t pad = axis.pad_before;
    return is_stride1 ? TileAxis{pad - 2, 0} : TileAxis{pad / 2 - 1, -(pad % 2)};
  };
  PatchGrid grid(kind, along(op.window.height), along(op.window.width), dy, dx,
                 patch_functions(*simd, kind, false), target);
  return std::make_unique<PatchKernel>(std::move(grid), is_stride1, Epilogue(), spec, target);
}

KernelPtr prepare_depthwise3x3(const ConvBackpropFilter& op, const KernelSpec& spec,
                               const Target& target) {
  const TensorDesc& x = spec.inputs[0];
  const TensorDesc& dy = spec.inputs[1];
  const std::optional<Simd> simd = suitable_target(op, x, dy, target);
  if (!simd) return nullptr;
  return std::make_unique<PatchFilterKernel>(forward_grid(op.window, x, dy, *simd, true, target),
                                             target.machine.pool);
}

}  // namespace weft::cpu::dense
