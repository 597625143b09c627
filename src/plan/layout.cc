#include "src/plan/layout.h"

#include <algorithm>

namespace weft {
namespace {

// Walks both shapes from the last axis. Each new axis takes its extent out of a run of old axes
// that are contiguous with each other.
std::optional<View> reshape_view(const TensorDesc& input, const Dims& dims) {
  View view{{input.dtype, dims, dims}};
  int source_axis = input.rank();
  int64_t run_extent = 1;
  int64_t run_stride = 1;
  for (int axis = dims.size() - 1; axis >= 0; --axis) {
    while (run_extent % dims[axis] != 0) {
      --source_axis;
      if (input.dims[source_axis] == 1) continue;
      if (run_extent == 1) run_stride = input.strides[source_axis];
      if (input.strides[source_axis] != run_stride * run_extent) return std::nullopt;
      run_extent *= input.dims[source_axis];
    }
    view.desc.strides[axis] = run_stride;
    run_stride *= dims[axis];
    run_extent /= dims[axis];
  }
  return view;
}

View slice_view(const Slice& slice, const TensorDesc& input, const Dims& dims) {
  View view{{input.dtype, dims, dims}, input.offset_of(slice.starts) * size_of(input.dtype)};
  for (int axis = 0; axis < dims.size(); ++axis) {
    view.desc.strides[axis] = input.strides[axis] * slice.steps[axis];
  }
  return view;
}

// The order of the input that stores the most elements.
Dims dominant_order(std::span<const TensorDesc> inputs) {
  const auto stored_count = [](const TensorDesc& desc) {
    int64_t count = 1;
    for (int axis = 0; axis < desc.rank(); ++axis) {
      if (desc.strides[axis] != 0) count *= desc.dims[axis];
    }
    return count;
  };
  return std::ranges::max_element(inputs, {}, stored_count)->order();
}

// The input's own order if `axes` are adjacent in it; otherwise they go last.
Dims order_along(const TensorDesc& input, AxisMask axes) {
  const Dims order = input.order();
  int runs = 0;
  bool inside = false;
  for (const int64_t axis : order) {
    if (input.dims[axis] == 1) continue;
    if (has_axis(axes, axis) && !inside) ++runs;
    inside = has_axis(axes, axis);
  }
  if (runs <= 1) return order;
  Dims grouped;
  for (const bool masked : {false, true}) {
    for (const int64_t axis : order) {
      if (has_axis(axes, axis) == masked) grouped.push_back(axis);
    }
  }
  return grouped;
}

// Puts the columns right after the rows. Moving an axis of extent 1 costs no conversion.
Dims resize_order(const TensorDesc& input, int rows) {
  Dims order = input.order();
  const auto position = [&](int axis) {
    return static_cast<int>(std::ranges::find(order, axis) - order.begin());
  };
  if (input.dims[rows] == 1) {
    order.erase(position(rows));
    order.insert(position(rows + 1), rows);
  } else {
    order.erase(position(rows + 1));
    order.insert(position(rows) + 1, rows + 1);
  }
  return order;
}

// The heads stay interleaved as in the queries, so that merging them again moves nothing.
Dims attention_order(const TensorDesc& queries) {
  Dims order = queries.order();
  const int last = queries.rank() - 1;
  order.erase(static_cast<int>(std::ranges::find(order, last) - order.begin()));
  order.push_back(last);
  return order;
}

// The axes that a reduction, softmax or the like works along; none for other primitives.
AxisMask working_axes(const Primitive& op) {
  if (const auto* reduce = std::get_if<Reduce>(&op)) return reduce->axes;
  if (const auto* arg = std::get_if<ArgReduce>(&op)) return axis_bit(arg->axis);
  if (const auto* softmax = std::get_if<Softmax>(&op)) return axis_bit(softmax->axis);
  if (const auto* scan = std::get_if<Scan>(&op)) return axis_bit(scan->axis);
  if (const auto* top = std::get_if<TopK>(&op)) return axis_bit(top->axis);
  return 0;
}

bool takes_any_strides(const Primitive& op) {
  return std::holds_alternative<Elementwise>(op) || is_movement(op);
}

bool is_host_conv(const Device& device, const Primitive& op) {
  return device.is_host() && std::holds_alternative<Conv>(op);
}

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

std::optional<View> apply_view(const Primitive& op, const TensorDesc& input, const Dims& dims) {
  if (const auto* transpose = std::get_if<Transpose>(&op)) {
    return View{input.permuted(transpose->permutation)};
  }
  if (const auto* slice = std::get_if<Slice>(&op)) return slice_view(*slice, input, dims);
  if (std::holds_alternative<Reshape>(op)) return reshape_view(input, dims);
  View view{input};
  broadcast_in_place(view.desc, dims);
  return view;
}

Dims choose_order(const Primitive& op, std::span<const TensorDesc> inputs, int rank) {
  if (std::holds_alternative<Elementwise>(op) || std::holds_alternative<Concat>(op)) {
    return dominant_order(inputs);
  }
  if (is_movement(op)) return inputs[0].order();
  if (std::holds_alternative<Attention>(op)) return attention_order(inputs[0]);
  if (const auto* resize = std::get_if<Resize>(&op)) return resize_order(inputs[0], resize->axis);
  const AxisMask axes = working_axes(op);
  return axes != 0 ? order_along(inputs[0], axes) : Dims::iota(rank);
}

std::optional<TensorDesc> required_layout(const Device& device, const Primitive& op, size_t index,
                                          const TensorDesc& input, const Dims& order) {
  if (takes_any_strides(op)) return std::nullopt;
  if (std::holds_alternative<Attention>(op) && (index > 0 || input.strides.back() == 1)) {
    return std::nullopt;
  }
  if (is_host_conv(device, op) && index == 0 &&
      (is_channel_range(input) || converts_in_bands(op, input))) {
    return std::nullopt;
  }
  const bool is_matmul = std::holds_alternative<MatMul>(op);
  const bool has_weights = is_matmul || std::holds_alternative<Conv>(op) ||
                           std::holds_alternative<ConvBackpropInput>(op) ||
                           std::holds_alternative<QuantizedConv>(op);
  if (has_weights && index == 1) return std::nullopt;
  if (is_matmul && index == 0 && input.strides.back() == 1) return std::nullopt;

  const bool follows_order = working_axes(op) != 0 || std::holds_alternative<Resize>(op);
  const TensorDesc wanted = follows_order ? input.dense(order) : input.dense();
  return input.same_strides(wanted) ? std::nullopt : std::optional(wanted);
}

bool writes_with_gaps(const Device& device, const Primitive& op, const TensorDesc& place) {
  return is_host_conv(device, op) && !std::get<Conv>(op).epilogue.has_residual &&
         is_channel_range(place);
}

void broadcast_in_place(TensorDesc& desc, const Dims& dims) {
  for (int axis = 0; axis < dims.size(); ++axis) {
    if (desc.dims[axis] == dims[axis]) continue;
    desc.dims[axis] = dims[axis];
    desc.strides[axis] = 0;
  }
}

}  // namespace weft
