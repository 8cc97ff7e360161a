//! Real OpenCL kernels compute the right values on PoCL: through `attrium spirv`, and after a round trip.

use std::path::Path;
use std::process::Command;

use crate::support::{filter, oracle, repository, run, tempdir};

const ATTRIUM: &str = env!("CARGO_BIN_EXE_attrium");

/// Numbers from -100 to 100, with no pattern that a wrong index would keep.
fn input() -> Vec<i32> {
    let mut rng = fastrand::Rng::with_seed(7);
    (0..4096).map(|_| rng.i32(-100..=100)).collect()
}

fn translate(from: &Path, to: &Path, options: &[&str]) {
    run(Command::new(ATTRIUM).arg("spirv").args(options).arg(from).arg("-o").arg(to));
}

/// Holds `tests/oracle/opencl/NAME.cl` to what `reference` makes of the input.
fn check(name: &str, [global, local]: [&str; 2], reference: impl Fn(&[i32]) -> Vec<i32>) {
    let (directory, input) = (tempdir().unwrap(), input());
    let expected = reference(&input);
    let input: String = input.iter().map(|number| format!("{number} ")).collect();
    let [ir, spirv] = ["k.bc", "k.spv"].map(|file| directory.path().join(file));
    let computes_the_reference = |stage: &str| {
        run(oracle("spirv-val").arg(&spirv));
        let mut runner = oracle("run-kernel");
        runner.env("POCL_CACHE_DIR", directory.path()).arg(&spirv).args([
            global,
            local,
            &expected.len().to_string(),
        ]);
        let printed = String::from_utf8(filter(&mut runner, input.as_bytes())).unwrap();
        let found: Vec<i32> = printed.split_whitespace().map(|word| word.parse().unwrap()).collect();
        assert_eq!(found, expected, "{name}, {stage}");
    };

    let source = repository(&format!("tests/oracle/opencl/{name}.cl"));
    let flags = ["-target", "spir64", "-cl-std=CL2.0", "-O2", "-emit-llvm", "-c"];
    run(Command::new("clang-22").args(flags).arg(source).arg("-o").arg(&ir));
    translate(&ir, &spirv, &[]);
    computes_the_reference("translated once");

    // One run for three round trips, because PoCL takes most of the time.
    for environment in ["CL1.2", "SPV-IR", "CL2.0"] {
        translate(&spirv, &ir, &["-r", "--spirv-target-env", environment]);
        run(Command::new("opt-22").args(["-passes=verify", "-disable-output"]).arg(&ir));
        translate(&ir, &spirv, &[]);
    }
    computes_the_reference("after round trips");
}

fn each(count: usize, value: impl Fn(usize) -> i32) -> Vec<i32> {
    (0..count).map(value).collect()
}

#[test]
fn gemm() {
    check("gemm", ["32,32", "8,8"], |input| {
        each(1024, |at| (0..32).map(|i| input[at / 32 * 32 + i] * input[1024 + i * 32 + at % 32]).sum())
    });
}

#[test]
fn reduction() {
    check("reduction", ["256", "64"], |input| {
        let numbers = input[..2048].iter().copied();
        vec![numbers.clone().sum(), numbers.clone().fold(0, i32::min), numbers.fold(0, i32::max)]
    });
}

#[test]
fn scan() {
    check("scan", ["256", "64"], |input| each(512, |at| input[at / 128 * 128..at].iter().sum()));
}

#[test]
fn stencil() {
    check("stencil", ["16,16,8", "4,4,2"], |input| {
        let neighbours = |at: usize, (stride, len): (usize, usize)| {
            let position = at / stride % len;
            input[if position > 0 { at - stride } else { at }]
                + input[if position + 1 < len { at + stride } else { at }]
        };
        each(2048, |at| {
            [(1, 16), (16, 16), (256, 8)].map(|axis| neighbours(at, axis)).iter().sum::<i32>() - 6 * input[at]
        })
    });
}

#[test]
fn histogram() {
    check("histogram", ["128", "32"], |input| {
        each(16, |bin| {
            input[..2048].iter().filter(|&&number| usize::from(number as u8 >> 4) == bin).count() as i32
        })
    });
}

#[test]
fn sort() {
    check("sort", ["256", "64"], |input| {
        let mut keys = input[..256].to_vec();
        keys.chunks_mut(64).for_each(<[i32]>::sort);
        keys
    });
}

#[test]
fn transpose() {
    check("transpose", ["32,16", "8,8"], |input| each(512, |at| input[at % 16 * 32 + at / 16]));
}

#[test]
fn convolution() {
    const EIGHTHS: [i32; 8] = [2, -4, 8, 16, 6, -8, 4, 1];
    check("convolution", ["256", "32"], |input| {
        each(256, |at| ((0..8).map(|tap| input[at + tap] * EIGHTHS[tap]).sum::<i32>() >> 3).clamp(-128, 127))
    });
}

#[test]
fn mandelbrot() {
    check("mandelbrot", ["32,32", "8,4"], |_| {
        each(1024, |at| {
            let c = ((at as i64 % 32 - 22) * (3 << 19), (at as i64 / 32 - 16) * (3 << 19));
            let next =
                |&(re, im): &(i64, i64)| Some((((re * re - im * im) >> 24) + c.0, ((re * im) >> 23) + c.1));
            let orbit = std::iter::successors(Some(c), next);
            orbit.take(50).take_while(|(re, im)| re * re + im * im <= 4 << 48).count() as i32
        })
    });
}

#[test]
fn nearest() {
    check("nearest", ["256", "16"], |input| {
        let distance = |a: usize, b: usize| {
            (0..4).map(|axis| (input[4 * a + axis] - input[4 * b + axis]).pow(2)).sum::<i32>()
        };
        each(256, |point| (0..8).min_by_key(|&centre| distance(8 + point, centre)).unwrap() as i32)
    });
}

#[test]
fn hash() {
    check("hash", ["128", "16"], |input| {
        each(128, |at| {
            let mut block: Vec<u32> = input[at * 8..][..8].iter().map(|&word| word as u32).collect();
            let mut state = 0x9e37_79b9_u32;
            for round in 0..16 {
                let word = block[state as usize % 8];
                let product = u64::from(state) * u64::from(word);
                state = match state >> 29 {
                    0 | 5 => state.rotate_left(word).wrapping_add(1),
                    1 => state.wrapping_add((product >> 32) as u32),
                    2 => state ^ word.count_ones() << 27,
                    3 => state.saturating_add(word) - state.leading_zeros(),
                    6 => continue,
                    _ => (product % 4_294_967_291) as u32,
                };
                block[round as usize % 8] ^= state;
                state = state.wrapping_mul(2_654_435_761).wrapping_add(round);
            }
            state as i32
        })
    });
}

#[test]
fn spmv() {
    check("spmv", ["128", "16"], |input| {
        let term = |entry: usize| input[entry] * input[2048 + input[1024 + entry].unsigned_abs() as usize];
        let mut rows = each(128, |row| (row * 8..row * 8 + row % 7).map(term).sum());
        rows.push(rows.iter().fold(0, |total: i32, row| total.wrapping_add(row.wrapping_mul(*row))));
        rows
    });
}
