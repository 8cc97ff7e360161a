//! Which constants a rewrite may name where the program had a pointer.
//!
//! A function that is named where it is called is one that LLVM will inline, and treat by what it knows of the name.
//! That is the point of naming it, but with some functions it changes what the program does.

use attrium::edit::constants::Walk;
use attrium::ir::{
    AttrKind, Body, DllStorage, EntityRef, GlobalId, Module, Op, Symbol, Value, direct_ancestors,
};
use rustc_hash::FxHashSet;

use crate::attributes::of_function;
use crate::callers::is_portable;

/// LLVM 22 takes a direct call of these to leave `errno` alone, though they set it when they fail.
const ALLOCATORS: [&str; 10] = [
    "malloc",
    "calloc",
    "realloc",
    "reallocf",
    "reallocarray",
    "aligned_alloc",
    "memalign",
    "valloc",
    "strdup",
    "strndup",
];

/// How the C libraries spell `errno`.
const ERRNO: [&str; 6] = ["__errno_location", "__errno", "___errno", "__error", "_errno", "errno"];

/// The most bytes of stack slots that inlining may bring into a caller, which may be recursive.
const MAX_INLINED_FRAME: u64 = 64;

/// The functions that must stay behind their pointers.
pub(crate) struct Naming {
    is_hidden: Vec<bool>,
}

/// What decides which instructions a function may use.
pub(crate) fn features(module: &Module, id: GlobalId) -> [Option<Symbol>; 3] {
    ["target-cpu", "target-features", "use-soft-float"]
        .map(|key| of_function(module, id).string(module.pools.find_symbol(key)?))
}

/// For each global: whether it reaches the C library's allocator by direct calls, in a module that uses `errno`.
pub(crate) fn setters_of_errno(module: &Module) -> Vec<bool> {
    let is_one_of = |id: GlobalId, names: &[&str]| {
        module[id].is_declaration() && names.iter().any(|name| name.as_bytes() == module.name(id))
    };
    let uses_errno = module.globals.keys().any(|id| is_one_of(id, &ERRNO));
    direct_ancestors(module, |id| uses_errno && is_one_of(id, &ALLOCATORS))
}

fn frame_bytes(module: &Module, body: &Body) -> u64 {
    let bytes = |inst| match body[inst].op {
        Op::Alloca { allocated, .. } => {
            let count = module.pools.as_unsigned(body.operands(inst)[0])?;
            Some(module.layout.alloc_size(&module.pools, allocated)?.saturating_mul(count))
        }
        _ => None,
    };
    body.block_insts(attrium::ir::BlockId::ENTRY).filter_map(bytes).fold(0, u64::saturating_add)
}

impl Naming {
    pub fn new(module: &Module) -> Self {
        let mut is_hidden = setters_of_errno(module);
        let has_one_target =
            module.definitions().map(|(id, _)| features(module, id)).collect::<FxHashSet<_>>().len() <= 1;
        let diagnostics = ["dontcall-error", "dontcall-warn"].map(|key| module.pools.find_symbol(key));
        for (id, global) in module.globals.iter() {
            let attributes = of_function(module, id);
            // In C, an initialiser holds the address of an imported function's thunk, and code takes its real one.
            is_hidden[id.index()] |= global.dll_storage == DllStorage::Import
                // LLVM would inline it even into a caller that lacks its features.
                || (attributes.has(AttrKind::AlwaysInline) && !has_one_target)
                || diagnostics.iter().flatten().any(|&key| attributes.string(key).is_some())
                || (!attributes.has(AttrKind::NoInline)
                    && global.body().is_some_and(|body| frame_bytes(module, body) > MAX_INLINED_FRAME));
        }
        Self { is_hidden }
    }

    fn hides(&self, module: &Module, value: Value) -> bool {
        let id = module.direct_callee(value).or(value.as_global());
        id.is_some_and(|id| self.is_hidden.get(id.index()) == Some(&true))
    }

    /// Whether code anywhere in the module may have this constant in place of a value that equals it.
    pub fn allows(&self, module: &Module, value: Value) -> bool {
        is_portable(module, value) && !self.hides(module, value)
    }

    /// Whether LLVM may be allowed to fold the loads from a variable.
    pub fn allows_contents(&self, module: &Module, variable: GlobalId) -> bool {
        let (mut walk, mut allowed) = (Walk::default(), true);
        for initializer in module[variable].operands() {
            walk.visit(&module.pools, initializer, |part| allowed &= !self.hides(module, part));
        }
        allowed
    }
}
