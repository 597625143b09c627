//! Teaches the Fashion-MNIST network three new classes of cloth, and saves it with a dynamic batch.
//!
//!     cargo run --example fine_tune ../../examples/fashion_mnist/model.onnx cloth.onnx

use std::path::Path;

use weft::{Context, DType, Initializer, Model, ModelOptions, Optimizer, Result, Scope};
use weft::{Tensor, Value, Variables};

const BATCH: i64 = 24;
const STEPS: i32 = 40;

/// Images of horizontal stripes, vertical stripes and checks, with their classes. `first` numbers
/// the first image, and decides the widths and positions of the stripes.
fn cloth(context: &Context, first: i32, count: i64) -> Result<(Tensor, Tensor)> {
    let numbers = first..first + count as i32;
    let pixel = |number: i32, y: i32, x: i32| {
        let stripe = |position: i32| (position + number / 3) / (2 + number / 7 % 4) % 2;
        [stripe(y), stripe(x), stripe(y) ^ stripe(x)][number as usize % 3] as f32
    };
    let image = |number| (0..28 * 28).map(move |i| pixel(number, i / 28, i % 28));
    let pixels: Vec<f32> = numbers.clone().flat_map(image).collect();
    let classes: Vec<i64> = numbers.map(|number| i64::from(number % 3)).collect();
    Ok((
        Tensor::wrap(context, &[count, 1, 28, 28], pixels)?,
        Tensor::wrap(context, &[count], classes)?,
    ))
}

/// The imported layers, with a new head on their 96 features.
fn network<'s>(s: &'s Scope, body: &Model, variables: &Variables) -> Value<'s> {
    let images = s.input("images", DType::F32, &[BATCH, 1, 28, 28], &["batch"]);
    let features = s.apply_variables(body, variables, &[images])[0];
    let weights = s.parameter(variables, "head", &[96, 3], Initializer::Glorot(0.1));
    features.matmul(weights) + s.parameter(variables, "head.bias", &[3], Initializer::Constant(0.0))
}

fn fine_tune(context: &Context, source: &Path, target: &Path) -> Result<()> {
    let body = ModelOptions::new().outputs(["Relu_12"]).load(context, source)?;
    let variables = Variables::new(context, 1)?;
    variables.add_weights(&body, "dense1")?; // the convolutions stay as they are

    let mut s = Scope::new(context)?;
    let scores = network(&s, &body, &variables);
    let loss = scores.cross_entropy(s.input("classes", DType::I64, &[BATCH], &["batch"]));
    s.minimize(&variables, loss, 0.003, &Optimizer::adamw())?;
    let step = s.compile(&[("loss", loss)])?;
    for number in 0..STEPS {
        let (images, classes) = cloth(context, number * BATCH as i32, BATCH)?;
        let loss: f32 = step.run(&[&images, &classes])?[0].get(&[])?;
        println!("step {number}: loss {loss:.3}");
    }

    s.reset();
    s.compile(&[("scores", network(&s, &body, &variables))])?.save(target)
}

/// The share of `count` further images that a model gets right.
fn accuracy(context: &Context, model: &Model, count: i64) -> Result<f32> {
    let (images, classes) = cloth(context, STEPS * BATCH as i32, count)?;
    let s = Scope::new(context)?;
    let is_right = s.apply(model, &[s.value(&images)])[0].arg_max(-1, false).equal(&classes);
    is_right.cast(DType::F32).reduce_all(weft::Reduction::Mean).to_tensor()?.get(&[])
}

/// Fails before the training, rather than after it, where no file can be made.
fn check_output(target: &Path) -> std::io::Result<()> {
    if target.exists() && !target.is_file() {
        return Err(std::io::ErrorKind::InvalidInput.into());
    }
    let trial = target.with_file_name(format!(".trial-{}", std::process::id()));
    std::fs::write(&trial, "")?;
    std::fs::remove_file(trial)
}

fn main() -> std::result::Result<(), Box<dyn std::error::Error>> {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    let [source, target] =
        <[_; 2]>::try_from(paths).map_err(|_| "usage: fine_tune IN.onnx OUT.onnx")?;
    check_output(target.as_ref()).map_err(|error| format!("cannot write {target:?}: {error}"))?;
    let context = Context::new()?;
    fine_tune(&context, source.as_ref(), target.as_ref())?;
    let share = accuracy(&context, &Model::load(&context, target)?, 100)?;
    println!("the saved model gets {:.0}% right", 100.0 * share);
    Ok(())
}

#[test]
fn the_saved_model_has_learned_and_takes_any_batch() -> Result<()> {
    assert!(check_output("no such folder/cloth.onnx".as_ref()).is_err());
    let context = Context::new()?;
    let target = std::env::temp_dir().join(format!("weft-cloth-{}.onnx", std::process::id()));
    fine_tune(&context, "../../../examples/fashion_mnist/model.onnx".as_ref(), &target)?;
    let model = Model::load(&context, &target)?;
    std::fs::remove_file(target).unwrap();

    let batch = model.inputs()?.remove(0).dims.unwrap().remove(0);
    assert_eq!((batch.name.as_deref(), batch.extent), (Some("batch"), None));
    for count in [1, 7, 100] {
        assert!(accuracy(&context, &model, count)? >= 0.95, "a batch of {count}");
    }
    Ok(())
}
