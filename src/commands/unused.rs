//! `attrium unused`: prints the functions that no entry reaches.

use attrium_answers::Names;
use attrium_answers::unused::Unused;

use crate::cli::{Analysis, Failure, Format, Inputs, Session, World, warn};

#[derive(clap::Args)]
pub struct Args {
    /// How to print the functions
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
        let (analyser, mut inputs) = (self.analysis.prepare(session)?, self.inputs.for_checking());
        inputs.build.compares_source = true;
        let module = inputs.load_for_questions(&self.world, session)?;
        if !self.world.closed_world {
            warn(
                "each visible function counts as used; if the inputs are the whole program, add --closed-world",
            );
        }
        let (names, has_unseen_callers) = (Names::new(module), !inputs.absent_exports().is_empty());
        let find = || Unused::find(module, &names, &analyser.0, has_unseen_callers);
        self.format.print(&session.phase("unused", find), Unused::print)
    }
}
