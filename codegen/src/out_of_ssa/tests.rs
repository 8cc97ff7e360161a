//! Merges values whether or not they interfere, to show that the checker and the simulated runs would each catch that.

use attrium_fuzz::load;
use attrium_fuzz::payload::{case_launch, generate, launch};
use attrium_oracle::interpret::kernel::expect;
use attrium_oracle::launch::Launch;
use attrium_simulator::visa::simulate;

use super::{Allocated, Conflicts, Function, Result, Waits, affinity, allocate, checker, coalesce};
use crate::{Allocator, Error, Options, Output, compile_with};

fn careless(function: Function) -> Result<Allocated> {
    let variables = coalesce::coalesce(&function, &affinity::affinities(&function), &Conflicts::default());
    Ok(Allocated::new(function, variables))
}

fn careless_but_checked(function: Function) -> Result<Allocated> {
    let waits = Waits::new(&function);
    let allocated = careless(function)?;
    checker::check(&allocated, &waits).map(|()| allocated)
}

fn case(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../tests/cases/payload/{name}.ll", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

fn compiled(source: &str, allocator: Allocator) -> std::result::Result<Output, Error> {
    compile_with(&load(source).unwrap(), &Options::default(), allocator)
}

/// What the checker says of a careless merge.
fn rejection(source: &str) -> Option<String> {
    let message = compiled(source, careless_but_checked).err()?.to_string();
    message.contains("in @k: the checker rejects").then_some(message)
}

/// Whether a careless merge leaves something else in the buffers than the IR does.
fn goes_wrong(source: &str, launch: &Launch) -> bool {
    let wanted = expect(&load(source).unwrap(), launch).unwrap();
    let found = simulate(&compiled(source, careless).unwrap().text, launch);
    found.is_ok_and(|found| wanted.admits(&found).is_err())
}

#[test]
fn the_checker_rejects_a_merge_of_payloads_that_interfere() {
    let source = case("value-read-after-update");
    let message = rejection(&source).unwrap();
    assert!(message.contains("the field `y`") && message.contains("%old = call"), "{message}");
    assert_eq!(compiled(&source, careless).unwrap().payload_copies, 0);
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
    assert_eq!(compiled(source, allocate).unwrap().phi_copies, 1);
    assert!(rejection(source).unwrap().contains("store i32 %start"));
}

#[test]
fn a_read_after_an_update_goes_wrong_without_the_interference_check() {
    assert!(goes_wrong(&case("value-read-after-update"), &case_launch(10)));
}

#[test]
fn random_programs_catch_a_careless_merge() {
    let caught = (0..100).filter(|&seed| goes_wrong(&generate(seed), &launch(seed))).count();
    assert!(caught >= 10, "only {caught} do");
}
