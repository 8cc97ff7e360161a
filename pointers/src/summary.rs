//! Summaries: the constraints of a small function, of which each of its calls gets an instance of its own.
//!
//! That keeps the callers of a constructor, a container's method or an allocator's wrapper apart, and gives each its
//! own objects. A summary holds the instances of its callees, so its size bounds the depth of context too.

use super::constraint::{Allocation, Constraints, Words};
use super::notes::Notes;

/// Marks the number of a node or an object that belongs to a summary. Each instance has another in its place.
pub(super) const LOCAL: u32 = 1 << 31;

/// The nodes and the objects of a summary.
#[derive(Debug, Default)]
pub(super) struct Locals {
    pub node_count: u32,
    pub objects: Vec<Allocation>,
}

/// Its first nodes stand for the words of the arguments, and nothing is copied to them.
#[derive(Debug)]
pub(super) struct Summary {
    pub locals: Locals,
    pub constraints: Constraints,
    pub notes: Notes,
    pub results: Words,
}

impl Summary {
    /// What an instance costs.
    pub fn size(&self) -> usize {
        let Self { constraints: all, notes, .. } = self;
        all.copies.len()
            + all.unknowns.len()
            + all.escapes.len()
            + all.lent.len()
            + all.accesses.len()
            + all.sites.len()
            + all.differences.len()
            + all.called.len()
            + notes.touches.len()
            + self.locals.objects.len()
    }

    /// Whether it may return memory from the heap.
    pub fn allocates(&self) -> bool {
        !self.results.is_empty() && self.locals.objects.iter().any(|object| object.is_on_heap)
    }
}
