//! `attrium spirv`: translates the program to SPIR-V, or with `-r` SPIR-V to IR.

mod flags;

use std::io::Read;
use std::path::{Path, PathBuf};

use attrium_attributes::Deduction;
use attrium_translator::{
    Error, Options, from_spirv_or_warn, from_text, list_spec_constants, to_spirv, to_text,
};

use crate::cli::{Analysis, Failure, Inputs, Output, Replaces, Session, World, warn};
use flags::Translation;

/// The analyses that cost much, and give little or nothing that SPIR-V can state.
const SKIPPED: [Deduction; 3] = [Deduction::Callees, Deduction::Initializes, Deduction::Liveness];

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// Where to write; - is standard output [default: the first input, ending in .spv, or with -r in .bc]
    #[arg(short, long, value_name = "OUT", help_heading = "Output")]
    output: Option<PathBuf>,
    #[command(flatten)]
    translation: Translation,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    world: World,
    #[command(flatten)]
    analysis: Analysis,
}

impl Args {
    pub fn run(mut self, session: &Session) -> Result<(), Failure> {
        let (reverse, input) = (self.translation.reverse, self.inputs.first().to_owned());
        let Translation { spirv_text, to_text: gives_text, to_binary, spec_const_info, .. } =
            self.translation;
        let ending = if reverse {
            "bc"
        } else if gives_text || (spirv_text && !to_binary) {
            "spt"
        } else {
            "spv"
        };
        let (output, replaces) = match self.output.take() {
            Some(output) => (output, if reverse { Replaces::Ir } else { Replaces::SpirV }),
            None if spec_const_info || input.as_os_str() == "-" => ("-".into(), Replaces::Nothing),
            None => (input.with_extension(ending), Replaces::Nothing),
        };
        let (output, options) = (Output::new(output).prepare(replaces, session)?, self.translation.options());
        self.inputs.spirv = options.clone();
        let in_input = |error: Error| error.in_file(&input.display().to_string());
        if gives_text || to_binary || spec_const_info {
            let bytes = self.only_input(session)?;
            let converted = match (gives_text, to_binary) {
                (true, _) => to_text(&bytes, &options),
                (_, true) => from_text(&bytes),
                _ => spec_constants(&bytes, &options),
            };
            let converted = converted.map_err(in_input)?;
            return output.write(|out| out.write_all(&converted));
        }
        if reverse {
            let module = if spirv_text {
                let bytes = from_text(&self.only_input(session)?).map_err(in_input)?;
                &from_spirv_or_warn(&input.display().to_string(), &bytes, &options, warn).map_err(in_input)?
            } else {
                &*self.inputs.load(&self.world, session)?
            };
            return match self.translation.bitcode {
                true => session
                    .phase("write", || output.write(|out| attrium_frontend::bitcode::write(module, out))),
                false => output.write_module(module, session),
            };
        }
        let mut analyser = self.analysis.prepare(session)?;
        analyser.0 = SKIPPED.into_iter().fold(analyser.0, attrium_attributes::Options::skip);
        let module = self.inputs.load(&self.world, session)?;
        let mut facts = None;
        if !self.analysis.is_off() {
            // First, because no fact passes through a cast between address spaces.
            let narrowed = session
                .phase("narrow", || attrium_rewrite::narrow_address_spaces(module, analyser.0.clone()));
            narrowed.map_err(|fault| attrium_frontend::Error::new("attrium", fault.to_string()))?;
            facts = Some(analyser.run(module, session)?);
        }
        let words = session.phase("translate", || to_spirv(module, facts, &options));
        let words = words.map_err(in_input)?;
        session.stat("words", words.len());
        let bytes = words.into_iter().map(u32::to_le_bytes).collect::<Vec<_>>().into_flattened();
        let bytes = if spirv_text { to_text(&bytes, &Options::default()).map_err(in_input)? } else { bytes };
        session.phase("write", || output.write(|out| out.write_all(&bytes)))
    }

    /// The contents of the input, for what does not read it as a program.
    fn only_input(&self, session: &Session) -> Result<Vec<u8>, Failure> {
        let [path] = self.inputs.paths() else {
            return Err(Failure::Usage("this takes only one input".into()));
        };
        let mut bytes = Vec::new();
        session.spare(path)?;
        let read = match path == Path::new("-") {
            true => std::io::stdin().read_to_end(&mut bytes).map(|_| bytes),
            false => std::fs::read(path),
        };
        read.map_err(|error| Failure::Usage(format!("cannot read {}: {error}", path.display())))
    }
}

/// The listing of llvm-spirv, which scripts read.
fn spec_constants(bytes: &[u8], options: &Options) -> Result<Vec<u8>, Error> {
    let constants = list_spec_constants(bytes, options)?;
    let mut listing =
        format!("Number of scalar specialization constants in the module = {}\n", constants.len());
    for (id, kind, bits) in constants {
        listing +=
            &format!("Spec const id = {id}, size in bytes = {}, type = {kind}{bits}\n", bits.div_ceil(8));
    }
    Ok(listing.into_bytes())
}
