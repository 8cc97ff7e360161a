//! Where pointers may point: the targets of indirect calls, and the memory that loads read.
//!
//! The analysis is field-sensitive and ignores the order of instructions, the calling context and
//! source-level types. Bodies are translated to constraints in parallel (`body`, `calls`, `intrinsics`),
//! the constraints are solved (`solver`), and loads and stores are grouped (`cells`).
//!
//! It is sound by one invariant: **a pointer that leaves the analysis's sight escapes, and a pointer that
//! comes from out of sight is unknown.** "Unknown" stands for everything that has escaped. Unknown code
//! may call an escaped function, and read and write an escaped object, so its contents escape too.

mod body;
mod calls;
mod cells;
mod classes;
mod constants;
mod constraint;
mod copies;
mod function_sets;
mod guesses;
mod intrinsics;
mod places;
mod program;
mod shape;
mod solver;
mod span;
mod usage;
mod wrappers;

use std::sync::Arc;

use attrium_engine::meter;
use attrium_ir::{EntityRef, GlobalId, Module, PrimaryMap, SecondaryMap};
use attrium_program::address_taken;
use attrium_program::models::{Library, Models};
use attrium_program::points_to::{BodyFacts, Callback, CellId, PointsTo};
use attrium_program::reach::Liveness;
use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::body::{Notes, Query};
pub use self::calls::Promises;
use self::constraint::Constraints;
pub use self::constraint::Object;
pub use self::copies::Copies;
pub use self::places::{Extent, Places};
use self::program::Program;
use self::solver::{Marks, Post, Solver};

/// By function, some blocks that never run.
pub type DeadBlocks = FxHashMap<GlobalId, FixedBitSet>;

/// Analyses a module.
pub fn solve(module: &Module, library: &Library) -> PointsTo {
    solve_with(module, library, &DeadBlocks::default(), false)
}

/// Analyses a module of which the `dead` blocks never run, and on request finds its [`PointsTo::usage`].
pub fn solve_with(module: &Module, library: &Library, dead: &DeadBlocks, with_usage: bool) -> PointsTo {
    let program = Program::new(module, library);
    let (constraints, notes) = translate(&program, dead);
    let solver = Solver::solve(&program, constraints);
    let usage = if with_usage { usage::usage(&solver, &notes) } else { Default::default() };
    let result = from_solution(&solver, notes);
    PointsTo { usage, overruns: solver.finish(), ..result }
}

fn from_solution(solver: &Solver<'_>, notes: Vec<(GlobalId, Notes)>) -> PointsTo {
    let mut bodies = SecondaryMap::<_, BodyFacts>::new();
    let (mut cell_sets, mut ids) = (PrimaryMap::new(), FxHashMap::default());
    let cells = cells::cells(solver, &notes, |function, inst, cells| {
        let set = ids.entry(SmallVec::<[CellId; 4]>::from_slice(cells));
        bodies[function].cells.push((inst, *set.or_insert_with_key(|set| cell_sets.push(set.clone()))));
    });
    let mut result = PointsTo { bodies, cells, cell_sets, ..PointsTo::default() };
    let keep_queries = |(function, notes): (GlobalId, Notes)| (function, notes.queries);
    answer_queries(&mut result, solver, notes.into_par_iter().map(meter::each(keep_queries)).collect());
    result
}

fn answer_queries(result: &mut PointsTo, solver: &Solver<'_>, queries: Vec<(GlobalId, Vec<Query>)>) {
    let globals = solver.program.module.globals.len();
    result.unknown_callers = FixedBitSet::with_capacity(globals);
    result.unknown_callers.extend((0..globals).filter(|&index| solver.has_escaped(index)));
    let mut ids = FxHashMap::default();
    for (function, queries) in queries {
        for query in queries {
            let callee = solver.node(query.callee);
            let members = solver.sets.members(callee.functions);
            let is_bounded = !solver.marks(query.callee).contains(Marks::UNKNOWN);
            let id = *ids.entry((callee.functions, is_bounded)).or_insert_with(|| {
                if !is_bounded {
                    result.unknown_callers.extend(members.iter().map(|id| id.index()));
                }
                is_bounded.then(|| result.target_sets.push(members[..].into()))
            });
            let (facts, Some(targets)) = (&mut result.bodies[function], id) else { continue };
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

/// The constraints of the whole module, and the notes on each body, in order.
fn translate(program: &Program<'_>, dead: &DeadBlocks) -> (Post, Vec<(GlobalId, Notes)>) {
    const GLOBALS_PER_TASK: usize = 64;
    let (module, post) = (program.module, Post::default());
    let translate_some = |first: usize| {
        let (mut found, mut sender) = (Constraints::default(), post.sender());
        let translate_one = |id| {
            program.constrain_global(id, &mut found);
            let notes = body::translate(program, id, dead.get(&id), &mut found);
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

/// Changes a module so that more of its indirect calls can be bounded, and returns the blocks that may then be left
/// out. It gains copies of functions, and is no longer one to write.
///
/// `is_closed` tells whether the module is the whole program. `liveness` finds the live code of a program.
pub fn sharpen(
    module: &mut Module,
    models: &Models,
    is_closed: bool,
    liveness: impl Fn(&Arc<attrium_program::Program<'_>>) -> Liveness,
) -> (Copies, DeadBlocks) {
    let copies = copies::copy_helpers(module);
    let (library, guess) = (Library::bind(module, models), guesses::first_guess(module));
    classes::bound_virtual_calls(module, &library, &guess, is_closed);
    (copies, guesses::confirm(module, &library, guess, liveness))
}
