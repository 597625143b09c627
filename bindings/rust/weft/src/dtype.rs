//! Element types.

use std::{fmt, mem};

use crate::{ffi, sys};

c_enum! {
    /// The type of a tensor's elements.
    #[allow(missing_docs)]
    DType {
        F32 = WEFT_F32,
        F64 = WEFT_F64,
        F16 = WEFT_F16,
        Bf16 = WEFT_BF16,
        I8 = WEFT_I8,
        U8 = WEFT_U8,
        I16 = WEFT_I16,
        U16 = WEFT_U16,
        I32 = WEFT_I32,
        U32 = WEFT_U32,
        I64 = WEFT_I64,
        U64 = WEFT_U64,
        Bool = WEFT_BOOL,
    } else Other
}

impl DType {
    /// Bytes per element.
    pub fn size(self) -> usize {
        unsafe { sys::weft_dtype_size(self as i32) }
    }

    /// Whether converting `number` at most rounds it to a float.
    pub(crate) fn holds(self, number: f64) -> bool {
        let count = (1u128 << (8 * self.size())) as f64;
        let range = match self {
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => -count / 2.0..count / 2.0,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => 0.0..count,
            Self::Bool => 0.0..2.0,
            _ => return true,
        };
        number.fract() == 0.0 && range.contains(&number)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&unsafe { ffi::text(sys::weft_dtype_name(*self as i32)) })
    }
}

/// The bits of an IEEE 754 half-precision float. [`Value::cast`](crate::Value::cast) converts.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[repr(transparent)]
pub struct F16(pub u16);

/// The bits of a bfloat16. [`Value::cast`](crate::Value::cast) converts.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
#[repr(transparent)]
pub struct Bf16(pub u16);

mod sealed {
    pub trait Sealed {}
}

/// A Rust type that is stored as one of the dtypes. No other type can implement this.
pub trait Element: sealed::Sealed + Copy + Default + Send + Sync + 'static {
    /// Its dtype.
    const DTYPE: DType;
}

/// Every [`Element`] but `bool`. Any bits are a value of these, so Rust and weft can share their
/// memory; a bool tensor that came from another library may hold bytes other than 0 and 1.
pub trait Number: Element {}

macro_rules! numbers {
    ($($type:ty: $dtype:ident),*) => {$(
        impl sealed::Sealed for $type {}
        impl Element for $type {
            const DTYPE: DType = DType::$dtype;
        }
        impl Number for $type {}
    )*};
}

numbers!(f32: F32, f64: F64, F16: F16, Bf16: Bf16);
numbers!(i8: I8, u8: U8, i16: I16, u16: U16, i32: I32, u32: U32, i64: I64, u64: U64);

impl sealed::Sealed for bool {}
impl Element for bool {
    const DTYPE: DType = DType::Bool;
}

/// Lets `fill` write any bytes over `values`, and then makes them valid: a bool is true unless its
/// byte is 0. `fill` must not unwind.
pub(crate) unsafe fn overwrite<T: Element, R>(
    values: &mut [T],
    fill: impl FnOnce(*mut u8, usize) -> R,
) -> R {
    let size = mem::size_of_val(values);
    let bytes = values.as_mut_ptr().cast::<u8>();
    let result = fill(bytes, size);
    if T::DTYPE == DType::Bool {
        for byte in unsafe { std::slice::from_raw_parts_mut(bytes, size) } {
            *byte = u8::from(*byte != 0);
        }
    }
    result
}
