//! `attrium annotate`: adds the facts to the program, as attributes and metadata.

use crate::cli::{Analyser, Analysis, Failure, Inputs, Output, Replaces, Session, World};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    world: World,
    #[command(flatten)]
    analysis: Analysis,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<(), Failure> {
        let output = self.output.prepare(Replaces::Ir, session)?;
        let analyser = Analyser(self.analysis.prepare(session)?.0.only_for_writing());
        let module = self.inputs.load(&self.world, session)?;
        let facts = analyser.run(module, session)?;
        session.phase("annotate", || attrium_rewrite::annotate(module, facts));
        output.write_module(module, session)
    }
}
