//! The machine code that the frames on the stack are read from.

use std::path::PathBuf;

use attrium_ir::Module;
use attrium_machine::Code;
use attrium_program::has_operating_system;

use super::{Failure, Inputs, Session};

#[derive(clap::Args)]
#[command(next_help_heading = "Stack frames")]
pub struct MachineCode {
    /// Read frames from this executable, object or archive of the real build [default: compile them as the build does]
    #[arg(long, value_name = "FILE")]
    machine_code: Vec<PathBuf>,
}

impl MachineCode {
    pub fn is_given(&self) -> bool {
        !self.machine_code.is_empty()
    }

    /// Comes after the inputs are loaded.
    pub fn load(&self, inputs: &Inputs, module: &Module, session: &Session) -> Result<Code, Failure> {
        const NATIVE_RANK: usize = 2;
        let mut code = Code::default();
        for (rank, path) in self.machine_code.iter().enumerate() {
            session.spare(path)?;
            let name = path.display().to_string();
            let bytes = std::fs::read(path)
                .map_err(|error| Failure::Usage(format!("cannot read {name}: {error}")))?;
            code.add(&name, bytes, rank).map_err(Failure::Usage)?;
        }
        if self.is_given() {
            return Ok(code);
        }
        let built = session.phase("compile-objects", || inputs.build.objects(!has_operating_system(module)));
        let [objects, libraries] = built.ok_or_else(|| {
            let remedy = "give a compile_commands.json, use `cargo attrium`, or add the built program with --machine-code";
            Failure::Usage(format!("IR does not tell the size of a frame; {remedy}"))
        })??;
        for (name, bytes, rank) in objects {
            code.add(&format!("the object of {name}"), bytes, rank).map_err(Failure::Usage)?;
        }
        let native = inputs.native_files().iter();
        let native = native
            .filter_map(|path| Some((path.display().to_string(), std::fs::read(path).ok()?, NATIVE_RANK)));
        // What cannot be read is unknown code, which the answer says where it matters.
        native.chain(libraries).for_each(|(name, bytes, rank)| _ = code.add(&name, bytes, rank));
        Ok(code)
    }
}
