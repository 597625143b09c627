//! The arrays that attributes hold, and that ops of your own work on.

use std::marker::PhantomData;
use std::{mem, ptr, slice};

use crate::{ffi, sys, DType, Element, Error, Result};

/// Borrowed row-major values in host memory.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Array<'a>(pub(crate) sys::weft_operand, PhantomData<&'a [u8]>);

// It is a shared slice.
unsafe impl Send for Array<'_> {}
unsafe impl Sync for Array<'_> {}

impl<'a> Array<'a> {
    /// For [`Attribute::Tensor`](crate::Attribute::Tensor).
    pub fn new<T: Element>(shape: &[i64], values: &'a [T]) -> Result<Self> {
        let mut raw = operand(T::DTYPE, shape)?;
        raw.data = values.as_ptr() as *mut _;
        if element_count(shape) != Some(values.len()) {
            let message = format!("{} values do not have the shape {shape:?}", values.len());
            return Err(Error::invalid(message));
        }
        Ok(Self(raw, PhantomData))
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        DType::from_raw(self.0.dtype)
    }

    /// Its extents.
    pub fn shape(&self) -> &[i64] {
        &self.0.shape[..self.0.rank as usize]
    }

    /// Its elements, which must be of type `T`. A shape function gets none.
    pub fn values<T: Element>(&self) -> Result<&[T]> {
        let (data, count) = self.parts::<T>()?;
        if T::DTYPE == DType::Bool
            && unsafe { ffi::items(data.cast::<u8>(), count) }.iter().any(|&byte| byte > 1)
        {
            return Err(Error::invalid("a bool array holds bytes other than 0 and 1".to_owned()));
        }
        Ok(unsafe { ffi::items(data, count) })
    }

    fn parts<T: Element>(&self) -> Result<(*mut T, usize)> {
        if self.dtype() != T::DTYPE {
            return Err(Error::invalid(format!("an array is {}, not {}", self.dtype(), T::DTYPE)));
        }
        match element_count(self.shape()) {
            Some(0) => Ok((ptr::NonNull::dangling().as_ptr(), 0)),
            Some(count) if !self.0.data.is_null() => Ok((self.0.data.cast(), count)),
            _ => Err(Error::invalid("a shape function gets no values".to_owned())),
        }
    }
}

/// An output for an op of your own to fill. It starts as zeros.
#[derive(Debug)]
#[repr(transparent)]
pub struct ArrayMut<'a>(Array<'a>);

impl ArrayMut<'_> {
    /// Its elements, which must be of type `T`.
    pub fn values_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        self.0.parts().map(|(data, count)| unsafe { slice::from_raw_parts_mut(data, count) })
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        self.0.dtype()
    }

    /// Its extents.
    pub fn shape(&self) -> &[i64] {
        self.0.shape()
    }

    /// C gives memory that may be uninitialised, which a slice must not be.
    pub(crate) fn clear(&mut self) {
        if let Some(count @ 1..) = element_count(self.shape()) {
            unsafe { self.0 .0.data.cast::<u8>().write_bytes(0, count * self.dtype().size()) }
        }
    }
}

/// An output for a shape function to describe. It starts with the first input's dtype and shape.
#[derive(Debug)]
#[repr(transparent)]
pub struct ArrayType(sys::weft_operand);

impl ArrayType {
    /// Gives it another dtype and shape.
    pub fn set(&mut self, dtype: DType, shape: &[i64]) -> Result<()> {
        operand(dtype, shape).map(|raw| self.0 = raw)
    }
}

fn element_count(shape: &[i64]) -> Option<usize> {
    if shape.contains(&0) {
        return Some(0);
    }
    shape.iter().try_fold(1usize, |count, &extent| count.checked_mul(extent.try_into().ok()?))
}

fn operand(dtype: DType, shape: &[i64]) -> Result<sys::weft_operand> {
    if shape.len() > sys::WEFT_MAX_RANK {
        let message = format!("the shape {shape:?} has more than {} axes", sys::WEFT_MAX_RANK);
        return Err(Error::invalid(message));
    }
    let mut raw: sys::weft_operand = unsafe { mem::zeroed() };
    (raw.dtype, raw.rank) = (dtype as i32, shape.len() as i32);
    raw.shape[..shape.len()].copy_from_slice(shape);
    Ok(raw)
}
