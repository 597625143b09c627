//! Draws a pair of trousers, and asks a network what it sees.
//!
//!     cargo run --example classify ../../examples/fashion_mnist/model.onnx

use weft::{Context, Model, Tensor};

const NAMES: [&str; 10] = [
    "T-shirt",
    "trousers",
    "pullover",
    "dress",
    "coat",
    "sandal",
    "shirt",
    "sneaker",
    "bag",
    "ankle boot",
];

fn classify(path: &str) -> weft::Result<&'static str> {
    let is_cloth = |y, x| (9..19).contains(&x) && (y <= 8 || !(13..15).contains(&x));
    let pixel = |i: usize| if is_cloth(i / 28, i % 28) { 0.8 } else { 0.0 };
    let pixels: Vec<f32> = (0..28 * 28).map(pixel).collect();

    let context = Context::new()?;
    let model = Model::load(&context, path)?;
    let image = Tensor::new(&context, &[1, 1, 28, 28], &pixels)?;
    let scores: Vec<f32> = model.run(&[&image])?[0].to_vec()?;
    let best = NAMES.iter().zip(scores).max_by(|a, b| a.1.total_cmp(&b.1));
    Ok(best.map_or("nothing", |(name, _)| name))
}

fn main() -> weft::Result<()> {
    let path = std::env::args().nth(1).unwrap_or_else(|| "model.onnx".to_owned());
    println!("{}", classify(&path)?);
    Ok(())
}

#[test]
fn sees_trousers() {
    assert_eq!(classify("../../../examples/fashion_mnist/model.onnx"), Ok("trousers"));
}
