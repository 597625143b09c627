//! The C API of weft, as its headers declare it. Their comments are the reference, and the `weft`
//! crate is the safe way to use it.
//!
//! The build script links the shared library that pkg-config finds. Without one, it builds the
//! source tree around this crate with Meson, and links that statically.
//!
//! | Environment variable | Effect |
//! |---|---|
//! | `PKG_CONFIG`, `PKG_CONFIG_PATH` | the program to ask, and where it looks |
//! | `WEFT_STATIC=1` | links an installed weft statically |
//! | `WEFT_FROM_SOURCE=1` | builds weft even if it is installed |
//! | `WEFT_MESON_OPTIONS` | more arguments for `meson setup`, separated by spaces |

#![allow(non_camel_case_types)]

use std::marker::{PhantomData, PhantomPinned};
use std::os::raw::{c_char, c_int, c_void};

/// Structs that are only ever seen through pointers.
macro_rules! opaque {
    ($($name:ident),* $(,)?) => {$(
        #[repr(C)]
        pub struct $name([u8; 0], PhantomData<(*mut u8, PhantomPinned)>);
    )*};
}

mod dlpack;
mod opencl;
mod train;
mod weft;

pub use self::dlpack::*;
pub use self::opencl::*;
pub use self::train::*;
pub use self::weft::*;
