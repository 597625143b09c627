//! From a camera's frame to a network's input.

use crate::error::check;
use crate::{ffi, sys, DType, DataFormat, Interpolation, Result, Scope, Value};

c_enum! {
    /// How a frame is stored. Its planes are `u8` tensors, whose rows may have any pitch.
    PixelFormat {
        /// `[H,W,3]`
        Rgb = WEFT_PIXELS_RGB,
        /// `[H,W,3]`
        Bgr = WEFT_PIXELS_BGR,
        /// `[H,W]`
        Gray = WEFT_PIXELS_GRAY,
        /// `[H,W,4]`
        Rgba = WEFT_PIXELS_RGBA,
        /// `[H,W,4]`
        Bgra = WEFT_PIXELS_BGRA,
        /// `[H,W,2]`
        Yuyv = WEFT_PIXELS_YUYV,
        /// `[H,W]` and `[H/2,W/2,2]`; or both as `[H*3/2,W]`.
        Nv12 = WEFT_PIXELS_NV12,
        /// The same, with V before U.
        Nv21 = WEFT_PIXELS_NV21,
        /// `[H,W]`, `[H/2,W/2]` and `[H/2,W/2]`.
        I420 = WEFT_PIXELS_I420,
    }
}

c_enum! {
    /// Which colours the bytes of a YUV frame stand for.
    YuvStandard {
        /// With luma from 16 to 235.
        Bt601 = WEFT_YUV_BT601,
        /// With luma from 0 to 255, as in JPEG.
        Bt601Full = WEFT_YUV_BT601_FULL,
        /// With luma from 16 to 235.
        Bt709 = WEFT_YUV_BT709,
        /// With luma from 0 to 255.
        Bt709Full = WEFT_YUV_BT709_FULL,
    }
}

c_enum! {
    /// What happens to a frame of another shape than the result.
    Fit {
        /// It is distorted.
        Stretch = WEFT_FIT_STRETCH,
        /// All of it is kept, between two bars.
        Letterbox = WEFT_FIT_LETTERBOX,
        /// Its middle fills the result.
        Crop = WEFT_FIT_CROP,
    }
}

/// The options of [`Scope::frame_to_input`].
#[derive(Clone, Debug)]
#[must_use]
pub struct FrameOptions {
    raw: sys::weft_frame_options,
}

default_is_new!(FrameOptions);

impl FrameOptions {
    /// From RGB to RGB as `f32` `[1,3,H,W]`, from 0 to 1.
    pub fn new() -> Self {
        Self { raw: unsafe { ffi::defaults(sys::weft_frame_options_init) } }
    }

    setters! {
        /// That of the frame.
        format: PixelFormat as _,
        /// By default [`YuvStandard::Bt601`].
        yuv: YuvStandard as _,
        /// The left, top, width and height of the part to use; by default all.
        region: [i32; 4],
        /// By default [`Fit::Stretch`].
        fit: Fit as _,
        /// By default [`Interpolation::Linear`].
        interpolation: Interpolation as _,
        /// Whether to widen the filter when shrinking.
        antialias: bool as _,
        /// The value of a letterbox's bars, from 0 to 255.
        fill: f32,
        /// Those of the result: RGB, BGR or grey.
        channels: PixelFormat as _,
        /// By default [`DataFormat::Nchw`].
        data_format: DataFormat as _,
        /// The result is `(pixel - mean) / deviation`, for pixels from 0 to 255.
        mean: [f32; 3],
        /// By default 255.
        deviation: [f32; 3],
        /// `F32`, `U8` or `I8`.
        dtype: DType as _,
        /// Of a quantised result; by default 1 / 255.
        scale: f32,
        /// Of a quantised result.
        zero_point: i32,
    }

    /// Which rectangle of the frame fills which of the result, each as left, top, width and height.
    /// The sizes are heights and widths.
    pub fn placement(&self, frame: [i64; 2], size: [i64; 2]) -> Result<([i32; 4], [i32; 4])> {
        let (mut source, mut target) = ([0; 4], [0; 4]);
        let (from, to) = (source.as_mut_ptr(), target.as_mut_ptr());
        let ([rows, columns], [height, width]) = (frame, size);
        unsafe {
            check(sys::weft_frame_placement(rows, columns, height, width, &self.raw, from, to))
        }?;
        Ok((source, target))
    }
}

impl Scope {
    /// Converts, crops, resizes and normalises a camera's frame in one pass, to a height and a width.
    ///
    /// ```
    /// use weft::{Context, Fit, FrameOptions, PixelFormat, Scope, Tensor};
    ///
    /// let context = Context::new()?;
    /// let white = Tensor::new(&context, &[3, 4], &[[235u8; 4], [235; 4], [128; 4]].concat())?;
    /// let options = FrameOptions::new().format(PixelFormat::Nv12).fit(Fit::Letterbox);
    /// let scope = Scope::new(&context)?;
    /// let input = scope.frame_to_input(&[scope.value(&white)], [4, 4], &options);
    /// let input = input.to_tensor()?.to_vec::<f32>()?;
    /// assert!(input[0] == 0.0 && (input[4] - 1.0).abs() < 1e-6);
    /// assert_eq!(options.placement([2, 4], [4, 4])?.1, [0, 1, 4, 2]);
    /// # Ok::<(), weft::Error>(())
    /// ```
    pub fn frame_to_input(
        &self,
        planes: &[Value<'_>],
        size: [i64; 2],
        options: &FrameOptions,
    ) -> Value<'_> {
        let (handles, [height, width]) = (self.handles(planes), size);
        self.op(|s| unsafe {
            sys::weft_frame_to_input(
                s,
                handles.as_ptr(),
                handles.len(),
                height,
                width,
                &options.raw,
            )
        })
    }
}
