//! Where pointers may point: the targets of indirect calls, and the memory that loads read.
//!
//! The analysis is field-sensitive and ignores the order of instructions. Bodies are translated to constraints in
//! parallel (`body`), those of a small function once for each call (`summary`). The constraints are solved (`solver`),
//! calls through lost pointers are bounded (`bounds`), and loads and stores are grouped (`cells`).
//!
//! It is sound by one invariant: **a pointer that leaves the analysis's sight escapes, and a pointer that
//! comes from out of sight is unknown.** "Unknown" stands for everything that has escaped. Unknown code
//! may call an escaped function, and read and write an escaped object, so its contents escape too.

mod aliases;
mod body;
mod bounds;
mod builder;
mod cells;
mod constants;
mod constraint;
mod copies;
mod external;
mod function_sets;
mod guesses;
mod instances;
mod instantiate;
mod losses;
mod notes;
mod outline;
mod places;
mod program;
mod results;
mod shape;
mod solver;
mod span;
mod summary;
mod usage;

use attrium_program::points_to::PointsTo;
use tracing::debug_span;

pub use self::aliases::{Aliases, Located, Pointee};
pub use self::constraint::Object;
pub use self::copies::{Copies, copy_helpers};
pub use self::external::Promises;
pub use self::guesses::dead_cases;
pub use self::losses::{Loss, losses};
pub use self::outline::{CallFlows, Contents, Flows, Outliner};
pub use self::places::{Extent, Places};
use self::program::Program;
use self::solver::Solver;

/// Analyses a program. It also finds [`PointsTo::usage`] if the program is for rewrites.
///
/// With `assumes_types`, a call is taken to reach only functions of its type, from the fields that it reads.
pub fn solve(source: &attrium_program::Program<'_>, assumes_types: bool) -> PointsTo {
    let program = Program::new(source);
    debug_span!("summaries").in_scope(|| instances::summarise_all(&program));
    let solver = debug_span!("constraints").in_scope(|| Solver::solve(&program));
    let usage = if source.for_rewrites { usage::usage(&solver) } else { Default::default() };
    let result = debug_span!("cells and targets").in_scope(|| results::points_to(&solver, assumes_types));
    PointsTo { usage, overruns: solver.finish(), ..result }
}
