//! Which globals can be reached by other means than their uses in the IR, and which have their address taken.

use attrium_ir::{ConstantKind, EntityRef, Global, GlobalId, Module, Value};
use fixedbitset::FixedBitSet;
use rustc_hash::{FxHashMap, FxHashSet};

/// Whether the linker, the loader or another module can find the global.
pub(super) fn is_visible(global: &Global) -> bool {
    // A section can be walked from `__start_NAME`, and the loader runs `.init_array`.
    !global.linkage.is_local()
        || global
            .variable()
            .is_some_and(|variable| variable.externally_initialized || !global.section.is_empty())
        || global.function().is_some_and(|function| function.calling_conv.is_entry_point())
}

/// The globals that some of these pieces of assembly name.
pub fn named_in_assembly<'a>(module: &'a Module, texts: impl IntoIterator<Item = &'a [u8]>) -> Vec<GlobalId> {
    let is_separator = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"_.".contains(byte) && byte.is_ascii();
    let words: FxHashSet<&[u8]> = texts.into_iter().flat_map(|text| text.split(is_separator)).collect();
    // Some targets put a prefix before every symbol, or before private ones.
    let spellings = |word: &&'a [u8]| [&b""[..], b"_", b".L", b"L_"].map(|prefix| word.strip_prefix(prefix));
    let mut names = words.iter().flat_map(spellings).flatten().filter(|name| !name.is_empty()).peekable();
    if names.peek().is_none() {
        return Vec::new();
    }
    let globals: FxHashMap<&[u8], GlobalId> = module.globals.keys().map(|id| (module.name(id), id)).collect();
    names.filter_map(|name| globals.get(name).copied()).collect()
}

/// The globals that are visible, or are used otherwise than as the callee of a call.
pub(super) fn address_taken(module: &Module) -> FixedBitSet {
    let mut taken = FixedBitSet::with_capacity(module.globals.len());
    let mut assembly = vec![module.asm.as_slice()];
    let mut seen = FxHashSet::default();
    let mut pending: Vec<Value> = Vec::new();
    for (id, global) in module.globals.iter() {
        pending.extend(global.operands().chain(is_visible(global).then_some(id.into())));
        if let Some(body) = global.body() {
            for inst in body.insts() {
                let operands = body.operands(inst);
                let is_direct_call = body[inst].op.call_id().is_some() && operands[0].as_global().is_some();
                pending.extend(
                    operands[usize::from(is_direct_call)..].iter().filter(|value| value.is_constant()),
                );
            }
        }
        while let Some(value) = pending.pop() {
            match module.pools.constant_kind(value) {
                None => taken.extend(value.as_global().map(GlobalId::index)),
                Some(ConstantKind::Int(_)) => {}
                Some(_) if !seen.insert(value) => {}
                Some(ConstantKind::DsoLocalEquivalent(id) | ConstantKind::NoCfi(id)) => {
                    taken.insert(id.index())
                }
                Some(ConstantKind::InlineAsm(asm)) => assembly.push(module.pools.bytes(asm.text)),
                Some(kind) => pending.extend(kind.operands()),
            }
        }
    }
    taken.extend(named_in_assembly(module, assembly).into_iter().map(GlobalId::index));
    taken
}
