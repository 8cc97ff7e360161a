//! The marks and escapes that every shard may read, and the events that add to them.

use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use attrium_ir::GlobalId;
use attrium_program::budgets::Overruns;
use parking_lot::Mutex;

use super::Marks;
use crate::constraint::{Cause, Node, Object, Site};
use crate::function_sets::FunctionSet;
use crate::program::Program;

#[derive(Clone, Copy)]
pub(super) enum Event {
    Mark(Node, Marks, Cause),
    Escape(Object, Cause),
    /// Unknown code may call the function.
    Enter(GlobalId, Cause),
    /// It may also hand the function's address to the program.
    EscapeFunction(GlobalId, Cause),
    EscapeFunctions(FunctionSet, Cause),
    /// The object is no longer followed, even if it is constant.
    Forget(Object),
}

impl Event {
    /// What follows when an offset is added to these functions' addresses, and the sum goes to `to`.
    pub fn move_functions(functions: FunctionSet, to: Node) -> [Self; 2] {
        [Self::EscapeFunctions(functions, Cause::Overlap), Self::Mark(to, Marks::UNKNOWN, Cause::Overlap)]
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

/// The first cause of each fact: one table for each kind of fact, by the number of its node or object.
#[derive(Default)]
pub(super) struct Causes([Vec<Option<Cause>>; 3]);

impl Causes {
    /// The table and the row of a fact. A first cause follows from nothing, so it has none.
    fn place(fact: Cause) -> Option<(usize, usize)> {
        match fact {
            Cause::Unknown(node) => Some((0, node.0 as usize)),
            Cause::Leak(node) => Some((1, node.0 as usize)),
            Cause::Escape(object) => Some((2, object as usize)),
            Cause::Limit | Cause::Overlap | Cause::Number | Cause::At(_) | Cause::Global(_) => None,
        }
    }

    fn note(&mut self, fact: Cause, cause: Cause) {
        if let Some((table, row)) = Self::place(fact) {
            let table = &mut self.0[table];
            table.resize(table.len().max(row + 1), None);
            table[row].get_or_insert(cause);
        }
    }

    pub fn of(&self, fact: Cause) -> Option<Cause> {
        let (table, row) = Self::place(fact)?;
        *self.0[table].get(row)?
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
    /// The functions that unknown code may call.
    pub entered: Bits,
    pub causes: Mutex<Causes>,
    pub sites: Vec<Site>,
    pub overruns: Overruns,
}

impl<'a> Shared<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        let (marks, escaped, lost, escaped_sets, entered, sites, causes, overruns) = Default::default();
        let mut shared =
            Self { program, marks, escaped, lost, escaped_sets, entered, sites, causes, overruns };
        shared.entered.grow(program.module.globals.len());
        shared
    }

    /// Makes room for all the nodes and objects so far.
    pub fn grow(&mut self) {
        self.marks.resize_with(self.program.nodes.take(0) as usize, AtomicU8::default);
        self.escaped.grow(self.program.object_count());
        self.lost.grow(self.program.object_count());
    }

    /// The cause of what follows from a node's being small or unknown.
    #[inline]
    pub fn cause_of_marks(&self, node: Node) -> Cause {
        if self.marks(node).contains(Marks::UNKNOWN) { Cause::Unknown(node) } else { Cause::Number }
    }

    /// Notes why a fact has come about, if that is wanted.
    #[inline]
    pub fn explain(&self, fact: Cause, cause: Cause) {
        if self.program.explains {
            self.causes.lock().note(fact, cause);
        }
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
    pub fn mark(&self, node: Node, marks: Marks, cause: Cause, events: &mut Vec<Event>) {
        if !self.marks(node).contains(marks) {
            events.push(Event::Mark(node, marks, cause));
        }
    }
}
