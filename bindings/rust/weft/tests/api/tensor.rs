use std::fmt::Debug;
use std::mem;
use std::sync::Arc;

use weft::{Bf16, Context, DType, Element, ErrorKind, Result, Scope, F16};
use weft::{Tensor, TensorMut, TensorView};

use crate::{assert_fails, assert_invalid, cpu, opencl};

#[test]
fn every_element_type_has_its_dtype_and_comes_back() -> Result<()> {
    fn check<T: Element + Debug + PartialEq>(value: T, text: &str) -> Result<()> {
        let mut x = TensorMut::zeros(&cpu(), T::DTYPE, &[2])?;
        x.set(&[1], value)?;
        assert_eq!(x.to_string(), text);
        assert_eq!(x.to_vec::<T>()?, [T::default(), value]);
        assert_eq!((x.get::<T>(&[1])?, x.dtype()), (value, T::DTYPE));
        assert_eq!(T::DTYPE.size(), mem::size_of::<T>());
        Ok(())
    }
    check(1.5f32, "f32[2] {0, 1.5}")?;
    check(1.5f64, "f64[2] {0, 1.5}")?;
    check(F16(0x3e00), "f16[2] {0, 1.5}")?;
    check(Bf16(0x3fc0), "bf16[2] {0, 1.5}")?;
    check(-1i8, "i8[2] {0, -1}")?;
    check(-1i16, "i16[2] {0, -1}")?;
    check(-1i32, "i32[2] {0, -1}")?;
    check(-1i64, "i64[2] {0, -1}")?;
    check(u8::MAX, "u8[2] {0, 255}")?;
    check(u16::MAX, "u16[2] {0, 65535}")?;
    check(u32::MAX, "u32[2] {0, 4294967295}")?;
    check(u64::MAX, "u64[2] {0, 18446744073709551615}")?;
    check(true, "bool[2] {false, true}")
}

#[test]
fn another_type_of_the_same_size_is_refused() -> Result<()> {
    let mut x = TensorMut::new(&cpu(), &[1], &[1.0f32])?;
    let text = "the values are i32, but the tensor is f32[1]";
    assert_invalid(x.to_vec::<i32>(), text);
    assert_invalid(x.read(&mut [0]), text);
    assert_invalid(x.write(&[0]), text);
    assert_invalid(x.map::<i32>(), text);
    assert_invalid(x.map_mut::<i32>(), text);
    assert_invalid(x.get::<i32>(&[0]), "i32");
    assert_invalid(x.set(&[0], 0), "i32");
    Ok(())
}

#[test]
fn slices_of_the_wrong_length_are_refused() -> Result<()> {
    let c = cpu();
    for len in [0, 3, 5] {
        let mut values = vec![0u8; len];
        assert_invalid(Tensor::new(&c, &[4], &values), "4 values");
        assert_invalid(TensorMut::from_bytes(&c, DType::I8, &[4], &values), "4 values");
        assert_invalid(TensorMut::zeros(&c, DType::U8, &[4])?.read(&mut values), "4 values");
        assert_invalid(TensorMut::zeros(&c, DType::U8, &[4])?.write(&values), "4 values");
        assert_invalid(TensorView::new(&c, &[4], &values), "does not fit");
        assert_invalid(TensorMut::wrap(&c, &[4], &mut values), "does not fit");
    }
    assert_invalid(TensorMut::with_layout(&c, &[1, 1], &[0], &[0]), "has 1 entries, but needs 2");
    assert_invalid(TensorView::strided(&c, &[1, 1], &[1], &[0]), "has 1 entries, but needs 2");
    assert_invalid(TensorView::strided(&c, &[2], &[2], &[0, 0]), "needs 12 bytes");
    assert_invalid(TensorView::strided(&c, &[2], &[-1], &[0, 0]), "non-negative");
    assert_invalid(TensorView::strided(&c, &[2], &[1 << 62], &[0, 0]), "too large");
    assert_invalid(TensorMut::wrap_strided(&c, &[2], &[0], &mut [0]), "share memory");
    assert_invalid(TensorView::new(&c, &[-1, -1], &[0]), "-1");
    assert_invalid(Tensor::new(&c, &[1], &[0])?.get::<i32>(&[0, 0]), "out of range");
    assert_fails(Tensor::new(&c, &[1; 9], &[0]), ErrorKind::Limit, "rank");
    Ok(())
}

#[test]
fn a_view_larger_than_memory_gives_errors() -> Result<()> {
    let x = TensorView::strided(&cpu(), &[1 << 56], &[0], &[1u8])?;
    assert_fails(x.to_vec::<u8>(), ErrorKind::OutOfMemory, "cannot allocate");
    assert!(x.to_string().contains("memory limit"));
    assert_eq!(*x.map_strided::<u8>()?, [1]);
    Ok(())
}

#[test]
fn bytes_other_than_0_and_1_never_become_bools() -> Result<()> {
    let c = cpu();
    let as_bytes = |values: &[bool]| unsafe { values.align_to::<u8>().1.to_vec() };
    assert_eq!(TensorMut::from_bytes(&c, DType::Bool, &[2], &[0, 7])?.to_bytes()?, [0, 1]);

    // As another library might leave it.
    let x = TensorMut::zeros(&c, DType::Bool, &[2])?;
    assert!(
        unsafe { weft::sys::weft_tensor_write(x.as_raw(), [0u8, 7].as_ptr().cast(), 2) }.is_null()
    );
    assert_eq!(x.to_bytes()?, [0, 7]);
    assert_eq!(as_bytes(&x.to_vec()?), [0, 1]);
    assert_eq!(as_bytes(&[x.get(&[1])?]), [1]);
    Ok(())
}

#[test]
fn parses_an_onnx_tensor_whose_name_is_not_utf8() -> Result<()> {
    let proto = b"\x08\x02\x10\x02\x42\x02a\xff\x4a\x02\x05\x06";
    let (x, name) = Tensor::parse_onnx(&cpu(), proto)?;
    assert_eq!((x.to_string().as_str(), name.as_str()), ("u8[2] {5, 6}", "a\u{fffd}"));
    assert_eq!(
        Tensor::parse_onnx(&cpu(), &proto[..11]).unwrap_err().kind(),
        ErrorKind::InvalidModel
    );
    Ok(())
}

#[test]
fn a_layout_changes_memory_but_not_values() -> Result<()> {
    let c = cpu();
    let plain = Tensor::new(&c, &[2, 3], &[1, 2, 3, 4, 5, 6])?;
    let mut x = TensorMut::with_layout(&c, &[2, 3], &[0, 1], &[1, 2, 3, 4, 5, 6])?;
    assert!(x.equals(&plain)? && x.content_hash()? == plain.content_hash()?);
    assert_eq!((x.layout()?, x.len()), (vec![0, 1], 6));
    assert_eq!(format!("{x:#}"), "i32[2,3]{0,1} {{1, 2, 3}, {4, 5, 6}}");
    assert_invalid(x.map::<i32>(), "needs map_strided");
    assert_invalid(x.map_mut::<i32>(), "needs map_strided");

    let mut memory = x.map_strided_mut::<i32>()?;
    assert_eq!((&*memory, memory.strides()), (&[1, 4, 2, 5, 3, 6][..], &[1, 2][..]));
    memory[1] = 0;
    memory.unmap()?;
    assert_eq!(x.get::<i32>(&[1, 0])?, 0);
    assert!(!x.equals(&plain)? && x.content_hash()? != plain.content_hash()?);
    Ok(())
}

#[test]
fn wrapping_copies_nothing() -> Result<()> {
    let c = cpu();
    let mut values = vec![0; 3];
    let address = values.as_ptr();
    TensorMut::wrap_strided(&c, &[2], &[2], &mut values)?.write(&[1, 2])?;
    assert_eq!(values, [1, 0, 2]);
    assert_eq!(TensorView::new(&c, &[3], &values)?.map::<i32>()?.as_ptr(), address);
    assert_eq!(Tensor::wrap(&c, &[3], values)?.map::<i32>()?.as_ptr(), address);
    // An array's values move with it.
    assert_eq!(Tensor::wrap(&c, &[2], [7, 8])?.to_vec::<i32>()?, [7, 8]);
    Ok(())
}

#[test]
fn an_owner_is_dropped_once_with_the_last_use_or_on_failure() -> Result<()> {
    let (c, owner) = (cpu(), Arc::<[u8]>::from(vec![1, 2]));
    assert!(Tensor::wrap(&c, &[3], owner.clone()).is_err());
    assert!(Tensor::wrap(&c, &[2, 1, 1, 1, 1, 1, 1, 1, 1], owner.clone()).is_err());
    assert_eq!(Arc::strong_count(&owner), 1);

    let x = Tensor::wrap(&c, &[2, 1, 1], owner.clone())?;
    let batch = weft::Batch::new(&c, &[x.clone(), x], "HWC")?;
    let sample = batch.get(1).unwrap();
    drop((batch, c));
    assert_eq!((Arc::strong_count(&owner), sample.to_vec::<u8>()?), (2, vec![1, 2]));
    std::thread::spawn(|| drop(sample)).join().unwrap();
    assert_eq!(Arc::strong_count(&owner), 1);
    Ok(())
}

#[test]
fn a_panic_in_an_owners_drop_does_not_reach_c() -> Result<()> {
    struct Owner(Arc<[u8]>);
    impl AsRef<[u8]> for Owner {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    impl Drop for Owner {
        fn drop(&mut self) {
            panic!("as the test intends");
        }
    }
    let values = Arc::<[u8]>::from(vec![1]);
    drop(Tensor::wrap(&cpu(), &[1], Owner(values.clone()))?);
    assert_eq!(Arc::strong_count(&values), 1);
    Ok(())
}

fn maps(c: &Context) -> Result<()> {
    let mut x = TensorMut::new(c, &[2], &[1.0f32, 2.0])?;
    x.map_mut::<f32>()?[0] = 3.0;
    assert_eq!(*x.map::<f32>()?, [3.0, 2.0]);
    mem::forget(x.map_mut::<f32>()?);
    x.write(&[5.0f32, 6.0])?;
    assert_eq!(*x.map::<f32>()?, [5.0, 6.0]);

    assert_eq!(*Tensor::scalar(c, 4)?.map::<i32>()?, [4]);
    assert!(TensorMut::zeros(c, DType::I64, &[3, 0])?.map_mut::<i64>()?.is_empty());
    assert!(TensorView::new::<u16>(c, &[0], &[])?.map::<u16>()?.is_empty());
    Ok(())
}

/// The ops that have nothing to do are the ones that could hand their operand's memory back.
fn results_are_independent(c: &Context) -> Result<()> {
    let s = Scope::new(c)?;
    let identity = s.compile(&[("y", s.input("x", DType::F32, &[2], &[]))])?;
    let mut values = [1.0f32, 2.0];
    let mut created = TensorMut::new(c, &[2], &values)?;
    let (mut results, mut models) = (Vec::new(), Vec::new());
    for x in [&*created, &*TensorView::new(c, &[2], &values)?] {
        let v = s.value(x);
        let same = [v, v.reshape(&[2]), v.cast(DType::F32), v.slice(0, ..), s.concat(&[v], 0)];
        for value in same.into_iter().chain(s.apply(&identity, &[v])) {
            results.push(value.to_tensor()?);
        }
        results.extend(identity.run(&[x])?);
        models.push(s.compile(&[("y", v)])?);
    }
    values.fill(0.0);
    created.write(&values)?;
    for model in models {
        results.extend(model.run(&[&created])?);
    }
    for result in results {
        assert_eq!(result.to_vec::<f32>()?, [1.0, 2.0]);
    }
    Ok(())
}

#[test]
fn maps_on_the_cpu() -> Result<()> {
    maps(&cpu())
}

#[test]
fn maps_on_opencl() -> Result<()> {
    opencl().as_ref().map_or(Ok(()), maps)
}

#[test]
fn results_do_not_change_with_their_operands_on_the_cpu() -> Result<()> {
    results_are_independent(&cpu())
}

#[test]
fn results_do_not_change_with_their_operands_on_opencl() -> Result<()> {
    opencl().as_ref().map_or(Ok(()), results_are_independent)
}
