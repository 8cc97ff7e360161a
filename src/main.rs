//! The `attrium` command. Nothing outside this binary prints.

mod cli;
mod commands;
mod compile_commands;
mod whole_file;

use std::process::ExitCode;

use clap::Parser;

use cli::{Session, Settings};
use commands::Command;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Proves whole-program facts about LLVM IR.
#[derive(Parser)]
#[command(version, max_term_width = 110)]
#[command(
    after_help = "Exit status: 0 if done, 1 if the input is invalid or a rule fails, 2 for wrong usage or an I/O error."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    settings: Settings,
}

fn main() -> ExitCode {
    let Arguments { command, settings } = Arguments::parse();
    match Session::run(&settings, |session| command.run(session)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
