//! Marks `!nosanitize` the loads and stores at which AddressSanitizer or ThreadSanitizer can have nothing to report.
//!
//! A sanitizer is there for the executions with undefined behaviour, of which the facts about values say nothing: to
//! them, a pointer that is read through is thereby valid. So `addressable` and `private` prove their own, which hold up
//! to the first error that the sanitizer reports. Of the facts, they use only what a callee cannot do.

mod addressable;
mod checked;
mod pointer;
mod private;
mod quiet;
mod spans;
mod survey;

use attrium::edit::Editor;
use attrium::edit::attributes::{edit_attributes, with_memory, without};
use attrium::ir::attributes::{Location, MemoryEffects, ModRef};
use attrium::ir::{Attachment, AttrKind, Flags, MdKind, Module};

use crate::callers::Callers;
use crate::remarks::{Log, Rewrite};
use checked::is_checked_by;

/// Takes back what a volatile access makes false. The next analysis restores what still holds.
fn allow_volatile(module: &mut Module) {
    edit_attributes(module, |pools, _, old| {
        let mut list = pools.attr_list(old).clone();
        let memory = pools.attr_set(list.function).memory();
        let hidden = MemoryEffects::only(Location::Inaccessible, ModRef::all());
        let touched = [Location::Argument, Location::Other].map(|at| {
            MemoryEffects::only(at, if memory.at(at).is_empty() { ModRef::empty() } else { ModRef::all() })
        });
        let kept =
            without(pools, list.function, &[AttrKind::NoSync, AttrKind::WillReturn, AttrKind::Speculatable]);
        list.function = with_memory(pools, kept, memory | hidden | touched[0] | touched[1]);
        let stale = [AttrKind::Captures, AttrKind::ReadOnly, AttrKind::WriteOnly, AttrKind::Initializes];
        list.params.iter_mut().for_each(|set| *set = without(pools, *set, &stale));
        pools.intern_attr_list(list)
    });
}

/// The module has its facts as attributes. Returns whether some of those were taken back.
pub(crate) fn run(editor: &mut Editor<'_>, log: &Log) -> bool {
    // Each sanitizer leaves such a flag once it has run.
    let is_pending = |sanitizer, flag| {
        editor.metadata.module_flag(&editor.pools, flag).is_none()
            && editor.definitions().any(|(id, _)| is_checked_by(editor, id, sanitizer))
    };
    let (checks_addresses, checks_races) = (
        is_pending(AttrKind::SanitizeAddress, "nosanitize_address"),
        is_pending(AttrKind::SanitizeThread, "nosanitize_thread"),
    );
    if !checks_addresses && !checks_races {
        return false;
    }
    let callers = Callers::new(editor);
    let (addressable, pinned) =
        if checks_addresses { addressable::find(editor, &callers) } else { Default::default() };
    let private = if checks_races { private::find(editor, &callers) } else { Vec::new() };
    let (module, mut marks) = (editor.module_mut(), Vec::new());
    for (accesses, why) in [(addressable, "is in bounds and alive"), (private, "is private to its thread")] {
        for &(id, inst) in &accesses {
            log.note_at(module, Rewrite::SafeAccesses, id, inst, || {
                format!("an access that {why} is no longer checked")
            });
        }
        marks.extend(accesses);
    }
    let mark = Attachment { kind: MdKind::NOSANITIZE, node: module.metadata.add_tuple(&[]) };
    for accesses in marks.chunk_by(|a, b| a.0 == b.0) {
        let body = module.globals[accesses[0].0].function_mut().and_then(|function| function.body.as_mut());
        body.into_iter().for_each(|body| body.attach(accesses.iter().map(|access| (access.1, mark))));
    }
    for &(id, inst) in &pinned {
        let body = module.globals[id].function_mut().and_then(|function| function.body.as_mut());
        body.into_iter().for_each(|body| body.inst_mut(inst).flags |= Flags::VOLATILE);
    }
    if !pinned.is_empty() {
        allow_volatile(module);
    }
    !pinned.is_empty()
}
