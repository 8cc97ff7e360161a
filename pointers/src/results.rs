//! Turns the solution into [`PointsTo`].

use attrium_engine::meter;
use attrium_ir::{EntityRef, GlobalId, PrimaryMap, SecondaryMap};
use attrium_program::points_to::{Callback, CellId, PointsTo};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::bounds::Bounds;
use super::cells;
use super::function_sets::FunctionSet;
use super::notes::Query;
use super::solver::{Marks, Solver};

pub(super) fn points_to(solver: &Solver<'_>, assumes_types: bool) -> PointsTo {
    let find_cells = || {
        let mut members = SecondaryMap::<GlobalId, Vec<_>>::new();
        let (mut sets, mut ids) = (PrimaryMap::new(), FxHashMap::default());
        let cells = cells::cells(solver, |(function, inst), cells| {
            let set = ids.entry(SmallVec::<[CellId; 4]>::from_slice(cells));
            members[function].push((inst, *set.or_insert_with_key(|set| sets.push(set.clone()))));
        });
        (cells, sets, members)
    };
    let find_calls = || {
        let globals = solver.program.module.globals.keys();
        let unknown_callers = globals
            .filter(|&id| solver.has_unknown_callers(id) || solver.program.is_only_inlined(id))
            .map(GlobalId::index)
            .collect();
        let mut result = PointsTo { unknown_callers, ..PointsTo::default() };
        result.unknown_callers.grow(solver.program.module.globals.len());
        answer_queries(&mut result, solver, assumes_types);
        result
    };
    let ((cells, cell_sets, mut members), mut result) = meter::join(find_cells, find_calls);
    for (function, members) in members.iter_mut().filter(|entry| !entry.1.is_empty()) {
        result.bodies[function].cells = std::mem::take(members);
    }
    PointsTo { cells, cell_sets, ..result }
}

/// The targets of a call are those of all its instances.
fn answer_queries(result: &mut PointsTo, solver: &Solver<'_>, assumes_types: bool) {
    fn key(query: &Query) -> impl Ord {
        (query.function, query.call, &query.callback)
    }
    let mut queries: Vec<&Query> = solver.notes.iter().flat_map(|notes| &notes.queries).collect();
    queries.sort_unstable_by_key(|query| key(query));
    let bounds = Bounds::new(solver, assumes_types);
    let (mut answers, mut ids) = (FxHashMap::default(), FxHashMap::default());
    for instances in queries.chunk_by(|a, b| key(a) == key(b)) {
        let mut sets: SmallVec<[FunctionSet; 2]> =
            instances.iter().map(|it| solver.node(it.callee).functions).collect();
        sets.sort_unstable();
        sets.dedup();
        let (query, is_lost) =
            (instances[0], instances.iter().any(|it| solver.marks(it.callee).contains(Marks::UNKNOWN)));
        let answer = answers.entry((sets, bounds.of(query, is_lost))).or_insert_with_key(|(sets, bound)| {
            let mut known: Vec<GlobalId> =
                sets.iter().flat_map(|&set| solver.sets.members(set).iter().copied()).collect();
            known.sort_unstable();
            known.dedup();
            let Some(targets) = bounds.targets(bound, &known) else {
                result.unknown_callers.extend(known.iter().map(|id| id.index()));
                return None;
            };
            Some(
                *ids.entry(targets).or_insert_with_key(|targets| result.target_sets.push(targets[..].into())),
            )
        });
        let (facts, &mut Some(targets)) = (&mut result.bodies[query.function], answer) else { continue };
        match (query.callback.clone(), facts.callbacks.last_mut()) {
            (None, _) => facts.targets.push((query.call, targets)),
            (Some((_, args)), Some((call, list))) if *call == query.call => {
                list.push(Callback { targets, args })
            }
            (Some((_, args)), _) => facts.callbacks.push((query.call, vec![Callback { targets, args }])),
        }
    }
}
