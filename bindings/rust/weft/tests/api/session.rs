use std::thread;
use std::time::Duration;

use weft::{Context, DType, DescribeFormat, ErrorKind, Model, Result, Scope, Session};
use weft::{Tensor, TensorMut};

use crate::{assert_fails, assert_invalid, cpu, MODEL};

/// (state, x) to (state + x, -state), with the state tied and at 100.
fn counter(c: &Context) -> Result<Session> {
    let s = Scope::new(c)?;
    let [state, x] = ["state", "x"].map(|name| s.input(name, DType::I32, &[], &[]));
    let mut session = Session::new(&s.compile(&[("next", state + x), ("before", -state)])?)?;
    session.tie(0, 0, &Tensor::scalar(c, 100)?)?;
    Ok(session)
}

#[test]
fn tied_places_are_left_out() -> Result<()> {
    let c = cpu();
    let (mut session, x) = (counter(&c)?, Tensor::scalar(&c, 1)?);
    let first = session.run(&[&x])?;

    // One output owns its memory and one borrows it.
    let (mut next, mut memory) = (TensorMut::zeros(&c, DType::I32, &[])?, [0]);
    let mut before = TensorMut::wrap(&c, &[], &mut memory)?;
    session.run_into(&[&x], &mut [&mut before])?;
    assert_eq!(before.get::<i32>(&[])?, -101);
    session.run_into(&[&x], &mut [&mut next, &mut before])?;
    assert_eq!((next.get::<i32>(&[])?, memory), (103, [-102]));
    assert_eq!((first[0].get::<i32>(&[])?, first[1].get::<i32>(&[])?), (101, -100));

    session.reset_state()?;
    assert!(session.run(&[&x])?[0].equals(&first[0])?);
    let selected = session.run_selected(&[&x], &[1])?;
    assert_eq!((selected.len(), selected[0].get::<i32>(&[])?), (1, -101));
    assert_invalid(session.run_selected(&[&x], &[2]), "index 2 is out of range");
    Ok(())
}

#[test]
fn wrong_counts_and_ties_change_nothing() -> Result<()> {
    let c = cpu();
    let (mut session, x) = (counter(&c)?, Tensor::scalar(&c, 1)?);
    assert_invalid(session.info(), "not been prepared");
    assert_invalid(session.tie(2, 1, &x), "tie");
    assert_invalid(session.tie(0, 1, &x), "tied already");
    assert_invalid(session.prepare(&[]), "inputs has 0 entries, but needs 1");
    assert_invalid(session.run(&[&x, &x]), "inputs has 2 entries, but needs 1");
    assert_invalid(session.run_into(&[&x], &mut []), "outputs has 0 entries, but needs 1");
    assert_eq!(session.run(&[&x])?[0].get::<i32>(&[])?, 101);
    Ok(())
}

#[test]
fn another_thread_cancels_it() -> Result<()> {
    let c = cpu();
    let (mut session, x) = (counter(&c)?, Tensor::scalar(&c, 0)?);
    let canceller = session.canceller();
    let outcome = thread::scope(|pool| {
        pool.spawn(|| canceller.cancel());
        std::iter::repeat_with(|| session.run(&[&x])).find(Result::is_err).unwrap()
    });
    assert_fails(outcome, ErrorKind::Cancelled, "cancel");
    canceller.reset();
    session.run(&[&x])?;
    drop(session);
    canceller.cancel();
    Ok(())
}

#[test]
fn describes_what_it_compiled() -> Result<()> {
    let c = cpu();
    let mut session = Session::new(&Model::load(&c, MODEL)?)?;
    let images = TensorMut::zeros(&c, DType::F32, &[3, 1, 28, 28])?;
    session.set_profiling(true);
    session.run(&[&images])?;
    assert_eq!(session.outputs()?[0].shape(), Some(vec![3, 10]));

    let (info, steps) = (session.info()?, session.steps()?);
    assert!(!info.allocates && info.arena_bytes > 0 && info.weight_bytes > 300_000);
    let conv = steps.iter().find(|step| step.label.contains("Conv")).unwrap();
    assert!(
        conv.kernel.contains("conv") && conv.description.contains("f32") && conv.device == "cpu"
    );
    assert!(conv.flops > 0.0 && conv.bytes > 0 && conv.duration > Duration::ZERO);
    assert!(steps[steps.len() - 1].start > conv.start);
    assert!(session.describe(DescribeFormat::Text)?.contains(&conv.kernel));
    assert!(session.describe(DescribeFormat::Dot)?.starts_with("digraph"));
    Ok(())
}
