//! What is known of pointers: the targets of indirect calls, and the memory that loads read.
//!
//! This is the form in which the rest of Attrium reads it. The crate `attrium-pointers` works it out.

use attrium_ir::{CallId, EntityRef, GlobalId, InstId, Module, PrimaryMap, SecondaryMap, Value};
use fixedbitset::FixedBitSet;
use smallvec::SmallVec;

use crate::address_taken::address_taken;
use crate::budgets::Overruns;

/// A set of functions. Equal sets have equal ids, and the ids are dense.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TargetSetId(u32);

/// A class of memory whose every writer is known. The ids are dense.
///
/// A load with cells yields the [`Initial`] contents of one, or a value that a store with one of the
/// same cells has stored. All of these have one type. A cell may stand for many places, and nothing is
/// said of order: a store does not rule out the initial contents at a later load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CellId(pub u32);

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
pub struct Callback {
    /// The functions that it may call.
    pub targets: TargetSetId,
    /// For each parameter of the target, the position of the call's argument that it receives.
    /// A parameter with `None`, or beyond the end, may receive anything.
    pub args: Box<[Option<u32>]>,
}

/// What a cell may hold without any of its stores.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Initial {
    /// Constants of the cell's type, from initialisers, `memset` and copies of constants.
    pub constants: Vec<Value>,
    /// Whether it may hold memory that was never written.
    pub uninitialised: bool,
    /// Whether a call may leave poison in the place of what it has stored.
    pub poisoned: bool,
}

/// The results for one body, each sorted by its key.
#[derive(Clone, Debug, Default)]
pub struct BodyFacts {
    pub targets: Vec<(CallId, TargetSetId)>,
    pub callbacks: Vec<(CallId, Vec<Callback>)>,
    pub cells: Vec<(InstId, CellSetId)>,
}

fn lookup<K: Ord + Copy, V>(sorted: &[(K, V)], key: K) -> Option<&V> {
    sorted.binary_search_by_key(&key, |entry| entry.0).ok().map(|index| &sorted[index].1)
}

/// The results of the points-to analysis.
#[derive(Debug, Default)]
pub struct PointsTo {
    pub bodies: SecondaryMap<GlobalId, BodyFacts>,
    pub target_sets: PrimaryMap<TargetSetId, Box<[GlobalId]>>,
    pub cells: PrimaryMap<CellId, Initial>,
    pub cell_sets: PrimaryMap<CellSetId, SmallVec<[CellId; 4]>>,
    pub unknown_callers: FixedBitSet,
    /// The limits that this analysis has gone over, and later the others.
    pub overruns: Overruns,
    pub usage: Usage,
}

/// Which memory is never read or never written. It is empty unless it was asked for.
#[derive(Debug, Default)]
pub struct Usage {
    /// The stores, `memset`s and copies whose bytes nothing reads, in order.
    pub unread_writes: SecondaryMap<GlobalId, Vec<InstId>>,
    /// The variables that nothing writes.
    pub unwritten_variables: Vec<GlobalId>,
}

impl PointsTo {
    /// The answers that need no analysis: no targets, no cells, and unknown callers for every function
    /// that is visible outside or whose address is taken.
    pub fn conservative(module: &Module) -> Self {
        Self { unknown_callers: address_taken(module), ..Self::default() }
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
