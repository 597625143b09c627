//! `<weft/train.h>`

use crate::*;

opaque!(weft_variables);

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct weft_variable_info {
    pub struct_size: u32,
    pub trainable: i32,
    pub name: *const c_char,
    pub reserved_pointer: *mut c_void,
}

pub type weft_initializer = i32;
pub const WEFT_INIT_CONSTANT: weft_initializer = 0;
pub const WEFT_INIT_UNIFORM: weft_initializer = 1;
pub const WEFT_INIT_NORMAL: weft_initializer = 2;
pub const WEFT_INIT_HE: weft_initializer = 3;
pub const WEFT_INIT_GLOROT: weft_initializer = 4;

pub type weft_distribution = i32;
pub const WEFT_UNIFORM: weft_distribution = 0;
pub const WEFT_NORMAL: weft_distribution = 1;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct weft_batch_norm_options {
    pub struct_size: u32,
    pub training: i32,
    pub axis: i32,
    pub momentum: f32,
    pub epsilon: f32,
    pub reserved: u32,
}

pub type weft_optimizer = i32;
pub const WEFT_SGD: weft_optimizer = 0;
pub const WEFT_ADAMW: weft_optimizer = 1;

#[repr(C)]
#[derive(Clone, Copy, Debug)]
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
    pub fn weft_variables_create(
        context: *mut weft_context,
        seed: u64,
        variables: *mut *mut weft_variables,
    ) -> *mut weft_error;
    pub fn weft_variables_retain(variables: *mut weft_variables) -> *mut weft_variables;
    pub fn weft_variables_release(variables: *mut weft_variables);
    pub fn weft_variables_add(
        variables: *mut weft_variables,
        name: *const c_char,
        value: *const weft_tensor,
        trainable: c_int,
    ) -> *mut weft_error;
    pub fn weft_variables_add_weights(
        variables: *mut weft_variables,
        model: *const weft_model,
        pattern: *const c_char,
    ) -> *mut weft_error;
    pub fn weft_variables_set_trainable(
        variables: *mut weft_variables,
        pattern: *const c_char,
        trainable: c_int,
    ) -> *mut weft_error;
    pub fn weft_variables_get(
        variables: *const weft_variables,
        name: *const c_char,
        value: *mut *mut weft_tensor,
    ) -> *mut weft_error;
    pub fn weft_variables_set(
        variables: *mut weft_variables,
        name: *const c_char,
        value: *const weft_tensor,
    ) -> *mut weft_error;
    pub fn weft_variables_count(variables: *const weft_variables) -> usize;
    pub fn weft_variables_get_info(
        variables: *const weft_variables,
        index: usize,
        info: *mut weft_variable_info,
    ) -> *mut weft_error;
    pub fn weft_variable(
        scope: *mut weft_scope,
        variables: *mut weft_variables,
        name: *const c_char,
    ) -> *mut weft_tensor;
    pub fn weft_assign(
        scope: *mut weft_scope,
        variables: *mut weft_variables,
        name: *const c_char,
        value: *const weft_tensor,
    ) -> c_int;
    pub fn weft_parameter(
        scope: *mut weft_scope,
        variables: *mut weft_variables,
        name: *const c_char,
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
    ) -> c_int;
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
    pub fn weft_batch_norm_options_init(options: *mut weft_batch_norm_options, struct_size: usize);
    pub fn weft_batch_norm_layer(
        scope: *mut weft_scope,
        variables: *mut weft_variables,
        name: *const c_char,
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
    ) -> c_int;
    pub fn weft_optimizer_options_init(options: *mut weft_optimizer_options, struct_size: usize);
    pub fn weft_minimize(
        scope: *mut weft_scope,
        variables: *mut weft_variables,
        loss: *const weft_tensor,
        learning_rate: *const weft_tensor,
        options: *const weft_optimizer_options,
    ) -> c_int;
    pub fn weft_variables_save(
        variables: *const weft_variables,
        path: *const c_char,
    ) -> *mut weft_error;
    pub fn weft_variables_load(
        variables: *mut weft_variables,
        path: *const c_char,
    ) -> *mut weft_error;
    pub fn weft_model_save(model: *const weft_model, path: *const c_char) -> *mut weft_error;
}
