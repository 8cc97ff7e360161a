//! The programs in tests/cases/rules, each with a rule and its true answer. A new file is a new test.
//!
//! Its first comments give the compiler's `flags:`, the arguments of `check:`, and what to `expect:`, which is `pass`,
//! `broken`, `fail` if some function must not pass, or `fail all` if none may. With `input: database` Attrium compiles the file itself.

use std::fs;
use std::path::Path;
use std::process::Command;

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::programs::setting;
use crate::support::{filter, pipe, repository, tempdir};

fn failure(path: &Path) -> Option<String> {
    let (source, directory) = (fs::read_to_string(path).unwrap(), tempdir().unwrap());
    let words = |key| shlex::split(setting(&source, key).unwrap()).unwrap();
    let compiler = if path.extension().unwrap() == "cpp" { "clang++-22" } else { "clang-22" };
    let command =
        [vec![compiler.into(), "-w".into(), "-c".into(), path.display().to_string()], words("flags:")]
            .concat();
    let is_database = setting(&source, "input:").is_some();
    let input = directory.path().join(if is_database { "compile_commands.json" } else { "input.bc" });
    if is_database {
        let entry = json!([{"directory": directory.path(), "file": path, "arguments": command}]);
        fs::write(&input, entry.to_string()).unwrap();
    } else {
        filter(Command::new(compiler).args(&command[1..]).args(["-emit-llvm", "-o"]).arg(&input), b"");
    }
    let mut check = Command::new(env!("CARGO_BIN_EXE_attrium"));
    let output = pipe(check.arg("check").arg(&input).args(words("check:")).arg("--format=json"), b"");
    let findings: Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{path:?}: {output:?}"));
    let verdicts: Vec<&Value> =
        findings["results"].as_array().unwrap().iter().map(|each| &each["verdict"]).collect();
    let is_right = match setting(&source, "expect:").unwrap() {
        "pass" => verdicts.iter().all(|&verdict| verdict == "holds"),
        "broken" => verdicts.iter().all(|&verdict| verdict == "broken"),
        "fail all" => verdicts.iter().all(|&verdict| verdict != "holds"),
        _ => verdicts.iter().any(|&verdict| verdict != "holds"),
    };
    (!is_right || verdicts.is_empty()).then(|| format!("{}: {verdicts:?}", path.display()))
}

#[test]
fn each_rule_gets_its_true_answer() {
    let entries = fs::read_dir(repository("tests/cases/rules")).unwrap();
    let paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    assert!(!paths.is_empty());
    let failures: Vec<String> = paths.par_iter().filter_map(|path| failure(path)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
