//! Builds C programs against the header and both forms of the library, and runs them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Cargo puts the libraries beside the test.
fn library(name: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(name)
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs it"));
    assert!(
        output.status.success(),
        "{command:?}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn build(source: &str, program: &Path, flags: &[&OsStr]) {
    let mut clang = Command::new("clang-22");
    clang.current_dir(ROOT).args([
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        "-fuse-ld=lld",
        "-Iinclude",
    ]);
    run(clang.args([source, "-o"]).arg(program).args(flags));
}

#[test]
fn the_example_runs_with_the_static_library() {
    let directory = tempfile::tempdir().unwrap();
    let (program, written) = (directory.path().join("facts"), directory.path().join("out.ll"));
    let archive = library("libattrium_c.a");
    build("examples/facts.c", &program, &[archive.as_ref(), "-lm".as_ref(), "-Wl,--gc-sections".as_ref()]);
    let input = Path::new(ROOT).join("../examples/shapes.ll");
    let listing = run(Command::new(program).arg(&written).arg(&input));
    assert!(listing.contains("  calls square\n") && listing.contains("nounwind"), "{listing}");
    let expected = attrium::Program::load([input]).unwrap().optimize(&Default::default()).unwrap();
    assert_eq!(std::fs::read_to_string(written).unwrap(), expected.to_text());
}

#[test]
fn every_function_works_in_the_shared_library() {
    let directory = tempfile::tempdir().unwrap();
    let (program, shared) = (directory.path().join("interface"), library("libattrium_c.so"));
    build("tests/interface.c", &program, &[shared.as_ref(), "-fsanitize=address".as_ref()]);
    assert_eq!(run(Command::new(program).current_dir(&directory)), "done\n");

    let read = |path: &str| std::fs::read_to_string(Path::new(ROOT).join(path)).unwrap();
    let (header, test) = (read("include/attrium.h"), read("tests/interface.c"));
    let symbols = run(Command::new("llvm-nm-22").args(["-D", "--defined-only", "-j"]).arg(shared));
    assert!(symbols.lines().count() > 30, "{symbols}");
    for call in symbols.lines().map(|symbol| format!("{symbol}(")) {
        assert!(
            header.contains(&call) && test.contains(&call),
            "{call}) is not in the header, or is not tested"
        );
    }
}
