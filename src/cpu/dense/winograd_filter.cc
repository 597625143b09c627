// Winograd's algorithm for a convolution's gradient for its filter.
//
// A block of tiles of x and of dy is transformed. Then each task takes a small part of the filter:
// it sums the products of every position over the block, transforms them back, and adds them to dw.
// The gradient of the transformed filter, four times the size of dw, is never held as a whole.
#include <algorithm>
#include <array>

#include "src/core/error.h"
#include "src/cpu/dense/panels.h"
#include "src/cpu/dense/winograd.h"

namespace weft::cpu::dense {
namespace {

constexpr int64_t kBlockTiles = 96;
// The size of a task's part of the filter.
constexpr int64_t kPartRows = 24;
constexpr int64_t kPartColumns = 64;

class WinogradFilterKernel final : public Kernel {
 public:
  WinogradFilterKernel(const Window& window, int64_t side, const KernelSpec& spec,
                       const Target& target)
      : pool_(target.machine.pool),
        transforms_(winograd_transforms(target.machine.simd, side)),
        channels_(spec.inputs[0].dims[3]),
        columns_(spec.inputs[1].dims[3]),
        tiles_(transforms_, spec.inputs[0], spec.inputs[1], window.height.pad_before,
               window.width.pad_before),
        panels_(target.f32.dense, columns_),
        blocks_(ceil_div(tiles_.count(), kBlockTiles)),
        part_panels_(kPartColumns / target.f32.dense.panel_columns()),
        x_strides_(strides_for(channels_)),
        dy_strides_(strides_for(columns_)) {
    for (size_t row = 0; row < x_rows_.size(); ++row) {
      x_rows_[row] = static_cast<int64_t>(row);
      product_rows_[row] = x_rows_[row] * kProductRow;
    }
  }

  int64_t scratch_bytes() const override {
    return transforms_.positions() * kFloatBytes *
           (x_strides_.position + dy_strides_.position + pool_.threads() * kProductStride);
  }
  std::string variant() const override { return cat("winograd", transforms_.side); }

  void run(const Launch& launch) const override {
    const int64_t positions = transforms_.positions();
    float* x = launch.scratch.as<float>();
    float* dy = x + positions * x_strides_.position;
    float* slots = dy + positions * dy_strides_.position;
    const int64_t row_parts = ceil_div(channels_, kPartRows);
    const int64_t panel_parts = ceil_div(panels_.count(), part_panels_);
    for (int64_t block = 0; block < blocks_; ++block) {
      const Range tiles = part_of(tiles_.count(), blocks_, block);
      pool_.for_ranges(tiles.size(), 4, [&](int64_t begin, int64_t end, int /*slot*/) {
        const Range some{tiles.begin + begin, tiles.begin + end};
        tiles_.transform_inputs(launch.inputs[0].as<float>(), some, x + begin * x_strides_.tile,
                                x_strides_);
        tiles_.transform_output_gradients(launch.inputs[1].as<float>(), some,
                                          dy + begin * dy_strides_.tile, dy_strides_);
      });
      pool_.for_each(row_parts * panel_parts, [&](int64_t task, int slot) {
        const int64_t row = task % row_parts * kPartRows;
        const Part part{{row, std::min(row + kPartRows, channels_)},
                        part_of(panels_.count(), panel_parts, task / row_parts)};
        float* products = slots + slot * positions * kProductStride;
        multiply(x, dy, tiles.size(), part, products);
        write_gradient(products, part, block > 0, launch.outputs[0].as<float>());
      });
    }
  }

 private:
  // The last panel may be a vector wider than the others.
  static constexpr int64_t kProductRow = kPartColumns + kLineFloats;
  static constexpr int64_t kProductStride = odd_lines(kPartRows * kProductRow);

  struct Part {
    Range rows;
    Range panels;
  };

  WinogradTiles::Strides strides_for(int64_t channels) const {
    const int64_t tile = odd_lines(channels);
    return {odd_lines(ceil_div(tiles_.count(), blocks_) * tile), tile};
  }

  void multiply(const float* x, const float* dy, int64_t tiles, const Part& part,
                float* products) const {
    Product product;
    product.a_rows = x_rows_.data();
    product.a_step = x_strides_.tile;
    product.b_row_stride = dy_strides_.tile;
    product.depth = tiles;
    product.c_rows = product_rows_.data();
    plan_prefetch(product, products, 0, 1);
    for (int64_t position = 0; position < transforms_.positions(); ++position) {
      product.a = x + position * x_strides_.position + part.rows.begin;
      product.b = dy + position * dy_strides_.position + panels_.columns_of(part.panels).begin;
      product.c = products + position * kProductStride;
      panels_.multiply(product, part.rows.size(), part.panels);
    }
  }

  void write_gradient(const float* products, const Part& part, bool adds, float* dw) const {
    const Range columns = panels_.columns_of(part.panels);
    WinogradOutput output{.row_stride = 3 * channels_ * columns_,
                          .column_stride = channels_ * columns_,
                          .rows = 3,
                          .columns = 3};
    for (int64_t row = 0; row < part.rows.size(); ++row) {
      output.first = dw + (part.rows.begin + row) * columns_ + columns.begin;
      output.residual = adds ? output.first : nullptr;
      transforms_.to_filter_gradient(products + row * kProductRow, kProductStride, columns.size(),
                                     output);
    }
  }

  ThreadPool& pool_;
  const WinogradTransforms& transforms_;
  const int64_t channels_;
  const int64_t columns_;
  const WinogradTiles tiles_;
  const Panels panels_;
  const int64_t blocks_;
  const int64_t part_panels_;
  const WinogradTiles::Strides x_strides_;
  const WinogradTiles::Strides dy_strides_;
  std::array<int64_t, kPartRows> x_rows_;
  std::array<int64_t, kPartRows> product_rows_;
};

}  // namespace

KernelPtr prepare_winograd(const ConvBackpropFilter& op, const KernelSpec& spec,
                           const Target& target) {
  const TensorDesc& x = spec.inputs[0];
  const TensorDesc& dy = spec.inputs[1];
  // The transformed dy is read in place, in whole vectors.
  if (dy.dims[3] % target.f32.dense.lanes != 0) return nullptr;
  const int64_t side = choose_winograd_side(op, x, dy, target, [&](int64_t candidate) {
    const WinogradCosts costs(candidate, x.dims, dy.dims, target);
    return costs.products + costs.tile_transforms + costs.filter_transforms;
  });
  if (side == 0) return nullptr;
  return std::make_unique<WinogradFilterKernel>(op.window, side, spec, target);
}

}  // namespace weft::cpu::dense
