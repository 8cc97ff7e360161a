//! LLVM's bitcode: reads what LLVM 14 to 23 write, and writes what the module's release reads.
//!
//! Function bodies are read and written in parallel. A module that [`read`] returns is safe to walk:
//! its ids are in range, its instructions have their operands and its blocks are terminated. Whether it
//! is valid is for the verifier to say.

mod fault;
mod nodes;
mod read;
mod stream;
mod write;

use std::io::{self, Write};

use attrium_ir::Module;

use crate::upgrade::upgrade_bitcode;
use crate::{Error, codes};

/// Whether `bytes` start as bitcode does, bare or in the wrapper that Apple's targets use.
pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(&codes::MAGIC) || bytes.starts_with(&codes::WRAPPER_MAGIC)
}

/// Whether bitcode has the summary by which a linker treats it with ThinLTO.
pub fn is_for_thin_lto(bytes: &[u8]) -> bool {
    read::has_thin_summary(bytes).unwrap_or(false)
}

/// The modules in `bytes`: at least one. `file` names the input in an error.
///
/// What an earlier release wrote takes its form in LLVM 22.
pub fn read(file: &str, bytes: &[u8]) -> Result<Vec<Module>, Error> {
    let mut modules = read::read_file(bytes).map_err(|message| Error::new(file, message))?;
    modules.iter_mut().for_each(upgrade_bitcode);
    Ok(modules)
}

/// Writes a valid module. The bytes depend on nothing but the module: not on the number of threads, nor on
/// what its tables hold unused.
pub fn write(module: &Module, output: &mut dyn Write) -> io::Result<()> {
    write::write_file(module, output)
}

#[cfg(test)]
mod garbled;
