//! Reading the attributes of functions and calls.

use attrium::ir::attributes::{MemoryEffects, ModRef};
use attrium::ir::{
    AttrKind, AttrList, AttrSet, AttrSetId, Attribute, Call, GlobalId, Module, Pools, declared_attributes,
};
pub(crate) use attrium::ir::{function_attributes as of_function, parameter_attributes as of_parameter};

/// The attributes of a function at all its positions; none for another global.
pub(crate) fn declared(module: &Module, id: GlobalId) -> &AttrList {
    module.pools.attr_list(declared_attributes(module, id))
}

pub(crate) fn has_any(set: &AttrSet, kinds: &[AttrKind]) -> bool {
    kinds.iter().any(|&kind| set.has(kind))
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

/// Whether a body must stay as it is: its author said so, it does not show all that it does, or a sanitizer is to find
/// its undefined behaviour, which the facts take to be absent.
pub(crate) fn is_frozen(module: &Module, id: GlobalId) -> bool {
    use AttrKind::*;
    let set = of_function(module, id);
    has_any(set, &[OptimizeNone, Naked, PresplitCoroutine])
        || has_any(
            set,
            &[
                SanitizeAddress,
                SanitizeHWAddress,
                SanitizeMemTag,
                SanitizeMemory,
                SanitizeThread,
                SanitizeType,
            ],
        )
        || set.has_unknown()
}

/// Whether a function asks for small code.
pub(crate) fn prefers_size(module: &Module, id: GlobalId) -> bool {
    has_any(of_function(module, id), &[AttrKind::MinSize, AttrKind::OptimizeForSize, AttrKind::Cold])
}

/// A set of attributes, with one more.
pub(crate) fn with(pools: &Pools, set: AttrSetId, attribute: Attribute) -> AttrSetId {
    pools.intern_attr_set([pools.attr_set(set).as_slice(), &[attribute]].concat())
}
