use std::cell::{Cell, RefCell};

use weft::{BatchNormOptions, Context, ConvOptions, DType, Initializer, Model, ModelOptions};
use weft::{Result, Scope, Tensor, Value, Variables};

use crate::{assert_invalid, cpu, MODEL};

#[test]
fn the_first_error_comes_out_of_every_result_until_a_reset() -> Result<()> {
    let mut s = Scope::new(&cpu())?;
    let good = s.constant(&[2], &[1, 2]);
    let bad = 1.0 - good.reshape(&[3]).abs() * 2;
    let _ = s.input("a\0", DType::F32, &[], &[]);
    for result in [bad.shape().map(drop), good.to_tensor().map(drop), s.check()] {
        assert_invalid(result, "reshape");
    }
    assert_invalid(s.compile(&[("y", good)]), "reshape");
    s.reset();
    assert_eq!(s.scalar(DType::I8, 3.0).to_tensor()?.to_string(), "i8[] 3");
    Ok(())
}

#[test]
fn a_failed_value_of_another_scope_brings_its_error() -> Result<()> {
    let (c, options) = (cpu(), ConvOptions::new());
    let other = Scope::new(&c)?;
    let failed = other.constant(&[2], &[0.0f32]);
    // As the optional bias, its null handle would mean "none" to C.
    let uses: [&dyn for<'s> Fn(Value<'s>) -> Value<'s>; 5] = [
        &|x| x.conv2d(x, Some(failed), &options),
        &|x| x.clamp(failed, 1),
        &|x| x.pad_with(&[[0, 0]; 4], failed),
        &|x| x.less(0).select(failed, 0),
        &|x| x.scope().concat(&[x, failed], 0),
    ];
    for op in uses {
        let s = Scope::new(&c)?;
        assert_invalid(op(s.constant(&[1; 4], &[1.0f32])).to_tensor(), "constant: f32[2]");
    }
    Ok(())
}

#[test]
fn recorded_values_have_a_shape_but_no_data() -> Result<()> {
    let (s, other) = (Scope::new(&cpu())?, Scope::new(&cpu())?);
    let x = s.input("x", DType::U8, &[2, 3, 4], &["", "n"]).cast(DType::F32);
    assert_eq!((x.is_symbolic(), x.dtype()?, x.shape()?), (true, DType::F32, &[2, 3, 4][..]));
    assert_invalid(x.to_tensor(), "f32[2,3,4] is recorded");
    assert_invalid(other.concat(&[x], 0).to_tensor(), "another scope");

    let dims = s.compile(&[("y", x)])?.inputs()?.remove(0).dims.unwrap();
    assert_eq!(dims.iter().map(|dim| dim.extent).collect::<Vec<_>>(), [Some(2), None, Some(4)]);
    assert_invalid(s.input("z", DType::U8, &[1], &["a", "b"]).dtype(), "outnumber");
    Ok(())
}

#[test]
fn a_reset_frees_all_but_the_tensors_that_were_taken() -> Result<()> {
    let c = cpu();
    let mut s = Scope::new(&c)?;
    let mut x = Tensor::new(&c, &[1000], &[0; 1000])?;
    for _ in 0..10 {
        x = (s.value(&x) + 2 - 1).to_tensor()?;
        s.reset();
        assert_eq!(c.info()?.bytes_in_use, 4000);
    }
    drop((s, c));
    assert_eq!(x.to_vec::<i32>()?, [10; 1000]);
    Ok(())
}

#[test]
fn a_borrowed_tensor_of_any_shape_can_be_taken() -> Result<()> {
    let c = cpu();
    for (shape, values) in [(&[][..], &[1][..]), (&[2, 0, 3], &[]), (&[2, 1], &[1, 2])] {
        let x = weft::TensorView::new(&c, shape, values)?;
        assert!(Scope::new(&c)?.value(&x).to_tensor()?.equals(&x)?);
    }
    Ok(())
}

#[test]
#[allow(clippy::declare_interior_mutable_const)] // as Clippy 1.63 misreads `thread_local!`
fn a_callback_cannot_enter_the_scope_that_is_calling() -> Result<()> {
    thread_local! {
        static SCOPE: RefCell<Option<Scope>> = const { RefCell::new(None) };
        static PROGRESS: Cell<i32> = const { Cell::new(0) };
    }
    let come_back = |_: &str| {
        PROGRESS.with(|progress| progress.set(1));
        SCOPE.with(|s| s.borrow().as_ref().unwrap().scalar(DType::I8, 0.0).is_symbolic());
        PROGRESS.with(|progress| progress.set(2));
    };
    let c = Context::builder().log(come_back).build()?;
    SCOPE.with(|slot| {
        slot.replace(Some(Scope::new(&c)?));
        let slot = slot.borrow();
        let s = slot.as_ref().unwrap();
        let negate = s.compile(&[("y", -s.input("x", DType::I32, &[], &[]))])?;
        let y = s.apply(&negate, &[s.scalar(DType::I32, 2.0)])[0].to_tensor()?;
        assert_eq!((y.get::<i32>(&[])?, PROGRESS.with(Cell::get)), (-2, 1));
        Ok(())
    })
}

#[test]
fn a_nul_in_any_string_is_an_error() -> Result<()> {
    const BAD: &str = "a\0b";
    let c = cpu();
    let (model, x) = (Model::load(&c, MODEL)?, Tensor::new(&c, &[1; 3], &[0.0f32])?);
    let set = Variables::new(&c, 0)?;
    let batch = weft::Batch::new(&c, &[], "HWC")?;
    let in_scope = |call: &dyn Fn(&Scope) -> Result<()>| call(&Scope::new(&c)?);
    let norm = BatchNormOptions::new();
    for result in [
        Context::builder().device(BAD).build().map(drop),
        Context::builder().cache_folder(BAD).build().map(drop),
        Model::load(&c, BAD).map(drop),
        ModelOptions::new().outputs([BAD]).load(&c, MODEL).map(drop),
        ModelOptions::new().external_data_folder(BAD).load_bytes(&c, &[]).map(drop),
        model.save(BAD),
        model.input_index(BAD).map(drop),
        model.output_index(BAD).map(drop),
        weft::Batch::new(&c, &[], BAD).map(drop),
        batch.stack(BAD).map(drop),
        set.add(BAD, &x, true),
        set.add_weights(&model, BAD),
        set.set_trainable(BAD, true),
        set.get(BAD).map(drop),
        set.set(BAD, &x),
        set.save(BAD),
        set.load(BAD),
        in_scope(&|s| s.input(BAD, DType::F32, &[], &[]).dtype().map(drop)),
        in_scope(&|s| s.input("x", DType::F32, &[1], &[BAD]).dtype().map(drop)),
        in_scope(&|s| s.compile(&[(BAD, s.value(&x))]).map(drop)),
        in_scope(&|s| s.variable(&set, BAD).dtype().map(drop)),
        in_scope(&|s| s.parameter(&set, BAD, &[], Initializer::He(1.0)).dtype().map(drop)),
        in_scope(&|s| s.assign(&set, BAD, s.value(&x))),
        in_scope(&|s| s.value(&x).batch_norm_layer(&set, BAD, &norm).dtype().map(drop)),
    ] {
        assert_invalid(result, r#""a\0b" holds a NUL byte"#);
    }
    Ok(())
}
