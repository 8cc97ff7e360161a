//! `explain`, and the patterns that pick functions.

use serde_json::Value;

use crate::support::Sandbox;

const PROGRAM: &str = r#"
@slot = global ptr null
declare void @free(ptr)
declare void @mystery()
declare void @rare()
declare void @_ZSt20__throw_length_errorPKc(ptr)

define void @release(ptr %p) {
  call void @free(ptr %p)
  ret void
}
define void @long_way(ptr %p) {
  call void @release(ptr %p)
  ret void
}
define void @both(ptr %p) {
  call void @long_way(ptr %p)
  call void @mystery()
  call void @release(ptr %p)
  ret void
}
define void @ping(i1 %c) {
  call void @pong(i1 %c)
  ret void
}
define void @pong(i1 %c) {
  br i1 %c, label %again, label %done
again:
  call void @ping(i1 %c)
  br label %done
done:
  ret void
}
define void @doubtful() {
  call void @mystery()
  ret void
}
define void @more_doubtful() {
  call void @doubtful()
  call void @rare()
  ret void
}
define weak void @replaceable() {
  ret void
}
define void @picks(i1 %c, ptr %p) {
  %f = select i1 %c, ptr @release, ptr @keep
  call void %f(ptr %p)
  ret void
}
define void @keep(ptr %p) {
  store ptr %p, ptr @slot
  ret void
}
define ptr @maybe(i1 %c) {
  %p = select i1 %c, ptr @slot, ptr null
  ret ptr %p
}
define internal ptr @through(ptr %p) {
  ret ptr %p
}
define ptr @outer(i1 %c) {
  %p = call ptr @maybe(i1 %c)
  %q = call ptr @through(ptr %p)
  ret ptr %q
}
define void @spins(ptr %flag) {
  br label %loop
loop:
  %set = load atomic i8, ptr %flag acquire, align 1
  %done = icmp ne i8 %set, 0
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
define linkonce_odr void @_ZN3dsp4RingIfE4pushEf(float %x) {
  call void @_ZSt20__throw_length_errorPKc(ptr null)
  unreachable
}
@_ZN3dsp5aliasEf = alias void (float), ptr @_ZN3dsp4RingIfE4pushEf
"#;

fn sandbox() -> Sandbox {
    Sandbox::with(&[("p.ll", PROGRAM)])
}

fn json(options: &str) -> Value {
    serde_json::from_str(
        &sandbox().attrium(&format!("explain p.ll --format json {options}")).prints(&[]).stdout,
    )
    .unwrap()
}

fn sentences(chain: &Value) -> String {
    chain.as_array().unwrap().iter().map(|link| link["text"].as_str().unwrap()).collect::<Vec<_>>().join("; ")
}

#[test]
fn each_kind_of_fact_leads_to_its_cause() {
    for (function, fact, verdict, chain) in [
        ("both", "nofree", "broken", "both calls release; release calls free, which frees memory"),
        (
            "more_doubtful",
            "nounwind",
            "undecided",
            "more_doubtful calls rare, which has no body and no model",
        ),
        ("replaceable", "nosync", "undecided", "replaceable has a body that the linker may replace"),
        (
            "picks",
            "nofree",
            "undecided",
            "picks may call release through a pointer; release calls free, which frees memory",
        ),
        ("ping", "norecurse", "broken", "ping calls pong; pong calls ping"),
        ("ping", "willreturn", "undecided", "ping makes a recursive call that is not shown to end"),
        ("ping", "noreturn", "broken", "ping returns"),
        (
            "doubtful",
            "norecurse",
            "undecided",
            "doubtful calls mystery, which has no body and no model; doubtful may be reached again from that code",
        ),
        ("spins", "nosync", "broken", "spins makes an atomic access that orders others"),
        ("spins", "willreturn", "undecided", "spins has a loop that is not shown to end"),
        ("keep", "'memory(argmem: readwrite)'", "broken", "keep writes memory that is not its own"),
        ("keep", "%p:nocapture", "broken", "keep stores it, or turns it into another value"),
        (
            "long_way",
            "arg0:nofree",
            "broken",
            "long_way calls release; release calls free, which frees memory",
        ),
        (
            "through",
            "arg0:nonnull",
            "undecided",
            "outer calls maybe; maybe returns a constant of which it is not true",
        ),
        ("keep", "nonnull", "undecided", "keep may be called with anything, by code that is not seen"),
        (
            "push",
            "nounwind",
            "broken",
            "dsp::Ring<float>::push calls std::__throw_length_error, which throws",
        ),
        ("both", "@alloc", "broken", "both calls release; release calls free, which frees memory"),
        (
            "ping",
            "nofree",
            "holds",
            "ping makes no live call that may free; ping calls pong, which keeps to it",
        ),
        ("spins", "nonnull", "holds", "spins uses it on every path in a way that is undefined otherwise"),
        (
            "maybe",
            "readonly",
            "holds",
            "maybe makes no other access in its live code or its callees, but to its own stack",
        ),
    ] {
        let answer = &json(&format!("--function {function} --fact {fact}"))["functions"][0]["facts"][0];
        assert_eq!(
            (answer["verdict"].as_str().unwrap(), &*sentences(&answer["chain"])),
            (verdict, chain),
            "{function} {fact}"
        );
    }
}

#[test]
fn the_text_tells_does_from_could_not_be_ruled_out() {
    sandbox().attrium("explain p.ll --function both --function doubtful --fact nofree").prints(&[
        "both\n  not nofree: it does free memory\n    both calls release  `call void @release(ptr %p)`\n",
        "nearer, this is in doubt:\n    both calls mystery",
        "doubtful\n  not nofree: could not be ruled out\n",
        "not \u{1b}",
    ]);
}

#[test]
fn the_answers_are_the_same_on_any_number_of_threads() {
    let all = json("--function * -j 1");
    assert_eq!(all, json("--function * -j 4"));
    assert!(!all.to_string().contains("beyond the limits"), "{all}");
}

#[test]
fn unknown_code_is_ranked_by_the_facts_that_a_model_could_win() {
    let ranking = json("--rank --fact nofree");
    let row = |row: &Value| format!("{} {} {} {}", row["function"], row["facts"], row["alone"], row["cost"]);
    let rows: Vec<String> = ranking["ranking"].as_array().unwrap().iter().map(row).collect();
    assert_eq!(rows, [r#""mystery" 2 1 1.5"#, r#""replaceable" 1 1 1.0"#, r#""rare" 1 0 0.5"#]);
}

#[test]
fn a_function_has_many_names() {
    for pattern in [
        "'dsp::Ring<float>::push(float)'",
        "dsp::Ring::push",
        "'dsp::R*'",
        "push",
        "dsp::alias",
        "@_ZN3dsp4RingIfE4pushEf",
    ] {
        let functions = &json(&format!("--function {pattern} --fact nofree"))["functions"];
        assert_eq!(
            (&functions[0]["demangled"], &functions[1]),
            (&"dsp::Ring<float>::push(float)".into(), &Value::Null)
        );
    }
}

#[test]
fn mistakes_are_named() {
    let run = |options: &str| sandbox().attrium(&format!("explain p.ll {options}"));
    run("--function relaese")
        .exits(2, &["no function definition matches `relaese`", "did you mean `release`"]);
    run("--function mystery").exits(2, &["only declared"]);
    run("--function keep --fact nofre").exits(2, &["`nofre` is not a fact"]);
    run("--function keep --fact 'memory(sometimes)'").exits(2, &["is not a fact"]);
    run("--function keep --fact result:nonnull").exits(2, &["no position"]);
    run("--function keep --fact nofree --skip nofree").prints(&["was not analysed"]);
}

#[test]
fn a_name_cannot_drive_the_terminal() {
    let sandbox = Sandbox::with(&[(
        "p.ll",
        "define void @\"a\\1B[2J\\0Ab\"(ptr %\"\\1B\") {\n call void %\"\\1B\"()\n ret void\n}",
    )]);
    for command in
        ["analyze", "explain --function *", "explain --rank", "check --function * --require nounwind"]
    {
        let printed = sandbox.attrium(&format!("{command} p.ll")).stdout;
        assert!(
            printed.contains("[2J") && !printed.contains('\u{1b}') && !printed.contains("\nb"),
            "{printed}"
        );
    }
}

#[test]
fn colour_can_be_forced_and_refused() {
    let has_colour = |variables: &[(&str, &str)]| {
        let sandbox = sandbox();
        let mut command = sandbox.command(crate::support::ATTRIUM, "explain p.ll --function keep");
        command
            .env_remove("NO_COLOR")
            .envs(variables.iter().copied())
            .output()
            .unwrap()
            .stdout
            .contains(&0x1b)
    };
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}
