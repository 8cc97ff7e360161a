//! Where pointers may point: the targets of indirect calls, and the memory that loads read.
//!
//! The analysis is field-sensitive and ignores the order of instructions, the calling context and
//! source-level types. Bodies are translated to constraints in parallel (`body`, `calls`, `intrinsics`),
//! the constraints are solved (`solver`), and loads and stores are grouped (`cells`).
//!
//! It is sound by one invariant: **a pointer that leaves the analysis's sight escapes, and a pointer that
//! comes from out of sight is unknown.** "Unknown" stands for everything that has escaped. Unknown code
//! may call an escaped function, and read and write an escaped object, so its contents escape too.

mod address_taken;
mod body;
mod calls;
mod cells;
mod constants;
mod constraint;
mod function_sets;
mod intrinsics;
mod places;
mod program;
mod shape;
mod solver;
mod span;
mod usage;
mod wrappers;

use attrium_engine::meter;
use attrium_ir::{CallId, EntityRef, GlobalId, InstId, Module, PrimaryMap, SecondaryMap, Value};
use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::address_taken::{is_found_without_symbol, named_in_assembly};
use self::body::{Notes, Query};
pub(crate) use self::calls::Promises;
use self::constraint::Constraints;
pub(crate) use self::constraint::Object;
pub(crate) use self::places::{Extent, Places};
use self::program::Program;
use self::solver::{Marks, Post, Solver};
use crate::budgets::Overruns;
use crate::models::Library;

/// Some blocks of some functions.
pub(crate) type Skipped = FxHashMap<GlobalId, FixedBitSet>;

/// A set of functions. Equal sets have equal ids, and the ids are dense.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TargetSetId(u32);

/// A class of memory whose every writer is known. The ids are dense.
///
/// A load with cells yields the [`Initial`] contents of one, or a value that a store with one of the
/// same cells has stored. All of these have one type. A cell may stand for many places, and nothing is
/// said of order: a store does not rule out the initial contents at a later load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CellId(u32);

/// A set of cells. Equal sets have equal ids, and the ids are dense.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CellSetId(u32);

macro_rules! dense_ids {
    ($($name:ident),*) => {$(
        impl $name {
            /// Its number, for side tables.
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl EntityRef for $name {
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}
dense_ids!(TargetSetId, CellId, CellSetId);

/// A call that an external function makes, at any time and on any thread, for its caller.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Callback {
    /// The functions that it may call.
    pub targets: TargetSetId,
    /// For each parameter of the target, the position of the call's argument that it receives.
    /// A parameter with `None`, or beyond the end, may receive anything.
    pub args: Box<[Option<u32>]>,
}

/// What a cell may hold without any of its stores.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Initial {
    /// Constants of the cell's type, from initialisers, `memset` and copies of constants.
    pub constants: Vec<Value>,
    /// Whether it may hold memory that was never written.
    pub uninitialised: bool,
}

/// The results for one body, each sorted by its key.
#[derive(Clone, Debug, Default)]
struct BodyFacts {
    targets: Vec<(CallId, TargetSetId)>,
    callbacks: Vec<(CallId, Vec<Callback>)>,
    cells: Vec<(InstId, CellSetId)>,
}

fn lookup<K: Ord + Copy, V>(sorted: &[(K, V)], key: K) -> Option<&V> {
    sorted.binary_search_by_key(&key, |entry| entry.0).ok().map(|index| &sorted[index].1)
}

/// The results of the points-to analysis.
#[derive(Debug, Default)]
pub struct PointsTo {
    bodies: SecondaryMap<GlobalId, BodyFacts>,
    target_sets: PrimaryMap<TargetSetId, Box<[GlobalId]>>,
    cells: PrimaryMap<CellId, Initial>,
    cell_sets: PrimaryMap<CellSetId, SmallVec<[CellId; 4]>>,
    unknown_callers: FixedBitSet,
    /// The limits that this analysis has gone over, and later the others.
    pub(crate) overruns: Overruns,
    pub(crate) usage: usage::Usage,
}

impl PointsTo {
    /// Analyses a module.
    pub fn solve(module: &Module, library: &Library) -> Self {
        Self::solve_without(module, library, &Skipped::default())
    }

    /// Analyses a module of which the `skipped` blocks never run.
    pub(crate) fn solve_without(module: &Module, library: &Library, skipped: &Skipped) -> Self {
        Self::solve_with(module, library, skipped, false)
    }

    /// The same, and on request which memory is never read or never written.
    pub(crate) fn solve_with(
        module: &Module,
        library: &Library,
        skipped: &Skipped,
        with_usage: bool,
    ) -> Self {
        let program = Program::new(module, library);
        let (constraints, notes) = translate(&program, skipped);
        let solver = Solver::solve(&program, constraints);
        let usage = if with_usage { usage::usage(&solver, &notes) } else { usage::Usage::default() };
        let result = Self::from_solution(&solver, notes);
        Self { usage, overruns: solver.finish(), ..result }
    }

    fn from_solution(solver: &Solver<'_>, notes: Vec<(GlobalId, Notes)>) -> Self {
        let mut bodies = SecondaryMap::<_, BodyFacts>::new();
        let (mut cell_sets, mut ids) = (PrimaryMap::new(), FxHashMap::default());
        let cells = cells::cells(solver, &notes, |function, inst, cells| {
            let set = ids.entry(SmallVec::<[CellId; 4]>::from_slice(cells));
            bodies[function].cells.push((inst, *set.or_insert_with_key(|set| cell_sets.push(set.clone()))));
        });
        let mut result = Self { bodies, cells, cell_sets, ..Self::default() };
        let keep_queries = |(function, notes): (GlobalId, Notes)| (function, notes.queries);
        result.answer_queries(solver, notes.into_par_iter().map(meter::each(keep_queries)).collect());
        result
    }

    fn answer_queries(&mut self, solver: &Solver<'_>, queries: Vec<(GlobalId, Vec<Query>)>) {
        let globals = solver.program.module.globals.len();
        self.unknown_callers = FixedBitSet::with_capacity(globals);
        self.unknown_callers.extend((0..globals).filter(|&index| solver.has_escaped(index)));
        let mut ids = FxHashMap::default();
        for (function, queries) in queries {
            for query in queries {
                let callee = solver.node(query.callee);
                let members = solver.sets.members(callee.functions);
                let is_bounded = !solver.marks(query.callee).contains(Marks::UNKNOWN);
                let id = *ids.entry((callee.functions, is_bounded)).or_insert_with(|| {
                    if !is_bounded {
                        self.unknown_callers.extend(members.iter().map(|id| id.index()));
                    }
                    is_bounded.then(|| self.target_sets.push(members[..].into()))
                });
                let (facts, Some(targets)) = (&mut self.bodies[function], id) else { continue };
                match (query.callback, facts.callbacks.last_mut()) {
                    (None, _) => facts.targets.push((query.call, targets)),
                    (Some(args), Some((call, list))) if *call == query.call => {
                        list.push(Callback { targets, args })
                    }
                    (Some(args), _) => facts.callbacks.push((query.call, vec![Callback { targets, args }])),
                }
            }
        }
    }

    /// The answers that need no analysis: no targets, no cells, and unknown callers for every function
    /// that is visible outside or whose address is taken.
    pub fn conservative(module: &Module) -> Self {
        Self { unknown_callers: address_taken::address_taken(module), ..Self::default() }
    }

    /// The functions that an indirect call may reach; `None` if it may reach others, or is direct.
    /// A target's signature need not be that of the call.
    pub fn targets(&self, function: GlobalId, call: CallId) -> Option<TargetSetId> {
        lookup(&self.bodies[function].targets, call).copied()
    }

    /// The members of a set, sorted. A call with none is never executed, or its behaviour is undefined.
    pub fn target_set(&self, id: TargetSetId) -> &[GlobalId] {
        &self.target_sets[id]
    }

    /// The number of sets.
    pub fn target_set_count(&self) -> usize {
        self.target_sets.len()
    }

    /// False only if every call of `function` names it, or has it among its targets or its callbacks.
    pub fn has_unknown_callers(&self, function: GlobalId) -> bool {
        self.unknown_callers.contains(function.index())
    }

    /// The calls that the callee makes for this call, as far as their targets are known.
    pub fn callbacks(&self, function: GlobalId, call: CallId) -> &[Callback] {
        lookup(&self.bodies[function].callbacks, call).map_or(&[], Vec::as_slice)
    }

    /// The cells of a load or store.
    pub fn cells(&self, function: GlobalId, inst: InstId) -> Option<CellSetId> {
        lookup(&self.bodies[function].cells, inst).copied()
    }

    /// The members of a set, sorted. There is at least one.
    pub fn cell_set(&self, id: CellSetId) -> &[CellId] {
        &self.cell_sets[id]
    }

    /// The number of cells.
    pub fn cell_count(&self) -> usize {
        self.cells.len()
    }

    /// What a cell may hold without any of its stores.
    pub fn initial(&self, cell: CellId) -> &Initial {
        &self.cells[cell]
    }
}

/// The constraints of the whole module, and the notes on each body, in order.
fn translate(program: &Program<'_>, skipped: &Skipped) -> (Post, Vec<(GlobalId, Notes)>) {
    const GLOBALS_PER_TASK: usize = 64;
    let (module, post) = (program.module, Post::default());
    let translate_some = |first: usize| {
        let (mut found, mut sender) = (Constraints::default(), post.sender());
        let translate_one = |id| {
            program.constrain_global(id, &mut found);
            let notes = body::translate(program, id, skipped.get(&id), &mut found);
            sender.constraints(&mut found);
            Some((id, notes?))
        };
        let ids = (first..module.globals.len()).take(GLOBALS_PER_TASK).map(GlobalId::new);
        ids.filter_map(translate_one).collect::<Vec<_>>()
    };
    let firsts = (0..module.globals.len()).into_par_iter().step_by(GLOBALS_PER_TASK);
    let notes: Vec<(GlobalId, Notes)> = firsts.flat_map_iter(meter::each(translate_some)).collect();

    let inline = notes.iter().flat_map(|(_, notes)| &notes.assembly).map(|&text| module.pools.bytes(text));
    let mut named = Constraints::default();
    for id in address_taken::named_in_assembly(module, inline.chain([module.asm.as_slice()])) {
        program.escape_mentioned(id.into(), &mut named);
    }
    post.sender().constraints(&mut named);
    (post, notes)
}
