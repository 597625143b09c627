//! The closures that C calls. A panic must not unwind into C, so each one ends here, after the
//! panic hook has reported it.

use std::alloc::{GlobalAlloc, Layout};
use std::os::raw::{c_char, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{mem, ptr};

use crate::{ffi, sys};

type Log = dyn Fn(&str) + Send + Sync;
type ParallelFor = dyn Fn(&Tasks) + Send + Sync;

#[derive(Default)]
pub(crate) struct Callbacks {
    pub(crate) log: Option<Box<Log>>,
    pub(crate) parallel_for: Option<Box<ParallelFor>>,
    pub(crate) allocator: Option<Box<dyn GlobalAlloc + Send + Sync>>,
}

impl Callbacks {
    /// Moves them to the heap, for `options.release` to drop.
    pub(crate) fn install(self, options: &mut sys::weft_context_options) {
        if self.log.is_some() {
            options.log = Some(log);
        }
        if self.parallel_for.is_some() {
            options.parallel_for = Some(parallel_for);
        }
        if self.allocator.is_some() {
            options.allocate = Some(allocate);
            options.free = Some(free);
        }
        let data = Box::into_raw(Box::new(self)).cast();
        options.log_data = data;
        options.parallel_for_data = data;
        options.allocator_data = data;
        options.release_data = data;
        options.release = Some(drop_box::<Self>);
    }
}

/// Work that weft hands to [`ContextBuilder::parallel_for`](crate::ContextBuilder::parallel_for).
#[derive(Debug)]
pub struct Tasks {
    count: usize,
    next: AtomicUsize,
    task: unsafe extern "C" fn(*mut c_void, usize),
    data: *mut c_void,
}

// Tasks may run on any threads. `next` gives each out once, and the closure only borrows this
// struct, so every task that it started is over when it returns.
unsafe impl Sync for Tasks {}

impl Tasks {
    /// How many there are in all.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Runs a task that has not started yet. Returns false if there is none.
    pub fn run_one(&self) -> bool {
        let advance = |index| (index < self.count).then(|| index + 1);
        let claimed = self.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance);
        claimed.map(|index| unsafe { (self.task)(self.data, index) }).is_ok()
    }
}

pub(crate) fn contain<T>(body: impl FnOnce() -> T) -> Option<T> {
    let failure = match panic::catch_unwind(AssertUnwindSafe(body)) {
        Ok(result) => return Some(result),
        Err(payload) => payload,
    };
    // Dropping the payload may panic too.
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| drop(failure))) {
        mem::forget(payload);
    }
    None
}

pub(crate) unsafe extern "C" fn drop_box<T>(data: *mut c_void) {
    contain(|| drop(unsafe { Box::from_raw(data.cast::<T>()) }));
}

unsafe fn callbacks<'a>(data: *mut c_void) -> &'a Callbacks {
    unsafe { &*data.cast() }
}

unsafe extern "C" fn log(data: *mut c_void, message: *const c_char) {
    if let Some(log) = &unsafe { callbacks(data) }.log {
        contain(|| log(&unsafe { ffi::text(message) }));
    }
}

unsafe extern "C" fn parallel_for(
    data: *mut c_void,
    count: usize,
    task: Option<unsafe extern "C" fn(*mut c_void, usize)>,
    task_data: *mut c_void,
) {
    if let (Some(spread), Some(task)) = (&unsafe { callbacks(data) }.parallel_for, task) {
        let tasks = Tasks { count, next: AtomicUsize::new(0), task, data: task_data };
        contain(|| spread(&tasks));
        while tasks.run_one() {}
    }
}

/// A Rust allocator may not be asked for 0 bytes.
fn layout(bytes: usize, alignment: usize) -> Option<Layout> {
    Layout::from_size_align(bytes.max(1), alignment).ok()
}

unsafe extern "C" fn allocate(data: *mut c_void, bytes: usize, alignment: usize) -> *mut c_void {
    let allocator = unsafe { callbacks(data) }.allocator.as_ref();
    let block = allocator.zip(layout(bytes, alignment));
    block
        .and_then(|(allocator, layout)| contain(|| unsafe { allocator.alloc(layout) }))
        .map_or(ptr::null_mut(), |memory| memory.cast())
}

unsafe extern "C" fn free(data: *mut c_void, memory: *mut c_void, bytes: usize, alignment: usize) {
    let allocator = unsafe { callbacks(data) }.allocator.as_ref();
    if let Some((allocator, layout)) = allocator.zip(layout(bytes, alignment)) {
        contain(|| unsafe { allocator.dealloc(memory.cast(), layout) });
    }
}
