//! `attrium link`: reads, links and writes, with no analysis.

use crate::cli::{Failure, Inputs, Output, Replaces, Session, World};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    world: World,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<(), Failure> {
        let output = self.output.prepare(Replaces::Ir, session)?;
        let mut inputs = self.inputs.for_checking();
        inputs.build.compares_source = true;
        let module = inputs.load(&self.world, session)?;
        // A later `check` has no build to tell it where the real one has another body.
        inputs.build.mark_stand_ins(module);
        output.write_module(module, session)
    }
}
