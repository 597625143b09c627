//! Ragged batches.

use std::ops::Range;
use std::{fmt, ptr};

use crate::ffi::{self, Handle};
use crate::{sys, Context, PadMode, ResizeOptions, Result, Tensor, TensorRef};

/// Images or videos of one dtype and rank, each with its own shape and memory.
///
/// Its ops run at once and give a new batch. Each list that they take has one entry for all
/// samples, or one for each. The spatial axes are D if the layout has one, then H and W.
///
/// ```
/// use weft::{Batch, Context, ResizeOptions, Tensor};
///
/// let context = Context::new()?;
/// let small = Tensor::wrap(&context, &[4, 6, 3], vec![0u8; 72])?;
/// let large = Tensor::wrap(&context, &[9, 5, 3], vec![255u8; 135])?;
/// let images = Batch::new(&context, &[small, large], "HWC")?
///     .flip(&[true, false], &[], &[])?
///     .resize(&[[8, 8]], &ResizeOptions::new())?
///     .normalize(&[[127.5]], &[[127.5]])?
///     .stack("CHW")?;
/// assert_eq!(images.shape(), [2, 3, 8, 8]);
/// # Ok::<(), weft::Error>(())
/// ```
#[derive(Clone)]
pub struct Batch(Handle<sys::weft_batch>);

// It is immutable, and so are its samples.
unsafe impl Sync for Batch {}

impl Batch {
    /// Shares the samples, whose axes `layout` names: FDHWC, FHWC, DHWC, HWC, FCDHW, FCHW, CDHW or
    /// CHW, for frames, depth, height, width and channels.
    pub fn new(context: &Context, samples: &[Tensor], layout: &str) -> Result<Self> {
        let layout = ffi::c_string("batch_create: layout", layout)?;
        let handles: Vec<_> = samples.iter().map(|sample| sample.as_raw()).collect();
        let (context, count) = (context.as_raw(), handles.len());
        Self::receive(|out| unsafe {
            sys::weft_batch_create(context, handles.as_ptr(), count, layout.as_ptr(), out)
        })
    }

    /// The number of samples.
    pub fn len(&self) -> usize {
        unsafe { sys::weft_batch_size(self.0.raw()) }
    }

    /// Whether it has no samples.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The names of the samples' axes.
    pub fn layout(&self) -> &str {
        let name = unsafe { std::ffi::CStr::from_ptr(sys::weft_batch_layout(self.0.raw())) };
        name.to_str().unwrap_or_default()
    }

    /// One sample, sharing its memory.
    pub fn get(&self, index: usize) -> Option<Tensor> {
        let raw = unsafe { sys::weft_batch_sample(self.0.raw(), index) };
        (!raw.is_null()).then(|| Tensor(unsafe { Handle::retain(raw) }))
    }

    /// The samples in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Tensor> + '_ {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// Reverses W, H and D where their flags are true. An empty list reverses nothing.
    pub fn flip(&self, horizontal: &[bool], vertical: &[bool], depthwise: &[bool]) -> Result<Self> {
        let [w, h, d] = [horizontal, vertical, depthwise].map(|flags| match flags {
            [] => vec![0],
            _ => flags.iter().map(|&flag| i32::from(flag)).collect(),
        });
        Self::receive(|out| unsafe {
            sys::weft_batch_flip(
                self.0.raw(),
                w.as_ptr(),
                w.len(),
                h.as_ptr(),
                h.len(),
                d.as_ptr(),
                d.len(),
                out,
            )
        })
    }

    /// Cuts out windows. An entry has a range for each spatial axis: `&[[0..224, 16..240]]`.
    pub fn crop(&self, windows: &[impl AsRef<[Range<i64>]>]) -> Result<Self> {
        let ranges = flatten("batch_crop: an entry of windows", windows, self.spatial_rank())?;
        let pair = |range: &Range<i64>| [range.start, range.end.saturating_sub(range.start)];
        let pairs: Vec<[i64; 2]> = ranges.iter().map(pair).collect();
        Self::receive(|out| unsafe {
            sys::weft_batch_crop(self.0.raw(), pairs.as_ptr().cast(), windows.len(), out)
        })
    }

    /// Adds borders. An entry has `[before, after]` for each spatial axis.
    pub fn pad(&self, paddings: &[impl AsRef<[[i64; 2]]>], mode: PadMode) -> Result<Self> {
        self.pad_raw(paddings, mode, ptr::null())
    }

    /// [`pad`](Self::pad) with a tensor of rank 0.
    pub fn pad_with(&self, paddings: &[impl AsRef<[[i64; 2]]>], fill: &TensorRef) -> Result<Self> {
        self.pad_raw(paddings, PadMode::Zero, fill.as_raw())
    }

    /// Resamples. An entry has the new extent of each spatial axis.
    pub fn resize(&self, sizes: &[impl AsRef<[i64]>], options: &ResizeOptions) -> Result<Self> {
        let extents = flatten("batch_resize: an entry of sizes", sizes, self.spatial_rank())?;
        Self::receive(|out| unsafe {
            sys::weft_batch_resize(self.0.raw(), extents.as_ptr(), sizes.len(), &options.raw, out)
        })
    }

    /// `(x - mean) / stddev` as f32. An entry has a number for each channel, or one for all.
    pub fn normalize<E: AsRef<[f32]>>(&self, mean: &[E], stddev: &[E]) -> Result<Self> {
        let (count, channels) = (mean.len(), mean.first().map_or(1, |entry| entry.as_ref().len()));
        ffi::require_len("batch_normalize: stddev", stddev.len(), count)?;
        let mean = flatten("batch_normalize: an entry of mean", mean, channels)?;
        let stddev = flatten("batch_normalize: an entry of stddev", stddev, channels)?;
        let raw = self.0.raw();
        Self::receive(|out| unsafe {
            sys::weft_batch_normalize(raw, mean.as_ptr(), stddev.as_ptr(), channels, count, out)
        })
    }

    /// Joins samples of one shape along a new first axis. `layout` orders the other axes, so "CHW"
    /// turns HWC samples into an NCHW tensor.
    pub fn stack(&self, layout: &str) -> Result<Tensor> {
        let layout = ffi::c_string("batch_stack: layout", layout)?;
        unsafe { Handle::receive(|out| sys::weft_batch_stack(self.0.raw(), layout.as_ptr(), out)) }
            .map(Tensor)
    }

    fn pad_raw(
        &self,
        paddings: &[impl AsRef<[[i64; 2]]>],
        mode: PadMode,
        fill: *const sys::weft_tensor,
    ) -> Result<Self> {
        let pairs = flatten("batch_pad: an entry of paddings", paddings, self.spatial_rank())?;
        let (raw, count) = (self.0.raw(), paddings.len());
        Self::receive(|out| unsafe {
            sys::weft_batch_pad(raw, pairs.as_ptr().cast(), count, mode as i32, fill, out)
        })
    }

    fn spatial_rank(&self) -> usize {
        self.layout().matches(['D', 'H', 'W']).count()
    }

    fn receive(
        call: impl FnOnce(*mut *mut sys::weft_batch) -> *mut sys::weft_error,
    ) -> Result<Self> {
        unsafe { Handle::receive(call) }.map(Self)
    }
}

/// Joins entries of the `width` that C assumes. Each is asked for its slice only once, since a
/// caller's `AsRef` need not give the same one twice.
fn flatten<T: Clone>(what: &str, entries: &[impl AsRef<[T]>], width: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    for entry in entries.iter().map(AsRef::as_ref) {
        ffi::require_len(what, entry.len(), width)?;
        items.extend_from_slice(entry);
    }
    Ok(items)
}

impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.layout())?;
        f.debug_list().entries(self.iter()).finish()
    }
}
