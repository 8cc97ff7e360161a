//! Reading the attributes of functions and calls, and taking back those that a rewrite makes false.

use attrium_ir::{AttrKind, AttrList, AttrSet, AttrSetId, GlobalId, Module, Pools};

/// The attributes of a function at all its positions; none for another global.
pub(crate) fn declared(module: &Module, id: GlobalId) -> &AttrList {
    module.pools.attr_list(module[id].function().map(|function| function.attributes).unwrap_or_default())
}

/// The attributes of a function itself.
pub(crate) fn of_function(module: &Module, id: GlobalId) -> &AttrSet {
    module.pools.attr_set(declared(module, id).function)
}

/// The attributes of one of a function's parameters.
pub(crate) fn of_parameter(module: &Module, id: GlobalId, position: usize) -> &AttrSet {
    module.pools.attr_set(declared(module, id).param(position))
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

/// The attributes by which a parameter is more to the calling convention than its value.
pub(crate) const SPECIAL: &[AttrKind] = &[
    AttrKind::ByVal,
    AttrKind::ByRef,
    AttrKind::InAlloca,
    AttrKind::Preallocated,
    AttrKind::SwiftError,
    AttrKind::SwiftSelf,
    AttrKind::SwiftAsync,
    AttrKind::Nest,
];
