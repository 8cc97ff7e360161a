//! `attrium optimize`: adds the facts to the program, and rewrites its code with them.

use attrium_frontend::Error;
use attrium_rewrite::{Options, Rewrite, optimize};

use crate::cli::{Analysis, Failure, Inputs, Output, Replaces, Session, World, say};

#[derive(clap::Args)]
pub struct Args {
    /// Say on standard error what each rewrite did, and where
    #[arg(long, help_heading = "Rewrites")]
    remarks: bool,
    /// Do not make these rewrites
    #[arg(long, help_heading = "Rewrites", value_name = "NAME,...", value_delimiter = ',')]
    disable: Vec<Rewrite>,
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
        let analyser = self.analysis.prepare(session)?;
        let module = self.inputs.load(&self.world, session)?;
        analyser.check_models(module);
        let options = Options::default().analysis(analyser.0).remarks(self.remarks);
        let options = self.disable.into_iter().fold(options, Options::disable);
        let report = session
            .phase("optimize", || optimize(module, &options))
            .map_err(|fault| Error::new("attrium", fault.to_string()))?;
        report.remarks.iter().for_each(say);
        for (rewrite, count) in report.counts {
            session.stat(&format!("rewrites-{}", rewrite.name()), count);
        }
        output.write_module(module, session)
    }
}
