// The 8-bit depthwise 3x3 convolution, on a CPU with dot products. It reads the image where it
// lies: a word is a column of the window, so the next window along a row reuses the words that it
// shares.
#include <algorithm>

#include "src/cpu/integer/layer.h"
#include "src/cpu/product/product.h"

namespace weft::cpu::integer {
namespace {

class PatchKernel final : public Kernel {
 public:
  PatchKernel(const QuantizedConv& op, const KernelSpec& spec, const Machine& machine,
              const Routines& routines)
      : window_(op.window),
        x_(spec.inputs[0].dims),
        y_(spec.outputs[0].dims),
        pool_(machine.pool),
        multiply_(routines.patches[op.window.width.stride - 1]),
        finish_(routines.finish),
        weights_(spec.inputs[1].dims, op.groups, 3, routines.quads, routines.lanes,
                 TapOrder::kByColumn),
        layer_(op, spec, machine, weights_) {
    // Making the words and finishing the sums count as this many multiply-adds for each vector.
    constexpr double kVectorCost = 12;
    const double vectors = static_cast<double>(y_.product()) / static_cast<double>(routines.lanes);
    const int64_t threads = dense::threads_for_vectors(kVectorCost * vectors, pool_);
    bands_ = std::min(threads, y_.product(0, 2));
    parts_ = std::min<int64_t>(threads / bands_, std::ssize(weights_.panels));
  }

  std::string variant() const override { return "depthwise3x3"; }

  void run(const Launch& launch) const override {
    pool_.for_each(bands_ * parts_, [&](int64_t task, int /*slot*/) {
      const dense::Range rows = dense::part_of(y_.product(0, 2), bands_, task / parts_);
      const dense::Range panels =
          dense::part_of(std::ssize(weights_.panels), parts_, task % parts_);
      // A block is whole rows of one image, or a part of one row.
      const int64_t pieces = ceil_div(y_[2], kBlockPixels);
      const int64_t block_rows = std::max<int64_t>(kBlockPixels / y_[2], 1);
      for (int64_t row = rows.begin, end = row; row < rows.end; row = end) {
        end = std::min({row + block_rows, rows.end, (row / y_[1] + 1) * y_[1]});
        for (int64_t piece = 0; piece < pieces; ++piece) {
          run_block(launch, {row, end}, dense::part_of(y_[2], pieces, piece), panels);
        }
      }
    });
  }

 private:
  // Rows are counted through all the images.
  void run_block(const Launch& launch, dense::Range rows, dense::Range pixels,
                 dense::Range panels) const {
    alignas(Allocator::kAlignment) int32_t sums[kBlockPixels * kMaxPanelVectors * kMaxLanes];
    const uint8_t* image = launch.inputs[0].as<uint8_t>() + rows.begin / y_[1] * x_.product(1, 4);
    Patches patches{.height = x_[1],
                    .width = x_[2],
                    .channels = x_[3],
                    .top = rows.begin % y_[1] * window_.height.stride - window_.height.pad_before,
                    .left = pixels.begin * window_.width.stride - window_.width.pad_before,
                    .row_stride = window_.height.stride,
                    .row_dilation = window_.height.dilation,
                    .flip = layer_.flip(),
                    .zero = layer_.zero_point(launch),
                    .rows = rows.size(),
                    .row_pixels = pixels.size(),
                    .sums = sums};
    for (int64_t index = panels.begin; index < panels.end; ++index) {
      const Panel& panel = weights_.panels[static_cast<size_t>(index)];
      patches.image = image + panel.first_channel;
      patches.columns = panel.columns;
      patches.weights = layer_.packed() + panel.offset_bytes;
      multiply_(patches);
      finish_(layer_.finishing(launch, sums, panel, rows.begin * y_[2] + pixels.begin,
                               rows.size() * pixels.size()));
    }
  }

  Window window_;
  Dims x_;
  Dims y_;
  ThreadPool& pool_;
  void (*multiply_)(const Patches&);
  void (*finish_)(const Finishing&);
  PackedWeights weights_;
  Layer layer_;
  int64_t bands_ = 1;  // of the rows
  int64_t parts_ = 1;  // of the panels
};

}  // namespace

KernelPtr prepare_patches(const QuantizedConv& op, const KernelSpec& spec, const Machine& machine,
                          const Routines& routines) {
  const auto& [down, across] = op.window;
  const bool suits = dense::is_depthwise(op, spec.inputs[0], spec.outputs[0]) && down.size == 3 &&
                     across.size == 3 && across.dilation == 1 && across.stride <= 2 &&
                     spec.inputs[0].count() > 0;
  return suits ? std::make_unique<PatchKernel>(op, spec, machine, routines) : nullptr;
}

}  // namespace weft::cpu::integer
