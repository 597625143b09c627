use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::{fs, thread};

use weft::{
    DType, ErrorKind, Model, ModelOptions, Result, Role, Scope, Session, Tensor, TensorMut,
};

use crate::{assert_fails, assert_invalid, cpu, scratch, MODEL};

#[test]
fn describes_its_inputs_and_outputs() -> Result<()> {
    let model = Model::load(&cpu(), MODEL)?;
    let input = model.inputs()?.remove(0);
    assert_eq!(
        (input.name.as_str(), input.dtype, input.shape()),
        ("images", Some(DType::F32), None)
    );
    let dims: Vec<_> = input.dims.iter().flatten().map(|d| (d.name.as_deref(), d.extent)).collect();
    assert_eq!(dims, [(Some("batch"), None), (None, Some(1)), (None, Some(28)), (None, Some(28))]);
    assert_eq!(model.outputs()?[0].name, "scores");
    assert!(model.metadata().contains(&("opset".to_owned(), "19".to_owned())));

    let inner = ModelOptions::new().outputs(["scores", "Relu_1"]).load(&cpu(), MODEL)?;
    assert_eq!((inner.input_index("images")?, inner.output_index("Relu_1")?), (0, 1));
    assert_invalid(inner.input_index("scores"), "images");
    let fed = ModelOptions::new().fed_initializers(["weight_7"]).load(&cpu(), MODEL)?;
    assert_eq!(fed.input_index("weight_7")?, 1);
    Ok(())
}

#[test]
fn lists_its_inner_values_and_needs() -> Result<()> {
    let model = Model::load(&cpu(), MODEL)?;
    let values = model.values()?;
    let find = |name| values.iter().find(|value| value.name == name).unwrap();
    assert_eq!((find("Relu_1").role, find("Relu_1").dtype), (Role::Plain, None));
    assert_eq!((find("weight_7").role, find("weight_7").dtype), (Role::Weight, Some(DType::F32)));
    assert!(model.needs().contains("Conv"), "{}", model.needs());
    Ok(())
}

#[test]
fn keeps_the_owner_of_its_bytes_until_it_is_done() -> Result<()> {
    let (c, bytes) = (cpu(), Arc::<[u8]>::from(fs::read(MODEL).unwrap()));
    let image = Tensor::new(&c, &[1, 1, 28, 28], &[0.5f32; 784])?;
    let expected = Model::load(&c, MODEL)?.run(&[&image])?;
    let linked = include_bytes!("../../../../../examples/fashion_mnist/model.onnx");
    assert!(Model::from_owner(&c, linked)?.run(&[&image])?[0].equals(&expected[0])?);

    assert_invalid(ModelOptions::new().outputs(["no"]).load_from_owner(&c, bytes.clone()), "no");
    let mut session = Session::new(&Model::from_owner(&c, bytes.clone())?)?;
    assert!(session.run(&[&image])?[0].equals(&expected[0])?);
    assert_eq!(Arc::strong_count(&bytes), 2);
    drop(session);
    assert_eq!(Arc::strong_count(&bytes), 1);
    Ok(())
}

#[test]
fn reports_bad_files_and_arguments() -> Result<()> {
    let (c, bytes) = (cpu(), fs::read(MODEL).unwrap());
    assert_fails(Model::load(&c, "missing.onnx"), ErrorKind::Io, "missing.onnx");
    assert_eq!(Model::from_bytes(&c, &bytes[..999]).unwrap_err().kind(), ErrorKind::InvalidModel);
    assert_invalid(ModelOptions::new().max_cached_shapes(0).load(&c, MODEL), "max_cached_shapes");
    let model = Model::from_bytes(&c, &bytes)?;
    assert_invalid(model.run(&[]), "takes 1 inputs, but got 0");
    assert_invalid(model.run(&[&Tensor::scalar(&c, 1)?]), "images");
    Ok(())
}

#[test]
fn takes_names_and_paths_that_are_not_utf8() -> Result<()> {
    let c = cpu();
    let s = Scope::new(&c)?;
    let path = scratch(OsStr::from_bytes(b"model-\xff.onnx"));
    s.compile(&[("y", -s.input("x~~~", DType::I32, &[], &[]))])?.save(&path)?;
    let mut bytes = fs::read(&path).unwrap();
    while let Some(at) = bytes.windows(4).position(|name| name == b"x~~~") {
        bytes[at + 1] = 0xff;
    }
    fs::write(&path, bytes).unwrap();

    let model = Model::load(&c, &path)?;
    assert_eq!(model.inputs()?[0].name, "x\u{fffd}~~");
    assert_invalid(model.input_index("x"), "~~");
    assert_eq!(model.run(&[&Tensor::scalar(&c, 1)?])?[0].get::<i32>(&[])?, -1);
    Ok(())
}

#[test]
fn options_reach_the_compiler() -> Result<()> {
    let c = cpu();
    let s = Scope::new(&c)?;
    let y = s.input("x", DType::F32, &[4], &[]).exp().sin();
    let step_count = |options: ModelOptions| {
        let mut session = Session::new(&options.compile(&s, &[("y", y)])?)?;
        session.prepare(&[&TensorMut::zeros(&c, DType::F32, &[4])?])?;
        session.info().map(|info| info.step_count)
    };
    assert!(step_count(ModelOptions::new())? < step_count(ModelOptions::new().optimize(false))?);
    Ok(())
}

#[test]
fn threads_share_a_model_that_outlives_its_context_and_bytes() -> Result<()> {
    let c = cpu();
    let model = Model::from_bytes(&c, &fs::read(MODEL).unwrap())?;
    let image = Tensor::new(&c, &[1, 1, 28, 28], &[0.5f32; 784])?;
    drop(c);
    let results: Vec<_> = thread::scope(|pool| {
        [(); 4].map(|()| pool.spawn(|| model.run(&[&image]))).map(|thread| thread.join().unwrap())
    })
    .into_iter()
    .collect::<Result<_>>()?;
    assert_eq!(results[0][0].shape(), [1, 10]);
    for outputs in &results {
        assert!(outputs[0].equals(&results[0][0])?);
    }
    Ok(())
}
