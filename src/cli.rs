//! What all the commands share: their common options, inputs, output, statistics and ways to fail.

mod analysis;
mod assumption;
mod compile_commands;
mod failure;
mod inputs;
mod machine_code;
pub mod output;
mod progress;
mod questions;
pub mod rules;
mod session;
pub mod summaries;

use std::fmt::Display;
use std::io::Write;

use attrium_frontend::{printable, printable_lines};

pub use analysis::{Analyser, Analysis, account};
pub use assumption::Assumption;
pub use failure::Failure;
pub use inputs::{Inputs, World};
pub use machine_code::MachineCode;
pub use output::Output;
pub use questions::{Format, palette, pick, print_assumption, print_json};
pub use session::{Replaces, Session, Settings};

/// Prints on standard error, with no control characters. Unlike `eprintln!`, this does not panic if that is closed.
pub fn say(lines: impl Display) {
    let _ = std::io::stderr().write_all(printable_lines(&format!("{lines}\n")).as_bytes());
}

pub fn warn(message: impl Display) {
    say(format_args!("warning: {}", printable(&message.to_string())));
}
