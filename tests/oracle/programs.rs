//! The programs in tests/cases/programs, on which a true fact or a sound rewrite can lead LLVM astray.
//!
//! Each says in its first comments what to compile it with (`flags:`) and what it prints (`prints:`). It must print
//! that after each of Attrium's rewrites and `clang-22 -O2`. A new file is a new test.

use std::fs;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;

use crate::support::{filter, pipe, repository, tempdir};

const REWRITES: [&[&str]; 4] =
    [&["annotate"], &["annotate", "--closed-world"], &["optimize"], &["optimize", "--closed-world"]];

/// What a comment of the source says after `key`.
pub fn setting<'a>(source: &'a str, key: &str) -> Option<&'a str> {
    source.lines().find_map(|line| {
        Some(line.strip_prefix("// ").or(line.strip_prefix("; "))?.strip_prefix(key)?.trim())
    })
}

fn words<'a>(source: &'a str, key: &str) -> Vec<&'a str> {
    setting(source, key).unwrap_or_else(|| panic!("no `{key}` in\n{source}")).split_whitespace().collect()
}

fn failures(path: &Path) -> Vec<String> {
    let (source, directory) = (fs::read_to_string(path).unwrap(), tempdir().unwrap());
    let compiler = if path.extension().unwrap() == "cpp" { "clang++-22" } else { "clang-22" };
    let (input, program) = (directory.path().join("input.bc"), directory.path().join("program"));
    let mut compile = Command::new(compiler);
    compile.args(["-w", "-c", "-emit-llvm"]).args(words(&source, "flags:"));
    if path.extension().unwrap() == "ll" {
        compile.args(["-Xclang", "-disable-llvm-passes"]);
    }
    filter(compile.arg(path).arg("-o").arg(&input), b"");
    let failure = |rewrite: &&[&str]| {
        let module = filter(
            Command::new(env!("CARGO_BIN_EXE_attrium")).args(*rewrite).arg(&input).args(["-o", "-"]),
            b"",
        );
        let mut link = Command::new(compiler);
        filter(
            link.args(["-w", "-O2", "-pthread", "-fuse-ld=lld", "-x", "ir", "-", "-o"]).arg(&program),
            &module,
        );
        let output = pipe(&mut Command::new(&program), b"");
        let printed = String::from_utf8_lossy(&output.stdout);
        let is_right = output.status.success() && printed.split_whitespace().eq(words(&source, "prints:"));
        (!is_right).then(|| format!("{} after {rewrite:?}: {}, {printed:?}", path.display(), output.status))
    };
    REWRITES.iter().filter_map(failure).collect()
}

#[test]
fn each_program_prints_the_same_after_every_rewrite() {
    let entries = fs::read_dir(repository("tests/cases/programs")).unwrap();
    let paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    let failures: Vec<String> = paths.par_iter().flat_map_iter(|path| failures(path)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
