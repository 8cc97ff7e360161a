//! The options and the behaviour that all commands share.

use crate::support::{ATTRIUM, Run, Sandbox};

const PROGRAM: &str = "define void @main() {\n  ret void\n}\ndefine void @api() {\n  ret void\n}\n\
    define void @helper() {\n  ret void\n}\n";

#[test]
fn wrong_usage_exits_2() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM)]);
    for (arguments, cause) in [
        ("", "Usage"),
        ("link a.ll", "--output"),
        ("verify", "<INPUT>"),
        ("verify a.ll -j 0", "--jobs"),
        ("verify - -", "only once"),
        ("verify a.ll --source a.c", "needs a compile_commands.json"),
        ("link a.ll -o - --root api", "--closed-world"),
        ("link a.ll -o - --closed-world --root apj", "no symbol `apj`"),
        ("link a.ll -o missing/out.ll", "cannot write missing/out.ll"),
        ("link a.ll -o .", "cannot write ."),
    ] {
        sandbox.attrium(arguments).exits(2, &[cause]);
    }
}

#[test]
fn a_closed_world_keeps_main_and_the_roots() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM), ("library.ll", "define void @api() {\n  ret void\n}")]);
    let closed = ["define void @main", "define void @api", "define internal void @helper"];
    sandbox.attrium("link a.ll --closed-world --root api -o -").prints(&closed);
    sandbox.attrium("link a.ll -o -").prints(&["not internal"]);
    sandbox.attrium("link library.ll --closed-world -o -").exits(0, &["warning", "--root"]);
}

#[test]
fn statistics_and_traces_go_to_standard_error_only_when_asked() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM)]);
    let quiet = sandbox.attrium("link a.ll -o -");
    assert_eq!(quiet.stderr, "");
    let run = sandbox
        .attrium("link a.ll -o - --stats -j 3")
        .exits(0, &["threads: 3\n", "functions: 3\n", "time-write: "]);
    assert!(run.stderr.lines().all(|line| line.split(": ").count() == 2));
    assert_eq!(run.stdout, quiet.stdout);
    sandbox.attrium("-v verify a.ll").exits(0, &["finished parse"]);
    Run::of(sandbox.command(ATTRIUM, "verify a.ll").env("RUST_LOG", "attrium=info"), b"")
        .exits(0, &["finished parse"]);
}
