//! The quick, seeded slice of the differential run on generated C and C++. scripts/campaign runs the long one.

use attrium_fuzz::differential::{Tally, check};
use attrium_fuzz::programs::{Recipe, families};

const PROGRAMS: u64 = 16;

#[test]
fn generated_programs_print_the_same_after_each_command() {
    let mut tally = Tally::new();
    for seed in 0..PROGRAMS {
        let recipe = Recipe::new(seed, Vec::new());
        let findings = check(env!("CARGO_BIN_EXE_attrium").as_ref(), &recipe, &mut tally).unwrap();
        if let Some(finding) = findings.first() {
            panic!("{finding}\n`FROM={seed} SOURCES=1 scripts/campaign programs` shrinks it");
        }
    }
    for family in families() {
        let counts = tally.get(family).copied().unwrap_or_default();
        assert!(counts.agree > counts.passed_over, "too few scenes of {family} were compared: {counts:?}");
    }
}

#[test]
fn no_generated_call_goes_outside_its_targets() {
    let mut tally = Tally::new();
    for seed in 0..6 {
        // With few scenes, it is likely that none lets outside code supply a function.
        let recipe = Recipe { scenes: 0..3, ..Recipe::new(seed, vec!["dispatch".into()]) };
        let findings = check(env!("CARGO_BIN_EXE_attrium").as_ref(), &recipe, &mut tally).unwrap();
        assert!(findings.is_empty(), "{}", findings[0]);
    }
    assert!(tally["dispatch"].agree > 12, "{tally:?}");
}
