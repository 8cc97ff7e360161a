//! `attrium manual`: prints what is installed beside the tool. It is made from the tool itself, so it cannot be stale.

use std::io::{self, Write};

use attrium_answers::calls::Calls;
use attrium_answers::check::Findings;
use attrium_answers::explain::Explanations;
use attrium_answers::listing::Listing;
use attrium_answers::schema_of;
use attrium_answers::stack::Stacks;
use attrium_answers::unused::Unused;
use clap::CommandFactory;
use clap_mangen::Man;

use crate::cli::{Failure, Session, output};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Json {
    Analyze,
    Explain,
    Check,
    Stack,
    Calls,
    Unused,
}

#[derive(clap::Subcommand)]
enum Part {
    /// The man page, in roff
    Man,
    /// Completions for a shell
    Completions { shell: clap_complete::Shell },
    /// The JSON Schema of a command's `--format json`
    Schema { command: Json },
}

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    part: Part,
}

/// One page, with a section for each command.
fn write_man_page(mut tool: clap::Command, out: &mut dyn Write) -> io::Result<()> {
    tool = tool.disable_help_subcommand(true);
    tool.build();
    let man = Man::new(tool.clone());
    for section in [
        Man::render_title,
        Man::render_name_section,
        Man::render_synopsis_section,
        Man::render_options_section,
    ] {
        section(&man, out)?;
    }
    for command in tool.get_subcommands() {
        let own = command.clone().mut_args(|arg| {
            let is_shared = arg.is_global_set() || arg.get_id() == "help";
            arg.help_heading(None).hide(is_shared)
        });
        let (man, mut body) = (Man::new(own), Vec::new());
        for section in
            [Man::render_description_section, Man::render_synopsis_section, Man::render_options_section]
        {
            section(&man, &mut body)?;
        }
        writeln!(out, ".SH \"ATTRIUM {}\"", command.get_name().to_uppercase())?;
        for line in String::from_utf8_lossy(&body).lines() {
            writeln!(out, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
    }
    man.render_extra_section(out)
}

impl Args {
    pub fn run(self, _: &Session) -> Result<(), Failure> {
        let mut tool = crate::Arguments::command();
        output::print(|out| match self.part {
            Part::Man => write_man_page(tool, out),
            Part::Completions { shell } => {
                // Into a buffer first: clap_complete panics if a write fails, as on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut tool, "attrium", &mut script);
                out.write_all(&script)
            }
            Part::Schema { command } => out.write_all(
                match command {
                    Json::Analyze => schema_of::<Listing>(),
                    Json::Explain => schema_of::<Explanations>(),
                    Json::Check => schema_of::<Findings>(),
                    Json::Stack => schema_of::<Stacks>(),
                    Json::Calls => schema_of::<Calls>(),
                    Json::Unused => schema_of::<Unused>(),
                }
                .as_bytes(),
            ),
        })
    }
}
