//! A warm run allocates nothing, in Rust or in C. This program counts by replacing glibc's `malloc`.
#![cfg(target_env = "gnu")]
#![allow(clippy::declare_interior_mutable_const)] // as Clippy 1.63 misreads `thread_local!`

use std::cell::Cell;
use std::os::raw::c_void;

use weft::{Context, DType, Model, Result, Scope, Session, TensorMut};

thread_local!(static CALLS: Cell<usize> = const { Cell::new(0) });

macro_rules! counted {
    ($($name:ident = $original:ident($($argument:ident: $type:ty),*);)*) => {$(
        extern "C" {
            fn $original($($argument: $type),*) -> *mut c_void;
        }

        #[no_mangle]
        unsafe extern "C" fn $name($($argument: $type),*) -> *mut c_void {
            CALLS.with(|calls| calls.set(calls.get() + 1));
            $original($($argument),*)
        }
    )*};
}

counted! {
    malloc = __libc_malloc(bytes: usize);
    calloc = __libc_calloc(count: usize, bytes: usize);
    realloc = __libc_realloc(memory: *mut c_void, bytes: usize);
    aligned_alloc = __libc_memalign(alignment: usize, bytes: usize);
}

fn allocations<T>(work: impl FnOnce() -> Result<T>) -> Result<usize> {
    let before = CALLS.with(Cell::get);
    work().map(|_| CALLS.with(Cell::get) - before)
}

#[test]
fn a_prepared_session_with_state_allocates_nothing() -> Result<()> {
    let c = Context::builder().threads(1).build()?;
    assert!(allocations(|| Scope::new(&c))? > 0, "C's allocations are not counted");

    let network = Model::load(&c, "../../../examples/fashion_mnist/model.onnx")?;
    let s = Scope::new(&c)?;
    let scores = s.apply(&network, &[s.input("image", DType::F32, &[1, 1, 28, 28], &[])])[0];
    let total = scores + s.input("total", DType::F32, &[1, 10], &[]);
    let mut session = Session::new(&s.compile(&[("scores", scores), ("total", total)])?)?;
    let mut image = TensorMut::zeros(&c, DType::F32, &[1, 1, 28, 28])?;
    let mut scores = TensorMut::zeros(&c, DType::F32, &[1, 10])?;
    session.tie(1, 1, &scores)?;
    session.prepare(&[&image])?;

    let mut values = [0.0f32; 10];
    let count = allocations(|| {
        for _ in 0..3 {
            image.write(&[0.5f32; 784])?;
            image.map_mut::<f32>()?[0] = 1.0;
            session.run_into(&[&image], &mut [&mut scores])?;
            scores.read(&mut values)?;
        }
        session.reset_state()
    })?;
    assert_eq!(count, 0);
    assert_eq!(network.run(&[&image])?[0].to_vec::<f32>()?, values);
    Ok(())
}
