//! Any op, by its ONNX name.

use std::ffi::CString;
use std::os::raw::{c_char, c_void};
use std::{ptr, slice};

use crate::{ffi, sys, Array, Error, Result, Scope, Value};

/// The value of an op's attribute, for [`Scope::call`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Attribute<'a> {
    Float(f32),
    Int(i64),
    String(&'a str),
    Tensor(Array<'a>),
    Floats(&'a [f32]),
    Ints(&'a [i64]),
    Strings(&'a [&'a str]),
}

/// Owns the strings that C attributes point to.
#[derive(Default)]
struct Texts(Vec<(Vec<CString>, Vec<*const c_char>)>);

impl Texts {
    fn add(&mut self, what: &str, texts: &[&str]) -> Result<&[*const c_char]> {
        let owned = ffi::c_strings(what, texts)?;
        let pointers = ffi::pointers(&owned);
        self.0.push((owned, pointers));
        Ok(&self.0[self.0.len() - 1].1)
    }
}

impl Attribute<'_> {
    /// The result points into `self` and `texts`.
    fn as_raw(&self, name: &str, texts: &mut Texts) -> Result<sys::weft_attribute> {
        fn parts<T>(values: &[T]) -> (*const c_void, usize) {
            (values.as_ptr().cast(), values.len())
        }
        let what = "call: an attribute's text";
        let (type_, (values, count)) = match self {
            Self::Float(value) => (sys::WEFT_ATTRIBUTE_FLOAT, parts(slice::from_ref(value))),
            Self::Int(value) => (sys::WEFT_ATTRIBUTE_INT, parts(slice::from_ref(value))),
            Self::String(text) => (sys::WEFT_ATTRIBUTE_STRING, parts(texts.add(what, &[text])?)),
            Self::Tensor(array) => (sys::WEFT_ATTRIBUTE_TENSOR, parts(slice::from_ref(&array.0))),
            Self::Floats(values) => (sys::WEFT_ATTRIBUTE_FLOATS, parts(values)),
            Self::Ints(values) => (sys::WEFT_ATTRIBUTE_INTS, parts(values)),
            Self::Strings(list) => (sys::WEFT_ATTRIBUTE_STRINGS, parts(texts.add(what, list)?)),
        };
        let too_long = |_| Error::invalid(format!("call: {name:?} has too many values"));
        let count = count.try_into().map_err(too_long)?;
        let name = texts.add("call: an attribute's name", &[name])?[0];
        Ok(sys::weft_attribute { name, type_, count, values })
    }
}

impl Scope {
    /// Applies an ONNX op, as "TopK" or "com.microsoft.FastGelu", or one from
    /// [`Context::register_op`](crate::Context::register_op), and gives its first `output_count`
    /// outputs. It has the form of opset 23, or of the first that has it; "Softmax-11" asks for
    /// another. To leave an optional input out, list `Option`s: `&[Some(x), None, Some(high)]`.
    pub fn call<'v>(
        &self,
        op: &str,
        inputs: &[impl Into<Option<Value<'v>>> + Copy],
        attributes: &[(&str, Attribute<'_>)],
        output_count: usize,
    ) -> Vec<Value<'_>> {
        let handle =
            |input: Option<Value<'_>>| input.map_or(ptr::null_mut(), |x| x.handle_in(self));
        let inputs: Vec<_> = inputs.iter().map(|&input| handle(input.into())).collect();
        let mut results = vec![ptr::null_mut(); output_count];
        self.step(|s| {
            let (op, mut texts) = (ffi::c_string("call: op", op)?, Texts::default());
            let listed = attributes.iter().map(|(name, value)| value.as_raw(name, &mut texts));
            let listed = listed.collect::<Result<Vec<_>>>()?;
            let status = unsafe {
                sys::weft_call(
                    s,
                    op.as_ptr(),
                    inputs.as_ptr(),
                    inputs.len(),
                    listed.as_ptr(),
                    listed.len(),
                    results.as_mut_ptr(),
                    output_count,
                )
            };
            Ok(status != 0)
        });
        results.into_iter().map(|raw| Value::result(self, raw)).collect()
    }
}
