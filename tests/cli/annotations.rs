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
fn skipping_annotations_hides_them_but_passes_no_rule() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM)]);
    for (flags, is_listed) in
        [("--only annotations", true), ("--only nounwind", false), ("--skip annotations", false)]
    {
        for command in ["analyze", "explain"] {
            let run = sandbox.attrium(&format!("{command} a.ll --function scramble {flags}")).exits(0, &[]);
            assert_eq!(run.stdout.contains("may carry"), is_listed, "{command} {flags}");
        }
    }
    sandbox
        .attrium("explain a.ll --function scramble --fact annotations --skip annotations")
        .prints(&["may carry"]);
    sandbox
        .attrium("check a.ll --function log_number --never-receives secret --skip annotations")
        .exits(1, &[]);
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
    let misspelt = sandbox.attrium("check a.ll --function log_number --never-receives secrt").exits(1, &[]);
    assert_has(&misspelt.stdout, &["did you mean \"secret\""]);
    sandbox
        .attrium("check a.ll --function log_number --never-receives password")
        .exits(0, &["is annotated \"password\""]);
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

/// The tags that the last instruction of `@k` to match `user` gets through its pointer, in order.
fn tags_at(text: &str, user: &str) -> Vec<String> {
    let word_after =
        |line: &str, start: &str| Some(line.split_once(start)?.1.split([',', '\\']).next()?.to_owned());
    let definition =
        |name: &str| text.lines().find(|line| line.trim().starts_with(&format!("{name} = "))).unwrap();
    let (mut pointer, mut tags) =
        (word_after(text.lines().rfind(|line| line.contains(user)).unwrap(), "ptr "), Vec::new());
    while let Some(call) =
        pointer.map(|name| definition(&name)).filter(|line| line.contains("@llvm.ptr.annotation"))
    {
        tags.insert(0, word_after(definition(&word_after(call, "addrspace(1) ").unwrap()), "c\"").unwrap());
        pointer = word_after(call, "(ptr ");
    }
    tags
}

fn round_trip(case: &str) -> String {
    let source =
        fs::read_to_string(format!("{}/tests/cases/annotations/{case}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let sandbox = Sandbox::with(&[("a.ll", &source)]);
    sandbox.attrium("spirv a.ll -o a.spv").exits(0, &[]);
    sandbox.attrium("spirv -r a.spv -o -").exits(0, &[]).stdout
}

#[test]
fn every_tag_survives_the_round_trip_and_no_result_is_dropped() {
    let entries = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases/annotations")).unwrap();
    let cases = entries.map(|entry| entry.unwrap().path()).filter(|path| path.extension().unwrap() == "ll");
    for path in cases {
        let (source, text) =
            (fs::read_to_string(&path).unwrap(), round_trip(path.file_name().unwrap().to_str().unwrap()));
        let strings =
            source.lines().filter_map(|line| Some((line.split_once(" = ")?.0, line.split_once(" c\"")?.1)));
        let tags: Vec<_> = strings
            .filter(|&(name, _)| {
                name != "@file"
                    && source.matches(&format!("{name} ")).count()
                        + source.matches(&format!("{name},")).count()
                        > 1
            })
            .collect();
        assert!(!tags.is_empty());
        tags.iter()
            .for_each(|(_, tag)| assert_has(&text, &[&format!("c\"{}", tag.split_once("\\00").unwrap().0)]));
        for function in text.split("\ndefine ").skip(1) {
            let calls = function
                .lines()
                .filter(|line| line.contains("annotation."))
                .filter_map(|line| line.trim().split_once(" = "));
            for (result, _) in calls {
                let uses = function.split([' ', ',', ')', '\n']).filter(|&word| word == result).count() - 1;
                assert!(uses > 0, "{result} in {}:\n{text}", path.display());
            }
        }
    }
}

#[test]
fn each_field_is_used_through_its_own_chain() {
    for case in ["two-one-field.ll", "field0-no-gep.ll", "str-bitcast.ll", "diff-fields.ll", "dropped.ll"] {
        let text = round_trip(case);
        for user in ["store i32 %n", "%r = load"] {
            assert_eq!(tags_at(&text, user), ["tagA", "tagB"], "{case}:\n{text}");
        }
    }
    assert_eq!(tags_at(&round_trip("diff-fields.ll"), "store i32 5"), ["tagC"]);
    assert_eq!(tags_at(&round_trip("dropped.ll"), "store i32 5"), [""; 0]);
    assert_has(&round_trip("args.ll"), &[r#"c"tagA: 3, 4\00""#]);
}
