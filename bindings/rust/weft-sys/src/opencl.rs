//! `<weft/opencl.h>`

use crate::*;

opaque!(_cl_command_queue, _cl_mem);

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
