//! Reading and writing a tensor, whoever owns it.

use std::cell::UnsafeCell;
use std::panic::RefUnwindSafe;
use std::{fmt, mem, ptr, slice};

use crate::dtype::overwrite;
use crate::error::check;
use crate::ffi::Handle;
use crate::{sys, DType, Element, Error, ErrorKind, Result};

/// A borrowed tensor, which is to [`Tensor`](crate::Tensor), [`TensorView`](crate::TensorView) and
/// [`TensorMut`](crate::TensorMut) what `str` is to `String`: they all dereference to it.
///
/// Values are read and written in row-major order, whatever the layout in memory. `Display` shows
/// them all, as in `f32[2] {1, 2}`, and `{:#}` adds the layout.
// A reference is the C handle. The slice makes the type unsized, so that two cannot be swapped and
// `&Tensor::new(...)?` coerces to it.
#[repr(transparent)]
pub struct TensorRef(UnsafeCell<[sys::weft_tensor]>);

// Reading is thread-safe, and writing needs `&mut`.
unsafe impl Send for TensorRef {}
unsafe impl Sync for TensorRef {}
impl RefUnwindSafe for TensorRef {}

impl TensorRef {
    /// Borrows a tensor of the C API.
    ///
    /// # Safety
    /// For all of `'a` the tensor must be alive, and nobody may write to it.
    pub unsafe fn from_raw<'a>(raw: *mut sys::weft_tensor) -> &'a Self {
        unsafe { &*Self::pointer(raw) }
    }

    /// The C handle, which stays this tensor's.
    pub fn as_raw(&self) -> *mut sys::weft_tensor {
        self.0.get().cast()
    }

    /// The type of its elements.
    pub fn dtype(&self) -> DType {
        DType::from_raw(unsafe { sys::weft_tensor_dtype(self.as_raw()) })
    }

    /// Its extents; none for a scalar.
    pub fn shape(&self) -> &[i64] {
        match unsafe { sys::weft_tensor_rank(self.as_raw()) } {
            0 => &[],
            rank => unsafe { slice::from_raw_parts(sys::weft_tensor_shape(self.as_raw()), rank) },
        }
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        let count = unsafe { sys::weft_tensor_element_count(self.as_raw()) };
        count.try_into().unwrap_or(usize::MAX)
    }

    /// Whether an extent is 0.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its axes, from the fastest-varying in memory to the slowest.
    pub fn layout(&self) -> Result<Vec<i32>> {
        let mut axes = vec![0; self.shape().len()];
        unsafe { check(sys::weft_tensor_layout(self.as_raw(), axes.as_mut_ptr(), axes.len())) }?;
        Ok(axes)
    }

    /// Copies the values into a new vector.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.require_dtype::<T>("tensor_read")?;
        let mut values = filled(self.len())?;
        self.read(&mut values).map(|()| values)
    }

    /// Copies the values of any dtype into a new vector, in the machine's byte order.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = filled(unsafe { sys::weft_tensor_byte_size(self.as_raw()) })?;
        self.read_as(&mut bytes).map(|()| bytes)
    }

    /// Copies the values into a slice of their number.
    pub fn read<T: Element>(&self, values: &mut [T]) -> Result<()> {
        self.require_dtype::<T>("tensor_read")?;
        self.read_as(values)
    }

    /// Replaces all values.
    pub fn write<T: Element>(&mut self, values: &[T]) -> Result<()> {
        self.require_dtype::<T>("tensor_write")?;
        let (data, bytes) = (values.as_ptr().cast(), mem::size_of_val(values));
        unsafe { check(sys::weft_tensor_write(self.as_raw(), data, bytes)) }
    }

    /// One element. The index of a scalar is `&[]`.
    pub fn get<T: Element>(&self, index: &[i64]) -> Result<T> {
        let (raw, dtype) = (self.as_raw(), T::DTYPE as i32);
        let mut value = [T::default()];
        unsafe {
            check(overwrite(&mut value, |data, _| {
                sys::weft_tensor_get(raw, index.as_ptr(), index.len(), dtype, data.cast())
            }))?;
        }
        Ok(value[0])
    }

    /// Replaces one element.
    pub fn set<T: Element>(&mut self, index: &[i64], value: T) -> Result<()> {
        let (raw, dtype) = (self.as_raw(), T::DTYPE as i32);
        let data = ptr::addr_of!(value).cast();
        unsafe { check(sys::weft_tensor_set(raw, index.as_ptr(), index.len(), dtype, data)) }
    }

    /// Whether the dtype, the shape and the bits at each index are the same. So a NaN equals its
    /// copy, and +0 differs from -0.
    pub fn equals(&self, other: &TensorRef) -> Result<bool> {
        let mut equal = 0;
        unsafe { check(sys::weft_tensor_equal(self.as_raw(), other.as_raw(), &mut equal)) }?;
        Ok(equal != 0)
    }

    /// A hash that agrees with [`equals`](Self::equals). It may change between releases.
    pub fn content_hash(&self) -> Result<u64> {
        let mut hash = 0;
        unsafe { check(sys::weft_tensor_hash(self.as_raw(), &mut hash)) }?;
        Ok(hash)
    }

    fn read_as<T: Element>(&self, values: &mut [T]) -> Result<()> {
        let raw = self.as_raw();
        unsafe {
            check(overwrite(values, |data, bytes| sys::weft_tensor_read(raw, data.cast(), bytes)))
        }
    }

    pub(super) fn require_dtype<T: Element>(&self, op: &str) -> Result<()> {
        if self.dtype() == T::DTYPE {
            return Ok(());
        }
        let message = format!("{op}: the values are {}, but the tensor is {self:?}", T::DTYPE);
        Err(Error::invalid(message))
    }

    pub(super) fn pointer(raw: *mut sys::weft_tensor) -> *mut Self {
        ptr::slice_from_raw_parts_mut(raw, 0) as *mut Self
    }
}

/// A broadcast view may stand for more values than memory holds, which must not abort.
fn filled<T: Element>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    if values.try_reserve_exact(len).is_err() {
        let message = format!("tensor_read: cannot allocate {len} values of {}", T::DTYPE);
        return Err(Error::new(ErrorKind::OutOfMemory, message));
    }
    values.resize(len, T::default());
    Ok(values)
}

impl fmt::Debug for TensorRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let extents: Vec<String> = self.shape().iter().map(i64::to_string).collect();
        write!(f, "{}[{}]", self.dtype(), extents.join(","))
    }
}

impl fmt::Display for TensorRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let flags = if f.alternate() { sys::WEFT_FORMAT_LAYOUT as u32 } else { 0 };
        match unsafe { Handle::receive(|out| sys::weft_tensor_format(self.as_raw(), flags, out)) } {
            Ok(text) => f.write_str(&text.into_string()),
            Err(error) => write!(f, "{self:?} <{error}>"),
        }
    }
}
