// One spatial axis is a 2-D problem of height 1. With three or more, a convolution is a sum over
// the taps of its first axis, each with that axis folded into the batch, and a pool is separable.
#include "src/ops/spatial.h"

#include <algorithm>

#include "src/ops/conv.h"
#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/movement.h"
#include "src/ops/pool.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

using Axes = std::span<const WindowAxis>;

void set_window(WindowOptions& options, Axes axes) {
  options.data_format = DataFormat::kNCHW;
  options.padding = Padding::kExplicit;
  options.pad_before = {axes[0].pad_before, axes[1].pad_before};
  options.pad_after = {axes[0].pad_after, axes[1].pad_after};
  options.strides = {axes[0].stride, axes[1].stride};
  options.dilations = {axes[0].dilation, axes[1].dilation};
}

ConvOptions conv_options(Axes axes, int64_t groups, bool direct_only) {
  ConvOptions options;
  set_window(options, axes);
  options.filter_format = FilterFormat::kOIHW;
  options.groups = groups;
  options.direct_only = direct_only;
  return options;
}

void check_spatial_rank(const char* op, const Shape& x, size_t axis_count) {
  if (axis_count >= 1 && static_cast<size_t>(x.size()) == axis_count + 2) return;
  invalid(op, ": a window of ", axis_count, " axes does not suit the input ", x);
}

void check_filter(const char* op, const Value& x, const Value& filter, Axes axes) {
  check_spatial_rank(op, x.dims(), axes.size());
  require_same_dtype(op, x, filter);
  require_rank(op, "filter", filter.dims(), x.rank());
  for (int i = 2; i < x.rank(); ++i) {
    if (axes[i - 2].size == filter.dim(i) && filter.dim(i) > 0) continue;
    invalid(op, ": the window size ", axes[i - 2].size, " does not suit axis ", i, " of filter ",
            filter.dims());
  }
}

// [N, C, D, rest...] to [N * D, C, rest...], and back.
Value depth_into_batch(Builder& b, const Value& x) {
  return merge_axes(b, move_axis(b, x, 2, 1), 0, 2);
}
Value depth_from_batch(Builder& b, const Value& x, int64_t batch, int64_t depth) {
  return move_axis(b, split_axis(b, x, 0, {batch, depth}), 1, 2);
}

// The last position that the windows of an axis read, plus one, on the padded axis.
int64_t reach_of(const WindowAxis& axis, int64_t outputs) {
  return (outputs - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1;
}

Value convolve(Builder& b, const Value& x, const Value& filter, const Value& bias, Axes axes,
               int64_t groups, bool direct_only) {
  if (axes.size() == 2) return conv2d(b, x, filter, bias, conv_options(axes, groups, direct_only));
  if (axes.size() == 1) {
    const WindowAxis plane[] = {{}, axes[0]};
    const Value y =
        convolve(b, unsqueeze(b, x, 2), unsqueeze(b, filter, 2), bias, plane, groups, direct_only);
    return squeeze(b, y, 2);
  }
  WindowAxis first = axes[0];
  const int64_t depth = resolve_window_axis("conv", x.dim(2), Padding::kExplicit, false, first);
  const Value padded = pad_axis(b, x, 2, first.pad_before, first.pad_after);
  Value sum;
  for (int64_t tap = 0; tap < first.size; ++tap) {
    const int64_t start = tap * first.dilation;
    const SliceRange planes{2, start, start + (depth - 1) * first.stride + 1, first.stride};
    const Value term =
        convolve(b, depth_into_batch(b, slice(b, padded, planes)), pick(b, filter, 2, tap),
                 tap == 0 ? bias : Value(), axes.subspan(1), groups, direct_only);
    sum = sum ? add(b, term, sum) : term;
  }
  return depth_from_batch(b, sum, x.dim(0), depth);
}

Value transpose_plane(Builder& b, const Value& x, const Value& filter, Axes axes, int64_t groups) {
  // The gradient of a convolution can end with up to stride - 1 zeros; any others are padded on.
  WindowAxis forward[] = {axes[0], axes[1]};
  Shape dims = {x.dim(0), checked_mul(filter.dim(1), groups, "conv_transpose"), 0, 0};
  Dims before = Dims::filled(4, 0);
  Dims after = before;
  for (const int i : {0, 1}) {
    const int64_t cut_after = std::max(axes[i].pad_after, 1 - axes[i].stride);
    forward[i].pad_before = std::max<int64_t>(axes[i].pad_before, 0);
    forward[i].pad_after = std::max<int64_t>(cut_after, 0);
    dims[i + 2] = transposed_extent(x.dim(i + 2), axes[i]) - forward[i].pad_before - cut_after;
    if (dims[i + 2] < 1) invalid("conv_transpose: the pads leave nothing of axis ", i + 2);
    before[i + 2] = forward[i].pad_before - axes[i].pad_before;
    after[i + 2] = cut_after - axes[i].pad_after;
  }
  const Value y = conv2d_backprop_input(b, x, filter, dims, conv_options(forward, groups, false));
  return pad(b, y, before, after, PadMode::kConstant);
}

Value transpose_convolve(Builder& b, const Value& x, const Value& filter, Axes axes,
                         int64_t groups) {
  if (axes.size() == 2) return transpose_plane(b, x, filter, axes, groups);
  if (axes.size() == 1) {
    const WindowAxis plane[] = {{}, axes[0]};
    const Value y = transpose_plane(b, unsqueeze(b, x, 2), unsqueeze(b, filter, 2), plane, groups);
    return squeeze(b, y, 2);
  }
  const WindowAxis& first = axes[0];
  const int64_t extent = transposed_extent(x.dim(2), first) - first.pad_before - first.pad_after;
  const Value planes = depth_into_batch(b, x);
  Value sum;
  for (int64_t tap = 0; tap < first.size; ++tap) {
    Value term = transpose_convolve(b, planes, pick(b, filter, 2, tap), axes.subspan(1), groups);
    term = depth_from_batch(b, term, x.dim(0), x.dim(2));
    term = merge_axes(b, pad_axis(b, unsqueeze(b, term, 3), 3, 0, first.stride - 1), 2, 4);
    const int64_t before = tap * first.dilation - first.pad_before;
    term = pad_axis(b, term, 2, before, extent - before - term.dim(2));
    sum = sum ? add(b, sum, term) : term;
  }
  return sum;
}

Value pool_axes(Builder& b, PoolKind kind, const Value& x, Axes axes, PoolOptions options) {
  if (axes.size() == 2) {
    set_window(options, axes);
    options.window = {axes[0].size, axes[1].size};
    return pool(b, kind, x, options);
  }
  if (axes.size() == 1) {
    const WindowAxis plane[] = {{}, axes[0]};
    return squeeze(b, pool_axes(b, kind, unsqueeze(b, x, 2), plane, options), 2);
  }
  const Value rest = pool_axes(b, kind, depth_into_batch(b, x), axes.subspan(1), options);
  const Value planes = depth_from_batch(b, rest, x.dim(0), x.dim(2));
  const WindowAxis column[] = {axes[0], {}};
  const Value y = pool_axes(b, kind, merge_axes(b, planes, 3, x.rank()), column, options);
  return split_axis(b, y, 3, planes.dims().slice(3, x.rank()));
}

// i64 [windows, taps]: the row-major position in the image of each tap, or -1 on padding.
Tensor tap_positions(Builder& b, const Dims& image, const Dims& outputs, Axes axes) {
  Dims sizes;
  for (const WindowAxis& axis : axes) sizes.push_back(axis.size);
  const auto count_of = [](const Dims& dims) {
    return TensorDesc::row_major(DType::kI64, dims, "window").count();
  };
  Tensor table = b.allocate_host(DType::kI64, {count_of(outputs), count_of(sizes)});
  Dims output = Dims::filled(image.size(), 0);
  Dims tap = output;
  for (int64_t& position : std::span(table.data<int64_t>(), static_cast<size_t>(table.count()))) {
    position = 0;
    for (int i = 0; i < image.size() && position >= 0; ++i) {
      const int64_t at =
          output[i] * axes[i].stride + tap[i] * axes[i].dilation - axes[i].pad_before;
      position = at >= 0 && at < image[i] ? position * image[i] + at : -1;
    }
    if (!next_index(tap, sizes)) next_index(output, outputs);
  }
  return table;
}

}  // namespace

Shape resolve_spatial(const char* op, const Shape& x, SpatialWindow& window) {
  check_spatial_rank(op, x, window.axes.size());
  if (window.padding == Padding::kSame || window.padding == Padding::kSameLower) {
    window.ceil_mode = false;
  }
  Shape outputs;
  for (int i = 2; i < x.size(); ++i) {
    outputs.push_back(
        resolve_window_axis(op, x[i], window.padding, window.ceil_mode, window.axes[i - 2]));
  }
  window.padding = Padding::kExplicit;
  return outputs;
}

Value conv_nd(Builder& b, const Value& x, const Value& filter, const Value& bias,
              SpatialWindow window, int64_t groups, bool direct_only) {
  check_filter("conv", x, filter, window.axes);
  resolve_spatial("conv", x.dims(), window);
  const Value y =
      convolve(b, widen(b, x), widen(b, filter), widen(b, bias), window.axes, groups, direct_only);
  return narrow(b, y, x.dtype());
}

Extent transposed_extent(Extent extent, const WindowAxis& axis) {
  const char* op = "conv_transpose";
  if (axis.stride < 1 || axis.dilation < 1 || extent < 1) {
    invalid(op, ": the extent ", extent, ", stride ", axis.stride, " and dilation ", axis.dilation,
            " must be at least 1");
  }
  const Extent last_start = checked_mul(extent - 1, axis.stride, op);
  const int64_t last_tap = checked_mul(axis.size - 1, axis.dilation, op);
  return checked_add(checked_add(last_start, last_tap, op), 1, op);
}

Value conv_transpose_nd(Builder& b, const Value& x, const Value& filter, Axes axes,
                        int64_t groups) {
  check_filter("conv_transpose", x, filter, axes);
  if (filter.dim(0) != x.dim(1)) {
    invalid("conv_transpose: filter ", filter.dims(), " has ", filter.dim(0),
            " input channels, but input ", x.dims(), " has ", x.dim(1));
  }
  for (int i = 2; i < x.rank(); ++i) {
    const WindowAxis& axis = axes[i - 2];
    const Extent largest =
        larger_of(transposed_extent(x.dim(i), axis), std::max(axis.pad_before, axis.pad_after));
    if (largest > INT32_MAX || std::min(axis.pad_before, axis.pad_after) < -INT32_MAX) {
      fail(Code::kLimit, "conv_transpose: axis ", i, " grows past the limit of ", INT32_MAX);
    }
  }
  return narrow(b, transpose_convolve(b, widen(b, x), widen(b, filter), axes, groups), x.dtype());
}

Value pool_nd(Builder& b, PoolKind kind, const Value& x, SpatialWindow window,
              bool count_include_pad) {
  resolve_spatial("pool", x.dims(), window);
  PoolOptions options;
  options.ceil_mode = window.ceil_mode;
  options.count_include_pad = count_include_pad;
  // f32 holds every 8-bit integer.
  const bool is_byte_max = kind == PoolKind::kMax && size_of(x.dtype()) == 1;
  const Value wide = is_byte_max ? cast(b, x, DType::kF32) : widen(b, x);
  return narrow(b, pool_axes(b, kind, wide, window.axes, options), x.dtype());
}

Value sum_pool_nd(Builder& b, const Value& x, SpatialWindow window) {
  const Shape outputs = resolve_spatial("pool", x.dims(), window);
  // With its zeros made real, every window is whole, and its sum is its mean times its size.
  Dims before = Dims::filled(x.rank(), 0);
  Dims after = before;
  double taps = 1;
  for (int i = 2; i < x.rank(); ++i) {
    WindowAxis& axis = window.axes[i - 2];
    before[i] = axis.pad_before;
    after[i] = reach_of(axis, outputs[i - 2]) - axis.pad_before - x.dim(i);
    axis.pad_before = axis.pad_after = 0;
    taps *= static_cast<double>(axis.size);
  }
  const Value padded = pad(b, widen(b, x), before, after, PadMode::kConstant);
  return narrow(b, mul(b, pool_axes(b, PoolKind::kAverage, padded, window.axes, {}), taps),
                x.dtype());
}

Value max_pool_positions(Builder& b, const Value& x, SpatialWindow window) {
  const Dims outputs = resolve_spatial("max_pool", x.dims(), window);
  Tensor table = tap_positions(b, x.dims().slice(2, x.rank()), outputs, window.axes);
  const int64_t windows = table.dims()[0];
  const int64_t taps = table.dims()[1];
  // A tap on padding stands in for the window's first real one, which wins ties anyway.
  for (int64_t i = 0; i < windows; ++i) {
    const std::span row(table.data<int64_t>() + i * taps, static_cast<size_t>(taps));
    const auto first = std::ranges::find_if(row, [](int64_t position) { return position >= 0; });
    if (first == row.end()) invalid("max_pool: window ", i, " has no tap inside ", x.dims());
    std::ranges::replace(row, int64_t{-1}, *first);
  }
  const Value places = b.constant(std::move(table));
  const Value candidates = gather(b, merge_axes(b, x, 2, x.rank()), places, 2);
  const Value best = arg_reduce(b, candidates, 3, true, false);
  const Value entry = add(b, best, mul(b, iota(b, windows), static_cast<double>(taps)));
  return split_axis(b, gather(b, merge_axes(b, places, 0, 2), entry, 0), 2, outputs);
}

Value col2im(Builder& b, const Value& columns, const Dims& image, SpatialWindow window) {
  require_rank("col2im", "columns", columns.dims(), 3);
  Dims planes = image;
  planes.insert(0, 1);
  planes.insert(0, 1);
  const int64_t pixels = TensorDesc::row_major(columns.dtype(), image, "col2im").count();
  const Dims outputs = resolve_spatial("col2im", planes, window);
  const Value places = b.constant(tap_positions(b, image, outputs, window.axes));
  const int64_t taps = places.dim(1);
  if (columns.dim(1) % taps != 0 || columns.dim(2) != places.dim(0)) {
    invalid("col2im: ", columns.dims(), " does not hold ", places.dim(0), " windows of ", taps,
            " taps");
  }
  const int64_t channels = columns.dim(1) / taps;
  // Taps on padding have the position -1, which is one spare pixel at the end.
  const Value zeros = full(b, columns.dtype(), {columns.dim(0), channels, pixels + 1}, 0);
  const Value sums = scatter(b, zeros, transpose(b, places, {1, 0}),
                             split_axis(b, columns, 1, {channels, taps}), 2, ScatterOp::kAdd);
  return split_axis(b, take(b, sums, 2, 0, pixels), 2, image);
}

}  // namespace weft::ops
