#include "src/ir/primitives/conv.h"

#include <algorithm>

namespace weft {
namespace {

// True if these [N,H,W,C] images are some adjacent channels of row-major ones.
bool is_channel_range(const TensorDesc& images) {
  int64_t pixel_stride = images.dims[3];
  for (int axis = 0; axis < 3; ++axis) {
    if (images.dims[axis] > 1) pixel_stride = images.strides[axis];
  }
  if (pixel_stride < images.dims[3]) return false;
  const Dims& dims = images.dims;
  const Dims strides = {dims[1] * dims[2] * pixel_stride, dims[2] * pixel_stride, pixel_stride, 1};
  return images.same_strides({images.dtype, dims, strides});
}

}  // namespace

Layout Conv::layout(const OperandSite& operand) const {
  if (operand.index != 0) return any_layout_if(operand.index == 1);
  return any_layout_if(operand.is_on_host &&
                       (is_channel_range(operand.desc) || converts_in_bands(operand.desc)));
}

bool Conv::writes_with_gaps(const TensorDesc& place, bool is_on_host) const {
  return is_on_host && !epilogue.has_residual && is_channel_range(place);
}

bool ConvBackpropInput::writes_with_gaps(const TensorDesc& place, bool is_on_host) const {
  return epilogue.has_bias && Conv{{}, epilogue}.writes_with_gaps(place, is_on_host);
}

bool Conv::converts_in_bands(const TensorDesc& x) const {
  constexpr int64_t kMinImageBytes = int64_t{32} << 20;
  if (x.bytes() / x.dims[0] < kMinImageBytes || x.is_row_major() || prologue) return false;
  // Every row of the output has to read a row of the image.
  const WindowAxis& down = window.height;
  return std::max(down.pad_before, down.pad_after) <= (down.size - 1) * down.dilation;
}

double ConvChain::flops(Descs inputs, const TensorDesc& /*output*/) const {
  double total = 0;
  size_t weights = 1;
  for (const Link& link : links) {
    const auto outputs = static_cast<double>(link.output.product());
    if (const auto* conv = std::get_if<Conv>(&link.op)) {
      total += 2 * outputs * static_cast<double>(inputs[weights].dims.product(0, 3));
      weights += conv->epilogue.end_input() - 1;
    } else {
      total += outputs * std::get<Pool>(link.op).window.taps();
    }
  }
  return total;
}

}  // namespace weft
