// Winograd's algorithm for 3x3 convolutions of stride 1 and for their gradients. Output tiles of
// 4x4 take a quarter of the multiplications, and those of 2x2 four ninths. But they make the
// weights 4 and 1.8 times as large, so a cost rule picks one of them or neither for each layer.
#pragma once

#include <vector>

#include "src/cpu/dense/pixels.h"
#include "src/cpu/dense/winograd_transforms.h"

namespace weft::cpu::dense {

// Each is null where direct sums are asked for or are as quick.
KernelPtr prepare_winograd(const Conv& op, const KernelSpec& spec, const Target& target);
KernelPtr prepare_winograd(const ConvBackpropInput& op, const KernelSpec& spec,
                           const Target& target);
KernelPtr prepare_winograd(const ConvBackpropFilter& op, const KernelSpec& spec,
                           const Target& target);

// A convolution's output cut into square tiles, numbered by image, row and column.
class WinogradTiles {
 public:
  // The pads lie before the input, and may be negative.
  WinogradTiles(const WinogradTransforms& transforms, const TensorDesc& input,
                const TensorDesc& output, int64_t pad_top, int64_t pad_left);

  int64_t count() const { return output_.dims[0] * down_ * across_; }

  // Where a tile lies in the output: its image and its first pixel.
  PixelPlace place_of(int64_t tile) const;
  void advance(PixelPlace& place) const;

  // Where transformed tiles go, in elements.
  struct Strides {
    int64_t position;
    int64_t tile;
  };
  void transform_inputs(const float* input, Range tiles, float* target, Strides strides) const;
  void transform_output_gradients(const float* dy, Range tiles, float* target,
                                  Strides strides) const;

 private:
  void transform(WinogradTransforms::Forward forward, int64_t side, const float* first,
                 const Images& images, PixelPlace corner, float* target, int64_t stride) const;

  const WinogradTransforms& transforms_;
  Images input_;
  Images output_;
  int64_t pad_top_;
  int64_t pad_left_;
  int64_t down_;
  int64_t across_;
  std::vector<float> zeros_;  // a pixel of padding
};

// Rounds up to an odd number of cache lines. Addresses that far apart use every set of a cache.
constexpr int64_t odd_lines(int64_t floats) {
  return (ceil_div(floats, kLineFloats) | 1) * kLineFloats;
}

// The side of the cheapest tiles, or 0 if direct sums should be used. `x` and `y` are the forward
// convolution's, and `cycles` estimates the time with tiles of a side.
int64_t choose_winograd_side(const ConvGeometry& op, const TensorDesc& x, const TensorDesc& y,
                             const Target& target, FunctionRef<double(int64_t side)> cycles);

// Estimates for a core that does two vector multiply-adds a cycle.
struct WinogradCosts {
  WinogradCosts(int64_t side, const Dims& input, const Dims& output, const Target& target);

  double products;
  double tile_transforms;
  double filter_transforms;
  double filter_bytes;  // transformed
};

}  // namespace weft::cpu::dense
