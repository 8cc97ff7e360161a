//! One version of a function: the address spaces of its parameters and of its result.

use attrium::edit::attributes::without;
use attrium::facts::address_spaces::Spaces;
use attrium::ir::{AttrKind, AttrListId, AttrSetId, FunctionType, GlobalId, InstId, Module, Type, TypeId};
use rustc_hash::FxHashMap;

pub(super) struct Version {
    pub original: GlobalId,
    /// The original or its clone.
    pub id: GlobalId,
    pub arguments: Spaces,
    pub result: Option<u32>,
    /// The version that each call goes to, where that may differ from what it names.
    pub calls: FxHashMap<InstId, usize>,
}

/// The attributes of a generic pointer that still hold of it narrowed: an object may lie at address zero.
pub(super) fn without_null(module: &Module, set: AttrSetId) -> AttrSetId {
    without(&module.pools, set, &[AttrKind::NonNull, AttrKind::DereferenceableOrNull])
}

impl Version {
    pub fn changes_signature(&self) -> bool {
        self.result.is_some() || self.arguments.iter().any(Option::is_some)
    }

    /// The type of the function or of a call of it, given the old one.
    pub fn ty(&self, module: &Module, old: TypeId) -> TypeId {
        let Some(old) = module.pools.function_type(old) else { return old };
        let narrowed = |space: Option<u32>, ty| space.map_or(ty, |space| module.pools.ptr_type(space));
        let params =
            self.arguments.iter().zip(&old.params).map(|(&space, &ty)| narrowed(space, ty)).collect();
        let ret = narrowed(self.result, old.ret);
        module.pools.intern_type(Type::Function(FunctionType { ret, params, variadic: old.variadic }))
    }

    /// The attributes of the function or of a call of it, given the old ones.
    pub fn attributes(&self, module: &Module, old: AttrListId) -> AttrListId {
        let pools = &module.pools;
        let narrowed = |space: Option<u32>, set| space.map_or(set, |_| without_null(module, set));
        let mut list = pools.attr_list(old).clone();
        list.function = attrium::edit::attributes::without_vector_variants(pools, list.function);
        list.ret = narrowed(self.result, list.ret);
        for (set, &space) in list.params.iter_mut().zip(&self.arguments) {
            *set = narrowed(
                space,
                if space == self.result { *set } else { without(pools, *set, &[AttrKind::Returned]) },
            );
        }
        pools.intern_attr_list(list)
    }
}
