//! Sessions.

use std::ptr;
use std::time::Duration;

use crate::error::check;
use crate::ffi::{self, Handle};
use crate::model::receive_outputs;
use crate::{sys, Error, Model, Result, Role, Tensor, TensorRef, ValueInfo};

/// One caller's working memory, state and cancel flag for a [`Model`].
///
/// ```
/// use weft::{Context, DType, Scope, Session, Tensor, TensorMut};
///
/// let context = Context::new()?;
/// let s = Scope::new(&context)?;
/// let total = s.input("x", DType::I32, &[], &[]) + s.input("state", DType::I32, &[], &[]);
/// let mut session = Session::new(&s.compile(&[("total", total)])?)?;
/// session.tie(0, 1, &Tensor::scalar(&context, 100)?)?;
///
/// let x = Tensor::scalar(&context, 7)?;
/// let mut total = TensorMut::zeros(&context, DType::I32, &[])?;
/// session.prepare(&[&x])?;
/// session.run_into(&[&x], &mut [&mut total])?;
/// session.run_into(&[&x], &mut [&mut total])?;
/// assert_eq!(total.get::<i32>(&[])?, 114);
/// # Ok::<(), weft::Error>(())
/// ```
#[derive(Debug)]
pub struct Session {
    handle: Handle<sys::weft_session>,
    model: Model,
    inputs: Arguments,
    outputs: Arguments,
}

/// The array that C takes, with null for each place that the session fills. It is kept so that a
/// run need not allocate.
#[derive(Debug)]
struct Arguments {
    is_left_out: Vec<bool>,
    handles: Vec<*mut sys::weft_tensor>,
}

// The handles are written before each call that reads them.
unsafe impl Send for Arguments {}

impl Arguments {
    fn new(count: usize) -> Self {
        Self { is_left_out: vec![false; count], handles: vec![ptr::null_mut(); count] }
    }

    /// Puts the tensors in the places that are not left out, or in all.
    fn fill(
        &mut self,
        what: &str,
        mut tensors: impl ExactSizeIterator<Item = *mut sys::weft_tensor>,
        leaves_out: bool,
    ) -> Result<(*const *mut sys::weft_tensor, usize)> {
        let is_given = self.is_left_out.iter().map(|&is_left_out| !(is_left_out && leaves_out));
        ffi::require_len(what, tensors.len(), is_given.clone().filter(|&given| given).count())?;
        for (handle, is_given) in self.handles.iter_mut().zip(is_given) {
            *handle = is_given.then(|| tensors.next()).flatten().unwrap_or(ptr::null_mut());
        }
        Ok((self.handles.as_ptr(), self.handles.len()))
    }
}

impl Session {
    /// A session without state, which keeps its model alive.
    pub fn new(model: &Model) -> Result<Self> {
        Ok(Self {
            handle: unsafe {
                Handle::receive(|out| sys::weft_session_create(model.as_raw(), out))
            }?,
            model: model.clone(),
            inputs: Arguments::new(model.input_count()),
            outputs: Arguments::new(model.output_count()),
        })
    }

    /// The model that it runs.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Compiles for inputs with the shapes and strides of these, and reserves the working memory.
    /// Then [`run_into`](Self::run_into) takes no lock and allocates nothing, unless
    /// [`SessionInfo::allocates`] is set.
    pub fn prepare(&mut self, inputs: &[&TensorRef]) -> Result<()> {
        let (inputs, count) = self.gather("session_prepare: inputs", inputs)?;
        unsafe { check(sys::weft_session_prepare(self.handle.raw(), inputs, count)) }
    }

    /// Runs, and gives all outputs as new row-major tensors.
    pub fn run(&mut self, inputs: &[&TensorRef]) -> Result<Vec<Tensor>> {
        let (inputs, input_count) = self.gather("session_run: inputs", inputs)?;
        unsafe {
            receive_outputs(self.model.output_count(), |out, count| {
                sys::weft_session_run(self.handle.raw(), inputs, input_count, out, count)
            })
        }
    }

    /// Like [`run`](Self::run), but gives only the outputs with these indices, in this order. Leave
    /// out a tied output to save its copy.
    pub fn run_selected(
        &mut self,
        inputs: &[&TensorRef],
        output_indices: &[usize],
    ) -> Result<Vec<Tensor>> {
        let (inputs, input_count) = self.gather("session_run_selected: inputs", inputs)?;
        let (raw, indices) = (self.handle.raw(), output_indices.as_ptr());
        unsafe {
            receive_outputs(output_indices.len(), |out, count| {
                sys::weft_session_run_selected(raw, inputs, input_count, indices, out, count)
            })
        }
    }

    /// Runs into row-major tensors of the outputs' shapes: one for each output, or for each that is
    /// not tied. After a failure their values are unspecified.
    pub fn run_into(
        &mut self,
        inputs: &[&TensorRef],
        outputs: &mut [&mut TensorRef],
    ) -> Result<()> {
        let (inputs, input_count) = self.gather("session_run_into: inputs", inputs)?;
        let leaves_out = outputs.len() < self.outputs.handles.len();
        let handles = outputs.iter().map(|tensor| tensor.as_raw());
        let (outputs, count) =
            self.outputs.fill("session_run_into: outputs", handles, leaves_out)?;
        let raw = self.handle.raw();
        unsafe { check(sys::weft_session_run_into(raw, inputs, input_count, outputs, count)) }
    }

    /// Feeds an output back to an input, as state that starts as a copy of `initial` and advances
    /// with each successful run. From then on, leave that input out of the lists of inputs. The
    /// indices here are always the model's own.
    pub fn tie(&mut self, output: usize, input: usize, initial: &TensorRef) -> Result<()> {
        unsafe {
            check(sys::weft_session_tie(self.handle.raw(), output, input, initial.as_raw()))
        }?;
        self.outputs.is_left_out[output] = true;
        self.inputs.is_left_out[input] = true;
        Ok(())
    }

    /// Returns all tied state to its initial value, without allocating.
    pub fn reset_state(&mut self) -> Result<()> {
        unsafe { check(sys::weft_session_reset_state(self.handle.raw())) }
    }

    /// For a language model's decoder: ties each output named `present*` to its input named
    /// `past*`, as a cache that starts empty. From then on, leave those of [`Role::Cache`] and
    /// [`Role::Supplied`] out of the lists of inputs, which often leaves just the tokens.
    pub fn tie_cache(&mut self) -> Result<()> {
        let (inputs, outputs) = (self.model.inputs()?, self.model.outputs()?);
        unsafe { check(sys::weft_session_tie_cache(self.handle.raw())) }?;
        for (arguments, values) in [(&mut self.inputs, inputs), (&mut self.outputs, outputs)] {
            for (is_left_out, value) in arguments.is_left_out.iter_mut().zip(values) {
                *is_left_out |= matches!(value.role, Role::Cache | Role::Supplied);
            }
        }
        Ok(())
    }

    /// After [`tie_cache`](Self::tie_cache): whether the session supplies an input whose role is
    /// [`Role::Supplied`]. If not, it is in the lists of inputs again, as a padded batch's mask is.
    pub fn set_supplied(&mut self, input: usize, is_supplied: bool) -> Result<()> {
        if self.model.inputs()?.get(input).map(|value| value.role) != Some(Role::Supplied) {
            return Err(Error::invalid(format!("set_supplied: no session supplies input {input}")));
        }
        self.inputs.is_left_out[input] = is_supplied;
        Ok(())
    }

    /// Takes inputs shaped like those of one decoding step. Such steps, through
    /// [`run_into`](Self::run_into), then take no lock and allocate nothing until the cache holds
    /// `length` positions.
    pub fn reserve(&mut self, inputs: &[&TensorRef], length: i64) -> Result<()> {
        let (inputs, count) = self.gather("session_reserve: inputs", inputs)?;
        unsafe { check(sys::weft_session_reserve(self.handle.raw(), inputs, count, length)) }
    }

    /// The number of positions that the cache holds.
    pub fn cache_length(&self) -> Result<i64> {
        let mut length = 0;
        unsafe { check(sys::weft_session_cache_length(self.handle.raw(), &mut length)) }?;
        Ok(length)
    }

    /// Keeps the cache's first `length` positions.
    pub fn truncate_cache(&mut self, length: i64) -> Result<()> {
        unsafe { check(sys::weft_session_truncate_cache(self.handle.raw(), length)) }
    }

    /// Copies the tied state of a session of the same model, which has the same ties.
    pub fn copy_state_from(&mut self, source: &Session) -> Result<()> {
        unsafe { check(sys::weft_session_copy_state(self.handle.raw(), source.handle.raw())) }
    }

    /// A handle that stops this session's runs from any thread.
    pub fn canceller(&self) -> Canceller {
        Canceller(self.handle.clone())
    }

    /// Whether later runs time each step, which slows them a little and may allocate.
    pub fn set_profiling(&mut self, enabled: bool) {
        unsafe { sys::weft_session_set_profiling(self.handle.raw(), enabled.into()) }
    }

    /// The costs of what it last prepared or ran.
    pub fn info(&self) -> Result<SessionInfo> {
        let raw =
            unsafe { ffi::query(|info| sys::weft_session_get_info(self.handle.raw(), info)) }?;
        Ok(SessionInfo {
            allocates: raw.allocates != 0,
            arena_bytes: raw.arena_bytes,
            weight_bytes: raw.weight_bytes,
            step_count: raw.step_count as usize,
            launch_count: raw.launch_count as usize,
        })
    }

    /// The outputs of what it last prepared or ran, with all their extents.
    pub fn outputs(&self) -> Result<Vec<ValueInfo>> {
        let count = self.model.output_count();
        unsafe { ValueInfo::list(sys::weft_session_output_info, self.handle.raw(), count) }
    }

    /// The kernels of what it last prepared or ran.
    pub fn steps(&self) -> Result<Vec<StepInfo>> {
        let step = |index| unsafe {
            let raw =
                ffi::query(|info| sys::weft_session_step_info(self.handle.raw(), index, info))?;
            Ok(StepInfo {
                kernel: ffi::text(raw.kernel).into_owned(),
                label: ffi::text(raw.label).into_owned(),
                device: ffi::text(raw.device).into_owned(),
                description: ffi::text(raw.description).into_owned(),
                is_conversion: raw.is_conversion != 0,
                flops: raw.flops,
                bytes: raw.bytes,
                start: Duration::from_nanos(raw.start_ns),
                duration: Duration::from_nanos(raw.duration_ns),
            })
        };
        (0..self.info()?.step_count).map(step).collect()
    }

    /// Those kernels as text.
    pub fn describe(&self, format: DescribeFormat) -> Result<String> {
        let raw = self.handle.raw();
        unsafe { Handle::receive(|out| sys::weft_session_describe(raw, format as i32, out)) }
            .map(Handle::into_string)
    }

    fn gather(
        &mut self,
        what: &str,
        inputs: &[&TensorRef],
    ) -> Result<(*const *mut sys::weft_tensor, usize)> {
        self.inputs.fill(what, inputs.iter().map(|tensor| tensor.as_raw()), true)
    }
}

/// Stops the runs of a [`Session`]. It keeps the session's memory until it is dropped too.
#[derive(Clone, Debug)]
pub struct Canceller(Handle<sys::weft_session>);

// It makes the one call on a session that is thread-safe.
unsafe impl Sync for Canceller {}

impl Canceller {
    /// Makes the run in progress, and every later one, fail with
    /// [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled).
    pub fn cancel(&self) {
        unsafe { sys::weft_session_set_cancelled(self.0.raw(), 1) }
    }

    /// Lets the session run again.
    pub fn reset(&self) {
        unsafe { sys::weft_session_set_cancelled(self.0.raw(), 0) }
    }
}

/// The costs of a compiled model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SessionInfo {
    /// Whether the model splits at values that depend on the data, so that its runs allocate.
    pub allocates: bool,
    /// The peak working memory of a run, beside its inputs and outputs.
    pub arena_bytes: u64,
    /// Constants and packed weights, which all sessions share.
    pub weight_bytes: u64,
    /// The number of kernels.
    pub step_count: usize,
    /// How many kernels a run queues on an accelerator; 0 on the CPU.
    pub launch_count: usize,
}

/// One kernel of a compiled model.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StepInfo {
    /// Such as "conv/direct+bias+relu".
    pub kernel: String,
    /// The model's node or the op that it came from.
    pub label: String,
    /// Where it runs: "cpu" after a fallback.
    pub device: String,
    /// The types of its inputs and outputs.
    pub description: String,
    /// Whether it only changes a layout.
    pub is_conversion: bool,
    /// The operations of the plain algorithm.
    pub flops: f64,
    /// The size of its inputs and outputs.
    pub bytes: u64,
    /// When it began, in the last profiled run.
    pub start: Duration,
    /// How long it took, in the last profiled run.
    pub duration: Duration,
}

c_enum! {
    /// The forms of [`Session::describe`].
    DescribeFormat {
        /// A listing.
        Text = WEFT_DESCRIBE_TEXT,
        /// A Graphviz graph.
        Dot = WEFT_DESCRIBE_DOT,
    }
}
