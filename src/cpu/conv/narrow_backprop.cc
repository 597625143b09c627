#include "src/cpu/conv/narrow_backprop.h"

#include <algorithm>
#include <array>

#include "src/core/error.h"
#include "src/cpu/product/panels.h"
#include "src/cpu/product/pixels.h"

namespace weft::cpu::dense {
namespace {

class NarrowBackpropKernel final : public Kernel {
 public:
  NarrowBackpropKernel(const ConvBackpropInput& op, const KernelSpec& spec, const Target& target)
      : width_(op.window.width),
        y_(spec.inputs[0].dims),
        w_(spec.inputs[1]),
        x_(spec.outputs[0].dims),
        rows_(backward_spans(op.window.height, x_[1], y_[1])),
        pool_(target.machine.pool),
        run_(round_up(width_.size * x_[3], target.f32.dense.lanes)),
        panels_(target.f32.dense, run_),
        weight_count_(round_up(w_.dims[0] * y_[3] * run_, kLineFloats)),
        slot_count_(round_up(kBlockPixels * run_, kLineFloats)) {
    for (size_t pixel = 0; pixel < dy_rows_.size(); ++pixel) {
      dy_rows_[pixel] = static_cast<int64_t>(pixel) * y_[3];
      run_rows_[pixel] = static_cast<int64_t>(pixel) * run_;
    }
    if (!spec.is_constant(1)) return;
    const std::string format = cat("conv filter rows ", w_.dims, " in runs of ", run_);
    packed_ = spec.constants->packed(1, format, [&](const Tensor& w) {
      BufferPtr packed = target.machine.allocator.allocate(weight_count_ * kFloatBytes);
      pack(w.data<float>(), w.desc, reinterpret_cast<float*>(packed->host()));
      return packed;
    });
  }

  int64_t scratch_bytes() const override {
    return (pool_.threads() * slot_count_ + (packed_ ? 0 : weight_count_)) * kFloatBytes;
  }
  std::string variant() const override { return "narrow"; }

  void run(const Launch& launch) const override {
    const FlushingMode flushing;
    constexpr int64_t kMultiplyAddsPerTask = 1 << 17;
    float* scratch = launch.scratch.as<float>();
    float* weights = packed_ ? reinterpret_cast<float*>(packed_->host())
                             : scratch + pool_.threads() * slot_count_;
    if (!packed_) pack(launch.inputs[1].as<float>(), w_, weights);
    const auto run_lines = [&](int64_t begin, int64_t end, int slot) {
      for (int64_t line = begin; line < end; ++line) {
        run_line(launch, weights, line / x_[1], line % x_[1], scratch + slot * slot_count_);
      }
    };
    pool_.for_ranges(x_[0] * x_[1], ceil_div(kMultiplyAddsPerTask, y_[2] * weight_count_),
                     run_lines);
  }

 private:
  static constexpr int64_t kBlockPixels = 96;

  // As [KH, O, run].
  void pack(const float* w, const TensorDesc& desc, float* packed) const {
    std::fill_n(packed, weight_count_, 0.0F);
    Dims at = Dims::filled(4, 0);
    do {
      packed[(at[0] * y_[3] + at[3]) * run_ + at[1] * x_[3] + at[2]] = w[desc.offset_of(at)];
    } while (next_index(at, desc.dims));
  }

  // `index` counts the rows of dx span by span.
  void run_line(const Launch& launch, const float* weights, int64_t image, int64_t index,
                float* runs) const {
    const Span* rows = rows_.data();
    for (; index >= rows->count; ++rows) index -= rows->count;
    const int64_t row_count = x_[2] * x_[3];
    float* dx =
        launch.outputs[0].as<float>() + (image * x_[1] + rows->output.at(index)) * row_count;
    std::fill_n(dx, row_count, 0.0F);
    if (rows->taps == 0) return;

    const float* dy =
        launch.inputs[0].as<float>() + (image * y_[1] + rows->input.at(index)) * y_[2] * y_[3];
    Product product;
    product.a_rows = dy_rows_.data();
    product.b = weights;
    product.b_row_stride = run_;
    product.b_first_row = rows->tap.first * y_[3];
    product.outer_taps = {rows->taps, rows->tap_input_step * y_[2] * y_[3], rows->tap.step * y_[3]};
    product.depth = y_[3];
    product.c = runs;
    product.c_rows = run_rows_.data();
    plan_prefetch(product, weights, 0, 1);
    const int64_t blocks = ceil_div(y_[2], kBlockPixels);
    for (int64_t block = 0; block < blocks; ++block) {
      const Range pixels = part_of(y_[2], blocks, block);
      product.a = dy + pixels.begin * y_[3];
      panels_.multiply(product, pixels.size(), panels_.all());
      add_runs(runs, pixels, dx);
    }
  }

  void add_runs(const float* runs, Range pixels, float* dx) const {
    const int64_t channels = x_[3];
    for (int64_t tap = 0; tap < width_.size; ++tap) {
      const int64_t shift = tap * width_.dilation - width_.pad_before;
      const int64_t first = std::max(pixels.begin, shift < 0 ? ceil_div(-shift, width_.stride) : 0);
      const int64_t end =
          std::min(pixels.end, shift < x_[2] ? ceil_div(x_[2] - shift, width_.stride) : 0);
      for (int64_t channel = 0; channel < channels; ++channel) {
        for (int64_t pixel = first; pixel < end; ++pixel) {
          dx[(pixel * width_.stride + shift) * channels + channel] +=
              runs[(pixel - pixels.begin) * run_ + tap * channels + channel];
        }
      }
    }
  }

  const WindowAxis width_;
  const Dims y_;
  const TensorDesc w_;
  const Dims x_;
  const std::vector<Span> rows_;
  ThreadPool& pool_;
  const int64_t run_;  // KW * C, padded to whole vectors
  const Panels panels_;
  const int64_t weight_count_;
  const int64_t slot_count_;
  std::array<int64_t, kBlockPixels> dy_rows_;
  std::array<int64_t, kBlockPixels> run_rows_;
  BufferPtr packed_;
};

}  // namespace

KernelPtr prepare_narrow_backprop(const ConvBackpropInput& op, const KernelSpec& spec,
                                  const Target& target) {
  const Dims& w = spec.inputs[1].dims;
  const int64_t lanes = target.f32.dense.lanes;
  if (spec.outputs[0].dtype != DType::kF32 || op.groups != 1 || w[2] >= lanes) return nullptr;
  if (op.epilogue.end_input() > 2 || op.epilogue.activation != ElementOp::kNone) return nullptr;
  // Cycles per pixel of dy and row of dx. A tile one vector wide runs at about 2/3 of the peak.
  const int64_t depth = ceil_div(w[0], op.window.height.stride) * w[3];
  const int64_t direct = w[1] * depth * 3 / 4;
  const int64_t narrow = ceil_div(w[1] * w[2], lanes) * depth / 2 + 2 * w[1] * w[2];
  if (w[1] == 1 || narrow >= direct) return nullptr;
  return std::make_unique<NarrowBackpropKernel>(op, spec, target);
}

}  // namespace weft::cpu::dense
