use weft::{Context, DType, Model, ModelOptions, Reduction, Result, Role, Scope, Session};
use weft::{Tensor, TensorMut};

use crate::{assert_invalid, cpu, scratch};

/// Its logit for a token is that token, plus its position, plus the sum of the cached tokens.
fn decoder(c: &Context) -> Result<Model> {
    let s = Scope::new(c)?;
    let [ids, positions] =
        ["input_ids", "position_ids"].map(|name| s.input(name, DType::I64, &[1, 2], &["", "new"]));
    let past = s.input("past_key_values.0.key", DType::F32, &[1, 1, 3, 1], &["", "", "past", ""]);
    let sums = (ids + positions).cast(DType::F32) + past.reduce_all(Reduction::Sum);
    let present = s.concat(&[past, ids.cast(DType::F32).reshape(&[1, 1, -1, 1])], 2);
    s.compile(&[("logits", sums.reshape(&[1, -1, 1])), ("present.0.key", present)])
}

fn tied(model: &Model) -> Result<Session> {
    let mut session = Session::new(model)?;
    session.tie_cache()?;
    Ok(session)
}

fn row(c: &Context, values: &[i64]) -> Result<Tensor> {
    Tensor::new(c, &[1, values.len() as i64], values)
}

fn feed(c: &Context, session: &mut Session, tokens: &[i64]) -> Result<Vec<f32>> {
    let tokens = row(c, tokens)?;
    session.run_selected(&[&tokens], &[0])?[0].to_vec()
}

#[test]
fn it_takes_only_tokens() -> Result<()> {
    let c = cpu();
    let model = decoder(&c)?;
    let roles: Vec<_> = model.inputs()?.iter().map(|input| input.role).collect();
    assert_eq!(roles, [Role::Tokens, Role::Supplied, Role::Cache]);
    let mut session = tied(&model)?;
    assert_eq!(feed(&c, &mut session, &[10, 20])?, [10.0, 21.0]);

    let (token, mut logits) = (row(&c, &[100])?, TensorMut::zeros(&c, DType::F32, &[1, 1, 1])?);
    session.reserve(&[&token], 8)?;
    session.run_into(&[&token], &mut [&mut logits])?;
    assert_eq!((logits.to_vec::<f32>()?, session.cache_length()?), (vec![132.0], 3));

    assert_invalid(session.set_supplied(0, true), "input 0");
    session.set_supplied(1, false)?;
    session.run_into(&[&token, &token], &mut [&mut logits])?;
    assert_eq!(logits.to_vec::<f32>()?, [330.0]);
    Ok(())
}

#[test]
fn its_cache_is_copied_and_cut() -> Result<()> {
    let c = cpu();
    let model = decoder(&c)?;
    let (mut first, mut second) = (tied(&model)?, tied(&model)?);
    feed(&c, &mut first, &[10, 20])?;
    second.copy_state_from(&first)?;
    first.truncate_cache(1)?;
    assert_invalid(first.truncate_cache(5), "5");
    assert_eq!(feed(&c, &mut first, &[100])?, [111.0]);
    assert_eq!(feed(&c, &mut second, &[100])?, [132.0]);
    Ok(())
}

#[test]
fn options_change_its_outputs() -> Result<()> {
    let (c, path) = (cpu(), scratch("decoder.onnx"));
    decoder(&c)?.save(&path)?;
    let options = ModelOptions::new().last_logits_only(true).precision(weft::Precision::Exact);
    let model = options.load(&c, &path)?;
    assert_eq!(feed(&c, &mut tied(&model)?, &[10, 20])?, [21.0]);
    let model = ModelOptions::new().half_cache(true).load(&c, &path)?;
    assert_eq!(model.outputs()?[1].dtype, Some(DType::F16));
    Ok(())
}
