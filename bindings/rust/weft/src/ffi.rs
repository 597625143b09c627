//! The C API's conventions: counted handles, strings, and structs that start with their size.
//!
//! An `unsafe` block in this crate that has no comment passes live handles, C strings, and slices
//! with their own lengths, none of which C keeps. Any further condition is stated where it is met.

use std::borrow::Cow;
use std::ffi::{CStr, CString};
use std::os::raw::c_char;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fmt, mem, ptr, slice};

use crate::error::check;
use crate::{sys, Error, Result};

pub(crate) trait Release {
    const RELEASE: unsafe extern "C" fn(*mut Self);
}

pub(crate) trait Retain: Release {
    const RETAIN: unsafe extern "C" fn(*mut Self) -> *mut Self;
}

macro_rules! counted {
    ($($type:ty: $release:path $(, $retain:path)?;)*) => {$(
        impl Release for $type {
            const RELEASE: unsafe extern "C" fn(*mut Self) = $release;
        }
        $(impl Retain for $type {
            const RETAIN: unsafe extern "C" fn(*mut Self) -> *mut Self = $retain;
        })?
    )*};
}

counted! {
    sys::weft_batch: sys::weft_batch_release, sys::weft_batch_retain;
    sys::weft_context: sys::weft_context_release, sys::weft_context_retain;
    sys::weft_model: sys::weft_model_release, sys::weft_model_retain;
    sys::weft_scope: sys::weft_scope_release;
    sys::weft_session: sys::weft_session_release, sys::weft_session_retain;
    sys::weft_string: sys::weft_string_release;
    sys::weft_tensor: sys::weft_tensor_release, sys::weft_tensor_retain;
    sys::weft_variables: sys::weft_variables_release, sys::weft_variables_retain;
}

/// One reference to a C object. It may be released on any thread, so it is `Send`; each type that
/// holds one decides on `Sync`.
pub(crate) struct Handle<T: Release>(*mut T);

unsafe impl<T: Release> Send for Handle<T> {}

impl<T: Release> Handle<T> {
    /// Takes over a reference.
    pub(crate) unsafe fn own(raw: *mut T) -> Self {
        Self(raw)
    }

    /// Calls a C function that gives an owned handle through an output parameter.
    pub(crate) unsafe fn receive(
        call: impl FnOnce(*mut *mut T) -> *mut sys::weft_error,
    ) -> Result<Self> {
        let mut raw = ptr::null_mut();
        unsafe { check(call(&mut raw)) }.map(|()| Self(raw))
    }

    pub(crate) fn raw(&self) -> *mut T {
        self.0
    }
}

impl<T: Retain> Handle<T> {
    /// Adds a reference to a live object.
    pub(crate) unsafe fn retain(raw: *mut T) -> Self {
        Self(unsafe { T::RETAIN(raw) })
    }
}

impl<T: Retain> Clone for Handle<T> {
    fn clone(&self) -> Self {
        unsafe { Self::retain(self.0) }
    }
}

impl<T: Release> Drop for Handle<T> {
    fn drop(&mut self) {
        unsafe { T::RELEASE(self.0) }
    }
}

impl<T: Release> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Handle<sys::weft_string> {
    pub(crate) fn into_string(self) -> String {
        unsafe { text(sys::weft_string_data(self.0)) }.into_owned()
    }
}

/// Reads a C string that lives for `'a`. Null reads as "".
pub(crate) unsafe fn text<'a>(raw: *const c_char) -> Cow<'a, str> {
    if raw.is_null() {
        return Cow::Borrowed("");
    }
    unsafe { CStr::from_ptr(raw) }.to_string_lossy()
}

/// Reads a C array that lives for `'a`. An empty one may have any address.
pub(crate) unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if count == 0 {
        return &[];
    }
    unsafe { slice::from_raw_parts(first, count) }
}

/// Reads a struct's character array, which may have been cut in the middle of a character.
pub(crate) fn field_text(field: &[c_char]) -> String {
    let bytes = field.iter().map(|letter| letter.to_ne_bytes()[0]);
    let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// `what` names the op and the argument: "input: name".
pub(crate) fn c_string(what: &str, text: impl AsRef<[u8]>) -> Result<CString> {
    CString::new(text.as_ref()).map_err(|_| {
        let shown = String::from_utf8_lossy(text.as_ref());
        Error::invalid(format!("{what} {shown:?} holds a NUL byte"))
    })
}

pub(crate) fn c_path(what: &str, path: &Path) -> Result<CString> {
    c_string(what, path.as_os_str().as_bytes())
}

pub(crate) fn c_strings<S: AsRef<[u8]>>(
    what: &str,
    texts: impl IntoIterator<Item = S>,
) -> Result<Vec<CString>> {
    texts.into_iter().map(|text| c_string(what, text)).collect()
}

pub(crate) fn pointers(texts: &[CString]) -> Vec<*const c_char> {
    texts.iter().map(|text| text.as_ptr()).collect()
}

pub(crate) fn pointer_or_null(text: &Option<CString>) -> *const c_char {
    text.as_ref().map_or(ptr::null(), |text| text.as_ptr())
}

/// C reads as many entries of some lists as another argument implies, so that is checked here.
pub(crate) fn require_len(what: &str, len: usize, needed: usize) -> Result<()> {
    if len == needed {
        return Ok(());
    }
    let message = format!("{what} has {len} entries, but needs {needed}");
    Err(Error::invalid(message))
}

/// An option struct, as its `_init` function fills it.
pub(crate) unsafe fn defaults<T>(init: unsafe extern "C" fn(*mut T, usize)) -> T {
    unsafe {
        let mut options = mem::zeroed();
        init(&mut options, mem::size_of::<T>());
        options
    }
}

/// An info struct, as `call` fills it. `T` must start with `struct_size`.
pub(crate) unsafe fn query<T>(call: impl FnOnce(*mut T) -> *mut sys::weft_error) -> Result<T> {
    unsafe {
        let mut info: T = mem::zeroed();
        let raw = ptr::addr_of_mut!(info);
        raw.cast::<u32>().write(mem::size_of::<T>() as u32);
        check(call(raw)).map(|()| info)
    }
}
