#include "src/ops/window.h"

#include <algorithm>

#include "src/ops/views.h"

namespace weft::ops {
namespace {

// Positions along a padded axis fit the 32-bit integers of a device.
constexpr int64_t kMaxPaddedExtent = INT32_MAX;

void check_window_axis(const char* op, Padding padding, const WindowAxis& axis) {
  if (axis.size < 1) invalid(op, ": the window size ", axis.size, " is below 1");
  if (axis.stride < 1) invalid(op, ": the stride ", axis.stride, " is below 1");
  if (axis.dilation < 1) invalid(op, ": the dilation ", axis.dilation, " is below 1");
  if (axis.pad_before < 0 || axis.pad_after < 0) {
    invalid(op, ": pads (", axis.pad_before, ", ", axis.pad_after, ") are negative");
  }
  if (padding != Padding::kExplicit && (axis.pad_before != 0 || axis.pad_after != 0)) {
    invalid(op, ": pads (", axis.pad_before, ", ", axis.pad_after,
            ") are given, but the padding is not explicit");
  }
}

}  // namespace

Extent resolve_window_axis(const char* op, Extent extent, Padding padding, bool ceil_mode,
                           WindowAxis& axis) {
  check_window_axis(op, padding, axis);
  const int64_t span = checked_add(checked_mul(axis.size - 1, axis.dilation, op), 1, op);
  const int64_t stride = axis.stride;
  const bool same = padding == Padding::kSame || padding == Padding::kSameLower;
  if (same) {
    if (extent == 0) return 0;
    const Extent last_start = (ceil_div(extent, axis.stride) - 1) * axis.stride;
    const Extent total = larger_of(0, span - (extent - last_start));
    axis.pad_before = padding == Padding::kSame ? total / 2 : total - total / 2;
    axis.pad_after = total - axis.pad_before;
  }
  const Extent padded = checked_add(checked_add(extent, axis.pad_before, op), axis.pad_after, op);
  // Rounding up, a lone window may hang over the end by less than a stride.
  const bool hangs_over = ceil_mode && span > padded && span - padded < axis.stride && padded > 0;
  if (span > padded && !hangs_over) {
    invalid(op, ": a window that spans ", span, " does not fit the extent ", extent, " with pads (",
            axis.pad_before, ", ", axis.pad_after, ")");
  }
  if (padded > kMaxPaddedExtent) {
    fail(Code::kLimit, op, ": the padded extent ", padded, " is above the limit of ",
         kMaxPaddedExtent);
  }
  // None of these changes a result, and they keep the kernels' arithmetic small.
  if (hangs_over) {
    axis.size = ceil_div(padded, axis.dilation);
    axis.stride = padded;
  }
  axis.stride = smaller_of(axis.stride, padded);
  if (axis.size == 1) axis.dilation = 1;

  if (hangs_over) return 1;
  if (same) return ceil_div(extent, stride);
  if (!ceil_mode) return (padded - span) / axis.stride + 1;
  const Extent last = ceil_div(padded - span, axis.stride);
  return last + is_less(last * axis.stride, extent + axis.pad_before);
}

ResolvedWindow resolve_window(const char* op, const Shape& nhwc, std::array<int64_t, 2> size,
                              const WindowOptions& options, bool ceil_mode) {
  ResolvedWindow resolved{{}, nhwc};
  for (const int i : {0, 1}) {
    WindowAxis& axis = i == 0 ? resolved.window.height : resolved.window.width;
    axis = {size[i], options.strides[i], options.dilations[i], options.pad_before[i],
            options.pad_after[i]};
    resolved.output[i + 1] = resolve_window_axis(op, nhwc[i + 1], options.padding, ceil_mode, axis);
  }
  return resolved;
}

Shape to_nhwc(const char* op, const char* argument, const Shape& dims, DataFormat format) {
  require_rank(op, argument, dims, 4);
  return format == DataFormat::kNHWC ? dims : dims.permuted({0, 2, 3, 1});
}

Value to_nhwc(Builder& b, const char* op, const char* argument, const Value& x, DataFormat format) {
  require_rank(op, argument, x.dims(), 4);
  return format == DataFormat::kNHWC ? x : transpose(b, x, {0, 2, 3, 1});
}

Shape from_nhwc(const Shape& nhwc, DataFormat format) {
  return format == DataFormat::kNHWC ? nhwc : nhwc.permuted({0, 3, 1, 2});
}

Value from_nhwc(Builder& b, const Value& x, DataFormat format) {
  return format == DataFormat::kNHWC ? x : transpose(b, x, {0, 3, 1, 2});
}

Shape gradient_input_shape(const char* op, const Shape& input_shape, const Value& dy,
                           DataFormat format) {
  require_rank(op, "dy", dy.dims(), 4);
  require_rank(op, "input_shape", input_shape, 4);
  Shape dims = input_shape;
  if (dims[0] == kKeepDim) dims[0] = dy.dim(0);
  check_shape(dims, op);
  return to_nhwc(op, "input_shape", dims, format);
}

}  // namespace weft::ops
