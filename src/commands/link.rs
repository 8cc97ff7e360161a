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
        let module = self.inputs.for_checking().load(&self.world, session)?;
        output.write_module(module, session)
    }
}
