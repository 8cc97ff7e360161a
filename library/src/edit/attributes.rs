//! Takes back the attributes that an edit makes false.

use attrium_engine::meter;
use attrium_ir::attributes::MemoryEffects;
use attrium_ir::{AttrKind, AttrListId, AttrSetId, Attribute, Body, GlobalId, Module, Pools};
use rayon::prelude::*;

/// A set of attributes, without those of these kinds.
pub fn without(pools: &Pools, set: AttrSetId, kinds: &[AttrKind]) -> AttrSetId {
    if !kinds.iter().any(|&kind| pools.attr_set(set).has(kind)) {
        return set;
    }
    let all = pools.attr_set(set).as_slice().iter();
    let kept = all.filter(|attribute| attribute.kind().is_none_or(|kind| !kinds.contains(&kind)));
    pools.intern_attr_set(kept.cloned().collect())
}

/// The attributes of a function or call, with `memory` set to `effects` if they have it.
pub fn with_memory(pools: &Pools, set: AttrSetId, effects: MemoryEffects) -> AttrSetId {
    let old = pools.attr_set(set);
    match effects {
        _ if old.memory() == effects => set,
        MemoryEffects::ALL => without(pools, set, &[AttrKind::Memory]),
        _ => pools.intern_attr_set(
            [old.as_slice(), &[Attribute::Int(AttrKind::Memory, effects.to_int())]].concat(),
        ),
    }
}

/// Replaces the attributes of every definition, and of every call that may reach one. `edit` is told which
/// definition, if that is known.
pub fn edit_attributes(
    module: &mut Module,
    edit: impl Fn(&Pools, Option<GlobalId>, AttrListId) -> AttrListId + Sync,
) {
    let definitions: Vec<(GlobalId, &Body)> = module.definitions().collect();
    let changes = |(id, body): (GlobalId, &Body)| {
        module.prefetch_after(id);
        let calls = body.calls().filter_map(|(_, call)| {
            let callee = module.direct_callee(call.callee);
            let is_foreign = module.pools.is_assembly(call.callee)
                || callee.is_some_and(|callee| module[callee].is_declaration());
            let new = (!is_foreign).then(|| edit(&module.pools, callee, call.info.attributes))?;
            (new != call.info.attributes).then_some((call.id, new))
        });
        (id, calls.collect::<Vec<_>>())
    };
    for (id, calls) in definitions.into_par_iter().map(meter::each(changes)).collect::<Vec<_>>() {
        let Some(function) = module.globals[id].function_mut() else { continue };
        function.attributes = edit(&module.pools, Some(id), function.attributes);
        if let Some(body) = &mut function.body {
            calls.iter().for_each(|&(call, list)| body.set_call_attributes(call, list));
        }
    }
}

/// The attributes of a function or a call, without the list of vector forms of its present signature.
pub fn without_vector_variants(pools: &Pools, set: AttrSetId) -> AttrSetId {
    let lists_them = |attribute: &Attribute| matches!(*attribute, Attribute::String(key, _) if pools.bytes(key) == b"vector-function-abi-variant");
    let all = pools.attr_set(set).as_slice();
    if !all.iter().any(lists_them) {
        return set;
    }
    pools.intern_attr_set(all.iter().filter(|attribute| !lists_them(attribute)).cloned().collect())
}
