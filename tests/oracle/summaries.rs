//! `attrium summarize`, on programs that try to make a summary false.
//!
//! A file in tests/summaries is compiled once for each `PART`: 0 is the user, and each other is a library that may use
//! those after it. A line `// VERDICT: FLAGS => TEXT` gives what `check` must say from the summaries. `fails` is `broken`
//! or `undecided`. Optimised libraries may leave more undecided, but must not pass more.

use std::fs;

use serde_json::{Value, json};

use crate::builds::sandbox::{Sandbox, assert_has};
use crate::builds::sh;
use crate::support::repository;

/// The user's flags of `check`, as a rule in a file.
fn rule(name: usize, flags: &str) -> String {
    let words: Vec<&str> = flags.split(' ').filter(|&word| word != "--closed-world").collect();
    let list = |key: &str| {
        let values =
            words.windows(2).filter(|pair| pair[0].strip_prefix("--") == Some(key)).map(|pair| pair[1]);
        Some(Vec::from_iter(values))
            .filter(|values| !values.is_empty())
            .map(|values| format!("{key} = {}\n", json!(values)))
    };
    let keys = ["function", "never-calls", "never-receives", "require", "allow"].into_iter().filter_map(list);
    format!(
        "[[rule]]\nname = \"{name}\"\ninclude-exits = {}\n{}",
        words.contains(&"--include-exits"),
        String::from_iter(keys)
    )
}

fn check_case(name: &str) {
    let source = fs::read_to_string(repository("tests/summaries").join(name)).unwrap();
    let sandbox = Sandbox::with(&[(name, &source)]);
    let lines = source.lines().filter_map(|line| line.strip_prefix("// ")?.split_once(": --"));
    let expected: Vec<(&str, String, &str)> = lines
        .map(|(verdict, rest)| (verdict, rest.split_once(" => ").unwrap_or((rest, ""))))
        .map(|(verdict, (flags, text))| (verdict, format!("--{flags}"), text))
        .collect();
    assert!(expected.len() >= 5);
    let compile = |part: usize, level: &str| {
        let hierarchy = if name.ends_with("cpp") { "-flto -fwhole-program-vtables" } else { "" };
        sh(
            &sandbox,
            &format!("clang-22 -w -g {level} {hierarchy} -DPART={part} -emit-llvm -c {name} -o {part}.bc"),
        );
    };
    compile(0, "-O0");
    let mut wrong = Vec::new();
    for level in ["-O0", "-O2"] {
        let mut models = String::new();
        for part in (1..=2).rev().filter(|part| source.contains(&format!("PART == {part}"))) {
            compile(part, level);
            sandbox
                .attrium(&format!("summarize {part}.bc {models} -o {part}.models"))
                .exits(0, &["not warning"]);
            models = format!("--models {part}.models");
        }
        for world in ["", "--closed-world"] {
            let asked = || {
                expected
                    .iter()
                    .enumerate()
                    .filter(|entry| entry.1.1.contains("--closed-world") != world.is_empty())
            };
            if asked().next().is_none() {
                continue;
            }
            sandbox
                .write("rules.toml", String::from_iter(asked().map(|(index, entry)| rule(index, &entry.1))));
            let check = format!("check 0.bc {models} {world} --rules rules.toml --check-fixpoint");
            let run = sandbox.attrium(&format!("{check} --format json"));
            let findings: Value = serde_json::from_str(&run.stdout).expect(&run.stderr);
            for (index, (verdict, flags, text)) in asked() {
                let own = findings["results"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .filter(|it| it["rule"].as_str() == Some(&index.to_string()));
                let worst =
                    own.max_by_key(|it| (it["verdict"] != "holds", it["verdict"] == "broken")).unwrap();
                let links =
                    worst["chain"].as_array().unwrap().iter().chain(worst["left_out"].as_array().unwrap());
                let link = |it: &Value| {
                    format!(
                        "{}:{}: {}\n",
                        it["place"]["file"].as_str().unwrap_or(""),
                        it["place"]["line"],
                        it["text"].as_str().unwrap()
                    )
                };
                let (found, chain) = (worst["verdict"].as_str().unwrap(), String::from_iter(links.map(link)));
                let is_right = match (*verdict, level) {
                    ("holds", "-O2") => matches!(found, "holds" | "undecided"),
                    (_, "-O2") | ("fails", _) => matches!(found, "broken" | "undecided"),
                    _ => found == *verdict,
                };
                if !is_right || level == "-O0" && !chain.contains(text) {
                    wrong.push(format!("{level} {flags}: {found}, where it is {verdict} {text}\n{chain}"));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{name}:\n{}", wrong.join("\n"));
}

macro_rules! cases {
    ($($test:ident: $file:literal,)*) => {
        $(#[test]
        fn $test() {
            check_case($file);
        })*

        #[test]
        fn every_case_is_listed() {
            assert_eq!(fs::read_dir(repository("tests/summaries")).unwrap().count(), [$($file),*].len());
        }
    };
}

cases! {
    callbacks_count_where_they_are_handed_over_or_kept: "callbacks.c",
    virtual_calls_and_exceptions_cross_a_library: "classes.cpp",
    handlers_jumps_and_exits_cross_a_library: "exits.c",
    hooks_and_variables_stay_open: "hooks.c",
    facts_end_with_what_they_rest_on: "replaced.c",
    annotations_cross_a_library: "secrets.c",
    spin_loops_cross_libraries: "waiting.c",
}

const LIBRARY: &str = "#include <stdlib.h>\nstatic int calls;\nvoid hook(void);\n\
    int sum(const int *p, int n) { int s = 0; for (int i = 0; i < n; i++) s += p[i]; return s; }\n\
    void *make(void) { calls++; return malloc(8); }\n\
    int seven(void) { return 7; }\n\
    int first(const int *p) { return *p; }\n\
    void run(void) { hook(); }\n\
    int deep(int n) { volatile char room[400]; room[n] = 1; return room[0] + seven(); }\n";

fn summarized(sandbox: &Sandbox, source: &str, options: &str) -> String {
    sandbox.write("lib.c", source);
    sh(sandbox, "clang-22 -g -O1 -emit-llvm -c lib.c");
    sandbox.attrium(&format!("summarize lib.bc -o lib.models {options}")).exits(0, &[]);
    String::from_utf8(sandbox.read("lib.models")).unwrap()
}

fn with_user(user: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[("user.c", user)]);
    sh(&sandbox, "clang-22 -g -O1 -emit-llvm -c user.c");
    summarized(&sandbox, LIBRARY, "");
    sandbox
}

#[test]
fn a_harmless_edit_changes_no_byte() {
    let sandbox = Sandbox::with(&[]);
    let first = summarized(&sandbox, LIBRARY, "-j1");
    assert_has(&first, &["range(7, 8)", "first(ptr ", "dereferenceable(4)", "# reaches @alloc"]);
    let edited = LIBRARY
        .replace(
            "int s = 0; for (int i = 0; i < n; i++) s += p[i]; return s;",
            "int  t = 1; while (n-- > 0) t ^= 3 * p[n];  return t;",
        )
        .replace("calls++; return malloc(8);", "calls += 2; /* more */ return malloc(64);");
    assert_eq!(summarized(&sandbox, &edited, "-j3"), first);
    assert_ne!(summarized(&sandbox, &LIBRARY.replace("malloc(8)", "calloc(1, 8)"), ""), first);
}

#[test]
fn rewriting_uses_the_models_and_keeps_what_the_library_names() {
    let sandbox = with_user(
        "int seven(void), first(const int *); void run(void); int hooked; void hook(void) { hooked = 1; }\n\
         __attribute__((noinline)) int peek(const int *p) { return first(p); }\n\
         int main(void) { run(); return seven() - 7 + peek(&hooked) - 1; }",
    );
    let run = sandbox.attrium("optimize user.bc --models lib.models --closed-world -o -");
    run.prints(&["define dso_local void @hook()", "not attrium-outline", "not define dso_local i32 @seven"]);
    sandbox.attrium("optimize user.bc --models lib.models --closed-world -o out.bc").exits(0, &[]);
    sh(&sandbox, "clang-22 -O2 out.bc lib.c -o program");
    sh(&sandbox, "./program");
    let facts = "--function peek --require memory(argmem:read) --require willreturn --require arg0:nonnull";
    sandbox.attrium(&format!("check user.bc --models lib.models {facts}")).exits(0, &[]);
    sandbox.attrium("unused user.bc --models lib.models --closed-world").prints(&["0 of 3 functions"]);
}

#[test]
fn a_stack_is_summarised_if_it_holds_for_any_user() {
    let sandbox = with_user(
        "int deep(int); void run(void); int uses(int n) { return deep(n) + 1; } void runs(void) { run(); }",
    );
    sh(&sandbox, "clang-22 -O1 -c lib.c user.c");
    assert_has(&summarized(&sandbox, LIBRARY, "--machine-code lib.o"), &["stack @deep ", "not stack @run"]);
    let check = |rest: &str| {
        sandbox.attrium(&format!("check user.bc --models lib.models --machine-code user.o {rest}"))
    };
    check("--function uses --max-stack 600").exits(0, &[]);
    check("--function uses --max-stack 400").exits(1, &[]);
    check("--function runs --max-stack 100000").exits(1, &[]);
}

#[test]
fn a_damaged_summary_is_refused() {
    let sandbox = with_user("void *make(void); void *f(void) { return make(); }");
    let whole = String::from_utf8(sandbox.read("lib.models")).unwrap();
    let line = whole.lines().position(|line| line.contains("@malloc(i64 ?)")).unwrap() + 1;
    for (damaged, message) in [
        (whole[..whole.rfind("\noutline").unwrap()].to_owned(), "the summary is cut short".to_owned()),
        (whole.replace("@malloc(i64 ?)", "@malloc(i64 %9)"), format!("lib.models:{line}:")),
        (whole.replace("@malloc(i64 ?)", "@malloc(q64 ?)"), "this summary is damaged".into()),
        (whole.replace("\ntarget", "\ntarge"), "expected an entry of a summary".into()),
    ] {
        sandbox.write("lib.models", damaged);
        sandbox
            .attrium("check user.bc --models lib.models --function f --never-calls @alloc")
            .exits(1, &[&message]);
    }
    sandbox.attrium("summarize lib.bc -o lib.bc").exits(2, &["would replace the input"]);
    sandbox.attrium("summarize lib.bc --assume types -o -").exits(2, &["any user"]);
}
