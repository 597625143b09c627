//! Programs that would reach undefined behaviour, and must not compile. rustdoc checks the error
//! codes only on nightly, or with `RUSTC_BOOTSTRAP=1` as `meson test` sets it.

macro_rules! refused {
    ($($name:ident, $code:literal: $program:literal;)*) => {$(
        #[doc = concat!(
            "```compile_fail,", $code, "\n",
            "use weft::*;\n",
            "fn send<T: Send>() {}\n",
            "fn sync<T: Sync>() {}\n",
            "fn misuse(c: &Context, x: &Tensor, session: &mut Session) -> Result<()> {\n",
            "let (mut s, mut data) = (Scope::new(c)?, vec![0u8; 1]);\n",
            "let mut t = TensorMut::new(c, &[1], &data)?;\n",
            $program, "\n",
            "Ok(()) }\n",
            "```",
        )]
        mod $name {}
    )*};
}

refused! {
    write_to_a_shared_tensor, "E0596": "let mut y = x.clone(); y.write(&data)?;";
    run_into_a_shared_tensor, "E0596": "session.run_into(&[], &mut [&mut x.clone()])?;";
    write_to_a_view, "E0596": "TensorView::new(c, &[1], &data)?.set(&[0], 1u8)?;";
    clone_a_writable_tensor, "E0599": "t.clone();";
    write_after_sharing, "E0382": "let shared = Tensor::from(t); t.write(&data)?;";
    write_to_a_sample_of_a_batch, "E0308": "Batch::new(c, &[t], \"HWC\")?;";
    write_while_mapped, "E0502": "let m = t.map::<u8>()?; t.write(&data)?; m[0];";
    read_while_mapped_to_write, "E0502": "let m = t.map_mut::<u8>()?; t.to_vec::<u8>()?; m[0];";
    write_while_a_thread_reads, "E0502":
        "std::thread::scope(|p| { p.spawn(|| t.len()); t.set(&[0], 1u8) })?;";
    write_under_a_value, "E0502": "let v = s.value(&t); t.write(&data)?; v.to_tensor()?;";
    input_as_output, "E0502": "session.run_into(&[&t], &mut [&mut t])?;";
    mapping_outlives_tensor, "E0505": "let m = t.map::<u8>()?; drop(t); m[0];";
    slice_outlives_mapping, "E0505": "let m = t.map::<u8>()?; let p = &m[..]; drop(m); p[0];";
    shape_outlives_tensor, "E0505": "let shape = t.shape(); drop(t); shape[0];";
    view_outlives_slice, "E0505": "let v = TensorView::new(c, &[1], &data)?; drop(data); v.len();";
    use_a_slice_that_is_lent, "E0502":
        "let w = TensorMut::wrap(c, &[1], &mut data)?; data[0]; w.len();";
    share_a_borrowed_tensor, "E0597": "Tensor::from(TensorMut::wrap(c, &[1], &mut data)?);";
    own_a_borrowed_slice, "E0597": "Tensor::wrap(c, &[1], &data[..])?;";
    own_what_stays_on_its_thread, "E0277":
        "Tensor::wrap(c, &[1], std::rc::Rc::<[u8]>::from(data))?;";
    map_bools, "E0277": "x.map::<bool>()?;";
    lend_bools_to_write, "E0277": "TensorMut::wrap(c, &[1], &mut [true])?;";
    invent_an_element, "E0277":
        "#[derive(Clone, Copy, Default)] struct E; impl Element for E { const DTYPE: DType = DType::U8; }";
    reset_under_a_value, "E0502": "let v = s.value(x).abs(); s.reset(); v.to_tensor()?;";
    value_outlives_scope, "E0505": "let v = s.value(x).abs(); drop(s); v.to_tensor()?;";
    share_a_scope, "E0277": "sync::<Scope>();";
    send_a_value, "E0277": "send::<Value>();";
    share_a_session, "E0277": "sync::<Session>();";
    callback_that_borrows, "E0373": "Context::builder().log(|_| drop(data.len())).build()?;";
    callback_that_is_not_thread_safe, "E0277":
        "let n = std::cell::Cell::new(0); Context::builder().log(move |_| n.set(1)).build()?;";
    task_outlives_its_call, "E0521":
        "Context::builder().parallel_for(|t| drop(std::thread::spawn(move || t.run_one())));";
}
