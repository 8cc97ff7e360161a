//! `attrium summarize`: writes what a library's users need to know of it.

use std::path::PathBuf;

use attrium_answers::summarize::{Request, summarize};

use crate::cli::{
    Analysis, Assumption, Failure, Inputs, MachineCode, Output, Replaces, Session, summaries, warn,
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the summary, which --models reads; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Leave out the stack, and so compile no machine code
    #[arg(long, conflicts_with = "machine_code")]
    no_stack: bool,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    machine_code: MachineCode,
    #[command(flatten)]
    analysis: Analysis,
}

impl Args {
    pub fn run(self, session: &Session) -> Result<(), Failure> {
        let output = Output::new(self.output.clone()).prepare(Replaces::Nothing, session)?;
        let (analyser, mut inputs) =
            (self.analysis.prepare_for_summary(session)?, self.inputs.for_checking());
        if Assumption::current().is_some() {
            return Err(Failure::Usage("a summary holds for any user, so it cannot rest on --assume".into()));
        }
        inputs.build.compares_source = true;
        let program = inputs.load_library(session)?;
        let (native_copies, module) = (program.native_copies(), Box::leak(Box::new(program.module)));
        analyser.check_models(module);
        let code = match self.machine_code.is_given() {
            true => Some(self.machine_code.load(&inputs, module, session)?),
            false if self.no_stack || !inputs.build.has_entries() => None,
            // The rest of the summary is of use without the frames.
            false => match self.machine_code.load(&inputs, module, session) {
                Err(Failure::Usage(reason)) => {
                    warn(format_args!("the summary has no stack: {reason}"));
                    None
                }
                code => Some(code?),
            },
        };
        let uses = summaries::seen_from(&self.output, analyser.0.library());
        let request = Request { native_copies: &native_copies, code: code.as_ref(), uses: &uses };
        let text = session
            .phase("summarize", || summarize(module, &analyser.0, &request))
            .map_err(Failure::Usage)?;
        session.stat("summary-bytes", text.len());
        output.write(|out| out.write_all(text.as_bytes()))
    }
}
