// Winograd's algorithm for convolutions of stride 1 and for their gradients. It takes fewer
// multiplications but makes the weights larger, so a cost rule decides for each layer.
//
//   filter   outputs per tile   multiplications   weights
//   3x3      4x4                1/4               4 times
//   3x3      2x2                4/9               1.8
//   5x5      2x2                9/25              1.4
//   3, 5, 7  6, 4, 2            4/9, 2/5, 4/7     2.7, 1.6, 1.1   (in one row or column)
//
// Each input of a tile's patch leaves its rounding error in all of the tile's outputs, and a NaN
// reaches them all. So a tile gets direct sums if it is uneven, which means that some window holds
// nothing near the patch's largest magnitude, or if its results are not finite.
#pragma once

#include <vector>

#include "src/cpu/conv/winograd_transforms.h"
#include "src/cpu/product/pixels.h"

namespace weft::cpu::dense {

// Each is null where direct sums are asked for or are as quick.
// This one is also null if its estimate exceeds `rival_cycles`.
KernelPtr prepare_winograd(const Conv& op, const KernelSpec& spec, const Target& target,
                           double rival_cycles);
KernelPtr prepare_winograd(const ConvBackpropInput& op, const KernelSpec& spec,
                           const Target& target);
KernelPtr prepare_winograd(const ConvBackpropFilter& op, const KernelSpec& spec,
                           const Target& target);

// Where some channels of transformed tiles lie. Strides count elements.
struct TransformedTiles {
  float* first;
  Range channels;
  int64_t position_stride;
  int64_t tile_stride;
};

// Is a magnitude at least 1/32 of the largest? Both are given by their bits.
constexpr bool is_near_largest(int32_t bits, int32_t largest) {
  return bits >= largest - (5 << 23);
}

// Along an axis with one tap, a tile has one output.
inline int64_t tile_extent(const WinogradTransforms& transforms, const WindowAxis& axis) {
  return axis.size == 1 ? 1 : transforms.side;
}

// A convolution's output cut into tiles, numbered by image, row and column.
class WinogradTiles {
 public:
  // The window's pads may be negative.
  WinogradTiles(const WinogradTransforms& transforms, const Window& window, const TensorDesc& input,
                const TensorDesc& output);

  PatchSize size() const { return size_; }
  int64_t count() const { return output_.dims[0] * down_ * across_; }

  // Where a tile lies in the output: its image and its first pixel.
  PixelPlace place_of(int64_t tile) const;
  void advance(PixelPlace& place) const;

  // Those of a tile's outputs that exist.
  PatchSize size_at(const PixelPlace& place) const;
  PatchSize patch_size() const { return patch_; }
  // Lists the inputs of a tile; `input` may point to any channel.
  void point_at_patch(const float* input, const PixelPlace& place, const float** pixels) const;

  // Writes a flag for each tile. An uneven one is transformed as if it held zeros.
  void transform_inputs(const float* input, Range tiles, const TransformedTiles& target,
                        bool* is_uneven) const;
  void transform_output_gradients(const float* dy, Range tiles,
                                  const TransformedTiles& target) const;

 private:
  // A pixel of a patch, with a bit for each output whose window holds it.
  struct Reach {
    uint32_t pixel;
    uint32_t outputs;
  };

  uint32_t outputs_in(Range rows, Range columns) const;
  bool is_even(const float* const* pixels, int64_t channels, PatchSize outputs) const;

  const WinogradTransforms& transforms_;
  Images input_;
  Images output_;
  Window window_;
  PatchSize size_;
  PatchSize patch_;
  int64_t down_;
  int64_t across_;
  std::vector<float> zeros_;    // a pixel of padding
  std::vector<Reach> reaches_;  // the widest first
};

// Rounds up to an odd number of cache lines. Addresses that far apart use every set of a cache.
constexpr int64_t odd_lines(int64_t floats) {
  return (ceil_div(floats, kLineFloats) | 1) * kLineFloats;
}

// Estimates for a core that does two vector multiply-adds a cycle.
struct WinogradCosts {
  WinogradCosts(const WinogradTransforms& transforms, const Window& window, const Dims& input,
                const Dims& output, const Target& target);

  double products;
  double tile_transforms;
  double filter_transforms;
  double filter_bytes;  // transformed
};

// The cheapest transforms, or null if direct sums should be used. `x` and `y` are the forward
// convolution's, and `cycles` estimates the time with some.
const WinogradTransforms* choose_winograd(const ConvGeometry& op, const TensorDesc& x,
                                          const TensorDesc& y, const Target& target,
                                          FunctionRef<double(const WinogradTransforms&)> cycles);

}  // namespace weft::cpu::dense
