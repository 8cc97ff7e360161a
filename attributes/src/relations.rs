//! What the relations between values add to the facts. The crate `attrium-relations` works them out.

mod cells;
mod checks;
mod known;

pub(crate) use cells::cell_bounds;
pub(crate) use checks::deduce;
pub(crate) use known::{CellBounds, Known};
