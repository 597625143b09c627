//! The options of the ops on images.

use std::mem;

use crate::{ffi, sys};

c_enum! {
    /// The order of an image's axes.
    DataFormat {
        /// Batch, height, width, channels.
        Nhwc = WEFT_NHWC,
        /// Batch, channels, height, width.
        Nchw = WEFT_NCHW,
    }
}

c_enum! {
    /// The order of a filter's axes.
    FilterFormat {
        /// Height, width, input channels of a group, output channels.
        Hwio = WEFT_HWIO,
        /// Output channels, input channels of a group, height, width.
        Oihw = WEFT_OIHW,
        /// Depthwise: height, width, channels, multiplier. Each channel is a group.
        Hwcm = WEFT_HWCM,
    }
}

/// The border that a convolution or a pool adds.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[non_exhaustive]
pub enum Padding {
    /// None.
    Valid,
    /// Enough for `ceil(n / stride)` outputs. An odd pixel goes after.
    Same,
    /// The same, with an odd pixel before.
    SameLower,
    /// Top, bottom, left and right.
    Explicit([i64; 4]),
}

impl Padding {
    fn to_raw(self) -> (sys::weft_padding, [i64; 4]) {
        match self {
            Self::Valid => (sys::WEFT_PADDING_VALID, [0; 4]),
            Self::Same => (sys::WEFT_PADDING_SAME, [0; 4]),
            Self::SameLower => (sys::WEFT_PADDING_SAME_LOWER, [0; 4]),
            Self::Explicit(pads) => (sys::WEFT_PADDING_EXPLICIT, pads),
        }
    }
}

macro_rules! window_setters {
    () => {
        setters! {
            /// By default [`DataFormat::Nhwc`].
            data_format: DataFormat as _,
            /// Along the height and the width; by default 1.
            strides: [i64; 2],
            /// Along the height and the width; by default 1.
            dilations: [i64; 2],
        }

        /// By default [`Padding::Valid`].
        pub fn padding(mut self, padding: Padding) -> Self {
            (self.raw.padding, self.raw.pads) = padding.to_raw();
            self
        }
    };
}

/// The options of [`Value::conv2d`](crate::Value::conv2d).
#[derive(Clone, Debug)]
#[must_use]
pub struct ConvOptions {
    pub(crate) raw: sys::weft_conv_options,
}

impl ConvOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self { raw: unsafe { ffi::defaults(sys::weft_conv_options_init) } }
    }

    window_setters!();
    setters! {
        /// By default [`FilterFormat::Hwio`].
        filter_format: FilterFormat as _,
        /// By default 1.
        groups: i64,
        /// Whether to use plain sums, and never Winograd.
        direct_only: bool as _,
    }
}

/// The options of [`Value::max_pool`](crate::Value::max_pool) and
/// [`Value::avg_pool`](crate::Value::avg_pool).
#[derive(Clone, Debug)]
#[must_use]
pub struct PoolOptions {
    pub(crate) raw: sys::weft_pool_options,
}

impl PoolOptions {
    /// The defaults, for a window of this height and width.
    pub fn new(window: [i64; 2]) -> Self {
        let defaults = unsafe { ffi::defaults(sys::weft_pool_options_init) };
        Self { raw: sys::weft_pool_options { window, ..defaults } }
    }

    window_setters!();
    setters! {
        /// Whether to round the output size up, as ONNX can.
        ceil_mode: bool as _,
        /// Whether an average's divisor counts the padding too.
        count_include_pad: bool as _,
    }
}

/// The options of [`Value::lrn`](crate::Value::lrn), which gives
/// `x[c] * (bias + scale * sum) ^ -beta`. The sum is of the squares from `x[c - below]` to
/// `x[c + above]`.
#[derive(Clone, Debug)]
#[must_use]
pub struct LrnOptions {
    pub(crate) raw: sys::weft_lrn_options,
}

impl LrnOptions {
    /// TensorFlow's form: the last axis, 5 channels each way, bias 1, scale 1 and beta 0.5.
    pub fn new() -> Self {
        Self { raw: unsafe { ffi::defaults(sys::weft_lrn_options_init) } }
    }

    /// ONNX's form: axis 1, a window of `size` channels, bias 1, scale `alpha / size` and beta 0.75.
    pub fn onnx(size: i64, alpha: f32) -> Self {
        let mut options = Self::new();
        let bytes = mem::size_of_val(&options.raw);
        unsafe { sys::weft_lrn_options_init_onnx(&mut options.raw, bytes, size, alpha) };
        options
    }

    setters! {
        /// The axis of the channels.
        axis: i32,
        /// How many lower channels the sum takes in.
        below: i64,
        /// How many higher channels the sum takes in.
        above: i64,
        /// What is added to the scaled sum.
        bias: f32,
        /// The factor of the sum.
        scale: f32,
        /// The exponent, negated.
        beta: f32,
    }
}

c_enum! {
    /// How values between samples are found.
    #[allow(missing_docs)]
    Interpolation {
        Linear = WEFT_LINEAR,
        Nearest = WEFT_NEAREST,
        Cubic = WEFT_CUBIC,
    }
}

c_enum! {
    /// Where output `i` of `m` lies among `n` inputs.
    Coordinates {
        /// `(i + 0.5) * n / m - 0.5`
        HalfPixel = WEFT_HALF_PIXEL,
        /// `i * n / m`
        Asymmetric = WEFT_ASYMMETRIC,
        /// `i * (n - 1) / (m - 1)`
        AlignCorners = WEFT_ALIGN_CORNERS,
    }
}

/// The options of [`Value::resize`](crate::Value::resize) and
/// [`Batch::resize`](crate::Batch::resize).
#[derive(Clone, Debug)]
#[must_use]
pub struct ResizeOptions {
    pub(crate) raw: sys::weft_resize_options,
}

impl ResizeOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self { raw: unsafe { ffi::defaults(sys::weft_resize_options_init) } }
    }

    setters! {
        /// By default [`Interpolation::Linear`].
        interpolation: Interpolation as _,
        /// By default [`Coordinates::HalfPixel`].
        coordinates: Coordinates as _,
        /// Whether to widen the filter when shrinking.
        antialias: bool as _,
        /// By default -0.75.
        cubic_coefficient: f32,
    }
}

default_is_new!(ConvOptions, LrnOptions, ResizeOptions);
