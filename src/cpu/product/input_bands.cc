#include "src/cpu/product/input_bands.h"

#include <algorithm>
#include <array>
#include <map>

namespace weft::cpu::dense {
namespace {

class InputBandsKernel final : public Kernel {
 public:
  InputBandsKernel(const Conv& op, const KernelSpec& spec, const Machine& machine)
      : op_(op), x_(spec.inputs[0]), y_(spec.outputs[0]) {
    // Enough rows that each band's own preparations, and the rows that two bands share, cost
    // little.
    constexpr int64_t kBandBytes = int64_t{4} << 20;
    constexpr int64_t kRowMultiple = 12;
    const WindowAxis& down = op.window.height;
    const int64_t row_bytes = x_.dims.product(2, 4) * size_of(x_.dtype);
    const int64_t height = round_up(kBandBytes / row_bytes / down.stride + 1, kRowMultiple);
    for (int64_t row = 0; row < y_.dims[1]; row += height) {
      const int64_t rows = std::min(height, y_.dims[1] - row);
      const int64_t top = row * down.stride - down.pad_before;
      const int64_t end = top + (rows - 1) * down.stride + (down.size - 1) * down.dilation + 1;
      const int64_t first = std::max<int64_t>(top, 0);
      const BandShape shape{rows, std::min(end, x_.dims[1]) - first, first - top};
      Kernels& kernels = kernels_[shape];
      if (!kernels.conv) kernels = prepare_band(shape, spec, machine);
      bands_.push_back({first, row, &kernels});
      band_bytes_ = std::max(band_bytes_, round_up(shape[1] * row_bytes, Allocator::kAlignment));
      inner_bytes_ =
          std::max({inner_bytes_, kernels.copy->scratch_bytes(), kernels.conv->scratch_bytes()});
    }
  }

  int64_t scratch_bytes() const override { return band_bytes_ + inner_bytes_; }
  std::string variant() const override { return bands_[0].kernels->conv->variant() + " in bands"; }

  void run(const Launch& launch) const override {
    const auto at = [](Binding start, const TensorDesc& desc, int64_t image, int64_t row) {
      start.offset_bytes += desc.offset_of({image, row, 0, 0}) * size_of(desc.dtype);
      return start;
    };
    const Binding scratch{launch.scratch.buffer, launch.scratch.offset_bytes + band_bytes_};
    const size_t residual = op_.epilogue.residual_input();
    std::array<Binding, 5> inputs;
    std::ranges::copy(launch.inputs, inputs.begin());
    inputs[0] = launch.scratch;
    for (int64_t image = 0; image < x_.dims[0]; ++image) {
      for (const Band& band : bands_) {
        const Binding source = at(launch.inputs[0], x_, image, band.input_row);
        band.kernels->copy->run({{&source, 1}, {inputs.data(), 1}, scratch, launch.queue});
        const Binding output = at(launch.outputs[0], y_, image, band.output_row);
        if (op_.epilogue.has_residual) {
          inputs[residual] = at(launch.inputs[residual], y_, image, band.output_row);
        }
        band.kernels->conv->run(
            {{inputs.data(), launch.inputs.size()}, {&output, 1}, scratch, launch.queue});
      }
    }
  }

 private:
  // Its rows of output and of input, and the padding above those.
  using BandShape = std::array<int64_t, 3>;
  struct Kernels {
    KernelPtr copy;
    KernelPtr conv;
  };
  struct Band {
    int64_t input_row;
    int64_t output_row;
    const Kernels* kernels;
  };

  Kernels prepare_band(const BandShape& shape, const KernelSpec& spec,
                       const Machine& machine) const {
    const auto rows_of = [](TensorDesc images, int64_t rows) {
      images.dims[0] = 1;
      images.dims[1] = rows;
      return images;
    };
    const TensorDesc source = rows_of(x_, shape[1]);
    const TensorDesc output = rows_of(y_, shape[0]);
    std::vector<TensorDesc> inputs(spec.inputs.begin(), spec.inputs.end());
    inputs[0] = source.dense();
    if (op_.epilogue.has_residual) inputs[op_.epilogue.residual_input()] = output;
    const Primitive copy = relayout_copy(source, inputs[0]);
    Conv conv = op_;
    conv.window.height.pad_before = shape[2];
    return {prepare(std::get<Copy>(copy), {copy, {&source, 1}, {inputs.data(), 1}}, machine),
            prepare(conv, {conv, inputs, {&output, 1}, spec.constants}, machine)};
  }

  Conv op_;
  TensorDesc x_;
  TensorDesc y_;
  std::map<BandShape, Kernels> kernels_;
  std::vector<Band> bands_;  // of each image
  int64_t band_bytes_ = 0;
  int64_t inner_bytes_ = 0;
};

}  // namespace

KernelPtr prepare_in_bands(const Conv& op, const KernelSpec& spec, const Machine& machine) {
  return std::make_unique<InputBandsKernel>(op, spec, machine);
}

}  // namespace weft::cpu::dense
