//! Payload programs mean the same to the interpreter as their vISA does to the simulator.

use std::fs;

use attrium_codegen::Options;
use attrium_fuzz::load;
use attrium_fuzz::payload::{case_launch, compare, generate, launch};
use attrium_oracle::interpret::kernel::expect;

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/cases/payload");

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
fn random_programs_simulate_to_what_they_mean() {
    for seed in 0..500 {
        compare(&generate(seed), &launch(seed), &Options::default())
            .unwrap_or_else(|failure| panic!("seed {seed}: {failure}"));
    }
}

#[test]
fn random_programs_leave_something_to_compare() {
    for seed in 0..100 {
        let wanted = expect(&load(&generate(seed)).unwrap(), &launch(seed)).unwrap();
        assert!(wanted.0[0][..4].iter().all(Option::is_some), "the digest of seed {seed} is undefined");
    }
}
