use std::sync::Arc;
use std::thread;

use weft::Attribute::{self, Float, Floats, Int, Ints, Strings};
use weft::{
    Array, ArrayMut, DType, ErrorKind, Model, OpCall, OpResult, Result, Scope, Tensor, Value,
};

use crate::{assert_fails, assert_invalid, cpu, MODEL};

fn text(value: Value<'_>) -> Result<String> {
    Ok(value.to_tensor()?.to_string())
}

fn scale(call: &OpCall, outputs: &mut [ArrayMut<'_>]) -> OpResult {
    let factor = call.float("factor").unwrap_or(1.0);
    for (y, x) in outputs[0].values_mut::<f32>()?.iter_mut().zip(call.input(0)?.values::<f32>()?) {
        *y += factor * x;
    }
    Ok(())
}

#[test]
fn calls_at_once_and_in_a_recording() -> Result<()> {
    let c = cpu();
    let s = Scope::new(&c)?;
    let (x, k) = (s.constant(&[3], &[1.0f32, 3.0, 2.0]), s.constant(&[1], &[2i64]));
    let top = s.call("TopK", &[x, k], &[("largest", Int(0))], 2);
    assert_eq!([text(top[0])?, text(top[1])?], ["f32[2] {1, 2}", "i64[2] {0, 2}"]);
    let clipped = s.call("Clip", &[Some(x), None, Some(s.scalar(DType::F32, 2.0))], &[], 1);
    assert_eq!(text(clipped[0])?, "f32[3] {1, 2, 2}");
    let seven = Attribute::Tensor(Array::new(&[1], &[7u8])?);
    assert_eq!(text(s.call("ConstantOfShape", &[k], &[("value", seven)], 1)[0])?, "u8[2] {7, 7}");

    let top = s.call("TopK", &[s.input("x", DType::F32, &[5], &["n"]), k], &[], 2);
    let outputs = s.compile(&[("indices", top[1])])?.run(&[&x.to_tensor()?])?;
    assert_eq!(outputs[0].to_vec::<i64>()?, [1, 2]);

    assert_invalid(Array::new(&[2], &[1u8]), "shape [2]");
    assert_invalid(Array::new(&[1; 9], &[1u8]), "more than 8");
    assert_invalid(text(s.call("Relu", &[x], &[("a\0", Int(0))], 2)[1]), "NUL");
    let s = Scope::new(&c)?;
    let unknown = s.call("Unheard", &[s.scalar(DType::F32, 0.0)], &[], 1);
    assert_fails(text(unknown[0]), ErrorKind::Unsupported, "Unheard");
    Ok(())
}

#[test]
fn an_op_runs_on_many_threads_and_in_loaded_models() -> Result<()> {
    let c = cpu();
    c.register_op("my.own.Scale", scale)?;
    let s = Scope::new(&c)?;
    let x = s.input("x", DType::F32, &[2], &["n"]);
    let y = s.call("my.own.Scale", &[x], &[("factor", Float(3.0))], 1)[0];
    let model = s.compile(&[("y", y)])?;
    thread::scope(|pool| {
        for n in 0..4 {
            let (model, x) = (&model, Tensor::new(&c, &[n as i64], &vec![2.0f32; n]).unwrap());
            pool.spawn(move || {
                for _ in 0..3 {
                    assert_eq!(model.run(&[&x]).unwrap()[0].to_vec(), Ok(vec![6.0f32; n]));
                }
            });
        }
    });

    c.register_op("Relu", |_, _| Err("mine".into()))?;
    let image = Tensor::new(&c, &[1, 1, 28, 28], &[0.5f32; 784])?;
    assert_invalid(Model::load(&c, MODEL)?.run(&[&image]), "mine");
    Ok(())
}

#[test]
fn an_op_gets_every_attribute_and_describes_its_outputs() -> Result<()> {
    let c = cpu();
    c.register_op_with_shape(
        "my.All",
        |call, outputs| {
            assert_invalid(call.input(1)?.values::<bool>(), "no values");
            Ok(outputs[1].set(DType::Bool, call.ints("shape").ok_or("no shape")?)?)
        },
        |call, outputs| {
            assert_eq!((call.input_count(), call.input(2).is_ok()), (4, false));
            assert_eq!((call.int("i"), call.float("i"), call.int("j")), (Some(4), None, None));
            assert_eq!(call.floats("none"), Some(&[][..]));
            assert_eq!(call.string("s").unwrap(), "é");
            assert_eq!(call.strings("list").unwrap(), ["a", ""]);
            assert_eq!(call.tensor("t").unwrap().values::<i16>()?, [5, 6]);
            outputs[1].values_mut()?[1] = call.input(1)?.values::<bool>()?[0];
            Ok(())
        },
    )?;
    let s = Scope::new(&c)?;
    let (x, flag) = (Some(s.scalar(DType::I8, 1.0)), Some(s.constant(&[], &[true])));
    let attributes = [
        ("shape", Ints(&[1, 2])),
        ("i", Int(4)),
        ("none", Floats(&[])),
        ("s", Attribute::String("é")),
        ("list", Strings(&["a", ""])),
        ("t", Attribute::Tensor(Array::new(&[2], &[5i16, 6])?)),
    ];
    let y = s.call("my.All", &[x, flag, None, x], &attributes, 2);
    assert_eq!(text(y[0])?, "i8[] 0");
    assert_eq!(y[1].shape()?, [1, 2]);
    assert_eq!(y[1].to_tensor()?.to_vec::<bool>()?, [false, true]);
    assert_invalid(text(s.call("my.All", &[x, flag], &[], 2)[0]), "no shape");
    Ok(())
}

#[test]
fn errors_and_panics_fail_the_call() -> Result<()> {
    struct Bomb;
    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("again");
        }
    }
    let c = cpu();
    c.register_op("my.Fail", |call, outputs| match call.int("how").unwrap() {
        0 => scale(call, outputs),
        1 => Err("é".repeat(999).into()),
        2 => Ok(Model::load(&cpu(), "missing.onnx").map(drop)?),
        3 => panic!("plain"),
        4 => std::panic::panic_any(Bomb),
        how => panic!("number {how}"),
    })?;
    let fail = |how| {
        let s = Scope::new(&c)?;
        text(s.call("my.Fail", &[s.scalar(DType::I8, 1.0)], &[("how", Int(how))], 1)[0])
    };
    assert_invalid(fail(0), "my.Fail: an array is i8, not f32");
    assert_invalid(fail(1), "ééé");
    assert_fails(fail(2), ErrorKind::Io, "missing.onnx");
    assert_fails(fail(3), ErrorKind::Internal, "panicked: plain");
    assert_fails(fail(4), ErrorKind::Internal, "panicked");
    assert_fails(fail(5), ErrorKind::Internal, "panicked: number 5");
    Ok(())
}

#[test]
fn a_closure_is_dropped_once_with_its_last_user() -> Result<()> {
    let (c, witness) = (cpu(), Arc::new(()));
    let register = |held: Arc<()>| {
        c.register_op("my.Hold", move |_, _| Err(Arc::strong_count(&held).to_string().into()))
    };
    register(witness.clone())?;
    assert_invalid(register(witness.clone()), "registered already");
    let s = Scope::new(&c)?;
    drop(c);
    assert_invalid(text(s.call("my.Hold", &[s.scalar(DType::I8, 1.0)], &[], 1)[0]), "Hold: 2");
    drop(s);
    assert_eq!(Arc::strong_count(&witness), 1);
    Ok(())
}
