//! From SPIR-V to IR.
//!
//! One pass finds the instructions and another declares types, constants and globals. Functions are then
//! lowered in parallel; what they need of the module is added afterwards, in their order. SPIR-V's own typing
//! rules are mostly left to the IR's verifier, whose findings are traced back to the instruction at fault.

#[macro_use]
mod fault;

mod attributes;
mod binary;
mod builtins;
mod code;
mod constants;
mod context;
mod debug;
mod effects;
mod functions;
mod hints;
mod kernels;
mod link;
mod lower;
mod names;
mod notes;
mod text;
mod types;
mod variables;

use attrium_frontend::{upgrade, verify};
use attrium_ir::Module;
use rayon::prelude::*;

use crate::{Error, Options};
use binary::Binary;
use context::Context;
use fault::{Fault, Result};
use lower::Lowering;
use notes::Notes;

pub use text::{from_text, list_spec_constants, to_text};

/// Translates a SPIR-V module, in either byte order, to valid IR whose `source_filename` is `file`.
///
/// An error gives the offset in words and the text of the instruction at fault.
pub fn from_spirv(file: &str, bytes: &[u8], options: &Options) -> std::result::Result<Module, Error> {
    Binary::inspect(bytes, options, |binary| translate(file, binary, options, true))
}

/// Like [`from_spirv`], but as LLVM does, it does without debug information that is broken, and gives `warn` the fault.
pub fn from_spirv_or_warn(
    file: &str,
    bytes: &[u8],
    options: &Options,
    warn: impl FnOnce(String),
) -> std::result::Result<Module, Error> {
    from_spirv(file, bytes, options).or_else(|fault| {
        let module = Binary::inspect(bytes, options, |binary| translate(file, binary, options, false))?;
        warn(format!("{file}: its debug information is broken, and is left out: {}", fault.message()));
        Ok(module)
    })
}

fn translate(file: &str, binary: &Binary, options: &Options, with_debug_info: bool) -> Result<Module> {
    let notes = Notes::new(binary, options)?;
    let mut context = Context::new(file, binary, &notes, options)?;
    let definitions = context.declare()?;
    if with_debug_info {
        debug::read(&mut context, &definitions)?;
    }
    let lowered: Vec<_> = definitions.par_iter().map(|each| Lowering::function(&context, each)).collect();
    // Collected first, so that the error is the earliest one at any thread count.
    let lowered = lowered.into_iter().collect::<Result<Vec<_>>>()?;
    let origins = context.link(lowered);
    let mut module = context.module;

    let mut violation = verify::verify(&module).into_iter().next();
    let origin = violation.as_ref().and_then(|violation| origins.of(violation.global, violation.inst));
    // An imported intrinsic is spelled as the producer's LLVM spelled it. Upgrading it changes the ids.
    if context.imports_intrinsics {
        upgrade::upgrade(&mut module);
        violation = verify::verify(&module).into_iter().next();
    }
    match violation {
        Some(violation) => Err(Fault::new(violation.message).at_index(origin)),
        None => Ok(module),
    }
}
