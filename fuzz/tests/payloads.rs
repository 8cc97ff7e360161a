//! Payload programs mean the same to the interpreter as their vISA does to the simulator.

use std::fs;

use attrium_codegen::{Options, Output, compile};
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

fn case(name: &str) -> String {
    fs::read_to_string(format!("{CASES}/{name}.ll")).unwrap()
}

fn compiled(source: &str, options: &Options) -> Result<Output, String> {
    compile(&load(source).unwrap(), options).map_err(|error| error.to_string())
}

/// What the checker says when values are merged whether or not they interfere.
fn rejection(source: &str) -> Option<String> {
    let mut options = Options::default();
    options.skip_interference_check = true;
    compiled(source, &options).err().filter(|message| message.contains("in @k: the checker rejects"))
}

#[test]
fn the_checker_rejects_a_merge_of_payloads_that_interfere() {
    let source = case("value-read-after-update");
    let message = rejection(&source).unwrap();
    assert!(message.contains("the field `y`") && message.contains("%old = call"), "{message}");
    assert_eq!(compiled(&source, &careless()).unwrap().payload_copies, 0);
    for name in [
        "value-lost-copy",
        "value-swap",
        "value-live-across-call",
        "value-divergent-update",
        "pointer-live-source",
    ] {
        assert!(rejection(&case(name)).is_some(), "{name}");
    }
    assert_eq!(rejection(&case("value-dead-field")), None);
}

#[test]
fn a_scalar_outlasts_the_lanes_that_run_while_others_wait() {
    // On each lane's own path, %start is dead once the loop begins.
    let source = "declare i32 @_Z22get_sub_group_local_idv()
        define spir_kernel void @k(ptr addrspace(1) %out, i32 %n) {
        %lane = call i32 @_Z22get_sub_group_local_idv()
        %start = mul i32 %n, 3
        %low = icmp ult i32 %lane, 5
        br i1 %low, label %loop, label %others
        loop:
        %i = phi i32 [ %start, %0 ], [ %next, %loop ]
        %next = add i32 %i, 1
        store volatile i32 %next, ptr addrspace(1) %out
        %more = icmp slt i32 %next, 100
        br i1 %more, label %loop, label %done
        others:
        store i32 %start, ptr addrspace(1) %out
        br label %done
        done:
        ret void
        }";
    assert_eq!(compiled(source, &Options::default()).unwrap().phi_copies, 1);
    assert!(rejection(source).unwrap().contains("store i32 %start"));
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
    let source = case("value-read-after-update");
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
