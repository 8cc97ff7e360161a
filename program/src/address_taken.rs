//! Which globals can be reached by other means than their uses in the IR, and which have their address taken.

use attrium_ir::{ConstantKind, EntityRef, GlobalId, Module, Value};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

/// Whether a global can be found with no symbol to link against: by its section, or by a host that launches kernels.
pub fn is_found_without_symbol(module: &Module, id: GlobalId) -> bool {
    module.has_section(id)
        || module[id].variable().is_some_and(|variable| variable.externally_initialized)
        || module[id].function().is_some_and(|function| function.calling_conv.is_entry_point())
}

/// Whether the linker, the loader or another module can find the global.
pub fn is_visible(module: &Module, id: GlobalId) -> bool {
    !module[id].linkage.is_local() || is_found_without_symbol(module, id)
}

/// The runs of bytes that no assembler's syntax breaks up.
fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_separator = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"_.".contains(byte) && byte.is_ascii();
    text.split(is_separator).filter(|word| !word.is_empty())
}

/// The globals that some of these pieces of assembly may name.
///
/// A name may itself have characters such as `$`, `@` or `?`, which assembly escapes or quotes in several ways. So a
/// global counts as named if each word of its name occurs.
pub fn named_in_assembly<'a>(module: &'a Module, texts: impl IntoIterator<Item = &'a [u8]>) -> Vec<GlobalId> {
    // Some targets put a prefix before every symbol, or before private ones.
    let spellings =
        |word: &'a [u8]| [&b""[..], b"_", b".L", b"L_", b"l_"].map(|prefix| word.strip_prefix(prefix));
    let written: FxHashSet<&[u8]> = texts.into_iter().flat_map(words).flat_map(spellings).flatten().collect();
    if written.is_empty() {
        return Vec::new();
    }
    let is_named = |&id: &GlobalId| {
        let mut parts = words(module.name(id)).peekable();
        parts.peek().is_some() && parts.all(|part| written.contains(part))
    };
    module.globals.keys().filter(is_named).collect()
}

/// The globals that the module's own assembly, or that in any of its bodies, may name.
pub fn named_in_any_assembly(module: &Module) -> Vec<GlobalId> {
    let calls = module.definitions().flat_map(|(_, body)| body.calls());
    let inline = calls.filter_map(|(_, call)| match module.pools.constant_kind(call.callee)? {
        ConstantKind::InlineAsm(asm) => Some(module.pools.bytes(asm.text)),
        _ => None,
    });
    named_in_assembly(module, inline.chain([module.asm.as_slice()]))
}

/// The globals that are visible, or are used otherwise than as the callee of a call.
pub fn address_taken(module: &Module) -> FixedBitSet {
    address_taken_by(module, |_| true)
}

/// Like [`address_taken`], as if the module had only the globals that `counts` accepts.
pub fn address_taken_by(module: &Module, counts: impl Fn(GlobalId) -> bool) -> FixedBitSet {
    taken_by(module, counts, |id| is_visible(module, id))
}

/// The globals that the module itself uses otherwise than as the callee of a call.
pub fn address_used(module: &Module) -> FixedBitSet {
    taken_by(module, |_| true, |_| false)
}

fn taken_by(
    module: &Module,
    counts: impl Fn(GlobalId) -> bool,
    is_offered: impl Fn(GlobalId) -> bool,
) -> FixedBitSet {
    let mut taken = FixedBitSet::with_capacity(module.globals.len());
    let mut assembly = vec![module.asm.as_slice()];
    let mut seen = FxHashSet::default();
    let mut pending: Vec<Value> = Vec::new();
    for (id, global) in module.globals.iter().filter(|global| counts(global.0)) {
        pending.extend(global.operands().chain(is_offered(id).then_some(id.into())));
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
