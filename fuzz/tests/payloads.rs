//! Payload programs mean the same to the interpreter as their vISA does to the simulator.

use std::fs;

use attrium_codegen::Options;
use attrium_fuzz::load;
use attrium_fuzz::payload::{compare, generate, launch};
use attrium_oracle::interpret::kernel::expect;
use attrium_oracle::launch::{Argument, Launch};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/cases/payload");

/// The cases read a surface of 64 x 64 dwords down to row `rows`. Its rows differ by no fixed amount.
fn case_launch(rows: i32) -> Launch {
    let surface: Vec<i32> = (0..64 * 64).map(|index: i32| index.wrapping_pow(3)).collect();
    Launch::new("k", vec![Argument::ints(&[0; 32]), Argument::ints(&surface), Argument::int(rows)])
        .with_size(16, 16)
}

/// Merges payloads whether or not they interfere, and lets the result through.
fn careless() -> Options {
    let mut options = Options::default();
    (options.skip_interference_check, options.skip_checker) = (true, true);
    options
}

#[test]
fn the_cases_simulate_to_what_they_mean() {
    let paths: Vec<_> = fs::read_dir(CASES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(paths.len() >= 5);
    for (path, rows) in paths.iter().flat_map(|path| [1, 10, 70].map(|rows| (path, rows))) {
        compare(&fs::read_to_string(path).unwrap(), &case_launch(rows), &Options::default())
            .unwrap_or_else(|failure| panic!("{}, {rows} rows: {failure}", path.display()));
    }
}

#[test]
fn a_read_after_an_update_goes_wrong_without_the_interference_check() {
    let source = fs::read_to_string(format!("{CASES}/value-read-after-update.ll")).unwrap();
    assert_eq!(compare(&source, &case_launch(10), &careless()).unwrap_err().kind, "wrong result");
}

#[test]
fn random_programs_simulate_to_what_they_mean() {
    for seed in 0..500 {
        compare(&generate(seed), &launch(seed), &Options::default())
            .unwrap_or_else(|failure| panic!("seed {seed}: {failure}"));
    }
}

#[test]
fn random_programs_catch_a_careless_merge() {
    let outcomes = (0..100).map(|seed| compare(&generate(seed), &launch(seed), &careless()));
    let caught = outcomes.filter_map(Result::err).filter(|failure| failure.kind == "wrong result").count();
    assert!(caught >= 10, "only {caught} do");
}

#[test]
fn random_programs_leave_something_to_compare() {
    for seed in 0..100 {
        let wanted = expect(&load(&generate(seed)).unwrap(), &launch(seed)).unwrap();
        assert!(wanted.0[0][..4].iter().all(Option::is_some), "the digest of seed {seed} is undefined");
    }
}
