// What the Winograd kernels share: the walk over tiles, and the cost rule.
#include <algorithm>
#include <array>
#include <bit>

#include "src/cpu/conv/winograd.h"

namespace weft::cpu::dense {
namespace {

bool fits_window(const WinogradTransforms& transforms, const Window& window) {
  int64_t axes = 0;
  for (const WindowAxis& axis : {window.height, window.width}) {
    if (axis.stride != 1) return false;
    if (axis.size == 1) continue;
    if (axis.size != transforms.taps || axis.dilation != 1) return false;
    ++axes;
  }
  return axes == transforms.axes;
}

double taps_inside(const WindowAxis& axis, int64_t x_extent, int64_t y_extent) {
  int64_t taps = 0;
  for (const Span& span : forward_spans(axis, x_extent, y_extent)) taps += span.count * span.taps;
  return static_cast<double>(taps);
}

}  // namespace

WinogradTiles::WinogradTiles(const WinogradTransforms& transforms, const Window& window,
                             const TensorDesc& input, const TensorDesc& output)
    : transforms_(transforms),
      input_(input),
      output_(output),
      window_(window),
      size_{tile_extent(transforms, window.height), tile_extent(transforms, window.width)},
      patch_{size_.rows + window.height.size - 1, size_.columns + window.width.size - 1},
      down_(ceil_div(output.dims[1], size_.rows)),
      across_(ceil_div(output.dims[2], size_.columns)),
      zeros_(static_cast<size_t>(std::max(input.dims[3], output.dims[3]))) {
  for (int64_t row = 0; row < patch_.rows; ++row) {
    for (int64_t column = 0; column < patch_.columns; ++column) {
      reaches_.push_back({static_cast<uint32_t>(reaches_.size()),
                          outputs_in({row + 1 - window.height.size, row + 1},
                                     {column + 1 - window.width.size, column + 1})});
    }
  }
  std::ranges::sort(reaches_, {}, [](const Reach& reach) { return -std::popcount(reach.outputs); });
}

uint32_t WinogradTiles::outputs_in(Range rows, Range columns) const {
  const auto bits_below = [&](int64_t column) {
    return (1U << std::clamp<int64_t>(column, 0, size_.columns)) - 1;
  };
  uint32_t outputs = 0;
  for (int64_t row = std::max<int64_t>(rows.begin, 0); row < std::min(rows.end, size_.rows);
       ++row) {
    outputs |= (bits_below(columns.end) - bits_below(columns.begin)) << (row * size_.columns);
  }
  return outputs;
}

// A few pixels in the middle usually settle it.
bool WinogradTiles::is_even(const float* const* pixels, int64_t channels, PatchSize outputs) const {
  const int32_t largest = transforms_.largest_bits(pixels, std::ssize(reaches_), channels);
  uint32_t lacking = outputs_in({0, outputs.rows}, {0, outputs.columns});
  for (const Reach& reach : reaches_) {
    if ((reach.outputs & lacking) == 0) continue;
    if (is_near_largest(transforms_.largest_bits(pixels + reach.pixel, 1, channels), largest)) {
      lacking &= ~reach.outputs;
    }
    if (lacking == 0) return true;
  }
  return false;
}

PixelPlace WinogradTiles::place_of(int64_t tile) const {
  return {tile / across_ / down_, tile / across_ % down_ * size_.rows,
          tile % across_ * size_.columns};
}

void WinogradTiles::advance(PixelPlace& place) const {
  place.left += size_.columns;
  if (place.left < output_.dims[2]) return;
  place = {place.image, place.top + size_.rows, 0};
  if (place.top >= output_.dims[1]) place = {place.image + 1, 0, 0};
}

PatchSize WinogradTiles::size_at(const PixelPlace& place) const {
  return {std::min(size_.rows, output_.dims[1] - place.top),
          std::min(size_.columns, output_.dims[2] - place.left)};
}

void WinogradTiles::point_at_patch(const float* input, const PixelPlace& place,
                                   const float** pixels) const {
  const PixelPlace corner{place.image, place.top - window_.height.pad_before,
                          place.left - window_.width.pad_before};
  point_at_pixels(input, input_, corner, patch_, zeros_.data(), pixels);
}

void WinogradTiles::transform_inputs(const float* input, Range tiles,
                                     const TransformedTiles& target, bool* is_uneven) const {
  std::array<const float*, WinogradTransforms::kMaxPositions> pixels;
  PixelPlace place = place_of(tiles.begin);
  for (int64_t i = 0; i < tiles.size(); ++i, advance(place)) {
    point_at_patch(input + target.channels.begin, place, pixels.data());
    is_uneven[i] = !is_even(pixels.data(), target.channels.size(), size_at(place));
    if (is_uneven[i]) pixels.fill(zeros_.data());
    transforms_.from_input(pixels.data(), target.channels.size(),
                           target.first + i * target.tile_stride, target.position_stride);
  }
}

void WinogradTiles::transform_output_gradients(const float* dy, Range tiles,
                                               const TransformedTiles& target) const {
  std::array<const float*, WinogradTransforms::kMaxPositions> pixels;
  PixelPlace place = place_of(tiles.begin);
  for (int64_t i = 0; i < tiles.size(); ++i, advance(place)) {
    point_at_pixels(dy + target.channels.begin, output_, place, size_, zeros_.data(),
                    pixels.data());
    transforms_.from_output_gradient(pixels.data(), target.channels.size(),
                                     target.first + i * target.tile_stride, target.position_stride);
  }
}

WinogradCosts::WinogradCosts(const WinogradTransforms& transforms, const Window& window,
                             const Dims& input, const Dims& output, const Target& target) {
  // Per position and vector of channels; mostly the traffic with the second-level cache.
  constexpr double kTransformCycles = 4;
  const auto positions = static_cast<double>(transforms.positions());
  const double lanes = target.lanes_at_once();
  const auto tiles =
      static_cast<double>(output[0] * ceil_div(output[1], tile_extent(transforms, window.height)) *
                          ceil_div(output[2], tile_extent(transforms, window.width)));
  const double weights = positions * static_cast<double>(input[3] * output[3]);
  // Fewer than four rows leave the multipliers waiting.
  products = std::max(tiles, 4.0) * weights / lanes / 2;
  tile_transforms =
      kTransformCycles * tiles * positions * static_cast<double>(input[3] + output[3]) / lanes;
  filter_transforms = kTransformCycles * weights / lanes;
  filter_bytes = weights * kFloatBytes;
}

const WinogradTransforms* choose_winograd(const ConvGeometry& op, const TensorDesc& x,
                                          const TensorDesc& y, const Target& target,
                                          FunctionRef<double(const WinogradTransforms&)> cycles) {
  // Less work than this, or a smaller gain, is not worth the larger rounding error.
  constexpr double kMinMultiplyAdds = 1 << 20;
  constexpr double kMinGain = 1.15;
  constexpr int64_t kMinChannels = 16;
  const Window& window = op.window;
  if (op.direct_only || x.dtype != DType::kF32 || op.groups != 1) return nullptr;
  if (std::min(x.dims[3], y.dims[3]) < kMinChannels) return nullptr;
  const WinogradTransforms* best = nullptr;
  for (const WinogradTransforms& candidate : winograd_transforms(target.machine.simd)) {
    if (!fits_window(candidate, window)) continue;
    if (best == nullptr || cycles(candidate) < cycles(*best)) best = &candidate;
  }
  if (best == nullptr) return nullptr;
  const double multiply_adds = taps_inside(window.height, x.dims[1], y.dims[1]) *
                               taps_inside(window.width, x.dims[2], y.dims[2]) *
                               static_cast<double>(x.dims[0] * x.dims[3] * y.dims[3]);
  if (multiply_adds < kMinMultiplyAdds) return nullptr;
  const double direct_cycles = multiply_adds / target.lanes_at_once() / 2;
  return cycles(*best) * kMinGain < direct_cycles ? best : nullptr;
}

}  // namespace weft::cpu::dense
