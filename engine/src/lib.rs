//! Lattices and a parallel fixpoint solver. Nothing here knows of LLVM.
//!
//! A problem is a set of nodes, one rule that updates a node, and [`Table`]s of lattice values. A rule
//! reads cells, which records that it depends on them, and raises cells: its own, or those of others.
//! [`Solver::solve`] runs the rule until nothing rises. If the rule is monotone and the lattices have
//! finite height, the result is the least fixpoint, whatever the schedule and the number of threads.
//!
//! One solve is one stratum. [`Table::finish`] turns its tables into plain vectors for later strata.
//!
//! ```
//! use attrium_engine::{Optimistic, Order, Solver, Table};
//!
//! // Which of three functions may throw? 0 and 1 call each other, and 2 throws.
//! let calls: [&[usize]; 3] = [&[1], &[0], &[]];
//! let order = Order::new(3, [(0, 1), (1, 0)]);
//! let throws = Table::<bool, Optimistic>::new(3);
//! Solver::default().solve("throws", order.bottom_up(), |node, cx| {
//!     let may = node == 2 || calls[node].iter().any(|&callee| cx.get(&throws, callee));
//!     cx.set(&throws, node, may);
//! });
//! assert_eq!(throws.finish(), [false, false, true]);
//! ```

mod ahead;
pub mod lattice;
pub mod meter;
mod order;
mod queue;
mod solver;
mod sync;
mod table;

pub use ahead::{LOOK_AHEAD, look_ahead};
pub use lattice::Lattice;
pub use order::{Order, Sweep};
pub use solver::{Context, Solver, Stratum};
pub use table::{Inductive, Kind, Optimistic, Table};
