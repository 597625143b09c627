// The module weft._native: the C API under its own names, and a few functions for arrays and runs.
#include <weft/opencl.h>

#include "arrays.h"
#include "calls.h"
#include "custom_ops.h"
#include "run.h"

namespace native {
namespace {

Reference set_hooks(Arguments arguments) {
  hooks = {Py_NewRef(arguments[0]), Py_NewRef(arguments[1]), Py_NewRef(arguments[2]),
           Py_NewRef(arguments[3]), PyLong_AsUnsignedLong(arguments[4])};
  return share(Py_None);
}

// context, an array of bytes, which the model keeps, its size, options
Reference load_borrowed(Arguments arguments) {
  weft_context* const context = object_of<weft_context>(arguments[0]);
  Reference keeper = share(arguments[1]);
  const void* const data = data_of(keeper.get());
  size_t bytes = 0;
  const weft_model_options* options = nullptr;
  Reader reader;
  reader.read(arguments[2], bytes);
  reader.read(arguments[3], options);
  weft_model* model = nullptr;
  weft_error* const error =
      (WithoutGil(),
       weft_model_load_borrowed(context, data, bytes, drop_keeper, keeper.get(), options, &model));
  check(error);
  static_cast<void>(keeper.release());
  return handle_for(Owned<weft_model>(model));
}

template <Reference (*kFunction)(Arguments), Py_ssize_t kCount>
PyMethodDef method(const char* name) {
  const auto any_function = reinterpret_cast<void (*)()>(entry<kFunction, kCount>);
  return {name, reinterpret_cast<PyCFunction>(any_function), METH_FASTCALL, nullptr};
}

#define OWN(name, arguments) method<name, arguments>(#name)
#define BIND(name) method<Call<name>::run, Call<name>::kArguments>(#name)

PyMethodDef methods[] = {
    OWN(set_hooks, 5),
    OWN(wrap, 2),
    OWN(to_array, 1),
    OWN(describe, 1),
    OWN(from_dlpack, 2),
    OWN(to_dlpack, 2),
    OWN(run, 5),
    OWN(run_into, 5),
    OWN(set_cancelled, 2),
    OWN(load_borrowed, 4),
    OWN(register_op, 5),
    BIND(weft_version),
    BIND(weft_device_count),
    BIND(weft_device_get_info),
    BIND(weft_context_create),
    BIND(weft_context_get_info),
    BIND(weft_opencl_tune),
    BIND(weft_scope_create),
    BIND(weft_scope_reset),
    BIND(weft_input),
    BIND(weft_unary),
    BIND(weft_binary),
    BIND(weft_where),
    BIND(weft_clamp),
    BIND(weft_leaky_relu),
    BIND(weft_elu),
    BIND(weft_hard_sigmoid),
    BIND(weft_cast),
    BIND(weft_reshape),
    BIND(weft_transpose),
    BIND(weft_broadcast),
    BIND(weft_slice),
    BIND(weft_flip),
    BIND(weft_concat),
    BIND(weft_gather),
    BIND(weft_pad),
    BIND(weft_space_to_batch_nd),
    BIND(weft_batch_to_space_nd),
    BIND(weft_reduce),
    BIND(weft_arg_reduce),
    BIND(weft_softmax),
    BIND(weft_log_softmax),
    BIND(weft_matmul),
    BIND(weft_conv2d),
    BIND(weft_conv2d_backprop_input),
    BIND(weft_max_pool),
    BIND(weft_avg_pool),
    BIND(weft_lrn),
    BIND(weft_batch_norm),
    BIND(weft_resize),
    BIND(weft_frame_to_input),
    BIND(weft_frame_placement),
    BIND(weft_call),
    BIND(weft_model_load),
    BIND(weft_model_compile),
    BIND(weft_model_input_count),
    BIND(weft_model_output_count),
    BIND(weft_model_input_info),
    BIND(weft_model_output_info),
    BIND(weft_model_value_count),
    BIND(weft_model_value_info),
    BIND(weft_model_needs),
    BIND(weft_model_metadata),
    BIND(weft_model_apply),
    BIND(weft_model_apply_variables),
    BIND(weft_model_save),
    BIND(weft_session_create),
    BIND(weft_session_prepare),
    BIND(weft_session_tie),
    BIND(weft_session_reset_state),
    BIND(weft_session_tie_cache),
    BIND(weft_session_reserve),
    BIND(weft_session_cache_length),
    BIND(weft_session_truncate_cache),
    BIND(weft_session_copy_state),
    BIND(weft_session_get_info),
    BIND(weft_session_step_info),
    BIND(weft_session_describe),
    BIND(weft_session_set_profiling),
    BIND(weft_variables_create),
    BIND(weft_variables_add),
    BIND(weft_variables_add_weights),
    BIND(weft_variables_set_trainable),
    BIND(weft_variables_get),
    BIND(weft_variables_set),
    BIND(weft_variables_count),
    BIND(weft_variables_get_info),
    BIND(weft_variables_save),
    BIND(weft_variables_load),
    BIND(weft_variable),
    BIND(weft_assign),
    BIND(weft_parameter),
    BIND(weft_random_like),
    BIND(weft_dropout),
    BIND(weft_batch_norm_layer),
    BIND(weft_cross_entropy),
    BIND(weft_squared_error),
    BIND(weft_stop_gradient),
    BIND(weft_gradients),
    BIND(weft_minimize),
    {},
};

PyModuleDef definition = {PyModuleDef_HEAD_INIT, "weft._native", nullptr, -1, methods};

}  // namespace
}  // namespace native

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
PyMODINIT_FUNC PyInit__native() {
  try {
    native::add_handle_type();
    native::add_view_type();
  } catch (const native::Raised&) {
    return nullptr;
  }
  return PyModule_Create(&native::definition);
}
