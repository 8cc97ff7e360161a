//! The subcommands, one file each. A variant's comment is its line in `--help`.

use crate::cli::{Failure, Session};

macro_rules! commands {
    ($($(#[$help:meta])* $variant:ident($module:ident),)*) => {
        #[derive(clap::Subcommand)]
        pub enum Command {
            $($(#[$help])* $variant($module::Args),)*
        }

        impl Command {
            pub fn run(self, session: &Session) -> Result<(), Failure> {
                match self {
                    $(Self::$variant(args) => args.run(session),)*
                }
            }
        }
    };
}

mod analyze;
mod annotate;
mod calls;
mod check;
mod codegen;
mod explain;
mod instrument;
mod link;
mod manual;
mod optimize;
mod report;
mod simulate;
mod spirv;
mod stack;
mod summarize;
mod unused;
mod verify;

commands! {
    /// Print the facts
    Analyze(analyze),
    /// Add the facts as attributes and metadata; the code keeps its shape
    Annotate(annotate),
    /// Compile the facts into run-time checks
    Instrument(instrument),
    /// Say why a fact holds or does not, or which unknown code costs the most
    Explain(explain),
    /// Hold functions to rules: facts that they must have, and callees that they must not reach
    Check(check),
    /// Print the most stack that functions can use, with the deepest chain
    Stack(stack),
    /// Print who reaches a function, and how
    Calls(calls),
    /// Print the functions that no entry reaches, by file
    Unused(unused),
    /// Write what each function can reach, its facts and the results of rules as one HTML file
    Report(report),
    /// Write what a library's users need to know of it, for --models to read
    Summarize(summarize),
    /// Translate to SPIR-V, or with -r from it
    Spirv(spirv),
    /// Compile kernels for Intel GPUs, to vISA or to a binary
    Codegen(codegen),
    /// Run a kernel that `codegen` has compiled, on the CPU
    Simulate(simulate),
    /// Read, link and write, with no analysis
    Link(link),
    /// Add the facts, and rewrite the code with them
    Optimize(optimize),
    /// Check that the inputs are valid IR, and that they link
    Verify(verify),
    /// Print the man page, shell completions or a JSON schema
    Manual(manual),
}
