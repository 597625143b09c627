//! The library, its devices, and contexts.

use std::alloc::GlobalAlloc;
use std::fmt;
use std::path::PathBuf;

use crate::callbacks::{drop_box, Callbacks};
use crate::error::check;
use crate::ffi::{self, Handle};
use crate::{sys, Result, Tasks};

/// The version of the linked C library, such as "0.1.0".
pub fn version() -> &'static str {
    unsafe { std::ffi::CStr::from_ptr(sys::weft_version()) }.to_str().unwrap_or_default()
}

/// The parts that a build of the C library may leave out. Their functions then fail with
/// [`ErrorKind::Unsupported`](crate::ErrorKind::Unsupported).
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Features {
    /// The OpenCL back end.
    pub opencl: bool,
    /// ONNX files.
    pub onnx: bool,
    /// Variables, gradients and optimisers.
    pub training: bool,
}

/// The parts that the linked C library has.
pub fn features() -> Features {
    let has = |flag: i32| unsafe { sys::weft_features() } & flag as u32 != 0;
    Features {
        opencl: has(sys::WEFT_FEATURE_OPENCL),
        onnx: has(sys::WEFT_FEATURE_ONNX),
        training: has(sys::WEFT_FEATURE_TRAINING),
    }
}

/// An entry of [`devices`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// What [`ContextBuilder::device`] takes: "cpu", "opencl:0".
    pub id: String,
    /// The vendor's name for it.
    pub name: String,
    /// What it can do, as a comma-separated list.
    pub features: String,
    /// Its cores, or the like.
    pub compute_units: u32,
    /// Its memory.
    pub memory_bytes: u64,
}

/// The CPU, followed by the OpenCL devices.
pub fn devices() -> Result<Vec<DeviceInfo>> {
    let mut count = 0;
    unsafe { check(sys::weft_device_count(&mut count)) }?;
    let device = |index| {
        let raw = unsafe { ffi::query(|info| sys::weft_device_get_info(index, info)) }?;
        Ok(DeviceInfo {
            id: ffi::field_text(&raw.id),
            name: ffi::field_text(&raw.name),
            features: ffi::field_text(&raw.features),
            compute_units: raw.compute_units,
            memory_bytes: raw.memory_bytes,
        })
    };
    (0..count).map(device).collect()
}

c_enum! {
    /// An instruction set for the CPU's kernels.
    Simd {
        /// What every CPU of the architecture has.
        Fallback = WEFT_SIMD_FALLBACK,
        /// x86's SSE4.
        Sse4 = WEFT_SIMD_SSE4,
        /// x86's AVX2.
        Avx2 = WEFT_SIMD_AVX2,
        /// x86's AVX-512.
        Avx512 = WEFT_SIMD_AVX512,
        /// Arm's NEON.
        Neon = WEFT_SIMD_NEON,
    } else Other
}

impl fmt::Display for Simd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&unsafe { ffi::text(sys::weft_simd_name(*self as i32)) })
    }
}

/// A device, its threads and its allocator. Clones are the same context, and the operands of a call
/// must all come from one.
#[derive(Clone, Debug)]
pub struct Context(Handle<sys::weft_context>);

// The C API's functions on contexts are thread-safe, and the callbacks are `Send + Sync`.
unsafe impl Sync for Context {}

/// The state of a [`Context`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ContextInfo {
    /// As [`DeviceInfo::id`].
    pub device: String,
    /// The most threads that one call uses.
    pub threads: usize,
    /// The instruction set in use.
    pub simd: Simd,
    /// The host memory that tensors, weights and arenas hold now.
    pub bytes_in_use: u64,
    /// The most that they have held.
    pub peak_bytes: u64,
    /// The layout conversions that eager ops have made so far.
    pub eager_conversions: u64,
}

impl Context {
    /// The CPU, on all the cores that this process may use.
    pub fn new() -> Result<Self> {
        Self::builder().build()
    }

    /// The defaults, to change.
    pub fn builder() -> ContextBuilder {
        ContextBuilder::default()
    }

    /// Its settings, and its use of memory.
    pub fn info(&self) -> Result<ContextInfo> {
        let raw = unsafe { ffi::query(|info| sys::weft_context_get_info(self.as_raw(), info)) }?;
        Ok(ContextInfo {
            device: ffi::field_text(&raw.device),
            threads: raw.threads as usize,
            simd: Simd::from_raw(raw.simd),
            bytes_in_use: raw.bytes_in_use,
            peak_bytes: raw.peak_bytes,
            eager_conversions: raw.eager_conversions,
        })
    }

    /// Waits for queued eager ops, and reports a device error that one of them met.
    pub fn sync(&self) -> Result<()> {
        unsafe { check(sys::weft_context_sync(self.as_raw())) }
    }

    /// The C handle, which stays this context's.
    pub fn as_raw(&self) -> *mut sys::weft_context {
        self.0.raw()
    }
}

/// The options of a [`Context`].
///
/// Callbacks are called on any thread, and dropped with the last thing made from the context. A
/// panic in one is caught there. One that itself uses the context may deadlock, except that of
/// [`parallel_for`](Self::parallel_for).
///
/// ```
/// let context = weft::Context::builder().threads(2).log(|note| eprintln!("{note}")).build()?;
/// assert_eq!(context.info()?.threads, 2);
/// # Ok::<(), weft::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct ContextBuilder {
    device: Option<String>,
    cache_folder: Option<PathBuf>,
    threads: usize,
    max_simd: Option<Simd>,
    memory_limit_bytes: u64,
    callbacks: Callbacks,
}

impl ContextBuilder {
    /// "cpu", which is the default, "opencl" or "opencl:N".
    pub fn device(mut self, id: impl Into<String>) -> Self {
        self.device = Some(id.into());
        self
    }

    /// Where built device programs are kept. By default none are.
    pub fn cache_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cache_folder = Some(folder.into());
        self
    }

    /// With 1, no thread is started. The default, 0, is each fast core that the process may use.
    pub fn threads(mut self, count: usize) -> Self {
        self.threads = count;
        self
    }

    /// The highest instruction set to use.
    pub fn max_simd(mut self, simd: Simd) -> Self {
        self.max_simd = Some(simd);
        self
    }

    /// A cap on tensors, weights and arenas. The default, 0, is what the process may use.
    pub fn memory_limit_bytes(mut self, bytes: u64) -> Self {
        self.memory_limit_bytes = bytes;
        self
    }

    /// Receives notes on slow events, such as a compilation.
    pub fn log(mut self, log: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.callbacks.log = Some(Box::new(log));
        self
    }

    /// Replaces weft's thread pool. `spread` gets up to [`threads`](Self::threads) tasks; those
    /// that it leaves are run after it on the calling thread.
    ///
    /// ```
    /// let builder = weft::Context::builder().threads(4).parallel_for(|tasks| {
    ///     std::thread::scope(|pool| {
    ///         for _ in 0..tasks.count() {
    ///             pool.spawn(|| tasks.run_one());
    ///         }
    ///     })
    /// });
    /// # builder.build().unwrap();
    /// ```
    pub fn parallel_for(mut self, spread: impl Fn(&Tasks) + Send + Sync + 'static) -> Self {
        self.callbacks.parallel_for = Some(Box::new(spread));
        self
    }

    /// Provides the host memory of tensors, weights and arenas.
    pub fn allocator(mut self, allocator: impl GlobalAlloc + Send + Sync + 'static) -> Self {
        self.callbacks.allocator = Some(Box::new(allocator));
        self
    }

    /// Makes the context.
    pub fn build(self) -> Result<Context> {
        self.create(|options, out| unsafe { sys::weft_context_create(options, out) })
    }

    pub(crate) fn create(
        self,
        call: impl FnOnce(
            &sys::weft_context_options,
            *mut *mut sys::weft_context,
        ) -> *mut sys::weft_error,
    ) -> Result<Context> {
        let device =
            self.device.map(|id| ffi::c_string("context_create: device", id)).transpose()?;
        let to_c = |folder: PathBuf| ffi::c_path("context_create: cache_folder", &folder);
        let folder = self.cache_folder.map(to_c).transpose()?;
        let mut options = unsafe { ffi::defaults(sys::weft_context_options_init) };
        options.device = ffi::pointer_or_null(&device);
        options.cache_folder = ffi::pointer_or_null(&folder);
        options.threads = self.threads.try_into().unwrap_or(i32::MAX);
        options.max_simd = self.max_simd.map_or(sys::WEFT_SIMD_BEST, |simd| simd as i32);
        options.memory_limit_bytes = self.memory_limit_bytes;
        self.callbacks.install(&mut options);
        let handle = unsafe { Handle::receive(|out| call(&options, out)) };
        if handle.is_err() {
            unsafe { drop_box::<Callbacks>(options.release_data) };
        }
        handle.map(Context)
    }
}

impl fmt::Debug for ContextBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContextBuilder")
            .field("device", &self.device)
            .field("threads", &self.threads)
            .finish_non_exhaustive()
    }
}
