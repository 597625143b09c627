//! Ops of your own.

use std::any::Any;
use std::borrow::Cow;
use std::ffi::CString;
use std::os::raw::{c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::slice;

use crate::callbacks::{contain, drop_box};
use crate::error::check;
use crate::{ffi, sys, Array, ArrayMut, ArrayType, Context, Error, Result};

/// What an op of your own returns. An [`Error`] keeps its kind, and any other error becomes an
/// [`InvalidArgument`](crate::ErrorKind::InvalidArgument).
pub type OpResult = Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// The inputs and attributes of one use of an op of your own. An attribute reads as `None` if it is
/// missing or has another type.
#[derive(Debug)]
pub struct OpCall(sys::weft_op_call);

// Its methods only read.
unsafe impl Sync for OpCall {}

impl OpCall {
    /// The number of inputs, with those that are left out.
    pub fn input_count(&self) -> usize {
        self.0.input_count
    }

    /// An input. It is an error if that is left out, so `.ok()` reads an optional one.
    pub fn input(&self, index: usize) -> Result<&Array<'_>> {
        let inputs = unsafe { ffi::items(self.0.inputs.cast::<Array<'_>>(), self.0.input_count) };
        let given = inputs.get(index).filter(|input| input.0.dtype != 0);
        given.ok_or_else(|| Error::invalid(format!("input {index} is missing")))
    }

    /// A float attribute.
    pub fn float(&self, name: &str) -> Option<f32> {
        unsafe { self.attribute(name, sys::WEFT_ATTRIBUTE_FLOAT) }?.first().copied()
    }

    /// An integer attribute.
    pub fn int(&self, name: &str) -> Option<i64> {
        unsafe { self.attribute(name, sys::WEFT_ATTRIBUTE_INT) }?.first().copied()
    }

    /// A string attribute.
    pub fn string(&self, name: &str) -> Option<Cow<'_, str>> {
        unsafe { Some(ffi::text(*self.attribute(name, sys::WEFT_ATTRIBUTE_STRING)?.first()?)) }
    }

    /// A tensor attribute.
    pub fn tensor(&self, name: &str) -> Option<&Array<'_>> {
        unsafe { self.attribute(name, sys::WEFT_ATTRIBUTE_TENSOR) }?.first()
    }

    /// An attribute that lists floats.
    pub fn floats(&self, name: &str) -> Option<&[f32]> {
        unsafe { self.attribute(name, sys::WEFT_ATTRIBUTE_FLOATS) }
    }

    /// An attribute that lists integers.
    pub fn ints(&self, name: &str) -> Option<&[i64]> {
        unsafe { self.attribute(name, sys::WEFT_ATTRIBUTE_INTS) }
    }

    /// An attribute that lists strings.
    pub fn strings(&self, name: &str) -> Option<Vec<Cow<'_, str>>> {
        let texts = unsafe { self.attribute(name, sys::WEFT_ATTRIBUTE_STRINGS) }?;
        Some(texts.iter().map(|&text| unsafe { ffi::text(text) }).collect())
    }

    /// `T` must be how C stores the values of `kind`.
    unsafe fn attribute<T>(&self, name: &str, kind: sys::weft_attribute_type) -> Option<&[T]> {
        let (name, mut count) = (CString::new(name).ok()?, 0);
        let values = unsafe { sys::weft_op_attribute(&self.0, name.as_ptr(), kind, &mut count) };
        (!values.is_null()).then(|| unsafe { ffi::items(values.cast(), count) })
    }
}

type Shape = dyn Fn(&OpCall, &mut [ArrayType]) -> OpResult + Send + Sync;
type Compute = dyn Fn(&OpCall, &mut [ArrayMut<'_>]) -> OpResult + Send + Sync;

struct Op {
    shape: Option<Box<Shape>>,
    compute: Box<Compute>,
}

impl Context {
    /// Adds an op, as "com.example.Scale", for [`Scope::call`](crate::Scope::call) and for models
    /// that are loaded from now on. It may replace one of weft's, and has no gradient. Its outputs
    /// have the first input's dtype and shape.
    ///
    /// `compute` fills them from the inputs and attributes alone: a call on constants may be made
    /// early, and a repeated or unused one left out. An error or a panic fails the run, with its
    /// message. It may run on several threads at once, must not use this context, and is dropped
    /// with the last thing made from it.
    pub fn register_op(
        &self,
        name: &str,
        compute: impl Fn(&OpCall, &mut [ArrayMut<'_>]) -> OpResult + Send + Sync + 'static,
    ) -> Result<()> {
        self.register(name, Op { shape: None, compute: Box::new(compute) })
    }

    /// The same, for an op whose outputs get their dtypes and shapes from `shape`.
    pub fn register_op_with_shape(
        &self,
        name: &str,
        shape: impl Fn(&OpCall, &mut [ArrayType]) -> OpResult + Send + Sync + 'static,
        compute: impl Fn(&OpCall, &mut [ArrayMut<'_>]) -> OpResult + Send + Sync + 'static,
    ) -> Result<()> {
        self.register(name, Op { shape: Some(Box::new(shape)), compute: Box::new(compute) })
    }

    fn register(&self, name: &str, op: Op) -> Result<()> {
        let (domain, name) = name.rsplit_once('.').unwrap_or(("", name));
        let texts = ffi::c_strings("context_register_op: name", [domain, name])?;
        let mut raw = unsafe { ffi::defaults(sys::weft_custom_op_init) };
        (raw.domain, raw.name) = (texts[0].as_ptr(), texts[1].as_ptr());
        if op.shape.is_some() {
            raw.shape = Some(shape);
        }
        raw.compute = Some(compute);
        raw.user_data = Box::into_raw(Box::new(op)).cast();
        raw.release = Some(drop_box::<Op>);
        let result = unsafe { check(sys::weft_context_register_op(self.as_raw(), &raw)) };
        if result.is_err() {
            unsafe { drop_box::<Op>(raw.user_data) };
        }
        result
    }
}

unsafe extern "C" fn shape(op: *mut c_void, call: *mut sys::weft_op_call) -> sys::weft_status {
    let shape = unsafe { &*op.cast::<Op>() }.shape.as_ref();
    unsafe { answer(call, |call, outputs| shape.map_or(Ok(()), |shape| shape(call, outputs))) }
}

unsafe extern "C" fn compute(op: *mut c_void, call: *mut sys::weft_op_call) -> sys::weft_status {
    let op = unsafe { &*op.cast::<Op>() };
    let body = |call: &OpCall, outputs: &mut [ArrayMut<'_>]| {
        outputs.iter_mut().for_each(ArrayMut::clear);
        (op.compute)(call, outputs)
    };
    unsafe { answer(call, body) }
}

/// Runs a callback, and tells C how it ended. `T` must wrap a `weft_operand`.
unsafe fn answer<T>(
    raw: *mut sys::weft_op_call,
    body: impl FnOnce(&OpCall, &mut [T]) -> OpResult,
) -> sys::weft_status {
    let raw = unsafe { &mut *raw };
    let call = OpCall(*raw);
    let outputs = match raw.output_count {
        0 => &mut [],
        count => unsafe { slice::from_raw_parts_mut(raw.outputs.cast(), count) },
    };
    let mut say = |text: &str| {
        let bytes = text.bytes().take(raw.message.len() - 1).chain([0]);
        raw.message.iter_mut().zip(bytes).for_each(|(letter, byte)| *letter = byte as c_char);
    };
    // Showing or dropping a failure may panic too.
    let status = contain(|| match panic::catch_unwind(AssertUnwindSafe(|| body(&call, outputs))) {
        Ok(Ok(())) => sys::WEFT_OK,
        Ok(Err(error)) => {
            say(&error.to_string());
            let kind = error.downcast_ref().map(Error::kind);
            kind.map_or(sys::WEFT_ERROR_INVALID_ARGUMENT, |kind| kind as i32)
        }
        Err(payload) => {
            say(&format!("panicked: {}", panic_text(&*payload)));
            sys::WEFT_ERROR_INTERNAL
        }
    });
    status.unwrap_or(sys::WEFT_ERROR_INTERNAL)
}

fn panic_text(payload: &dyn Any) -> &str {
    let formatted = payload.downcast_ref().map(String::as_str);
    formatted.or_else(|| payload.downcast_ref().copied()).unwrap_or("with no message")
}
