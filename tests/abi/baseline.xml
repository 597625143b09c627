<abi-corpus version='2.1' soname='libweft.so.0'>
  <elf-function-symbols>
    <elf-symbol name='weft_arg_reduce' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_assign' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_avg_pool' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_avg_pool_grad' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_create' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_crop' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_flip' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_layout' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_norm' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_norm_layer' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_norm_options_init' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_normalize' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_pad' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_release' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_resize' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_retain' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_sample' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_size' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_stack' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_batch_to_space_nd' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_binary' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_broadcast' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_call' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_cast' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_clamp' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_concat' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_constant' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_context_create' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_context_get_info' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_context_options_init' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_context_register_op' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_context_release' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_context_retain' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_context_sync' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_conv2d' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_conv2d_backprop_bias' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_conv2d_backprop_filter' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_conv2d_backprop_input' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_conv_options_init' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_cross_entropy' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_custom_op_init' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_device_count' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_device_get_info' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_dropout' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_dtype_name' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_dtype_size' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_elu' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_error_code' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_error_message' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_error_release' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_features' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_flip' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_frame_options_init' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_frame_placement' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_frame_to_input' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_gather' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_gradients' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_hard_sigmoid' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_input' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_leaky_relu' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_log_softmax' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_lrn' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_lrn_grad' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_lrn_options_init' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_lrn_options_init_onnx' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_matmul' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_max_pool' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_max_pool_grad' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_minimize' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_apply' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_apply_variables' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_compile' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_find_input' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_find_output' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_input_count' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_input_info' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_load' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_load_borrowed' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_load_memory' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_metadata' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_needs' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_options_init' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_output_count' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_output_info' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_release' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_retain' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_run' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_save' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_value_count' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_model_value_info' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_op_attribute' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_opencl_context_create' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_opencl_context_queue' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_opencl_tensor_memory' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_opencl_tensor_wrap' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_opencl_tune' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_optimizer_options_init' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_pad' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_parameter' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_pool_options_init' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_random_like' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_reduce' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_relayout' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_reshape' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_resize' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_resize_options_init' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_scalar' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_scope_create' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_scope_error' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_scope_release' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_scope_reset' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_scope_retain' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_cache_length' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_copy_state' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_create' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_describe' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_get_info' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_output_info' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_prepare' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_release' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_reserve' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_reset_state' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_retain' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_run' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_run_into' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_run_selected' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_set_cancelled' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_set_profiling' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_step_info' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_tie' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_tie_cache' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_session_truncate_cache' version='weft_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_simd_name' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_slice' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_softmax' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_space_to_batch_nd' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_squared_error' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_stop_gradient' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_string_data' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_string_release' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_byte_size' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_create' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_create_with_layout' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_dtype' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_element_count' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_equal' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_format' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_from_dlpack' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_from_dlpack_legacy' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_get' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_hash' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_is_symbolic' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_is_writable' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_layout' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_map' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_parse_onnx' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_rank' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_read' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_release' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_retain' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_set' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_shape' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_to_dlpack' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_to_dlpack_legacy' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_unmap' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_visit' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_wrap' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_tensor_write' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_transpose' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_unary' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variable' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variables_add' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variables_add_weights' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variables_count' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variables_create' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variables_get' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variables_get_info' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variables_load' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variables_release' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variables_retain' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variables_save' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variables_set' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_variables_set_trainable' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_version' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_where' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='weft_wrap_options_init' version='weft_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <elf-variable-symbols>
    <elf-symbol name='WEFT_ABS_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ACCESS_READ_WRITE_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ACCESS_READ_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ACOSH_is_26' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ACOS_is_20' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ADAMW_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ADD_is_101' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ALIGN_CORNERS_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_AND_is_121' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ASINH_is_25' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ASIN_is_19' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ASYMMETRIC_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ATAN2_is_113' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ATANH_is_27' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ATAN_is_21' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ATTRIBUTE_FLOATS_is_6' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ATTRIBUTE_FLOAT_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ATTRIBUTE_INTS_is_7' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ATTRIBUTE_INT_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ATTRIBUTE_STRINGS_is_8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ATTRIBUTE_STRING_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ATTRIBUTE_TENSOR_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_BF16_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_BOOL_is_13' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_CEIL_is_6' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_COSH_is_23' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_COS_is_17' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_CUBIC_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_DESCRIBE_DOT_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_DESCRIBE_TEXT_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_DIM_INFER_is_minus_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_DIM_KEEP_is_minus_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_DIV_is_104' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_EQUAL_is_115' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ERF_is_28' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ERROR_CANCELLED_is_8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ERROR_DEVICE_is_7' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ERROR_INTERNAL_is_9' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ERROR_INVALID_ARGUMENT_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ERROR_INVALID_MODEL_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ERROR_IO_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ERROR_LIMIT_is_6' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ERROR_OUT_OF_MEMORY_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ERROR_UNSUPPORTED_is_5' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_EXPM1_is_13' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_EXP_is_12' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_F16_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_F32_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_F64_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_FEATURE_ONNX_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_FEATURE_OPENCL_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_FEATURE_TRAINING_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_FIT_CROP_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_FIT_LETTERBOX_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_FIT_STRETCH_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_FLOOR_DIV_is_105' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_FLOOR_is_5' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_FMOD_is_107' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_FORMAT_LAYOUT_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_GELU_TANH_is_34' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_GELU_is_33' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_GREATER_EQUAL_is_120' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_GREATER_is_119' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_HALF_PIXEL_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_HARD_SWISH_is_32' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_HWCM_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_HWIO_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_I16_is_7' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_I32_is_9' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_I64_is_11' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_I8_is_5' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_INIT_CONSTANT_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_INIT_GLOROT_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_INIT_HE_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_INIT_NORMAL_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_INIT_UNIFORM_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_IS_INF_is_36' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_IS_NAN_is_35' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_LESS_EQUAL_is_118' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_LESS_is_117' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_LINEAR_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_LOG1P_is_15' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_LOG_is_14' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_MAXIMUM_is_110' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_MAX_RANK_is_8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_MINIMUM_is_111' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_MOD_is_106' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_MUL_is_103' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_NCHW_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_NEAREST_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_NEG_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_NHWC_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_NORMAL_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_NOT_EQUAL_is_116' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_NOT_is_37' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_OIHW_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_OK_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_OR_is_122' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PADDING_EXPLICIT_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PADDING_SAME_LOWER_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PADDING_SAME_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PADDING_VALID_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PAD_CONSTANT_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PAD_EDGE_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PAD_REFLECT_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PAD_SYMMETRIC_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PAD_WRAP_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PIXELS_BGRA_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PIXELS_BGR_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PIXELS_GRAY_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PIXELS_I420_is_8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PIXELS_NV12_is_6' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PIXELS_NV21_is_7' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PIXELS_RGBA_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PIXELS_RGB_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PIXELS_YUYV_is_5' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_POW_PROPAGATE_NAN_is_109' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_POW_is_108' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PRECISION_DEFAULT_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PRECISION_EXACT_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PRECISION_FAST_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_PRELU_is_114' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_RECIPROCAL_is_11' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_REDUCE_MAX_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_REDUCE_MEAN_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_REDUCE_MIN_is_5' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_REDUCE_PRODUCT_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_REDUCE_SUM_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_RELU_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ROLE_CACHE_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ROLE_PLAIN_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ROLE_SUPPLIED_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ROLE_TOKENS_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ROLE_WEIGHT_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_ROUND_is_7' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_RSQRT_is_10' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SGD_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SHIFT_LEFT_is_124' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SHIFT_RIGHT_is_125' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SIGMOID_is_29' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SIGN_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SILU_is_31' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SIMD_AVX2_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SIMD_AVX512_is_4' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SIMD_BEST_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SIMD_FALLBACK_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SIMD_NEON_is_5' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SIMD_SSE4_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SINH_is_22' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SIN_is_16' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SOFTPLUS_is_30' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SQRT_is_9' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SQUARED_DIFFERENCE_is_112' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_SUB_is_102' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_TANH_is_24' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_TAN_is_18' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_TRUNC_is_8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_U16_is_8' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_U32_is_10' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_U64_is_12' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_U8_is_6' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_UNIFORM_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_XOR_is_123' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_YUV_BT601_FULL_is_1' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_YUV_BT601_is_0' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_YUV_BT709_FULL_is_3' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='WEFT_YUV_BT709_is_2' size='1' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-variable-symbols>
  <abi-instr address-size='64' path='weft.c' language='LANG_C99'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='1024' id='e3204322'>
      <subrange length='128' type-id='f0981eeb' id='1eb1687a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='2048' id='d1617432'>
      <subrange length='256' type-id='f0981eeb' id='36e5b9fa'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='256' id='16dc656a'>
      <subrange length='32' type-id='f0981eeb' id='ae5bde82'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='80f4b756' size-in-bits='512' id='31fa0500'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <type-decl name='float' size-in-bits='32' id='a6c45d85'/>
    <array-type-def dimensions='1' type-id='a6c45d85' size-in-bits='96' id='c723f882'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <array-type-def dimensions='1' type-id='3ff5601b' size-in-bits='128' id='a85e133a'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='128' id='eded4775'>
      <subrange length='2' type-id='f0981eeb' id='52efc4ef'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='256' id='e9de369f'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='512' id='e9d3a943'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='weft_attribute' size-in-bits='192' is-struct='yes' visibility='default' id='3db0ede4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='5ff33382' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='count' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='values' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_batch_norm_options' size-in-bits='192' is-struct='yes' visibility='default' id='89aa4a22'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='training' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='axis' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='momentum' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='epsilon' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_context_info' size-in-bits='576' is-struct='yes' visibility='default' id='f5b2fe54'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='threads' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='simd' type-id='9de46ea2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bytes_in_use' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='peak_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='eager_conversions' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='device' type-id='16dc656a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_context_options' size-in-bits='960' is-struct='yes' visibility='default' id='35d71af6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='threads' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_simd' type-id='9de46ea2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='memory_limit_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='cache_folder' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='parallel_for' type-id='3b7f6c49' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='parallel_for_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='allocate' type-id='8839f6a5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='free' type-id='b7553b36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='allocator_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='log' type-id='127bb5d8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='log_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='release_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='reserved_pointer' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_conv_options' size-in-bits='768' is-struct='yes' visibility='default' id='83203503'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='data_format' type-id='71c045bf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='filter_format' type-id='8c3d32f5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='padding' type-id='fc615ac8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pads' type-id='e9de369f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='strides' type-id='eded4775' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='dilations' type-id='eded4775' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='groups' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='direct_only' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='736'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_custom_op' size-in-bits='448' is-struct='yes' visibility='default' id='207049b7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='domain' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='shape' type-id='7cd63749' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='compute' type-id='7cd63749' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_device_info' size-in-bits='3456' is-struct='yes' visibility='default' id='73b7c117'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='compute_units' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='memory_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='id' type-id='16dc656a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='name' type-id='e3204322' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='features' type-id='d1617432' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_frame_options' size-in-bits='704' is-struct='yes' visibility='default' id='a8725094'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='format' type-id='233f8869' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='yuv' type-id='ffc9121f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='region' type-id='a85e133a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='fit' type-id='312adcb2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='interpolation' type-id='31176da3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='antialias' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='fill' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='channels' type-id='233f8869' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='data_format' type-id='71c045bf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='mean' type-id='c723f882' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='deviation' type-id='c723f882' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='dtype' type-id='5bff5efd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='scale' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='672'>
        <var-decl name='zero_point' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_lrn_options' size-in-bits='320' is-struct='yes' visibility='default' id='c73b65ad'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='axis' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='below' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='above' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='bias' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='scale' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='beta' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_model_options' size-in-bits='640' is-struct='yes' visibility='default' id='488f8624'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='optimize' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='direct_convolution' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='max_cached_shapes' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='external_data_folder' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='output_names' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='reserved_pointer' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='half_storage' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='precision' type-id='95efa535' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='fed_initializers' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='fed_initializer_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='half_cache' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='last_logits_only' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_op_call' size-in-bits='2496' is-struct='yes' visibility='default' id='d6e643e4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='inputs' type-id='fb7484c2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='input_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='outputs' type-id='b192e8a1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='attributes' type-id='dde215d9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='attribute_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='message' type-id='d1617432' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_operand' size-in-bits='704' is-struct='yes' visibility='default' id='3380ca49'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dtype' type-id='5bff5efd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='shape' type-id='e9d3a943' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='reserved_pointer' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_optimizer_options' size-in-bits='448' is-struct='yes' visibility='default' id='5355092a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='optimizer' type-id='0be14b82' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='momentum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='beta1' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='beta2' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='weight_decay' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='clip_norm' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_pool_options' size-in-bits='832' is-struct='yes' visibility='default' id='14f7849b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='data_format' type-id='71c045bf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='padding' type-id='fc615ac8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='ceil_mode' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='count_include_pad' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='window' type-id='eded4775' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='pads' type-id='e9de369f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='strides' type-id='eded4775' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='dilations' type-id='eded4775' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_resize_options' size-in-bits='192' is-struct='yes' visibility='default' id='5690e981'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='interpolation' type-id='31176da3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='coordinates' type-id='7965be72' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='antialias' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cubic_coefficient' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='reserved' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_session_info' size-in-bits='320' is-struct='yes' visibility='default' id='2f7a5abd'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='allocates' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='arena_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='weight_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='step_count' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='launch_count' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_step_info' size-in-bits='576' is-struct='yes' visibility='default' id='d2ab814f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='is_conversion' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='flops' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='start_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='duration_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='kernel' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='label' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='description' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_value_info' size-in-bits='1280' is-struct='yes' visibility='default' id='61409876'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='dtype' type-id='5bff5efd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='role' type-id='45c660b7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shape' type-id='e9d3a943' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='dim_names' type-id='31fa0500' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='reserved_pointer' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_variable_info' size-in-bits='192' is-struct='yes' visibility='default' id='73f84b81'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='trainable' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved_pointer' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='weft_wrap_options' size-in-bits='320' is-struct='yes' visibility='default' id='c81e07cd'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='read_only' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='byte_strides' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='release_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved_pointer' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='int32_t' type-id='95e97e5e' id='3ff5601b'/>
    <typedef-decl name='int64_t' type-id='95e97e5f' id='9da381c4'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='uint32_t' type-id='f0981eec' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='f0981eeb' id='9c313c2d'/>
    <typedef-decl name='weft_access' type-id='3ff5601b' id='47ecd3c9'/>
    <typedef-decl name='weft_allocate_fn' type-id='71b26e6e' id='8839f6a5'/>
    <typedef-decl name='weft_attribute' type-id='3db0ede4' id='7a532979'/>
    <typedef-decl name='weft_attribute_type' type-id='3ff5601b' id='5ff33382'/>
    <typedef-decl name='weft_batch' type-id='0409a6ec' id='26570bc5'/>
    <typedef-decl name='weft_batch_norm_options' type-id='89aa4a22' id='9338edad'/>
    <typedef-decl name='weft_binary_op' type-id='3ff5601b' id='bdb35b7c'/>
    <typedef-decl name='weft_context' type-id='b07b9667' id='98e285ba'/>
    <typedef-decl name='weft_context_info' type-id='f5b2fe54' id='c50ed2ab'/>
    <typedef-decl name='weft_context_options' type-id='35d71af6' id='7d78991b'/>
    <typedef-decl name='weft_conv_options' type-id='83203503' id='01bc1548'/>
    <typedef-decl name='weft_coordinates' type-id='3ff5601b' id='7965be72'/>
    <typedef-decl name='weft_custom_op' type-id='207049b7' id='2366d522'/>
    <typedef-decl name='weft_data_format' type-id='3ff5601b' id='71c045bf'/>
    <typedef-decl name='weft_describe_format' type-id='3ff5601b' id='9a6dacec'/>
    <typedef-decl name='weft_device_info' type-id='73b7c117' id='dc90848a'/>
    <typedef-decl name='weft_distribution' type-id='3ff5601b' id='f3583f2d'/>
    <typedef-decl name='weft_dtype' type-id='3ff5601b' id='5bff5efd'/>
    <typedef-decl name='weft_error' type-id='6f44d1f2' id='884ec27b'/>
    <typedef-decl name='weft_filter_format' type-id='3ff5601b' id='8c3d32f5'/>
    <typedef-decl name='weft_fit' type-id='3ff5601b' id='312adcb2'/>
    <typedef-decl name='weft_frame_options' type-id='a8725094' id='996c0745'/>
    <typedef-decl name='weft_free_fn' type-id='25b36430' id='b7553b36'/>
    <typedef-decl name='weft_initializer' type-id='3ff5601b' id='953946d1'/>
    <typedef-decl name='weft_interpolation' type-id='3ff5601b' id='31176da3'/>
    <typedef-decl name='weft_log_fn' type-id='8102f025' id='127bb5d8'/>
    <typedef-decl name='weft_lrn_options' type-id='c73b65ad' id='bc54bbbc'/>
    <typedef-decl name='weft_model' type-id='30356f51' id='783be890'/>
    <typedef-decl name='weft_model_options' type-id='488f8624' id='9ea1412d'/>
    <typedef-decl name='weft_op_call' type-id='d6e643e4' id='1bb98ecd'/>
    <typedef-decl name='weft_op_fn' type-id='75b02a6c' id='7cd63749'/>
    <typedef-decl name='weft_operand' type-id='3380ca49' id='976f65ac'/>
    <typedef-decl name='weft_optimizer' type-id='3ff5601b' id='0be14b82'/>
    <typedef-decl name='weft_optimizer_options' type-id='5355092a' id='55ed07b3'/>
    <typedef-decl name='weft_pad_mode' type-id='3ff5601b' id='c03938fe'/>
    <typedef-decl name='weft_padding' type-id='3ff5601b' id='fc615ac8'/>
    <typedef-decl name='weft_parallel_for_fn' type-id='5ca57221' id='3b7f6c49'/>
    <typedef-decl name='weft_pixel_format' type-id='3ff5601b' id='233f8869'/>
    <typedef-decl name='weft_pool_options' type-id='14f7849b' id='932a6434'/>
    <typedef-decl name='weft_precision' type-id='3ff5601b' id='95efa535'/>
    <typedef-decl name='weft_reduce_op' type-id='3ff5601b' id='51c4c889'/>
    <typedef-decl name='weft_resize_options' type-id='5690e981' id='a22f2c62'/>
    <typedef-decl name='weft_role' type-id='3ff5601b' id='45c660b7'/>
    <typedef-decl name='weft_scope' type-id='a8cb3ea0' id='f3b99909'/>
    <typedef-decl name='weft_session' type-id='16961bc0' id='b22f503d'/>
    <typedef-decl name='weft_session_info' type-id='2f7a5abd' id='cde4fdf6'/>
    <typedef-decl name='weft_simd' type-id='3ff5601b' id='9de46ea2'/>
    <typedef-decl name='weft_status' type-id='3ff5601b' id='647ef825'/>
    <typedef-decl name='weft_step_info' type-id='d2ab814f' id='e7287f72'/>
    <typedef-decl name='weft_string' type-id='b80ff3a5' id='ae1bd4b6'/>
    <typedef-decl name='weft_tensor' type-id='10721b5d' id='4bc3a7ea'/>
    <typedef-decl name='weft_unary_op' type-id='3ff5601b' id='0a1065a0'/>
    <typedef-decl name='weft_value_info' type-id='61409876' id='0871126d'/>
    <typedef-decl name='weft_variable_info' type-id='73f84b81' id='520a899c'/>
    <typedef-decl name='weft_variables' type-id='cb7e0b5d' id='7f39b344'/>
    <typedef-decl name='weft_visit_fn' type-id='bd102542' id='72d6bf13'/>
    <typedef-decl name='weft_wrap_options' type-id='c81e07cd' id='48d30aea'/>
    <typedef-decl name='weft_yuv_standard' type-id='3ff5601b' id='ffc9121f'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <pointer-type-def type-id='4572a18f' id='3cfca5d7'/>
    <pointer-type-def type-id='3cfca5d7' id='feb94d47'/>
    <pointer-type-def type-id='9089c088' id='2e154b9e'/>
    <pointer-type-def type-id='2e154b9e' id='3f862c5c'/>
    <pointer-type-def type-id='d42c2e2b' id='ffab62bb'/>
    <pointer-type-def type-id='ffab62bb' id='0bcc2a43'/>
    <pointer-type-def type-id='15abe9ef' id='4878dc77'/>
    <pointer-type-def type-id='4878dc77' id='7342e667'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' id='80f4b756'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' id='13956559'/>
    <pointer-type-def type-id='80f4b756' id='7d3cd834'/>
    <qualified-type-def type-id='a6c45d85' const='yes' id='73f3791e'/>
    <pointer-type-def type-id='73f3791e' id='bc47ccdc'/>
    <qualified-type-def type-id='3ff5601b' const='yes' id='922df12b'/>
    <pointer-type-def type-id='922df12b' id='1f526493'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' id='505bed1a'/>
    <qualified-type-def type-id='b59d7dce' const='yes' id='d0fa5dde'/>
    <pointer-type-def type-id='d0fa5dde' id='ee21e71c'/>
    <qualified-type-def type-id='7a532979' const='yes' id='a2ecde49'/>
    <pointer-type-def type-id='a2ecde49' id='dde215d9'/>
    <qualified-type-def type-id='26570bc5' const='yes' id='902eb115'/>
    <pointer-type-def type-id='902eb115' id='3881062d'/>
    <qualified-type-def type-id='9338edad' const='yes' id='5bff139d'/>
    <pointer-type-def type-id='5bff139d' id='898c0915'/>
    <qualified-type-def type-id='98e285ba' const='yes' id='50f37d4a'/>
    <pointer-type-def type-id='50f37d4a' id='cf4e5e20'/>
    <qualified-type-def type-id='7d78991b' const='yes' id='ba1abceb'/>
    <pointer-type-def type-id='ba1abceb' id='b91723d3'/>
    <qualified-type-def type-id='01bc1548' const='yes' id='1c2ac738'/>
    <pointer-type-def type-id='1c2ac738' id='69576156'/>
    <qualified-type-def type-id='2366d522' const='yes' id='233861b2'/>
    <pointer-type-def type-id='233861b2' id='09c1a248'/>
    <qualified-type-def type-id='884ec27b' const='yes' id='556c4e4b'/>
    <pointer-type-def type-id='556c4e4b' id='da7f62b3'/>
    <qualified-type-def type-id='996c0745' const='yes' id='b86a6855'/>
    <pointer-type-def type-id='b86a6855' id='ce827fed'/>
    <qualified-type-def type-id='bc54bbbc' const='yes' id='da476f8c'/>
    <pointer-type-def type-id='da476f8c' id='4474c252'/>
    <qualified-type-def type-id='783be890' const='yes' id='291070c0'/>
    <pointer-type-def type-id='291070c0' id='8ee1c05e'/>
    <qualified-type-def type-id='9ea1412d' const='yes' id='8c31505d'/>
    <pointer-type-def type-id='8c31505d' id='28a1ab55'/>
    <qualified-type-def type-id='1bb98ecd' const='yes' id='32b075fd'/>
    <pointer-type-def type-id='32b075fd' id='a2c98175'/>
    <qualified-type-def type-id='976f65ac' const='yes' id='4307e95c'/>
    <pointer-type-def type-id='4307e95c' id='fb7484c2'/>
    <qualified-type-def type-id='55ed07b3' const='yes' id='691be2a3'/>
    <pointer-type-def type-id='691be2a3' id='ffe59dab'/>
    <qualified-type-def type-id='932a6434' const='yes' id='8cdd68a4'/>
    <pointer-type-def type-id='8cdd68a4' id='4e8b978a'/>
    <qualified-type-def type-id='a22f2c62' const='yes' id='3e555652'/>
    <pointer-type-def type-id='3e555652' id='98571ee8'/>
    <qualified-type-def type-id='f3b99909' const='yes' id='ae70a079'/>
    <pointer-type-def type-id='ae70a079' id='ee4c62a9'/>
    <qualified-type-def type-id='b22f503d' const='yes' id='09f0820d'/>
    <pointer-type-def type-id='09f0820d' id='cc9ce365'/>
    <qualified-type-def type-id='ae1bd4b6' const='yes' id='b5f462e6'/>
    <pointer-type-def type-id='b5f462e6' id='3bb78724'/>
    <qualified-type-def type-id='4bc3a7ea' const='yes' id='c98bf75a'/>
    <pointer-type-def type-id='c98bf75a' id='b7568550'/>
    <qualified-type-def type-id='7f39b344' const='yes' id='994f7154'/>
    <pointer-type-def type-id='994f7154' id='d60fa95a'/>
    <qualified-type-def type-id='48d30aea' const='yes' id='660c671a'/>
    <pointer-type-def type-id='660c671a' id='d5867090'/>
    <pointer-type-def type-id='86c05f00' id='bd102542'/>
    <pointer-type-def type-id='95e97e5e' id='7292109c'/>
    <pointer-type-def type-id='3ff5601b' id='4aafb922'/>
    <pointer-type-def type-id='9da381c4' id='cb785ebf'/>
    <pointer-type-def type-id='b59d7dce' id='78c01427'/>
    <pointer-type-def type-id='a7ae539a' id='75b02a6c'/>
    <pointer-type-def type-id='9c313c2d' id='5d6479ae'/>
    <pointer-type-def type-id='c5c76c9c' id='b7f9d8e6'/>
    <pointer-type-def type-id='fda39aa9' id='8102f025'/>
    <pointer-type-def type-id='609191f2' id='76794904'/>
    <pointer-type-def type-id='550a35bd' id='5ca57221'/>
    <pointer-type-def type-id='ef09b006' id='25b36430'/>
    <pointer-type-def type-id='48b5725f' id='eaa32e2f'/>
    <pointer-type-def type-id='372c10fc' id='71b26e6e'/>
    <pointer-type-def type-id='eaa32e2f' id='63e171df'/>
    <pointer-type-def type-id='26570bc5' id='0b98810a'/>
    <pointer-type-def type-id='0b98810a' id='61134560'/>
    <pointer-type-def type-id='9338edad' id='df942e30'/>
    <pointer-type-def type-id='98e285ba' id='ea08e7af'/>
    <pointer-type-def type-id='ea08e7af' id='f104765f'/>
    <pointer-type-def type-id='c50ed2ab' id='2f3eae02'/>
    <pointer-type-def type-id='7d78991b' id='305357dc'/>
    <pointer-type-def type-id='01bc1548' id='b65b3e13'/>
    <pointer-type-def type-id='2366d522' id='10de540f'/>
    <pointer-type-def type-id='dc90848a' id='2eaaacdf'/>
    <pointer-type-def type-id='884ec27b' id='d1fc1820'/>
    <pointer-type-def type-id='996c0745' id='9bee94c2'/>
    <pointer-type-def type-id='bc54bbbc' id='ec23725d'/>
    <pointer-type-def type-id='783be890' id='99680019'/>
    <pointer-type-def type-id='99680019' id='b1b85049'/>
    <pointer-type-def type-id='9ea1412d' id='6365a232'/>
    <pointer-type-def type-id='1bb98ecd' id='817ca552'/>
    <pointer-type-def type-id='976f65ac' id='b192e8a1'/>
    <pointer-type-def type-id='55ed07b3' id='f05ccfa8'/>
    <pointer-type-def type-id='932a6434' id='92109ddb'/>
    <pointer-type-def type-id='a22f2c62' id='4808ef19'/>
    <pointer-type-def type-id='f3b99909' id='45ac59d6'/>
    <pointer-type-def type-id='45ac59d6' id='aa51a7b4'/>
    <pointer-type-def type-id='b22f503d' id='197c7e96'/>
    <pointer-type-def type-id='197c7e96' id='dafb81f4'/>
    <pointer-type-def type-id='cde4fdf6' id='cefcc09d'/>
    <pointer-type-def type-id='e7287f72' id='9e7208a7'/>
    <pointer-type-def type-id='ae1bd4b6' id='f2f0f2d5'/>
    <pointer-type-def type-id='f2f0f2d5' id='704e876d'/>
    <pointer-type-def type-id='4bc3a7ea' id='f67bec2d'/>
    <qualified-type-def type-id='f67bec2d' const='yes' id='ed8ad802'/>
    <pointer-type-def type-id='ed8ad802' id='199246f8'/>
    <pointer-type-def type-id='f67bec2d' id='0c148f05'/>
    <pointer-type-def type-id='0871126d' id='9e5369dc'/>
    <pointer-type-def type-id='520a899c' id='0fc09879'/>
    <pointer-type-def type-id='7f39b344' id='e3f0bb9d'/>
    <pointer-type-def type-id='e3f0bb9d' id='8af78115'/>
    <pointer-type-def type-id='48d30aea' id='fb652fad'/>
    <class-decl name='DLManagedTensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='4572a18f'/>
    <class-decl name='DLManagedTensorVersioned' is-struct='yes' visibility='default' is-declaration-only='yes' id='9089c088'/>
    <class-decl name='_cl_command_queue' is-struct='yes' visibility='default' is-declaration-only='yes' id='d42c2e2b'/>
    <class-decl name='_cl_mem' is-struct='yes' visibility='default' is-declaration-only='yes' id='15abe9ef'/>
    <class-decl name='weft_batch' is-struct='yes' visibility='default' is-declaration-only='yes' id='0409a6ec'/>
    <class-decl name='weft_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='b07b9667'/>
    <class-decl name='weft_error' is-struct='yes' visibility='default' is-declaration-only='yes' id='6f44d1f2'/>
    <class-decl name='weft_model' is-struct='yes' visibility='default' is-declaration-only='yes' id='30356f51'/>
    <class-decl name='weft_scope' is-struct='yes' visibility='default' is-declaration-only='yes' id='a8cb3ea0'/>
    <class-decl name='weft_session' is-struct='yes' visibility='default' is-declaration-only='yes' id='16961bc0'/>
    <class-decl name='weft_string' is-struct='yes' visibility='default' is-declaration-only='yes' id='b80ff3a5'/>
    <class-decl name='weft_tensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='10721b5d'/>
    <class-decl name='weft_variables' is-struct='yes' visibility='default' is-declaration-only='yes' id='cb7e0b5d'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='weft_arg_reduce' mangled-name='weft_arg_reduce' visibility='default' binding='global' elf-symbol-id='weft_arg_reduce@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='51c4c889'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_assign' mangled-name='weft_assign' visibility='default' binding='global' elf-symbol-id='weft_assign@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b7568550'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='weft_avg_pool' mangled-name='weft_avg_pool' visibility='default' binding='global' elf-symbol-id='weft_avg_pool@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='4e8b978a'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_avg_pool_grad' mangled-name='weft_avg_pool_grad' visibility='default' binding='global' elf-symbol-id='weft_avg_pool_grad@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='4e8b978a'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_batch_create' mangled-name='weft_batch_create' visibility='default' binding='global' elf-symbol-id='weft_batch_create@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='61134560'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_batch_crop' mangled-name='weft_batch_crop' visibility='default' binding='global' elf-symbol-id='weft_batch_crop@@weft_0.1'>
      <parameter type-id='3881062d'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='61134560'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_batch_flip' mangled-name='weft_batch_flip' visibility='default' binding='global' elf-symbol-id='weft_batch_flip@@weft_0.1'>
      <parameter type-id='3881062d'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='61134560'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_batch_layout' mangled-name='weft_batch_layout' visibility='default' binding='global' elf-symbol-id='weft_batch_layout@@weft_0.1'>
      <parameter type-id='3881062d'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='weft_batch_norm' mangled-name='weft_batch_norm' visibility='default' binding='global' elf-symbol-id='weft_batch_norm@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_batch_norm_layer' mangled-name='weft_batch_norm_layer' visibility='default' binding='global' elf-symbol-id='weft_batch_norm_layer@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='898c0915'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_batch_norm_options_init' mangled-name='weft_batch_norm_options_init' visibility='default' binding='global' elf-symbol-id='weft_batch_norm_options_init@@weft_0.1'>
      <parameter type-id='df942e30'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_batch_normalize' mangled-name='weft_batch_normalize' visibility='default' binding='global' elf-symbol-id='weft_batch_normalize@@weft_0.1'>
      <parameter type-id='3881062d'/>
      <parameter type-id='bc47ccdc'/>
      <parameter type-id='bc47ccdc'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='61134560'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_batch_pad' mangled-name='weft_batch_pad' visibility='default' binding='global' elf-symbol-id='weft_batch_pad@@weft_0.1'>
      <parameter type-id='3881062d'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c03938fe'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='61134560'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_batch_release' mangled-name='weft_batch_release' visibility='default' binding='global' elf-symbol-id='weft_batch_release@@weft_0.1'>
      <parameter type-id='0b98810a'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_batch_resize' mangled-name='weft_batch_resize' visibility='default' binding='global' elf-symbol-id='weft_batch_resize@@weft_0.1'>
      <parameter type-id='3881062d'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='98571ee8'/>
      <parameter type-id='61134560'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_batch_retain' mangled-name='weft_batch_retain' visibility='default' binding='global' elf-symbol-id='weft_batch_retain@@weft_0.1'>
      <parameter type-id='0b98810a'/>
      <return type-id='0b98810a'/>
    </function-decl>
    <function-decl name='weft_batch_sample' mangled-name='weft_batch_sample' visibility='default' binding='global' elf-symbol-id='weft_batch_sample@@weft_0.1'>
      <parameter type-id='3881062d'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_batch_size' mangled-name='weft_batch_size' visibility='default' binding='global' elf-symbol-id='weft_batch_size@@weft_0.1'>
      <parameter type-id='3881062d'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='weft_batch_stack' mangled-name='weft_batch_stack' visibility='default' binding='global' elf-symbol-id='weft_batch_stack@@weft_0.1'>
      <parameter type-id='3881062d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='0c148f05'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_batch_to_space_nd' mangled-name='weft_batch_to_space_nd' visibility='default' binding='global' elf-symbol-id='weft_batch_to_space_nd@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_binary' mangled-name='weft_binary' visibility='default' binding='global' elf-symbol-id='weft_binary@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='bdb35b7c'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_broadcast' mangled-name='weft_broadcast' visibility='default' binding='global' elf-symbol-id='weft_broadcast@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_call' mangled-name='weft_call' visibility='default' binding='global' elf-symbol-id='weft_call@@weft_0.2'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='dde215d9'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='0c148f05'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='weft_cast' mangled-name='weft_cast' visibility='default' binding='global' elf-symbol-id='weft_cast@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='5bff5efd'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_clamp' mangled-name='weft_clamp' visibility='default' binding='global' elf-symbol-id='weft_clamp@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_concat' mangled-name='weft_concat' visibility='default' binding='global' elf-symbol-id='weft_concat@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_constant' mangled-name='weft_constant' visibility='default' binding='global' elf-symbol-id='weft_constant@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='5bff5efd'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_context_create' mangled-name='weft_context_create' visibility='default' binding='global' elf-symbol-id='weft_context_create@@weft_0.1'>
      <parameter type-id='b91723d3'/>
      <parameter type-id='f104765f'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_context_get_info' mangled-name='weft_context_get_info' visibility='default' binding='global' elf-symbol-id='weft_context_get_info@@weft_0.1'>
      <parameter type-id='cf4e5e20'/>
      <parameter type-id='2f3eae02'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_context_options_init' mangled-name='weft_context_options_init' visibility='default' binding='global' elf-symbol-id='weft_context_options_init@@weft_0.1'>
      <parameter type-id='305357dc'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_context_register_op' mangled-name='weft_context_register_op' visibility='default' binding='global' elf-symbol-id='weft_context_register_op@@weft_0.2'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='09c1a248'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_context_release' mangled-name='weft_context_release' visibility='default' binding='global' elf-symbol-id='weft_context_release@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_context_retain' mangled-name='weft_context_retain' visibility='default' binding='global' elf-symbol-id='weft_context_retain@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <return type-id='ea08e7af'/>
    </function-decl>
    <function-decl name='weft_context_sync' mangled-name='weft_context_sync' visibility='default' binding='global' elf-symbol-id='weft_context_sync@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_conv2d' mangled-name='weft_conv2d' visibility='default' binding='global' elf-symbol-id='weft_conv2d@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='69576156'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_conv2d_backprop_bias' mangled-name='weft_conv2d_backprop_bias' visibility='default' binding='global' elf-symbol-id='weft_conv2d_backprop_bias@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='69576156'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_conv2d_backprop_filter' mangled-name='weft_conv2d_backprop_filter' visibility='default' binding='global' elf-symbol-id='weft_conv2d_backprop_filter@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='69576156'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_conv2d_backprop_input' mangled-name='weft_conv2d_backprop_input' visibility='default' binding='global' elf-symbol-id='weft_conv2d_backprop_input@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='69576156'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_conv_options_init' mangled-name='weft_conv_options_init' visibility='default' binding='global' elf-symbol-id='weft_conv_options_init@@weft_0.1'>
      <parameter type-id='b65b3e13'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_cross_entropy' mangled-name='weft_cross_entropy' visibility='default' binding='global' elf-symbol-id='weft_cross_entropy@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_custom_op_init' mangled-name='weft_custom_op_init' visibility='default' binding='global' elf-symbol-id='weft_custom_op_init@@weft_0.2'>
      <parameter type-id='10de540f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_device_count' mangled-name='weft_device_count' visibility='default' binding='global' elf-symbol-id='weft_device_count@@weft_0.1'>
      <parameter type-id='78c01427'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_device_get_info' mangled-name='weft_device_get_info' visibility='default' binding='global' elf-symbol-id='weft_device_get_info@@weft_0.1'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='2eaaacdf'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_dropout' mangled-name='weft_dropout' visibility='default' binding='global' elf-symbol-id='weft_dropout@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_dtype_name' mangled-name='weft_dtype_name' visibility='default' binding='global' elf-symbol-id='weft_dtype_name@@weft_0.1'>
      <parameter type-id='5bff5efd'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='weft_dtype_size' mangled-name='weft_dtype_size' visibility='default' binding='global' elf-symbol-id='weft_dtype_size@@weft_0.1'>
      <parameter type-id='5bff5efd'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='weft_elu' mangled-name='weft_elu' visibility='default' binding='global' elf-symbol-id='weft_elu@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_error_code' mangled-name='weft_error_code' visibility='default' binding='global' elf-symbol-id='weft_error_code@@weft_0.1'>
      <parameter type-id='da7f62b3'/>
      <return type-id='647ef825'/>
    </function-decl>
    <function-decl name='weft_error_message' mangled-name='weft_error_message' visibility='default' binding='global' elf-symbol-id='weft_error_message@@weft_0.1'>
      <parameter type-id='da7f62b3'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='weft_error_release' mangled-name='weft_error_release' visibility='default' binding='global' elf-symbol-id='weft_error_release@@weft_0.1'>
      <parameter type-id='d1fc1820'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_features' mangled-name='weft_features' visibility='default' binding='global' elf-symbol-id='weft_features@@weft_0.1'>
      <return type-id='8f92235e'/>
    </function-decl>
    <function-decl name='weft_flip' mangled-name='weft_flip' visibility='default' binding='global' elf-symbol-id='weft_flip@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_frame_options_init' mangled-name='weft_frame_options_init' visibility='default' binding='global' elf-symbol-id='weft_frame_options_init@@weft_0.2'>
      <parameter type-id='9bee94c2'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_frame_placement' mangled-name='weft_frame_placement' visibility='default' binding='global' elf-symbol-id='weft_frame_placement@@weft_0.2'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='ce827fed'/>
      <parameter type-id='4aafb922'/>
      <parameter type-id='4aafb922'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_frame_to_input' mangled-name='weft_frame_to_input' visibility='default' binding='global' elf-symbol-id='weft_frame_to_input@@weft_0.2'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='ce827fed'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_gather' mangled-name='weft_gather' visibility='default' binding='global' elf-symbol-id='weft_gather@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_gradients' mangled-name='weft_gradients' visibility='default' binding='global' elf-symbol-id='weft_gradients@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='0c148f05'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='weft_hard_sigmoid' mangled-name='weft_hard_sigmoid' visibility='default' binding='global' elf-symbol-id='weft_hard_sigmoid@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='a6c45d85'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_input' mangled-name='weft_input' visibility='default' binding='global' elf-symbol-id='weft_input@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='5bff5efd'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='13956559'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_leaky_relu' mangled-name='weft_leaky_relu' visibility='default' binding='global' elf-symbol-id='weft_leaky_relu@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_log_softmax' mangled-name='weft_log_softmax' visibility='default' binding='global' elf-symbol-id='weft_log_softmax@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_lrn' mangled-name='weft_lrn' visibility='default' binding='global' elf-symbol-id='weft_lrn@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='4474c252'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_lrn_grad' mangled-name='weft_lrn_grad' visibility='default' binding='global' elf-symbol-id='weft_lrn_grad@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='4474c252'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_lrn_options_init' mangled-name='weft_lrn_options_init' visibility='default' binding='global' elf-symbol-id='weft_lrn_options_init@@weft_0.1'>
      <parameter type-id='ec23725d'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_lrn_options_init_onnx' mangled-name='weft_lrn_options_init_onnx' visibility='default' binding='global' elf-symbol-id='weft_lrn_options_init_onnx@@weft_0.1'>
      <parameter type-id='ec23725d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_matmul' mangled-name='weft_matmul' visibility='default' binding='global' elf-symbol-id='weft_matmul@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_max_pool' mangled-name='weft_max_pool' visibility='default' binding='global' elf-symbol-id='weft_max_pool@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='4e8b978a'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_max_pool_grad' mangled-name='weft_max_pool_grad' visibility='default' binding='global' elf-symbol-id='weft_max_pool_grad@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='4e8b978a'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_minimize' mangled-name='weft_minimize' visibility='default' binding='global' elf-symbol-id='weft_minimize@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='ffe59dab'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='weft_model_apply' mangled-name='weft_model_apply' visibility='default' binding='global' elf-symbol-id='weft_model_apply@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='99680019'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='0c148f05'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='weft_model_apply_variables' mangled-name='weft_model_apply_variables' visibility='default' binding='global' elf-symbol-id='weft_model_apply_variables@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='99680019'/>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='0c148f05'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='weft_model_compile' mangled-name='weft_model_compile' visibility='default' binding='global' elf-symbol-id='weft_model_compile@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='13956559'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='28a1ab55'/>
      <parameter type-id='b1b85049'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_model_find_input' mangled-name='weft_model_find_input' visibility='default' binding='global' elf-symbol-id='weft_model_find_input@@weft_0.1'>
      <parameter type-id='8ee1c05e'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='78c01427'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_model_find_output' mangled-name='weft_model_find_output' visibility='default' binding='global' elf-symbol-id='weft_model_find_output@@weft_0.1'>
      <parameter type-id='8ee1c05e'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='78c01427'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_model_input_count' mangled-name='weft_model_input_count' visibility='default' binding='global' elf-symbol-id='weft_model_input_count@@weft_0.1'>
      <parameter type-id='8ee1c05e'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='weft_model_input_info' mangled-name='weft_model_input_info' visibility='default' binding='global' elf-symbol-id='weft_model_input_info@@weft_0.1'>
      <parameter type-id='8ee1c05e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9e5369dc'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_model_load' mangled-name='weft_model_load' visibility='default' binding='global' elf-symbol-id='weft_model_load@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='28a1ab55'/>
      <parameter type-id='b1b85049'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_model_load_borrowed' mangled-name='weft_model_load_borrowed' visibility='default' binding='global' elf-symbol-id='weft_model_load_borrowed@@weft_0.2'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b7f9d8e6'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='28a1ab55'/>
      <parameter type-id='b1b85049'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_model_load_memory' mangled-name='weft_model_load_memory' visibility='default' binding='global' elf-symbol-id='weft_model_load_memory@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='28a1ab55'/>
      <parameter type-id='b1b85049'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_model_metadata' mangled-name='weft_model_metadata' visibility='default' binding='global' elf-symbol-id='weft_model_metadata@@weft_0.1'>
      <parameter type-id='8ee1c05e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='7d3cd834'/>
      <parameter type-id='7d3cd834'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='weft_model_needs' mangled-name='weft_model_needs' visibility='default' binding='global' elf-symbol-id='weft_model_needs@@weft_0.2'>
      <parameter type-id='8ee1c05e'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='weft_model_options_init' mangled-name='weft_model_options_init' visibility='default' binding='global' elf-symbol-id='weft_model_options_init@@weft_0.1'>
      <parameter type-id='6365a232'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_model_output_count' mangled-name='weft_model_output_count' visibility='default' binding='global' elf-symbol-id='weft_model_output_count@@weft_0.1'>
      <parameter type-id='8ee1c05e'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='weft_model_output_info' mangled-name='weft_model_output_info' visibility='default' binding='global' elf-symbol-id='weft_model_output_info@@weft_0.1'>
      <parameter type-id='8ee1c05e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9e5369dc'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_model_release' mangled-name='weft_model_release' visibility='default' binding='global' elf-symbol-id='weft_model_release@@weft_0.1'>
      <parameter type-id='99680019'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_model_retain' mangled-name='weft_model_retain' visibility='default' binding='global' elf-symbol-id='weft_model_retain@@weft_0.1'>
      <parameter type-id='99680019'/>
      <return type-id='99680019'/>
    </function-decl>
    <function-decl name='weft_model_run' mangled-name='weft_model_run' visibility='default' binding='global' elf-symbol-id='weft_model_run@@weft_0.1'>
      <parameter type-id='99680019'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='0c148f05'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_model_save' mangled-name='weft_model_save' visibility='default' binding='global' elf-symbol-id='weft_model_save@@weft_0.1'>
      <parameter type-id='8ee1c05e'/>
      <parameter type-id='80f4b756'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_model_value_count' mangled-name='weft_model_value_count' visibility='default' binding='global' elf-symbol-id='weft_model_value_count@@weft_0.2'>
      <parameter type-id='8ee1c05e'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='weft_model_value_info' mangled-name='weft_model_value_info' visibility='default' binding='global' elf-symbol-id='weft_model_value_info@@weft_0.2'>
      <parameter type-id='8ee1c05e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9e5369dc'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_op_attribute' mangled-name='weft_op_attribute' visibility='default' binding='global' elf-symbol-id='weft_op_attribute@@weft_0.2'>
      <parameter type-id='a2c98175'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='5ff33382'/>
      <parameter type-id='78c01427'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='weft_opencl_context_create' mangled-name='weft_opencl_context_create' visibility='default' binding='global' elf-symbol-id='weft_opencl_context_create@@weft_0.1'>
      <parameter type-id='ffab62bb'/>
      <parameter type-id='b91723d3'/>
      <parameter type-id='f104765f'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_opencl_context_queue' mangled-name='weft_opencl_context_queue' visibility='default' binding='global' elf-symbol-id='weft_opencl_context_queue@@weft_0.1'>
      <parameter type-id='cf4e5e20'/>
      <parameter type-id='0bcc2a43'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_opencl_tensor_memory' mangled-name='weft_opencl_tensor_memory' visibility='default' binding='global' elf-symbol-id='weft_opencl_tensor_memory@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <parameter type-id='7342e667'/>
      <parameter type-id='78c01427'/>
      <parameter type-id='cb785ebf'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_opencl_tensor_wrap' mangled-name='weft_opencl_tensor_wrap' visibility='default' binding='global' elf-symbol-id='weft_opencl_tensor_wrap@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='5bff5efd'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='4878dc77'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='0c148f05'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_opencl_tune' mangled-name='weft_opencl_tune' visibility='default' binding='global' elf-symbol-id='weft_opencl_tune@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='704e876d'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_optimizer_options_init' mangled-name='weft_optimizer_options_init' visibility='default' binding='global' elf-symbol-id='weft_optimizer_options_init@@weft_0.1'>
      <parameter type-id='f05ccfa8'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_pad' mangled-name='weft_pad' visibility='default' binding='global' elf-symbol-id='weft_pad@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c03938fe'/>
      <parameter type-id='b7568550'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_parameter' mangled-name='weft_parameter' visibility='default' binding='global' elf-symbol-id='weft_parameter@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='953946d1'/>
      <parameter type-id='a6c45d85'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_pool_options_init' mangled-name='weft_pool_options_init' visibility='default' binding='global' elf-symbol-id='weft_pool_options_init@@weft_0.1'>
      <parameter type-id='92109ddb'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_random_like' mangled-name='weft_random_like' visibility='default' binding='global' elf-symbol-id='weft_random_like@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='f3583f2d'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_reduce' mangled-name='weft_reduce' visibility='default' binding='global' elf-symbol-id='weft_reduce@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='51c4c889'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_relayout' mangled-name='weft_relayout' visibility='default' binding='global' elf-symbol-id='weft_relayout@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_reshape' mangled-name='weft_reshape' visibility='default' binding='global' elf-symbol-id='weft_reshape@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_resize' mangled-name='weft_resize' visibility='default' binding='global' elf-symbol-id='weft_resize@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='98571ee8'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_resize_options_init' mangled-name='weft_resize_options_init' visibility='default' binding='global' elf-symbol-id='weft_resize_options_init@@weft_0.1'>
      <parameter type-id='4808ef19'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_scalar' mangled-name='weft_scalar' visibility='default' binding='global' elf-symbol-id='weft_scalar@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='5bff5efd'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_scope_create' mangled-name='weft_scope_create' visibility='default' binding='global' elf-symbol-id='weft_scope_create@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='aa51a7b4'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_scope_error' mangled-name='weft_scope_error' visibility='default' binding='global' elf-symbol-id='weft_scope_error@@weft_0.1'>
      <parameter type-id='ee4c62a9'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_scope_release' mangled-name='weft_scope_release' visibility='default' binding='global' elf-symbol-id='weft_scope_release@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_scope_reset' mangled-name='weft_scope_reset' visibility='default' binding='global' elf-symbol-id='weft_scope_reset@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_scope_retain' mangled-name='weft_scope_retain' visibility='default' binding='global' elf-symbol-id='weft_scope_retain@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <return type-id='45ac59d6'/>
    </function-decl>
    <function-decl name='weft_session_cache_length' mangled-name='weft_session_cache_length' visibility='default' binding='global' elf-symbol-id='weft_session_cache_length@@weft_0.2'>
      <parameter type-id='cc9ce365'/>
      <parameter type-id='cb785ebf'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_copy_state' mangled-name='weft_session_copy_state' visibility='default' binding='global' elf-symbol-id='weft_session_copy_state@@weft_0.2'>
      <parameter type-id='197c7e96'/>
      <parameter type-id='cc9ce365'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_create' mangled-name='weft_session_create' visibility='default' binding='global' elf-symbol-id='weft_session_create@@weft_0.1'>
      <parameter type-id='99680019'/>
      <parameter type-id='dafb81f4'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_describe' mangled-name='weft_session_describe' visibility='default' binding='global' elf-symbol-id='weft_session_describe@@weft_0.1'>
      <parameter type-id='cc9ce365'/>
      <parameter type-id='9a6dacec'/>
      <parameter type-id='704e876d'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_get_info' mangled-name='weft_session_get_info' visibility='default' binding='global' elf-symbol-id='weft_session_get_info@@weft_0.1'>
      <parameter type-id='cc9ce365'/>
      <parameter type-id='cefcc09d'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_output_info' mangled-name='weft_session_output_info' visibility='default' binding='global' elf-symbol-id='weft_session_output_info@@weft_0.1'>
      <parameter type-id='cc9ce365'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9e5369dc'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_prepare' mangled-name='weft_session_prepare' visibility='default' binding='global' elf-symbol-id='weft_session_prepare@@weft_0.1'>
      <parameter type-id='197c7e96'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_release' mangled-name='weft_session_release' visibility='default' binding='global' elf-symbol-id='weft_session_release@@weft_0.1'>
      <parameter type-id='197c7e96'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_session_reserve' mangled-name='weft_session_reserve' visibility='default' binding='global' elf-symbol-id='weft_session_reserve@@weft_0.2'>
      <parameter type-id='197c7e96'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9da381c4'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_reset_state' mangled-name='weft_session_reset_state' visibility='default' binding='global' elf-symbol-id='weft_session_reset_state@@weft_0.1'>
      <parameter type-id='197c7e96'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_retain' mangled-name='weft_session_retain' visibility='default' binding='global' elf-symbol-id='weft_session_retain@@weft_0.1'>
      <parameter type-id='197c7e96'/>
      <return type-id='197c7e96'/>
    </function-decl>
    <function-decl name='weft_session_run' mangled-name='weft_session_run' visibility='default' binding='global' elf-symbol-id='weft_session_run@@weft_0.1'>
      <parameter type-id='197c7e96'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='0c148f05'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_run_into' mangled-name='weft_session_run_into' visibility='default' binding='global' elf-symbol-id='weft_session_run_into@@weft_0.1'>
      <parameter type-id='197c7e96'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_run_selected' mangled-name='weft_session_run_selected' visibility='default' binding='global' elf-symbol-id='weft_session_run_selected@@weft_0.2'>
      <parameter type-id='197c7e96'/>
      <parameter type-id='199246f8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='ee21e71c'/>
      <parameter type-id='0c148f05'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_set_cancelled' mangled-name='weft_session_set_cancelled' visibility='default' binding='global' elf-symbol-id='weft_session_set_cancelled@@weft_0.1'>
      <parameter type-id='197c7e96'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_session_set_profiling' mangled-name='weft_session_set_profiling' visibility='default' binding='global' elf-symbol-id='weft_session_set_profiling@@weft_0.1'>
      <parameter type-id='197c7e96'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_session_step_info' mangled-name='weft_session_step_info' visibility='default' binding='global' elf-symbol-id='weft_session_step_info@@weft_0.1'>
      <parameter type-id='cc9ce365'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9e7208a7'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_tie' mangled-name='weft_session_tie' visibility='default' binding='global' elf-symbol-id='weft_session_tie@@weft_0.1'>
      <parameter type-id='197c7e96'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b7568550'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_tie_cache' mangled-name='weft_session_tie_cache' visibility='default' binding='global' elf-symbol-id='weft_session_tie_cache@@weft_0.2'>
      <parameter type-id='197c7e96'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_session_truncate_cache' mangled-name='weft_session_truncate_cache' visibility='default' binding='global' elf-symbol-id='weft_session_truncate_cache@@weft_0.2'>
      <parameter type-id='197c7e96'/>
      <parameter type-id='9da381c4'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_simd_name' mangled-name='weft_simd_name' visibility='default' binding='global' elf-symbol-id='weft_simd_name@@weft_0.1'>
      <parameter type-id='9de46ea2'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='weft_slice' mangled-name='weft_slice' visibility='default' binding='global' elf-symbol-id='weft_slice@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_softmax' mangled-name='weft_softmax' visibility='default' binding='global' elf-symbol-id='weft_softmax@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_space_to_batch_nd' mangled-name='weft_space_to_batch_nd' visibility='default' binding='global' elf-symbol-id='weft_space_to_batch_nd@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_squared_error' mangled-name='weft_squared_error' visibility='default' binding='global' elf-symbol-id='weft_squared_error@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_stop_gradient' mangled-name='weft_stop_gradient' visibility='default' binding='global' elf-symbol-id='weft_stop_gradient@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_string_data' mangled-name='weft_string_data' visibility='default' binding='global' elf-symbol-id='weft_string_data@@weft_0.1'>
      <parameter type-id='3bb78724'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='weft_string_release' mangled-name='weft_string_release' visibility='default' binding='global' elf-symbol-id='weft_string_release@@weft_0.1'>
      <parameter type-id='f2f0f2d5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_tensor_byte_size' mangled-name='weft_tensor_byte_size' visibility='default' binding='global' elf-symbol-id='weft_tensor_byte_size@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='weft_tensor_create' mangled-name='weft_tensor_create' visibility='default' binding='global' elf-symbol-id='weft_tensor_create@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='5bff5efd'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='0c148f05'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_create_with_layout' mangled-name='weft_tensor_create_with_layout' visibility='default' binding='global' elf-symbol-id='weft_tensor_create_with_layout@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='5bff5efd'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='0c148f05'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_dtype' mangled-name='weft_tensor_dtype' visibility='default' binding='global' elf-symbol-id='weft_tensor_dtype@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <return type-id='5bff5efd'/>
    </function-decl>
    <function-decl name='weft_tensor_element_count' mangled-name='weft_tensor_element_count' visibility='default' binding='global' elf-symbol-id='weft_tensor_element_count@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='weft_tensor_equal' mangled-name='weft_tensor_equal' visibility='default' binding='global' elf-symbol-id='weft_tensor_equal@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='7292109c'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_format' mangled-name='weft_tensor_format' visibility='default' binding='global' elf-symbol-id='weft_tensor_format@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='704e876d'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_from_dlpack' mangled-name='weft_tensor_from_dlpack' visibility='default' binding='global' elf-symbol-id='weft_tensor_from_dlpack@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='2e154b9e'/>
      <parameter type-id='0c148f05'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_from_dlpack_legacy' mangled-name='weft_tensor_from_dlpack_legacy' visibility='default' binding='global' elf-symbol-id='weft_tensor_from_dlpack_legacy@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='3cfca5d7'/>
      <parameter type-id='0c148f05'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_get' mangled-name='weft_tensor_get' visibility='default' binding='global' elf-symbol-id='weft_tensor_get@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='5bff5efd'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_hash' mangled-name='weft_tensor_hash' visibility='default' binding='global' elf-symbol-id='weft_tensor_hash@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <parameter type-id='5d6479ae'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_is_symbolic' mangled-name='weft_tensor_is_symbolic' visibility='default' binding='global' elf-symbol-id='weft_tensor_is_symbolic@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='weft_tensor_is_writable' mangled-name='weft_tensor_is_writable' visibility='default' binding='global' elf-symbol-id='weft_tensor_is_writable@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='weft_tensor_layout' mangled-name='weft_tensor_layout' visibility='default' binding='global' elf-symbol-id='weft_tensor_layout@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <parameter type-id='4aafb922'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_map' mangled-name='weft_tensor_map' visibility='default' binding='global' elf-symbol-id='weft_tensor_map@@weft_0.1'>
      <parameter type-id='f67bec2d'/>
      <parameter type-id='47ecd3c9'/>
      <parameter type-id='63e171df'/>
      <parameter type-id='cb785ebf'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_parse_onnx' mangled-name='weft_tensor_parse_onnx' visibility='default' binding='global' elf-symbol-id='weft_tensor_parse_onnx@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='0c148f05'/>
      <parameter type-id='704e876d'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_rank' mangled-name='weft_tensor_rank' visibility='default' binding='global' elf-symbol-id='weft_tensor_rank@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='weft_tensor_read' mangled-name='weft_tensor_read' visibility='default' binding='global' elf-symbol-id='weft_tensor_read@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_release' mangled-name='weft_tensor_release' visibility='default' binding='global' elf-symbol-id='weft_tensor_release@@weft_0.1'>
      <parameter type-id='f67bec2d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_tensor_retain' mangled-name='weft_tensor_retain' visibility='default' binding='global' elf-symbol-id='weft_tensor_retain@@weft_0.1'>
      <parameter type-id='f67bec2d'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_tensor_set' mangled-name='weft_tensor_set' visibility='default' binding='global' elf-symbol-id='weft_tensor_set@@weft_0.1'>
      <parameter type-id='f67bec2d'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='5bff5efd'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_shape' mangled-name='weft_tensor_shape' visibility='default' binding='global' elf-symbol-id='weft_tensor_shape@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <return type-id='505bed1a'/>
    </function-decl>
    <function-decl name='weft_tensor_to_dlpack' mangled-name='weft_tensor_to_dlpack' visibility='default' binding='global' elf-symbol-id='weft_tensor_to_dlpack@@weft_0.1'>
      <parameter type-id='f67bec2d'/>
      <parameter type-id='3f862c5c'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_to_dlpack_legacy' mangled-name='weft_tensor_to_dlpack_legacy' visibility='default' binding='global' elf-symbol-id='weft_tensor_to_dlpack_legacy@@weft_0.1'>
      <parameter type-id='f67bec2d'/>
      <parameter type-id='feb94d47'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_unmap' mangled-name='weft_tensor_unmap' visibility='default' binding='global' elf-symbol-id='weft_tensor_unmap@@weft_0.1'>
      <parameter type-id='f67bec2d'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_visit' mangled-name='weft_tensor_visit' visibility='default' binding='global' elf-symbol-id='weft_tensor_visit@@weft_0.1'>
      <parameter type-id='b7568550'/>
      <parameter type-id='72d6bf13'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_wrap' mangled-name='weft_tensor_wrap' visibility='default' binding='global' elf-symbol-id='weft_tensor_wrap@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='5bff5efd'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='d5867090'/>
      <parameter type-id='0c148f05'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_tensor_write' mangled-name='weft_tensor_write' visibility='default' binding='global' elf-symbol-id='weft_tensor_write@@weft_0.1'>
      <parameter type-id='f67bec2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_transpose' mangled-name='weft_transpose' visibility='default' binding='global' elf-symbol-id='weft_transpose@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_unary' mangled-name='weft_unary' visibility='default' binding='global' elf-symbol-id='weft_unary@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='0a1065a0'/>
      <parameter type-id='b7568550'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_variable' mangled-name='weft_variable' visibility='default' binding='global' elf-symbol-id='weft_variable@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='80f4b756'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_variables_add' mangled-name='weft_variables_add' visibility='default' binding='global' elf-symbol-id='weft_variables_add@@weft_0.1'>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_variables_add_weights' mangled-name='weft_variables_add_weights' visibility='default' binding='global' elf-symbol-id='weft_variables_add_weights@@weft_0.1'>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='8ee1c05e'/>
      <parameter type-id='80f4b756'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_variables_count' mangled-name='weft_variables_count' visibility='default' binding='global' elf-symbol-id='weft_variables_count@@weft_0.1'>
      <parameter type-id='d60fa95a'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='weft_variables_create' mangled-name='weft_variables_create' visibility='default' binding='global' elf-symbol-id='weft_variables_create@@weft_0.1'>
      <parameter type-id='ea08e7af'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='8af78115'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_variables_get' mangled-name='weft_variables_get' visibility='default' binding='global' elf-symbol-id='weft_variables_get@@weft_0.1'>
      <parameter type-id='d60fa95a'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='0c148f05'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_variables_get_info' mangled-name='weft_variables_get_info' visibility='default' binding='global' elf-symbol-id='weft_variables_get_info@@weft_0.1'>
      <parameter type-id='d60fa95a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='0fc09879'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_variables_load' mangled-name='weft_variables_load' visibility='default' binding='global' elf-symbol-id='weft_variables_load@@weft_0.1'>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='80f4b756'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_variables_release' mangled-name='weft_variables_release' visibility='default' binding='global' elf-symbol-id='weft_variables_release@@weft_0.1'>
      <parameter type-id='e3f0bb9d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='weft_variables_retain' mangled-name='weft_variables_retain' visibility='default' binding='global' elf-symbol-id='weft_variables_retain@@weft_0.1'>
      <parameter type-id='e3f0bb9d'/>
      <return type-id='e3f0bb9d'/>
    </function-decl>
    <function-decl name='weft_variables_save' mangled-name='weft_variables_save' visibility='default' binding='global' elf-symbol-id='weft_variables_save@@weft_0.1'>
      <parameter type-id='d60fa95a'/>
      <parameter type-id='80f4b756'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_variables_set' mangled-name='weft_variables_set' visibility='default' binding='global' elf-symbol-id='weft_variables_set@@weft_0.1'>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b7568550'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_variables_set_trainable' mangled-name='weft_variables_set_trainable' visibility='default' binding='global' elf-symbol-id='weft_variables_set_trainable@@weft_0.1'>
      <parameter type-id='e3f0bb9d'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='d1fc1820'/>
    </function-decl>
    <function-decl name='weft_version' mangled-name='weft_version' visibility='default' binding='global' elf-symbol-id='weft_version@@weft_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='weft_where' mangled-name='weft_where' visibility='default' binding='global' elf-symbol-id='weft_where@@weft_0.1'>
      <parameter type-id='45ac59d6'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <parameter type-id='b7568550'/>
      <return type-id='f67bec2d'/>
    </function-decl>
    <function-decl name='weft_wrap_options_init' mangled-name='weft_wrap_options_init' visibility='default' binding='global' elf-symbol-id='weft_wrap_options_init@@weft_0.1'>
      <parameter type-id='fb652fad'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type id='86c05f00'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type id='a7ae539a'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='817ca552'/>
      <return type-id='647ef825'/>
    </function-type>
    <function-type id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type id='fda39aa9'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type id='609191f2'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type id='550a35bd'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='76794904'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type id='ef09b006'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type id='372c10fc'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
