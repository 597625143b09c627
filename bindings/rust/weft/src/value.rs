//! The results of ops, and what ops take.

use std::{fmt, ptr};

use crate::ffi::Handle;
use crate::{sys, DType, Error, Result, Scope, Tensor, TensorMut, TensorRef, TensorView};

/// A tensor in a [`Scope`]: one with data, a recorded one, or the trace of an op that failed.
///
/// Ops are methods and operators. Operands share one dtype, and shapes broadcast as in numpy.
/// Floats follow IEEE 754; integers wrap, and an integer divisor of 0 gives 0.
#[derive(Clone, Copy)]
#[must_use = "an op's error comes out only where a result is taken"]
pub struct Value<'s> {
    pub(crate) scope: &'s Scope,
    /// Lives for `'s`. Null only if the scope has an error, and then no op reaches C.
    pub(crate) raw: *mut sys::weft_tensor,
    /// The caller's tensor, which may be written or freed after `'s`.
    is_borrowed: bool,
}

impl<'s> Value<'s> {
    /// The data, as a tensor that outlives the scope. Reports the scope's error, if it has one.
    pub fn to_tensor(self) -> Result<Tensor> {
        self.scope.check()?;
        if self.is_symbolic() {
            let message = format!("to_tensor: {self:?} is recorded, and so has no data");
            return Err(Error::invalid(message));
        }
        if self.is_borrowed {
            return self.reshape(self.shape()?).to_tensor();
        }
        // An op's result is immutable, and shares no memory with a created or wrapped tensor.
        Ok(Tensor(unsafe { Handle::retain(self.raw) }))
    }

    /// The type of its elements.
    pub fn dtype(self) -> Result<DType> {
        self.described().map(TensorRef::dtype)
    }

    /// Its extents; on a dynamic axis, an example.
    pub fn shape(self) -> Result<&'s [i64]> {
        self.described().map(TensorRef::shape)
    }

    /// Whether it is recorded, and so has no data.
    pub fn is_symbolic(self) -> bool {
        unsafe { sys::weft_tensor_is_symbolic(self.raw) != 0 }
    }

    /// The scope that its ops go to.
    pub fn scope(self) -> &'s Scope {
        self.scope
    }

    pub(crate) fn borrowed(scope: &'s Scope, tensor: &'s TensorRef) -> Self {
        Self { scope, raw: tensor.as_raw(), is_borrowed: true }
    }

    pub(crate) fn result(scope: &'s Scope, raw: *mut sys::weft_tensor) -> Self {
        Self { scope, raw, is_borrowed: false }
    }

    /// Its handle as an argument in `scope`, which takes over the error of a failed value.
    pub(crate) fn handle_in(self, scope: &Scope) -> *mut sys::weft_tensor {
        if let Err(error) = self.described() {
            scope.step(|_| Err(error));
        }
        self.raw
    }

    /// The handle of a further operand of an op on this value.
    pub(crate) fn with(self, operand: impl Operand) -> *mut sys::weft_tensor {
        operand.handle(self.scope, self)
    }

    pub(crate) fn with_optional(self, operand: Option<Value<'_>>) -> *mut sys::weft_tensor {
        operand.map_or(ptr::null_mut(), |value| self.with(value))
    }

    fn described(self) -> Result<&'s TensorRef> {
        if self.raw.is_null() {
            self.scope.check()?;
            return Err(Error::invalid("the op gave no result".to_owned()));
        }
        Ok(unsafe { TensorRef::from_raw(self.raw) })
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.described() {
            Ok(tensor) => fmt::Debug::fmt(tensor, f),
            Err(error) => write!(f, "<{error}>"),
        }
    }
}

pub(crate) mod sealed {
    use crate::{sys, Scope, Value};

    pub trait Sealed {
        /// Its handle as an argument in `scope`. A number takes the dtype of `like`.
        fn handle(self, scope: &Scope, like: Value<'_>) -> *mut sys::weft_tensor;
    }
}

/// A further argument of an op: a [`Value`], a reference to any tensor, or a number. A number is
/// converted to the dtype of the op's first operand, as by [`Value::cast`].
pub trait Operand: sealed::Sealed + Copy {}

macro_rules! operands {
    ($($type:ty),*; |$operand:ident, $scope:pat_param, $like:pat_param| $handle:expr) => {$(
        impl Operand for $type {}
        impl sealed::Sealed for $type {
            fn handle(self, $scope: &Scope, $like: Value<'_>) -> *mut sys::weft_tensor {
                let $operand = self;
                $handle
            }
        }
    )*};
}

operands!(Value<'_>; |value, scope, _| value.handle_in(scope));
operands!(&TensorRef, &Tensor, &TensorView<'_>, &TensorMut<'_>; |tensor, _, _| tensor.as_raw());
operands!(f32, f64, i32; |number, scope, like| scalar_like(scope, like, number));

fn scalar_like(scope: &Scope, like: Value<'_>, number: impl Into<f64>) -> *mut sys::weft_tensor {
    match like.dtype() {
        Ok(dtype) => scope.scalar(dtype, number.into()).raw,
        Err(_) => like.handle_in(scope),
    }
}
