//! What `attrium instrument` writes and refuses. The oracle tests run the result.

use crate::support::Sandbox;

const PROGRAM: &str = "define i32 @f(ptr noundef nonnull %p) {\n  ret i32 7\n}\n";

#[test]
fn it_checks_either_the_new_facts_or_the_old() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM)]);
    sandbox
        .attrium("instrument a.ll -o -")
        .prints(&["@f: return value: range(i32 7, 8)", "not argument 0: nonnull"]);
    sandbox
        .attrium("instrument --existing a.ll -o - --stats")
        .prints(&["@f: argument 0: nonnull", "define i32 @f(ptr noundef %p)", "not range("])
        .exits(0, &["checks-nonnull: 1"]);
    sandbox.attrium("instrument --existing --skip range a.ll -o -").exits(2, &["cannot be used with"]);
}

#[test]
fn it_refuses_what_it_cannot_instrument() {
    let gpu = format!("target triple = \"nvptx64-nvidia-cuda\"\n{PROGRAM}");
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM), ("gpu.ll", &gpu)]);
    sandbox.attrium("instrument gpu.ll -o out.ll").exits(1, &["POSIX C library"]);
    assert!(!sandbox.path("out.ll").exists());
    sandbox.attrium("instrument a.ll -o once.bc").exits(0, &[]);
    sandbox.attrium("instrument once.bc -o out.ll").exits(1, &["already instrumented"]);
}
