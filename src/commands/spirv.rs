//! `attrium spirv`: translates the program to SPIR-V, or with `-r` SPIR-V to IR.

use std::path::PathBuf;

use attrium_attributes::Deduction;
use attrium_translator::{Options, SpecConstant, TargetEnv, Version, to_spirv};

use crate::cli::{Analysis, Failure, Inputs, Output, Replaces, Session, World};

/// The analyses that cost much, and give little or nothing that SPIR-V can state.
const SKIPPED: [Deduction; 3] = [Deduction::Callees, Deduction::Initializes, Deduction::Liveness];

#[derive(clap::Args)]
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

#[derive(clap::Args)]
#[command(next_help_heading = "Translation")]
struct Translation {
    /// Translate SPIR-V to IR: bitcode if OUT ends in .bc, else text
    #[arg(short, long)]
    reverse: bool,
    /// The newest version of SPIR-V that is written or read: 1.0 to 1.6
    #[arg(long, value_name = "VERSION", default_value = "1.6")]
    spirv_max_version: Version,
    /// Allow (+NAME) or forbid (-NAME) extensions; `all` names every one
    #[arg(long, value_name = "+NAME,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = extension)]
    spirv_ext: Vec<(String, bool)>,
    /// How -r spells built-ins: CL1.2, CL2.0 or SPV-IR
    #[arg(long, value_name = "ENV", default_value = "CL1.2")]
    spirv_target_env: TargetEnv,
    /// Import intrinsics that have no translation: all, or those with one of these prefixes
    #[arg(long, value_name = "PREFIX,...", value_delimiter = ',', num_args = 0..=1, require_equals = true, default_missing_value = "")]
    spirv_allow_unknown_intrinsics: Vec<String>,
    /// Give specialisation constants of SPIR-V that is read their values, as in "3:i32:-1 4:f32:0.5"
    #[arg(long, value_name = "ID:TYPE:VALUE", value_delimiter = ' ')]
    spec_const: Vec<SpecConstant>,
}

fn extension(text: &str) -> Result<(String, bool), &'static str> {
    match text.split_at_checked(1) {
        Some((sign @ ("+" | "-"), name)) if name == "all" || name.starts_with("SPV_") => {
            Ok((name.into(), sign == "+"))
        }
        _ => Err("expected + or -, and then `all` or a name that starts with SPV_"),
    }
}

impl Translation {
    fn options(self) -> Options {
        let mut options = Options::default();
        options.max_version = self.spirv_max_version;
        options.target_env = self.spirv_target_env;
        options.unknown_intrinsics = self.spirv_allow_unknown_intrinsics;
        options.spec_constants = self.spec_const;
        self.spirv_ext.iter().for_each(|(name, allowed)| options.set_extension(name, *allowed));
        options
    }
}

impl Args {
    pub fn run(mut self, session: &Session) -> Result<(), Failure> {
        let (reverse, input) = (self.translation.reverse, self.inputs.first().to_owned());
        let (output, replaces) = match self.output {
            Some(output) => (output, if reverse { Replaces::Ir } else { Replaces::SpirV }),
            None if input.as_os_str() == "-" => (input.clone(), Replaces::Nothing),
            None => (input.with_extension(if reverse { "bc" } else { "spv" }), Replaces::Nothing),
        };
        let (output, options) = (Output::new(output).prepare(replaces, session)?, self.translation.options());
        self.inputs.spirv = options.clone();
        if reverse {
            return output.write_module(self.inputs.load(&self.world, session)?, session);
        }
        let mut analyser = self.analysis.prepare(session)?;
        analyser.0 = SKIPPED.into_iter().fold(analyser.0, attrium_attributes::Options::skip);
        let module = self.inputs.load(&self.world, session)?;
        let mut facts = None;
        if !self.analysis.is_off() {
            // First, because no fact passes through a cast between address spaces.
            let narrowed =
                session.phase("narrow", || attrium_rewrite::narrow_address_spaces(module, &analyser.0));
            narrowed.map_err(|fault| attrium_frontend::Error::new("attrium", fault.to_string()))?;
            facts = Some(analyser.run(module, session)?);
        }
        let words = session.phase("translate", || to_spirv(module, facts, &options));
        let words = words.map_err(|error| error.in_file(&input.display().to_string()))?;
        session.stat("words", words.len());
        let bytes: Vec<[u8; 4]> = words.into_iter().map(u32::to_le_bytes).collect();
        session.phase("write", || output.write(|out| out.write_all(bytes.as_flattened())))
    }
}
