//! Bounds the targets of a call whose pointer the analysis has lost.
//!
//! Such a pointer holds a function that has escaped, or one that outside code has supplied. Where `outside` rules out
//! the second, the first kind is all. If the language's own machinery made the call, as for a virtual call, `dispatch`
//! tells which of those it may be.

mod classes;
mod dispatch;
mod outside;
mod types;
mod vtables;

use std::cell::OnceCell;

use attrium_ir::{CallId, EntityRef, GlobalId, Module, TypeId};
use attrium_program::address_taken::address_taken_by;
use attrium_program::outline::has_outlines;
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

pub(super) use self::dispatch::class_word;
use self::dispatch::{Dispatch, Dispatches};
use self::outside::Supplies;
pub(super) use self::outside::finds_code;
use self::types::Types;
use super::notes::Query;
use super::shape::is_word;
use super::solver::Solver;

/// The most functions that a lost pointer is bounded by. More would cost much, and tell little.
const MAX_LOST: usize = 1024;

/// What limits the targets of one call. Calls with equal bounds and equal known targets have the same answer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Bound {
    /// If the pointer is lost: the call's signature, and each way in which it may have got its callee.
    lost: Option<(TypeId, Vec<Dispatch>)>,
    types: Option<types::Bound>,
}

pub(super) struct Bounds<'a> {
    solver: &'a Solver<'a>,
    dispatches: Dispatches<'a>,
    types: Option<Types<'a>>,
    supplies: OnceCell<Supplies>,
    escaped: Vec<GlobalId>,
    taken_outside_vtables: OnceCell<FixedBitSet>,
}

/// Whether values of two types are passed alike. LLVM merges functions whose signatures differ by no more.
fn is_passed_alike(module: &Module, a: TypeId, b: TypeId) -> bool {
    let all_alike = |a: &[TypeId], b: &[TypeId]| {
        a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| is_passed_alike(module, a, b))
    };
    let pools = &module.pools;
    a == b
        || is_word(module, a) && is_word(module, b)
        || pools
            .struct_body(a)
            .zip(pools.struct_body(b))
            .is_some_and(|(a, b)| all_alike(&a.fields, &b.fields))
        || pools
            .function_type(a)
            .zip(pools.function_type(b))
            .is_some_and(|(a, b)| is_passed_alike(module, a.ret, b.ret) && all_alike(&a.params, &b.params))
}

/// For each call through a pointer, the marks that tell an outline how it gets its callee.
pub(super) fn dispatch_marks(
    program: &attrium_program::Program<'_>,
) -> FxHashMap<(GlobalId, CallId), Vec<String>> {
    let (dispatches, mut marks) = (Dispatches::new(program, false), FxHashMap::default());
    for (function, view) in program.functions.iter().filter_map(|it| Some((it.id, it.view.as_deref()?))) {
        for call in view.sites.iter().filter(|site| site.callee.is_none()).map(|site| view.call(site)) {
            let ways =
                if call.callee.is_constant() { Vec::new() } else { dispatches.of(function, view, &call) };
            marks.insert((function, call.id), ways.into_iter().map(|way| way.mark(program.module)).collect());
        }
    }
    marks
}

impl<'a> Bounds<'a> {
    pub fn new(solver: &'a Solver<'a>, assumes_types: bool) -> Self {
        // An outline has no types to go by.
        let assumes_types = assumes_types && !has_outlines(solver.program.module);
        let functions = solver.program.source.functions.iter().map(|function| function.id);
        Self {
            solver,
            dispatches: Dispatches::new(solver.program.source, assumes_types),
            types: assumes_types.then(|| Types::solve(solver)),
            supplies: OnceCell::new(),
            taken_outside_vtables: OnceCell::new(),
            escaped: functions.filter(|id| solver.has_escaped(id.index())).collect(),
        }
    }

    /// The bound of a call. That of a callback is not known.
    pub fn of(&self, query: &Query, is_lost: bool) -> Bound {
        let view = self.solver.program.view(query.function).filter(|_| query.callback.is_none());
        let Some((view, call)) = view.map(|view| (view, view.call(view.site(query.call)))) else {
            return Bound { lost: is_lost.then(|| (TypeId::VOID, vec![Dispatch::Opaque])), types: None };
        };
        Bound {
            lost: is_lost.then(|| (call.info.function_type, self.dispatches.of(query.function, view, &call))),
            types: self
                .types
                .as_ref()
                .filter(|_| !call.callee.is_constant())
                .map(|types| types.bound(query.function, &call)),
        }
    }

    fn supplies(&self) -> Supplies {
        *self.supplies.get_or_init(|| outside::supplies(self.solver))
    }

    /// The functions that a lost pointer may hold, sorted.
    fn lost_targets(
        &self,
        signature: TypeId,
        dispatches: &[Dispatch],
        known: &[GlobalId],
    ) -> Option<Vec<GlobalId>> {
        let (solver, module) = (self.solver, self.solver.program.module);
        let supplies = self.supplies();
        let vtables = || self.dispatches.classes.vtables();
        // A declaration that only a vtable names may have any signature.
        let fits = |id: &GlobalId| {
            module[*id].is_declaration() || is_passed_alike(module, module[*id].value_type, signature)
        };
        let all = || (self.escaped.len() <= MAX_LOST).then(|| [known, &self.escaped].concat());
        let unless = |supplied: Supplies| (!supplies.intersects(supplied)).then_some(());
        let mut targets = Vec::new();
        for &dispatch in dispatches {
            let mut candidates = match dispatch {
                Dispatch::Opaque => return None,
                Dispatch::Plain => unless(Supplies::FUNCTIONS).and_then(|()| all())?,
                Dispatch::Table => {
                    unless(Supplies::FUNCTIONS | Supplies::STANDARD_OBJECTS).and_then(|()| all())?
                }
                Dispatch::StdFunction => unless(Supplies::OBJECTS).and_then(|()| all())?,
                Dispatch::Trait(slot) => {
                    unless(Supplies::TRAIT_OBJECTS).and_then(|()| vtables().of_traits(slot))?
                }
                Dispatch::Virtual(class, slot) => {
                    class.and_then(|class| vtables().of_class(class, slot, supplies)).or_else(|| {
                        unless(Supplies::OBJECTS | Supplies::STANDARD_OBJECTS)
                            .and_then(|()| vtables().of_any_class(slot))
                    })?
                }
            };
            match dispatch {
                Dispatch::Plain | Dispatch::Table => {}
                Dispatch::StdFunction => {
                    let taken = self
                        .taken_outside_vtables
                        .get_or_init(|| address_taken_by(module, |id| !module.name(id).starts_with(b"_ZTV")));
                    candidates
                        .retain(|id| !module[*id].is_declaration() && taken.contains(id.index()) && fits(id));
                }
                _ => candidates.retain(fits),
            }
            targets.extend(
                candidates
                    .into_iter()
                    .filter(|id| solver.has_escaped(id.index()) || known.binary_search(id).is_ok()),
            );
        }
        targets.sort_unstable();
        targets.dedup();
        // Rust's vtables are told by their shape, so if none is left, that is more likely at fault than the call dead.
        let least = usize::from(dispatches.iter().any(|dispatch| matches!(dispatch, Dispatch::Trait(_))));
        Some(targets).filter(|targets| (least..=MAX_LOST).contains(&targets.len()))
    }

    /// The targets of a call, sorted, given those that the analysis has followed to it.
    pub fn targets(&self, bound: &Bound, known: &[GlobalId]) -> Option<Vec<GlobalId>> {
        let sound = match &bound.lost {
            Some((signature, dispatches)) => self.lost_targets(*signature, dispatches, known),
            None => Some(known.to_vec()),
        };
        let Some((types, by_types)) = self.types.as_ref().zip(bound.types.as_ref()) else { return sound };
        let is_known = |id: &GlobalId| known.binary_search(id).is_ok();
        let lost = bound
            .lost
            .is_some()
            .then(|| types.targets(by_types, &self.escaped, self.supplies().contains(Supplies::OBJECTS)))
            .flatten();
        let mut targets = match (&sound, lost) {
            (Some(sound), Some(lost)) => {
                sound.iter().copied().filter(|id| is_known(id) || lost.binary_search(id).is_ok()).collect()
            }
            (None, Some(lost)) => lost
                .into_iter()
                .filter(|id| self.solver.has_escaped(id.index()))
                .chain(known.iter().copied())
                .collect(),
            (sound, None) => sound.clone()?,
        };
        targets.retain(|&id| types.fits(by_types, id));
        targets.sort_unstable();
        targets.dedup();
        if targets.is_empty() { sound } else { Some(targets) }
    }
}
