//! Programs from other releases of clang go through `annotate` and `optimize`, and still print the same.

use std::fs;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;

use crate::support::{assert_same_text, filter, llvm_text_of, oracle, pipe, repository, run, tempdir};

fn attrium(command: &str, input: &Path, output: &Path) {
    let options: &[&str] = if command == "optimize" { &["--closed-world"] } else { &[] };
    run(Command::new(env!("CARGO_BIN_EXE_attrium"))
        .arg(command)
        .arg(input)
        .args(options)
        .arg("-o")
        .arg(output));
}

/// Clang drops invalid debug info with a mere warning, so it must say nothing.
#[track_caller]
fn quietly(command: &mut Command) -> String {
    let output = pipe(command, b"");
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{command:?}\n{}",
        output.stderr.escape_ascii()
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Compiles a program to IR, rewrites that, and has `linker` build the result.
fn check(compiler: &str, linker: &str, source: &str, flags: &[&str], routes: &[(&str, &str, &str)]) {
    let directory = tempdir().unwrap();
    let at = |name: &str| directory.path().join(name);
    let compile = |kind: &str| {
        let language = if source.ends_with(".c") { "-std=gnu17" } else { "-std=c++20" };
        let (form, path) = (if kind == "ll" { "-S" } else { "-c" }, at(&format!("in.{kind}")));
        let source = repository("tests/oracle/releases").join(source);
        run(oracle(compiler)
            .args([language, "-emit-llvm", form])
            .args(flags)
            .arg(source)
            .arg("-o")
            .arg(&path));
        path
    };
    let printed = |linker: &str, module: &Path| {
        quietly(
            oracle(linker).args(["-O1", "-Wno-override-module"]).arg(module).arg("-o").arg(at("program")),
        );
        run(&mut Command::new(at("program")))
    };
    let mut expected = None;
    for (command, from, to) in routes {
        let (input, output) = (compile(from), at(&format!("out.{to}")));
        attrium(command, &input, &output);
        let expected = expected.get_or_insert_with(|| printed(&compiler.replace("clang", "clang++"), &input));
        assert!(expected.lines().count() > 5);
        assert_eq!(
            printed(linker, &output),
            *expected,
            "{compiler} {source} {flags:?}: {command} {from} to {to}"
        );
        if flags.contains(&"-g") && *to == "ll" {
            assert!(fs::read_to_string(&output).unwrap().contains("#dbg_"));
        }
    }
}

#[test]
fn programs_from_clang_23_print_the_same() {
    let flags: [&[&str]; 4] = [&["-O0"], &["-O2"], &["-O2", "-g"], &["-O0", "-g"]];
    // Between them, the two sets take each command from each form to each form.
    let routes = [
        [
            ("annotate", "ll", "ll"),
            ("annotate", "bc", "bc"),
            ("optimize", "ll", "bc"),
            ("optimize", "bc", "ll"),
        ],
        [
            ("annotate", "ll", "bc"),
            ("annotate", "bc", "ll"),
            ("optimize", "ll", "ll"),
            ("optimize", "bc", "bc"),
        ],
    ];
    (0..8).into_par_iter().for_each(|index| {
        let source = ["program.c", "program.cpp"][index / 4];
        check("clang-23", "clang++-23", source, flags[index % 4], &routes[index % 2]);
    });
}

#[test]
fn clang_23_reads_back_all_that_llvm_23_added() {
    let (directory, source) = (tempdir().unwrap(), repository("frontend/tests/releases/llvm-23.ll"));
    let as_llvm_sees_it = |path: &Path| {
        let flags =
            ["-cc1", "-triple", "x86_64-conda-linux-gnu", "-emit-llvm", "-disable-llvm-passes", "-o", "-"];
        quietly(oracle("clang-23").args(flags).arg(path)).split_once("target triple").unwrap().1.to_owned()
    };
    for name in ["out.ll", "out.bc"] {
        let output = directory.path().join(name);
        attrium("link", &source, &output);
        assert_same_text(&as_llvm_sees_it(&output), &as_llvm_sees_it(&source), name);
    }
}

#[test]
fn coroutines_from_earlier_releases_print_the_same() {
    // Without its passes clang leaves a coroutine whole, for LLVM 22 to split.
    let flags = ["-O1", "-g", "-Xclang", "-disable-llvm-passes"];
    ["clang-14", "clang-16", "clang-19"].par_iter().for_each(|compiler| {
        check(
            compiler,
            "clang++-22",
            "program.cpp",
            &flags,
            &[("annotate", "bc", "bc"), ("optimize", "ll", "ll")],
        );
    });
}

#[test]
fn what_llvm_completes_on_reading_is_the_same_after_a_trip_through_bitcode() {
    let retired = fs::read_to_string(repository("frontend/tests/releases/retired.ll")).unwrap();
    let gpus = ["amdgcn-amd-amdhsa", "r600", "spir64", "spirv32", "spirv64"];
    for source in gpus.map(|triple| format!("target triple = \"{triple}\"")).into_iter().chain([retired]) {
        let directory = tempdir().unwrap();
        let (input, output) = (directory.path().join("in.ll"), directory.path().join("out.bc"));
        fs::write(&input, format!("source_filename = \"in\"\n{source}")).unwrap();
        attrium("link", &input, &output);
        // The two readers declare the new intrinsics in different orders.
        let seen = |path| {
            let module = filter(Command::new("opt-22").arg(path), b"");
            let lines = llvm_text_of(&module).lines().map(str::to_owned).collect::<Vec<_>>();
            lines
                .into_iter()
                .filter(|line| line.starts_with("target") || line.starts_with(' '))
                .collect::<Vec<_>>()
        };
        assert_eq!(seen(&output), seen(&input));
    }
}
