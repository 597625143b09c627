#include "src/ops/pool.h"

namespace weft::ops {
namespace {

void require_taps(const char* op, const WindowAxis& axis, Extent extent, Extent outputs) {
  const auto check = [&](Extent index) {
    const Extent start = index * axis.stride - axis.pad_before;
    const Extent first_tap = ceil_div(larger_of(-start, 0), axis.dilation);
    if (first_tap < axis.size && start + first_tap * axis.dilation < extent) return;
    invalid(op, ": with size ", axis.size, ", dilation ", axis.dilation, " and pads (",
            axis.pad_before, ", ", axis.pad_after, "), window ", index,
            " has no tap inside the extent ", extent);
  };
  if (outputs == 0) return;
  check(0);
  check(outputs - 1);
  // The windows between those two can miss the image only by stepping over it.
  for (int64_t index = 1; axis.dilation > extent && index < outputs; ++index) check(index);
}

struct PoolProblem {
  PoolGeometry geometry;
  Shape output;  // NHWC
};

PoolProblem resolve_pool(const char* op, PoolKind kind, const Shape& nhwc,
                         const PoolOptions& options) {
  const ResolvedWindow resolved =
      resolve_window(op, nhwc, options.window, options, options.ceil_mode);
  require_taps(op, resolved.window.height, nhwc[1], resolved.output[1]);
  require_taps(op, resolved.window.width, nhwc[2], resolved.output[2]);
  return {{kind, resolved.window, options.count_include_pad}, resolved.output};
}

// `x` is absent for the average.
Value pool_grad(Builder& b, const char* op, const Value& x, const Value& dy, const Shape& nhwc,
                const PoolOptions& options) {
  require_dtype(op, "dy", dy, DTypeSet::kFloats);
  const DataFormat format = options.data_format;
  const PoolKind kind = x ? PoolKind::kMax : PoolKind::kAverage;
  const PoolProblem problem = resolve_pool(op, kind, nhwc, options);
  require_shape(op, "dy", dy, from_nhwc(problem.output, format));
  if (dy.count() == 0) return full(b, dy.dtype(), from_nhwc(nhwc, format), 0);
  const Value gradient = to_nhwc(b, op, "dy", widen(b, dy), format);
  const Value images = x ? to_nhwc(b, op, "x", widen(b, x), format) : x;
  const Value* inputs[] = {&gradient, &images};
  const Value dx =
      b.emit(PoolGrad{problem.geometry}, Operands(inputs, x ? 2 : 1), gradient.dtype(), nhwc);
  return narrow(b, from_nhwc(b, dx, format), dy.dtype());
}

}  // namespace

Value pool(Builder& b, PoolKind kind, const Value& x, const PoolOptions& options) {
  const char* op = kind == PoolKind::kMax ? "max_pool" : "avg_pool";
  require_dtype(op, "x", x, DTypeSet::kFloats);
  const Value images = to_nhwc(b, op, "x", widen(b, x), options.data_format);
  const PoolProblem problem = resolve_pool(op, kind, images.dims(), options);
  const Value y = b.emit(Pool{problem.geometry}, {&images}, images.dtype(), problem.output);
  return narrow(b, from_nhwc(b, y, options.data_format), x.dtype());
}

Value max_pool_grad(Builder& b, const Value& x, const Value& dy, const PoolOptions& options) {
  const char* op = "max_pool_grad";
  require_same_dtype(op, x, dy);
  return pool_grad(b, op, x, dy, to_nhwc(op, "x", x.dims(), options.data_format), options);
}

Value avg_pool_grad(Builder& b, const Value& dy, const Shape& input_shape,
                    const PoolOptions& options) {
  const char* op = "avg_pool_grad";
  const Shape nhwc = gradient_input_shape(op, input_shape, dy, options.data_format);
  return pool_grad(b, op, {}, dy, nhwc, options);
}

}  // namespace weft::ops
