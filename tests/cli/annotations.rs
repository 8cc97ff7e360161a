//! Annotations in `analyze`, `explain` and `check`.
//!
//! A case in tests/cases/propagation says what the first argument of a function carries, as
//! `; carries: @f must=A,B may=A,B,C`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_has};

const PROGRAM: &str = r#"
@secret = private constant [7 x i8] c"secret\00", section "llvm.metadata"
@file = private constant [6 x i8] c"key.c\00", section "llvm.metadata"
@level = private constant { i32 } { i32 3 }, section "llvm.metadata"
declare void @log_number(i32) memory(none)
declare void @log_bytes(ptr captures(none)) memory(argmem: read)
declare void @log_all(i32, ...) memory(none)
declare void @log_count(i32) memory(none)

define internal i32 @scramble(i32 %x) {
  %mixed = xor i32 %x, 5
  ret i32 %mixed
}

define i32 @main(i32 %argc) {
  %key = alloca i32
  %copy = alloca i32
  call void @llvm.var.annotation.p0.p0(ptr %key, ptr @secret, ptr @file, i32 12, ptr @level)
  %k = load i32, ptr %key
  %s = call i32 @scramble(i32 %k)
  call void @log_number(i32 %s)
  store i32 %k, ptr %copy
  call void @log_bytes(ptr %copy)
  call void (i32, ...) @log_all(i32 0, i32 %k)
  call void @log_count(i32 %argc)
  ret i32 0
}
"#;

#[test]
fn each_case_carries_what_it_lists() {
    let (sandbox, mut count) = (Sandbox::with(&[]), 0);
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/propagation")).unwrap() {
        let source = fs::read_to_string(entry.unwrap().path()).unwrap();
        sandbox.write("case.ll", &source);
        let [one, many] = [1, 4].map(|jobs| {
            sandbox
                .attrium(&format!("analyze case.ll --format json --check-fixpoint -j {jobs}"))
                .exits(0, &[])
                .stdout
        });
        assert_eq!(one, many);
        let listing: Value = serde_json::from_str(&one).unwrap();
        for line in source.lines().filter_map(|line| line.strip_prefix("; carries: @")) {
            let words: Vec<&str> = line.split(' ').collect();
            let texts = |index: usize| words[index].split_terminator(['=', ',']).skip(1).collect::<Vec<_>>();
            let function =
                listing["functions"].as_array().unwrap().iter().find(|each| each["name"] == words[0]);
            let found = &function.unwrap()["arguments"][0]["annotations"];
            assert_eq!(*found, json!({"must": texts(1), "may": texts(2)}), "{line}");
            count += 1;
        }
    }
    assert!(count >= 40);
}

#[test]
fn analyze_and_explain_show_what_is_carried_and_why() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM)]);
    sandbox
        .attrium("analyze a.ll --function scramble")
        .prints(&[r#"%x: may carry "secret""#, r#"result: may carry"#]);
    sandbox.attrium("explain a.ll --function scramble --fact annotations").prints(&[
        r#"%x: may carry "secret": it comes this way"#,
        r#"main applies "secret" (3), written at key.c:12"#,
        "main loads it",
        "scramble returns it",
    ]);
    sandbox
        .attrium("explain a.ll --function main --fact %key:annotations")
        .prints(&[r#"%key: must carry "secret""#]);
    sandbox.attrium("explain a.ll --function main --fact annotations").prints(&["no annotations"]);
    sandbox.attrium("explain a.ll --function main --fact %nope:annotations").exits(2, &["no value `%nope`"]);
}

#[test]
fn a_rule_keeps_an_annotation_from_some_functions() {
    let rules = "[[rule]]\nfunction = \"log_*\"\nnever-receives = \"secret\"\n";
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM), ("rules.toml", rules)]);
    let run = sandbox.attrium("check a.ll --rules rules.toml").exits(1, &[]);
    assert_has(
        &run.stdout,
        &[
            r#"FAIL log_number: never receives "secret": it reaches argument 1"#,
            "scramble computes with it",
            r#"FAIL log_bytes: never receives "secret": it reaches what argument 1 points to"#,
            r#"FAIL log_all: never receives "secret": it reaches a variadic argument"#,
            "pass log_count",
        ],
    );
    sandbox
        .attrium("check a.ll --function log_count --never-receives secret")
        .prints(&["1 passed, 0 failed"]);
    sandbox
        .attrium("check a.ll --function log_number --never-receives secrt")
        .exits(0, &["is annotated \"secrt\""]);
    sandbox.attrium("check a.ll --function lg_number --never-receives secret").exits(1, &[]);
}

#[test]
fn a_way_through_unknown_code_fails_the_rule_and_says_so() {
    let source = PROGRAM.replace(
        "declare void @log_number(i32) memory(none)",
        "declare void @log_number(i32)\ndeclare i32 @fetch()",
    );
    let source = source
        .replace("call void @log_count(i32 %argc)", "%n = call i32 @fetch()\ncall void @log_count(i32 %n)");
    let run = Sandbox::with(&[("a.ll", &source)])
        .attrium("check a.ll --function log_count --never-receives secret");
    assert_has(&run.exits(1, &[]).stdout, &["could not be ruled out", "unknown code", "call of fetch"]);
}
