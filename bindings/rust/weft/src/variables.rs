//! Sets of variables, and checkpoints.

use std::path::Path;

use crate::error::check;
use crate::ffi::{self, Handle};
use crate::{sys, Context, Model, Result, Tensor, TensorRef};

/// Named tensors that models share and training changes. Clones are the same set.
///
/// It also holds the state of the random generator and of the optimisers, under names that start
/// with "weft.". A run sees the values as they were at its start, and commits all of its updates
/// together once it has succeeded. In a pattern, `*` stands for any text.
#[derive(Clone, Debug)]
pub struct Variables(Handle<sys::weft_variables>);

// The set has a lock.
unsafe impl Sync for Variables {}

/// An entry of [`Variables::list`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VariableInfo {
    /// Its name.
    pub name: String,
    /// Whether [`Scope::minimize`](crate::Scope::minimize) updates it.
    pub trainable: bool,
}

impl Variables {
    /// An empty set, whose seed decides the initial values and all random numbers.
    pub fn new(context: &Context, seed: u64) -> Result<Self> {
        unsafe { Handle::receive(|out| sys::weft_variables_create(context.as_raw(), seed, out)) }
            .map(Self)
    }

    /// Adds a variable with a copy of `value`. Only floats can be trainable.
    pub fn add(&self, name: &str, value: &TensorRef, trainable: bool) -> Result<()> {
        let name = ffi::c_string("variables_add: name", name)?;
        let (raw, trainable) = (self.as_raw(), trainable.into());
        unsafe { check(sys::weft_variables_add(raw, name.as_ptr(), value.as_raw(), trainable)) }
    }

    /// Adds the weights of a loaded model whose names match, for
    /// [`Scope::apply_variables`](crate::Scope::apply_variables). Matching none is an error.
    pub fn add_weights(&self, model: &Model, pattern: &str) -> Result<()> {
        let pattern = ffi::c_string("variables_add_weights: pattern", pattern)?;
        let raw = self.as_raw();
        unsafe { check(sys::weft_variables_add_weights(raw, model.as_raw(), pattern.as_ptr())) }
    }

    /// Freezes or thaws the matching variables, for the steps that are recorded later.
    pub fn set_trainable(&self, pattern: &str, trainable: bool) -> Result<()> {
        let pattern = ffi::c_string("variables_set_trainable: pattern", pattern)?;
        let raw = self.as_raw();
        unsafe { check(sys::weft_variables_set_trainable(raw, pattern.as_ptr(), trainable.into())) }
    }

    /// The value now, as a tensor that later updates leave alone.
    pub fn get(&self, name: &str) -> Result<Tensor> {
        let name = ffi::c_string("variables_get: name", name)?;
        unsafe { Handle::receive(|out| sys::weft_variables_get(self.as_raw(), name.as_ptr(), out)) }
            .map(Tensor)
    }

    /// Copies in a value of the variable's dtype and shape.
    pub fn set(&self, name: &str, value: &TensorRef) -> Result<()> {
        let name = ffi::c_string("variables_set: name", name)?;
        unsafe { check(sys::weft_variables_set(self.as_raw(), name.as_ptr(), value.as_raw())) }
    }

    /// The variables, in the order that they were added.
    pub fn list(&self) -> Result<Vec<VariableInfo>> {
        let entry = |index| unsafe {
            let raw = ffi::query(|info| sys::weft_variables_get_info(self.as_raw(), index, info))?;
            Ok(VariableInfo {
                name: ffi::text(raw.name).into_owned(),
                trainable: raw.trainable != 0,
            })
        };
        (0..unsafe { sys::weft_variables_count(self.as_raw()) }).map(entry).collect()
    }

    /// Writes every variable to a safetensors file, which is replaced atomically.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = ffi::c_path("variables_save: path", path.as_ref())?;
        unsafe { check(sys::weft_variables_save(self.as_raw(), path.as_ptr())) }
    }

    /// Reads a file that holds each of the set's variables, and no others but optimiser state.
    /// After a failure no variable has changed.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = ffi::c_path("variables_load: path", path.as_ref())?;
        unsafe { check(sys::weft_variables_load(self.as_raw(), path.as_ptr())) }
    }

    /// The C handle, which stays this set's.
    pub fn as_raw(&self) -> *mut sys::weft_variables {
        self.0.raw()
    }
}
