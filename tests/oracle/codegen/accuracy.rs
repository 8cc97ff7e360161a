//! Math stays within OpenCL's bounds, though the simulator rounds each approximate instruction the wrong way.

use std::f64::consts::PI;

use attrium_simulator::launch::{Argument, Launch};

use super::compiled::{buffer, clang, compile, run, values};

/// An expression in `x`, the units in the last place that it may be off, and its true value.
type Function = (&'static str, f64, fn(f64) -> f64);

fn sinpi(x: f64) -> f64 {
    let turn = x - 2.0 * (x / 2.0).round();
    (PI * turn.abs().min(1.0 - turn.abs())).sin().copysign(if turn.fract() == 0.0 { x } else { turn })
        + 0.0 * x
}

const FUNCTIONS: [Function; 27] = [
    ("exp(x)", 3.0, f64::exp),
    ("exp2(x)", 3.0, f64::exp2),
    ("exp10(x)", 3.0, libm::exp10),
    ("log(x)", 3.0, f64::ln),
    ("log2(x)", 3.0, f64::log2),
    ("log10(x)", 3.0, f64::log10),
    ("half_log(x)", 8192.0, f64::ln),
    ("log1p(x)", 2.0, f64::ln_1p),
    ("sqrt(x)", 3.0, f64::sqrt),
    ("rsqrt(x)", 2.0, |x| x.sqrt().recip()),
    ("3 / x", 2.5, |x| 3.0 / x),
    ("asin(x)", 4.0, f64::asin),
    ("acos(x)", 4.0, f64::acos),
    ("atan(x)", 5.0, f64::atan),
    ("atanpi(x)", 5.0, |x| x.atan() / PI),
    ("asinh(x)", 4.0, libm::asinh),
    ("acosh(x)", 4.0, |x| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    ("atanh(x)", 5.0, libm::atanh),
    ("sinpi(x)", 4.0, sinpi),
    ("cospi(x)", 4.0, |x| sinpi(0.5 - (x % 2.0).abs()) + 0.0),
    ("erf(x)", 16.0, libm::erf),
    ("erfc(x)", 16.0, libm::erfc),
    ("tgamma(x)", 16.0, libm::tgamma),
    ("sin(x)", 4.0, f64::sin),
    ("pow(fabs(x), 1.5f)", 16.0, |x| x.abs().powf(1.5)),
    ("(float)exp((double)x)", 1.0, f64::exp),
    ("nextafter(x, 1.0f)", 0.0, |x| libm::nextafterf(x as f32, 1.0).into()),
];

/// The places where some function changes its method or leaves the range, their neighbours, and random numbers.
fn inputs(count: usize) -> Vec<f32> {
    let edges = [
        0.0, 0.5, 0.8, 1.0, 1.5, 2.0, 4.0, 10.1, 35.0401, 38.53184, 88.72284, 103.97, 128.0, 4096.0,
        8388608.0,
    ];
    let limits = [f32::MIN_POSITIVE, f32::MAX, f32::INFINITY, f32::NAN];
    let near =
        edges.into_iter().chain(limits).flat_map(|x| [x.next_down(), x, x.next_up()]).flat_map(|x| [x, -x]);
    let mut rng = fastrand::Rng::with_seed(1);
    let random = std::iter::repeat_with(move || match rng.u8(..4) {
        0 => f32::from_bits(rng.u32(..)),
        kind => (rng.f32() * 2.0 - 1.0) * [1.0, 4.0, 110.0][usize::from(kind - 1)],
    });
    near.chain(random).take(count).collect()
}

fn error(found: f32, exact: f64) -> f64 {
    let is_same = found.to_bits() == (exact as f32).to_bits() || found.is_nan() && exact.is_nan();
    if !found.is_finite() || !exact.is_finite() || exact == 0.0 {
        return if is_same { 0.0 } else { f64::INFINITY };
    }
    (f64::from(found) - exact).abs() / (exact.abs().log2().floor().clamp(-126.0, 127.0) - 23.0).exp2()
}

/// `ATTRIUM_SAMPLES` asks for a longer run.
#[test]
fn math_is_within_the_bounds_of_opencl() {
    let count: usize = std::env::var("ATTRIUM_SAMPLES").map_or(2048, |count| count.parse().unwrap());
    let kernel = |(index, (expression, ..)): (usize, &Function)| {
        format!(
            "kernel void k{index}(global float *p) {{ float x = p[get_global_id(0)]; p[get_global_id(0)] = {expression}; }}\n"
        )
    };
    let (text, inputs) = (
        compile(&clang(&String::from_iter(FUNCTIONS.iter().enumerate().map(kernel)), ""), ""),
        inputs(count),
    );
    let mut failures = Vec::new();
    for (index, (expression, bound, exact)) in FUNCTIONS.into_iter().enumerate() {
        let launch =
            Launch::new(&format!("k{index}"), vec![Argument::floats(&inputs)]).with_size(count as u32, 16);
        let found = values(&run(&text, &launch).buffers, 0, f32::from_le_bytes);
        let errors = inputs.iter().zip(found).map(|(&x, found)| (error(found, exact(x.into())), x, found));
        let (worst, x, found) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        println!("{expression}: {worst:.2} of {bound}, at {x:e}");
        failures
            .extend((worst > bound).then(|| format!("{expression} of {x:e} is {found:e}, {worst} ulp off")));
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn vectors_halves_and_second_results_come_from_libclc() {
    let source = "kernel void k(global float *p, global int4 *exponents) {
        float4 x = vload4(0, p), cosines;
        vstore4(sincos(x, &cosines) * 0 + cosines, 1, p);
        vstore4(frexp(x, exponents), 2, p);
        vstore4(convert_float4(fmod(convert_half4(x), (half4)2)), 3, p);
        vstore4((float4)(cross(x.xyz, x.yzw), length(x.zw)), 4, p);
        vstore4((float4)(ldexp(x.xy, 3), __builtin_fmodf(x.z, 2), __builtin_powf(x.z, 2)), 5, p);
    }";
    let input = [&[0.0, 1.5, 3.0, 4.0], &[0.0; 20][..]].concat();
    let launch = Launch::new("k", vec![buffer(&input, f32::to_le_bytes), Argument::ints(&[9; 4])]);
    let found = run(&compile(&clang(source, ""), ""), &launch).buffers;
    let cosines = [0.0, 1.5, 3.0, 4.0].map(f32::cos);
    let wanted = [
        cosines,
        [0.0, 0.75, 0.75, 0.5],
        [0.0, 1.5, 1.0, 0.0],
        [-3.0, 4.5, -2.25, 5.0],
        [0.0, 12.0, 1.0, 9.0],
    ];
    for (found, wanted) in values(&found, 0, f32::from_le_bytes)[4..].iter().zip(wanted.as_flattened()) {
        assert!((found - wanted).abs() <= 1e-6 * wanted.abs(), "{found} is not {wanted}");
    }
    assert_eq!(values(&found, 1, i32::from_le_bytes), [0, 1, 2, 3]);
}
