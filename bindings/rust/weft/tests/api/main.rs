//! The safe API, as one program.

mod batch;
mod by_name;
mod context;
mod decoder;
mod interop;
mod model;
mod ops;
mod scope;
mod session;
mod tensor;
mod train;

use std::fmt::Debug;
use std::path::{Path, PathBuf};

use weft::{Context, ErrorKind, Result};

const MODEL: &str = "../../../examples/fashion_mnist/model.onnx";

fn cpu() -> Context {
    Context::builder().threads(1).build().unwrap()
}

/// A context on OpenCL, or else a notice that the test's totals count.
fn opencl() -> Option<Context> {
    if weft::devices().unwrap().len() < 2 {
        // The test harness would hide what `println!` prints.
        std::io::Write::write_all(&mut std::io::stderr(), b"\nSKIPPED: no OpenCL device\n")
            .unwrap();
        return None;
    }
    let builder = Context::builder().device("opencl").cache_folder(scratch("opencl"));
    Some(builder.build().unwrap())
}

fn scratch(name: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

#[track_caller]
fn assert_fails<T: Debug>(result: Result<T>, kind: ErrorKind, text: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.message().contains(text), "{error}");
}

#[track_caller]
fn assert_invalid<T: Debug>(result: Result<T>, text: &str) {
    assert_fails(result, ErrorKind::InvalidArgument, text);
}

#[test]
fn types_cross_threads_as_documented() {
    use weft::*;
    fn shared<T: Send + Sync>() {}
    fn moved<T: Send>() {}
    shared::<(Context, ContextBuilder, Model, ModelOptions, Batch, Variables, Canceller, Error)>();
    shared::<(Tensor, TensorView, TensorMut, &mut TensorRef, Mapping<f32>, MappingMut<f32>)>();
    shared::<(Array, ArrayMut, Attribute, &OpCall)>();
    moved::<(Scope, Session)>();
}
