//! Marks the functions whose names belong to a library, but whose calls go to code of the program's own.
//!
//! `link` is POSIX's, but ISO C lets a program define its own, and `--wrap=malloc` sends calls to a mock.
//! What is known of the library's function then says nothing.

use attrium_ir::{AttrKind, AttrList, AttrSetId, Attribute, GlobalId, Linkage, Module};
use rustc_hash::FxHashSet;

use super::{Native, names};

/// The library calls these itself, so their replacement matters even to a module that does not.
const ALLOCATOR: [&str; 8] = ["malloc", "calloc", "realloc", "free", "_Znwm", "_Znwj", "_ZdlPv", "_ZdlPvm"];

/// Marks the library's functions that are among `own`, the symbols for which the program has code outside the
/// module, so that neither a model nor LLVM takes them for the library's.
pub fn mark_replaced<'a>(module: &mut Module, own: impl Iterator<Item = &'a [u8]>) {
    let own: FxHashSet<&[u8]> = own.filter(|name| names::is_standard(name)).collect();
    let is_replaced = |&id: &GlobalId| {
        let (global, name) = (&module[id], module.name(id));
        let is_elsewhere = global.is_declaration() || global.linkage == Linkage::AvailableExternally;
        is_elsewhere && global.function().is_some() && own.contains(name)
    };
    let replaced: Vec<GlobalId> = module.globals.keys().filter(is_replaced).collect();
    let declared = replaced.iter().map(|&id| module.name(id));
    let mut listed: Vec<&[u8]> =
        declared.chain(ALLOCATOR.map(str::as_bytes)).filter_map(|name| own.get(name).copied()).collect();
    listed.sort_unstable();
    listed.dedup();
    module.add_replaced_names(&listed);
    replaced.into_iter().for_each(|id| forget_library(module, id));
}

/// Takes from a declaration the attributes that LLVM adds for its name, and keeps LLVM from adding them again.
fn forget_library(module: &mut Module, id: GlobalId) {
    use AttrKind::*;
    let Module { pools, globals, .. } = module;
    let Some(function) = globals[id].function_mut() else { return };
    let is_kept = |attribute: &&Attribute| match **attribute {
        Attribute::String(key, _) => !pools.bytes(key).starts_with(b"alloc-"),
        _ => !matches!(
            attribute.kind(),
            Some(
                AllocAlign
                    | AllocKind
                    | AllocatedPointer
                    | Captures
                    | Memory
                    | MustProgress
                    | NoAlias
                    | NoCallback
                    | NoFree
                    | NoSync
                    | ReadNone
                    | ReadOnly
                    | Returned
                    | WillReturn
                    | WriteOnly
            )
        ),
    };
    let kept = |set: AttrSetId, added: Option<Attribute>| {
        pools.intern_attr_set(
            pools.attr_set(set).as_slice().iter().filter(is_kept).cloned().chain(added).collect(),
        )
    };
    let list = pools.attr_list(function.attributes);
    function.attributes = pools.intern_attr_list(AttrList {
        function: kept(list.function, Some(Attribute::Flag(NoBuiltin))),
        ret: kept(list.ret, None),
        params: list.params.iter().map(|&set| kept(set, None)).collect(),
    });
}

/// The symbols that the linker's `--wrap` will redirect, going by their wrappers among `symbols`.
pub(super) fn wrapped<'a>(symbols: impl Iterator<Item = &'a [u8]>) -> impl Iterator<Item = &'a [u8]> {
    symbols.filter_map(|name| name.strip_prefix(b"__wrap_").or(name.strip_prefix(b"__real_")))
}

/// Marks what the native inputs define, and what has a wrapper.
pub(super) fn mark(module: &mut Module, natives: &[Native]) {
    let defined = || natives.iter().filter(|native| !native.is_runtime).flat_map(|native| &native.defined);
    let symbols = module.globals.keys().map(|id| module.name(id)).chain(defined().map(|name| &**name));
    let wrapped: FxHashSet<Box<[u8]>> = wrapped(symbols).map(Box::from).collect();
    if natives.is_empty() && wrapped.is_empty() {
        return;
    }
    // As lld does. Calls then keep their callee's name, and nothing is concluded from its body.
    for global in module.globals.values_mut().filter(|global| !global.is_declaration()) {
        if global.linkage == Linkage::External && wrapped.contains(module.pools.bytes(global.name)) {
            global.linkage = Linkage::WeakAny;
        }
    }
    mark_replaced(module, defined().chain(&wrapped).map(|name| &**name));
}
