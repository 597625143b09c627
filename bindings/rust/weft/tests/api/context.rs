use std::alloc::{GlobalAlloc, Layout, System};
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::{panic, ptr, thread};

use weft::{Context, DType, ErrorKind, Result, Scope, Simd, Tasks, Tensor, TensorMut};

use crate::{assert_fails, assert_invalid, cpu};

/// Compiles and runs a model that is large enough to be split among threads.
fn work(c: &Context) -> Result<()> {
    const COUNT: i32 = 1 << 19;
    let s = Scope::new(c)?;
    let model = s.compile(&[("y", s.input("x", DType::I32, &[COUNT.into()], &[]) + 1)])?;
    let x = Tensor::wrap(c, &[COUNT.into()], (0..COUNT).collect::<Vec<_>>())?;
    assert!(model.run(&[&x])?[0].map::<i32>()?.iter().copied().eq(1..COUNT + 1));
    Ok(())
}

#[test]
fn describes_the_library_and_its_devices() -> Result<()> {
    let (devices, features) = (weft::devices()?, weft::features());
    assert_eq!(weft::version(), env!("CARGO_PKG_VERSION"));
    assert!(devices[0].id == "cpu" && devices[0].compute_units > 0 && devices[0].memory_bytes > 0);
    assert!(features.onnx && features.training && (features.opencl || devices.len() == 1));
    Ok(())
}

#[test]
fn options_take_effect() -> Result<()> {
    let c =
        Context::builder().threads(3).max_simd(Simd::Fallback).memory_limit_bytes(999).build()?;
    drop(TensorMut::zeros(&c, DType::U8, &[900])?);
    assert_fails(TensorMut::zeros(&c, DType::U8, &[1000]), ErrorKind::OutOfMemory, "999");
    let info = c.info()?;
    assert_eq!((info.device.as_str(), info.threads, info.simd), ("cpu", 3, Simd::Fallback));
    assert_eq!((info.bytes_in_use, info.peak_bytes), (0, 900));
    assert_eq!(Simd::Avx2.to_string(), "avx2");
    assert_invalid(Scope::new(&cpu())?.value(&Tensor::scalar(&c, 1)?).abs().dtype(), "context");
    c.sync()
}

#[test]
fn callbacks_live_until_the_last_handle_goes_or_creation_fails() -> Result<()> {
    let notes = Arc::new(Mutex::new(String::new()));
    let logging = || {
        let notes = notes.clone();
        Context::builder().log(move |note| notes.lock().unwrap().push_str(note))
    };
    assert!(logging().device("abacus").build().is_err());
    assert_eq!(Arc::strong_count(&notes), 1);

    let c = logging().build()?;
    work(&c)?;
    assert!(notes.lock().unwrap().starts_with("compiled"));
    let last = Tensor::scalar(&c, 1)?;
    drop(c);
    assert_eq!(Arc::strong_count(&notes), 2);
    drop(last);
    assert_eq!(Arc::strong_count(&notes), 1);
    Ok(())
}

#[test]
fn a_panic_in_the_log_does_not_reach_c() -> Result<()> {
    struct PanicsAgain;
    impl Drop for PanicsAgain {
        fn drop(&mut self) {
            panic!("as the test intends");
        }
    }
    work(&Context::builder().log(|_| panic::panic_any(PanicsAgain)).build()?)
}

#[test]
fn results_are_whole_whatever_parallel_for_does() -> Result<()> {
    let habits: [fn(&Tasks); 4] = [
        |_| {},
        |tasks| panic!("after {}, as the test intends", tasks.run_one()),
        |tasks| (0..100).for_each(|_| assert!(tasks.run_one() || tasks.count() < 100)),
        |tasks| {
            thread::scope(|pool| {
                for _ in 0..tasks.count() {
                    pool.spawn(|| tasks.run_one());
                }
            })
        },
    ];
    for habit in habits {
        let count = Arc::new(AtomicUsize::new(0));
        let seen = count.clone();
        let spread = move |tasks: &Tasks| {
            seen.store(tasks.count(), SeqCst);
            habit(tasks);
        };
        work(&Context::builder().threads(3).parallel_for(spread).build()?)?;
        assert_eq!(count.load(SeqCst), 3);
    }
    Ok(())
}

/// Rust code may run in no other mode, and new threads would inherit it.
#[test]
fn parallel_for_runs_in_the_default_floating_point_mode() -> Result<()> {
    let halves = Arc::new(Mutex::new(Vec::new()));
    let seen = halves.clone();
    let spread = move |tasks: &Tasks| {
        tasks.run_one();
        let half = unsafe { ptr::read_volatile(&f32::MIN_POSITIVE) } / 2.0;
        seen.lock().unwrap().push(half.to_bits());
    };
    work(&Context::builder().threads(2).parallel_for(spread).build()?)?;
    assert_eq!(halves.lock().unwrap()[0], 1 << 22);
    Ok(())
}

#[test]
fn an_allocator_gets_each_block_back_with_its_layout() -> Result<()> {
    #[derive(Clone, Default)]
    struct Ledger(Arc<Mutex<HashMap<usize, Layout>>>);
    unsafe impl GlobalAlloc for Ledger {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            let memory =
                if layout.size() == 777 { return ptr::null_mut() } else { System.alloc(layout) };
            self.0.lock().unwrap().insert(memory as usize, layout);
            memory
        }
        unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
            self.0
                .lock()
                .unwrap()
                .retain(|&at, &mut given| (at, given) != (memory as usize, layout));
            System.dealloc(memory, layout);
        }
    }
    let ledger = Ledger::default();
    let c = Context::builder().allocator(ledger.clone()).build()?;
    work(&c)?;
    assert_fails(TensorMut::zeros(&c, DType::U8, &[777]), ErrorKind::OutOfMemory, "777");
    let x = TensorMut::zeros(&c, DType::U8, &[100])?;
    assert_eq!(ledger.0.lock().unwrap()[&(x.map::<u8>()?.as_ptr() as usize)].size(), 100);
    drop((c, x));
    assert!(ledger.0.lock().unwrap().is_empty());
    Ok(())
}
