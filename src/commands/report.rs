//! `attrium report`: writes one HTML file that works offline.

use std::path::PathBuf;

use attrium_answers::Names;
use attrium_answers::page::Page;

use crate::cli::rules::{self, Gate};
use crate::cli::{Analysis, Failure, Inputs, MachineCode, Output, Replaces, Session, World};

#[derive(clap::Args)]
#[command(mut_arg("output", |output| output.help("The HTML file to write; - is standard output")))]
pub struct Args {
    /// Show the results of the rules in this TOML file too
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    /// What to call the program [default: the name of its package, directory or file]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Quote no lines of the source files
    #[arg(long)]
    no_source: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    machine_code: MachineCode,
    #[command(flatten)]
    world: World,
    #[command(flatten)]
    analysis: Analysis,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<(), Failure> {
        let output = self.output.prepare(Replaces::Nothing, session)?;
        let (analyser, mut rules) =
            (self.analysis.prepare(session)?, rules::read_files(&self.rules, session)?.rules);
        rules.iter_mut().for_each(|rule| rule.update_baseline = false);
        let (has_rules, gate) = (!rules.is_empty(), Gate::new(rules, session)?);
        let inputs = gate.prepare(self.inputs);
        let module = inputs.load_for_questions(&self.world, session)?;
        let (names, title) = (Names::new(module), self.title.unwrap_or_else(|| inputs.title()));
        let mut page = analyser.examine(module, session, |facts, examiner| {
            let about = (&names, &analyser.0, self.world.closed_world);
            Ok(session.phase("page", || Page::new(title, about, facts, examiner)))
        })?;
        if has_rules {
            let program = (&inputs, &self.world, &self.machine_code);
            page.add_findings(gate.check((module, &names), program, &analyser.0, session)?);
        }
        output.write(|out| out.write_all(page.render(!self.no_source).as_bytes()))
    }
}
