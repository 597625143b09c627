//! The three types that own a tensor, and the ways to make one.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::os::raw::c_void;
use std::{fmt, mem, ptr};

use crate::callbacks::drop_box;
use crate::ffi::{self, Handle};
use crate::{sys, Context, DType, Element, Error, Number, Result, TensorRef};

type TensorHandle = Handle<sys::weft_tensor>;

/// An immutable tensor. Clones share its memory. [`TensorRef`] has the methods that read it.
///
/// ```
/// # let context = weft::Context::new()?;
/// let x = weft::Tensor::new(&context, &[2, 2], &[1, 2, 3, 4])?;
/// assert_eq!(x.get::<i32>(&[1, 0])?, 3);
/// assert_eq!(x.to_string(), "i32[2,2] {{1, 2}, {3, 4}}");
/// # Ok::<(), weft::Error>(())
/// ```
#[derive(Clone)]
pub struct Tensor(pub(crate) TensorHandle);

/// A read-only tensor over a borrowed slice. The results of ops and models never borrow from it.
pub struct TensorView<'a>(TensorHandle, PhantomData<&'a [u8]>);

/// A writable tensor with a single owner, over its own memory (`'static`) or over a borrowed slice.
/// [`TensorRef`] has the methods that read and write it.
pub struct TensorMut<'a>(TensorHandle, PhantomData<&'a mut [u8]>);

impl Tensor {
    /// Copies `values`, which are in row-major order.
    pub fn new<T: Element>(context: &Context, shape: &[i64], values: &[T]) -> Result<Self> {
        TensorMut::new(context, shape, values).map(Self::from)
    }

    /// A tensor of rank 0.
    pub fn scalar<T: Element>(context: &Context, value: T) -> Result<Self> {
        Self::new(context, &[], &[value])
    }

    /// Takes over a `Vec`, an `Arc<[T]>` or the like without copying. `owner` is dropped, on any
    /// thread, once nothing uses the tensor.
    pub fn wrap<T, O>(context: &Context, shape: &[i64], owner: O) -> Result<Self>
    where
        T: Element,
        O: AsRef<[T]> + Send + 'static,
    {
        // The owner must not move, nor be borrowed uniquely, once it has given out its slice.
        let owner = Box::into_raw(Box::new(owner));
        let mut options = wrap_options(true);
        options.release = Some(drop_box::<O>);
        options.release_data = owner.cast();
        unsafe {
            let values: *const [T] = (*owner).as_ref();
            let wrapped = wrap_slice(context, shape, None, &*values, options);
            if wrapped.is_err() {
                drop(Box::from_raw(owner));
            }
            wrapped.map(Self)
        }
    }

    /// Reads a serialised ONNX `TensorProto`, and gives the name stored in it too.
    pub fn parse_onnx(context: &Context, proto: &[u8]) -> Result<(Self, String)> {
        let (data, mut name) = (proto.as_ptr().cast(), ptr::null_mut());
        unsafe {
            let tensor = Handle::receive(|out| {
                sys::weft_tensor_parse_onnx(context.as_raw(), data, proto.len(), out, &mut name)
            })?;
            Ok((Self(tensor), Handle::own(name).into_string()))
        }
    }

    /// Takes over a reference to a tensor of the C API.
    ///
    /// # Safety
    /// The tensor must be alive, and from now on nobody may write to it or free its memory.
    pub unsafe fn from_raw(raw: *mut sys::weft_tensor) -> Self {
        Self(unsafe { Handle::own(raw) })
    }
}

impl From<TensorMut<'static>> for Tensor {
    /// Gives up the right to write. Nothing is copied.
    fn from(tensor: TensorMut<'static>) -> Self {
        Self(tensor.0)
    }
}

impl<'a> TensorView<'a> {
    /// Borrows `values`, which are in row-major order.
    pub fn new<T: Element>(context: &Context, shape: &[i64], values: &'a [T]) -> Result<Self> {
        let handle = unsafe { wrap_slice(context, shape, None, values, wrap_options(true)) }?;
        Ok(Self(handle, PhantomData))
    }

    /// Borrows `values`, in which neighbours along axis `i` lie `strides[i]` elements apart.
    ///
    /// ```
    /// # let context = weft::Context::new()?;
    /// let rows_with_padding = [1u8, 2, 0, 0, 3, 4, 0, 0];
    /// let frame = weft::TensorView::strided(&context, &[2, 2], &[4, 1], &rows_with_padding)?;
    /// assert_eq!(frame.to_vec::<u8>()?, [1, 2, 3, 4]);
    /// # Ok::<(), weft::Error>(())
    /// ```
    pub fn strided<T: Element>(
        context: &Context,
        shape: &[i64],
        strides: &[i64],
        values: &'a [T],
    ) -> Result<Self> {
        let options = wrap_options(true);
        let handle = unsafe { wrap_slice(context, shape, Some(strides), values, options) }?;
        Ok(Self(handle, PhantomData))
    }
}

impl TensorMut<'static> {
    /// Copies `values`, which are in row-major order.
    pub fn new<T: Element>(context: &Context, shape: &[i64], values: &[T]) -> Result<Self> {
        let (data, bytes) = (values.as_ptr().cast(), mem::size_of_val(values));
        unsafe { Self::create(context, T::DTYPE, shape, data, bytes) }
    }

    /// A tensor of zeros.
    pub fn zeros(context: &Context, dtype: DType, shape: &[i64]) -> Result<Self> {
        unsafe { Self::create(context, dtype, shape, ptr::null(), 0) }
    }

    /// Copies values of any dtype, in row-major order and the machine's byte order.
    pub fn from_bytes(
        context: &Context,
        dtype: DType,
        shape: &[i64],
        bytes: &[u8],
    ) -> Result<Self> {
        if dtype == DType::Bool {
            let values: Vec<bool> = bytes.iter().map(|&byte| byte != 0).collect();
            return Self::new(context, shape, &values);
        }
        unsafe { Self::create(context, dtype, shape, bytes.as_ptr().cast(), bytes.len()) }
    }

    /// Copies row-major `values` into another layout. `minor_to_major` lists the axes from the
    /// fastest-varying in memory to the slowest.
    pub fn with_layout<T: Element>(
        context: &Context,
        shape: &[i64],
        minor_to_major: &[i32],
        values: &[T],
    ) -> Result<Self> {
        ffi::require_len("tensor_create: minor_to_major", minor_to_major.len(), shape.len())?;
        unsafe {
            Self::receive(|out| {
                sys::weft_tensor_create_with_layout(
                    context.as_raw(),
                    T::DTYPE as i32,
                    shape.as_ptr(),
                    shape.len(),
                    minor_to_major.as_ptr(),
                    values.as_ptr().cast(),
                    mem::size_of_val(values),
                    out,
                )
            })
        }
    }

    unsafe fn create(
        context: &Context,
        dtype: DType,
        shape: &[i64],
        data: *const c_void,
        bytes: usize,
    ) -> Result<Self> {
        let (context, dtype, rank) = (context.as_raw(), dtype as i32, shape.len());
        unsafe {
            Self::receive(|out| {
                sys::weft_tensor_create(context, dtype, shape.as_ptr(), rank, data, bytes, out)
            })
        }
    }

    /// Calls a C function that gives the only reference to a tensor.
    pub(crate) unsafe fn receive(
        call: impl FnOnce(*mut *mut sys::weft_tensor) -> *mut sys::weft_error,
    ) -> Result<Self> {
        unsafe { Handle::receive(call) }.map(|handle| Self(handle, PhantomData))
    }
}

impl<'a> TensorMut<'a> {
    /// Borrows `values`, which are in row-major order, to read and to write.
    pub fn wrap<T: Number>(context: &Context, shape: &[i64], values: &'a mut [T]) -> Result<Self> {
        Self::wrap_with(context, shape, None, values)
    }

    /// The same with strides, as for [`TensorView::strided`]. No two elements may share memory.
    pub fn wrap_strided<T: Number>(
        context: &Context,
        shape: &[i64],
        strides: &[i64],
        values: &'a mut [T],
    ) -> Result<Self> {
        Self::wrap_with(context, shape, Some(strides), values)
    }

    fn wrap_with<T: Number>(
        context: &Context,
        shape: &[i64],
        strides: Option<&[i64]>,
        values: &'a mut [T],
    ) -> Result<Self> {
        let (bytes, options) = (mem::size_of_val(values), wrap_options(false));
        let handle = unsafe { wrap(context, shape, strides, values.as_mut_ptr(), bytes, options) }?;
        Ok(Self(handle, PhantomData))
    }

    /// Takes over a reference to a tensor of the C API.
    ///
    /// # Safety
    /// The tensor must be alive, and for all of `'a` nobody else may use it or its memory.
    pub unsafe fn from_raw(raw: *mut sys::weft_tensor) -> Self {
        Self(unsafe { Handle::own(raw) }, PhantomData)
    }
}

fn wrap_options(read_only: bool) -> sys::weft_wrap_options {
    let mut options = unsafe { ffi::defaults(sys::weft_wrap_options_init) };
    options.read_only = read_only.into();
    options
}

/// `wrap` for read-only options.
unsafe fn wrap_slice<T: Element>(
    context: &Context,
    shape: &[i64],
    strides: Option<&[i64]>,
    values: &[T],
    options: sys::weft_wrap_options,
) -> Result<TensorHandle> {
    let (data, bytes) = (values.as_ptr() as *mut T, mem::size_of_val(values));
    unsafe { wrap(context, shape, strides, data, bytes, options) }
}

/// The memory must be valid whenever the handle is passed to C, other than to release it. That is
/// enough, even if the handle is leaked: C reads wrapped memory only during a call that is given
/// the tensor, and only a batch, which takes a `Tensor`, keeps a handle.
unsafe fn wrap<T: Element>(
    context: &Context,
    shape: &[i64],
    strides: Option<&[i64]>,
    data: *mut T,
    bytes: usize,
    mut options: sys::weft_wrap_options,
) -> Result<TensorHandle> {
    let byte_strides = match strides {
        Some(strides) => Some(byte_strides::<T>(shape, strides)?),
        None => require_exact_size::<T>(shape, bytes).map(|()| None)?,
    };
    options.byte_strides = byte_strides.as_ref().map_or(ptr::null(), |list| list.as_ptr());
    let (context, dtype, rank) = (context.as_raw(), T::DTYPE as i32, shape.len());
    unsafe {
        Handle::receive(|out| {
            let data = data.cast();
            sys::weft_tensor_wrap(context, dtype, shape.as_ptr(), rank, data, bytes, &options, out)
        })
    }
}

fn byte_strides<T>(shape: &[i64], strides: &[i64]) -> Result<Vec<i64>> {
    ffi::require_len("tensor_wrap: strides", strides.len(), shape.len())?;
    let in_bytes = |stride: &i64| stride.checked_mul(mem::size_of::<T>() as i64);
    let list: Option<Vec<i64>> = strides.iter().map(in_bytes).collect();
    list.ok_or_else(|| Error::invalid(format!("tensor_wrap: strides {strides:?} are too large")))
}

/// C lets a buffer be longer than its tensor, but for a plain slice that is a wrong shape.
fn require_exact_size<T>(shape: &[i64], bytes: usize) -> Result<()> {
    let len = bytes / mem::size_of::<T>();
    if shape.iter().fold(1i64, |count, &extent| count.saturating_mul(extent)) == len as i64 {
        return Ok(());
    }
    let message = format!("tensor_wrap: shape {shape:?} does not fit a slice of {len} values");
    Err(Error::invalid(message))
}

macro_rules! owners {
    ($($type:ty),*) => {$(
        // As for `TensorRef`, which is all that a shared reference leads to.
        unsafe impl Sync for $type {}

        impl Deref for $type {
            type Target = TensorRef;
            fn deref(&self) -> &TensorRef {
                unsafe { TensorRef::from_raw(self.0.raw()) }
            }
        }

        impl AsRef<TensorRef> for $type {
            fn as_ref(&self) -> &TensorRef {
                self
            }
        }

        impl fmt::Debug for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&**self, f)
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(&**self, f)
            }
        }
    )*};
}

owners!(Tensor, TensorView<'_>, TensorMut<'_>);

impl DerefMut for TensorMut<'_> {
    fn deref_mut(&mut self) -> &mut TensorRef {
        unsafe { &mut *TensorRef::pointer(self.0.raw()) }
    }
}
