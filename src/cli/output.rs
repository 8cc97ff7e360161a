//! Where a command writes: to a file, or to standard output until its reader has had enough.

use std::io::{self, Write};
use std::path::PathBuf;

use attrium_ir::Module;

use super::{Failure, Session};
use crate::whole_file::{buffered, emit_module, write_file};

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Where to write: bitcode if it ends in .bc, else text; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
}

impl Output {
    pub fn new(output: PathBuf) -> Self {
        Self { output }
    }

    pub fn write_module(&self, module: &Module, session: &Session) -> Result<(), Failure> {
        session.phase("write", || self.write(|out| emit_module(module, &self.output, out)))
    }

    /// Writes whatever `emit` does. If that fails, an earlier file of that name is left as it was.
    pub fn write(&self, emit: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
        if self.output.as_os_str() == "-" {
            return print(emit);
        }
        finish(write_file(&self.output, emit), self.output.display())
    }
}

/// Writes whatever `emit` does to standard output.
pub fn print(emit: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Failure> {
    finish(buffered(io::stdout().lock(), emit), "standard output")
}

/// A reader that stops early, as `head` does, is no failure.
fn finish(result: io::Result<()>, target: impl std::fmt::Display) -> Result<(), Failure> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Usage(format!("cannot write {target}: {error}")))
        }
        _ => Ok(()),
    }
}
