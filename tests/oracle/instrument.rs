//! Instrumented programs, compiled and run: false facts are caught, and true ones raise no alarm.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output};

use crate::support::{SMALL_PROGRAMS, corpus, filter, pipe, repository, run, tempdir};

const SIGABRT: i32 = 6;

/// What the cases may call. The C++ part gets no checks.
const DECLARATIONS: &str = "
declare ptr @malloc(i64)
declare void @free(ptr)
declare i32 @__gxx_personality_v0(...)
declare void @throw()
declare void @catching(ptr)
";
const LIBRARY: &str = r#"
extern "C" void throw_one() asm("throw");
extern "C" void throw_one() { throw 1; }
extern "C" void catching(void (*function)()) { try { function(); } catch (int) {} }
"#;

fn attrium(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_attrium"));
    command.args(arguments);
    command
}

/// Compiles a module with these arguments, and runs it.
fn execute(compiler: &str, module: &[u8], arguments: &[&str], directory: &Path) -> Output {
    let program = directory.join("program");
    let mut compile = Command::new(compiler);
    filter(
        compile.args(["-w", "-x", "ir", "-", "-x", "none"]).args(arguments).arg("-o").arg(&program),
        module,
    );
    pipe(Command::new(program).current_dir(directory), b"")
}

/// Shows `judge` the first line of each case in a file, and how the case ran, unoptimised and optimised.
fn run_cases(file: &str, judge: impl Fn(&str, Output)) {
    let directory = tempdir().unwrap();
    let library = directory.path().join("library.o");
    filter(Command::new("clang++-22").args(["-x", "c++", "-c", "-", "-o"]).arg(&library), LIBRARY.as_bytes());
    let cases = fs::read_to_string(repository(file)).unwrap();
    for (title, code) in cases.split("; case: ").skip(1).map(|case| case.split_once('\n').unwrap()) {
        let source = format!("{DECLARATIONS}{code}");
        let checked = filter(&mut attrium(&["instrument", "--existing", "-", "-o", "-"]), source.as_bytes());
        for level in ["-O0", "-O2"] {
            judge(
                title,
                execute("clang++-22", &checked, &[level, library.to_str().unwrap()], directory.path()),
            );
        }
    }
}

#[test]
fn a_false_fact_of_each_kind_is_named_and_aborts() {
    run_cases("tests/cases/instrument/false.ll", |title, output| {
        assert_eq!(String::from_utf8_lossy(&output.stderr), format!("attrium: violation in {title}\n"));
        assert_eq!(output.status.signal(), Some(SIGABRT), "{title}");
    });
}

#[test]
fn true_facts_raise_no_alarm() {
    run_cases("tests/cases/instrument/true.ll", |title, output| {
        assert!(output.status.success(), "{title}: {}: {}", output.status, output.stderr.escape_ascii());
    });
}

/// A wrong model is the one way to make the analysis believe something false.
#[test]
fn deduced_facts_are_checked_and_need_only_libc() {
    let directory = tempdir().unwrap();
    let models = directory.path().join("wrong.models");
    fs::write(&models, "attrium-models 1\ngetpid() -> int: standard noreturn nounwind\n").unwrap();
    let source = "target triple = \"x86_64-unknown-linux-gnu\"\ndeclare i32 @getpid()\n\
        define i32 @main() nounwind {\n  call i32 @getpid()\n  ret i32 0\n}\n";
    for (extra, passes) in [(&[][..], true), (&["--models", models.to_str().unwrap()], false)] {
        let checked = filter(attrium(&["instrument", "-", "-o", "-"]).args(extra), source.as_bytes());
        let output = execute("clang-22", &checked, &["-O2", "-nodefaultlibs", "-lc"], directory.path());
        assert_eq!(output.status.success(), passes);
        assert_eq!(output.stderr.starts_with(b"attrium: violation in @main: "), !passes);
    }
}

#[test]
fn the_corpus_runs_clean() {
    // The long campaign takes all four, optimised and with `--existing` too.
    for name in SMALL_PROGRAMS.into_iter().filter(|name| ["lua", "cxx"].contains(name)) {
        let (directory, path) = (tempdir().unwrap(), corpus(&format!("{name}.bc")));
        let checked = run(attrium(&["instrument", "-o", "-"]).arg(&path));
        let [expected, found] = [&fs::read(&path).unwrap(), checked.as_bytes()]
            .map(|module| execute("clang++-22", module, &["-O0"], directory.path()));
        assert!(found.status.success(), "{name}: {}", found.stderr.escape_ascii());
        assert_eq!(found.stdout, expected.stdout, "{name}");
    }
}

#[test]
fn csmith_programs_keep_their_checksum() {
    let mut script = Command::new(repository("scripts/csmith"));
    let report = run(script.args(["--count", "4", "--attrium", env!("CARGO_BIN_EXE_attrium")]));
    assert!(report.contains("4 programs agree"), "{report}");
}
