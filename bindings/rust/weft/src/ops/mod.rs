//! The ops, as methods of `Value`.

mod by_name;
mod custom;
mod elementwise;
mod frame;
mod image;
mod image_options;
mod movement;
mod reduce;

pub use by_name::Attribute;
pub use custom::{OpCall, OpResult};
pub use frame::{Fit, FrameOptions, PixelFormat, YuvStandard};
pub use image_options::{
    ConvOptions, Coordinates, DataFormat, FilterFormat, Interpolation, LrnOptions, Padding,
    PoolOptions, ResizeOptions,
};
pub use movement::{PadMode, INFER, KEEP};
pub use reduce::Reduction;
