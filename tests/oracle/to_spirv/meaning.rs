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
