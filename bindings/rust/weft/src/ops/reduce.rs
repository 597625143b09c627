//! Reductions and products.

use std::ptr;

use crate::{sys, Operand, Value};

c_enum! {
    /// How many elements become one.
    Reduction {
        /// Their sum.
        Sum = WEFT_REDUCE_SUM,
        /// Their mean.
        Mean = WEFT_REDUCE_MEAN,
        /// Their product.
        Product = WEFT_REDUCE_PRODUCT,
        /// The largest, or NaN if any is; "any" for bools.
        Max = WEFT_REDUCE_MAX,
        /// The smallest, or NaN if any is; "all" for bools.
        Min = WEFT_REDUCE_MIN,
    }
}

/// # Reductions and products
impl Value<'_> {
    /// Reduces the listed axes. With `keep_dims` they stay, with an extent of 1.
    pub fn reduce(self, reduction: Reduction, axes: &[i32], keep_dims: bool) -> Self {
        self.scope.op(|s| unsafe {
            let keep = keep_dims.into();
            sys::weft_reduce(s, reduction as i32, self.raw, axes.as_ptr(), axes.len(), keep)
        })
    }

    /// Reduces all elements to a scalar.
    pub fn reduce_all(self, reduction: Reduction) -> Self {
        self.scope
            .op(|s| unsafe { sys::weft_reduce(s, reduction as i32, self.raw, ptr::null(), 0, 0) })
    }

    /// The i64 index of the first largest element along `axis`, or of the first NaN.
    pub fn arg_max(self, axis: i32, keep_dims: bool) -> Self {
        self.arg_reduce(Reduction::Max, axis, keep_dims)
    }

    /// The i64 index of the first smallest element along `axis`, or of the first NaN.
    pub fn arg_min(self, axis: i32, keep_dims: bool) -> Self {
        self.arg_reduce(Reduction::Min, axis, keep_dims)
    }

    /// `exp(x) / sum(exp(x))` along `axis`.
    pub fn softmax(self, axis: i32) -> Self {
        self.scope.op(|s| unsafe { sys::weft_softmax(s, self.raw, axis) })
    }

    /// The logarithm of [`softmax`](Self::softmax).
    pub fn log_softmax(self, axis: i32) -> Self {
        self.scope.op(|s| unsafe { sys::weft_log_softmax(s, self.raw, axis) })
    }

    /// `[..., M, K]` times `[..., K, N]`, as numpy's matmul.
    pub fn matmul(self, other: impl Operand) -> Self {
        let other = self.with(other);
        self.scope.op(|s| unsafe { sys::weft_matmul(s, self.raw, other) })
    }

    fn arg_reduce(self, reduction: Reduction, axis: i32, keep_dims: bool) -> Self {
        self.scope.op(|s| unsafe {
            sys::weft_arg_reduce(s, reduction as i32, self.raw, axis, keep_dims.into())
        })
    }
}
