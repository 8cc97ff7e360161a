//! A scratch directory to run commands in, and what they printed.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const ATTRIUM: &str = env!("CARGO_BIN_EXE_attrium");

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    /// A new directory with these files in it.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let sandbox = Self(tempfile::Builder::new().prefix("a test ").tempdir().unwrap());
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `program` in this directory, with `arguments` split as a shell would.
    pub fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path()).env_remove("RUST_LOG");
        command
    }

    pub fn attrium(&self, arguments: &str) -> Run {
        Run::of(&mut self.command(ATTRIUM, arguments), b"")
    }
}

pub struct Run {
    code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("{command:?}: {error}"));
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Requires this exit status, and these pieces on standard error.
    #[track_caller]
    pub fn exits(self, code: i32, pieces: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        assert_has(&self.stderr, pieces);
        self
    }

    /// Requires success, and these pieces on standard output.
    #[track_caller]
    pub fn prints(self, pieces: &[&str]) -> Self {
        let run = self.exits(0, &[]);
        assert_has(&run.stdout, pieces);
        run
    }
}

/// A piece that starts with `not ` must be absent.
#[track_caller]
pub fn assert_has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        let absent = piece.strip_prefix("not ");
        assert_eq!(text.contains(absent.unwrap_or(piece)), absent.is_none(), "`{piece}` in:\n{text:.4000}");
    }
}
