//! Stack bounds against the depths that real runs reach on a painted stack, for each compiler and processor.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::support::{pipe, repository, run, tempdir};

/// A compiler with its flags, the flags of its link, and the emulator that runs the result.
type Build = (&'static str, &'static str, &'static str);

const BARE: &str = "-nostdlib -static -fuse-ld=lld -Wl,--no-relax";
const BUILDS: [Build; 9] = [
    ("clang-22 -O2 -fstack-clash-protection", "-Wl,-z,now", ""),
    ("clang-22 -O0", "-Wl,-z,now", ""),
    ("gcc -O2 -fstack-clash-protection", "-Wl,-z,now", ""),
    ("arm-none-eabi-gcc -Os -mcpu=cortex-m0", "-nostartfiles", "qemu-arm"),
    ("arm-none-eabi-gcc -O2 -mcpu=cortex-m3 -ffunction-sections", "-nostartfiles", "qemu-arm"),
    ("clang-22 -O2 --target=aarch64-none-elf -DWITHOUT_LIBC", BARE, "qemu-aarch64"),
    ("clang-22 -O0 --target=aarch64-none-elf -DWITHOUT_LIBC", BARE, "qemu-aarch64"),
    ("clang-22 -O2 --target=riscv32-none-elf -march=rv32imac -DWITHOUT_LIBC", BARE, "qemu-riscv32"),
    ("clang-22 -O0 --target=riscv64-none-elf -march=rv64gc -DWITHOUT_LIBC", BARE, "qemu-riscv64"),
];

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

fn write_database(directory: &Path, compiler: &str, files: &[&str]) {
    let entry = |file: &&str| {
        let file = repository("tests/stack").join(file).display().to_string();
        json!({"directory": directory, "file": file, "arguments": ([words(compiler), vec!["-c".into(), file.clone()]].concat())})
    };
    fs::write(directory.join("compile_commands.json"), Value::from_iter(files.iter().map(entry)).to_string())
        .unwrap();
}

fn attrium(directory: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_attrium"));
    command.args(words(arguments)).current_dir(directory);
    command
}

/// The result for each `case_`.
fn bounds(directory: &Path, options: &str, objdump: Option<&str>) -> BTreeMap<String, Value> {
    let mut stack =
        attrium(directory, &format!("stack compile_commands.json --function case_* --format json {options}"));
    let answer: Value =
        serde_json::from_str(&run(stack.envs(objdump.map(|tool| ("OBJDUMP", tool))))).unwrap();
    let results = answer["results"].as_array().unwrap().iter();
    let named = results.map(|result| (result["function"].as_str().unwrap().to_owned(), result.clone()));
    // The pattern matches the lambdas inside a case too.
    named.filter(|entry| entry.0.starts_with("case_")).collect()
}

/// Builds and runs a program, and returns the depth of each case.
fn depths(directory: &Path, (compiler, link, emulator): Build, files: &[&str]) -> BTreeMap<String, u64> {
    let (compiler, sources) =
        (words(compiler), files.iter().map(|file| repository("tests/stack").join(file)));
    run(Command::new(&compiler[0])
        .args(&compiler[1..])
        .args(sources)
        .args(words(link))
        .current_dir(directory));
    let program = directory.join("a.out");
    let printed = match emulator {
        "" => run(&mut Command::new(program)),
        _ => run(Command::new(emulator)
            .args((emulator == "qemu-arm").then_some(["-cpu", "max"]).into_iter().flatten())
            .arg(program)),
    };
    let depth = |line: &str| {
        Some((line.split_once(' ')?.0.into(), u64::from_str_radix(line.split_once(' ')?.1, 16).ok()?))
    };
    printed.lines().map(|line| depth(line).unwrap()).collect()
}

/// The cases whose bound is below their depth, or far above it.
fn misses(build: Build, files: &[&str]) -> Vec<String> {
    let directory = tempdir().unwrap();
    write_database(directory.path(), build.0, files);
    let (depths, mut misses) = (depths(directory.path(), build, files), Vec::new());
    // The objects are read with GNU's disassembler where there is one, and the executable with LLVM's.
    for (options, objdump) in [("", None), ("--machine-code a.out", Some("llvm-objdump-22"))] {
        let bounds = bounds(directory.path(), &format!("--closed-world {options}"), objdump);
        assert!(bounds.len() > 2 && bounds.keys().eq(depths.keys()), "{build:?}: {depths:?}");
        for (case, &depth) in &depths {
            // Without the link, a call of the C library may have to be bound first.
            let may_be_lazy = options.is_empty() && bounds[case].to_string().contains("_dl_runtime_resolve");
            let fits = |bytes| bytes >= depth && (bytes <= depth + (depth / 4).max(48) || may_be_lazy);
            if !bounds[case]["bytes"].as_u64().is_some_and(fits) {
                misses.push(format!("{} {options}: {case} takes {depth}: {}", build.0, bounds[case]));
            }
        }
    }
    misses
}

#[test]
fn a_bound_is_never_below_a_painted_stack_and_is_near_it() {
    let cxx = ["gcc -O2 -fno-rtti -fno-exceptions", "clang-22 -O1 -fno-rtti -fno-exceptions"];
    let runs: Vec<_> = (BUILDS.map(|build| (build, "frames.c")).into_iter())
        .chain(cxx.map(|compiler| ((compiler, "-Wl,-z,now", ""), "classes.cpp")))
        .collect();
    let misses: Vec<String> =
        runs.into_par_iter().flat_map(|(build, file)| misses(build, &[file, "paint.c"])).collect();
    assert!(misses.is_empty(), "{}", misses.join("\n"));
}

#[test]
fn the_loader_is_counted_where_it_binds_a_function_at_its_first_call() {
    let (directory, files) = (tempdir().unwrap(), ["frames.c", "paint.c"]);
    write_database(directory.path(), "clang-22 -O2", &files);
    let depth = depths(directory.path(), ("clang-22 -O2", "-Wl,-z,lazy", ""), &files)["case_hidden_calls"];
    for options in ["", "--machine-code a.out"] {
        let bound = &bounds(directory.path(), options, None)["case_hidden_calls"];
        assert!(depth > 2500 && bound["bytes"].as_u64().unwrap() >= depth, "{depth}: {bound}");
    }
}

#[test]
fn recursion_a_variable_frame_and_unknown_code_have_no_bound() {
    BUILDS.into_par_iter().for_each(|(compiler, ..)| {
        let directory = tempdir().unwrap();
        write_database(directory.path(), compiler, &["unbounded.c"]);
        let bounds = bounds(directory.path(), "", None);
        assert_eq!(bounds.len(), 9);
        for (case, bound) in bounds {
            assert!(
                bound["bytes"].is_null() && bound["chain"][0]["text"].is_string(),
                "{compiler}: {case}: {bound}"
            );
        }
    });
}

#[test]
fn a_model_states_a_frame_and_a_rule_gates_the_sum() {
    let directory = tempdir().unwrap();
    write_database(directory.path(), "clang-22 -O2", &["unbounded.c"]);
    fs::write(directory.path().join("mine.models"), "attrium-models 1\n@stack 1000 = elsewhere\n").unwrap();
    for (limit, code, text) in
        [(1000, 0, "its bound is 1000"), (999, 1, "elsewhere takes 1000 bytes by its model")]
    {
        let rule = format!("[[rule]]\nfunction = 'case_unknown_function'\nmax-stack = {limit}");
        fs::write(directory.path().join("rules.toml"), rule).unwrap();
        let mut check =
            attrium(directory.path(), "check compile_commands.json --models mine.models --rules rules.toml");
        let output = pipe(&mut check, b"");
        assert!(
            output.status.code() == Some(code) && String::from_utf8_lossy(&output.stdout).contains(text),
            "{output:?}"
        );
    }
}

#[test]
fn a_build_whose_frames_are_made_at_link_time_is_refused() {
    let directory = tempdir().unwrap();
    write_database(directory.path(), "clang-22 -O2 -flto", &["unbounded.c"]);
    let output = pipe(&mut attrium(directory.path(), "stack compile_commands.json"), b"");
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("--machine-code"),
        "{output:?}"
    );
}
