//! The `attrium` command. Nothing outside this binary prints.

mod cli;
mod commands;
mod llvm_spirv;
mod signals;
mod whole_file;

use std::process::ExitCode;

use attrium_frontend::is_unprintable;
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
    let Arguments { command, settings } = match llvm_spirv::parse(std::env::args_os().collect()) {
        Ok(arguments) => arguments,
        // clap would quote such an argument as it is.
        Err(error)
            if error.use_stderr()
                && std::env::args_os().any(|word| word.to_string_lossy().contains(is_unprintable)) =>
        {
            cli::say(error.to_string().trim_end());
            return ExitCode::from(2);
        }
        Err(error) => error.exit(),
    };
    let result = Session::run(&settings, |session| command.run(session));
    signals::give_way();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => failure.report(),
    }
}
