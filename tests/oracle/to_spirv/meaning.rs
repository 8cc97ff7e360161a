//! What SPIR-V has no instruction for keeps its meaning on PoCL, whose optimiser takes every chance that it is left.

use std::fs;
use std::process::{Command, Output};

use rayon::prelude::*;

use super::translate;
use crate::support::{filter, oracle, pipe, tempdir};

fn run_kernel(ir: &[u8]) -> Output {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("k.spv"), translate(ir, &[])).unwrap();
    pipe(oracle("run-kernel").arg("k.spv").current_dir(directory.path()), b"")
}

#[test]
fn a_trap_stops_the_kernel_exactly_if_it_is_reached() {
    const SOURCE: &str =
        "__attribute__((noinline)) void check(int value) { if (value >= LIMIT) __builtin_trap(); }
        kernel void k(global int *out, global const int *in) {
          local int shared[8];
          shared[get_local_id(0)] = in[get_global_id(0)];
          check(in[get_global_id(0)]);
          barrier(CLK_LOCAL_MEM_FENCE);
          out[get_global_id(0)] = shared[7 - get_local_id(0)];
        }";
    let outputs: Vec<Output> = ["-DLIMIT=20", "-DLIMIT=99"]
        .par_iter()
        .map(|limit| {
            let mut clang = Command::new("clang-22");
            clang.args(["-target", "spir64", "-O2", limit, "-emit-llvm", "-c", "-x", "cl", "-", "-o", "-"]);
            run_kernel(&filter(&mut clang, SOURCE.as_bytes()))
        })
        .collect();
    assert_eq!((outputs[0].status.code(), &outputs[0].stdout[..]), (None, &b""[..]));
    assert_eq!(outputs[1].stdout, b"17 16 15 14 13 12 11 10 25 24 23 22 21 20 19 18\n");
}

#[test]
fn a_frozen_value_is_one_value() {
    const KERNEL: &str = "target triple = \"spir64\"
        define i32 @overflow(i32 %x) {
          %sum = add nsw i32 %x, 2147483647
          ret i32 %sum
        }
        define void @show(ptr addrspace(1) %out, i64 %place, i32 %frozen, i32 %x) alwaysinline {
          %greater = icmp sgt i32 %frozen, %x
          %flag = zext i1 %greater to i32
          %value = getelementptr [2 x i32], ptr addrspace(1) %out, i64 %place
          %verdict = getelementptr i32, ptr addrspace(1) %value, i64 1
          store i32 %frozen, ptr addrspace(1) %value
          store i32 %flag, ptr addrspace(1) %verdict
          ret void
        }
        define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
          %slot = alloca i32
          %x = load i32, ptr addrspace(1) %in
          %called = call i32 @overflow(i32 %x)
          %first = freeze i32 %called
          call void @show(ptr addrspace(1) %out, i64 0, i32 %first, i32 %x)
          store i32 %called, ptr %slot
          %loaded = load i32, ptr %slot
          %second = freeze i32 %loaded
          call void @show(ptr addrspace(1) %out, i64 1, i32 %second, i32 %x)
          %pair = insertvalue {i32, i1} poison, i32 %called, 0
          %whole = freeze {i32, i1} %pair
          %third = extractvalue {i32, i1} %whole, 0
          call void @show(ptr addrspace(1) %out, i64 2, i32 %third, i32 %x)
          %shifted = shl i32 %x, 40
          %any = freeze i32 %shifted
          %nothing = and i32 %any, 0
          %same = xor i32 %any, %any
          %zero = or i32 %nothing, %same
          %fourth = add i32 %zero, 77
          call void @show(ptr addrspace(1) %out, i64 3, i32 %fourth, i32 %x)
          ret void
        }";
    let printed = String::from_utf8(run_kernel(KERNEL.as_bytes()).stdout).unwrap();
    let numbers: Vec<i32> = printed.split_whitespace().map(|word| word.parse().unwrap()).collect();
    assert_eq!(numbers[6..8], [77, 1]);
    numbers[..6].chunks(2).for_each(|pair| assert_eq!(pair[0] > 10, pair[1] == 1, "{printed}"));
}

/// Floats of every class, and pairs whose quotients lie near a tie, at the ends of the range and among the denormals.
fn hard_operands(rng: &mut fastrand::Rng) -> [f32; 2] {
    let edges = [0.0, 1.0, 3.0, f32::INFINITY, f32::NAN, f32::MAX, f32::MIN_POSITIVE, f32::from_bits(1)];
    let mut any = || match rng.u32(..8) {
        0 => edges[rng.usize(..edges.len())] * [1.0, -1.0][rng.usize(..2)],
        1 => f32::from_bits(rng.u32(..) >> rng.u32(7..32)),
        2 => 2f32.powi(rng.i32(-8..8)),
        3 => rng.u32(..4096).pow(2) as f32,
        4 => f32::from_bits(rng.u32(0x3f00_0000..0x4100_0000)),
        _ => f32::from_bits(rng.u32(..)),
    };
    let (first, second) = (any(), any());
    let tie = (f64::from(first) + f64::from(first.next_up())) / 2.0;
    [[first, (tie * f64::from(second)) as f32, (tie * tie) as f32][rng.usize(..3)], second]
}

/// PoCL's own division and root are exact, so each is made as wrong as OpenCL allows before the module runs.
#[test]
fn a_quotient_and_a_root_are_correctly_rounded_on_a_device_that_errs() {
    const KERNEL: &str = "kernel void k(global float2 *out, global float2 *in) {
          float2 pair = in[get_global_id(0)];
          out[get_global_id(0)] = (float2)(pair.x / pair.y, sqrt(pair).x);
        }";
    let mut clang = Command::new("clang-22");
    clang.args(
        "-target spir64 -O2 -cl-fp32-correctly-rounded-divide-sqrt -emit-llvm -c -x cl - -o -".split(' '),
    );
    let exact = translate(&filter(&mut clang, KERNEL.as_bytes()), &[]);
    let ir = String::from_utf8(filter(super::attrium().args(["-r", "-", "-o", "-"]), &exact)).unwrap();
    [-3, 3].into_par_iter().for_each(|error: i32| {
        // It is the estimates that err, and not the zeros and infinities.
        let factor = format!("{:#018x}", (1.0 + f64::from(error) * f64::from(f32::EPSILON)).to_bits());
        let spoil = |(number, line): (usize, &str)| match line.split_once(" = ") {
            Some((result, rest)) if rest.starts_with("fdiv") || rest.contains("rsqrt") => {
                let (ty, factor) = match rest.contains("<2 x float>") {
                    true => ("<2 x float>", format!("splat (float {factor})")),
                    false => ("float", factor.clone()),
                };
                format!("%r{number} = {rest}\n{result} = fmul {ty} %r{number}, {factor}\n")
            }
            _ => format!("{line}\n"),
        };
        let (spoilt, directory) = (ir.lines().enumerate().map(spoil).collect::<String>(), tempdir().unwrap());
        assert!(spoilt.contains("fdiv") && spoilt.contains("rsqrt") && spoilt.contains(&factor));
        let module = directory.path().join("k.spv");
        fs::write(&module, translate(spoilt.as_bytes(), &["--spirv-native-divide-sqrt"])).unwrap();
        let mut rng = fastrand::Rng::with_seed(error as u64);
        let pairs: Vec<_> = (0..2048).map(|_| hard_operands(&mut rng)).collect();
        let input: String = pairs.as_flattened().iter().map(|x| format!("{} ", x.to_bits() as i32)).collect();
        let printed = filter(oracle("run-kernel").arg(module).args(["2048", "8", "4096"]), input.as_bytes());
        let words = String::from_utf8(printed).unwrap();
        let found: Vec<_> = words
            .split_whitespace()
            .map(|word| f32::from_bits(word.parse::<i32>().unwrap() as u32))
            .collect();
        assert_eq!(found.len(), 4096);
        for (&[x, y], found) in pairs.iter().zip(found.chunks(2)) {
            assert_eq!(format!("{found:?}"), format!("{:?}", [x / y, x.sqrt()]), "{x:e} and {y:e}");
        }
    });
}

/// LLVM's constant folder is exact, so it is the judge: of the original, and of the SPIR-V read back.
#[test]
fn an_fma_of_bfloats_is_rounded_once() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut ir = String::from("target triple = \"spir64\"\n");
    for number in 0..1500 {
        // A factor with few digits makes ties, which a small addend breaks.
        let [a, b, c] = [0xffff, 0xffc0, 0xffff].map(|digits| rng.u16(..) & digits);
        ir += &format!(
            "define spir_func bfloat @f{number}() {{
              %r = call bfloat @llvm.fma.bf16(bfloat 0xR{a:04X}, bfloat 0xR{b:04X}, bfloat 0xR{c:04X})
              ret bfloat %r
            }}\n"
        );
    }
    let results = |ir: &str| -> Vec<u16> {
        let folded = filter(Command::new("opt-22").args(["-S", "-passes=instsimplify"]), ir.as_bytes());
        let bits = |line: &str| u16::from_str_radix(line.strip_prefix("  ret bfloat 0xR")?, 16).ok();
        let any_nan = |bits: u16| if bits & 0x7fff > 0x7f80 { u16::MAX } else { bits };
        String::from_utf8(folded).unwrap().lines().filter_map(bits).map(any_nan).collect()
    };
    let module = translate(ir.as_bytes(), &["--spirv-ext=+SPV_KHR_bfloat16"]);
    let back = String::from_utf8(filter(super::attrium().args(["-r", "-", "-o", "-"]), &module)).unwrap();
    let (expected, found) =
        (results(&ir), results(&back.replace("spir_func float @_Z3fmafff", "float @llvm.fma.f32")));
    assert_eq!(expected.len(), 1500);
    assert_eq!(found, expected);
}
