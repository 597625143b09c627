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

mod generated;

pub use self::generated::*;
