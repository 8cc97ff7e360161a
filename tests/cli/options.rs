//! The options and the behaviour that all commands share.

use std::process::Stdio;

use crate::support::{ATTRIUM, Run, Sandbox, assert_has};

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

#[test]
fn a_reader_that_goes_away_is_no_error() {
    let many: String = (0..20_000).map(|index| format!("@g{index} = global i32 {index}\n")).collect();
    let sandbox = Sandbox::with(&[("a.ll", &many)]);
    let mut command = sandbox.command(ATTRIUM, "link a.ll -o - --stats -v");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop((child.stdout.take(), child.stderr.take()));
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[cfg(unix)]
#[test]
fn an_output_may_be_the_input_or_a_link_and_keeps_its_permissions() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    let sandbox = Sandbox::with(&[("a.ll", PROGRAM)]);
    fs::set_permissions(sandbox.path("a.ll"), fs::Permissions::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink("a.ll", sandbox.path("link.ll")).unwrap();
    sandbox.attrium("link a.ll --closed-world -o link.ll").prints(&[]);
    assert_has(&String::from_utf8(sandbox.read("a.ll")).unwrap(), &["internal void @helper"]);
    assert_eq!(fs::metadata(sandbox.path("a.ll")).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(sandbox.path("link.ll").is_symlink());
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_midway_leaves_no_file() {
    let many: String = (0..2_000).map(|index| format!("@g{index} = global i32 {index}\n")).collect();
    let sandbox = Sandbox::with(&[("a.ll", &many)]);
    let mut limited = sandbox.command("sh", r#"-c 'ulimit -f 8 && exec "$0" link a.ll -o out.ll'"#);
    Run::of(limited.arg(ATTRIUM), b"").exits(2, &["cannot write out.ll"]);
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}
