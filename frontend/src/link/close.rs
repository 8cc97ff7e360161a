//! Closes the world: makes internal every definition that no code outside the module can name.

use std::sync::LazyLock;

use attrium_ir::{
    ComdatKind, ConstantKind, DllStorage, EntityRef, Global, GlobalId, GlobalKind, Linkage, MdRef, Module,
    Value,
};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::layout::make_internal;
use super::resolve::base_object;

/// What the C library defines and what compilers call unasked, other than reserved names.
static RUNTIME_NAMES: LazyLock<FxHashSet<&[u8]>> = LazyLock::new(|| {
    let lines = include_str!("runtime-names.txt").lines().filter(|line| !line.starts_with('#'));
    lines.flat_map(str::split_whitespace).map(str::as_bytes).collect()
});

/// Where a program or library starts, on one system or another.
const ENTRY_POINTS: [&str; 8] =
    ["main", "wmain", "WinMain", "wWinMain", "DllMain", "_start", "_init", "_fini"];

/// Makes definitions internal, and returns how many. These stay visible:
///
/// - the symbols for which `is_used_outside` holds;
/// - `main`, kernels, the members of `llvm.used` and `llvm.compiler.used`, and what assembly names;
/// - appending, `available_externally`, `dllexport` and externally initialised symbols;
/// - what the C and C++ runtimes or the code generator may call;
/// - whatever shares a comdat with one of these.
pub fn close(module: &mut Module, is_used_outside: impl Fn(&[u8]) -> bool + Sync) -> usize {
    let stays = staying(module, is_used_outside);
    let comdats: Vec<_> = module.globals.keys().map(|id| module[base_object(module, id)?].comdat).collect();
    let mut is_open = vec![false; module.comdats.len()];
    let mut member_counts = vec![0; module.comdats.len()];
    for ((global, &stays), comdat) in module.globals.values().zip(&stays).zip(&comdats) {
        if let Some(comdat) = comdat {
            is_open[comdat.index()] |= stays && !global.linkage.is_local();
            member_counts[comdat.index()] += 1;
        }
    }

    let triple = module.pools.bytes(module.triple);
    let has_plain_groups = !triple.starts_with(b"wasm");
    let mut closed = 0;
    for ((global, stays), comdat) in module.globals.values_mut().zip(stays).zip(comdats) {
        if let Some(comdat) = comdat {
            if is_open[comdat.index()] {
                continue;
            }
            // A group of internal symbols must not be traded for another file's group of that name.
            if member_counts[comdat.index()] > 1 && has_plain_groups {
                module.comdats[comdat].kind = ComdatKind::NoDeduplicate;
            } else {
                global.comdat = None;
            }
        }
        if !stays && !global.linkage.is_local() {
            make_internal(global);
            closed += 1;
        }
    }
    closed
}

/// Whether each global has a reason of its own to stay visible.
fn staying(module: &Module, is_used_outside: impl Fn(&[u8]) -> bool + Sync) -> Vec<bool> {
    let in_assembly = assembly_words(module);
    let stays = |index| {
        let (global, name) = (&module[GlobalId::new(index)], module.name(GlobalId::new(index)));
        // `\01` asks for a name exactly as it is; without it, some systems put `_` in front.
        let name = name.strip_prefix(b"\x01").unwrap_or(name);
        stays_by_kind(global)
            || belongs_to_the_runtime(name)
            || is_used_outside(name)
            || in_assembly.contains(name)
            || is_in_listed_section(module, global)
    };
    let mut stays: Vec<bool> = (0..module.globals.len()).into_par_iter().map(stays).collect();
    let lists = ["llvm.used", "llvm.compiler.used"].into_iter().filter_map(|name| module.find_global(name));
    let mut pending: Vec<Value> = lists.flat_map(|list| module[list].operands()).collect();
    // Before the `ptx_kernel` convention, a kernel was marked in this list.
    for &entry in module.metadata.named_nodes(&module.pools, "nvvm.annotations") {
        let first = module.metadata.tuple(entry).and_then(|operands| operands.first().copied());
        pending.extend(first.and_then(MdRef::as_constant));
    }
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if let Some(id) = value.as_global() {
            stays[id.index()] = true;
        } else if let Some(kind) = module.pools.constant_kind(value).filter(|_| seen.insert(value)) {
            pending.extend(kind.operands());
        }
    }
    stays
}

fn stays_by_kind(global: &Global) -> bool {
    global.is_declaration()
        || matches!(global.linkage, Linkage::Appending | Linkage::AvailableExternally)
        || global.dll_storage == DllStorage::Export
        || match &global.kind {
            GlobalKind::Function(function) => function.calling_conv.is_entry_point(),
            GlobalKind::Variable(variable) => variable.externally_initialized,
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
        }
}

/// A variable in a section of its own may be reached with no name: through `__start_SECTION`, say.
fn is_in_listed_section(module: &Module, global: &Global) -> bool {
    global.variable().is_some() && !module.pools.bytes(global.section).is_empty()
}

fn belongs_to_the_runtime(name: &[u8]) -> bool {
    let starts_with_any =
        |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix.as_bytes()));
    match name {
        // C++'s replaceable `operator new` and `operator delete`.
        [b'_', b'Z', ..] => starts_with_any(&["_Znw", "_Zna", "_Zdl", "_Zda"]),
        // Rust's allocator and panic hooks, which code that rustc adds at link time calls.
        [b'_', b'R', b'A'..=b'Z', ..] => memchr::memmem::find(name, b"7___rustc").is_some(),
        // C reserves these names for the implementation.
        [b'_', b'_' | b'A'..=b'Z', ..] => true,
        _ => {
            starts_with_any(&[
                "llvm.",
                "LLVMFuzzer",
                "rust_eh_",
                "rust_begin_unwind",
                "DW.ref.",
                "??2@",
                "??3@",
                "??_U@",
                "??_V@",
            ]) || ENTRY_POINTS.iter().any(|entry| entry.as_bytes() == name)
                || RUNTIME_NAMES.contains(name)
        }
    }
}

/// Everything in the module's assembly that might be a symbol.
fn assembly_words(module: &Module) -> FxHashSet<&[u8]> {
    let bodies: Vec<_> = module.definitions().map(|(_, body)| body).collect();
    let text = |value: &Value| match module.pools.constant_kind(*value)? {
        ConstantKind::InlineAsm(asm) => Some(module.pools.bytes(asm.text)),
        _ => None,
    };
    let mut texts: FxHashSet<&[u8]> =
        bodies.par_iter().flat_map_iter(|body| body.all_operands().iter().filter_map(text)).collect();
    texts.insert(&module.asm);

    let mut words = FxHashSet::default();
    for text in texts {
        let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        // `.` and `$` may be part of a name, or may stand before or after one.
        let long = text.split(|byte| !in_name(byte) && !b".$".contains(byte));
        let without_dollars = text.split(|byte| !in_name(byte) && *byte != b'.');
        let short = text.split(|byte| !in_name(byte));
        let in_quotes = text.split(|&byte| byte == b'"');
        for word in long.chain(without_dollars).chain(short).chain(in_quotes) {
            words.extend([word, word.strip_prefix(b"_").unwrap_or(word)]);
        }
    }
    words.remove(&b""[..]);
    words
}
