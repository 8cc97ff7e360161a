//! Reading the attributes of functions and calls, and taking back those that a rewrite makes false.

use attrium_ir::attributes::{MemoryEffects, ModRef};
use attrium_ir::{
    AttrKind, AttrList, AttrListId, AttrSet, AttrSetId, Attribute, Body, Call, ConstantKind, GlobalId,
    Module, Pools,
};
pub(crate) use attrium_program::{function_attributes as of_function, parameter_attributes as of_parameter};
use rayon::prelude::*;

/// The attributes of a function at all its positions; none for another global.
pub(crate) fn declared(module: &Module, id: GlobalId) -> &AttrList {
    module.pools.attr_list(attrium_program::declared_attributes(module, id))
}

pub(crate) fn has_any(set: &AttrSet, kinds: &[AttrKind]) -> bool {
    kinds.iter().any(|&kind| set.has(kind))
}

pub(crate) fn without(pools: &Pools, set: AttrSetId, kinds: &[AttrKind]) -> AttrSetId {
    if !has_any(pools.attr_set(set), kinds) {
        return set;
    }
    let all = pools.attr_set(set).as_slice().iter();
    let kept = all.filter(|attribute| attribute.kind().is_none_or(|kind| !kinds.contains(&kind)));
    pools.intern_attr_set(kept.cloned().collect())
}

/// The attributes of a function or call, with `memory` set to `effects` if they have it.
pub(crate) fn with_memory(pools: &Pools, set: AttrSetId, effects: MemoryEffects) -> AttrSetId {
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
pub(crate) fn edit_attributes(
    module: &mut Module,
    edit: impl Fn(&Pools, Option<GlobalId>, AttrListId) -> AttrListId + Sync,
) {
    let definitions: Vec<(GlobalId, &Body)> = module.definitions().collect();
    let changes = |(id, body): (GlobalId, &Body)| {
        let calls = body.calls().filter_map(|(_, call)| {
            let callee = module.direct_callee(call.callee);
            let is_foreign = call
                .callee
                .as_const()
                .is_some_and(|id| matches!(module.pools.constant(id).kind, ConstantKind::InlineAsm(_)))
                || callee.is_some_and(|callee| module[callee].is_declaration());
            let new = (!is_foreign).then(|| edit(&module.pools, callee, call.info.attributes))?;
            (new != call.info.attributes).then_some((call.id, new))
        });
        (id, calls.collect::<Vec<_>>())
    };
    for (id, calls) in definitions.into_par_iter().map(changes).collect::<Vec<_>>() {
        let Some(function) = module.globals[id].function_mut() else { continue };
        function.attributes = edit(&module.pools, Some(id), function.attributes);
        if let Some(body) = &mut function.body {
            calls.iter().for_each(|&(call, list)| body.set_call_attributes(call, list));
        }
    }
}

/// The attributes of a call and of the function that it names. Both hold.
pub(crate) struct Promises<'m> {
    pools: &'m Pools,
    lists: [&'m AttrList; 2],
}

impl<'m> Promises<'m> {
    pub fn of(module: &'m Module, call: &Call<'_>) -> Self {
        let (pools, own) = (&module.pools, module.pools.attr_list(call.info.attributes));
        let callee =
            module.direct_callee(call.callee).filter(|&id| module[id].value_type == call.info.function_type);
        Self { pools, lists: [own, callee.map_or(own, |id| declared(module, id))] }
    }

    pub fn has(&self, kind: AttrKind) -> bool {
        self.lists.iter().any(|list| self.pools.attr_set(list.function).has(kind))
    }

    pub fn memory(&self) -> MemoryEffects {
        self.pools.attr_set(self.lists[0].function).memory()
            & self.pools.attr_set(self.lists[1].function).memory()
    }

    pub fn parameter(&self, position: usize) -> [&'m AttrSet; 2] {
        self.lists.map(|list| self.pools.attr_set(list.param(position)))
    }

    /// Whether the call comes back, by returning.
    pub fn returns(&self) -> bool {
        self.has(AttrKind::WillReturn) && self.has(AttrKind::NoUnwind)
    }

    pub fn may_write(&self) -> bool {
        self.memory().anywhere().contains(ModRef::WRITE)
    }
}

/// Whether a body must stay as it is: its author said so, or it does not show all that it does.
pub(crate) fn is_frozen(module: &Module, id: GlobalId) -> bool {
    let set = of_function(module, id);
    has_any(set, &[AttrKind::OptimizeNone, AttrKind::Naked, AttrKind::PresplitCoroutine]) || set.has_unknown()
}

/// Whether a function asks for small code.
pub(crate) fn prefers_size(module: &Module, id: GlobalId) -> bool {
    has_any(of_function(module, id), &[AttrKind::MinSize, AttrKind::OptimizeForSize, AttrKind::Cold])
}

/// The attributes of a function or a call, without the list of vector forms of its present signature.
pub(crate) fn without_vector_variants(pools: &Pools, set: AttrSetId) -> AttrSetId {
    let lists_them = |attribute: &Attribute| matches!(*attribute, Attribute::String(key, _) if pools.bytes(key) == b"vector-function-abi-variant");
    let all = pools.attr_set(set).as_slice();
    if !all.iter().any(lists_them) {
        return set;
    }
    pools.intern_attr_set(all.iter().filter(|attribute| !lists_them(attribute)).cloned().collect())
}
