//! `cargo attrium COMMAND`: builds a Cargo package as LLVM bitcode, then runs `attrium COMMAND` on it.
//!
//! The build has a target directory of its own, so that it neither spoils nor is spoilt by the usual one.
//! This program is also that build's `RUSTC_WRAPPER`, which leaves the user's own `rustflags` in force.

mod arguments;
mod artifacts;
mod build;
mod wrapper;

use std::env;
use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, ExitCode, ExitStatus};

use arguments::Arguments;

/// Why nothing was analysed: the exit status, and what to say.
struct Failure(u8, String);

impl Failure {
    fn usage(message: impl Into<String>) -> Self {
        Self(2, message.into())
    }
}

fn main() -> ExitCode {
    let words: Vec<OsString> = env::args_os().skip(1).collect();
    let result = if env::var_os(wrapper::MARKER).is_some() { wrapper::run(words) } else { run(words) };
    ExitCode::from(match result {
        Ok(status) => status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(2),
        Err(Failure(code, message)) => {
            let _ = writeln!(std::io::stderr(), "error: {message}");
            code
        }
    })
}

fn run(words: Vec<OsString>) -> Result<ExitStatus, Failure> {
    let arguments = Arguments::parse(words)?;
    let name = format!("attrium{}", env::consts::EXE_SUFFIX);
    let beside = env::current_exe().ok().map(|this| this.with_file_name(&name)).filter(|path| path.exists());
    let mut attrium = Command::new(beside.unwrap_or_else(|| name.into()));
    attrium.args(&arguments.attrium);
    if arguments.wants_help {
        let _ = writeln!(std::io::stdout(), "{}", arguments::HELP);
    } else if !arguments.wants_version {
        check_usage(&attrium)?;
        attrium.args(build::inputs(&arguments)?).env("ATTRIUM_CARGO_PROFILE", arguments.profile());
    }
    status_of(&mut attrium)
}

/// Finds a mistake in attrium's own arguments before the build, not after it.
fn check_usage(attrium: &Command) -> Result<(), Failure> {
    // `--help` stops the parser, which has by then refused an unknown command or option.
    let mut probe = Command::new(attrium.get_program());
    let output =
        probe.args(attrium.get_args()).arg("--help").output().map_err(|error| cannot_run(&probe, error))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint =
        complaint.split("\nUsage:").next().unwrap_or_default().trim_start_matches("error: ").trim_end();
    if output.status.success() { Ok(()) } else { Err(Failure::usage(complaint)) }
}

fn status_of(command: &mut Command) -> Result<ExitStatus, Failure> {
    command.status().map_err(|error| cannot_run(command, error))
}

fn cannot_run(command: &Command, error: std::io::Error) -> Failure {
    Failure::usage(format!("cannot run {}: {error}", command.get_program().display()))
}
