//! The marks and escapes that every shard may read, and the events that add to them.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use attrium_ir::GlobalId;
use attrium_program::budgets::Overruns;

use super::Marks;
use crate::constraint::{Node, Object, Site};
use crate::function_sets::FunctionSet;
use crate::program::Program;

#[derive(Clone, Copy)]
pub(super) enum Event {
    Mark(Node, Marks),
    Escape(Object),
    EscapeFunction(GlobalId),
    EscapeFunctions(FunctionSet),
    /// The object is no longer followed, even if it is constant.
    Forget(Object),
}

impl Event {
    /// What follows when an offset is added to these functions' addresses, and the sum goes to `to`.
    pub fn move_functions(functions: FunctionSet, to: Node) -> [Self; 2] {
        [Self::EscapeFunctions(functions), Self::Mark(to, Marks::UNKNOWN)]
    }
}

#[derive(Default)]
pub(super) struct Bits(Vec<AtomicU64>);

impl Bits {
    pub fn grow(&mut self, count: usize) {
        self.0.resize_with(count.div_ceil(64), AtomicU64::default);
    }

    #[inline]
    pub fn contains(&self, index: usize) -> bool {
        self.0[index / 64].load(Ordering::Relaxed) >> (index % 64) & 1 == 1
    }

    /// Whether it is new. That is true for one thread only.
    pub fn insert(&self, index: usize) -> bool {
        let bit = 1 << (index % 64);
        !self.contains(index) && self.0[index / 64].fetch_or(bit, Ordering::Relaxed) & bit == 0
    }
}

/// What every shard may read. Only settling adds to the marks and the escapes.
pub(super) struct Shared<'a> {
    pub program: &'a Program<'a>,
    pub marks: Vec<AtomicU8>,
    /// The objects and functions that have escaped. A function has the number of its global.
    pub escaped: Bits,
    /// The escaped objects that "unknown" describes as well as anything: all but the constants.
    pub lost: Bits,
    pub escaped_sets: Bits,
    pub sites: Vec<Site>,
    pub overruns: Overruns,
}

impl<'a> Shared<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let (marks, mut escaped, mut lost, escaped_sets, sites, overruns): (_, Bits, Bits, _, _, _) =
            Default::default();
        escaped.grow(program.object_count);
        lost.grow(program.object_count);
        Self { program, marks, escaped, lost, escaped_sets, sites, overruns }
    }

    #[inline]
    pub fn marks(&self, node: Node) -> Marks {
        Marks::from_bits_retain(self.marks[node.0 as usize].load(Ordering::Relaxed))
    }

    #[inline]
    pub fn is_lost(&self, object: Object) -> bool {
        self.lost.contains(object.0 as usize)
    }

    #[inline]
    pub fn mark(&self, node: Node, marks: Marks, events: &mut Vec<Event>) {
        if !self.marks(node).contains(marks) {
            events.push(Event::Mark(node, marks));
        }
    }
}
