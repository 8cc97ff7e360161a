//! Attrium in the place of llvm-spirv: under clang's driver, with its text format, and with debug information.

use std::fs;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;

use super::{attrium, translate};
use crate::support::{filter, llvm_text_of, oracle, repository, run, tempdir};

fn stand_in(directory: &Path, name: &str) -> Command {
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_attrium"), directory.join(name)).unwrap();
    Command::new(directory.join(name))
}

fn compile(level: &str) -> Vec<u8> {
    let mut clang = Command::new("clang-22");
    clang.args(["-target", "spir64", level, "-g", "-emit-llvm", "-c", "-o", "-"]);
    filter(clang.arg(repository("tests/oracle/to_spirv/debug.clcpp")), b"")
}

#[test]
fn clangs_driver_runs_it_for_hip() {
    const SOURCE: &str = "#define DEVICE __attribute__((device))
        struct One { DEVICE virtual int get() { return 1; } };
        struct Two : One { DEVICE int get() override { return 2; } };
        __attribute__((global)) void k(int *out, int which) { One one; Two two; *out = (which ? &one : &two)->get(); }";
    let directory = tempdir().unwrap();
    let (source, out) = (directory.path().join("k.hip"), directory.path().join("k.spv"));
    fs::write(&source, SOURCE).unwrap();
    stand_in(directory.path(), "llvm-spirv-22");
    let mut clang = Command::new("clang-22");
    clang.arg("-B").arg(directory.path()).args(["--offload=spirv64", "-nogpuinc", "-nogpulib", "-g", "-c"]);
    clang.args(["--no-offload-new-driver", "--cuda-device-only", "--no-gpu-bundle-output"]);
    run(clang.arg(source).arg("-o").arg(&out));
    assert!(run(oracle("spirv-dis").arg(&out)).contains("OpFunctionPointerCallINTEL"));
    // It reads standard input, and gives bitcode wherever that goes.
    let bitcode = filter(stand_in(directory.path(), "llvm-spirv").arg("-r"), &fs::read(out).unwrap());
    assert!(bitcode.starts_with(b"BC") && llvm_text_of(&bitcode).contains("@_ZN3Two3getEv"));
}

#[test]
fn debug_information_goes_there_and_back() {
    const PIECES: [&str; 12] = [
        "DINamespace(name: \"shapes\"",
        "DIEnumerator(name: \"left\", value: -1)",
        "DW_TAG_structure_type, name: \"Pair\"",
        "DW_TAG_typedef, name: \"Count\"",
        "DW_TAG_member, name: \"next\"",
        "size: 5, offset: 323, flags: DIFlagBitField",
        "DISubrange(count: 3)",
        "DW_TAG_reference_type",
        "DIGlobalVariable(name: \"calls\"",
        "DISubprogram(name: \"twice<int>\"",
        "DILocalVariable(name: \"doubled\"",
        "DILocation(line: 26, column: 14",
    ];
    let runs = [
        ("-O0", "ocl-100", "#dbg_declare(ptr"),
        ("-O2", "ocl-100", "inlinedAt"),
        ("-O2", "nonsemantic-shader-200", "#dbg_value(i32"),
    ];
    runs.par_iter().for_each(|&(level, set, piece)| {
        let spirv = translate(&compile(level), &[&format!("-spirv-debug-info-version={set}")]);
        let back = llvm_text_of(&filter(attrium().args(["-r", "-", "-o", "-"]), &spirv));
        for piece in PIECES.into_iter().chain([piece]) {
            assert!(back.contains(piece), "{level} with {set} lacks {piece}:\n{back}");
        }
        let directory = tempdir().unwrap();
        let module = directory.path().join("k.spv");
        fs::write(&module, &spirv).unwrap();
        let expected: Vec<String> = (10..26).map(|input| (6 * input).to_string()).collect();
        assert_eq!(run(oracle("run-kernel").arg(&module)).trim(), expected.join(" "));

        // What the Khronos translator reads, and then writes in its own way.
        let theirs = filter(oracle("llvm-spirv-19").args(["-r", "-o", "-"]).arg(&module), b"");
        let again = filter(oracle("llvm-spirv-19").arg(format!("--spirv-debug-info-version={set}")), &theirs);
        let back = llvm_text_of(&filter(attrium().args(["-r", "-", "-o", "-"]), &again));
        assert!(back.contains(PIECES[10]) && back.contains(PIECES[6]), "{level} with {set}:\n{back}");
    });
}

#[test]
fn the_text_format_is_that_of_llvm_spirv() {
    let ir = compile("-O2");
    let (binary, text) = (translate(&ir, &[]), filter(attrium().args(["-spirv-text", "-"]), &ir));
    assert_eq!(filter(attrium().args(["-to-text", "-"]), &binary), text);
    assert_eq!(filter(attrium().args(["-to-binary", "-"]), &text), binary);
    let directory = tempdir().unwrap();
    let convert = |flag, input: &[u8]| {
        fs::write(directory.path().join("in"), input).unwrap();
        filter(oracle("llvm-spirv-19").args([flag, "-o", "-"]).arg(directory.path().join("in")), b"")
    };
    let (their_binary, their_text) = (convert("-to-binary", &text), convert("-to-text", &binary));
    // Its reader drops the spaces in strings.
    let words = |text: &[u8]| String::from_utf8_lossy(text).replace(' ', "");
    assert_eq!(words(&convert("-to-text", &their_binary)), words(&their_text));
    let ours = filter(attrium().args(["-to-binary", "-"]), &their_text);
    assert_eq!(words(&convert("-to-text", &ours)), words(&their_text));
}
