#include "src/ops/conv.h"

#include <algorithm>

#include "src/ops/reduce.h"
#include "src/ops/views.h"

namespace weft::ops {
namespace {

// A checked convolution, with its shapes in the primitives' formats.
struct ConvProblem {
  ConvGeometry geometry;
  Shape filter;  // HWIO
  Shape output;  // NHWC
};

ConvProblem resolve_conv(const char* op, const Shape& nhwc, const Shape& filter,
                         const ConvOptions& options) {
  require_rank(op, "filter", filter, 4);
  const Shape input = from_nhwc(nhwc, options.data_format);
  const int64_t channels = nhwc[3];
  int64_t groups = options.groups;
  Shape hwio = filter;
  if (options.filter_format == FilterFormat::kOIHW) hwio = filter.permuted({2, 3, 1, 0});
  if (options.filter_format == FilterFormat::kHWCM) {
    if (filter[2] != channels) {
      invalid(op, ": depthwise filter ", filter, " has ", filter[2], " channels, but input ", input,
              " has ", channels);
    }
    groups = std::max<int64_t>(channels, 1);
    hwio = {filter[0], filter[1], channels / groups, channels * filter[3]};
  }
  if (groups < 1) invalid(op, ": groups is ", groups, ", below 1");
  if (channels % groups != 0 || hwio[3] % groups != 0) {
    invalid(op, ": ", groups, " groups do not divide both the ", channels, " channels of input ",
            input, " and the ", hwio[3], " output channels of filter ", filter);
  }
  if (hwio[2] != channels / groups) {
    invalid(op, ": filter has ", hwio[2], " input channels, but input ", input, " has ",
            channels / groups, groups > 1 ? " per group" : "");
  }
  ResolvedWindow resolved = resolve_window(op, nhwc, {hwio[0], hwio[1]}, options, false);
  resolved.output[3] = hwio[3];
  return {{resolved.window, groups, options.direct_only}, hwio, resolved.output};
}

Value to_hwio(Builder& b, const Value& filter, const ConvProblem& problem, FilterFormat format) {
  if (format == FilterFormat::kOIHW) return transpose(b, filter, {2, 3, 1, 0});
  return reshape(b, filter, problem.filter);
}

// Checks dy against the forward output, and gives it as NHWC in the dtype to compute in.
Value checked_dy(Builder& b, const char* op, const Value& dy, const ConvProblem& problem,
                 DataFormat format) {
  require_dtype(op, "dy", dy, DTypeSet::kFloats);
  require_shape(op, "dy", dy, from_nhwc(problem.output, format));
  return to_nhwc(b, op, "dy", widen(b, dy), format);
}

}  // namespace

Value conv2d(Builder& b, const Value& x, const Value& filter, const Value& bias,
             const ConvOptions& options) {
  const char* op = "conv2d";
  if (x.dtype() != DType::kI32) require_dtype(op, "x", x, DTypeSet::kFloats);
  require_same_dtype(op, x, filter);
  const Shape nhwc = to_nhwc(op, "x", x.dims(), options.data_format);
  const ConvProblem problem = resolve_conv(op, nhwc, filter.dims(), options);
  if (bias) {
    require_same_dtype(op, x, bias);
    require_shape(op, "bias", bias, {problem.output[3]});
  }
  if (x.count() == 0) {
    const Value y = broadcast(b, bias ? bias : scalar(b, x.dtype(), 0), problem.output);
    return from_nhwc(b, y, options.data_format);
  }
  const Value images = to_nhwc(b, op, "x", widen(b, x), options.data_format);
  const Value weights = to_hwio(b, widen(b, filter), problem, options.filter_format);
  const Value offsets = widen(b, bias);
  const Value* inputs[] = {&images, &weights, &offsets};
  const Conv conv{problem.geometry, {.has_bias = static_cast<bool>(bias)}};
  const Value y = b.emit(conv, Operands(inputs, bias ? 3 : 2), images.dtype(), problem.output);
  return narrow(b, from_nhwc(b, y, options.data_format), x.dtype());
}

Value conv2d_backprop_input(Builder& b, const Value& dy, const Value& filter,
                            const Shape& input_shape, const ConvOptions& options) {
  const char* op = "conv2d_backprop_input";
  require_same_dtype(op, dy, filter);
  const Shape nhwc = gradient_input_shape(op, input_shape, dy, options.data_format);
  const ConvProblem problem = resolve_conv(op, nhwc, filter.dims(), options);
  const Value gradient = checked_dy(b, op, dy, problem, options.data_format);
  if (dy.count() == 0) return full(b, dy.dtype(), from_nhwc(nhwc, options.data_format), 0);
  const Value weights = to_hwio(b, widen(b, filter), problem, options.filter_format);
  const Value dx =
      b.emit(ConvBackpropInput{problem.geometry}, {&gradient, &weights}, gradient.dtype(), nhwc);
  return narrow(b, from_nhwc(b, dx, options.data_format), dy.dtype());
}

Value conv2d_backprop_filter(Builder& b, const Value& x, const Value& dy, const Shape& filter_shape,
                             const ConvOptions& options) {
  const char* op = "conv2d_backprop_filter";
  require_same_dtype(op, x, dy);
  check_shape(filter_shape, op);
  const Shape nhwc = to_nhwc(op, "x", x.dims(), options.data_format);
  const ConvProblem problem = resolve_conv(op, nhwc, filter_shape, options);
  const Value gradient = checked_dy(b, op, dy, problem, options.data_format);
  if (x.count() == 0 || dy.count() == 0) return full(b, x.dtype(), filter_shape, 0);
  const Value images = to_nhwc(b, op, "x", widen(b, x), options.data_format);
  const Value hwio = b.emit(ConvBackpropFilter{problem.geometry}, {&images, &gradient},
                            images.dtype(), problem.filter);
  const bool oihw = options.filter_format == FilterFormat::kOIHW;
  const Value dw = oihw ? transpose(b, hwio, {3, 2, 0, 1}) : reshape(b, hwio, filter_shape);
  return narrow(b, dw, x.dtype());
}

Value conv2d_backprop_bias(Builder& b, const Value& dy, DataFormat format) {
  const char* op = "conv2d_backprop_bias";
  require_dtype(op, "dy", dy, DTypeSet::kFloats);
  const AxisMask pixels = axis_bit(0) | axis_bit(1) | axis_bit(2);
  return reduce(b, ReduceOp::kSum, to_nhwc(b, op, "dy", dy, format), pixels, false);
}

}  // namespace weft::ops
