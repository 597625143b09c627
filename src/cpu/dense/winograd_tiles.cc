// What the Winograd kernels share: the walk over tiles, and the cost rule.
#include <algorithm>
#include <array>

#include "src/cpu/dense/winograd.h"

namespace weft::cpu::dense {
namespace {

bool is_plain_3_taps(const WindowAxis& axis) {
  return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
}

double taps_inside(const WindowAxis& axis, int64_t x_extent, int64_t y_extent) {
  int64_t taps = 0;
  for (const Span& span : forward_spans(axis, x_extent, y_extent)) taps += span.count * span.taps;
  return static_cast<double>(taps);
}

}  // namespace

WinogradTiles::WinogradTiles(const WinogradTransforms& transforms, const TensorDesc& input,
                             const TensorDesc& output, int64_t pad_top, int64_t pad_left)
    : transforms_(transforms),
      input_(input),
      output_(output),
      pad_top_(pad_top),
      pad_left_(pad_left),
      down_(ceil_div(output.dims[1], transforms.side)),
      across_(ceil_div(output.dims[2], transforms.side)),
      zeros_(static_cast<size_t>(std::max(input.dims[3], output.dims[3]))) {}

PixelPlace WinogradTiles::place_of(int64_t tile) const {
  const int64_t side = transforms_.side;
  return {tile / across_ / down_, tile / across_ % down_ * side, tile % across_ * side};
}

void WinogradTiles::advance(PixelPlace& place) const {
  place.left += transforms_.side;
  if (place.left < output_.dims[2]) return;
  place = {place.image, place.top + transforms_.side, 0};
  if (place.top >= output_.dims[1]) place = {place.image + 1, 0, 0};
}

void WinogradTiles::transform(WinogradTransforms::Forward forward, int64_t side, const float* first,
                              const Images& images, PixelPlace corner, float* target,
                              int64_t stride) const {
  std::array<const float*, WinogradTransforms::kMaxPositions> pixels;
  point_at_pixels(first, images, corner, side, zeros_.data(), pixels.data());
  forward(pixels.data(), images.dims[3], target, stride);
}

void WinogradTiles::transform_inputs(const float* input, Range tiles, float* target,
                                     Strides strides) const {
  PixelPlace place = place_of(tiles.begin);
  for (int64_t i = 0; i < tiles.size(); ++i, advance(place)) {
    transform(transforms_.from_input, transforms_.side + 2, input, input_,
              {place.image, place.top - pad_top_, place.left - pad_left_},
              target + i * strides.tile, strides.position);
  }
}

void WinogradTiles::transform_output_gradients(const float* dy, Range tiles, float* target,
                                               Strides strides) const {
  PixelPlace place = place_of(tiles.begin);
  for (int64_t i = 0; i < tiles.size(); ++i, advance(place)) {
    transform(transforms_.from_output_gradient, transforms_.side, dy, output_, place,
              target + i * strides.tile, strides.position);
  }
}

WinogradCosts::WinogradCosts(int64_t side, const Dims& input, const Dims& output,
                             const Target& target) {
  // Per position and vector of channels; mostly the traffic with the second-level cache.
  constexpr double kTransformCycles = 4;
  const auto positions = static_cast<double>((side + 2) * (side + 2));
  const auto lanes = static_cast<double>(target.f32.dense.lanes);
  const auto tiles =
      static_cast<double>(output[0] * ceil_div(output[1], side) * ceil_div(output[2], side));
  const double weights = positions * static_cast<double>(input[3] * output[3]);
  // Fewer than four rows leave the multipliers waiting.
  products = std::max(tiles, 4.0) * weights / lanes / 2;
  tile_transforms =
      kTransformCycles * tiles * positions * static_cast<double>(input[3] + output[3]) / lanes;
  filter_transforms = kTransformCycles * weights / lanes;
  filter_bytes = weights * kFloatBytes;
}

int64_t choose_winograd_side(const ConvGeometry& op, const TensorDesc& x, const TensorDesc& y,
                             const Target& target, FunctionRef<double(int64_t side)> cycles) {
  // Less work than this, or a smaller gain, is not worth the larger rounding error.
  constexpr double kMinMultiplyAdds = 1 << 20;
  constexpr double kMinGain = 1.15;
  constexpr int64_t kMinChannels = 16;
  const Window& window = op.window;
  if (op.direct_only || x.dtype != DType::kF32 || op.groups != 1) return 0;
  if (!is_plain_3_taps(window.height) || !is_plain_3_taps(window.width)) return 0;
  if (std::min(x.dims[3], y.dims[3]) < kMinChannels) return 0;
  const double multiply_adds = taps_inside(window.height, x.dims[1], y.dims[1]) *
                               taps_inside(window.width, x.dims[2], y.dims[2]) *
                               static_cast<double>(x.dims[0] * x.dims[3] * y.dims[3]);
  if (multiply_adds < kMinMultiplyAdds) return 0;
  const int64_t side = cycles(4) < cycles(2) ? 4 : 2;
  const double direct_cycles = multiply_adds / static_cast<double>(target.f32.dense.lanes) / 2;
  return cycles(side) * kMinGain < direct_cycles ? side : 0;
}

}  // namespace weft::cpu::dense
