//! Keeps one of several internal functions that have the same code, where small code is asked for.
//!
//! Bodies are compared by what they do, so structs of one layout count as the same. Callees come first, and
//! their callers may then be equal too. The one that stays promises only what all the copies did.

use attrium::edit::constants::{Walk, map_named};
use attrium::edit::{BodyEditor, Editor};
use attrium::ir::{
    AttrKind, EntityRef, GlobalId, GlobalKind, InstId, MdKind, Module, UnnamedAddr, Value, callees_first,
    declared_attributes,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::attributes::{is_frozen, prefers_size};
use crate::callers::{Callers, is_portable};
use crate::likeness::{Hole, Listing, common_attributes};
use crate::remarks::{Log, Rewrite};

pub(crate) fn merge(editor: &mut Editor<'_>, log: &Log) {
    let module: &Module = editor;
    if !module.definitions().any(|(id, _)| prefers_size(module, id)) {
        return;
    }
    let callers = Callers::new(editor);
    let is_eligible = |&id: &GlobalId| {
        module[id].linkage.is_local()
            && callers.is_clonable(id)
            && is_portable(module, id.into())
            && prefers_size(module, id)
            && !is_frozen(module, id)
            && module[id].attachments.iter().all(|each| [MdKind::DBG, MdKind::PROF].contains(&each.kind))
    };
    let mut kept: Vec<GlobalId> = module.globals.keys().collect();
    let mut by_parts: FxHashMap<_, Vec<Listing<'_>>> = FxHashMap::default();
    for (parts, listing) in
        callees_first(module).into_iter().filter(is_eligible).filter_map(|id| Listing::of(module, id))
    {
        let id = listing.id;
        // A function's call of itself becomes `None`, so that recursive copies compare equal.
        let constant = |hole: &Hole| {
            let is_callee = hole.index == Some(0) && listing.body[hole.inst].op.call_id().is_some();
            match hole.value.as_global().filter(|_| is_callee) {
                Some(callee) => (callee != id).then(|| kept[callee.index()].into()),
                None => Some(hole.value),
            }
        };
        let constants: Vec<Option<Value>> = listing.holes.iter().map(constant).collect();
        let copies = by_parts.entry((parts, constants, module[id].align)).or_default();
        copies.push(listing);
        kept[id.index()] = copies[0].id;
        if copies.len() > 1 {
            log.note(module, Rewrite::Duplicates, id, || {
                format!("has the same code as @{}", module.display_name(copies[0].id))
            });
        }
    }
    let common = |copies: &Vec<Listing<'_>>| {
        let lists = copies.iter().map(|copy| declared_attributes(module, copy.id));
        let attributes = lists.reduce(|all, one| common_attributes(&module.pools, all, one))?;
        Some(((copies[0].id, copies[0].common_body(module, copies)), (copies[0].id, attributes)))
    };
    let mut merged: Vec<_> = by_parts.values().filter(|copies| copies.len() > 1).filter_map(common).collect();
    merged.sort_by_key(|entry| entry.1.0);
    let (bodies, attributes): (Vec<_>, Vec<_>) = merged.into_iter().unzip();
    if bodies.is_empty() {
        return;
    }
    editor.set_bodies(bodies);
    editor.edit_bodies(|_, _, body| {
        let moved = |(inst, call): (InstId, attrium::ir::Call<'_>)| {
            call.callee
                .as_global()
                .filter(|&callee| kept[callee.index()] != callee)
                .map(|callee| (inst, kept[callee.index()]))
        };
        let calls: Vec<(InstId, GlobalId)> = body.calls().filter_map(moved).collect();
        let mut edited = (!calls.is_empty()).then(|| BodyEditor::new(body))?;
        calls.into_iter().for_each(|(call, callee)| edited[call].operands[0] = callee.into());
        Some(edited)
    });
    // One copy may have called another through a pointer. That is now a recursion, so `norecurse` goes.
    let module = editor.module_mut();
    for (id, common) in attributes {
        let Some(function) = module.globals[id].function_mut() else { continue };
        function.attributes = module.pools.change_function_attrs(common, &[AttrKind::NoRecurse], &[]);
    }
    // Where neither address means anything, pointers go to the one that is kept too.
    // An alias gives an address a name, and `llvm.used` asks for it.
    let (mut walk, mut named) = (Walk::default(), FxHashSet::default());
    for id in editor.globals.keys().filter(|&id| {
        matches!(editor[id].kind, GlobalKind::Alias(_)) || editor.name(id).starts_with(b"llvm.")
    }) {
        editor[id]
            .operands()
            .for_each(|value| walk.visit(&editor.pools, value, |part| named.extend(part.as_global())));
    }
    let is_unnamed = |id: GlobalId| editor[id].unnamed_addr == UnnamedAddr::Global && !named.contains(&id);
    let addresses: Vec<GlobalId> = editor
        .globals
        .keys()
        .zip(kept)
        .map(|(id, kept)| if is_unnamed(id) && is_unnamed(kept) { kept } else { id })
        .collect();
    map_named(editor.module_mut(), |_, value, id| {
        value.as_global().map_or(value, |_| addresses[id.index()].into())
    });
}
