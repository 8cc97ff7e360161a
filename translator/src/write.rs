//! LLVM IR to SPIR-V.
//!
//! Each global becomes a [`builder::Unit`] of its own, in parallel. Units share their types and constants through
//! [`items::Items`], and are numbered only when they are assembled, so the output does not depend on the schedule.
//!
//! The output is valid by construction. Every value carries its SPIR-V type, a pointer is cast wherever another
//! pointee is wanted, the operands of built-ins are checked against [`signatures`], and whatever needs a
//! capability, an extension or a version asks [`needs`] for it.

/// The operands of an instruction: ids, types, values and literal numbers.
macro_rules! words {
    ($($word:expr),* $(,)?) => { &[$($crate::write::code::Word::from($word)),*] };
}

/// Leaves with an error, whose place is added by the caller that knows it.
macro_rules! refuse {
    ($($message:tt)*) => { return Err($crate::Error::new(format!($($message)*))) };
}

mod arithmetic;
mod assemble;
mod atomics;
mod auxiliary;
mod builder;
mod builtins;
mod calls;
mod casts;
mod checked;
mod code;
mod constants;
mod debug;
mod decorations;
mod definitions;
mod entry_points;
mod exposure;
mod flow;
mod forwarders;
mod freeze;
mod function;
mod hints;
mod intrinsics;
mod items;
mod matrices;
mod memory;
mod metadata;
mod needs;
mod pointees;
mod reach;
mod recognize;
mod rounded;
mod signatures;
mod types;
mod variables;
mod vectors;

use attrium_attributes::Facts;
use attrium_ir::{EntityRef, GlobalId, Module};
use rayon::prelude::*;

use crate::{Error, Options};
use builder::{Builder, Cache, Context};

type Result<T, E = Error> = std::result::Result<T, E>;

/// Translates a verified module, which it rewrites on the way, to the words of a SPIR-V module.
///
/// `facts` must be those of this module. They become decorations and memory operands. Generic pointers stay
/// generic, so narrow them first, and find the facts after that.
pub fn to_spirv(module: &mut Module, facts: Option<&Facts>, options: &Options) -> Result<Vec<u32>> {
    let options = &for_target(module, options)?;
    if let Some(facts) = facts {
        facts.write(module);
    }
    let aliases = forwarders::add(module)?;
    crate::legalize::legalize(module)?;
    let annotations = crate::annotations::Decorations::collect(module);
    let cx = Context::new(module, options, annotations, aliases);
    let translate = |cache: &mut Cache, index| Builder::translate(&cx, cache, GlobalId::new(index));
    let units: Vec<_> =
        (0..module.globals.len()).into_par_iter().map_init(Cache::default, translate).collect();
    assemble::assemble(&cx, &units)
}

/// The options, limited to the version that a triple such as `spirv64v1.2` names.
fn for_target(module: &Module, options: &Options) -> Result<Options> {
    let triple = String::from_utf8_lossy(module.pools.bytes(module.triple));
    if !triple.is_empty() && !triple.starts_with("spir") {
        let error = Error::new(format!("the target `{}` is not SPIR", triple.escape_debug()));
        return Err(error.with_hint("compile with `-target spir64`"));
    }
    if !module.asm.is_empty() {
        refuse!("SPIR-V has no `module asm`");
    }
    let named =
        triple.split('-').next().and_then(|architecture| architecture.rsplit('v').next()?.parse().ok());
    let mut options = options.clone();
    options.max_version = options.max_version.min(named.unwrap_or(options.max_version));
    Ok(options)
}
