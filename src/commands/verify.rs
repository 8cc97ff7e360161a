//! `attrium verify`: says all that is wrong with the inputs, or nothing.

use crate::cli::{Failure, Inputs, Session, World};

#[derive(clap::Args)]
pub struct Args {
    /// Check each module by itself, without linking them
    #[arg(long)]
    no_link: bool,
    #[command(flatten)]
    inputs: Inputs,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<(), Failure> {
        if self.no_link {
            std::mem::forget(self.inputs.verify(session)?);
        } else {
            self.inputs.load(&World::default(), session)?;
        }
        Ok(())
    }
}
