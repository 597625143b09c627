//! Ops that move data.

use std::ops::{Bound, RangeBounds};
use std::ptr;

use crate::{ffi, sys, Operand, Scope, Value};

/// In a shape: the extent that makes the number of elements agree. For one axis at most.
pub const INFER: i64 = sys::WEFT_DIM_INFER as i64;
/// In a shape: the extent that the operand has on this axis, a dynamic one too.
pub const KEEP: i64 = sys::WEFT_DIM_KEEP as i64;

c_enum! {
    /// What padding holds.
    PadMode {
        /// `0 0 | a b c | 0 0`
        Zero = WEFT_PAD_CONSTANT,
        /// `c b | a b c | b a`
        Reflect = WEFT_PAD_REFLECT,
        /// `b a | a b c | c b`
        Symmetric = WEFT_PAD_SYMMETRIC,
        /// `a a | a b c | c c`
        Edge = WEFT_PAD_EDGE,
        /// `b c | a b c | a b`
        Wrap = WEFT_PAD_WRAP,
    }
}

type BlockOp = unsafe extern "C" fn(
    *mut sys::weft_scope,
    *const sys::weft_tensor,
    *const i64,
    *const i64,
    usize,
) -> *mut sys::weft_tensor;

/// # Data movement
impl Value<'_> {
    /// The same values in row-major order under another shape, which may hold [`INFER`] and
    /// [`KEEP`].
    pub fn reshape(self, shape: &[i64]) -> Self {
        self.scope.op(|s| unsafe { sys::weft_reshape(s, self.raw, shape.as_ptr(), shape.len()) })
    }

    /// Axis `i` of the result is axis `axes[i]`.
    pub fn transpose(self, axes: &[i32]) -> Self {
        self.scope.op(|s| unsafe { sys::weft_transpose(s, self.raw, axes.as_ptr(), axes.len()) })
    }

    /// The same shape and values, stored with `axes` from the fastest-varying to the slowest. In a
    /// model the compiler picks layouts.
    pub fn relayout(self, axes: &[i32]) -> Self {
        self.scope.op(|s| unsafe { sys::weft_relayout(s, self.raw, axes.as_ptr(), axes.len()) })
    }

    /// Repeats it to `shape`, aligned on the right. [`KEEP`] is allowed.
    pub fn broadcast(self, shape: &[i64]) -> Self {
        self.scope.op(|s| unsafe { sys::weft_broadcast(s, self.raw, shape.as_ptr(), shape.len()) })
    }

    /// A range of one axis. Negative positions count from the end, and positions are clamped.
    pub fn slice(self, axis: i32, range: impl RangeBounds<i64>) -> Self {
        let after = |position: i64| match position {
            -1 => i64::MAX,
            _ => position.saturating_add(1),
        };
        let start = match range.start_bound() {
            Bound::Included(&position) => position,
            Bound::Excluded(&position) => after(position),
            Bound::Unbounded => 0,
        };
        let stop = match range.end_bound() {
            Bound::Included(&position) => after(position),
            Bound::Excluded(&position) => position,
            Bound::Unbounded => i64::MAX,
        };
        self.strided_slice(&[(axis, [start, stop, 1])])
    }

    /// Python's `start:stop:step` on several axes. An entry is `(axis, [start, stop, step])`.
    pub fn strided_slice(self, slices: &[(i32, [i64; 3])]) -> Self {
        let axes: Vec<i32> = slices.iter().map(|slice| slice.0).collect();
        let column = |i: usize| slices.iter().map(|slice| slice.1[i]).collect::<Vec<i64>>();
        let columns = [0, 1, 2].map(column);
        let [starts, stops, steps] = [0, 1, 2].map(|i| columns[i].as_ptr());
        self.scope.op(|s| unsafe {
            sys::weft_slice(s, self.raw, axes.as_ptr(), starts, stops, steps, slices.len())
        })
    }

    /// Reverses each of the axes.
    pub fn flip(self, axes: &[i32]) -> Self {
        self.scope.op(|s| unsafe { sys::weft_flip(s, self.raw, axes.as_ptr(), axes.len()) })
    }

    /// Picks slices along `axis`, whose place the shape of `indices` (i32 or i64) takes. A negative
    /// index counts from the end, and one out of range is an error.
    pub fn gather(self, indices: impl Operand, axis: i32) -> Self {
        let indices = self.with_indices(indices);
        self.scope.op(|s| unsafe { sys::weft_gather(s, self.raw, indices, axis) })
    }

    /// Adds `[before, after]` elements on each axis. A negative amount removes some.
    pub fn pad(self, paddings: &[[i64; 2]], mode: PadMode) -> Self {
        self.pad_raw(paddings, mode, ptr::null_mut())
    }

    /// [`pad`](Self::pad) with a value of rank 0.
    pub fn pad_with(self, paddings: &[[i64; 2]], fill: impl Operand) -> Self {
        self.pad_raw(paddings, PadMode::Zero, self.with(fill))
    }

    /// Moves blocks of the axes after the first into the first, after adding `[before, after]`
    /// zeros on each of those axes.
    pub fn space_to_batch_nd(self, block_shape: &[i64], paddings: &[[i64; 2]]) -> Self {
        let what = "space_to_batch_nd: paddings";
        self.block_op(sys::weft_space_to_batch_nd, block_shape, what, paddings)
    }

    /// The inverse of [`space_to_batch_nd`](Self::space_to_batch_nd).
    pub fn batch_to_space_nd(self, block_shape: &[i64], crops: &[[i64; 2]]) -> Self {
        self.block_op(sys::weft_batch_to_space_nd, block_shape, "batch_to_space_nd: crops", crops)
    }

    fn pad_raw(self, paddings: &[[i64; 2]], mode: PadMode, fill: *mut sys::weft_tensor) -> Self {
        let (pairs, rank) = (paddings.as_ptr().cast(), paddings.len());
        self.scope.op(|s| unsafe { sys::weft_pad(s, self.raw, pairs, rank, mode as i32, fill) })
    }

    fn block_op(self, op: BlockOp, block: &[i64], what: &str, pairs: &[[i64; 2]]) -> Self {
        self.scope.try_op(|s| {
            ffi::require_len(what, pairs.len(), block.len())?;
            Ok(unsafe { op(s, self.raw, block.as_ptr(), pairs.as_ptr().cast(), block.len()) })
        })
    }
}

impl Scope {
    /// Joins values that agree on every axis but `axis`.
    pub fn concat(&self, values: &[Value<'_>], axis: i32) -> Value<'_> {
        let handles = self.handles(values);
        self.op(|s| unsafe { sys::weft_concat(s, handles.as_ptr(), handles.len(), axis) })
    }
}
