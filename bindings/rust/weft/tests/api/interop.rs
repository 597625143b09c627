use weft::{Context, DType, Result, Tensor, TensorMut, TensorView};

use crate::{assert_invalid, cpu, opencl};

#[test]
fn dlpack_shares_memory_and_keeps_read_only_tensors_so() -> Result<()> {
    let (c, values) = (cpu(), [1, 2]);
    let view = TensorView::new(&c, &[2], &values)?;
    let mut shared = unsafe { TensorMut::from_dlpack(&c, view.to_dlpack()?) }?;
    assert_eq!((shared.map::<i32>()?.as_ptr(), shared.is_writable()), (values.as_ptr(), false));
    assert_invalid(shared.write(&[0, 0]), "read-only");
    assert_invalid(shared.map_mut::<i32>(), "read-only");

    let mut copy = unsafe { TensorMut::from_dlpack_legacy(&c, view.to_dlpack_legacy()?) }?;
    copy.set(&[0], 5)?;
    assert_eq!((copy.to_vec::<i32>()?, values), (vec![5, 2], [1, 2]));
    Ok(())
}

#[test]
fn a_second_context_uses_the_first_ones_queue_and_buffer() -> Result<()> {
    assert!(cpu().opencl_queue().is_err() && cpu().opencl_tune().is_err());
    let first = match opencl() {
        Some(context) => context,
        None => return Ok(()),
    };
    let x = Tensor::new(&first, &[3], &[1, 2, 3])?;
    let place = x.opencl_memory()?;
    assert_eq!(place.byte_strides, [4]);

    let second = unsafe { Context::builder().build_on_opencl_queue(first.opencl_queue()?) }?;
    let offset = place.offset_bytes + 4;
    let tail = unsafe { TensorMut::from_opencl(&second, DType::I32, &[2], place.memory, offset) }?;
    drop((x, first));
    assert_eq!(tail.to_vec::<i32>()?, [2, 3]);
    Ok(())
}
