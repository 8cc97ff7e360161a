//! Rewrites LLVM IR with Attrium's facts.
//!
//! Each rewrite has a file, which opens with what it does and why that is sound. They are written against the public
//! library, and nothing else of Attrium.

mod attributes;
mod by_value;
mod bytes;
mod callers;
mod constant_globals;
mod constants;
mod conventions;
mod dead_blocks;
mod dead_globals;
mod dead_stores;
mod direct_calls;
mod duplicates;
mod families;
mod fault;
mod flags;
mod gpu;
mod guards;
mod heap_to_stack;
mod inlining;
mod likeness;
mod loops;
mod naming;
mod optimize;
mod options;
mod outline;
mod remarks;
mod safe_accesses;
mod shrink;
mod similar;
mod site;
mod specialize;
mod unused;

use attrium::edit::Editor;
use attrium::facts::ModuleFacts;
use attrium::ir::Module;

pub use fault::Fault;
pub use optimize::{Report, optimize};
pub use options::Options;
pub use remarks::{Remark, Rewrite};

/// Writes the facts into the module that they are about, for LLVM to use. The code stays as it is, but for some empty
/// inline assembly in the few places where LLVM would otherwise draw a false conclusion from them.
pub fn annotate(module: &mut Module, facts: &ModuleFacts) {
    facts.write(module);
    guards::add(module, facts);
}

/// Gives generic pointers the address space that they are known to lie in, in a module for NVPTX, AMDGPU or
/// SPIR. Another module is left as it is. It must have passed the verifier.
///
/// Pointers are followed through arithmetic, phis, selects, stack slots, arguments and results. An internal
/// function gets narrower parameters, and one that is called with several address spaces is cloned. Kernels
/// and other visible functions keep their signatures, and all globals keep their ids.
pub fn narrow_address_spaces(module: &mut Module, options: impl Into<attrium::Options>) -> Result<(), Fault> {
    let Some(target) = gpu::Target::of(module).filter(|target| target.has_generic_type(module)) else {
        return Ok(());
    };
    gpu::narrow::run(&mut Editor::new(module), target, &options.into(), &remarks::Log::default())
}
