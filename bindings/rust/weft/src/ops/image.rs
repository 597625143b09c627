//! Convolution, pooling, normalisation and resizing.

use crate::{sys, ConvOptions, LrnOptions, Operand, PoolOptions, ResizeOptions, Value};

/// # Images
///
/// The gradient ops take the options of the forward op. For training, see
/// [`Scope::minimize`](crate::Scope::minimize), which needs none of them.
impl Value<'_> {
    /// Correlates these images with `filter`, and adds a `bias` for each output channel.
    pub fn conv2d(
        self,
        filter: impl Operand,
        bias: Option<Value<'_>>,
        options: &ConvOptions,
    ) -> Self {
        let (filter, bias) = (self.with(filter), self.with_optional(bias));
        self.scope.op(|s| unsafe { sys::weft_conv2d(s, self.raw, filter, bias, &options.raw) })
    }

    /// From the gradient for a convolution's output, that for its input. This is also transposed
    /// convolution. The batch in `input_shape` may be [`KEEP`](crate::KEEP).
    pub fn conv2d_backprop_input(
        self,
        filter: impl Operand,
        input_shape: [i64; 4],
        options: &ConvOptions,
    ) -> Self {
        let filter = self.with(filter);
        self.scope.op(|s| unsafe {
            sys::weft_conv2d_backprop_input(s, self.raw, filter, input_shape.as_ptr(), &options.raw)
        })
    }

    /// From a convolution's input and the gradient `dy` for its output, that for its filter.
    pub fn conv2d_backprop_filter(
        self,
        dy: impl Operand,
        filter_shape: [i64; 4],
        options: &ConvOptions,
    ) -> Self {
        let dy = self.with(dy);
        self.scope.op(|s| unsafe {
            sys::weft_conv2d_backprop_filter(s, self.raw, dy, filter_shape.as_ptr(), &options.raw)
        })
    }

    /// From the gradient for a convolution's output, that for its bias.
    pub fn conv2d_backprop_bias(self, options: &ConvOptions) -> Self {
        self.scope.op(|s| unsafe { sys::weft_conv2d_backprop_bias(s, self.raw, &options.raw) })
    }

    /// The largest of each window, or NaN if any is. Padding never supplies a value.
    pub fn max_pool(self, options: &PoolOptions) -> Self {
        self.scope.op(|s| unsafe { sys::weft_max_pool(s, self.raw, &options.raw) })
    }

    /// The mean of each window.
    pub fn avg_pool(self, options: &PoolOptions) -> Self {
        self.scope.op(|s| unsafe { sys::weft_avg_pool(s, self.raw, &options.raw) })
    }

    /// From a max pool's input and the gradient `dy` for its output, that for its input.
    pub fn max_pool_grad(self, dy: impl Operand, options: &PoolOptions) -> Self {
        let dy = self.with(dy);
        self.scope.op(|s| unsafe { sys::weft_max_pool_grad(s, self.raw, dy, &options.raw) })
    }

    /// From the gradient for an average pool's output, that for its input.
    pub fn avg_pool_grad(self, input_shape: [i64; 4], options: &PoolOptions) -> Self {
        self.scope.op(|s| unsafe {
            sys::weft_avg_pool_grad(s, self.raw, input_shape.as_ptr(), &options.raw)
        })
    }

    /// Local response normalisation.
    pub fn lrn(self, options: &LrnOptions) -> Self {
        self.scope.op(|s| unsafe { sys::weft_lrn(s, self.raw, &options.raw) })
    }

    /// From the input of [`lrn`](Self::lrn), its output `y` and the gradient `dy` for that, the
    /// gradient for the input.
    pub fn lrn_grad(self, y: impl Operand, dy: impl Operand, options: &LrnOptions) -> Self {
        let (y, dy) = (self.with(y), self.with(dy));
        self.scope.op(|s| unsafe { sys::weft_lrn_grad(s, self.raw, y, dy, &options.raw) })
    }

    /// `(x - mean) / sqrt(variance + epsilon) * scale + bias`, with four vectors along `axis`.
    pub fn batch_norm(
        self,
        scale: impl Operand,
        bias: impl Operand,
        mean: impl Operand,
        variance: impl Operand,
        axis: i32,
        epsilon: f32,
    ) -> Self {
        let (scale, bias) = (self.with(scale), self.with(bias));
        let (mean, variance) = (self.with(mean), self.with(variance));
        self.scope.op(|s| unsafe {
            sys::weft_batch_norm(s, self.raw, scale, bias, mean, variance, axis, epsilon)
        })
    }

    /// Resamples to `shape`, in which [`KEEP`](crate::KEEP) is allowed.
    pub fn resize(self, shape: &[i64], options: &ResizeOptions) -> Self {
        self.scope.op(|s| unsafe {
            sys::weft_resize(s, self.raw, shape.as_ptr(), shape.len(), &options.raw)
        })
    }
}
