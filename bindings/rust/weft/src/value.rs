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
        operand.handle(self.scope, self.dtype())
    }

    pub(crate) fn with_indices(self, operand: impl Operand) -> *mut sys::weft_tensor {
        operand.handle(self.scope, Ok(DType::I64))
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
    use crate::{sys, DType, Result, Scope};

    pub trait Sealed {
        /// Its handle as an argument in `scope`. A number takes `dtype`.
        fn handle(self, scope: &Scope, dtype: Result<DType>) -> *mut sys::weft_tensor;
    }
}

/// A further argument of an op: a [`Value`], a reference to any tensor, or a number.
///
/// A number takes the dtype of the op's first operand, or i64 as an index. It is rounded to a float
/// dtype; any other must hold it exactly, so `bytes * 0.5` and `bytes.less(300)` are errors.
pub trait Operand: sealed::Sealed + Copy {}

macro_rules! operands {
    ($($type:ty),*; |$operand:ident, $scope:pat_param, $dtype:pat_param| $handle:expr) => {$(
        impl Operand for $type {}
        impl sealed::Sealed for $type {
            fn handle(self, $scope: &Scope, $dtype: Result<DType>) -> *mut sys::weft_tensor {
                let $operand = self;
                $handle
            }
        }
    )*};
}

operands!(Value<'_>; |value, scope, _| value.handle_in(scope));
operands!(&TensorRef, &Tensor, &TensorView<'_>, &TensorMut<'_>; |tensor, _, _| tensor.as_raw());
operands!(f32, f64, i32; |number, scope, dtype| scalar(scope, dtype, number).raw);

fn scalar(scope: &Scope, dtype: Result<DType>, number: impl Into<f64>) -> Value<'_> {
    scope.try_op(|s| {
        let (dtype, number) = (dtype?, number.into());
        if !dtype.holds(number) {
            return Err(Error::invalid(format!("the operand {number} is no value of {dtype}")));
        }
        Ok(unsafe { sys::weft_scalar(s, dtype as i32, number) })
    })
}
