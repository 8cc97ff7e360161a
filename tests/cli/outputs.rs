//! How the commands treat the files that they write, and the terminal.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::support::{ATTRIUM, Run, Sandbox, assert_has};

const PROGRAM: &str = "define void @main() {\n  ret void\n}\ndefine void @helper() {\n  ret void\n}\n";

#[test]
fn a_reader_that_goes_away_is_no_error() {
    let many: String = (0..20_000).map(|index| format!("@g{index} = global i32 {index}\n")).collect();
    let sandbox = Sandbox::with(&[("a.ll", &many)]);
    let mut command = sandbox.command(ATTRIUM, "link a.ll -o - --stats -v");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop((child.stdout.take(), child.stderr.take()));
    assert_eq!(child.wait().unwrap().code(), Some(0));
}

#[test]
fn an_output_may_be_the_input_or_a_link_and_keeps_its_permissions() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM)]);
    fs::set_permissions(sandbox.path("a.ll"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("a.ll", sandbox.path("link.ll")).unwrap();
    sandbox.attrium("link a.ll --closed-world -o link.ll").prints(&[]);
    assert_has(&String::from_utf8(sandbox.read("a.ll")).unwrap(), &["internal void @helper"]);
    assert_eq!(fs::metadata(sandbox.path("a.ll")).unwrap().permissions().mode() & 0o777, 0o640);
    assert!(sandbox.path("link.ll").is_symlink());
}

#[test]
fn a_write_that_fails_midway_leaves_no_file() {
    let many: String = (0..2_000).map(|index| format!("@g{index} = global i32 {index}\n")).collect();
    let sandbox = Sandbox::with(&[("a.ll", &many)]);
    let mut limited = sandbox.command("sh", r#"-c 'ulimit -f 8 && exec "$0" link a.ll -o out.ll'"#);
    Run::of(limited.arg(ATTRIUM), b"").exits(2, &["cannot write out.ll"]);
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}

#[test]
fn an_input_is_replaced_only_by_a_new_version_of_itself() {
    let database = r#"[{"directory": ".", "file": "a.c", "command": "cc -c a.c"}]"#;
    let files = [
        ("ir/a.ll", PROGRAM),
        ("ir/a.spv", "; This is text, whatever its name."),
        ("library.ll", "; A library."),
        ("list", "ir/a.ll"),
        ("my.models", "# None yet."),
        ("a.c", "int a;"),
        ("compile_commands.json", database),
    ];
    let sandbox = Sandbox::with(&files);
    symlink("ir/a.ll", sandbox.path("link.html")).unwrap();
    for arguments in [
        "report ir/a.ll -o ir/a.ll",
        "report ir/a.ll -o link.html",
        "report ir -o ./ir/../ir/a.ll",
        "report @list -o ir/a.ll",
        "spirv ir/a.ll -o ir/a.ll",
        "spirv ir/a.ll ir/a.spv",
        "codegen ir/a.ll --target xe-hpc -o ir/a.ll",
        "link @list -o list",
        "link ir/a.ll --library library.ll -o library.ll",
        "annotate ir/a.ll --models my.models -o my.models",
        "optimize compile_commands.json -o compile_commands.json",
        "instrument compile_commands.json -o a.c",
    ] {
        sandbox.attrium(arguments).exits(2, &["would replace the input"]);
    }
    let mut redirected = sandbox.command("sh", r#"-c 'exec "$0" report - -o ir/a.ll < ir/a.ll'"#);
    Run::of(redirected.arg(ATTRIUM), b"").exits(2, &["would replace the input"]);
    assert!(files.iter().all(|(name, text)| sandbox.read(name) == text.as_bytes()));
}

#[test]
fn an_output_that_cannot_be_written_is_noticed_before_any_input_is_read() {
    let sandbox = Sandbox::with(&[("file", "")]);
    symlink("circle", sandbox.path("circle")).unwrap();
    symlink("missing/out", sandbox.path("astray")).unwrap();
    for command in
        ["annotate", "optimize", "instrument", "link", "report", "spirv", "codegen --target xe-hpc"]
    {
        for output in ["missing/out", ".", "new/", "file/out", "circle", "astray"] {
            let run = sandbox.attrium(&format!("{command} absent.ll -o {output}"));
            run.exits(2, &[&format!("cannot write {output}:")]);
        }
    }
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 3);
}

#[test]
fn links_pipes_and_open_files_are_written_through() {
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM), ("there/log", "; earlier\n")]);
    symlink("there/second", sandbox.path("first")).unwrap();
    symlink("new.ll", sandbox.path("there/second")).unwrap();
    sandbox.attrium("link a.ll -o first").prints(&[]);
    assert!(sandbox.path("first").is_symlink() && sandbox.path("there/second").is_symlink());
    let text = String::from_utf8(sandbox.read("there/new.ll")).unwrap();
    assert_has(&text, &["@helper"]);

    symlink("/dev/stdout", sandbox.path("out")).unwrap();
    let script = r#"-c '"$0" link a.ll -o out >> there/log; mkfifo pipe; "$0" link a.ll -o pipe & cat pipe'"#;
    assert_eq!(Run::of(sandbox.command("sh", script).arg(ATTRIUM), b"").prints(&[]).stdout, text);
    assert_eq!(sandbox.read("there/log"), format!("; earlier\n{text}").as_bytes());
    assert!(fs::metadata(sandbox.path("pipe")).unwrap().file_type().is_fifo());
}

/// Sends `signal` once the command has begun to write. Returns the signal that ended it, and the files that it left.
fn interrupt(sandbox: &Sandbox, prelude: &str, signal: &str) -> (Option<i32>, usize) {
    sandbox.write("out/out.ll", "earlier");
    let mut command = sandbox.command("sh", &format!(r#"-c '{prelude} exec "$0" link a.ll -o out/out.ll'"#));
    let mut child = command.arg(ATTRIUM).spawn().unwrap();
    let files = || fs::read_dir(sandbox.path("out")).unwrap().flatten();
    let is_writing =
        || files().any(|file| file.file_name() != "out.ll" && file.metadata().is_ok_and(|m| m.len() > 0));
    while !is_writing() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).output().unwrap();
    (child.wait().unwrap().signal(), files().count())
}

#[test]
fn a_signal_leaves_no_temporary_file() {
    let many: String =
        (0..100_000).map(|index| format!("define void @f{index}() {{\nret void\n}}\n")).collect();
    let sandbox = Sandbox::with(&[("a.ll", &many)]);
    // The signal may come too late, so it is sent until one has met the write.
    let meets_the_write = || {
        let (signal, files) = interrupt(&sandbox, "", "TERM");
        assert_eq!(files, 1);
        signal == Some(15) && sandbox.read("out/out.ll") == b"earlier"
    };
    assert!((0..20).any(|_| meets_the_write()));
    assert_eq!(interrupt(&sandbox, r#"trap "" HUP;"#, "HUP"), (None, 1));
}

#[test]
fn control_and_bidirectional_characters_are_spelled_out() {
    const NAME: &str = "x\u{1b}[2J\u{9b}\u{7f}\u{202e}\u{2066}\ry";
    let name: String = NAME.bytes().map(|byte| format!("\\{byte:02X}")).collect();
    let program = format!(
        r#"source_filename = "{name}"
        declare void @"d{name}"()
        define internal void @"{name}"(i32 %"{name}") {{
          call void @"d{name}"()
          ret void
        }}
        define void @main() {{
          call void @"{name}"(i32 1)
          ret void
        }}"#
    );
    let (file, bad) = (format!("{NAME}.ll"), format!("{NAME}\n.ll"));
    let sandbox = Sandbox::with(&[(&file, &program), (&bad, &format!("; A comment.\n@a = \"{NAME}\""))]);
    for arguments in [
        "analyze FILE",
        "analyze FILE --format json",
        "analyze FILE --format dot",
        "explain FILE --function '*'",
        "explain FILE --rank",
        "check FILE --function '*' --never-calls 'd*' --never-calls 'FILE'",
        "check FILE --function '*' --never-calls 'd*' --format sarif",
        "report FILE -o -",
        "optimize FILE --remarks -vvv -o -",
        "link FILE FILE -o -",
        "link FILE -o FILE/out",
        "analyze FILE --function xFILE",
        "verify BAD",
        "verify absentFILE",
        "verify --FILE",
    ] {
        let arguments = arguments.replace("'FILE'", "FILE").replace("FILE", &format!("'{file}'"));
        let mut command = sandbox.command(ATTRIUM, &arguments.replace("BAD", &format!("'{bad}'")));
        let run = Run::of(&mut command, b"");
        let printed = run.stdout + &run.stderr;
        let is_raw = |c: char| NAME.contains(c) && !c.is_ascii_graphic();
        assert!(printed.contains('x') && !printed.contains(is_raw), "{arguments:?}: {printed:?}");
    }
    sandbox
        .attrium(&format!("verify '{bad}'"))
        .exits(1, &[r"x\u{1b}[2J\u{9b}\u{7f}\u{202e}\u{2066}\ry\n.ll:2:"]);
    let json = sandbox.attrium(&format!("analyze '{file}' --format json")).prints(&[]).stdout;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap()["functions"][0]["name"], NAME);
}

#[test]
fn a_signal_leaves_no_directory_of_the_linker() {
    // The stand-in for lld sends the signal, and lasts until it has taken effect.
    let lld = "#!/bin/sh\nls tmp > seen\nkill -TERM $PPID\nwhile kill -0 $PPID; do sleep 0.01; done";
    let sandbox = Sandbox::with(&[("lld", lld), ("tmp/other", "")]);
    fs::set_permissions(sandbox.path("lld"), fs::Permissions::from_mode(0o755)).unwrap();
    let mut link = sandbox.command(env!("CARGO_BIN_EXE_attrium-ld"), "--attrium-linker=./lld a.o -o a");
    assert_eq!(link.env("TMPDIR", sandbox.path("tmp")).status().unwrap().signal(), Some(15));
    assert_has(&String::from_utf8(sandbox.read("seen")).unwrap(), &["attrium-ld-"]);
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 1);
}
