//! Closes the world: makes internal every definition that no code outside the module can name.

use attrium_ir::walk::globals_in;
use attrium_ir::{
    Attribute, ComdatKind, DllStorage, EntityRef, Global, GlobalId, GlobalKind, Linkage, MdRef, Module,
    Symbol, Value, function_attributes,
};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::layout::make_internal;
use super::lookups::Lookups;
use super::resolve::comdats_of_globals;
use super::{assembly, names, replaced};

/// String attributes of what hardware or a host calls: interrupt handlers, and the entries of TrustZone and
/// WebAssembly.
const OUTWARD_ATTRIBUTES: [&str; 4] = ["interrupt", "signal", "cmse_nonsecure_entry", "wasm-export-name"];

const ABSENT: &str = "attrium-absent";

/// The conventions of interrupt handlers on MSP430, x86, AVR and M68k.
const INTERRUPT_CONVENTIONS: [u16; 5] = [69, 83, 84, 85, 101];

/// Whether a function is marked as the handler of an interrupt.
pub fn handles_interrupts(module: &Module, id: attrium_ir::GlobalId) -> bool {
    let pools = &module.pools;
    module[id].function().is_some_and(|function| {
        let attributes = pools.function_attrs(function.attributes);
        let mut keys = OUTWARD_ATTRIBUTES[..2].iter().filter_map(|key| pools.find_symbol(key));
        INTERRUPT_CONVENTIONS.contains(&function.calling_conv.0)
            || keys.any(|key| attributes.string(key).is_some())
    })
}

/// Makes definitions internal, and returns how many. These stay visible:
///
/// - the symbols for which `is_used_outside` holds;
/// - `main`, kernels, interrupt handlers, and the members of `llvm.used` and `llvm.compiler.used`;
/// - what assembly, a linker option or a wrapper names, and what the program may look up with `dlsym`;
/// - appending, `available_externally`, `dllexport` and externally initialised symbols, and those in a section;
/// - what the C and C++ runtimes or the code generator may call;
/// - what may override a weak default in firmware's start-up code, or in a library that is not among the inputs;
/// - the data that all users of a C++ header share, if a C++ library is not among the inputs;
/// - whatever shares a comdat with one of these.
pub fn close(module: &mut Module, is_used_outside: impl Fn(&[u8]) -> bool + Sync) -> usize {
    let (stays, absent) = staying(module, is_used_outside);
    absent.into_iter().for_each(|id| mark_absent(module, id));
    let comdats = comdats_of_globals(module);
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

fn mark_absent(module: &mut Module, id: GlobalId) {
    let mark = Attribute::String(module.pools.intern_symbol(ABSENT), Symbol::EMPTY);
    module.change_function_attributes(id, &[], &[mark]);
}

/// Whether [`close`] has found nothing that would define a weakly declared function. Its calls stay unknown code, but
/// it is not taken to hand the program any function.
pub fn is_absent(module: &Module, id: GlobalId) -> bool {
    module.pools.find_symbol(ABSENT).is_some_and(|key| function_attributes(module, id).string(key).is_some())
}

/// Whether the program loads other code while it runs, which could use any of its symbols.
pub fn loads_libraries(module: &Module) -> bool {
    Lookups::of(module, |_| false).opens_files
}

/// The declarations by which a process comes to have code that is neither standard nor an input: they are in such a
/// library, or load one. Firmware is no process, and has none.
pub fn ways_to_other_libraries(module: &Module) -> Vec<GlobalId> {
    let leads_out = |&id: &GlobalId| {
        is_from_other_library(module, id)
            || module[id].is_declaration() && super::lookups::is_loader(module.name(id))
    };
    if names::is_firmware(module) { Vec::new() } else { module.globals.keys().filter(leads_out).collect() }
}

/// Whether each global has a reason of its own to stay visible, and the functions that are [absent](is_absent).
fn staying(module: &Module, is_used_outside: impl Fn(&[u8]) -> bool + Sync) -> (Vec<bool>, Vec<GlobalId>) {
    let mut named = assembly::words(module);
    named.extend(linker_option_words(module));
    named.extend(replaced::wrapped(module.globals.keys().map(|id| module.name(id))));
    let lookups = Lookups::of(module, &is_used_outside);
    let listed = among(module, listed(module));
    let is_firmware = names::is_firmware(module);
    let missing =
        module.globals.keys().filter(|&id| is_from_other_library(module, id)).map(|id| module.name(id));
    let missing: Vec<&[u8]> = missing.filter(|name| !is_used_outside(name)).collect();
    let lacks_cxx_library = lookups.opens_files || missing.iter().any(|name| names::is_mangled(name));
    let lacks_library = (lookups.opens_files || !missing.is_empty()) && module.find_global("main").is_some();
    let used = (is_firmware || lacks_library).then(|| among(module, all_operands(module)));

    let stays = |index| {
        let id = GlobalId::new(index);
        let (global, name) = (&module[id], names::plain(module.name(id)));
        // A header may define these, but the program and its libraries must end up with one copy.
        let is_type_information = name.starts_with(b"_ZTI") || name.starts_with(b"_ZTS");
        let is_shared_data =
            global.variable().is_some_and(|variable| !variable.constant || is_type_information);
        // Nothing in the program uses it, so it may have been written for the code that is missing.
        let is_spare =
            |used: &Vec<bool>| !used[index] && global.linkage == Linkage::External && !names::is_rust(name);
        global.linkage.is_local()
            || listed[index]
            || module.has_section(id)
            || stays_by_kind(module, global)
            || names::is_hook(name)
            || is_used_outside(name)
            || named.contains(name)
            || lookups.may_find(name, global)
            || used.as_ref().is_some_and(is_spare)
            || is_firmware && names::is_firmware_hook(name)
            || match global.linkage.is_odr() {
                true => is_shared_data && (lacks_cxx_library || names::is_in_cxx_library(name)),
                false => names::is_in_cxx_library(name) && !names::is_rust(name),
            }
    };
    let is_whole = !lacks_library && !is_firmware && module.find_global("main").is_some();
    let is_absent = |&id: &GlobalId| {
        is_whole
            && module[id].linkage == Linkage::ExternWeak
            && !is_used_outside(module.name(id))
            && !names::is_standard(module.name(id))
    };
    (
        (0..module.globals.len()).into_par_iter().map(stays).collect(),
        module.globals.keys().filter(is_absent).collect(),
    )
}

fn stays_by_kind(module: &Module, global: &Global) -> bool {
    let pools = &module.pools;
    global.is_declaration()
        || matches!(global.linkage, Linkage::Appending | Linkage::AvailableExternally)
        || global.dll_storage == DllStorage::Export
        || match &global.kind {
            GlobalKind::Function(function) => {
                let attributes = pools.function_attrs(function.attributes);
                let is_outward = |attribute: &Attribute| {
                    matches!(*attribute, Attribute::String(key, _)
                        if OUTWARD_ATTRIBUTES.iter().any(|outward| outward.as_bytes() == pools.bytes(key)))
                };
                function.calling_conv.is_entry_point()
                    || INTERRUPT_CONVENTIONS.contains(&function.calling_conv.0)
                    || attributes.as_slice().iter().any(is_outward)
            }
            GlobalKind::Variable(variable) => variable.externally_initialized,
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
        }
}

/// Whether it declares a function of C or C++ that is not the standard libraries'.
fn is_from_other_library(module: &Module, id: GlobalId) -> bool {
    let (global, name) = (&module[id], names::plain(module.name(id)));
    global.is_declaration()
        && global.function().is_some()
        && global.linkage == Linkage::External
        // A thunk comes with the method that it leads to.
        && !name.starts_with(b"_ZT")
        && !(names::is_in_cxx_library(name) || names::is_hook(name) || names::is_rust(name))
}

/// For each global, whether one of the constants refers to it.
fn among(module: &Module, constants: Vec<Value>) -> Vec<bool> {
    let mut found = vec![false; module.globals.len()];
    globals_in(&module.pools, constants).into_iter().for_each(|id| found[id.index()] = true);
    found
}

/// The lists of what must be kept.
fn listed(module: &Module) -> Vec<Value> {
    let lists = ["llvm.used", "llvm.compiler.used"].into_iter().filter_map(|name| module.find_global(name));
    // Before the `ptx_kernel` convention, a kernel was marked in this list.
    let annotations = module.metadata.named_nodes(&module.pools, "nvvm.annotations").iter();
    let kernels = annotations
        .filter_map(|&entry| module.metadata.tuple(entry)?.first().copied().and_then(MdRef::as_constant));
    lists.flat_map(|list| module[list].operands()).chain(kernels).collect()
}

fn all_operands(module: &Module) -> Vec<Value> {
    let in_bodies = module.definitions().flat_map(|(_, body)| body.all_operands()).copied();
    module
        .globals
        .values()
        .flat_map(Global::operands)
        .chain(in_bodies.filter(|value| value.is_constant()))
        .collect()
}

/// The symbols in what `#pragma comment(linker, ...)` passes on, such as `/export:name=other`.
fn linker_option_words(module: &Module) -> FxHashSet<&[u8]> {
    let lists = module.metadata.named_nodes(&module.pools, "llvm.linker.options").iter();
    let options = lists.filter_map(|&list| module.metadata.tuple(list)).flatten();
    let texts = options.filter_map(|option| Some(module.pools.bytes(option.as_string()?)));
    let words = texts.flat_map(|text| text.split(|byte| b" :=,\"".contains(byte)));
    words.flat_map(|word| [word, word.strip_prefix(b"_").unwrap_or(word)]).collect()
}
