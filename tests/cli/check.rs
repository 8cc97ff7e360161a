//! `check`: its rules, its verdicts and its formats.

use serde_json::Value;

use crate::support::Sandbox;

const PROGRAM: &str = r#"
declare ptr @malloc(i64)
declare i32 @puts(ptr)
declare void @abort()
declare void @exit(i32)
declare void @qsort(ptr, i64, i64, ptr)
declare void @__cxa_rethrow()
declare void @_ZSt9terminatev()
declare i32 @__gxx_personality_v0(...)
declare void @mystery()
declare float @pure(float) memory(none) nounwind willreturn
declare void @_RNvNtCs1_4core9panicking9panic_fmt() noreturn nounwind

define float @quiet(float %x) {
  %y = call float @pure(float %x)
  ret float %y
}
define ptr @grow() !dbg !2 {
  %p = call ptr @malloc(i64 8), !dbg !3
  ret ptr %p
}
define void @uses_arena() {
  call ptr @grow()
  ret void
}
define void @unknown(ptr %f) {
  call void %f()
  ret void
}
define void @asserts(i1 %bad) {
  br i1 %bad, label %die, label %fine
die:
  call i32 @puts(ptr null)
  call void @abort()
  unreachable
fine:
  ret void
}
define void @only_dies() {
  call i32 @puts(ptr null)
  call void @abort()
  unreachable
}
define void @finishes(i1 %c) {
  br i1 %c, label %work, label %fine
work:
  call ptr @grow()
  call void @exit(i32 0)
  unreachable
fine:
  ret void
}
define void @serves(i1 %c) {
  br i1 %c, label %forever, label %fine
forever:
  call ptr @grow()
  br label %forever
fine:
  ret void
}
define void @may_throw(i1 %bad) {
  br i1 %bad, label %throw, label %fine
throw:
  call void @__cxa_rethrow()
  unreachable
fine:
  ret void
}
define void @noexcept(i1 %bad) personality ptr @__gxx_personality_v0 {
  invoke void @may_throw(i1 %bad) to label %fine unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr null
  call void @_ZSt9terminatev()
  unreachable
fine:
  ret void
}
define void @catches(i1 %bad) nounwind personality ptr @__gxx_personality_v0 {
  invoke void @may_throw(i1 %bad) to label %fine unwind label %pad
pad:
  landingpad { ptr, i32 } catch ptr null
  br label %fine
fine:
  ret void
}
define void @panics(i1 %bad) nounwind {
  br i1 %bad, label %panic, label %fine
panic:
  call void @_RNvNtCs1_4core9panicking9panic_fmt()
  unreachable
fine:
  ret void
}
define void @sorts(ptr %items) {
  call void @qsort(ptr %items, i64 2, i64 1, ptr @only_dies)
  ret void
}
define void @sorts_blindly(ptr %items, ptr %order) {
  call void @qsort(ptr %items, i64 2, i64 1, ptr %order)
  ret void
}
define void @inlines() !dbg !4 {
  call ptr @malloc(i64 8), !dbg !6
  ret void
}
declare void @longjmp(ptr, i32)
declare i32 @pthread_join(i64, ptr)
declare i32 @pthread_once(ptr, ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
define void @jumps(i1 %bad, i1 %away) {
  br i1 %bad, label %die, label %fine
die:
  call ptr @grow()
  call void @may_jump(i1 %away)
  call void @abort()
  unreachable
fine:
  ret void
}
define void @may_jump(i1 %away) nounwind {
  br i1 %away, label %jump, label %fine
jump:
  call void @longjmp(ptr null, i32 1)
  unreachable
fine:
  ret void
}
define i64 @joins(ptr %to, ptr %from) {
  call i32 @pthread_join(i64 0, ptr null)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 99, i1 false)
  ret i64 1000000000000
}
@once = internal constant ptr @pthread_once
define void @calls_back(ptr %flag) {
  %once = load ptr, ptr @once
  call i32 %once(ptr %flag, ptr @uses_arena)
  ret void
}
define internal void @apply(ptr %f) {
  call void %f()
  ret void
}
define internal void @again() {
  call void @apply(ptr @nothing)
  ret void
}
define internal void @nothing() {
  ret void
}
define void @applies() !dbg !8 {
  call void @apply(ptr @again)
  call ptr @malloc(i64 8), !dbg !11
  ret void
}
define internal void @unused() {
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!7}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1)
!1 = !DIFile(filename: "my src/a.c", directory: "")
!2 = distinct !DISubprogram(name: "grow", file: !1, line: 3, unit: !0, spFlags: DISPFlagDefinition)
!3 = !DILocation(line: 4, column: 10, scope: !2)
!4 = distinct !DISubprogram(name: "inlines", file: !1, line: 8, unit: !0, spFlags: DISPFlagDefinition)
!5 = !DILocation(line: 9, column: 3, scope: !4)
!6 = !DILocation(line: 4, column: 10, scope: !2, inlinedAt: !5)
!7 = !{i32 2, !"Debug Info Version", i32 3}
!8 = distinct !DISubprogram(name: "applies", file: !1, line: 20, unit: !0, spFlags: DISPFlagDefinition)
!9 = distinct !DISubprogram(name: "vanished<int>", file: !1, line: 15, unit: !0, spFlags: DISPFlagDefinition)
!10 = !DILocation(line: 21, scope: !8)
!11 = !DILocation(line: 16, scope: !9, inlinedAt: !10)
"#;

fn sandbox() -> Sandbox {
    Sandbox::with(&[("p.ll", PROGRAM)])
}

/// The verdicts, once the exit status has been held against them.
fn verdicts(sandbox: &Sandbox, options: &str) -> String {
    let run = sandbox.attrium(&format!("check p.ll --format json {options}"));
    let output: Value = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr));
    let verdicts: Vec<&str> =
        output["results"].as_array().unwrap().iter().map(|r| r["verdict"].as_str().unwrap()).collect();
    run.exits(i32::from(verdicts.iter().any(|&verdict| verdict != "holds")), &[]);
    verdicts.join(" ")
}

#[test]
fn each_rule_gets_its_verdict() {
    let sandbox = sandbox();
    for (function, rule, expected) in [
        (
            "quiet",
            "--never-calls @alloc --never-calls @lock --never-calls @io --require readnone",
            "holds holds holds holds",
        ),
        ("uses_arena", "--never-calls @alloc --never-calls @io --never-calls gr*w", "broken holds broken"),
        ("uses_arena", "--never-calls @alloc --allow grow", "holds"),
        ("uses_arena", "--never-calls @lock --allow @alloc", "holds"),
        ("uses_arena", "--require nounwind --require readnone", "holds undecided"),
        (
            "unknown",
            "--never-calls @alloc --never-calls grow --require nofree",
            "undecided undecided undecided",
        ),
        ("asserts", "--never-calls @io --never-calls abort --never-calls puts", "holds broken broken"),
        ("asserts", "--never-calls @io --include-exits", "broken"),
        ("only_dies", "--never-calls @io", "broken"),
        ("finishes", "--never-calls @alloc", "broken"),
        ("serves", "--never-calls @alloc", "broken"),
        ("may_throw", "--never-calls @alloc", "broken"),
        ("noexcept", "--never-calls @alloc", "holds"),
        ("catches", "--never-calls @alloc", "broken"),
        ("panics", "--never-calls @panic --never-calls @alloc", "broken holds"),
        ("sorts", "--never-calls puts", "undecided"),
        ("sorts_blindly", "--never-calls @panic", "undecided"),
        ("inlines", "--never-calls grow", "broken"),
        ("inlines", "--never-calls @alloc --allow grow", "holds"),
        ("unused", "--never-calls @alloc --require nounwind", "unreachable unreachable"),
        ("jumps", "--never-calls @alloc", "broken"),
        ("joins", "--never-calls @lock --allow @alloc --never-calls memcpy", "undecided broken"),
        ("joins", "--require 'result:range(i32 -5, 5)'", "missing"),
        ("asserts", "--never-calls @alloc --include-exits --allow @io", "holds"),
        ("calls_back", "--never-calls @alloc", "undecided"),
        ("apply", "--require norecurse", "undecided"),
        ("vanished", "--require nounwind --never-calls @alloc", "undecided broken"),
        ("applies", "--never-calls Pool::vanished", "broken"),
        ("grow --function quiet", "--require result:noalias", "missing holds"),
        ("absent", "--require nounwind", "missing"),
        ("quiet", "--require nonnull", "missing"),
        ("quiet", "--require nounwind --allow quiet", "missing"),
    ] {
        assert_eq!(
            verdicts(&sandbox, &format!("--function {function} {rule}")),
            expected,
            "{function} {rule}"
        );
    }
}

#[test]
fn a_pass_says_what_it_left_out() {
    let run = |options: &str| sandbox().attrium(&format!("check p.ll {options}"));
    run("--function asserts --never-calls @io").prints(&["left out", "asserts calls puts"]);
    run("--function quiet --never-calls @io").prints(&["not left out"]);
    run("--function quiet --never-calls @io --never-calls strcpy")
        .exits(1, &["warning", "the callee `strcpy`"]);
}

#[test]
fn paths_that_abort_count_in_a_program_that_lacks_code() {
    const LIBRARY: &str = "declare void @install()\ndeclare void @abort()\ndeclare ptr @malloc(i64)
        define void @f(i1 %fails) {
          br i1 %fails, label %bad, label %good
        bad:
          call ptr @malloc(i64 1)
          call void @abort()
          unreachable
        good:
          ret void
        }
        define void @start(i1 %fails) {
          call void @install()
          call void @f(i1 %fails)
          ret void
        }";
    let sandbox = Sandbox::with(&[
        ("library.ll", LIBRARY),
        ("program.ll", &LIBRARY.replace("@start", "@main")),
        ("install.ll", "define void @install() { ret void }"),
        ("install.models", "attrium-models 1\ninstall(*)\n"),
    ]);
    let run = |inputs: &str| sandbox.attrium(&format!("check {inputs} --function f --never-calls @alloc"));
    let doubted = run("program.ll").exits(1, &[]).stdout.clone();
    crate::support::assert_has(&doubted, &["could not be ruled out", "f calls malloc", "behind `install`"]);
    run("program.ll --all").exits(1, &["behind `install`"]);
    for rest in ["install.ll", "--models install.models", "--closed-world", "--allow install"] {
        run(&format!("program.ll {rest}")).prints(&["paths that abort are left out"]);
    }
    run("library.ll").prints(&["paths that abort are left out"]);
}

/// Two callbacks pass through one setter and one caller, and a third case of `manage` would mix them.
const SHARED_HELPERS: &str = "
declare ptr @malloc(i64)
define internal void @harmless() { ret void }
define internal void @allocates() {
  call ptr @malloc(i64 1)
  ret void
}
define internal void @set(ptr %slot, ptr %f) {
  store ptr %f, ptr %slot
  ret void
}
define internal void @fire(ptr %slot) {
  %f = load ptr, ptr %slot
  call void %f()
  ret void
}
define internal void @manage(ptr %slot, i32 %op) {
  switch i32 %op, label %done [ i32 1, label %replace ]
replace:
  store ptr @allocates, ptr %slot
  br label %done
done:
  ret void
}
define internal void @render(ptr %meter) {
  call void @fire(ptr %meter)
  ret void
}
define i32 @main() {
  %meter = alloca ptr
  %logger = alloca ptr
  %manager = alloca ptr
  call void @set(ptr %meter, ptr @harmless)
  call void @set(ptr %logger, ptr @allocates)
  call void @set(ptr %manager, ptr @manage)
  %manage = load ptr, ptr %manager
  call void %manage(ptr %meter, i32 OPERATION)
  call void @fire(ptr %logger)
  call void @render(ptr %meter)
  ret i32 0
}";

#[test]
fn callbacks_stay_apart_through_shared_helpers() {
    for (operation, expected) in [("0", "holds"), ("1", "undecided")] {
        let sandbox = Sandbox::with(&[("p.ll", &SHARED_HELPERS.replace("OPERATION", operation))]);
        assert_eq!(verdicts(&sandbox, "--function render --never-calls @alloc"), expected);
        assert_ne!(verdicts(&sandbox, "--function fire --never-calls @alloc"), "holds");
    }
}

/// Functions that only the relations clear, and functions that allocate.
fn survey(guarded: usize, allocating: usize) -> String {
    let guarded = (0..guarded).map(|number| {
        format!(
            "define void @guarded{number}(i64 %a, i64 %b) {{
              %less = icmp ult i64 %a, %b
              br i1 %less, label %inner, label %done
            inner:
              %more = icmp ugt i64 %a, %b
              br i1 %more, label %grow, label %done
            grow:
              call ptr @malloc(i64 %a)
              br label %done
            done:
              ret void
            }}\n"
        )
    });
    let allocating = (0..allocating).map(|number| {
        format!("define void @allocating{number}() {{\n call ptr @malloc(i64 8)\n ret void\n}}\n")
    });
    guarded.chain(allocating).chain(["declare ptr @malloc(i64)\n".into()]).collect()
}

/// The one function of a [`survey`], by the name `large` and with much code in it.
fn padded(source: String) -> String {
    let padding: String =
        (0..2_000).map(|number| format!("store volatile i32 {number}, ptr %slot\n")).collect();
    let source = source.replace("guarded0", "large").replace("allocating0", "large");
    source.replace("declare ptr @malloc(i64)", "").replacen(
        '{',
        &format!("{{ %slot = alloca i32\n{padding}"),
        1,
    )
}

#[test]
fn a_survey_saves_its_pains_only_once_it_has_clearly_failed() {
    const SPARED: &str = "not every failure was examined closely";
    let check = |source: String, options: &str| {
        let sandbox = Sandbox::with(&[("p.ll", &source)]);
        sandbox.attrium(&format!("check p.ll --function * --never-calls @alloc {options}"))
    };
    assert!(!check(survey(300, 0), "").exits(0, &[]).stderr.contains(SPARED));
    for (source, options, is_spared, ending) in [
        (survey(300, 3), "", false, "300 passed, 3 failed\n"),
        (survey(3, 200), "", false, "3 passed, 200 failed\n"),
        (survey(3, 300), "--all", false, "3 passed, 300 failed\n"),
        (survey(0, 30) + &padded(survey(1, 0)), "", false, "1 passed, 30 failed\n"),
        (survey(0, 8) + &padded(survey(0, 1)), "", false, "0 passed, 9 failed\n"),
        (survey(0, 150) + &padded(survey(0, 1)), "", true, "0 passed, 151 failed\n"),
        (survey(0, 1_000), "", true, "0 passed, 1000 failed\n"),
    ] {
        let run = check(source, options).exits(1, &[]);
        assert_eq!(run.stderr.contains(SPARED), is_spared, "{ending}");
        assert!(run.stdout.ends_with(ending), "{}", run.stdout);
    }
}

#[test]
fn a_survey_is_settled_by_the_small_failures_of_a_later_rule() {
    let large = padded(survey(0, 1));
    let rules = "[[rule]]\nfunction = ['large', 'guarded*']\nnever-calls = '@alloc'\n\
        [[rule]]\nfunction = 'allocating*'\nnever-calls = 'malloc'\n";
    // Failures that are seen twice count once.
    for (allocating, is_spared) in [(5, false), (30, true)] {
        let sandbox = Sandbox::with(&[("p.ll", &(survey(300, allocating) + &large)), ("rules.toml", rules)]);
        let run = sandbox.attrium("check p.ll --rules rules.toml").exits(1, &[]);
        assert_eq!(run.stderr.contains("not every failure was examined closely"), is_spared);
        assert!(is_spared || run.stdout.ends_with("300 passed, 6 failed\n"), "{}", run.stdout);
    }
}

#[test]
fn a_survey_passes_if_a_closer_analysis_clears_the_failures_that_settled_it() {
    let doubtful = (0..9).map(|n| {
        format!("define void @f_doubtful{n}() {{ %f = load ptr, ptr @hook\n call void %f()\n ret void }}\n")
    });
    let trivial = (0..800).map(|n| format!("define void @f_trivial{n}() {{ ret void }}\n"));
    let rest = "@hook = internal global ptr null
        define void @install() {
          %slot = alloca ptr
          call void @set(ptr @hook, ptr @f_trivial0)
          call void @set(ptr %slot, ptr @allocating0)
          %bad = load ptr, ptr %slot
          call void %bad()
          ret void
        }
        define void @grow_if_more(i64 %a, i64 %b) {
          %more = icmp ugt i64 %a, %b
          br i1 %more, label %grow, label %done
        grow:
          call ptr @malloc(i64 %a)
          br label %done
        done:
          ret void
        }";
    // Too long for the first analysis to tell its callers apart.
    let stores = "store ptr %f, ptr %slot\n".repeat(200);
    let set = format!("define internal void @set(ptr %slot, ptr %f) {{ {stores} ret void }}\n");
    // Its proof needs the callee in place, which comes after more code than the credit covers.
    let large = padded(survey(1, 0))
        .replace("@large", "@f_large")
        .replace("br i1 %more, label %grow, label %done", "br label %grow");
    let large = large.replace("call ptr @malloc(i64 %a)", "call void @grow_if_more(i64 %a, i64 %b)");
    let source: String = doubtful.chain(trivial).chain([large, set, survey(0, 1), rest.into()]).collect();
    let sandbox = Sandbox::with(&[("p.ll", &source)]);
    let run = sandbox.attrium("check p.ll --function f_* --never-calls @alloc").exits(0, &[]);
    assert!(run.stdout.ends_with("810 passed, 0 failed\n") && run.stderr.is_empty(), "{}", run.stderr);
    // With a certain failure among them, the large function gets no second chance.
    let run = sandbox
        .attrium("check p.ll --function f_* --function allocating0 --never-calls @alloc")
        .exits(1, &[]);
    assert!(run.stdout.ends_with("809 passed, 2 failed\n"), "{}", run.stdout);
}

#[test]
fn a_long_chain_keeps_its_ends_and_its_place() {
    let link =
        |number| format!("define void @f{number}() {{\n call void @f{}()\n ret void\n}}\n", number + 1);
    let source: String = (0..60).map(link).chain(["declare void @f60()".into()]).collect();
    let run = Sandbox::with(&[("p.ll", &source)]).attrium("check p.ll --function f0 --never-calls @alloc");
    let pieces = ["f19 calls f20", "f20 leads on to f40", "not f30", "f40 calls f41", "give the IR of f60"];
    crate::support::assert_has(&run.exits(1, &[]).stdout, &pieces);
}

#[test]
fn rules_come_from_a_file_too() {
    let sandbox = sandbox();
    let rules = "version = 1\n[[rule]]\nname = 'heap'\nfunction = ['quiet', 'uses_*']\nnever-calls = '@alloc'\n\n\
        [[rule]]\nfunction = 'asserts'\nrequire = ['nosync']\nnever-calls = ['@io']\nallow = ['grow']\ninclude-exits = true\n";
    for text in [rules.to_owned(), format!("\u{feff}{}", rules.replace('\n', "\r\n"))] {
        sandbox.write("rules.toml", text);
        assert_eq!(verdicts(&sandbox, "--rules rules.toml"), "holds broken undecided broken");
    }
    let documented = include_str!("../../docs/using/check.md")
        .split("```toml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    sandbox.write("rules.toml", documented);
    assert_eq!(verdicts(&sandbox, "--rules rules.toml"), "missing missing missing");
}

#[test]
fn a_mistake_in_the_rules_is_located() {
    let sandbox = sandbox();
    for (rules, complaint) in [
        ("", "no `[[rule]]`"),
        ("version = 2\n[[later]]", "rules.toml:1:11: error: this release reads rules of version 1"),
        ("[[rule]]\nfunction = 'f'\nnever_calls = 'g'", "rules.toml:3:1: error: unknown field `never_calls`"),
        ("[[rule]]\nfunction = 'f'\nrequire = 'fast'", "rules.toml:3:11: error: `fast` is not a fact"),
        ("[[rule]]\nfunction = 'f'\nnever-calls = '@aloc'", "rules.toml:3:15: error: `@aloc` is no set"),
        ("[[rule]]\nfunction = 'f'", "asks nothing"),
        ("[[rule]]\nrequire = 'nofree'", "has no `function`"),
        ("[[rule]]\nfunction = 3", "rules.toml:2:12: error: expected a string or a list"),
    ] {
        sandbox.write("rules.toml", rules);
        sandbox.attrium("check p.ll --rules rules.toml").exits(1, &[complaint]);
    }
    for options in ["", "--function quiet", "--require nofree", "--rules absent.toml"] {
        sandbox.attrium(&format!("check p.ll {options}")).exits(2, &[]);
    }
}

#[test]
fn sarif_has_the_chain_as_a_code_flow() {
    let run = sandbox()
        .attrium("check p.ll --function inlines --function quiet --never-calls @alloc --format sarif")
        .exits(1, &[]);
    let log: Value = serde_json::from_str(&run.stdout).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap();
    assert_eq!((&log["version"], results.len()), (&"2.1.0".into(), 1));
    assert_eq!(results[0]["ruleId"], log["runs"][0]["tool"]["driver"]["rules"][0]["id"]);
    let step = |step: &Value| {
        let (place, text) = (&step["location"]["physicalLocation"], &step["location"]["message"]["text"]);
        format!("{} {} {text}", place["artifactLocation"]["uri"], place["region"]["startLine"])
    };
    let steps: Vec<String> = results[0]["codeFlows"][0]["threadFlows"][0]["locations"]
        .as_array()
        .unwrap()
        .iter()
        .map(step)
        .collect();
    assert_eq!(
        steps,
        [
            r#""my%20src/a.c" 9 "inlines calls grow, inlined""#,
            r#""my%20src/a.c" 4 "grow calls malloc, which allocates""#
        ]
    );
}

#[test]
fn a_chain_ends_with_the_condition_that_was_not_proved() {
    let source = "
        declare void @abort() noreturn
        define i32 @word(ptr %data.0, i64 %data.1, i64 %start) {
          %starts = icmp ult i64 %start, %data.1
          br i1 %starts, label %first, label %none
        first:
          %is_beyond = icmp ugt i64 %start, %data.1
          br i1 %is_beyond, label %failure, label %second
        second:
          %_1 = add i64 %start, 4
          %is_long = icmp ugt i64 %_1, %data.1
          br i1 %is_long, label %failure, label %none
        failure:
          call void @abort()
          unreachable
        none:
          ret i32 0
        }";
    let run =
        Sandbox::with(&[("word.ll", source)]).attrium("check word.ll --function word --never-calls @abort");
    let needs = "word needs start + 4 <= data.len(); known: start < data.len(), start <= data.len()\n";
    crate::support::assert_has(&run.exits(1, &[]).stdout, &[needs]);
}
