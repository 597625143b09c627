// Convolution, pooling, normalisation and resizing.
#include "capi/scope.h"
#include "src/core/float_mode.h"
#include "src/ops/conv.h"
#include "src/ops/normalize.h"
#include "src/ops/pool.h"

using namespace weft;
using namespace weft::capi;

ops::ResizeOptions weft::capi::to_resize_options(const char* op,
                                                 const weft_resize_options* options) {
  const weft_resize_options given = read_options(op, options, weft_resize_options_init);
  ops::ResizeOptions result;
  result.interpolation = to_enum<ops::Interpolation>(op, "interpolation", given.interpolation,
                                                     WEFT_LINEAR, WEFT_CUBIC);
  result.coordinates = to_enum<ops::Coordinates>(op, "coordinates", given.coordinates,
                                                 WEFT_HALF_PIXEL, WEFT_ALIGN_CORNERS);
  if (given.coordinates == WEFT_ASYMMETRIC) result.rounding = ops::Rounding::kFloor;
  result.antialias = given.antialias != 0;
  // As image libraries do: a widened filter is cut off at the border, and its weights rescaled.
  result.exclude_outside = result.antialias;
  result.cubic_coefficient = given.cubic_coefficient;
  return result;
}

namespace {

template <class Options>
ops::WindowOptions to_window(const char* op, const Options& given) {
  return {to_enum<ops::DataFormat>(op, "data_format", given.data_format, WEFT_NHWC, WEFT_NCHW),
          to_enum<ops::Padding>(op, "padding", given.padding, WEFT_PADDING_VALID,
                                WEFT_PADDING_SAME_LOWER),
          {given.pads[0], given.pads[2]},
          {given.pads[1], given.pads[3]},
          std::to_array(given.strides),
          std::to_array(given.dilations)};
}

ops::ConvOptions to_conv(const char* op, const weft_conv_options* options) {
  const weft_conv_options given = read_options(op, options, weft_conv_options_init);
  return {
      to_window(op, given),
      to_enum<ops::FilterFormat>(op, "filter_format", given.filter_format, WEFT_HWIO, WEFT_HWCM),
      given.groups, given.direct_only != 0};
}

ops::PoolOptions to_pool(const char* op, const weft_pool_options* options) {
  const weft_pool_options given = read_options(op, options, weft_pool_options_init);
  return {to_window(op, given), std::to_array(given.window), given.ceil_mode != 0,
          given.count_include_pad != 0};
}

LrnGeometry to_geometry(const weft_lrn_options& given) {
  return {given.below, given.above, given.bias, given.scale, given.beta};
}

// Keeps an op's options with its recorded call, since a saved model needs them at other extents.
template <class Options>
weft_tensor* with_origin(weft_scope& scope, const Options& options, weft_tensor* result) {
  if (result->recording_id != 0) recording_of(scope).describe_call(options);
  return result;
}

weft_tensor* apply_pool(weft_scope* scope, const char* op, PoolKind kind, const weft_tensor* x,
                        const weft_pool_options* options) {
  return in_scope(scope, [&] {
    const ops::PoolOptions pool = to_pool(op, options);
    const auto call = [=](Builder& b, Operands in) { return ops::pool(b, kind, *in[0], pool); };
    return with_origin(*scope, pool, apply(*scope, op, {{"x", x}}, call));
  });
}

}  // namespace

void weft_conv_options_init(weft_conv_options* options, size_t struct_size) {
  init_options(options, struct_size, {.strides = {1, 1}, .dilations = {1, 1}, .groups = 1});
}

weft_tensor* weft_conv2d(weft_scope* scope, const weft_tensor* x, const weft_tensor* filter,
                         const weft_tensor* bias, const weft_conv_options* options) {
  return in_scope(scope, [&] {
    const char* op = "conv2d";
    const ops::ConvOptions conv = to_conv(op, options);
    const auto call = [=](Builder& b, Operands in) {
      ops::require_dtype(op, "x", *in[0], DTypeSet::kFloats);
      return ops::conv2d(b, *in[0], *in[1], *in[2], conv);
    };
    return with_origin(
        *scope, conv,
        apply(*scope, op, {{"x", x}, {"filter", filter}, {"bias", bias, true}}, call));
  });
}

weft_tensor* weft_conv2d_backprop_input(weft_scope* scope, const weft_tensor* dy,
                                        const weft_tensor* filter, const int64_t* input_shape,
                                        const weft_conv_options* options) {
  return in_scope(scope, [&] {
    const char* op = "conv2d_backprop_input";
    const ops::ConvOptions conv = to_conv(op, options);
    const Dims dims = to_dims(op, "input_shape", input_shape, 4);
    return apply(*scope, op, {{"dy", dy}, {"filter", filter}}, [=](Builder& b, Operands in) {
      return ops::conv2d_backprop_input(b, *in[0], *in[1], dims, conv);
    });
  });
}

weft_tensor* weft_conv2d_backprop_filter(weft_scope* scope, const weft_tensor* x,
                                         const weft_tensor* dy, const int64_t* filter_shape,
                                         const weft_conv_options* options) {
  return in_scope(scope, [&] {
    const char* op = "conv2d_backprop_filter";
    const ops::ConvOptions conv = to_conv(op, options);
    const Dims dims = to_dims(op, "filter_shape", filter_shape, 4);
    return apply(*scope, op, {{"x", x}, {"dy", dy}}, [=](Builder& b, Operands in) {
      return ops::conv2d_backprop_filter(b, *in[0], *in[1], dims, conv);
    });
  });
}

weft_tensor* weft_conv2d_backprop_bias(weft_scope* scope, const weft_tensor* dy,
                                       const weft_conv_options* options) {
  return in_scope(scope, [&] {
    const char* op = "conv2d_backprop_bias";
    const ops::DataFormat format = to_conv(op, options).data_format;
    return apply(*scope, op, {{"dy", dy}}, [=](Builder& b, Operands in) {
      return ops::conv2d_backprop_bias(b, *in[0], format);
    });
  });
}

void weft_pool_options_init(weft_pool_options* options, size_t struct_size) {
  init_options(options, struct_size, {.strides = {1, 1}, .dilations = {1, 1}});
}

weft_tensor* weft_max_pool(weft_scope* scope, const weft_tensor* x,
                           const weft_pool_options* options) {
  return apply_pool(scope, "max_pool", PoolKind::kMax, x, options);
}

weft_tensor* weft_avg_pool(weft_scope* scope, const weft_tensor* x,
                           const weft_pool_options* options) {
  return apply_pool(scope, "avg_pool", PoolKind::kAverage, x, options);
}

weft_tensor* weft_max_pool_grad(weft_scope* scope, const weft_tensor* x, const weft_tensor* dy,
                                const weft_pool_options* options) {
  return in_scope(scope, [&] {
    const char* op = "max_pool_grad";
    const ops::PoolOptions pool = to_pool(op, options);
    return apply(*scope, op, {{"x", x}, {"dy", dy}}, [=](Builder& b, Operands in) {
      return ops::max_pool_grad(b, *in[0], *in[1], pool);
    });
  });
}

weft_tensor* weft_avg_pool_grad(weft_scope* scope, const weft_tensor* dy,
                                const int64_t* input_shape, const weft_pool_options* options) {
  return in_scope(scope, [&] {
    const char* op = "avg_pool_grad";
    const ops::PoolOptions pool = to_pool(op, options);
    const Dims dims = to_dims(op, "input_shape", input_shape, 4);
    return apply(*scope, op, {{"dy", dy}}, [=](Builder& b, Operands in) {
      return ops::avg_pool_grad(b, *in[0], dims, pool);
    });
  });
}

void weft_lrn_options_init(weft_lrn_options* options, size_t struct_size) {
  init_options(options, struct_size,
               {.axis = -1, .below = 5, .above = 5, .bias = 1, .scale = 1, .beta = 0.5F});
}

void weft_lrn_options_init_onnx(weft_lrn_options* options, size_t struct_size, int64_t size,
                                float alpha) {
  const FloatMode float_mode;
  // A size below 1 becomes a negative reach, which the op refuses.
  const bool valid = size >= 1;
  init_options(options, struct_size,
               {.axis = 1,
                .below = valid ? (size - 1) / 2 : -1,
                .above = size / 2,
                .bias = 1,
                .scale = valid ? alpha / static_cast<float>(size) : alpha,
                .beta = 0.75F});
}

weft_tensor* weft_lrn(weft_scope* scope, const weft_tensor* x, const weft_lrn_options* options) {
  return in_scope(scope, [&] {
    const weft_lrn_options lrn = read_options("lrn", options, weft_lrn_options_init);
    return apply(*scope, "lrn", {{"x", x}}, [=](Builder& b, Operands in) {
      return ops::lrn(b, *in[0], lrn.axis, to_geometry(lrn));
    });
  });
}

weft_tensor* weft_lrn_grad(weft_scope* scope, const weft_tensor* x, const weft_tensor* y,
                           const weft_tensor* dy, const weft_lrn_options* options) {
  return in_scope(scope, [&] {
    const weft_lrn_options lrn = read_options("lrn_grad", options, weft_lrn_options_init);
    return apply(*scope, "lrn_grad", {{"x", x}, {"y", y}, {"dy", dy}},
                 [=](Builder& b, Operands in) {
                   return ops::lrn_grad(b, *in[0], *in[1], *in[2], lrn.axis, to_geometry(lrn));
                 });
  });
}

weft_tensor* weft_batch_norm(weft_scope* scope, const weft_tensor* x, const weft_tensor* scale,
                             const weft_tensor* bias, const weft_tensor* mean,
                             const weft_tensor* variance, int32_t axis, float epsilon) {
  return in_scope(scope, [&] {
    return apply(
        *scope, "batch_norm",
        {{"x", x}, {"scale", scale}, {"bias", bias}, {"mean", mean}, {"variance", variance}},
        [=](Builder& b, Operands in) {
          return ops::batch_norm(b, *in[0], {*in[1], *in[2], *in[3], *in[4]}, axis, epsilon);
        });
  });
}

void weft_resize_options_init(weft_resize_options* options, size_t struct_size) {
  init_options(options, struct_size, {.cubic_coefficient = -0.75F});
}

weft_tensor* weft_resize(weft_scope* scope, const weft_tensor* x, const int64_t* shape, size_t rank,
                         const weft_resize_options* options) {
  return in_scope(scope, [&] {
    const ops::ResizeOptions resize = to_resize_options("resize", options);
    const Dims dims = to_dims("resize", "shape", shape, rank);
    const auto call = [=](Builder& b, Operands in) { return ops::resize(b, *in[0], dims, resize); };
    return with_origin(*scope, ops::ResizeTo{dims, resize},
                       apply(*scope, "resize", {{"x", x}}, call));
  });
}
