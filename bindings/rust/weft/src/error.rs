//! Errors.

use std::fmt;

use crate::{ffi, sys};

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

c_enum! {
    /// What went wrong, broadly.
    ErrorKind {
        /// A bad argument, such as a shape that does not fit.
        InvalidArgument = WEFT_ERROR_INVALID_ARGUMENT,
        /// No memory, or the context's limit on it is reached.
        OutOfMemory = WEFT_ERROR_OUT_OF_MEMORY,
        /// A file cannot be opened or read, or has changed.
        Io = WEFT_ERROR_IO,
        /// A file is damaged, or not what its format allows.
        InvalidModel = WEFT_ERROR_INVALID_MODEL,
        /// Valid, but not something that this build can do.
        Unsupported = WEFT_ERROR_UNSUPPORTED,
        /// Past a documented limit.
        Limit = WEFT_ERROR_LIMIT,
        /// The device or its driver failed.
        Device = WEFT_ERROR_DEVICE,
        /// A [`Canceller`](crate::Canceller) stopped the run.
        Cancelled = WEFT_ERROR_CANCELLED,
        /// A fault in weft.
        Internal = WEFT_ERROR_INTERNAL,
    } else Other
}

/// A failure, with a message that names the op, the argument and the values. Every object stays
/// usable after one.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The text that `Display` shows.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, message }
    }

    pub(crate) fn invalid(message: String) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Takes over what a fallible C function returned: null, or an owned error.
pub(crate) unsafe fn check(raw: *mut sys::weft_error) -> Result<()> {
    if raw.is_null() {
        return Ok(());
    }
    unsafe {
        let kind = ErrorKind::from_raw(sys::weft_error_code(raw));
        let message = ffi::text(sys::weft_error_message(raw)).into_owned();
        sys::weft_error_release(raw);
        Err(Error { kind, message })
    }
}
