//! Running outside tools, and finding the inputs that the tests share.

use std::env;
use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::{Mutex, PoisonError};

pub use tempfile::{TempDir, tempdir};

/// The programs of the corpus that are small enough for every test run.
pub const SMALL_PROGRAMS: [&str; 4] = ["lua", "zstd", "cxx", "sqlite"];

/// A path within the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path within `$ATTRIUM_SHARED` or `../shared`, which holds other projects' test inputs.
///
/// A test that needs it is marked `#[ignore]`. `scripts/test` runs those wherever the directory exists.
pub fn shared(path: &str) -> PathBuf {
    let root = env::var_os("ATTRIUM_SHARED").map_or_else(|| repository("../shared"), PathBuf::from);
    assert!(root.join(path).exists(), "{} lacks {path}", root.display());
    root.join(path)
}

/// A file of the corpus, such as `lua.ll` or `lua.bc`, built on first use in `$ATTRIUM_CORPUS` or `target/corpus`.
pub fn corpus(file: &str) -> PathBuf {
    static BUILDING: Mutex<()> = Mutex::new(());
    let directory = env::var_os("ATTRIUM_CORPUS").map_or_else(|| repository("target/corpus"), PathBuf::from);
    let program = file.split('.').next().unwrap();
    let _alone = BUILDING.lock().unwrap_or_else(PoisonError::into_inner);
    if !directory.join(program).with_extension("ll").exists() {
        run(Command::new(repository("bench/corpus/build")).arg(&directory).arg(program));
    }
    directory.join(file)
}

/// A command for a tool that `scripts/need-oracles` installs, such as `spirv-val`, `run-kernel` or `ptxas`.
///
/// It is looked for in `$ATTRIUM_ORACLES/bin` or `target/oracles/bin`, and then on the `PATH`.
pub fn oracle(tool: &str) -> Command {
    let directory = repository(&env::var("ATTRIUM_ORACLES").unwrap_or_else(|_| "target/oracles".into()));
    let installed = directory.join("bin").join(tool);
    if installed.exists() { Command::new(installed) } else { Command::new(tool) }
}

/// Runs a command with `input` on its standard input, whatever its exit status.
pub fn pipe(command: &mut Command, input: &[u8]) -> Output {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("{command:?}: {error}; scripts/test installs it"));
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        // A tool that rejects its input need not read all of it.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    })
}

/// The standard output of a command that must succeed on `input`.
#[track_caller]
pub fn filter(command: &mut Command, input: &[u8]) -> Vec<u8> {
    let output = pipe(command, input);
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, output.stderr.escape_ascii());
    output.stdout
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn run(command: &mut Command) -> String {
    String::from_utf8_lossy(&filter(command, b"")).into_owned()
}

/// Drops comment lines, blank lines and the order of predecessors, which follows the use lists.
fn without_comments(text: &str) -> String {
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with(';'));
    lines
        .flat_map(|line| {
            [line.split("; preds = ").next().unwrap().trim_end_matches("; No predecessors!").trim_end(), "\n"]
        })
        .collect()
}

/// What `opt-22 -S` prints for a module in text or bitcode, comments aside.
#[track_caller]
pub fn llvm_text_of(module: &[u8]) -> String {
    without_comments(&String::from_utf8_lossy(&filter(Command::new("opt-22").arg("-S"), module)))
}

/// What `opt-22 -S` prints for a file, comments aside.
#[track_caller]
pub fn llvm_text(path: impl AsRef<OsStr>) -> String {
    llvm_text_of(&std::fs::read(path.as_ref()).unwrap())
}

/// Fails with the first line that differs, since the texts may be megabytes long.
#[track_caller]
pub fn assert_same_text(found: &str, expected: &str, what: &str) {
    for (index, (found, expected)) in found.lines().zip(expected.lines()).enumerate() {
        assert_eq!(found, expected, "{what}, line {}", index + 1);
    }
    assert_eq!(found.lines().count(), expected.lines().count(), "{what}: the number of lines");
}
