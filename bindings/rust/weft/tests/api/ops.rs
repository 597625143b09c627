//! Each method reaches the op of its name, with each argument in its place.

use weft::{ConvOptions, Coordinates, DType, DataFormat, FilterFormat, Interpolation, LrnOptions};
use weft::{PadMode, Padding, PoolOptions, Reduction, ResizeOptions, Result, Scope, Value};
use weft::{INFER, KEEP};

use crate::{assert_invalid, cpu};

#[track_caller]
fn is(value: Value, text: &str) {
    assert_eq!(value.to_tensor().unwrap().to_string(), text);
}

/// In f64, so that a tight bound tells even the two GELUs apart.
#[track_caller]
fn near(value: Value, expected: &[f64]) {
    let values: Vec<f64> = value.cast(DType::F64).to_tensor().unwrap().to_vec().unwrap();
    let agree = |(a, b): (&f64, &f64)| (a - b).abs() < 1e-6 || (a.is_nan() && b.is_nan());
    assert!(values.len() == expected.len() && values.iter().zip(expected).all(agree), "{values:?}");
}

#[test]
fn unary() -> Result<()> {
    const POINTS: [f64; 4] = [-1.75, -0.25, 0.75, 1.25];
    let s = Scope::new(&cpu())?;
    let x = s.constant(&[4], &POINTS);
    macro_rules! as_in_rust {
        ($($method:ident $(= $function:ident)?),*) => {$(
            as_in_rust!(@ $method $($function)? $method);
        )*};
        (@ $method:ident $function:ident $($unused:ident)?) => {
            near(x.$method(), &POINTS.map(f64::$function))
        };
    }
    as_in_rust!(abs, floor, ceil, round, trunc, sqrt, exp, sin, cos, tan, asin, acos, atan);
    as_in_rust!(sinh, cosh, tanh, asinh, acosh, atanh, sign = signum, reciprocal = recip);
    as_in_rust!(expm1 = exp_m1, log = ln, log1p = ln_1p);
    near(-x, &POINTS.map(|x| -x));
    near(x.relu(), &POINTS.map(|x| x.max(0.0)));
    near(x.rsqrt(), &POINTS.map(|x| x.sqrt().recip()));
    near(x.sigmoid(), &POINTS.map(|x| 1.0 / (1.0 + (-x).exp())));
    near(x.softplus(), &POINTS.map(|x| x.exp().ln_1p()));
    near(x.silu(), &POINTS.map(|x| x / (1.0 + (-x).exp())));
    near(x.hard_swish(), &POINTS.map(|x| x * (x / 6.0 + 0.5)));
    near(x.leaky_relu(0.5), &POINTS.map(|x| x.max(x / 2.0)));
    near(x.elu(2.0), &POINTS.map(|x| if x < 0.0 { 2.0 * x.exp_m1() } else { x }));
    near(x.hard_sigmoid(0.5, 0.25), &POINTS.map(|x| (x / 2.0 + 0.25).max(0.0)));
    near(x.clamp(-1, 1.0f32), &[-1.0, -0.25, 0.75, 1.0]);

    let one = s.scalar(DType::F64, 1.0);
    near(one.erf(), &[0.8427008]);
    near(one.gelu(), &[0.8413447]);
    near(one.gelu_tanh(), &[0.8411920]);
    let odd = s.constant(&[3], &[1.0, f32::NAN, f32::INFINITY]);
    is(odd.is_nan(), "bool[3] {false, true, false}");
    is(!odd.is_inf(), "bool[3] {true, true, false}");
    Ok(())
}

#[test]
fn binary() -> Result<()> {
    let s = Scope::new(&cpu())?;
    let x = s.constant(&[3], &[-7, 2, 5]);
    let expected = |f: fn(i32) -> i32| [-7, 2, 5].map(|x| f64::from(f(x)));
    macro_rules! as_in_rust {
        ($($operator:tt)*) => {$(near(x $operator 2, &expected(|x| x $operator 2));)*};
    }
    as_in_rust!(+ - * / % & | ^ << >>);
    near(1.0 + 2.0 * (3.0 - 10.0 / x), &expected(|x| 1 + 2 * (3 - 10 / x)));
    near(x.floor_div(2), &expected(|x| x.div_euclid(2)));
    near(x.floor_mod(2), &expected(|x| x.rem_euclid(2)));
    near(x.maximum(2), &expected(|x| x.max(2)));
    near(x.minimum(2), &expected(|x| x.min(2)));
    near(x.squared_difference(2), &[81.0, 0.0, 9.0]);
    near(x.equal(2), &[0.0, 1.0, 0.0]);
    near(x.not_equal(2), &[1.0, 0.0, 1.0]);
    near(x.less(2), &[1.0, 0.0, 0.0]);
    near(x.less_equal(2), &[1.0, 1.0, 0.0]);
    near(x.greater(2), &[0.0, 0.0, 1.0]);
    near(x.greater_equal(2), &[0.0, 1.0, 1.0]);
    is(x.less(2).select(x, 9), "i32[3] {-7, 9, 9}");

    let y = s.constant(&[2], &[-2.0, f64::NAN]);
    near(y.pow(0), &[1.0, 1.0]);
    near(y.pow_propagate_nan(0), &[1.0, f64::NAN]);
    near(y.atan2(1), &[(-2.0f64).atan2(1.0), f64::NAN]);
    near(y.prelu(0.25), &[-0.5, f64::NAN]);
    Ok(())
}

#[test]
fn a_number_is_never_truncated_to_its_operands_dtype() -> Result<()> {
    let c = cpu();
    let compare = |dtype, number: f64| Scope::new(&c)?.scalar(dtype, 0.0).less(number).dtype();
    let two_to = |bits: u32| (1u128 << bits) as f64;
    for (dtype, low, end) in [
        (DType::Bool, 0.0, 2.0),
        (DType::U8, 0.0, 256.0),
        (DType::I8, -128.0, 128.0),
        (DType::U16, 0.0, two_to(16)),
        (DType::I32, -two_to(31), two_to(31)),
        (DType::I64, -two_to(63), two_to(63)),
        (DType::U64, 0.0, two_to(64)),
    ] {
        let step = (end / two_to(52)).max(1.0);
        compare(dtype, low)?;
        compare(dtype, end - step)?;
        for number in [low - step, end, 0.5, f64::NAN, f64::INFINITY] {
            assert_invalid(compare(dtype, number), &format!("{number} is no value of {dtype}"));
        }
    }
    compare(DType::F16, 0.1)?;
    assert_invalid((0.5 * Scope::new(&c)?.constant(&[], &[4])).dtype(), "0.5 is no value of i32");

    let s = Scope::new(&c)?;
    let shares = s.constant(&[2], &[0.25f32, 0.75]);
    is(shares.gather(-1, 0), "f32[] 0.75");
    near(shares.log().cross_entropy(0), &[4f64.ln()]);
    Ok(())
}

#[test]
fn movement() -> Result<()> {
    let s = Scope::new(&cpu())?;
    let x = s.constant(&[2, 3], &[1, 2, 3, 4, 5, 6]);
    assert_eq!(x.reshape(&[KEEP, 1, INFER]).shape()?, [2, 1, 3]);
    assert_eq!(x.broadcast(&[4, KEEP, 3]).shape()?, [4, 2, 3]);
    assert_eq!(x.relayout(&[0, 1]).to_tensor()?.layout()?, [0, 1]);
    is(x.transpose(&[1, 0]), "i32[3,2] {{1, 4}, {2, 5}, {3, 6}}");
    is(x.flip(&[-1]), "i32[2,3] {{3, 2, 1}, {6, 5, 4}}");
    is(x.gather(s.constant(&[1], &[-1]), 1), "i32[2,1] {{3}, {6}}");
    is(x.strided_slice(&[(1, [2, i64::MIN, -2]), (0, [1, 2, 1])]), "i32[1,2] {{6, 4}}");

    let row = x.slice(0, ..1);
    is(row.slice(1, 1..), "i32[1,2] {{2, 3}}");
    is(row.slice(1, 0..=1), "i32[1,2] {{1, 2}}");
    is(row.slice(1, -2..=-1), "i32[1,2] {{2, 3}}");
    is(s.concat(&[row, -row], 0), "i32[2,3] {{1, 2, 3}, {-1, -2, -3}}");
    is(row.pad_with(&[[0, 0], [1, -1]], 9), "i32[1,3] {{9, 1, 2}}");
    for (mode, start) in [
        (PadMode::Zero, "0, 0"),
        (PadMode::Reflect, "3, 2"),
        (PadMode::Symmetric, "2, 1"),
        (PadMode::Edge, "1, 1"),
        (PadMode::Wrap, "2, 3"),
    ] {
        is(row.pad(&[[0, 0], [2, 0]], mode), &format!("i32[1,5] {{{{{start}, 1, 2, 3}}}}"));
    }
    let blocks = row.space_to_batch_nd(&[2], &[[1, 0]]);
    is(blocks, "i32[2,2] {{0, 2}, {1, 3}}");
    is(blocks.batch_to_space_nd(&[2], &[[1, 0]]), "i32[1,3] {{1, 2, 3}}");
    Ok(())
}

#[test]
fn lists_that_are_too_short_are_refused() -> Result<()> {
    type Op = fn(Value) -> Value;
    let ops: [(Op, &str); 3] = [
        (|x| x.pad(&[[1, 1]], PadMode::Edge), "pad"),
        (|x| x.space_to_batch_nd(&[1], &[]), "paddings has 0 entries, but needs 1"),
        (|x| x.batch_to_space_nd(&[1], &[]), "crops has 0 entries, but needs 1"),
    ];
    for (op, text) in ops {
        assert_invalid(op(Scope::new(&cpu())?.constant(&[1, 1], &[0])).to_tensor(), text);
    }
    Ok(())
}

#[test]
fn reductions() -> Result<()> {
    let s = Scope::new(&cpu())?;
    let x = s.constant(&[1, 3], &[4.0f32, 6.0, 2.0]);
    is(x.reduce(Reduction::Sum, &[1], true), "f32[1,1] {{12}}");
    is(x.reduce(Reduction::Mean, &[1], false), "f32[1] {4}");
    is(x.reduce(Reduction::Sum, &[], false), "f32[1,3] {{4, 6, 2}}");
    is(x.reduce_all(Reduction::Product), "f32[] 48");
    is(x.reduce_all(Reduction::Max), "f32[] 6");
    is(x.reduce_all(Reduction::Min), "f32[] 2");
    is(x.arg_max(1, false), "i64[1] {1}");
    is(x.arg_min(1, true), "i64[1,1] {{2}}");
    is(x.matmul(x.transpose(&[1, 0])), "f32[1,1] {{56}}");
    let shares = [4.0 / 12.0, 0.5, 2.0 / 12.0];
    near(x.log().softmax(1), &shares);
    near(x.log().log_softmax(1), &shares.map(f64::ln));
    Ok(())
}

#[test]
fn convolution() -> Result<()> {
    let s = Scope::new(&cpu())?;
    let x = s.constant(&[1, 1, 4, 1], &[1.0f32, 2.0, 3.0, 4.0]);
    let w = s.constant(&[1, 2, 1, 1], &[10.0f32, 1.0]);
    let plain = ConvOptions::new();
    let with = |options: ConvOptions| x.conv2d(w, None, &options);
    near(x.conv2d(w, Some(s.constant(&[1], &[0.5f32])), &plain), &[12.5, 23.5, 34.5]);
    near(with(ConvOptions::new().strides([1, 2]).direct_only(true)), &[12.0, 34.0]);
    near(with(ConvOptions::new().dilations([1, 3])), &[14.0]);
    near(with(ConvOptions::new().padding(Padding::Same)), &[12.0, 23.0, 34.0, 40.0]);
    near(with(ConvOptions::new().padding(Padding::SameLower)), &[1.0, 12.0, 23.0, 34.0]);
    let left = ConvOptions::new().padding(Padding::Explicit([0, 0, 1, 0]));
    near(with(left.clone()), &[1.0, 12.0, 23.0, 34.0]);
    near(with(left.padding(Padding::Valid)), &[12.0, 23.0, 34.0]);

    let planar = ConvOptions::new().data_format(DataFormat::Nchw);
    let (two, pair) = (x.reshape(&[1, 2, 1, 2]), [10.0, 20.0, 3.0, 4.0]);
    let grouped = planar.clone().filter_format(FilterFormat::Oihw).groups(2);
    near(two.conv2d(w.reshape(&[2, 1, 1, 1]), None, &grouped), &pair);
    near(
        two.conv2d(w.reshape(&[1, 1, 2, 1]), None, &planar.filter_format(FilterFormat::Hwcm)),
        &pair,
    );

    let dy = s.constant(&[1, 1, 3, 1], &[1.0f32, 0.0, 2.0]);
    near(dy.conv2d_backprop_input(w, [KEEP, 1, 4, 1], &plain), &[10.0, 1.0, 20.0, 2.0]);
    near(x.conv2d_backprop_filter(dy, [1, 2, 1, 1], &plain), &[7.0, 10.0]);
    near(dy.conv2d_backprop_bias(&plain), &[3.0]);
    Ok(())
}

#[test]
fn pooling_normalisation_and_resizing() -> Result<()> {
    let s = Scope::new(&cpu())?;
    let x = s.constant(&[1, 1, 3, 1], &[1.0f32, 3.0, 2.0]);
    let pairs = || PoolOptions::new([1, 2]);
    near(x.max_pool(&pairs().strides([1, 2]).ceil_mode(true)), &[3.0, 2.0]);
    near(x.avg_pool(&pairs().padding(Padding::Same).count_include_pad(true)), &[2.0, 2.5, 1.0]);
    let dy = s.constant(&[1, 1, 2, 1], &[2.0f32, 4.0]);
    near(x.max_pool_grad(dy, &pairs()), &[0.0, 6.0, 0.0]);
    near(dy.avg_pool_grad([1, 1, 3, 1], &pairs()), &[1.0, 3.0, 2.0]);

    let lrn = LrnOptions::new().axis(2).below(1).above(0).bias(2.0).scale(0.5).beta(1.0);
    near(dy.lrn(&lrn), &[2.0 / 4.0, 4.0 / 12.0]);
    let onnx = LrnOptions::onnx(1, 0.25).beta(1.0);
    near(dy.lrn(&onnx), &[2.0 / 2.0, 4.0 / 5.0]);
    near(dy.lrn_grad(dy.lrn(&onnx), dy * 10, &onnx), &[0.0, 40.0 * -3.0 / 25.0]);
    let [scale, bias, mean, variance] = [6.0f32, 10.0, 1.0, 3.0].map(|v| s.constant(&[1], &[v]));
    near(x.batch_norm(scale, bias, mean, variance, -1, 1.0), &[10.0, 16.0, 13.0]);

    let resized = |width, options| dy.resize(&[KEEP, KEEP, width, KEEP], &options);
    let options = ResizeOptions::new;
    near(resized(4, options()), &[2.0, 2.5, 3.5, 4.0]);
    near(resized(4, options().interpolation(Interpolation::Nearest)), &[2.0, 2.0, 4.0, 4.0]);
    near(resized(4, options().coordinates(Coordinates::Asymmetric)), &[2.0, 3.0, 4.0, 4.0]);
    let corners = options().coordinates(Coordinates::AlignCorners);
    near(resized(5, corners.clone()), &[2.0, 2.5, 3.0, 3.5, 4.0]);
    let cubic = corners.interpolation(Interpolation::Cubic).cubic_coefficient(0.0);
    near(resized(5, cubic), &[2.0, 2.3125, 3.0, 3.6875, 4.0]);
    Ok(())
}
