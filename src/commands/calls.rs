//! `attrium calls`: prints who reaches a function, and how.

use attrium_answers::Names;
use attrium_answers::calls::Calls;
use attrium_answers::check::Callees;

use crate::cli::{Analysis, Failure, Format, Inputs, Session, World, pick, warn};

#[derive(clap::Args)]
pub struct Args {
    /// The functions to look for; `*` and `?` are wildcards
    #[arg(long, value_name = "PATTERN", value_parser = Callees::parse)]
    to: Callees,
    /// The functions to start from [default: the program's entries]
    #[arg(long, value_name = "PATTERN")]
    from: Vec<String>,
    /// How to print the chains
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    world: World,
    #[command(flatten)]
    analysis: Analysis,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<(), Failure> {
        let Callees::Matching(to) = &self.to else {
            let remedy = format!("`attrium check --never-calls {} --all` lists the ways to a set", self.to);
            return Err(Failure::Usage(format!("--to takes a function; {remedy}")));
        };
        let (analyser, mut inputs) = (self.analysis.prepare(session)?, self.inputs.for_checking());
        inputs.build.compares_source = true;
        let module = inputs.load_for_questions(&self.world, session)?;
        let names = Names::new(module);
        let from = if self.from.is_empty() { Vec::new() } else { pick(module, &names, &self.from)? };
        let find = || Calls::find(module, &names, &analyser.0, to, &from);
        let calls = session.phase("calls", find).map_err(Failure::Usage)?;
        calls.warnings.iter().for_each(warn);
        self.format.print(&calls, Calls::print)
    }
}
