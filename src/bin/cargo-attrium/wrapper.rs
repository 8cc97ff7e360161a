//! Stands between cargo and rustc, and makes each crate of the program leave its bitcode.

use std::ffi::OsString;
use std::process::{Command, ExitStatus};

use crate::{Failure, status_of};

/// Set in cargo's environment, so that this program knows its role.
pub const MARKER: &str = "ATTRIUM_WRAPS_RUSTC";

pub fn run(words: Vec<OsString>) -> Result<ExitStatus, Failure> {
    let (rustc, words) = words.split_first().ok_or_else(|| Failure::usage(format!("{MARKER} is set")))?;
    let mut command = Command::new(rustc);
    let has = |start: &str| words.iter().any(|word| word.as_encoded_bytes().starts_with(start.as_bytes()));
    // Build scripts and procedural macros are compiled with no `--target`, and probes with no `--json`.
    if !has("--target") || !has("--json") {
        return status_of(command.args(words));
    }

    // Link-time optimisation would remove the package's own small functions.
    let is_lto = |word: &&OsString| {
        let name = word.to_str().and_then(|word| word.split('=').next());
        matches!(name, Some("lto" | "linker-plugin-lto"))
    };
    let mut rest = words.iter().peekable();
    while let Some(word) = rest.next() {
        if word != "-C" || rest.next_if(is_lto).is_none() {
            command.arg(word);
        }
    }
    // The last flag makes rustc emit every function that is not generic, even one that it inlines everywhere.
    command.args(["--emit=llvm-bc", "-Ccodegen-units=1", "-Clink-dead-code"]);
    if !has("debuginfo=") {
        command.arg("-Cdebuginfo=line-tables-only");
    }
    status_of(&mut command)
}
