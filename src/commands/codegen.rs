//! `attrium codegen`: compiles kernels for Intel GPUs, to vISA or to a binary.

use std::path::PathBuf;

use attrium_codegen::{Options, compile, prepare};
use attrium_frontend::Error;
use attrium_translator::TargetEnv;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::cli::{Analysis, Failure, Inputs, Output, Replaces, Session, World, account};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    /// Intel Xe-HPC (Ponte Vecchio)
    XeHpc,
}

#[derive(clap::Args)]
pub struct Args {
    /// Where to write: a binary for a driver if it ends in .zebin, else vISA; - is standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The GPU to compile for
    #[arg(long)]
    target: Target,
    /// Compile only this kernel
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The size of the subgroups of a kernel that asks for none
    #[arg(long, value_name = "SIZE", default_value = "16", value_parser = PossibleValuesParser::new(["16", "32"]).try_map(|size| size.parse::<u32>()))]
    subgroup_size: u32,
    /// libclc's nvptx64--.bc, for OpenCL's math [default: the installed one]
    #[arg(long, value_name = "FILE")]
    libclc: Option<PathBuf>,
    /// Intel's finalizer, which a .zebin needs
    #[arg(long, value_name = "PROGRAM", default_value = "GenX_IR")]
    finalizer: PathBuf,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    analysis: Analysis,
}

impl Args {
    pub fn run(mut self, session: &Session) -> Result<(), Failure> {
        let is_binary = self.output.extension().is_some_and(|extension| extension == "zebin");
        let output = Output::new(self.output).prepare(Replaces::Nothing, session)?;
        let Target::XeHpc = self.target;
        if let Some(path) = &self.libclc {
            session.spare(path)?;
            path.metadata()
                .map_err(|error| Failure::Usage(format!("cannot read {}: {error}", path.display())))?;
        }
        let mut options = Options::default();
        (options.kernel, options.analysis) = (self.kernel, self.analysis.prepare(session)?.0);
        (options.subgroup_size, options.libclc) = (Some(self.subgroup_size), self.libclc);
        options.finalizer = is_binary.then_some(self.finalizer);
        // The built-ins of OpenCL C 1.2 cannot say how an atomic is ordered.
        self.inputs.spirv.target_env = TargetEnv::OpenCl2_0;
        let module = self.inputs.load(&World::default(), session)?;
        let failure = |error: attrium_codegen::Error| {
            Error::new(self.inputs.first().display().to_string(), error.to_string())
        };
        session.phase("prepare", || prepare(module, &options)).map_err(failure)?;
        let compiled = session.phase("codegen", || compile(module, &options)).map_err(failure)?;
        account(&compiled.facts, session)?;
        session.stat("kernels", compiled.kernels.len());
        session.stat("payload-copies", compiled.payload_copies);
        session.stat("phi-copies", compiled.phi_copies);
        let bytes = compiled.binary.as_deref().unwrap_or(compiled.text.as_bytes());
        session.phase("write", || output.write(|out| out.write_all(bytes)))
    }
}
