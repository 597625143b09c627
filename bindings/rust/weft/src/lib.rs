//! A small, fast tensor runtime: ONNX models, single ops and training, on the CPU or on OpenCL.
//!
//! ```
//! # let path = "../../../examples/fashion_mnist/model.onnx";
//! use weft::{Context, Model, Tensor};
//!
//! let context = Context::new()?;
//! let model = Model::load(&context, path)?;
//! let image = Tensor::new(&context, &[1, 1, 28, 28], &[0.5f32; 28 * 28])?;
//! let scores: Vec<f32> = model.run(&[&image])?[0].to_vec()?;
//! assert_eq!(scores.len(), 10);
//! # Ok::<(), weft::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | choose a device, threads or an allocator | [`Context`] |
//! | hold, wrap and read data | [`Tensor`], [`TensorView`], [`TensorMut`], [`TensorRef`] |
//! | run a model | [`Model`], and [`Session`] for state, cancellation and real-time use |
//! | call ops, or record them as a model | [`Scope`], [`Value`] |
//! | call any ONNX op, or add your own | [`Scope::call`], [`Context::register_op`] |
//! | process images of different sizes | [`Batch`] |
//! | train | [`Variables`], [`Scope::minimize`] |
//!
//! Objects keep what they need alive, so they may be dropped in any order. Extents and indices are
//! `i64`, as in ONNX; axes are `i32`, and a negative one counts from the end. A name that is not
//! UTF-8 comes back with replacement characters. [`sys`] says how the C library is found.

#![warn(missing_docs, missing_debug_implementations, unsafe_op_in_unsafe_fn)]

#[macro_use]
mod macros;

mod array;
mod batch;
mod callbacks;
mod context;
mod dtype;
mod error;
mod ffi;
mod interop;
mod model;
mod ops;
mod scope;
mod session;
mod tensor;
mod train;
mod value;
mod variables;

#[cfg(doctest)]
mod misuse;

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/rust.md")]
mod manual {}

pub use weft_sys as sys;

pub use array::{Array, ArrayMut, ArrayType};
pub use batch::Batch;
pub use callbacks::Tasks;
pub use context::{
    devices, features, version, Context, ContextBuilder, ContextInfo, DeviceInfo, Features, Simd,
};
pub use dtype::{Bf16, DType, Element, Number, F16};
pub use error::{Error, ErrorKind, Result};
pub use interop::OpenClMemory;
pub use model::{Dim, Model, ModelOptions, Precision, Role, ValueInfo};
pub use ops::{
    Attribute, ConvOptions, Coordinates, DataFormat, FilterFormat, Fit, FrameOptions,
    Interpolation, LrnOptions, OpCall, OpResult, PadMode, Padding, PixelFormat, PoolOptions,
    Reduction, ResizeOptions, YuvStandard, INFER, KEEP,
};
pub use scope::Scope;
pub use session::{Canceller, DescribeFormat, Session, SessionInfo, StepInfo};
pub use tensor::{Mapping, MappingMut, Tensor, TensorMut, TensorRef, TensorView};
pub use train::{BatchNormOptions, Distribution, Initializer, Optimizer};
pub use value::{Operand, Value};
pub use variables::{VariableInfo, Variables};
