//! The quick, seeded slice of the campaign. scripts/campaign runs the long one.

use std::cell::RefCell;

use attrium_fuzz::THOROUGH;
use attrium_fuzz::generate::Recipe;
use attrium_fuzz::properties::{PROPERTIES, check, expected_kinds};
use attrium_oracle::interpret::Tally;
use attrium_rewrite::Rewrite;
use proptest::test_runner::{Config, RngAlgorithm, TestCaseError, TestError, TestRng, TestRunner};

/// Checks one property of so many modules, and shows the smallest that fails.
fn holds(name: &str, cases: u32) -> Tally {
    let property = PROPERTIES.iter().find(|property| property.0 == name).unwrap().1;
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let (tally, effort) = (RefCell::new(Tally::default()), RefCell::new(8));
    let outcome = runner.run(&Recipe::strategy(), |recipe| {
        let checked = check(&recipe.text(), &[property], *effort.borrow(), &mut tally.borrow_mut());
        checked.map_err(|failure| {
            effort.replace(THOROUGH);
            TestCaseError::fail(failure.to_string())
        })
    });
    match outcome {
        Ok(()) => tally.into_inner(),
        Err(TestError::Fail(failure, recipe)) => panic!("{failure}\n{}", recipe.text()),
        Err(TestError::Abort(why)) => panic!("{why}"),
    }
}

#[test]
fn no_defined_execution_contradicts_a_fact() {
    let tally = holds("sound", 2500);
    let untested: Vec<_> =
        expected_kinds().into_iter().filter(|kind| !tally.tested.contains_key(kind)).collect();
    assert!(untested.is_empty(), "never deduced and then put to the test: {untested:?}");
    for ending in ["returned", "unwound", "halted", "diverged"] {
        assert!(tally.endings.contains_key(ending), "no call {ending}");
    }
    assert!(tally.endings["returned"] * 2 > tally.endings.values().sum(), "most executions prove nothing");
}

#[test]
fn threads_and_the_order_of_definitions_change_nothing() {
    holds("deterministic", 200);
}

#[test]
fn large_modules_are_deterministic_too() {
    for seed in 0..6 {
        let source = Recipe::with_functions(seed, 150).text();
        check(&source, &[PROPERTIES[1].1], 1, &mut Tally::default())
            .unwrap_or_else(|failure| panic!("{seed}: {failure}"));
    }
}

#[test]
fn knowing_less_proves_no_more() {
    holds("monotone", 200);
}

#[test]
fn no_returned_call_is_partly_resolved() {
    holds("whole", 400);
}

#[test]
fn text_and_bitcode_survive_the_round_trip() {
    holds("round-trip", 200);
}

#[test]
fn the_outside_cannot_tell_an_optimised_module_from_its_input() {
    let tally = holds("optimize", 800);
    // Two are for GPUs, one is for sanitizers, and a clone or a convention seldom pays in so small a module.
    use Rewrite::{AddressSpaces, Conventions, InvariantLoads, SafeAccesses, Specialize};
    let rare = [AddressSpaces, InvariantLoads, SafeAccesses, Specialize, Conventions];
    for rewrite in Rewrite::ALL.iter().filter(|rewrite| !rare.contains(rewrite)) {
        assert!(
            tally.tested.contains_key(&("rewrite", rewrite.name())),
            "{rewrite:?} was never made and then run"
        );
    }
}

#[test]
fn no_run_of_the_whole_contradicts_the_summaries_of_its_parts() {
    let tally = holds("summaries", 40);
    for kind in [
        ("summaries", "pass"),
        ("function", "nounwind"),
        ("argument", "captures"),
        ("result", "range"),
        ("instruction", "dead"),
    ] {
        assert!(tally.tested.contains_key(&kind), "{kind:?} was never put to the test");
    }
}

#[test]
fn every_property_holds_of_what_campaigns_have_found() {
    let directory = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/findings");
    for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let (source, properties) =
            (std::fs::read_to_string(&path).unwrap(), PROPERTIES.map(|property| property.1));
        check(&source, &properties, THOROUGH, &mut Tally::default())
            .unwrap_or_else(|failure| panic!("{}: {failure}", path.display()));
    }
}
