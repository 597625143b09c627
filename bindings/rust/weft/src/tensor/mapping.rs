//! A tensor's memory as a slice. Leaking a guard leaks at most a copy of a device's tensor, with
//! the changes in it.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::os::raw::c_void;
use std::{fmt, mem, ptr, slice};

use crate::error::check;
use crate::{sys, Error, ErrorKind, Number, Result, TensorRef};

/// A tensor's memory, borrowed as a slice.
pub struct Mapping<'a, T: Number> {
    tensor: &'a TensorRef,
    address: *mut c_void,
    len: usize,
    strides: [i64; sys::WEFT_MAX_RANK],
    element: PhantomData<T>,
}

/// A tensor's memory, borrowed as a mutable slice. A device gets the changes when this is dropped.
#[derive(Debug)]
pub struct MappingMut<'a, T: Number>(Mapping<'a, T>);

// They stand for slices, and any thread may unmap.
unsafe impl<T: Number> Send for Mapping<'_, T> {}
unsafe impl<T: Number> Sync for Mapping<'_, T> {}

impl TensorRef {
    /// The values of a row-major tensor, as models give them. On the CPU nothing is copied.
    ///
    /// ```
    /// # let context = weft::Context::new()?;
    /// let mut x = weft::TensorMut::new(&context, &[3], &[1.0f32, 2.0, 3.0])?;
    /// x.map_mut::<f32>()?.reverse();
    /// assert_eq!(*x.map::<f32>()?, [3.0, 2.0, 1.0]);
    /// # Ok::<(), weft::Error>(())
    /// ```
    pub fn map<T: Number>(&self) -> Result<Mapping<'_, T>> {
        self.map_strided()?.require_row_major()
    }

    /// The memory of a tensor in any layout, from its first element to its last.
    /// [`Mapping::strides`] says where each element lies.
    pub fn map_strided<T: Number>(&self) -> Result<Mapping<'_, T>> {
        Mapping::new(self, sys::WEFT_ACCESS_READ)
    }

    /// [`map`](Self::map), to read and to write.
    pub fn map_mut<T: Number>(&mut self) -> Result<MappingMut<'_, T>> {
        self.map_strided_mut()?.0.require_row_major().map(MappingMut)
    }

    /// [`map_strided`](Self::map_strided), to read and to write.
    pub fn map_strided_mut<T: Number>(&mut self) -> Result<MappingMut<'_, T>> {
        Mapping::new(self, sys::WEFT_ACCESS_READ_WRITE).map(MappingMut)
    }
}

impl<'a, T: Number> Mapping<'a, T> {
    /// How many elements apart neighbours lie, on each axis.
    pub fn strides(&self) -> &[i64] {
        &self.strides[..self.tensor.shape().len()]
    }

    fn new(tensor: &'a TensorRef, access: sys::weft_access) -> Result<Self> {
        tensor.require_dtype::<T>("tensor_map")?;
        let unsupported = || {
            let message = format!("tensor_map: the memory of {tensor:?} is no slice");
            Error::new(ErrorKind::Unsupported, message)
        };
        let (mut address, mut strides) = (ptr::null_mut(), [0; sys::WEFT_MAX_RANK]);
        let room = strides.get_mut(..tensor.shape().len()).ok_or_else(unsupported)?;
        unsafe {
            check(sys::weft_tensor_map(tensor.as_raw(), access, &mut address, room.as_mut_ptr()))
        }?;
        let strides = strides.map(|bytes| bytes / mem::size_of::<T>() as i64);
        let mut mapping = Self { tensor, address, len: 0, strides, element: PhantomData };
        if !tensor.is_empty() {
            let is_aligned = address as usize % mem::align_of::<T>() == 0;
            mapping.len = mapping.span().filter(|_| is_aligned).ok_or_else(unsupported)?;
        }
        Ok(mapping)
    }

    /// The number of elements from the first to the last, unless a stride leads backwards.
    fn span(&self) -> Option<usize> {
        let mut axes = self.tensor.shape().iter().zip(self.strides());
        axes.try_fold(1usize, |len, (extent, stride)| {
            len.checked_add((extent - 1).checked_mul(*stride)?.try_into().ok()?)
        })
    }

    fn require_row_major(self) -> Result<Self> {
        let mut dense_stride = 1i64;
        for (&extent, &stride) in self.tensor.shape().iter().zip(self.strides()).rev() {
            if self.len > 0 && extent > 1 && stride != dense_stride {
                return Err(Error::invalid(format!(
                    "tensor_map: {:?} has strides {:?}, and so needs map_strided",
                    self.tensor,
                    self.strides()
                )));
            }
            dense_stride = dense_stride.saturating_mul(extent);
        }
        Ok(self)
    }

    /// An empty tensor may have no address.
    fn first(&self) -> *mut T {
        match self.len {
            0 => ptr::NonNull::dangling().as_ptr(),
            _ => self.address.cast(),
        }
    }

    /// Must be called once, as the last use of the address.
    unsafe fn unmap(&self) -> Result<()> {
        unsafe { check(sys::weft_tensor_unmap(self.tensor.as_raw(), self.address)) }
    }
}

impl<T: Number> MappingMut<'_, T> {
    /// As [`Mapping::strides`].
    pub fn strides(&self) -> &[i64] {
        self.0.strides()
    }

    /// Ends the mapping as dropping it does, but reports a failure to update the device.
    pub fn unmap(self) -> Result<()> {
        unsafe { mem::ManuallyDrop::new(self).0.unmap() }
    }
}

impl<T: Number> Drop for Mapping<'_, T> {
    fn drop(&mut self) {
        let _ = unsafe { self.unmap() };
    }
}

impl<T: Number> Deref for Mapping<'_, T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        unsafe { slice::from_raw_parts(self.first(), self.len) }
    }
}

impl<T: Number> Deref for MappingMut<'_, T> {
    type Target = [T];
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Number> DerefMut for MappingMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // Only `&mut TensorRef` leads to this type.
        unsafe { slice::from_raw_parts_mut(self.0.first(), self.0.len) }
    }
}

impl<T: Number> fmt::Debug for Mapping<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mapping").field(&self.tensor).field(&self.strides()).finish()
    }
}
