//! `<weft/dlpack.h>`

use crate::*;

opaque!(DLManagedTensorVersioned, DLManagedTensor);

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
