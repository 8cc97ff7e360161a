//! `attrium codegen`: compiles kernels to vISA for Intel GPUs.

use std::path::PathBuf;

use attrium_codegen::{Options, compile};
use attrium_frontend::Error;
use attrium_ir::Module;
use attrium_translator::legalize::{Allowed, legalize_for};

use crate::cli::{Analysis, Failure, Inputs, Output, Replaces, Session, World, account};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    /// Intel Xe-HPC (Ponte Vecchio), at SIMD16
    XeHpc,
}

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the vISA assembly; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The GPU to compile for
    #[arg(long)]
    target: Target,
    /// Compile only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    analysis: Analysis,
}

/// LLVM makes integers of 65 bits when it sums a series.
fn split_wide_integers(module: &mut Module) -> Result<(), attrium_translator::Error> {
    let pools = &module.pools;
    let is_wide = |ty| pools.int_bits(pools.scalar_type(ty)).is_some_and(|bits| bits > 64);
    if !module.definitions().any(|(_, body)| body.insts().any(|inst| is_wide(body[inst].ty))) {
        return Ok(());
    }
    let mut allowed = Allowed::default();
    (allowed.any_vectors, allowed.pointer_vectors) = (true, true);
    legalize_for(module, allowed)
}

impl Args {
    pub fn run(self, session: &Session) -> Result<(), Failure> {
        let output = Output::new(self.output).prepare(Replaces::Nothing, session)?;
        let Target::XeHpc = self.target;
        let mut options = Options::default();
        (options.kernel, options.analysis) = (self.kernel, self.analysis.prepare(session)?.0);
        let module = self.inputs.load(&World::default(), session)?;
        let failure = |error: String| Error::new(self.inputs.first().display().to_string(), error);
        split_wide_integers(module).map_err(|error| failure(error.to_string()))?;
        let compiled = session.phase("codegen", || compile(module, &options));
        let compiled = compiled.map_err(|error| failure(error.to_string()))?;
        account(&compiled.facts, session)?;
        session.stat("kernels", compiled.kernels.len());
        session.stat("payload-copies", compiled.payload_copies);
        session.stat("phi-copies", compiled.phi_copies);
        session.phase("write", || output.write(|out| out.write_all(compiled.text.as_bytes())))
    }
}
