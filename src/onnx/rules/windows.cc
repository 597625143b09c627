// Convolutions and pools.
#include <algorithm>

#include "src/onnx/import/rules.h"
#include "src/onnx/rules/window_attributes.h"
#include "src/ops/elementwise.h"
#include "src/ops/indexing.h"
#include "src/ops/rearrange.h"
#include "src/ops/reduce.h"
#include "src/ops/sample.h"
#include "src/ops/views.h"

namespace weft::onnx {
namespace {

using namespace ops;
using enum ElementOp;

ReplayFn conv_rule(Node& node) {
  const WindowAttributes attributes(node);
  return [attributes, groups = node.positive("group", 1)](Builder& b, Inputs in, Outputs out) {
    require_dtype("conv", "X", in[0], DTypeSet::kFloats);
    out[0] = conv_nd(b, in[0], in[1], in[2], attributes.filter_window(in[1]), groups);
  };
}

// Turns the ways in which ONNX sizes one axis of a transposed convolution into two pads.
void resolve_transposed_axis(WindowAxis& axis, int64_t extent, Padding padding, int64_t extra,
                             std::optional<int64_t> wanted) {
  const char* op = "conv_transpose";
  if (!wanted && (padding == Padding::kSame || padding == Padding::kSameLower)) {
    wanted = checked_mul(extent, axis.stride, op);
  }
  if (!wanted) {
    axis.pad_after -= extra;
    return;
  }
  const int64_t full = transposed_extent(extent, axis);
  const int64_t total = std::max<int64_t>(checked_add(full, extra, op) - *wanted, 0);
  axis.pad_before = padding == Padding::kSame ? total / 2 : total - total / 2;
  axis.pad_after = full - axis.pad_before - *wanted;
}

ReplayFn conv_transpose_rule(Node& node) {
  const WindowAttributes attributes(node);
  const int64_t groups = node.positive("group", 1);
  const Dims extras = to_shape(node.ints("output_padding"), "output_padding");
  const Dims shape = to_shape(node.ints("output_shape"), "output_shape");
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value& x = in[0];
    SpatialWindow window = attributes.filter_window(in[1]);
    require_rank("conv_transpose", "X", x.dims(), in[1].rank());
    const int count = x.rank() - 2;
    // Some exporters put the batch and the channels into output_shape too.
    if ((!extras.empty() && extras.size() != count) ||
        (!shape.empty() && shape.size() != count && shape.size() != x.rank())) {
      invalid("output_padding ", extras, " and output_shape ", shape, " do not suit ", x.dims());
    }
    for (int i = 0; i < count; ++i) {
      resolve_transposed_axis(
          window.axes[i], x.dim(i + 2), window.padding, extras.empty() ? 0 : extras[i],
          shape.empty() ? std::nullopt : std::optional(shape[shape.size() - count + i]));
    }
    Value y = conv_transpose_nd(b, widen(b, x), widen(b, in[1]), window.axes, groups);
    if (in[2]) {
      require_shape("conv_transpose", "B", in[2], {y.dim(1)});
      y = add(b, y, along_axis(b, widen(b, in[2]), 1, y.rank()));
    }
    out[0] = narrow(b, y, x.dtype());
  };
}

// [taps * outputs]: where each tap of each window lies on one axis, before it is displaced.
Value regular_places(Builder& b, DType dtype, const WindowAxis& axis, int index, const Dims& sizes,
                     const Dims& outputs) {
  const int64_t windows = outputs.product();
  return tabulate(b, dtype, {sizes.product() * windows}, [&](int64_t position) {
    const auto coordinate = [&](const Dims& dims, int64_t flat) {
      return flat / dims.product(index + 1, dims.size()) % dims[index];
    };
    return static_cast<double>(coordinate(outputs, position % windows) * axis.stride +
                               coordinate(sizes, position / windows) * axis.dilation -
                               axis.pad_before);
  });
}

// Samples every tap, and then mixes them with a convolution of size 1.
ReplayFn deform_conv_rule(Node& node) {
  const WindowAttributes attributes(node);
  const int64_t groups = node.positive("group", 1);
  const int64_t fields = node.positive("offset_group", 1);
  return [=](Builder& b, Inputs in, Outputs out) {
    const char* op = "deform_conv";
    const Value x = widen(b, in[0]);
    SpatialWindow window = attributes.filter_window(in[1]);
    const Dims outputs = resolve_spatial(op, x.dims(), window);
    const Dims sizes = in[1].dims().slice(2, x.rank());
    if (x.count() == 0 || x.dim(1) % fields != 0) {
      invalid(fields, " offset groups do not divide the channels of ", x.dims());
    }
    const int64_t images = x.dim(0) * fields;
    Dims dims = outputs;
    dims.insert(0, checked_mul(checked_mul(fields, sizes.product(), op), sizes.size(), op));
    dims.insert(0, x.dim(0));
    require_shape(op, "offset", in[2], dims);
    const Value offsets =
        reshape(b, widen(b, in[2]), {images, sizes.product(), sizes.size(), outputs.product()});
    std::vector<Value> places;
    for (int i = 0; i < sizes.size(); ++i) {
      places.push_back(add(b, merge_axes(b, pick(b, offsets, 2, i), 1, 3),
                           regular_places(b, x.dtype(), window.axes[i], i, sizes, outputs)));
    }
    const Value planes = merge_axes(b, split_axis(b, x, 1, {fields, x.dim(1) / fields}), 0, 2);
    Value taps = sample_pixels(b, planes, places, {});
    if (in[4]) taps = mul(b, taps, reshape(b, widen(b, in[4]), {images, taps.dim(1), 1}));
    const Value columns =
        reshape(b, transpose(b, taps, {0, 2, 1}), {x.dim(0), kInferDim, outputs.product()});
    const Value filter = unsqueeze(b, merge_axes(b, widen(b, in[1]), 1, x.rank()), 2);
    const Value y = conv_nd(b, columns, filter, widen(b, in[3]), {{WindowAxis()}}, groups);
    out[0] = narrow(b, split_axis(b, y, 2, outputs), in[0].dtype());
  };
}

ReplayFn causal_conv_rule(Node& node) {
  const int64_t dilation = node.positive("dilation", 1);
  const bool activates = node.choice("activation", {"none", "silu", "swish"}) != 0;
  return [=](Builder& b, Inputs in, Outputs out) {
    const char* op = "causal_conv";
    const Value& x = in[0];
    require_rank(op, "the input", x.dims(), 3);
    require_rank(op, "the weight", in[1].dims(), 3);
    const int64_t history = checked_mul(in[1].dim(2) - 1, dilation, op);
    const Shape state = {x.dim(0), x.dim(1), history};
    if (in[3]) require_shape(op, "past_state", in[3], state);
    const Value padded = join(b, {in[3] ? in[3] : full(b, x.dtype(), state, 0), x}, 2);
    out[0] = x;
    out[1] = take(b, padded, 2, x.dim(2), history);
    if (x.count() == 0) return;
    const Value y = conv_nd(b, widen(b, padded), widen(b, in[1]), widen(b, in[2]),
                            {{WindowAxis{in[1].dim(2), 1, dilation}}}, x.dim(1));
    out[0] = narrow(b, activates ? unary(b, kSilu, y) : y, x.dtype());
  };
}

SpatialWindow pool_window(Node& node) {
  SpatialWindow window = WindowAttributes(node).own_window();
  window.ceil_mode = node.flag("ceil_mode") && window.padding == Padding::kExplicit;
  return window;
}

// ONNX's reference counts a dilated window's taps past the padding, and runtimes do not.
void refuse_unsettled_divisor(const Dims& x, SpatialWindow window) {
  const Dims outputs = resolve_spatial("pool", x, window);
  for (int i = 0; i < outputs.size(); ++i) {
    const WindowAxis& axis = window.axes[i];
    const int64_t last_tap = (outputs[i] - 1) * axis.stride + (axis.size - 1) * axis.dilation;
    if (axis.dilation == 1 || last_tap < axis.pad_before + x[i + 2] + axis.pad_after) continue;
    fail(Code::kUnsupported,
         "with ceil_mode and count_include_pad, a dilated window passes the end of ", x,
         ", and implementations disagree on its divisor");
  }
}

ReplayFn average_pool_rule(Node& node) {
  const SpatialWindow window = pool_window(node);
  return
      [window, counts_pads = node.flag("count_include_pad")](Builder& b, Inputs in, Outputs out) {
        if (counts_pads && window.ceil_mode) refuse_unsettled_divisor(in[0].dims(), window);
        out[0] = pool_nd(b, PoolKind::kAverage, in[0], window, counts_pads);
      };
}

// Positions in the flattened x; with `column_major`, each image's spatial axes count in reverse.
Value max_pool_indices(Builder& b, const Value& x, const SpatialWindow& window, bool column_major) {
  Value places = max_pool_positions(b, x, window);
  const int64_t pixels = x.dims().product(2, x.rank());
  if (column_major) {
    Dims reversal = Dims::iota(x.rank() - 2);
    std::ranges::reverse(reversal);
    const Dims reversed = x.dims().slice(2, x.rank()).permuted(reversal);
    const Value table = transpose(b, reshape(b, iota(b, pixels), reversed), reversal);
    places = gather(b, reshape(b, table, {pixels}), places, 0);
  }
  Dims planes = Dims::filled(x.rank(), 1);
  planes[0] = x.dim(0);
  planes[1] = x.dim(1);
  const Value starts = mul(b, iota(b, planes.product()), static_cast<double>(pixels));
  return add(b, places, reshape(b, starts, planes));
}

ReplayFn max_pool_rule(Node& node) {
  const SpatialWindow window = pool_window(node);
  const bool column_major = node.flag("storage_order");
  const bool wants_indices = node.wants_output(1);
  return [=](Builder& b, Inputs in, Outputs out) {
    out[0] = pool_nd(b, PoolKind::kMax, in[0], window, false);
    if (wants_indices) out[1] = max_pool_indices(b, in[0], window, column_major);
  };
}

ReplayFn max_unpool_rule(Node& node) {
  return [window = WindowAttributes(node).own_window()](Builder& b, Inputs in, Outputs out) {
    const Value& x = in[0];
    require_rank("max_unpool", "X", x.dims(), static_cast<int>(window.axes.size()) + 2);
    require_shape("max_unpool", "I", in[1], x.dims());
    Dims dims = x.dims();
    for (int i = 2; i < x.rank(); ++i) {
      const WindowAxis& axis = window.axes[i - 2];
      dims[i] = transposed_extent(x.dim(i), axis) -
                checked_add(axis.pad_before, axis.pad_after, "max_unpool");
    }
    if (in[2]) dims = to_shape(host_ints(b, in[2], "output_shape"), "output_shape");
    const int64_t count = TensorDesc::row_major(x.dtype(), dims, "max_unpool").count();
    const Value zeros = full(b, x.dtype(), {count}, 0);
    out[0] = reshape(b, scatter(b, zeros, in[1], x, 0, ScatterOp::kReplace), dims);
  };
}

AxisMask spatial_axes(const Value& x) {
  if (x.rank() < 2) invalid("the input ", x.dims(), " has no channel axis");
  return axis_bit(x.rank()) - axis_bit(2);
}

template <ReduceOp op>
ReplayFn global_pool_rule(Node&) {
  return [](Builder& b, Inputs in, Outputs out) {
    out[0] = reduce(b, op, in[0], spatial_axes(in[0]), true);
  };
}

// Without a window, the pool is global.
ReplayFn replay_lp_pool(Node& node, const std::optional<SpatialWindow>& window) {
  const double p =
      node.opset() < 2 ? node.real("p", 2) : static_cast<double>(node.positive("p", 2));
  return [=](Builder& b, Inputs in, Outputs out) {
    const Value powers = binary(b, kPow, unary(b, kAbs, widen(b, in[0])), p);
    const Value sums = window ? sum_pool_nd(b, powers, *window)
                              : reduce(b, ReduceOp::kSum, powers, spatial_axes(powers), true);
    out[0] = narrow(b, binary(b, kPow, sums, 1 / p), in[0].dtype());
  };
}

ReplayFn lp_pool_rule(Node& node) { return replay_lp_pool(node, pool_window(node)); }
ReplayFn global_lp_pool_rule(Node& node) { return replay_lp_pool(node, std::nullopt); }

ReplayFn col2im_rule(Node& node) {
  return [attributes = WindowAttributes(node)](Builder& b, Inputs in, Outputs out) {
    const Dims image = to_shape(host_ints(b, in[1], "image_shape"), "image_shape");
    const Dims block = to_shape(host_ints(b, in[2], "block_shape"), "block_shape");
    out[0] = col2im(b, in[0], image, attributes.window(block));
  };
}

}  // namespace

RuleFamily window_rules() {
  static constexpr Rule kRules[] = {
      {"AveragePool", 1, 1, 1, 1, average_pool_rule,
       "With `count_include_pad`, no dilated window may pass the padding."},
      {"CausalConvWithState", 27, 2, 4, 2, causal_conv_rule},
      {"Col2Im", 18, 3, 3, 1, col2im_rule},
      {"Conv", 1, 2, 3, 1, conv_rule},
      {"ConvTranspose", 1, 2, 3, 1, conv_transpose_rule},
      {"DeformConv", 19, 3, 5, 1, deform_conv_rule},
      {"GlobalAveragePool", 1, 1, 1, 1, global_pool_rule<ReduceOp::kMean>},
      {"GlobalLpPool", 1, 1, 1, 1, global_lp_pool_rule},
      {"GlobalMaxPool", 1, 1, 1, 1, global_pool_rule<ReduceOp::kMax>},
      {"LpPool", 1, 1, 1, 1, lp_pool_rule},
      {"MaxPool", 1, 1, 1, 2, max_pool_rule, "NaN if any tap is."},
      {"MaxUnpool", 9, 2, 3, 1, max_unpool_rule, "Indices count through `output_shape`."},
  };
  return {"Convolution and pooling", kBuiltRules<kRules>};
}

}  // namespace weft::onnx
