//! Which facts to check: those of a function or call that the baseline lacks.

use attrium_ir::{
    AttrKind, AttrList, AttrListId, AttrSet, AttrSetId, Attribute, Body, GlobalId, InstId, Module, Pools,
};
use rustc_hash::FxHashMap;

/// The facts that are taken on trust. The default has none, so that all are checked.
#[derive(Default)]
pub struct Baseline {
    functions: FxHashMap<GlobalId, (AttrListId, Option<Body>)>,
}

impl Baseline {
    /// What `module` says now. Only attributes and metadata may change before it is instrumented.
    pub fn of(module: &Module) -> Self {
        let entry = |(id, global): (GlobalId, &attrium_ir::Global)| {
            Some((id, (global.function()?.attributes, global.body().cloned())))
        };
        Self { functions: module.globals.iter().filter_map(entry).collect() }
    }

    pub(crate) fn body(&self, function: GlobalId) -> Option<&Body> {
        self.functions.get(&function)?.1.as_ref()
    }

    pub(crate) fn of_function<'m>(&self, module: &'m Module, id: GlobalId) -> Facts<'m> {
        let now = module[id].function().map(|function| function.attributes);
        Facts::new(&module.pools, now, self.functions.get(&id).map(|old| old.0))
    }

    pub(crate) fn of_call<'m>(&self, module: &'m Module, function: GlobalId, inst: InstId) -> Facts<'m> {
        let list = |body: Option<&Body>| Some(body?.call(inst)?.info.attributes);
        Facts::new(&module.pools, list(module[function].body()), list(self.body(function)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Function,
    Result,
    Argument(usize),
}

/// The attributes of a function or call, beside those that it had in the baseline.
#[derive(Clone, Copy)]
pub struct Facts<'m> {
    pools: &'m Pools,
    now: &'m AttrList,
    trusted: &'m AttrList,
}

impl<'m> Facts<'m> {
    pub fn new(pools: &'m Pools, now: Option<AttrListId>, trusted: Option<AttrListId>) -> Self {
        let [now, trusted] = [now, trusted].map(|list| pools.attr_list(list.unwrap_or_default()));
        Self { pools, now, trusted }
    }

    fn select(list: &AttrList, position: Position) -> AttrSetId {
        match position {
            Position::Function => list.function,
            Position::Result => list.ret,
            Position::Argument(index) => list.param(index),
        }
    }

    /// All that is said of a position, trusted or not.
    pub fn at(self, position: Position) -> &'m AttrSet {
        self.pools.attr_set(Self::select(self.now, position))
    }

    /// The attribute of this kind, if it is there and is to be checked.
    pub fn checked(self, position: Position, kind: AttrKind) -> Option<&'m Attribute> {
        let trusted = self.pools.attr_set(Self::select(self.trusted, position)).get(kind);
        self.at(position).get(kind).filter(|&attribute| trusted != Some(attribute))
    }

    /// Whether `undef` or poison at this position is undefined behaviour.
    pub fn is_defined(self, position: Position) -> bool {
        let kinds = [AttrKind::NoUndef, AttrKind::Dereferenceable, AttrKind::DereferenceableOrNull];
        kinds.into_iter().any(|kind| self.at(position).has(kind))
    }
}
