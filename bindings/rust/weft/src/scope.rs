//! Scopes: where ops run or are recorded.

use std::cell::RefCell;
use std::{mem, ptr};

use crate::error::check;
use crate::ffi::{self, Handle};
use crate::{sys, Context, DType, Element, Error, Model, ModelOptions, Result, TensorRef, Value};

/// Owns the results of ops, and keeps their first error.
///
/// An op on values that hold data runs at once. An op on an [`input`](Self::input) is recorded, and
/// [`compile`](Self::compile) makes a model of such calls. Ops give a [`Value`] even if they fail,
/// so formulas need no `?`: the error comes out where a result is taken.
///
/// ```
/// use weft::{Context, DType, Scope, Tensor};
///
/// let context = Context::new()?;
/// let x = Tensor::new(&context, &[3], &[1.0f32, 2.0, 3.0])?;
/// let s = Scope::new(&context)?;
/// let now = (s.value(&x) * 2.0 - 3.0).relu().to_tensor()?;
/// assert_eq!(now.to_vec::<f32>()?, [0.0, 1.0, 3.0]);
///
/// let recorded = (s.input("x", DType::F32, &[5], &["n"]) * 2.0 - 3.0).relu();
/// let model = s.compile(&[("y", recorded)])?;
/// assert!(model.run(&[&x])?[0].equals(&now)?);
/// # Ok::<(), weft::Error>(())
/// ```
#[derive(Debug)]
pub struct Scope {
    handle: Handle<sys::weft_scope>,
    /// C's error, or one that was found before C was called. It is borrowed during each call, so a
    /// callback that comes back to this scope panics before C sees it.
    error: RefCell<Option<Error>>,
}

impl Scope {
    /// An empty scope.
    pub fn new(context: &Context) -> Result<Self> {
        let handle =
            unsafe { Handle::receive(|out| sys::weft_scope_create(context.as_raw(), out)) }?;
        Ok(Self { handle, error: RefCell::new(None) })
    }

    /// The first error since the last reset.
    pub fn check(&self) -> Result<()> {
        self.error.borrow().clone().map_or(Ok(()), Err)
    }

    /// Drops the results, the recorded calls and the error, which keeps a loop's memory flat.
    pub fn reset(&mut self) {
        *self.error.get_mut() = None;
        unsafe { sys::weft_scope_reset(self.handle.raw()) }
    }

    /// A tensor as a value, to call ops on. Nothing is copied.
    pub fn value<'s>(&'s self, tensor: &'s TensorRef) -> Value<'s> {
        Value::borrowed(self, tensor)
    }

    /// A copy of row-major `values`.
    pub fn constant<T: Element>(&self, shape: &[i64], values: &[T]) -> Value<'_> {
        let (data, bytes) = (values.as_ptr().cast(), mem::size_of_val(values));
        let (dtype, rank) = (T::DTYPE as i32, shape.len());
        self.op(|s| unsafe {
            sys::weft_constant(s, dtype, shape.as_ptr(), rank, ptr::null(), data, bytes)
        })
    }

    /// A constant of rank 0, converted as by [`Value::cast`].
    pub fn scalar(&self, dtype: DType, value: f64) -> Value<'_> {
        self.op(|s| unsafe { sys::weft_scalar(s, dtype as i32, value) })
    }

    /// An input of the model being recorded. `dim_names` names the first axes, with "" for none. An
    /// axis with a name is dynamic, `shape` holds an example of its extent, and equal names mean
    /// equal extents.
    pub fn input(&self, name: &str, dtype: DType, shape: &[i64], dim_names: &[&str]) -> Value<'_> {
        self.try_op(|s| {
            if dim_names.len() > shape.len() {
                let message =
                    format!("input: dim_names {dim_names:?} outnumber the axes {shape:?}");
                return Err(Error::invalid(message));
            }
            let name = ffi::c_string("input: name", name)?;
            let names = ffi::c_strings("input: one of dim_names", dim_names)?;
            let mut per_axis = vec![ptr::null(); shape.len()];
            for (entry, name) in per_axis.iter_mut().zip(&names) {
                if !name.as_bytes().is_empty() {
                    *entry = name.as_ptr();
                }
            }
            let (dtype, rank) = (dtype as i32, shape.len());
            Ok(unsafe {
                sys::weft_input(s, name.as_ptr(), dtype, shape.as_ptr(), per_axis.as_ptr(), rank)
            })
        })
    }

    /// A whole model as one op. It gives a value for each of the model's outputs.
    pub fn apply(&self, model: &Model, inputs: &[Value<'_>]) -> Vec<Value<'_>> {
        let (inputs, count) = (self.handles(inputs), model.output_count());
        self.op_with_results(count, |s, out| unsafe {
            sys::weft_model_apply(s, model.as_raw(), inputs.as_ptr(), inputs.len(), out, count)
        })
    }

    /// Makes a model of the recorded calls, with the inputs in the order that they were declared.
    pub fn compile(&self, outputs: &[(&str, Value<'_>)]) -> Result<Model> {
        ModelOptions::new().compile(self, outputs)
    }

    /// Gives the C scope to `call`, unless an op has failed.
    pub(crate) fn enter<T>(
        &self,
        call: impl FnOnce(*mut sys::weft_scope) -> Result<T>,
    ) -> Result<T> {
        match &*self.error.borrow_mut() {
            Some(error) => Err(error.clone()),
            None => call(self.handle.raw()),
        }
    }

    /// Makes a call that tells whether C succeeded, and keeps its error.
    pub(crate) fn step(&self, call: impl FnOnce(*mut sys::weft_scope) -> Result<bool>) {
        let mut error = self.error.borrow_mut();
        if error.is_none() {
            *error = match call(self.handle.raw()) {
                Ok(true) => None,
                Ok(false) => unsafe { check(sys::weft_scope_error(self.handle.raw())) }.err(),
                Err(own) => Some(own),
            };
        }
    }

    /// Calls an op, which gives null or a tensor that the C scope owns.
    pub(crate) fn op(
        &self,
        call: impl FnOnce(*mut sys::weft_scope) -> *mut sys::weft_tensor,
    ) -> Value<'_> {
        self.try_op(|s| Ok(call(s)))
    }

    /// The same, for an op whose arguments are checked or converted first.
    pub(crate) fn try_op(
        &self,
        call: impl FnOnce(*mut sys::weft_scope) -> Result<*mut sys::weft_tensor>,
    ) -> Value<'_> {
        let mut result = ptr::null_mut();
        self.step(|s| {
            result = call(s)?;
            Ok(!result.is_null())
        });
        Value::result(self, result)
    }

    /// Calls an op that writes `count` tensors, and returns 0 on failure.
    pub(crate) fn op_with_results(
        &self,
        count: usize,
        call: impl FnOnce(*mut sys::weft_scope, *mut *mut sys::weft_tensor) -> i32,
    ) -> Vec<Value<'_>> {
        let mut results = vec![ptr::null_mut(); count];
        self.step(|s| Ok(call(s, results.as_mut_ptr()) != 0));
        results.into_iter().map(|raw| Value::result(self, raw)).collect()
    }

    pub(crate) fn handles(&self, values: &[Value<'_>]) -> Vec<*mut sys::weft_tensor> {
        values.iter().map(|value| value.handle_in(self)).collect()
    }
}
