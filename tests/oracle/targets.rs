//! What the commands say of calls through pointers: how many are bounded, where one was lost, and what is assumed.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{pipe, run, tempdir};

/// Compiles `source` to `a.bc`.
fn compile(directory: &Path, source: &str) {
    fs::write(directory.join("a.c"), source).unwrap();
    run(Command::new("clang-22").args(["-w", "-O1", "-g", "-c", "-emit-llvm", "a.c"]).current_dir(directory));
}

/// All that a command prints, whatever its status.
fn attrium(directory: &Path, arguments: &str) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_attrium"));
    let output = pipe(command.args(arguments.split(' ')).current_dir(directory), b"");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

const HOSTED: &str = "struct job { void (*run)(void); };
void register_with_host(struct job *);
static void tick(void) {}
static void tock(void) { __builtin_trap(); }
static struct job job = {tick};
static void (*const table[])(void) = {tick, tock};
void set_up(void) {
  register_with_host(&job);
}
void step(void) { job.run(); }
void pick(int n) { table[n](); }
";

#[test]
fn a_chain_names_the_line_where_the_pointer_was_lost() {
    let directory = tempdir().unwrap();
    compile(directory.path(), HOSTED);
    for question in
        ["check a.bc --function step --never-calls @alloc", "explain a.bc --function step --fact nofree"]
    {
        let said = attrium(directory.path(), question);
        assert!(
            said.lines().any(|line| line.contains("a.c:8") && line.contains("register_with_host")),
            "{said}"
        );
    }
    let stats = attrium(directory.path(), "annotate a.bc -o b.bc --stats");
    assert!(
        stats.contains("indirect-calls: 2\n") && stats.contains("indirect-calls-bounded: 1\n"),
        "{stats}"
    );
}

#[test]
fn each_output_says_that_it_assumes_types() {
    let directory = tempdir().unwrap();
    compile(directory.path(), HOSTED);
    let rule = "check a.bc --function pick --never-calls @alloc";
    for (command, words) in [
        (rule, "assumes types"),
        (&format!("{rule} --format json"), r#""assumes":["types"]"#),
        (&format!("{rule} --format sarif"), "assumes types"),
        ("analyze a.bc", "assumes types"),
        ("analyze a.bc --format dot", "// This assumes types"),
        ("analyze a.bc --format json", r#""assumes":["types"]"#),
        ("explain a.bc --function pick", "assumes types"),
        ("calls a.bc --to tock", "assumes types"),
        ("report a.bc -o -", "assuming types"),
        ("annotate a.bc -o -", "!attrium.assumes"),
        ("optimize a.bc -o -", "!attrium.assumes"),
    ] {
        assert!(attrium(directory.path(), &format!("{command} --assume types")).contains(words), "{command}");
        assert!(!attrium(directory.path(), command).contains(words), "{command}");
    }
}

#[test]
fn instrument_catches_a_program_that_breaks_the_assumption() {
    let source = "struct job { long id; int (*run)(int); };
        static int one(int n) { return 0; }
        static long other(long n) { return 0; }
        static struct job job = {0, one};
        void *volatile kept;
        int main(int argc, char **argv) {
          kept = &job;
          if (argc > 1) ((struct job *)kept)->run = (int (*)(int))other;
          return job.run(1);
        }";
    let directory = tempdir().unwrap();
    compile(directory.path(), source);
    for (flags, is_caught) in [("", false), (" --assume types", true)] {
        assert_eq!(attrium(directory.path(), &format!("instrument a.bc --closed-world -o b.bc{flags}")), "");
        run(Command::new("clang-22").args(["-w", "b.bc"]).current_dir(&directory));
        run(&mut Command::new(directory.path().join("a.out")));
        let output = pipe(Command::new(directory.path().join("a.out")).arg("cast"), b"");
        assert_eq!(!output.status.success(), is_caught, "{output:?}");
    }
}
