// Generated from include/weft by generate.py. Do not edit.

pub const WEFT_VERSION_MAJOR: i32 = 0;
pub const WEFT_VERSION_MINOR: i32 = 2;
pub const WEFT_VERSION_PATCH: i32 = 0;
pub const WEFT_MAX_RANK: usize = 8;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_error {
    _unused: [u8; 0],
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_string {
    _unused: [u8; 0],
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_context {
    _unused: [u8; 0],
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_tensor {
    _unused: [u8; 0],
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_batch {
    _unused: [u8; 0],
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_scope {
    _unused: [u8; 0],
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_model {
    _unused: [u8; 0],
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_session {
    _unused: [u8; 0],
}
extern "C" {
    pub fn weft_version() -> *const ::std::os::raw::c_char;
}
pub const WEFT_FEATURE_OPENCL: i32 = 1;
pub const WEFT_FEATURE_ONNX: i32 = 2;
pub const WEFT_FEATURE_TRAINING: i32 = 4;
extern "C" {
    pub fn weft_features() -> u32;
}
pub const WEFT_OK: weft_status = 0;
pub const WEFT_ERROR_INVALID_ARGUMENT: weft_status = 1;
pub const WEFT_ERROR_OUT_OF_MEMORY: weft_status = 2;
pub const WEFT_ERROR_IO: weft_status = 3;
pub const WEFT_ERROR_INVALID_MODEL: weft_status = 4;
pub const WEFT_ERROR_UNSUPPORTED: weft_status = 5;
pub const WEFT_ERROR_LIMIT: weft_status = 6;
pub const WEFT_ERROR_DEVICE: weft_status = 7;
pub const WEFT_ERROR_CANCELLED: weft_status = 8;
pub const WEFT_ERROR_INTERNAL: weft_status = 9;
pub type weft_status = i32;
extern "C" {
    pub fn weft_error_code(error: *const weft_error) -> weft_status;
    pub fn weft_error_message(error: *const weft_error) -> *const ::std::os::raw::c_char;
    pub fn weft_error_release(error: *mut weft_error);
    pub fn weft_string_data(string: *const weft_string) -> *const ::std::os::raw::c_char;
    pub fn weft_string_release(string: *mut weft_string);
}
pub const WEFT_SIMD_BEST: weft_simd = 0;
pub const WEFT_SIMD_FALLBACK: weft_simd = 1;
pub const WEFT_SIMD_SSE4: weft_simd = 2;
pub const WEFT_SIMD_AVX2: weft_simd = 3;
pub const WEFT_SIMD_AVX512: weft_simd = 4;
pub const WEFT_SIMD_NEON: weft_simd = 5;
pub type weft_simd = i32;
extern "C" {
    pub fn weft_simd_name(simd: weft_simd) -> *const ::std::os::raw::c_char;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_device_info {
    pub struct_size: u32,
    pub compute_units: u32,
    pub memory_bytes: u64,
    pub id: [::std::os::raw::c_char; 32usize],
    pub name: [::std::os::raw::c_char; 128usize],
    pub features: [::std::os::raw::c_char; 256usize],
}
extern "C" {
    pub fn weft_device_count(count: *mut usize) -> *mut weft_error;
    pub fn weft_device_get_info(index: usize, info: *mut weft_device_info) -> *mut weft_error;
}
pub type weft_parallel_for_fn = ::std::option::Option<
    unsafe extern "C" fn(
        user_data: *mut ::std::os::raw::c_void,
        count: usize,
        task: ::std::option::Option<
            unsafe extern "C" fn(task_data: *mut ::std::os::raw::c_void, index: usize),
        >,
        task_data: *mut ::std::os::raw::c_void,
    ),
>;
pub type weft_allocate_fn = ::std::option::Option<
    unsafe extern "C" fn(
        user_data: *mut ::std::os::raw::c_void,
        bytes: usize,
        alignment: usize,
    ) -> *mut ::std::os::raw::c_void,
>;
pub type weft_free_fn = ::std::option::Option<
    unsafe extern "C" fn(
        user_data: *mut ::std::os::raw::c_void,
        memory: *mut ::std::os::raw::c_void,
        bytes: usize,
        alignment: usize,
    ),
>;
pub type weft_log_fn = ::std::option::Option<
    unsafe extern "C" fn(
        user_data: *mut ::std::os::raw::c_void,
        message: *const ::std::os::raw::c_char,
    ),
>;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_context_options {
    pub struct_size: u32,
    pub threads: i32,
    pub max_simd: weft_simd,
    pub reserved: u32,
    pub memory_limit_bytes: u64,
    pub device: *const ::std::os::raw::c_char,
    pub cache_folder: *const ::std::os::raw::c_char,
    pub parallel_for: weft_parallel_for_fn,
    pub parallel_for_data: *mut ::std::os::raw::c_void,
    pub allocate: weft_allocate_fn,
    pub free: weft_free_fn,
    pub allocator_data: *mut ::std::os::raw::c_void,
    pub log: weft_log_fn,
    pub log_data: *mut ::std::os::raw::c_void,
    pub release:
        ::std::option::Option<unsafe extern "C" fn(user_data: *mut ::std::os::raw::c_void)>,
    pub release_data: *mut ::std::os::raw::c_void,
    pub reserved_pointer: *mut ::std::os::raw::c_void,
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_context_info {
    pub struct_size: u32,
    pub threads: i32,
    pub simd: weft_simd,
    pub reserved: u32,
    pub bytes_in_use: u64,
    pub peak_bytes: u64,
    pub eager_conversions: u64,
    pub device: [::std::os::raw::c_char; 32usize],
}
extern "C" {
    pub fn weft_context_options_init(options: *mut weft_context_options, struct_size: usize);
    pub fn weft_context_create(
        options: *const weft_context_options,
        context: *mut *mut weft_context,
    ) -> *mut weft_error;
    pub fn weft_context_retain(context: *mut weft_context) -> *mut weft_context;
    pub fn weft_context_release(context: *mut weft_context);
    pub fn weft_context_get_info(
        context: *const weft_context,
        info: *mut weft_context_info,
    ) -> *mut weft_error;
    pub fn weft_context_sync(context: *mut weft_context) -> *mut weft_error;
}
pub const WEFT_F32: weft_dtype = 1;
pub const WEFT_F64: weft_dtype = 2;
pub const WEFT_F16: weft_dtype = 3;
pub const WEFT_BF16: weft_dtype = 4;
pub const WEFT_I8: weft_dtype = 5;
pub const WEFT_U8: weft_dtype = 6;
pub const WEFT_I16: weft_dtype = 7;
pub const WEFT_U16: weft_dtype = 8;
pub const WEFT_I32: weft_dtype = 9;
pub const WEFT_U32: weft_dtype = 10;
pub const WEFT_I64: weft_dtype = 11;
pub const WEFT_U64: weft_dtype = 12;
pub const WEFT_BOOL: weft_dtype = 13;
pub type weft_dtype = i32;
extern "C" {
    pub fn weft_dtype_size(dtype: weft_dtype) -> usize;
    pub fn weft_dtype_name(dtype: weft_dtype) -> *const ::std::os::raw::c_char;
    pub fn weft_tensor_create(
        context: *mut weft_context,
        dtype: weft_dtype,
        shape: *const i64,
        rank: usize,
        data: *const ::std::os::raw::c_void,
        bytes: usize,
        tensor: *mut *mut weft_tensor,
    ) -> *mut weft_error;
    pub fn weft_tensor_create_with_layout(
        context: *mut weft_context,
        dtype: weft_dtype,
        shape: *const i64,
        rank: usize,
        minor_to_major: *const i32,
        data: *const ::std::os::raw::c_void,
        bytes: usize,
        tensor: *mut *mut weft_tensor,
    ) -> *mut weft_error;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_wrap_options {
    pub struct_size: u32,
    pub read_only: i32,
    pub byte_strides: *const i64,
    pub release:
        ::std::option::Option<unsafe extern "C" fn(user_data: *mut ::std::os::raw::c_void)>,
    pub release_data: *mut ::std::os::raw::c_void,
    pub reserved_pointer: *mut ::std::os::raw::c_void,
}
extern "C" {
    pub fn weft_wrap_options_init(options: *mut weft_wrap_options, struct_size: usize);
    pub fn weft_tensor_wrap(
        context: *mut weft_context,
        dtype: weft_dtype,
        shape: *const i64,
        rank: usize,
        data: *mut ::std::os::raw::c_void,
        bytes: usize,
        options: *const weft_wrap_options,
        tensor: *mut *mut weft_tensor,
    ) -> *mut weft_error;
    pub fn weft_tensor_parse_onnx(
        context: *mut weft_context,
        data: *const ::std::os::raw::c_void,
        bytes: usize,
        tensor: *mut *mut weft_tensor,
        name: *mut *mut weft_string,
    ) -> *mut weft_error;
    pub fn weft_tensor_retain(tensor: *mut weft_tensor) -> *mut weft_tensor;
    pub fn weft_tensor_release(tensor: *mut weft_tensor);
    pub fn weft_tensor_dtype(tensor: *const weft_tensor) -> weft_dtype;
    pub fn weft_tensor_rank(tensor: *const weft_tensor) -> usize;
    pub fn weft_tensor_shape(tensor: *const weft_tensor) -> *const i64;
    pub fn weft_tensor_element_count(tensor: *const weft_tensor) -> i64;
    pub fn weft_tensor_byte_size(tensor: *const weft_tensor) -> usize;
    pub fn weft_tensor_is_symbolic(tensor: *const weft_tensor) -> ::std::os::raw::c_int;
    pub fn weft_tensor_is_writable(tensor: *const weft_tensor) -> ::std::os::raw::c_int;
    pub fn weft_tensor_layout(
        tensor: *const weft_tensor,
        minor_to_major: *mut i32,
        rank: usize,
    ) -> *mut weft_error;
    pub fn weft_tensor_read(
        tensor: *const weft_tensor,
        data: *mut ::std::os::raw::c_void,
        bytes: usize,
    ) -> *mut weft_error;
    pub fn weft_tensor_write(
        tensor: *mut weft_tensor,
        data: *const ::std::os::raw::c_void,
        bytes: usize,
    ) -> *mut weft_error;
    pub fn weft_tensor_get(
        tensor: *const weft_tensor,
        index: *const i64,
        rank: usize,
        dtype: weft_dtype,
        value: *mut ::std::os::raw::c_void,
    ) -> *mut weft_error;
    pub fn weft_tensor_set(
        tensor: *mut weft_tensor,
        index: *const i64,
        rank: usize,
        dtype: weft_dtype,
        value: *const ::std::os::raw::c_void,
    ) -> *mut weft_error;
}
pub type weft_visit_fn = ::std::option::Option<
    unsafe extern "C" fn(
        user_data: *mut ::std::os::raw::c_void,
        index: *const i64,
        rank: usize,
        value: *const ::std::os::raw::c_void,
    ) -> ::std::os::raw::c_int,
>;
extern "C" {
    pub fn weft_tensor_visit(
        tensor: *const weft_tensor,
        visit: weft_visit_fn,
        user_data: *mut ::std::os::raw::c_void,
    ) -> *mut weft_error;
}
pub const WEFT_ACCESS_READ: weft_access = 1;
pub const WEFT_ACCESS_READ_WRITE: weft_access = 2;
pub type weft_access = i32;
extern "C" {
    pub fn weft_tensor_map(
        tensor: *mut weft_tensor,
        access: weft_access,
        data: *mut *mut ::std::os::raw::c_void,
        byte_strides: *mut i64,
    ) -> *mut weft_error;
    pub fn weft_tensor_unmap(
        tensor: *mut weft_tensor,
        data: *mut ::std::os::raw::c_void,
    ) -> *mut weft_error;
    pub fn weft_tensor_equal(
        a: *const weft_tensor,
        b: *const weft_tensor,
        equal: *mut ::std::os::raw::c_int,
    ) -> *mut weft_error;
    pub fn weft_tensor_hash(tensor: *const weft_tensor, hash: *mut u64) -> *mut weft_error;
}
pub const WEFT_FORMAT_LAYOUT: i32 = 1;
extern "C" {
    pub fn weft_tensor_format(
        tensor: *const weft_tensor,
        flags: u32,
        text: *mut *mut weft_string,
    ) -> *mut weft_error;
    pub fn weft_scope_create(
        context: *mut weft_context,
        scope: *mut *mut weft_scope,
    ) -> *mut weft_error;
    pub fn weft_scope_retain(scope: *mut weft_scope) -> *mut weft_scope;
    pub fn weft_scope_release(scope: *mut weft_scope);
    pub fn weft_scope_error(scope: *const weft_scope) -> *mut weft_error;
    pub fn weft_scope_reset(scope: *mut weft_scope);
    pub fn weft_input(
        scope: *mut weft_scope,
        name: *const ::std::os::raw::c_char,
        dtype: weft_dtype,
        shape: *const i64,
        dim_names: *const *const ::std::os::raw::c_char,
        rank: usize,
    ) -> *mut weft_tensor;
    pub fn weft_constant(
        scope: *mut weft_scope,
        dtype: weft_dtype,
        shape: *const i64,
        rank: usize,
        minor_to_major: *const i32,
        data: *const ::std::os::raw::c_void,
        bytes: usize,
    ) -> *mut weft_tensor;
    pub fn weft_scalar(scope: *mut weft_scope, dtype: weft_dtype, value: f64) -> *mut weft_tensor;
}
pub const WEFT_NEG: weft_unary_op = 1;
pub const WEFT_ABS: weft_unary_op = 2;
pub const WEFT_SIGN: weft_unary_op = 3;
pub const WEFT_RELU: weft_unary_op = 4;
pub const WEFT_FLOOR: weft_unary_op = 5;
pub const WEFT_CEIL: weft_unary_op = 6;
pub const WEFT_ROUND: weft_unary_op = 7;
pub const WEFT_TRUNC: weft_unary_op = 8;
pub const WEFT_SQRT: weft_unary_op = 9;
pub const WEFT_RSQRT: weft_unary_op = 10;
pub const WEFT_RECIPROCAL: weft_unary_op = 11;
pub const WEFT_EXP: weft_unary_op = 12;
pub const WEFT_EXPM1: weft_unary_op = 13;
pub const WEFT_LOG: weft_unary_op = 14;
pub const WEFT_LOG1P: weft_unary_op = 15;
pub const WEFT_SIN: weft_unary_op = 16;
pub const WEFT_COS: weft_unary_op = 17;
pub const WEFT_TAN: weft_unary_op = 18;
pub const WEFT_ASIN: weft_unary_op = 19;
pub const WEFT_ACOS: weft_unary_op = 20;
pub const WEFT_ATAN: weft_unary_op = 21;
pub const WEFT_SINH: weft_unary_op = 22;
pub const WEFT_COSH: weft_unary_op = 23;
pub const WEFT_TANH: weft_unary_op = 24;
pub const WEFT_ASINH: weft_unary_op = 25;
pub const WEFT_ACOSH: weft_unary_op = 26;
pub const WEFT_ATANH: weft_unary_op = 27;
pub const WEFT_ERF: weft_unary_op = 28;
pub const WEFT_SIGMOID: weft_unary_op = 29;
pub const WEFT_SOFTPLUS: weft_unary_op = 30;
pub const WEFT_SILU: weft_unary_op = 31;
pub const WEFT_HARD_SWISH: weft_unary_op = 32;
pub const WEFT_GELU: weft_unary_op = 33;
pub const WEFT_GELU_TANH: weft_unary_op = 34;
pub const WEFT_IS_NAN: weft_unary_op = 35;
pub const WEFT_IS_INF: weft_unary_op = 36;
pub const WEFT_NOT: weft_unary_op = 37;
pub type weft_unary_op = i32;
pub const WEFT_ADD: weft_binary_op = 101;
pub const WEFT_SUB: weft_binary_op = 102;
pub const WEFT_MUL: weft_binary_op = 103;
pub const WEFT_DIV: weft_binary_op = 104;
pub const WEFT_FLOOR_DIV: weft_binary_op = 105;
pub const WEFT_MOD: weft_binary_op = 106;
pub const WEFT_FMOD: weft_binary_op = 107;
pub const WEFT_POW: weft_binary_op = 108;
pub const WEFT_POW_PROPAGATE_NAN: weft_binary_op = 109;
pub const WEFT_MAXIMUM: weft_binary_op = 110;
pub const WEFT_MINIMUM: weft_binary_op = 111;
pub const WEFT_SQUARED_DIFFERENCE: weft_binary_op = 112;
pub const WEFT_ATAN2: weft_binary_op = 113;
pub const WEFT_PRELU: weft_binary_op = 114;
pub const WEFT_EQUAL: weft_binary_op = 115;
pub const WEFT_NOT_EQUAL: weft_binary_op = 116;
pub const WEFT_LESS: weft_binary_op = 117;
pub const WEFT_LESS_EQUAL: weft_binary_op = 118;
pub const WEFT_GREATER: weft_binary_op = 119;
pub const WEFT_GREATER_EQUAL: weft_binary_op = 120;
pub const WEFT_AND: weft_binary_op = 121;
pub const WEFT_OR: weft_binary_op = 122;
pub const WEFT_XOR: weft_binary_op = 123;
pub const WEFT_SHIFT_LEFT: weft_binary_op = 124;
pub const WEFT_SHIFT_RIGHT: weft_binary_op = 125;
pub type weft_binary_op = i32;
extern "C" {
    pub fn weft_unary(
        scope: *mut weft_scope,
        op: weft_unary_op,
        x: *const weft_tensor,
    ) -> *mut weft_tensor;
    pub fn weft_binary(
        scope: *mut weft_scope,
        op: weft_binary_op,
        a: *const weft_tensor,
        b: *const weft_tensor,
    ) -> *mut weft_tensor;
    pub fn weft_where(
        scope: *mut weft_scope,
        condition: *const weft_tensor,
        a: *const weft_tensor,
        b: *const weft_tensor,
    ) -> *mut weft_tensor;
    pub fn weft_clamp(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        low: *const weft_tensor,
        high: *const weft_tensor,
    ) -> *mut weft_tensor;
    pub fn weft_leaky_relu(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        slope: f32,
    ) -> *mut weft_tensor;
    pub fn weft_elu(scope: *mut weft_scope, x: *const weft_tensor, alpha: f32) -> *mut weft_tensor;
    pub fn weft_hard_sigmoid(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        slope: f32,
        offset: f32,
    ) -> *mut weft_tensor;
    pub fn weft_cast(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        dtype: weft_dtype,
    ) -> *mut weft_tensor;
}
pub const WEFT_DIM_INFER: i32 = -1;
pub const WEFT_DIM_KEEP: i32 = -2;
extern "C" {
    pub fn weft_reshape(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        shape: *const i64,
        rank: usize,
    ) -> *mut weft_tensor;
    pub fn weft_transpose(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        permutation: *const i32,
        rank: usize,
    ) -> *mut weft_tensor;
    pub fn weft_relayout(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        minor_to_major: *const i32,
        rank: usize,
    ) -> *mut weft_tensor;
    pub fn weft_broadcast(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        shape: *const i64,
        rank: usize,
    ) -> *mut weft_tensor;
    pub fn weft_slice(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        axes: *const i32,
        starts: *const i64,
        stops: *const i64,
        steps: *const i64,
        count: usize,
    ) -> *mut weft_tensor;
    pub fn weft_flip(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        axes: *const i32,
        count: usize,
    ) -> *mut weft_tensor;
    pub fn weft_concat(
        scope: *mut weft_scope,
        tensors: *const *mut weft_tensor,
        count: usize,
        axis: i32,
    ) -> *mut weft_tensor;
    pub fn weft_gather(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        indices: *const weft_tensor,
        axis: i32,
    ) -> *mut weft_tensor;
}
pub const WEFT_PAD_CONSTANT: weft_pad_mode = 0;
pub const WEFT_PAD_REFLECT: weft_pad_mode = 1;
pub const WEFT_PAD_SYMMETRIC: weft_pad_mode = 2;
pub const WEFT_PAD_EDGE: weft_pad_mode = 3;
pub const WEFT_PAD_WRAP: weft_pad_mode = 4;
pub type weft_pad_mode = i32;
extern "C" {
    pub fn weft_pad(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        paddings: *const i64,
        rank: usize,
        mode: weft_pad_mode,
        fill: *const weft_tensor,
    ) -> *mut weft_tensor;
    pub fn weft_space_to_batch_nd(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        block_shape: *const i64,
        paddings: *const i64,
        count: usize,
    ) -> *mut weft_tensor;
    pub fn weft_batch_to_space_nd(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        block_shape: *const i64,
        crops: *const i64,
        count: usize,
    ) -> *mut weft_tensor;
}
pub const WEFT_REDUCE_SUM: weft_reduce_op = 1;
pub const WEFT_REDUCE_MEAN: weft_reduce_op = 2;
pub const WEFT_REDUCE_PRODUCT: weft_reduce_op = 3;
pub const WEFT_REDUCE_MAX: weft_reduce_op = 4;
pub const WEFT_REDUCE_MIN: weft_reduce_op = 5;
pub type weft_reduce_op = i32;
extern "C" {
    pub fn weft_reduce(
        scope: *mut weft_scope,
        op: weft_reduce_op,
        x: *const weft_tensor,
        axes: *const i32,
        count: usize,
        keep_dims: ::std::os::raw::c_int,
    ) -> *mut weft_tensor;
    pub fn weft_arg_reduce(
        scope: *mut weft_scope,
        op: weft_reduce_op,
        x: *const weft_tensor,
        axis: i32,
        keep_dims: ::std::os::raw::c_int,
    ) -> *mut weft_tensor;
    pub fn weft_softmax(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        axis: i32,
    ) -> *mut weft_tensor;
    pub fn weft_log_softmax(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        axis: i32,
    ) -> *mut weft_tensor;
    pub fn weft_matmul(
        scope: *mut weft_scope,
        a: *const weft_tensor,
        b: *const weft_tensor,
    ) -> *mut weft_tensor;
}
pub const WEFT_NHWC: weft_data_format = 0;
pub const WEFT_NCHW: weft_data_format = 1;
pub type weft_data_format = i32;
pub const WEFT_HWIO: weft_filter_format = 0;
pub const WEFT_OIHW: weft_filter_format = 1;
pub const WEFT_HWCM: weft_filter_format = 2;
pub type weft_filter_format = i32;
pub const WEFT_PADDING_VALID: weft_padding = 0;
pub const WEFT_PADDING_EXPLICIT: weft_padding = 1;
pub const WEFT_PADDING_SAME: weft_padding = 2;
pub const WEFT_PADDING_SAME_LOWER: weft_padding = 3;
pub type weft_padding = i32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_conv_options {
    pub struct_size: u32,
    pub data_format: weft_data_format,
    pub filter_format: weft_filter_format,
    pub padding: weft_padding,
    pub pads: [i64; 4usize],
    pub strides: [i64; 2usize],
    pub dilations: [i64; 2usize],
    pub groups: i64,
    pub direct_only: i32,
    pub reserved: u32,
}
extern "C" {
    pub fn weft_conv_options_init(options: *mut weft_conv_options, struct_size: usize);
    pub fn weft_conv2d(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        filter: *const weft_tensor,
        bias: *const weft_tensor,
        options: *const weft_conv_options,
    ) -> *mut weft_tensor;
    pub fn weft_conv2d_backprop_input(
        scope: *mut weft_scope,
        dy: *const weft_tensor,
        filter: *const weft_tensor,
        input_shape: *const i64,
        options: *const weft_conv_options,
    ) -> *mut weft_tensor;
    pub fn weft_conv2d_backprop_filter(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        dy: *const weft_tensor,
        filter_shape: *const i64,
        options: *const weft_conv_options,
    ) -> *mut weft_tensor;
    pub fn weft_conv2d_backprop_bias(
        scope: *mut weft_scope,
        dy: *const weft_tensor,
        options: *const weft_conv_options,
    ) -> *mut weft_tensor;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_pool_options {
    pub struct_size: u32,
    pub data_format: weft_data_format,
    pub padding: weft_padding,
    pub ceil_mode: i32,
    pub count_include_pad: i32,
    pub reserved: u32,
    pub window: [i64; 2usize],
    pub pads: [i64; 4usize],
    pub strides: [i64; 2usize],
    pub dilations: [i64; 2usize],
}
extern "C" {
    pub fn weft_pool_options_init(options: *mut weft_pool_options, struct_size: usize);
    pub fn weft_max_pool(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        options: *const weft_pool_options,
    ) -> *mut weft_tensor;
    pub fn weft_avg_pool(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        options: *const weft_pool_options,
    ) -> *mut weft_tensor;
    pub fn weft_max_pool_grad(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        dy: *const weft_tensor,
        options: *const weft_pool_options,
    ) -> *mut weft_tensor;
    pub fn weft_avg_pool_grad(
        scope: *mut weft_scope,
        dy: *const weft_tensor,
        input_shape: *const i64,
        options: *const weft_pool_options,
    ) -> *mut weft_tensor;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_lrn_options {
    pub struct_size: u32,
    pub axis: i32,
    pub below: i64,
    pub above: i64,
    pub bias: f32,
    pub scale: f32,
    pub beta: f32,
    pub reserved: u32,
}
extern "C" {
    pub fn weft_lrn_options_init(options: *mut weft_lrn_options, struct_size: usize);
    pub fn weft_lrn_options_init_onnx(
        options: *mut weft_lrn_options,
        struct_size: usize,
        size: i64,
        alpha: f32,
    );
    pub fn weft_lrn(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        options: *const weft_lrn_options,
    ) -> *mut weft_tensor;
    pub fn weft_lrn_grad(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        y: *const weft_tensor,
        dy: *const weft_tensor,
        options: *const weft_lrn_options,
    ) -> *mut weft_tensor;
    pub fn weft_batch_norm(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        scale: *const weft_tensor,
        bias: *const weft_tensor,
        mean: *const weft_tensor,
        variance: *const weft_tensor,
        axis: i32,
        epsilon: f32,
    ) -> *mut weft_tensor;
}
pub const WEFT_LINEAR: weft_interpolation = 0;
pub const WEFT_NEAREST: weft_interpolation = 1;
pub const WEFT_CUBIC: weft_interpolation = 2;
pub type weft_interpolation = i32;
pub const WEFT_HALF_PIXEL: weft_coordinates = 0;
pub const WEFT_ASYMMETRIC: weft_coordinates = 1;
pub const WEFT_ALIGN_CORNERS: weft_coordinates = 2;
pub type weft_coordinates = i32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_resize_options {
    pub struct_size: u32,
    pub interpolation: weft_interpolation,
    pub coordinates: weft_coordinates,
    pub antialias: i32,
    pub cubic_coefficient: f32,
    pub reserved: u32,
}
extern "C" {
    pub fn weft_resize_options_init(options: *mut weft_resize_options, struct_size: usize);
    pub fn weft_resize(
        scope: *mut weft_scope,
        x: *const weft_tensor,
        shape: *const i64,
        rank: usize,
        options: *const weft_resize_options,
    ) -> *mut weft_tensor;
}
pub const WEFT_PIXELS_RGB: weft_pixel_format = 0;
pub const WEFT_PIXELS_BGR: weft_pixel_format = 1;
pub const WEFT_PIXELS_GRAY: weft_pixel_format = 2;
pub const WEFT_PIXELS_RGBA: weft_pixel_format = 3;
pub const WEFT_PIXELS_BGRA: weft_pixel_format = 4;
pub const WEFT_PIXELS_YUYV: weft_pixel_format = 5;
pub const WEFT_PIXELS_NV12: weft_pixel_format = 6;
pub const WEFT_PIXELS_NV21: weft_pixel_format = 7;
pub const WEFT_PIXELS_I420: weft_pixel_format = 8;
pub type weft_pixel_format = i32;
pub const WEFT_YUV_BT601: weft_yuv_standard = 0;
pub const WEFT_YUV_BT601_FULL: weft_yuv_standard = 1;
pub const WEFT_YUV_BT709: weft_yuv_standard = 2;
pub const WEFT_YUV_BT709_FULL: weft_yuv_standard = 3;
pub type weft_yuv_standard = i32;
pub const WEFT_FIT_STRETCH: weft_fit = 0;
pub const WEFT_FIT_LETTERBOX: weft_fit = 1;
pub const WEFT_FIT_CROP: weft_fit = 2;
pub type weft_fit = i32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_frame_options {
    pub struct_size: u32,
    pub format: weft_pixel_format,
    pub yuv: weft_yuv_standard,
    pub region: [i32; 4usize],
    pub fit: weft_fit,
    pub interpolation: weft_interpolation,
    pub antialias: i32,
    pub fill: f32,
    pub channels: weft_pixel_format,
    pub data_format: weft_data_format,
    pub mean: [f32; 3usize],
    pub deviation: [f32; 3usize],
    pub dtype: weft_dtype,
    pub scale: f32,
    pub zero_point: i32,
}
extern "C" {
    pub fn weft_frame_options_init(options: *mut weft_frame_options, struct_size: usize);
    pub fn weft_frame_to_input(
        scope: *mut weft_scope,
        planes: *const *mut weft_tensor,
        count: usize,
        height: i64,
        width: i64,
        options: *const weft_frame_options,
    ) -> *mut weft_tensor;
    pub fn weft_frame_placement(
        frame_height: i64,
        frame_width: i64,
        height: i64,
        width: i64,
        options: *const weft_frame_options,
        source: *mut i32,
        target: *mut i32,
    ) -> *mut weft_error;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_operand {
    pub dtype: weft_dtype,
    pub rank: i32,
    pub shape: [i64; 8usize],
    pub data: *mut ::std::os::raw::c_void,
    pub reserved_pointer: *mut ::std::os::raw::c_void,
}
pub const WEFT_ATTRIBUTE_FLOAT: weft_attribute_type = 1;
pub const WEFT_ATTRIBUTE_INT: weft_attribute_type = 2;
pub const WEFT_ATTRIBUTE_STRING: weft_attribute_type = 3;
pub const WEFT_ATTRIBUTE_TENSOR: weft_attribute_type = 4;
pub const WEFT_ATTRIBUTE_FLOATS: weft_attribute_type = 6;
pub const WEFT_ATTRIBUTE_INTS: weft_attribute_type = 7;
pub const WEFT_ATTRIBUTE_STRINGS: weft_attribute_type = 8;
pub type weft_attribute_type = i32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_attribute {
    pub name: *const ::std::os::raw::c_char,
    pub type_: weft_attribute_type,
    pub count: u32,
    pub values: *const ::std::os::raw::c_void,
}
extern "C" {
    pub fn weft_call(
        scope: *mut weft_scope,
        op: *const ::std::os::raw::c_char,
        inputs: *const *mut weft_tensor,
        input_count: usize,
        attributes: *const weft_attribute,
        attribute_count: usize,
        outputs: *mut *mut weft_tensor,
        output_count: usize,
    ) -> ::std::os::raw::c_int;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_op_call {
    pub struct_size: u32,
    pub reserved: u32,
    pub inputs: *const weft_operand,
    pub input_count: usize,
    pub outputs: *mut weft_operand,
    pub output_count: usize,
    pub attributes: *const weft_attribute,
    pub attribute_count: usize,
    pub message: [::std::os::raw::c_char; 256usize],
}
pub type weft_op_fn = ::std::option::Option<
    unsafe extern "C" fn(
        user_data: *mut ::std::os::raw::c_void,
        call: *mut weft_op_call,
    ) -> weft_status,
>;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_custom_op {
    pub struct_size: u32,
    pub reserved: u32,
    pub domain: *const ::std::os::raw::c_char,
    pub name: *const ::std::os::raw::c_char,
    pub shape: weft_op_fn,
    pub compute: weft_op_fn,
    pub user_data: *mut ::std::os::raw::c_void,
    pub release:
        ::std::option::Option<unsafe extern "C" fn(user_data: *mut ::std::os::raw::c_void)>,
}
extern "C" {
    pub fn weft_custom_op_init(op: *mut weft_custom_op, struct_size: usize);
    pub fn weft_context_register_op(
        context: *mut weft_context,
        op: *const weft_custom_op,
    ) -> *mut weft_error;
    pub fn weft_op_attribute(
        call: *const weft_op_call,
        name: *const ::std::os::raw::c_char,
        type_: weft_attribute_type,
        count: *mut usize,
    ) -> *const ::std::os::raw::c_void;
    pub fn weft_batch_create(
        context: *mut weft_context,
        samples: *const *mut weft_tensor,
        count: usize,
        layout: *const ::std::os::raw::c_char,
        batch: *mut *mut weft_batch,
    ) -> *mut weft_error;
    pub fn weft_batch_retain(batch: *mut weft_batch) -> *mut weft_batch;
    pub fn weft_batch_release(batch: *mut weft_batch);
    pub fn weft_batch_size(batch: *const weft_batch) -> usize;
    pub fn weft_batch_layout(batch: *const weft_batch) -> *const ::std::os::raw::c_char;
    pub fn weft_batch_sample(batch: *const weft_batch, index: usize) -> *mut weft_tensor;
    pub fn weft_batch_flip(
        batch: *const weft_batch,
        horizontal: *const i32,
        horizontal_count: usize,
        vertical: *const i32,
        vertical_count: usize,
        depthwise: *const i32,
        depthwise_count: usize,
        result: *mut *mut weft_batch,
    ) -> *mut weft_error;
    pub fn weft_batch_crop(
        batch: *const weft_batch,
        windows: *const i64,
        count: usize,
        result: *mut *mut weft_batch,
    ) -> *mut weft_error;
    pub fn weft_batch_pad(
        batch: *const weft_batch,
        paddings: *const i64,
        count: usize,
        mode: weft_pad_mode,
        fill: *const weft_tensor,
        result: *mut *mut weft_batch,
    ) -> *mut weft_error;
    pub fn weft_batch_resize(
        batch: *const weft_batch,
        sizes: *const i64,
        count: usize,
        options: *const weft_resize_options,
        result: *mut *mut weft_batch,
    ) -> *mut weft_error;
    pub fn weft_batch_normalize(
        batch: *const weft_batch,
        mean: *const f32,
        stddev: *const f32,
        channels: usize,
        count: usize,
        result: *mut *mut weft_batch,
    ) -> *mut weft_error;
    pub fn weft_batch_stack(
        batch: *const weft_batch,
        layout: *const ::std::os::raw::c_char,
        result: *mut *mut weft_tensor,
    ) -> *mut weft_error;
}
pub const WEFT_PRECISION_DEFAULT: weft_precision = 0;
pub const WEFT_PRECISION_EXACT: weft_precision = 1;
pub const WEFT_PRECISION_FAST: weft_precision = 2;
pub type weft_precision = i32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_model_options {
    pub struct_size: u32,
    pub optimize: i32,
    pub direct_convolution: i32,
    pub max_cached_shapes: i32,
    pub external_data_folder: *const ::std::os::raw::c_char,
    pub output_names: *const *const ::std::os::raw::c_char,
    pub output_count: usize,
    pub reserved_pointer: *mut ::std::os::raw::c_void,
    pub half_storage: i32,
    pub precision: weft_precision,
    pub fed_initializers: *const *const ::std::os::raw::c_char,
    pub fed_initializer_count: usize,
    pub half_cache: i32,
    pub last_logits_only: i32,
}
extern "C" {
    pub fn weft_model_options_init(options: *mut weft_model_options, struct_size: usize);
    pub fn weft_model_load(
        context: *mut weft_context,
        path: *const ::std::os::raw::c_char,
        options: *const weft_model_options,
        model: *mut *mut weft_model,
    ) -> *mut weft_error;
    pub fn weft_model_load_memory(
        context: *mut weft_context,
        data: *const ::std::os::raw::c_void,
        bytes: usize,
        options: *const weft_model_options,
        model: *mut *mut weft_model,
    ) -> *mut weft_error;
    pub fn weft_model_load_borrowed(
        context: *mut weft_context,
        data: *const ::std::os::raw::c_void,
        bytes: usize,
        release: ::std::option::Option<
            unsafe extern "C" fn(user_data: *mut ::std::os::raw::c_void),
        >,
        release_data: *mut ::std::os::raw::c_void,
        options: *const weft_model_options,
        model: *mut *mut weft_model,
    ) -> *mut weft_error;
    pub fn weft_model_compile(
        scope: *mut weft_scope,
        outputs: *const *mut weft_tensor,
        names: *const *const ::std::os::raw::c_char,
        count: usize,
        options: *const weft_model_options,
        model: *mut *mut weft_model,
    ) -> *mut weft_error;
    pub fn weft_model_retain(model: *mut weft_model) -> *mut weft_model;
    pub fn weft_model_release(model: *mut weft_model);
}
pub const WEFT_ROLE_PLAIN: weft_role = 0;
pub const WEFT_ROLE_TOKENS: weft_role = 1;
pub const WEFT_ROLE_CACHE: weft_role = 2;
pub const WEFT_ROLE_SUPPLIED: weft_role = 3;
pub const WEFT_ROLE_WEIGHT: weft_role = 4;
pub type weft_role = i32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_value_info {
    pub struct_size: u32,
    pub dtype: weft_dtype,
    pub rank: i32,
    pub role: weft_role,
    pub shape: [i64; 8usize],
    pub dim_names: [*const ::std::os::raw::c_char; 8usize],
    pub name: *const ::std::os::raw::c_char,
    pub reserved_pointer: *mut ::std::os::raw::c_void,
}
extern "C" {
    pub fn weft_model_input_count(model: *const weft_model) -> usize;
    pub fn weft_model_output_count(model: *const weft_model) -> usize;
    pub fn weft_model_input_info(
        model: *const weft_model,
        index: usize,
        info: *mut weft_value_info,
    ) -> *mut weft_error;
    pub fn weft_model_output_info(
        model: *const weft_model,
        index: usize,
        info: *mut weft_value_info,
    ) -> *mut weft_error;
    pub fn weft_model_value_count(model: *const weft_model) -> usize;
    pub fn weft_model_value_info(
        model: *const weft_model,
        index: usize,
        info: *mut weft_value_info,
    ) -> *mut weft_error;
    pub fn weft_model_needs(model: *const weft_model) -> *const ::std::os::raw::c_char;
    pub fn weft_model_find_input(
        model: *const weft_model,
        name: *const ::std::os::raw::c_char,
        index: *mut usize,
    ) -> *mut weft_error;
    pub fn weft_model_find_output(
        model: *const weft_model,
        name: *const ::std::os::raw::c_char,
        index: *mut usize,
    ) -> *mut weft_error;
    pub fn weft_model_metadata(
        model: *const weft_model,
        index: usize,
        key: *mut *const ::std::os::raw::c_char,
        value: *mut *const ::std::os::raw::c_char,
    ) -> ::std::os::raw::c_int;
    pub fn weft_model_run(
        model: *mut weft_model,
        inputs: *const *mut weft_tensor,
        input_count: usize,
        outputs: *mut *mut weft_tensor,
        output_count: usize,
    ) -> *mut weft_error;
    pub fn weft_model_apply(
        scope: *mut weft_scope,
        model: *mut weft_model,
        inputs: *const *mut weft_tensor,
        input_count: usize,
        outputs: *mut *mut weft_tensor,
        output_count: usize,
    ) -> ::std::os::raw::c_int;
    pub fn weft_session_create(
        model: *mut weft_model,
        session: *mut *mut weft_session,
    ) -> *mut weft_error;
    pub fn weft_session_retain(session: *mut weft_session) -> *mut weft_session;
    pub fn weft_session_release(session: *mut weft_session);
    pub fn weft_session_prepare(
        session: *mut weft_session,
        inputs: *const *mut weft_tensor,
        input_count: usize,
    ) -> *mut weft_error;
    pub fn weft_session_run(
        session: *mut weft_session,
        inputs: *const *mut weft_tensor,
        input_count: usize,
        outputs: *mut *mut weft_tensor,
        output_count: usize,
    ) -> *mut weft_error;
    pub fn weft_session_run_selected(
        session: *mut weft_session,
        inputs: *const *mut weft_tensor,
        input_count: usize,
        output_indices: *const usize,
        outputs: *mut *mut weft_tensor,
        output_count: usize,
    ) -> *mut weft_error;
    pub fn weft_session_run_into(
        session: *mut weft_session,
        inputs: *const *mut weft_tensor,
        input_count: usize,
        outputs: *const *mut weft_tensor,
        output_count: usize,
    ) -> *mut weft_error;
    pub fn weft_session_set_cancelled(session: *mut weft_session, cancelled: ::std::os::raw::c_int);
    pub fn weft_session_tie(
        session: *mut weft_session,
        output_index: usize,
        input_index: usize,
        initial: *const weft_tensor,
    ) -> *mut weft_error;
    pub fn weft_session_reset_state(session: *mut weft_session) -> *mut weft_error;
    pub fn weft_session_tie_cache(session: *mut weft_session) -> *mut weft_error;
    pub fn weft_session_reserve(
        session: *mut weft_session,
        inputs: *const *mut weft_tensor,
        input_count: usize,
        length: i64,
    ) -> *mut weft_error;
    pub fn weft_session_cache_length(
        session: *const weft_session,
        length: *mut i64,
    ) -> *mut weft_error;
    pub fn weft_session_truncate_cache(session: *mut weft_session, length: i64) -> *mut weft_error;
    pub fn weft_session_copy_state(
        target: *mut weft_session,
        source: *const weft_session,
    ) -> *mut weft_error;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_session_info {
    pub struct_size: u32,
    pub allocates: i32,
    pub arena_bytes: u64,
    pub weight_bytes: u64,
    pub step_count: u64,
    pub launch_count: u64,
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_step_info {
    pub struct_size: u32,
    pub is_conversion: i32,
    pub flops: f64,
    pub bytes: u64,
    pub start_ns: u64,
    pub duration_ns: u64,
    pub kernel: *const ::std::os::raw::c_char,
    pub label: *const ::std::os::raw::c_char,
    pub device: *const ::std::os::raw::c_char,
    pub description: *const ::std::os::raw::c_char,
}
pub const WEFT_DESCRIBE_TEXT: weft_describe_format = 0;
pub const WEFT_DESCRIBE_DOT: weft_describe_format = 1;
pub type weft_describe_format = i32;
extern "C" {
    pub fn weft_session_get_info(
        session: *const weft_session,
        info: *mut weft_session_info,
    ) -> *mut weft_error;
    pub fn weft_session_output_info(
        session: *const weft_session,
        index: usize,
        info: *mut weft_value_info,
    ) -> *mut weft_error;
    pub fn weft_session_step_info(
        session: *const weft_session,
        index: usize,
        info: *mut weft_step_info,
    ) -> *mut weft_error;
    pub fn weft_session_describe(
        session: *const weft_session,
        format: weft_describe_format,
        text: *mut *mut weft_string,
    ) -> *mut weft_error;
    pub fn weft_session_set_profiling(session: *mut weft_session, enabled: ::std::os::raw::c_int);
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct DLManagedTensorVersioned {
    _unused: [u8; 0],
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct DLManagedTensor {
    _unused: [u8; 0],
}
extern "C" {
    pub fn weft_tensor_from_dlpack(
        context: *mut weft_context,
        source: *mut DLManagedTensorVersioned,
        tensor: *mut *mut weft_tensor,
    ) -> *mut weft_error;
    pub fn weft_tensor_from_dlpack_legacy(
        context: *mut weft_context,
        source: *mut DLManagedTensor,
        tensor: *mut *mut weft_tensor,
    ) -> *mut weft_error;
    pub fn weft_tensor_to_dlpack(
        tensor: *mut weft_tensor,
        result: *mut *mut DLManagedTensorVersioned,
    ) -> *mut weft_error;
    pub fn weft_tensor_to_dlpack_legacy(
        tensor: *mut weft_tensor,
        result: *mut *mut DLManagedTensor,
    ) -> *mut weft_error;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _cl_command_queue {
    _unused: [u8; 0],
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct _cl_mem {
    _unused: [u8; 0],
}
extern "C" {
    pub fn weft_opencl_context_create(
        queue: *mut _cl_command_queue,
        options: *const weft_context_options,
        context: *mut *mut weft_context,
    ) -> *mut weft_error;
    pub fn weft_opencl_context_queue(
        context: *const weft_context,
        queue: *mut *mut _cl_command_queue,
    ) -> *mut weft_error;
    pub fn weft_opencl_tensor_wrap(
        context: *mut weft_context,
        dtype: weft_dtype,
        shape: *const i64,
        rank: usize,
        memory: *mut _cl_mem,
        offset_bytes: usize,
        tensor: *mut *mut weft_tensor,
    ) -> *mut weft_error;
    pub fn weft_opencl_tensor_memory(
        tensor: *const weft_tensor,
        memory: *mut *mut _cl_mem,
        offset_bytes: *mut usize,
        byte_strides: *mut i64,
    ) -> *mut weft_error;
    pub fn weft_opencl_tune(
        context: *mut weft_context,
        report: *mut *mut weft_string,
    ) -> *mut weft_error;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_variables {
    _unused: [u8; 0],
}
extern "C" {
    pub fn weft_variables_create(
        context: *mut weft_context,
        seed: u64,
        variables: *mut *mut weft_variables,
    ) -> *mut weft_error;
    pub fn weft_variables_retain(variables: *mut weft_variables) -> *mut weft_variables;
    pub fn weft_variables_release(variables: *mut weft_variables);
    pub fn weft_variables_add(
        variables: *mut weft_variables,
        name: *const ::std::os::raw::c_char,
        value: *const weft_tensor,
        trainable: ::std::os::raw::c_int,
    ) -> *mut weft_error;
    pub fn weft_variables_add_weights(
        variables: *mut weft_variables,
        model: *const weft_model,
        pattern: *const ::std::os::raw::c_char,
    ) -> *mut weft_error;
    pub fn weft_variables_set_trainable(
        variables: *mut weft_variables,
        pattern: *const ::std::os::raw::c_char,
        trainable: ::std::os::raw::c_int,
    ) -> *mut weft_error;
    pub fn weft_variables_get(
        variables: *const weft_variables,
        name: *const ::std::os::raw::c_char,
        value: *mut *mut weft_tensor,
    ) -> *mut weft_error;
    pub fn weft_variables_set(
        variables: *mut weft_variables,
        name: *const ::std::os::raw::c_char,
        value: *const weft_tensor,
    ) -> *mut weft_error;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_variable_info {
    pub struct_size: u32,
    pub trainable: i32,
    pub name: *const ::std::os::raw::c_char,
    pub reserved_pointer: *mut ::std::os::raw::c_void,
}
extern "C" {
    pub fn weft_variables_count(variables: *const weft_variables) -> usize;
    pub fn weft_variables_get_info(
        variables: *const weft_variables,
        index: usize,
        info: *mut weft_variable_info,
    ) -> *mut weft_error;
    pub fn weft_variable(
        scope: *mut weft_scope,
        variables: *mut weft_variables,
        name: *const ::std::os::raw::c_char,
    ) -> *mut weft_tensor;
    pub fn weft_assign(
        scope: *mut weft_scope,
        variables: *mut weft_variables,
        name: *const ::std::os::raw::c_char,
        value: *const weft_tensor,
    ) -> ::std::os::raw::c_int;
}
pub const WEFT_INIT_CONSTANT: weft_initializer = 0;
pub const WEFT_INIT_UNIFORM: weft_initializer = 1;
pub const WEFT_INIT_NORMAL: weft_initializer = 2;
pub const WEFT_INIT_HE: weft_initializer = 3;
pub const WEFT_INIT_GLOROT: weft_initializer = 4;
pub type weft_initializer = i32;
extern "C" {
    pub fn weft_parameter(
        scope: *mut weft_scope,
        variables: *mut weft_variables,
        name: *const ::std::os::raw::c_char,
        shape: *const i64,
        rank: usize,
        initializer: weft_initializer,
        scale: f32,
    ) -> *mut weft_tensor;
    pub fn weft_model_apply_variables(
        scope: *mut weft_scope,
        model: *mut weft_model,
        variables: *mut weft_variables,
        inputs: *const *mut weft_tensor,
        input_count: usize,
        outputs: *mut *mut weft_tensor,
        output_count: usize,
    ) -> ::std::os::raw::c_int;
}
pub const WEFT_UNIFORM: weft_distribution = 0;
pub const WEFT_NORMAL: weft_distribution = 1;
pub type weft_distribution = i32;
extern "C" {
    pub fn weft_random_like(
        scope: *mut weft_scope,
        variables: *mut weft_variables,
        like: *const weft_tensor,
        distribution: weft_distribution,
    ) -> *mut weft_tensor;
    pub fn weft_dropout(
        scope: *mut weft_scope,
        variables: *mut weft_variables,
        x: *const weft_tensor,
        rate: f32,
    ) -> *mut weft_tensor;
}
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_batch_norm_options {
    pub struct_size: u32,
    pub training: i32,
    pub axis: i32,
    pub momentum: f32,
    pub epsilon: f32,
    pub reserved: u32,
}
extern "C" {
    pub fn weft_batch_norm_options_init(options: *mut weft_batch_norm_options, struct_size: usize);
    pub fn weft_batch_norm_layer(
        scope: *mut weft_scope,
        variables: *mut weft_variables,
        name: *const ::std::os::raw::c_char,
        x: *const weft_tensor,
        options: *const weft_batch_norm_options,
    ) -> *mut weft_tensor;
    pub fn weft_cross_entropy(
        scope: *mut weft_scope,
        logits: *const weft_tensor,
        labels: *const weft_tensor,
    ) -> *mut weft_tensor;
    pub fn weft_squared_error(
        scope: *mut weft_scope,
        a: *const weft_tensor,
        b: *const weft_tensor,
    ) -> *mut weft_tensor;
    pub fn weft_stop_gradient(scope: *mut weft_scope, x: *const weft_tensor) -> *mut weft_tensor;
    pub fn weft_gradients(
        scope: *mut weft_scope,
        y: *const weft_tensor,
        xs: *const *mut weft_tensor,
        count: usize,
        gradients: *mut *mut weft_tensor,
    ) -> ::std::os::raw::c_int;
}
pub const WEFT_SGD: weft_optimizer = 0;
pub const WEFT_ADAMW: weft_optimizer = 1;
pub type weft_optimizer = i32;
#[repr(C)]
#[derive(Debug, Copy, Clone)]
pub struct weft_optimizer_options {
    pub struct_size: u32,
    pub optimizer: weft_optimizer,
    pub momentum: f64,
    pub beta1: f64,
    pub beta2: f64,
    pub epsilon: f64,
    pub weight_decay: f64,
    pub clip_norm: f64,
}
extern "C" {
    pub fn weft_optimizer_options_init(options: *mut weft_optimizer_options, struct_size: usize);
    pub fn weft_minimize(
        scope: *mut weft_scope,
        variables: *mut weft_variables,
        loss: *const weft_tensor,
        learning_rate: *const weft_tensor,
        options: *const weft_optimizer_options,
    ) -> ::std::os::raw::c_int;
    pub fn weft_variables_save(
        variables: *const weft_variables,
        path: *const ::std::os::raw::c_char,
    ) -> *mut weft_error;
    pub fn weft_variables_load(
        variables: *mut weft_variables,
        path: *const ::std::os::raw::c_char,
    ) -> *mut weft_error;
    pub fn weft_model_save(
        model: *const weft_model,
        path: *const ::std::os::raw::c_char,
    ) -> *mut weft_error;
}
