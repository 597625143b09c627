use weft::{Batch, Context, Interpolation, PadMode, ResizeOptions, Result, Tensor};

use crate::{assert_invalid, cpu, opencl};

/// A row of two pixels, and a column of three.
fn ragged(c: &Context) -> Result<Batch> {
    let row = Tensor::new(c, &[1, 2, 1], &[1u8, 2])?;
    Batch::new(c, &[row, Tensor::wrap(c, &[3, 1, 1], vec![3u8, 4, 5])?], "HWC")
}

fn values(batch: Batch) -> Vec<Vec<u8>> {
    batch.iter().map(|sample| sample.to_vec().unwrap()).collect()
}

fn flips(c: &Context) -> Result<()> {
    let batch = ragged(c)?;
    assert_eq!(values(batch.flip(&[true], &[], &[])?), [&[2, 1][..], &[3, 4, 5]]);
    assert_eq!(values(batch.flip(&[], &[false, true], &[])?), [&[1, 2][..], &[5, 4, 3]]);
    Ok(())
}

#[test]
fn flips_on_the_cpu() -> Result<()> {
    flips(&cpu())
}

#[test]
fn flips_on_opencl() -> Result<()> {
    opencl().as_ref().map_or(Ok(()), flips)
}

#[test]
fn takes_one_entry_for_all_samples_or_one_for_each() -> Result<()> {
    let c = cpu();
    let batch = ragged(&c)?;
    assert_eq!(format!("{batch:?}"), "HWC [u8[1,2,1], u8[3,1,1]]");
    assert!(batch.len() == 2 && batch.get(2).is_none());
    assert_eq!(values(batch.crop(&[[0..1, 1..2], [1..3, 0..1]])?), [&[2][..], &[4, 5]]);
    assert_eq!(
        values(batch.pad(&[[[1, 0], [0, 0]]], PadMode::Edge)?),
        [[1, 2, 1, 2], [3, 3, 4, 5]]
    );
    let nine = Tensor::scalar(&c, 9u8)?;
    assert_eq!(values(batch.pad_with(&[[[0, 1], [0, 0]]], &nine)?), [[1, 2, 9, 9], [3, 4, 5, 9]]);

    let nearest = ResizeOptions::new().interpolation(Interpolation::Nearest);
    let normal =
        batch.resize(&[vec![1, 2]], &nearest)?.normalize(&[[1.0], [2.0]], &[[2.0], [1.0]])?;
    assert_eq!(normal.stack("CHW")?.to_string(), "f32[2,1,1,2] {{{{0, 0.5}}}, {{{2, 2}}}}");
    Ok(())
}

#[test]
fn entries_must_be_as_wide_as_c_assumes() -> Result<()> {
    let c = cpu();
    let volumes = Batch::new(&c, &[Tensor::new(&c, &[2, 1, 1, 2], &[1u8, 2, 3, 4])?], "DHWC")?;
    assert_eq!(values(volumes.flip(&[], &[], &[true])?), [[3, 4, 1, 2]]);
    assert_eq!(values(volumes.crop(&[[1..2, 0..1, 0..1]])?), [[3, 4]]);

    let text = "has 2 entries, but needs 3";
    assert_invalid(volumes.crop(&[[0..1, 0..1]]), text);
    assert_invalid(volumes.pad(&[[[0, 0]; 2]], PadMode::Zero), text);
    assert_invalid(volumes.resize(&[[1, 1]], &ResizeOptions::new()), text);
    assert_invalid(volumes.normalize(&[&[0.0; 2][..]], &[&[1.0]]), "has 1 entries, but needs 2");
    assert_invalid(volumes.normalize(&[[0.0]], &[]), "has 0 entries, but needs 1");
    assert_invalid(volumes.flip(&[true; 2], &[], &[]), "horizontal");
    Ok(())
}
