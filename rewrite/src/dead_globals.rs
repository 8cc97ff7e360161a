//! Removes the functions and variables that nothing can reach, and empties the functions that are never
//! called although their address is in use.

use attrium::edit::constants::{Walk, named_global, used_constants};
use attrium::edit::{Editor, Instruction};
use attrium::ir::cfg::Adjacency;
use attrium::ir::{
    BlockId, ComdatId, ConstantKind, EntityRef, GlobalId, GlobalKind, Linkage, MdKind, Module, Value,
    is_found_without_symbol, named_in_assembly,
};

use crate::callers::listed_in_metadata;
use crate::remarks::{Log, Rewrite};
use crate::site::Site;

/// Replaces a body by a trap. With no code at all, the function could share its address with the next.
pub(crate) fn empty(site: &mut Site<'_>, trap: GlobalId) {
    if site.old.inst_count() > 2 {
        let (module, first) = (site.module, site.old.first_inst(BlockId::ENTRY));
        site.body().insert_before(first, Instruction::call(module, trap, &[]));
        site.body().truncate(first);
        site.log.note(module, Rewrite::DeadGlobals, site.id, || "is never called".into());
    }
}

fn is_root(module: &Module, id: GlobalId) -> bool {
    let global = &module[id];
    let is_optional = global.linkage.is_local()
        || matches!(
            global.linkage,
            Linkage::LinkOnceAny | Linkage::LinkOnceOdr | Linkage::AvailableExternally
        );
    !global.is_declaration()
        && (!is_optional
            || is_found_without_symbol(module, id)
            || module.pools.bytes(global.name).starts_with(b"llvm."))
}

/// An alias is in the group of what it names.
fn comdat_of(module: &Module, id: GlobalId) -> Option<ComdatId> {
    match module[id].kind {
        GlobalKind::Alias(target) => module[target.as_global()?].comdat,
        _ => module[id].comdat,
    }
}

fn reachable(module: &Module) -> Vec<bool> {
    let members = module.globals.keys().filter_map(|id| Some((comdat_of(module, id)?.as_u32(), id)));
    let groups = Adjacency::new(module.comdats.len(), &members.collect::<Vec<_>>());
    let mut is_group_kept = vec![false; module.comdats.len()];
    let mut kept = vec![false; module.globals.len()];
    let mut pending: Vec<GlobalId> = module.globals.keys().filter(|&id| is_root(module, id)).collect();
    pending.extend(listed_in_metadata(module));

    let mut assembly = vec![module.asm.as_slice()];
    let mut walk = Walk::default();
    for value in module.globals.values().flat_map(used_constants) {
        if let Some(ConstantKind::InlineAsm(asm)) = module.pools.constant_kind(value) {
            walk.visit(&module.pools, value, |_| assembly.push(module.pools.bytes(asm.text)));
        }
    }
    pending.extend(named_in_assembly(module, assembly));

    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut kept[id.index()], true) {
            continue;
        }
        let global = &module[id];
        if let Some(comdat) = comdat_of(module, id)
            .filter(|comdat| !std::mem::replace(&mut is_group_kept[comdat.index()], true))
        {
            pending.extend(groups.get(comdat.index()));
        }
        let ties = global
            .attachments
            .iter()
            .filter(|each| [MdKind::ASSOCIATED, MdKind::IMPLICIT_REF].contains(&each.kind));
        let tied = ties
            .filter_map(|each| module.metadata.tuple(each.node))
            .flatten()
            .filter_map(|tie| tie.as_constant());
        for value in used_constants(global).chain(tied) {
            let found = |part: Value| {
                pending.extend(named_global(&module.pools, part).filter(|id| !kept[id.index()]))
            };
            walk.visit(&module.pools, value, found);
        }
    }
    kept
}

pub(crate) fn remove(editor: &mut Editor<'_>, log: &Log) {
    let kept = reachable(editor);
    for id in editor.globals.keys().filter(|&id| !kept[id.index()] && !editor[id].is_declaration()) {
        log.note(editor, Rewrite::DeadGlobals, id, || "is unused, and was removed".into());
    }
    editor.remove_globals(|id| !kept[id.index()]);
}
