//! Models.

use std::path::{Path, PathBuf};
use std::ptr;

use crate::callbacks::drop_box;
use crate::error::check;
use crate::ffi::{self, Handle};
use crate::{sys, Context, DType, Result, Scope, Tensor, TensorRef, Value};

/// An immutable program, which is compiled for each new set of input shapes. Clones share it, and
/// any number of threads may run it at once.
#[derive(Clone, Debug)]
pub struct Model(Handle<sys::weft_model>);

// The C API's functions on models are thread-safe.
unsafe impl Sync for Model {}

impl Model {
    /// Opens an ONNX file. Weights are read from it when a shape is compiled: it may be renamed or
    /// deleted meanwhile, and a compilation that finds other bytes there fails.
    pub fn load(context: &Context, path: impl AsRef<Path>) -> Result<Self> {
        ModelOptions::new().load(context, path)
    }

    /// Copies an ONNX model from memory.
    pub fn from_bytes(context: &Context, bytes: &[u8]) -> Result<Self> {
        ModelOptions::new().load_bytes(context, bytes)
    }

    /// Uses an ONNX model where it lies: in the result of `include_bytes!`, a `Vec`, a mapped file
    /// or the like. `owner` is dropped, on any thread, once weft is done with its bytes.
    pub fn from_owner(
        context: &Context,
        owner: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self> {
        ModelOptions::new().load_from_owner(context, owner)
    }

    /// Runs the model, and gives its outputs as new row-major tensors.
    pub fn run(&self, inputs: &[&TensorRef]) -> Result<Vec<Tensor>> {
        let handles: Vec<_> = inputs.iter().map(|tensor| tensor.as_raw()).collect();
        unsafe {
            receive_outputs(self.output_count(), |out, count| {
                sys::weft_model_run(self.as_raw(), handles.as_ptr(), handles.len(), out, count)
            })
        }
    }

    /// Writes it as ONNX, with its dynamic dimensions and the present values of its variables. The
    /// file is replaced atomically. A model that assigns to variables cannot be saved.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = ffi::c_path("model_save: path", path.as_ref())?;
        unsafe { check(sys::weft_model_save(self.as_raw(), path.as_ptr())) }
    }

    /// What it says of its inputs.
    pub fn inputs(&self) -> Result<Vec<ValueInfo>> {
        unsafe { ValueInfo::list(sys::weft_model_input_info, self.as_raw(), self.input_count()) }
    }

    /// What it says of its outputs.
    pub fn outputs(&self) -> Result<Vec<ValueInfo>> {
        unsafe { ValueInfo::list(sys::weft_model_output_info, self.as_raw(), self.output_count()) }
    }

    /// The named values inside a loaded model that its outputs need, for [`ModelOptions::outputs`]
    /// and for fine-tuning. Only constants have a known dtype and shape.
    pub fn values(&self) -> Result<Vec<ValueInfo>> {
        let count = unsafe { sys::weft_model_value_count(self.as_raw()) };
        unsafe { ValueInfo::list(sys::weft_model_value_info, self.as_raw(), count) }
    }

    /// The ops and dtypes that a loaded model needs, one a line, as the C library's build option
    /// `-Dmodels` reads them. It is empty for a recorded model.
    pub fn needs(&self) -> String {
        unsafe { ffi::text(sys::weft_model_needs(self.as_raw())) }.into_owned()
    }

    /// The position of an input. The error lists the names that there are.
    pub fn input_index(&self, name: &str) -> Result<usize> {
        let (name, mut index) = (ffi::c_string("model_find_input: name", name)?, 0);
        unsafe { check(sys::weft_model_find_input(self.as_raw(), name.as_ptr(), &mut index)) }?;
        Ok(index)
    }

    /// The position of an output. The error lists the names that there are.
    pub fn output_index(&self, name: &str) -> Result<usize> {
        let (name, mut index) = (ffi::c_string("model_find_output: name", name)?, 0);
        unsafe { check(sys::weft_model_find_output(self.as_raw(), name.as_ptr(), &mut index)) }?;
        Ok(index)
    }

    /// What the file says of itself, as keys and values: "producer", "opset" and its own metadata.
    pub fn metadata(&self) -> Vec<(String, String)> {
        let entry = |index| unsafe {
            let (mut key, mut value) = (ptr::null(), ptr::null());
            let exists = sys::weft_model_metadata(self.as_raw(), index, &mut key, &mut value) != 0;
            exists.then(|| (ffi::text(key).into_owned(), ffi::text(value).into_owned()))
        };
        (0..).map_while(entry).collect()
    }

    /// The C handle, which stays this model's.
    pub fn as_raw(&self) -> *mut sys::weft_model {
        self.0.raw()
    }

    pub(crate) fn input_count(&self) -> usize {
        unsafe { sys::weft_model_input_count(self.as_raw()) }
    }

    pub(crate) fn output_count(&self) -> usize {
        unsafe { sys::weft_model_output_count(self.as_raw()) }
    }
}

/// Calls a C function that gives `count` owned, immutable tensors.
pub(crate) unsafe fn receive_outputs(
    count: usize,
    call: impl FnOnce(*mut *mut sys::weft_tensor, usize) -> *mut sys::weft_error,
) -> Result<Vec<Tensor>> {
    let mut outputs = vec![ptr::null_mut(); count];
    unsafe {
        check(call(outputs.as_mut_ptr(), count))?;
        Ok(outputs.into_iter().map(|raw| Tensor::from_raw(raw)).collect())
    }
}

c_enum! {
    /// The precision of a model's convolutions and matmuls.
    Precision {
        /// f32, unless the file allows activations to be rounded to 8 bits.
        Default = WEFT_PRECISION_DEFAULT,
        /// f32, whatever the file allows.
        Exact = WEFT_PRECISION_EXACT,
        /// 16 bits for products by constant weights, where the device gains by that.
        Fast = WEFT_PRECISION_FAST,
    }
}

/// How to load or compile a [`Model`].
///
/// ```
/// # let path = "../../../examples/fashion_mnist/model.onnx";
/// # let context = weft::Context::new()?;
/// let features = weft::ModelOptions::new().outputs(["Relu_12"]).load(&context, path)?;
/// assert_eq!(features.outputs()?[0].name, "Relu_12");
/// # Ok::<(), weft::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ModelOptions {
    raw: sys::weft_model_options,
    outputs: Vec<String>,
    fed_initializers: Vec<String>,
    external_data_folder: Option<PathBuf>,
}

// The pointers in `raw` stay null.
unsafe impl Send for ModelOptions {}
unsafe impl Sync for ModelOptions {}

default_is_new!(ModelOptions);

impl ModelOptions {
    /// The defaults.
    pub fn new() -> Self {
        let raw = unsafe { ffi::defaults(sys::weft_model_options_init) };
        Self { raw, outputs: Vec::new(), fed_initializers: Vec::new(), external_data_folder: None }
    }

    setters! {
        /// Whether ops are rewritten and fused, as they are by default.
        optimize: bool as _,
        /// Whether convolutions use plain sums, and never Winograd.
        direct_convolution: bool as _,
        /// Whether OpenCL keeps activations and weights as f16. Sums stay f32.
        half_storage: bool as _,
        /// That of the convolutions and matmuls.
        precision: Precision as _,
        /// For loading: whether a decoder's cache is f16 in place of f32.
        half_cache: bool as _,
        /// For loading: whether the output "logits" holds only the last position.
        last_logits_only: bool as _,
    }

    /// How many compiled forms the model keeps; by default 16.
    pub fn max_cached_shapes(mut self, count: usize) -> Self {
        self.raw.max_cached_shapes = count.try_into().unwrap_or(i32::MAX);
        self
    }

    /// For loading: any values of the graph, in place of its outputs.
    pub fn outputs(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.outputs = names.into_iter().map(Into::into).collect();
        self
    }

    /// For loading: initializers of the graph that become inputs, after the model's own.
    pub fn fed_initializers(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.fed_initializers = names.into_iter().map(Into::into).collect();
        self
    }

    /// Where a model in memory finds its external data, which is refused otherwise.
    pub fn external_data_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.external_data_folder = Some(folder.into());
        self
    }

    /// [`Model::load`] with these options.
    pub fn load(&self, context: &Context, path: impl AsRef<Path>) -> Result<Model> {
        let path = ffi::c_path("model_load: path", path.as_ref())?;
        self.make(|options, out| unsafe {
            sys::weft_model_load(context.as_raw(), path.as_ptr(), options, out)
        })
    }

    /// [`Model::from_bytes`] with these options.
    pub fn load_bytes(&self, context: &Context, bytes: &[u8]) -> Result<Model> {
        let data = bytes.as_ptr().cast();
        self.make(|options, out| unsafe {
            sys::weft_model_load_memory(context.as_raw(), data, bytes.len(), options, out)
        })
    }

    /// [`Model::from_owner`] with these options.
    pub fn load_from_owner<T>(&self, context: &Context, owner: T) -> Result<Model>
    where
        T: AsRef<[u8]> + Send + Sync + 'static,
    {
        // The bytes stay borrowed from the box, which nothing touches until it is dropped.
        let owner = Box::into_raw(Box::new(owner));
        let bytes = unsafe { &*owner }.as_ref();
        let (data, len) = (bytes.as_ptr().cast(), bytes.len());
        let model = self.make(|options, out| unsafe {
            let (context, release) = (context.as_raw(), Some(drop_box::<T> as _));
            sys::weft_model_load_borrowed(context, data, len, release, owner.cast(), options, out)
        });
        if model.is_err() {
            drop(unsafe { Box::from_raw(owner) });
        }
        model
    }

    /// [`Scope::compile`] with these options.
    pub fn compile(&self, scope: &Scope, outputs: &[(&str, Value<'_>)]) -> Result<Model> {
        let values: Vec<_> = outputs.iter().map(|output| output.1.handle_in(scope)).collect();
        let names = ffi::c_strings("model_compile: a name", outputs.iter().map(|output| output.0))?;
        let (names, count) = (ffi::pointers(&names), outputs.len());
        scope.enter(|s| {
            self.make(|options, out| unsafe {
                sys::weft_model_compile(s, values.as_ptr(), names.as_ptr(), count, options, out)
            })
        })
    }

    fn make(
        &self,
        call: impl FnOnce(&sys::weft_model_options, *mut *mut sys::weft_model) -> *mut sys::weft_error,
    ) -> Result<Model> {
        let names = ffi::c_strings("model_load: one of outputs", &self.outputs)?;
        let pointers = ffi::pointers(&names);
        let fed = ffi::c_strings("model_load: one of fed_initializers", &self.fed_initializers)?;
        let fed_pointers = ffi::pointers(&fed);
        let to_c = |folder| ffi::c_path("model_load: external_data_folder", folder);
        let folder = self.external_data_folder.as_deref().map(to_c).transpose()?;
        let options = sys::weft_model_options {
            output_names: pointers.as_ptr(),
            output_count: pointers.len(),
            fed_initializers: fed_pointers.as_ptr(),
            fed_initializer_count: fed_pointers.len(),
            external_data_folder: ffi::pointer_or_null(&folder),
            ..self.raw
        };
        unsafe { Handle::receive(|out| call(&options, out)) }.map(Model)
    }
}

/// An input, an output or an inner value of a model.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct ValueInfo {
    /// Its name.
    pub name: String,
    /// Its dtype, if the model says.
    pub dtype: Option<DType>,
    /// Its axes, if the model says.
    pub dims: Option<Vec<Dim>>,
    /// Its part in a decoder, or that it is a weight.
    pub role: Role,
}

c_enum! {
    /// The part that an input or an output plays in a decoder that
    /// [`Session::tie_cache`](crate::Session::tie_cache) accepts.
    Role {
        /// None.
        Plain = WEFT_ROLE_PLAIN,
        /// It takes the new tokens, or their embeddings.
        Tokens = WEFT_ROLE_TOKENS,
        /// It is tied.
        Cache = WEFT_ROLE_CACHE,
        /// The session supplies its usual value.
        Supplied = WEFT_ROLE_SUPPLIED,
        /// Of [`Model::values`] only: it is stored in the file.
        Weight = WEFT_ROLE_WEIGHT,
    } else Other
}

/// An axis of a model's input or output.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Dim {
    /// Its extent, unless that is dynamic.
    pub extent: Option<i64>,
    /// Its name, such as "batch".
    pub name: Option<String>,
}

impl ValueInfo {
    /// Its extents, if all are known.
    pub fn shape(&self) -> Option<Vec<i64>> {
        self.dims.as_ref()?.iter().map(|dim| dim.extent).collect()
    }

    pub(crate) unsafe fn list<T>(
        get: unsafe extern "C" fn(
            *const T,
            usize,
            *mut sys::weft_value_info,
        ) -> *mut sys::weft_error,
        owner: *const T,
        count: usize,
    ) -> Result<Vec<Self>> {
        let at =
            |index| unsafe { Ok(Self::from_raw(&ffi::query(|info| get(owner, index, info))?)) };
        (0..count).map(at).collect()
    }

    unsafe fn from_raw(raw: &sys::weft_value_info) -> Self {
        let axes = raw.shape.iter().zip(raw.dim_names).map(|(&extent, name)| Dim {
            extent: (extent >= 0).then_some(extent),
            name: (!name.is_null()).then(|| unsafe { ffi::text(name) }.into_owned()),
        });
        Self {
            name: unsafe { ffi::text(raw.name) }.into_owned(),
            dtype: (raw.dtype != 0).then(|| DType::from_raw(raw.dtype)),
            dims: usize::try_from(raw.rank).ok().map(|rank| axes.take(rank).collect()),
            role: Role::from_raw(raw.role),
        }
    }
}
