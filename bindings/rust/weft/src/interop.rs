//! Sharing memory with other libraries, through DLPack and OpenCL. Rust cannot see what the other
//! side does with it, so whatever shares is `unsafe`.

use std::os::raw::c_void;
use std::ptr;

use crate::error::check;
use crate::ffi::Handle;
use crate::sys::{self, DLManagedTensor, DLManagedTensorVersioned};
use crate::{Context, ContextBuilder, DType, Result, TensorMut, TensorRef};

/// # Interop
impl TensorMut<'static> {
    /// Takes over a DLPack tensor in host memory, and calls its deleter when done. After a failure
    /// the caller still owns it.
    ///
    /// # Safety
    /// `source` must be valid, with a deleter that any thread may call. While Rust or weft reads
    /// the memory from its first element to its last, nobody else may write there, nor read while
    /// they write.
    pub unsafe fn from_dlpack(
        context: &Context,
        source: *mut DLManagedTensorVersioned,
    ) -> Result<Self> {
        unsafe { Self::receive(|out| sys::weft_tensor_from_dlpack(context.as_raw(), source, out)) }
    }

    /// The same for the struct from before DLPack 1.
    ///
    /// # Safety
    /// As for [`from_dlpack`](Self::from_dlpack).
    pub unsafe fn from_dlpack_legacy(
        context: &Context,
        source: *mut DLManagedTensor,
    ) -> Result<Self> {
        let context = context.as_raw();
        unsafe { Self::receive(|out| sys::weft_tensor_from_dlpack_legacy(context, source, out)) }
    }

    /// A row-major tensor that starts `offset_bytes` into a `cl_mem`, which weft retains.
    ///
    /// # Safety
    /// `memory` must be a live buffer. Nobody else may use that part of it during a call that
    /// takes the tensor, or until the context's queue has done what such a call put there.
    pub unsafe fn from_opencl(
        context: &Context,
        dtype: DType,
        shape: &[i64],
        memory: *mut c_void,
        offset_bytes: usize,
    ) -> Result<Self> {
        let (context, dtype, rank) = (context.as_raw(), dtype as i32, shape.len());
        let (shape, memory) = (shape.as_ptr(), memory.cast());
        unsafe {
            Self::receive(|out| {
                sys::weft_opencl_tensor_wrap(context, dtype, shape, rank, memory, offset_bytes, out)
            })
        }
    }

    /// False if it came from another library as read-only. Writing to it is then an error.
    pub fn is_writable(&self) -> bool {
        unsafe { sys::weft_tensor_is_writable(self.as_raw()) != 0 }
    }
}

/// Where a tensor lies on an OpenCL device.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OpenClMemory {
    /// The `cl_mem`, which is valid as long as the tensor, and null if that is empty.
    pub memory: *mut c_void,
    /// The position of its first element.
    pub offset_bytes: usize,
    /// How far apart neighbours lie, on each axis.
    pub byte_strides: Vec<i64>,
}

/// # Interop
impl TensorRef {
    /// A DLPack tensor that shares this one's host memory, or has a copy from its device. Whoever
    /// takes it must call its deleter.
    ///
    /// # Safety
    /// Whatever its flags say, the taker may write only if this is a [`TensorMut`] that is not in
    /// use meanwhile. It may not read while Rust writes, nor after a wrapped slice's borrow ends.
    pub unsafe fn to_dlpack(&self) -> Result<*mut DLManagedTensorVersioned> {
        let mut result = ptr::null_mut();
        unsafe { check(sys::weft_tensor_to_dlpack(self.as_raw(), &mut result)) }.map(|()| result)
    }

    /// The same for the struct from before DLPack 1. Values that are not writable are copied.
    ///
    /// # Safety
    /// As for [`to_dlpack`](Self::to_dlpack).
    pub unsafe fn to_dlpack_legacy(&self) -> Result<*mut DLManagedTensor> {
        let mut result = ptr::null_mut();
        unsafe { check(sys::weft_tensor_to_dlpack_legacy(self.as_raw(), &mut result)) }?;
        Ok(result)
    }

    /// The OpenCL buffer that holds it. Only a [`TensorMut`] may be changed through that.
    pub fn opencl_memory(&self) -> Result<OpenClMemory> {
        let (mut memory, mut offset_bytes) = (ptr::null_mut(), 0);
        let mut byte_strides = vec![0; self.shape().len()];
        let (raw, strides) = (self.as_raw(), byte_strides.as_mut_ptr());
        unsafe {
            check(sys::weft_opencl_tensor_memory(raw, &mut memory, &mut offset_bytes, strides))
        }?;
        Ok(OpenClMemory { memory: memory.cast(), offset_bytes, byte_strides })
    }
}

/// # OpenCL
impl ContextBuilder {
    /// Makes the context on an in-order `cl_command_queue`, which weft retains, and on its device.
    ///
    /// # Safety
    /// `queue` must be a live queue.
    pub unsafe fn build_on_opencl_queue(self, queue: *mut c_void) -> Result<Context> {
        self.create(|options, out| unsafe {
            sys::weft_opencl_context_create(queue.cast(), options, out)
        })
    }
}

/// # OpenCL
impl Context {
    /// Its `cl_command_queue`, which is valid as long as the context.
    pub fn opencl_queue(&self) -> Result<*mut c_void> {
        let mut queue = ptr::null_mut();
        unsafe { check(sys::weft_opencl_context_queue(self.as_raw(), &mut queue)) }?;
        Ok(queue.cast())
    }

    /// Times the kernel variants on its device, stores the winners in its cache folder, and gives
    /// a report.
    pub fn opencl_tune(&self) -> Result<String> {
        unsafe { Handle::receive(|out| sys::weft_opencl_tune(self.as_raw(), out)) }
            .map(Handle::into_string)
    }
}
