//! `attrium spirv` gives modules that spirv-val accepts, that the Khronos translator reads, and that compute on PoCL
//! what LLVM computes.

mod lowerings;
mod meaning;
mod stand_in;

use std::fs;
use std::process::Command;

use rayon::prelude::*;

use crate::support::{filter, llvm_text_of, oracle, repository, run, tempdir};

fn attrium() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_attrium"));
    command.arg("spirv");
    command
}

/// A module that spirv-val has accepted.
#[track_caller]
fn translate(ir: &[u8], flags: &[&str]) -> Vec<u8> {
    let spirv = filter(attrium().arg("-").args(flags), ir);
    filter(oracle("spirv-val").arg("-"), &spirv);
    spirv
}

#[test]
fn the_cases_are_valid_with_facts_and_without() {
    let cases: Vec<_> =
        fs::read_dir(repository("tests/cases/spirv")).unwrap().map(|entry| entry.unwrap().path()).collect();
    cases.par_iter().for_each(|path| {
        let text = fs::read_to_string(path).unwrap();
        let mut flags: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("; flag: ")).collect();
        let spirv = translate(text.as_bytes(), &flags);
        // A line `; back: TEXT` says what the IR that is made of the module has. That IR must translate again.
        let pieces: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("; back: ")).collect();
        if !pieces.is_empty() {
            let back = llvm_text_of(&filter(attrium().args(["-r", "-", "-o", "-"]), &spirv));
            pieces.iter().for_each(|piece| assert!(back.contains(piece), "{path:?} lacks {piece}:\n{back}"));
            translate(back.as_bytes(), &flags);
        }
        flags.push("--only=none");
        translate(text.as_bytes(), &flags);
    });
}

#[test]
fn every_family_of_built_ins_is_translated() {
    [("spir64", "-O2"), ("spir64", "-O0"), ("spir", "-O1")].par_iter().for_each(|(target, level)| {
        let mut clang = Command::new("clang-22");
        clang.args(["-target", target, level, "-cl-std=CL2.0", "-g", "-w", "-emit-llvm", "-c", "-o", "-"]);
        let ir = filter(clang.arg(repository("tests/oracle/to_spirv/builtins.cl")), b"");
        let spirv = translate(&ir, &[]);
        let text = String::from_utf8(filter(oracle("spirv-dis").arg("-"), &spirv)).unwrap();
        let imports =
            text.lines().filter(|line| line.ends_with(" Import") && !line.contains("__spirv_BuiltIn"));
        assert_eq!(imports.collect::<Vec<_>>(), [""; 0]);
        let directory = tempdir().unwrap();
        fs::write(directory.path().join("k.spv"), spirv).unwrap();
        run(oracle("llvm-spirv-19")
            .args(["-r", "--spirv-target-env=CL2.0"])
            .arg(directory.path().join("k.spv")));
    });
}

#[test]
fn lowerings_compute_what_llvm_does() {
    const KERNEL: &str = "target triple = \"spir64\"
        define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
          %id = call spir_func i64 @_Z13get_global_idj(i32 0)
          %from = getelementptr i32, ptr addrspace(1) %in, i64 %id
          %seed = load i32, ptr addrspace(1) %from
          %hash = call i32 @hash(i32 %seed)
          %to = getelementptr i32, ptr addrspace(1) %out, i64 %id
          store i32 %hash, ptr addrspace(1) %to
          ret void
        }
        declare spir_func i64 @_Z13get_global_idj(i32)\n";
    const MAIN: &str = "@format = constant [4 x i8] c\"%d \\00\"
        define i32 @main() {
          br label %loop
        loop:
          %seed = phi i32 [10, %0], [%next, %loop]
          %hash = call i32 @hash(i32 %seed)
          call i32 (ptr, ...) @printf(ptr @format, i32 %hash)
          %next = add i32 %seed, 1
          %more = icmp ult i32 %next, 26
          br i1 %more, label %loop, label %done
        done:
          ret i32 0
        }
        declare i32 @printf(ptr, ...)\n";
    let programs = [
        ("integers", lowerings::integers()),
        ("floats", lowerings::floats()),
        ("memory", lowerings::memory()),
        ("lanes", lowerings::lanes()),
    ];
    programs.into_par_iter().for_each(|(name, program)| {
        let (program, directory) = (program.finish(), tempdir().unwrap());
        let (spirv, native) = (directory.path().join("k.spv"), directory.path().join("native"));
        fs::write(&spirv, translate(format!("{KERNEL}{program}").as_bytes(), &[])).unwrap();
        let mut clang = Command::new("clang-22");
        filter(
            clang.args(["-w", "-x", "ir", "-", "-lm", "-o"]).arg(&native),
            format!("{MAIN}{program}").as_bytes(),
        );
        assert_eq!(
            run(oracle("run-kernel").arg(spirv)).trim(),
            run(&mut Command::new(native)).trim(),
            "{name}"
        );
    });
}
