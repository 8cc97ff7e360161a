//! `attrium instrument`: compiles the facts into run-time checks.

use attrium_instrument::{Baseline, instrument};
use attrium_ir::{EntityRef, InstId};

use crate::cli::{Analyser, Analysis, Failure, Inputs, Output, Replaces, Session, World};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
    /// Check the attributes that the input already has, and deduce none
    #[arg(long, conflicts_with = "Analysis")]
    existing: bool,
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
        let analyser = Analyser(self.analysis.prepare(session)?.0.prove_checks(true));
        let module = self.inputs.load(&self.world, session)?;
        let facts = if self.existing { None } else { Some(analyser.run(module, session)?) };
        let baseline = facts.map_or_else(Baseline::default, |facts| {
            let baseline = Baseline::of(module);
            session.phase("annotate", || facts.write(module));
            baseline
        });
        let dead = |id| match facts.and_then(|facts| facts.function(id)) {
            Some(facts) if !facts.is_called() => vec![InstId::new(0)],
            Some(facts) => facts.dead_code().iter().map(|run| run.start).collect(),
            None => Vec::new(),
        };
        let summary = session.phase("instrument", || instrument("attrium", module, &baseline, dead))?;
        for (kind, count) in &summary.checks {
            session.stat(&format!("checks-{}", kind.replace([' ', '_'], "-")), count);
        }
        output.write_module(module, session)
    }
}
