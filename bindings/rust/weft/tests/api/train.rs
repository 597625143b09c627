use weft::{BatchNormOptions, DType, Distribution, ErrorKind, Initializer, Optimizer, Reduction};
use weft::{Result, Scope, Tensor, Value, Variables};

use crate::{assert_fails, assert_invalid, cpu, scratch};

/// Runs the recording once, and gives the scalars.
fn evaluate(values: &[Value]) -> Result<Vec<f32>> {
    let outputs: Vec<_> = ["a", "b", "c"].into_iter().zip(values.iter().copied()).collect();
    let results = values[0].scope().compile(&outputs)?.run(&[])?;
    results.iter().map(|result| result.get(&[])).collect()
}

#[test]
fn variables_are_set_frozen_saved_and_loaded() -> Result<()> {
    let c = cpu();
    let (set, path) = (Variables::new(&c, 0)?, scratch("variables.safetensors"));
    let trainable = || -> Result<Vec<String>> {
        Ok(set
            .list()?
            .into_iter()
            .filter(|entry| entry.trainable)
            .map(|entry| entry.name)
            .collect())
    };
    set.add("a", &Tensor::scalar(&c, 1.0f32)?, true)?;
    set.add("b", &Tensor::scalar(&c, 2.0f32)?, false)?;
    assert_eq!(trainable()?, ["a"]);
    set.set_trainable("b*", true)?;
    assert_eq!(trainable()?, ["a", "b"]);

    set.save(&path)?;
    set.clone().set("a", &Tensor::scalar(&c, 5.0f32)?)?;
    let changed = set.get("a")?;
    set.load(&path)?;
    assert_eq!((changed.get::<f32>(&[])?, set.get("a")?.get::<f32>(&[])?), (5.0, 1.0));
    assert_invalid(set.get("c"), "no variable");
    assert_fails(set.load(scratch("missing")), ErrorKind::Io, "missing");
    Ok(())
}

#[test]
fn steps_leave_a_mapped_value_alone() -> Result<()> {
    let c = cpu();
    let (s, set) = (Scope::new(&c)?, Variables::new(&c, 0)?);
    set.add("n", &Tensor::scalar(&c, 0)?, false)?;
    s.assign(&set, "n", s.variable(&set, "n") + 1)?;
    let step = s.compile(&[])?;
    step.run(&[])?;
    let value = set.get("n")?;
    let memory = value.map::<i32>()?;
    for _ in 0..4 {
        step.run(&[])?;
    }
    assert_eq!((memory[0], set.get("n")?.get::<i32>(&[])?), (1, 5));
    Ok(())
}

#[test]
fn gradients_stop_where_asked() -> Result<()> {
    let c = cpu();
    let (s, set) = (Scope::new(&c)?, Variables::new(&c, 0)?);
    let a = s.parameter(&set, "a", &[], Initializer::Constant(2.0));
    let b = s.parameter(&set, "b", &[], Initializer::Constant(3.0));
    assert_eq!(evaluate(&s.gradients(a * a * b.stop_gradient() + b, &[a, b]))?, [12.0, 1.0]);
    let failed = s.gradients(a, &[s.scalar(DType::F32, 0.0), a]);
    assert_invalid(failed[1].dtype(), "holds data");
    Ok(())
}

#[test]
fn optimiser_options_take_effect() -> Result<()> {
    let c = cpu();
    // Two steps at a rate of 1 on w * w / 4, from 4.
    let train = |optimizer: Optimizer| {
        let (s, set) = (Scope::new(&c)?, Variables::new(&c, 0)?);
        let w = s.parameter(&set, "w", &[], Initializer::Constant(4.0));
        s.minimize(&set, w * w / 4, 1, &optimizer)?;
        let step = s.compile(&[])?;
        step.run(&[])?;
        step.run(&[])?;
        set.get("w")?.get::<f32>(&[])
    };
    for (optimizer, expected) in [
        (Optimizer::sgd().momentum(0.25), 0.5),
        (Optimizer::sgd().momentum(0.0).weight_decay(0.25), 0.25),
        (Optimizer::sgd().momentum(0.0).clip_norm(0.5), 3.0),
        (Optimizer::adamw().beta1(0.0).beta2(0.0).epsilon(2.0), 3.5 - 1.75 / 3.75),
    ] {
        let w = train(optimizer)?;
        assert!((w - expected).abs() < 1e-5, "{w} for {expected}");
    }
    Ok(())
}

#[test]
fn random_values_have_their_distributions() -> Result<()> {
    let c = cpu();
    let (s, set) = (Scope::new(&c)?, Variables::new(&c, 7)?);
    let parameter = |name, initializer| s.parameter(&set, name, &[50, 250], initializer);
    let ones = parameter("ones", Initializer::Constant(1.0));
    for (x, mean_square) in [
        (parameter("uniform", Initializer::Uniform(3.0)), 3.0),
        (parameter("normal", Initializer::Normal(3.0)), 9.0),
        (parameter("he", Initializer::He(1.0)), 2.0 / 50.0),
        (parameter("glorot", Initializer::Glorot(1.0)), 2.0 / 300.0),
        (ones.random_like(&set, Distribution::Uniform), 1.0 / 3.0),
        (ones.random_like(&set, Distribution::Normal), 1.0),
        (ones.dropout(&set, 0.5), 2.0),
    ] {
        let measured = evaluate(&[(x * x).reduce_all(Reduction::Mean)])?[0];
        assert!((measured / mean_square - 1.0).abs() < 0.05, "{measured} for {mean_square}");
    }
    Ok(())
}

#[test]
fn a_batch_norm_layer_records_statistics() -> Result<()> {
    let c = cpu();
    let (s, set) = (Scope::new(&c)?, Variables::new(&c, 0)?);
    let options = BatchNormOptions::new().training(true).axis(0).momentum(0.5).epsilon(3.0);
    let y = s.constant(&[1, 2], &[3.0f32, 5.0]).batch_norm_layer(&set, "norm", &options);
    assert_eq!(evaluate(&[y.reduce_all(Reduction::Max)])?, [0.5]);
    assert_eq!(set.get("norm.mean")?.to_vec::<f32>()?, [2.0]);
    Ok(())
}
