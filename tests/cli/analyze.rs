//! `analyze`, `annotate` and the options for facts.

use serde_json::{Value, json};

use crate::support::Sandbox;

const SHAPES: &str = include_str!("../../examples/shapes.ll");

fn shapes() -> Sandbox {
    Sandbox::with(&[("shapes.ll", SHAPES)])
}

#[test]
fn the_readme_shows_what_the_example_prints() {
    let printed = shapes()
        .attrium("analyze shapes.ll --function area")
        .prints(&["@area", "not dereferenceable(2)"])
        .stdout;
    assert!(include_str!("../../README.md").contains(&printed), "{printed}");
}

#[test]
fn json_has_its_promised_keys() {
    let printed = shapes()
        .attrium("analyze shapes.ll --format json --function 'a*' --only range,callees,liveness,returned");
    let none = json!({"must": [], "may": []});
    let expected = json!({
        "schema": 1,
        "functions": [{
            "name": "area", "demangled": "area", "place": null, "exact": true, "called": true, "attributes": [], "proved": [],
            "result": {"attributes": ["range(i32 0, 65026)"], "proved": ["range(i32 0, 65026)"], "annotations": none},
            "arguments": [
                {"name": "%oblong", "attributes": [], "proved": [], "annotations": none},
                {"name": "%sides", "attributes": [], "proved": [], "annotations": none},
            ],
            "returned": {"values": [], "unresolved": ["%area"]},
            "dead_blocks": ["%fail"],
            "indirect_calls": [{"block": "%entry", "callee": "%formula", "callee_set": 0}],
        }],
        "callee_sets": [["rectangle", "square"]],
    });
    assert_eq!(serde_json::from_str::<Value>(&printed.prints(&[]).stdout).unwrap(), expected);
}

#[test]
fn annotate_writes_on_functions_and_on_indirect_calls() {
    shapes().attrium("annotate shapes.ll -o - --check-fixpoint").prints(&[
        "define range(i32 0, 65026) i32 @area(",
        "call range(i32 0, 65026) i32 %formula(",
        "!{ptr @rectangle, ptr @square}",
    ]);
}

#[test]
fn only_none_changes_nothing() {
    let linked = shapes().attrium("link shapes.ll -o -").prints(&[]).stdout;
    assert_eq!(shapes().attrium("annotate shapes.ll -o - --only none").prints(&[]).stdout, linked);
}

#[test]
fn a_skipped_analysis_takes_along_what_rests_on_it() {
    let run = |options: &str| shapes().attrium(&format!("analyze shapes.ll --function area {options}"));
    run("--only nounwind").prints(&["function: nounwind\n", "not range"]);
    run("--skip nosync").prints(&["nounwind", "not nosync"]);
    run("--skip liveness").prints(&["not nounwind", "not dead blocks"]);
    run("--skip callees").prints(&["not nounwind", "not call through"]);
}

#[test]
fn mistakes_in_the_options_are_named() {
    let sandbox = shapes();
    sandbox.write("bad.models", "nonsense\n");
    sandbox.attrium("analyze shapes.ll --only nounwnd").exits(2, &["nounwnd", "nounwind, noreturn"]);
    sandbox
        .attrium("analyze shapes.ll --function volume")
        .exits(2, &["no function definition matches `volume`"]);
    sandbox.attrium("analyze shapes.ll --models missing").exits(2, &["cannot read missing"]);
    sandbox.attrium("analyze shapes.ll --models bad.models").exits(1, &["bad.models:1:1: error", "nonsense"]);
}

#[test]
fn stats_show_the_budgets_and_the_parallelism() {
    let parameters = vec!["ptr"; 129].join(", ");
    let sandbox =
        Sandbox::with(&[("wide.ll", &format!("define void @wide({parameters}) {{\n ret void\n}}"))]);
    let shown = [
        "over-budget-arguments: 1\n",
        "over-budget-uses: 0\n",
        "\nwork: ",
        "critical-path: ",
        "serial-share: ",
    ];
    sandbox.attrium("analyze wide.ll --stats").exits(0, &shown);
}

#[test]
fn a_large_program_gets_a_summary() {
    let functions: String =
        (0..41).map(|n| format!("define void @f{n}() {{\n call void @g()\n ret void\n}}\n")).collect();
    let sandbox = Sandbox::with(&[("many.ll", &format!("{functions}declare void @g()"))]);
    sandbox.attrium("analyze many.ll").prints(&["41 defined", "no model: 1. Most called: g.", "not @f0"]);
}
