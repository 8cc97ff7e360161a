//! The code generator, held to Intel's tools and to results that are computed here.
//!
//! Intel's finalizer takes the payload cases without a word, and leaves no needless move in their loops.

mod accuracy;
mod binary;
mod builtins;
mod compiled;
mod facts;
mod meaning;

use std::fs;
use std::process::Command;

use attrium_attributes::payload::Operation;
use attrium_codegen::{Options, compile};
use attrium_fuzz::load;

use crate::support::{repository, run, shared, tempdir};

/// The native code for `text`, without comments.
fn finalize(text: &str) -> Vec<String> {
    let directory = tempdir().unwrap();
    fs::write(directory.path().join("k.visaasm"), text).unwrap();
    let mut finalizer = Command::new("GenX_IR");
    let output = finalizer
        .args(["k.visaasm", "-platform", "PVCXT", "-binary", "-output"])
        .current_dir(&directory)
        .output()
        .unwrap();
    let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(output.status.success() && said.lines().all(|line| line.starts_with("GenX_IR")), "{said}");
    let native = fs::read_to_string(directory.path().join("k.asm")).unwrap();
    native.lines().map(|line| line.split("//").next().unwrap().trim().to_owned()).collect()
}

/// The lines between a label and a jump back to it, and those of the subroutines, which the cases call in loops.
fn in_loops(native: &[String]) -> Vec<&String> {
    let mut is_repeated = vec![false; native.len()];
    for (start, label) in
        native.iter().enumerate().filter_map(|(index, line)| Some((index, line.strip_suffix(':')?)))
    {
        let is_end = |line: &String| {
            line.split_whitespace()
                .any(|word| word == label || label.starts_with("instance") && word == "ret")
        };
        native[start..]
            .iter()
            .rposition(is_end)
            .into_iter()
            .for_each(|length| is_repeated[start..=start + length].fill(true));
    }
    native.iter().zip(is_repeated).filter(|line| line.1).map(|line| line.0).collect()
}

#[test]
fn the_payload_cases_have_no_needless_move_in_their_native_loops() {
    for path in fs::read_dir(repository("tests/cases/payload")).unwrap().map(|entry| entry.unwrap().path()) {
        let source = fs::read_to_string(&path).unwrap();
        let native = finalize(&compile(&load(&source).unwrap(), &Options::default()).unwrap().text);
        let repeated = in_loops(&native);
        let count = |opcode: &str| {
            repeated.iter().filter(|line| line.split([' ', '.']).any(|word| word == opcode)).count()
        };
        let bound = source.lines().find_map(|line| line.strip_prefix("; loop-moves-at-most: ")?.parse().ok());
        assert!(count("mov") <= bound.unwrap(), "{}: {repeated:#?}", path.display());
        assert_eq!(count("load_block2d") > 0, source.contains("label %loop"), "{}", path.display());
    }
}

#[test]
#[ignore = "needs ../shared"]
fn intels_test_inputs_are_analysed() {
    let directory = shared("outside/igc");
    let paths = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let mut payloads = 0;
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "ll")) {
        let listing =
            run(Command::new(env!("CARGO_BIN_EXE_attrium")).args(["analyze", "--format", "json"]).arg(&path));
        let module = load(&fs::read_to_string(&path).unwrap()).unwrap();
        let options = attrium_attributes::Options::default().check_fixpoint(true);
        let (facts, gpu) = attrium_attributes::examine(&module, &options, |facts, examiner| {
            (facts.clone(), examiner.gpu.clone())
        });
        assert_eq!(facts.unstable(), None);
        let facts = gpu.payloads;
        for (id, body) in module.definitions() {
            for inst in body.insts().filter(|&inst| {
                matches!(Operation::of(&module, body, inst), Some(Ok(Operation::Create { .. })))
            }) {
                let found = facts.function(id).unwrap();
                let is_known = !found.points_at(inst).is_empty() || found.escaped().contains(&inst.into());
                assert!(is_known && listing.contains("\"payloads\""), "{}", path.display());
                payloads += 1;
            }
        }
    }
    assert!(payloads > 50, "only {payloads} payloads");
}
