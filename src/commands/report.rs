//! `attrium report`: writes one HTML file that works offline.

use attrium_answers::{Names, Source, page};

use crate::cli::{Analysis, Failure, Inputs, Output, Replaces, Session, World};

#[derive(clap::Args)]
#[command(mut_arg("output", |output| output.help("The HTML file to write; - is standard output")))]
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
        let output = self.output.prepare(Replaces::Nothing, session)?;
        let analyser = self.analysis.prepare(session)?;
        let module = self.inputs.load_for_questions(&self.world, session)?;
        let names = Names::new(module);
        analyser.examine(module, session, |facts, examiner| {
            let html = session.phase("page", || {
                page::render(&self.inputs.title(), &Source::new(module, &names), facts, examiner)
            });
            output.write(|out| out.write_all(html.as_bytes()))
        })
    }
}
