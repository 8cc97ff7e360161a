//! Finds where the pointer of a call with unknown targets was lost.
//!
//! The analysis is run again, on one thread so that the first cause of each fact is always the same.

use attrium_ir::{CallId, GlobalId, InstId};
use rustc_hash::FxHashMap;

use super::constraint::Cause;
use super::instances::summarise_all;
use super::program::Program;
use super::solver::Solver;

/// Why a pointer is not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// This instruction makes the pointer, or lets the memory escape that holds it.
    At(GlobalId, InstId),
    /// Outside code can call this function, or reach this variable.
    Global(GlobalId),
    /// A pointer in memory is accessed in part, or is computed from a number or from a function's address.
    Overlap,
    /// The program goes over a limit of the analysis.
    Limit,
}

/// The first cause for each call through a pointer that is lost.
pub fn losses(source: &attrium_program::Program<'_>) -> FxHashMap<(GlobalId, CallId), Loss> {
    let find = || {
        let mut program = Program::new(source);
        program.explains = true;
        summarise_all(&program);
        let (solver, mut losses, mut roots) =
            (Solver::solve(&program), FxHashMap::default(), FxHashMap::default());
        for query in solver.notes.iter().flat_map(|notes| &notes.queries) {
            let (mut path, mut fact) = (Vec::new(), Cause::Unknown(query.callee));
            while let Some(cause) = solver.cause_of(fact).filter(|_| !roots.contains_key(&fact)) {
                path.push(std::mem::replace(&mut fact, cause));
            }
            let root = *roots.get(&fact).unwrap_or(&fact);
            roots.extend(path.into_iter().map(|fact| (fact, root)));
            let loss = match root {
                Cause::At((function, inst)) => Loss::At(function, inst),
                Cause::Global(id) => Loss::Global(id),
                Cause::Overlap | Cause::Number => Loss::Overlap,
                Cause::Limit => Loss::Limit,
                Cause::Unknown(_) | Cause::Leak(_) | Cause::Escape(_) => continue,
            };
            losses.entry((query.function, query.call)).or_insert(loss);
        }
        losses
    };
    // A worker that waits for another pool runs other tasks meanwhile, and those may ask for this very result.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(8 << 20).build().ok();
    std::thread::scope(|scope| scope.spawn(|| Some(pool?.install(find))).join())
        .ok()
        .flatten()
        .unwrap_or_default()
}
