//! Compiles a source with `attrium codegen`, and runs it in the simulator.

use std::fs;
use std::process::{Command, Output};

use attrium_fuzz::payload::assemble;
use attrium_simulator::launch::{Argument, Buffers, Launch};
use attrium_simulator::visa::{Device, Outcome};

use crate::support::{filter, tempdir};

/// The IR of some OpenCL C.
pub fn clang(source: &str, flags: &str) -> String {
    let mut clang = Command::new("clang-22");
    clang
        .args("-x cl -target spir64 -cl-std=CL2.0 -O2 -w -S -emit-llvm -o - -".split(' '))
        .args(flags.split_whitespace());
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}");
    String::from_utf8(filter(&mut clang, source.as_bytes())).unwrap()
}

/// How the command ends, and the file that it writes.
pub fn attempt(ir: &str, output: &str, flags: &str) -> (Output, Vec<u8>) {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("k.ll"), ir).unwrap();
    let mut attrium = Command::new(env!("CARGO_BIN_EXE_attrium"));
    attrium.args(["codegen", "--target", "xe-hpc", "k.ll", "-o", output]).args(flags.split_whitespace());
    (
        attrium.current_dir(&directory).output().unwrap(),
        fs::read(directory.path().join(output)).unwrap_or_default(),
    )
}

pub fn refusal(ir: &str) -> String {
    let (ended, written) = attempt(ir, "k.visaasm", "");
    assert!(ended.status.code() == Some(1) && written.is_empty(), "{ended:?}");
    String::from_utf8(ended.stderr).unwrap()
}

/// vISA that the finalizer takes.
pub fn compile(ir: &str, flags: &str) -> String {
    let (ended, text) = attempt(ir, "k.visaasm", flags);
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
    let text = String::from_utf8(text).unwrap();
    assemble(&text).unwrap_or_else(|failure| panic!("{failure}"));
    text
}

pub fn run(text: &str, launch: &Launch) -> Outcome {
    Device::new(text, 50_000_000).run(launch).unwrap_or_else(|error| panic!("{}: {error}", launch.kernel))
}

pub fn buffer<T: Copy, const N: usize>(values: &[T], encode: fn(T) -> [u8; N]) -> Argument {
    Argument::Buffer(values.iter().flat_map(|&value| encode(value)).collect())
}

pub fn values<T, const N: usize>(buffers: &Buffers, index: usize, decode: fn([u8; N]) -> T) -> Vec<T> {
    buffers
        .bytes(index)
        .expect("every byte is defined")
        .as_chunks()
        .0
        .iter()
        .map(|&bytes| decode(bytes))
        .collect()
}

/// The first buffer after one group of `items` has run `k`.
pub fn ints(text: &str, arguments: Vec<Argument>, items: u32) -> Vec<i32> {
    values(&run(text, &Launch::new("k", arguments).with_size(items, items)).buffers, 0, i32::from_le_bytes)
}
