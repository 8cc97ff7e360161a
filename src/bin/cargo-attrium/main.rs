//! `cargo attrium COMMAND`: builds a Cargo package as LLVM bitcode, then runs `attrium COMMAND` on it.
//!
//! The build has directories of its own, so that it neither spoils nor is spoilt by the usual one. This program is
//! also that build's `RUSTC_WRAPPER`, which leaves the user's own `rustflags` in force, and watches its C compilers.

mod arguments;
mod artifacts;
mod build;
mod c_code;
mod exports;
mod native;
mod record;
mod standard;
mod wrapper;

use std::env;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};

use arguments::Arguments;
use attrium_frontend::printable_lines;

/// Why nothing was analysed: the exit status, and what to say.
struct Failure(u8, String);

impl Failure {
    fn usage(message: impl Into<String>) -> Self {
        Self(2, message.into())
    }

    fn io(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| Self::usage(format!("{}: {error}", path.display()))
    }
}

fn say(lines: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable_lines(&lines.to_string()));
}

fn main() -> ExitCode {
    let words: Vec<OsString> = env::args_os().skip(1).collect();
    let result = match (words.as_slice(), env::var_os(wrapper::MARKER)) {
        ([option, directory, name, rest @ ..], _) if option == c_code::OPTION => {
            c_code::watch(directory.as_ref(), name, rest)
        }
        (_, Some(records)) => wrapper::run(words, records.as_ref()),
        _ => run(words),
    };
    ExitCode::from(match result {
        Ok(status) => exit_code(status),
        Err(Failure(code, message)) => {
            say(format_args!("error: {message}"));
            code
        }
    })
}

fn exit_code(status: ExitStatus) -> u8 {
    status.code().and_then(|code| u8::try_from(code).ok()).unwrap_or(2)
}

fn this_program() -> Result<PathBuf, Failure> {
    env::current_exe().map_err(|error| Failure::usage(format!("cannot find this program: {error}")))
}

fn attrium() -> Command {
    let name = format!("attrium{}", env::consts::EXE_SUFFIX);
    let beside = this_program().ok().map(|this| this.with_file_name(&name)).filter(|path| path.exists());
    Command::new(beside.unwrap_or_else(|| name.into()))
}

fn run(words: Vec<OsString>) -> Result<ExitStatus, Failure> {
    let arguments = Arguments::parse(words)?;
    let mut command = attrium();
    command.args(&arguments.attrium);
    if arguments.wants_help {
        let _ = writeln!(io::stdout(), "{}", arguments::HELP);
    } else if !arguments.wants_version {
        if let Some(status) = mistake_in(&arguments)? {
            return Ok(status);
        }
        build::add_inputs(&mut command, &arguments)?;
        command.env("ATTRIUM_CARGO_PROFILE", arguments.profile());
    }
    hand_over(&mut command)
}

/// Reports a mistake in attrium's options, rules or output before the build, not after it.
fn mistake_in(arguments: &Arguments) -> Result<Option<ExitStatus>, Failure> {
    // attrium looks at all those before it finds that this input does not exist.
    const ABSENT: &str = "what cargo builds";
    let mut probe = attrium();
    probe.args(&arguments.attrium).args(["--", ABSENT]).stdin(Stdio::null());
    let output = probe.output().map_err(|error| cannot_run(&probe, error))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    if complaint.contains(&format!("cannot read {ABSENT}")) {
        return Ok(None);
    }
    say(complaint.split("\nUsage:").next().unwrap_or_default().trim_end());
    Ok(Some(output.status))
}

/// Ends with the command, in this process's place where that can be, so that a signal reaches it.
fn hand_over(command: &mut Command) -> Result<ExitStatus, Failure> {
    #[cfg(unix)]
    let result = Err(std::os::unix::process::CommandExt::exec(command));
    #[cfg(not(unix))]
    let result = command.status();
    result.map_err(|error| cannot_run(command, error))
}

fn status_of(command: &mut Command) -> Result<ExitStatus, Failure> {
    command.status().map_err(|error| cannot_run(command, error))
}

/// What a command prints. It says for itself what went wrong.
fn output_of(command: &mut Command, failure: Failure) -> Result<String, Failure> {
    let output = command.stderr(Stdio::inherit()).output().map_err(|error| cannot_run(command, error))?;
    if output.status.success() {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else {
        Err(failure)
    }
}

fn cannot_run(command: &Command, error: io::Error) -> Failure {
    Failure::usage(format!("cannot run {}: {error}", command.get_program().display()))
}

/// The paths in a directory, in order; none if it cannot be read.
fn files_in(directory: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        directory.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A file's name, or nothing if that is not UTF-8.
fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// A part of a file name that stands for `value`.
fn digest(value: impl std::hash::Hash) -> String {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
}
