//! Tensors. C counts references to them and lets any holder write, so Rust's rule comes from the
//! types: a `Tensor` is shared and never written, and a `TensorMut` has the only reference.

mod access;
mod mapping;
mod owners;

pub use access::TensorRef;
pub use mapping::{Mapping, MappingMut};
pub use owners::{Tensor, TensorMut, TensorView};
