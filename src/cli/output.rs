//! Where a command writes: to a file, or to standard output until its reader has had enough.

use std::io::{self, Write};
use std::path::PathBuf;

use attrium_ir::Module;

use super::session::{Replaced, Replaces};
use super::{Failure, Session};
use crate::signals;
use crate::whole_file::{Draft, buffered, emit_module};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Where to write: bitcode if it ends in .bc, else text; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

/// An output that has been found writable.
pub struct Destination(PathBuf);

impl Output {
    pub fn new(output: PathBuf) -> Self {
        Self { output }
    }

    /// Comes before any input is read, so that a mistake shows at once and the session can guard the inputs.
    pub fn prepare(self, may_be: Replaces, session: &Session) -> Result<Destination, Failure> {
        let path = self.output;
        if path.as_os_str() != "-" {
            // This temporary file only proves that the path is writable. It is removed at once, so that a run
            // that is killed later leaves nothing behind.
            let draft = Draft::begin(&path, signals::temporary_file);
            let draft = draft.map_err(|error| cannot_write(path.display(), &error))?;
            if let (Draft::Beside(..), Ok(canonical)) = (draft, path.canonicalize()) {
                session.replaced.get_or_init(|| Replaced { canonical, may_be });
            }
        }
        Ok(Destination(path))
    }
}

impl Destination {
    pub fn write_module(&self, module: &Module, session: &Session) -> Result<(), Failure> {
        session.phase("write", || self.write(|out| emit_module(module, &self.0, out)))
    }

    /// Writes whatever `emit` does. If that fails, an earlier file of that name is left as it was.
    pub fn write(&self, emit: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        if self.0.as_os_str() == "-" {
            return print(emit);
        }
        finish(
            Draft::begin(&self.0, signals::temporary_file).and_then(|draft| draft.finish(emit)),
            self.0.display(),
        )
    }
}

/// Writes whatever `emit` does to standard output.
pub fn print(emit: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    finish(buffered(io::stdout().lock(), emit), "standard output")
}

/// A reader that stops early, as `head` does, is no failure.
fn finish(result: io::Result<()>, target: impl std::fmt::Display) -> Result<(), Failure> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(cannot_write(target, &error)),
        _ => Ok(()),
    }
}

fn cannot_write(target: impl std::fmt::Display, error: &io::Error) -> Failure {
    Failure::Usage(format!("cannot write {target}: {error}"))
}
