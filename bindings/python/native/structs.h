// The fields of the C API's structs, by name. In Python each struct is a dict.
#pragma once

#include "objects.h"

namespace native {

// `visit_fields(value, visit)` calls `visit(name, field)` for each. Options also have
// `set_defaults`. NOLINTBEGIN(bugprone-macro-parentheses)
#define FIELD(name) visit(#name, value.name)
#define INFO(Struct, ...) \
  inline void visit_fields(Struct& value, auto&& visit) { __VA_ARGS__; }
#define OPTIONS(Struct, init, ...) \
  INFO(Struct, __VA_ARGS__)        \
  inline void set_defaults(Struct& value) { init(&value, sizeof value); }
// NOLINTEND(bugprone-macro-parentheses)

OPTIONS(weft_context_options, weft_context_options_init, FIELD(threads), FIELD(max_simd),
        FIELD(memory_limit_bytes), FIELD(device), FIELD(cache_folder))
OPTIONS(weft_model_options, weft_model_options_init, FIELD(optimize), FIELD(direct_convolution),
        FIELD(max_cached_shapes), FIELD(external_data_folder), FIELD(output_names),
        FIELD(output_count), FIELD(half_storage), FIELD(precision), FIELD(fed_initializers),
        FIELD(fed_initializer_count), FIELD(half_cache), FIELD(last_logits_only))
OPTIONS(weft_conv_options, weft_conv_options_init, FIELD(data_format), FIELD(filter_format),
        FIELD(padding), FIELD(pads), FIELD(strides), FIELD(dilations), FIELD(groups))
OPTIONS(weft_pool_options, weft_pool_options_init, FIELD(data_format), FIELD(padding),
        FIELD(ceil_mode), FIELD(count_include_pad), FIELD(window), FIELD(pads), FIELD(strides),
        FIELD(dilations))
OPTIONS(weft_lrn_options, weft_lrn_options_init, FIELD(axis), FIELD(below), FIELD(above),
        FIELD(bias), FIELD(scale), FIELD(beta))
OPTIONS(weft_resize_options, weft_resize_options_init, FIELD(interpolation), FIELD(coordinates),
        FIELD(antialias), FIELD(cubic_coefficient))
OPTIONS(weft_frame_options, weft_frame_options_init, FIELD(format), FIELD(yuv), FIELD(region),
        FIELD(fit), FIELD(interpolation), FIELD(antialias), FIELD(fill), FIELD(channels),
        FIELD(data_format), FIELD(mean), FIELD(deviation), FIELD(dtype), FIELD(scale),
        FIELD(zero_point))
OPTIONS(weft_batch_norm_options, weft_batch_norm_options_init, FIELD(training), FIELD(axis),
        FIELD(momentum), FIELD(epsilon))
OPTIONS(weft_optimizer_options, weft_optimizer_options_init, FIELD(optimizer), FIELD(momentum),
        FIELD(beta1), FIELD(beta2), FIELD(epsilon), FIELD(weight_decay), FIELD(clip_norm))

INFO(weft_device_info, FIELD(id), FIELD(name), FIELD(features), FIELD(compute_units),
     FIELD(memory_bytes))
INFO(weft_context_info, FIELD(device), FIELD(threads), FIELD(simd), FIELD(bytes_in_use),
     FIELD(peak_bytes))
INFO(weft_value_info, FIELD(name), FIELD(dtype), FIELD(rank), FIELD(role), FIELD(shape),
     FIELD(dim_names))
INFO(weft_session_info, FIELD(allocates), FIELD(arena_bytes), FIELD(weight_bytes),
     FIELD(step_count), FIELD(launch_count))
INFO(weft_step_info, FIELD(kernel), FIELD(label), FIELD(device), FIELD(description), FIELD(flops),
     FIELD(bytes), FIELD(start_ns), FIELD(duration_ns))
INFO(weft_variable_info, FIELD(name), FIELD(trainable))

#undef FIELD
#undef INFO
#undef OPTIONS

}  // namespace native
