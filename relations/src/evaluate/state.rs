//! All that an evaluation keeps.

use attrium_ir::{BlockId, Flags, InstId, Module, Value};
use attrium_program::View;
use attrium_program::reach::Reach;
use rustc_hash::FxHashMap;

use super::objects::Guesses;
use crate::checks::Check;
use crate::linear::{Interval, Linear, Var};
use crate::number::{Number, Provenance};
use crate::terms::{LoopId, MergeId, Name, PathId, Terms};
use crate::{Effort, Invocation, Relations};

/// A value of any type.
#[derive(Clone, Debug)]
pub(super) enum Symbolic {
    Number(Number),
    /// The elements of a small aggregate or vector.
    Parts(Vec<Symbolic>),
    /// Nothing is known of it, but for the pointers that it may hold.
    Opaque(Provenance),
}

/// A state of memory. The default is the one in which the evaluation starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct MemoryId(pub u32);

pub(super) enum Content {
    Value(Number),
    /// The bytes at this address, as they were before the write.
    Copy(Number),
    /// This byte throughout.
    Fill(u8),
    Unknown,
    /// The object has just been made. Its bytes are undefined if the flag says so.
    Fresh(bool),
    /// An `int` that a library keeps for the thread.
    Errno,
}

pub(super) struct Write {
    /// Its provenance counts even if `size` is unknown.
    pub address: Number,
    /// `None` if it may write anywhere in the object.
    pub size: Option<Interval>,
    pub content: Content,
    /// A base, and the offsets from it at which the write may start. An index may have a narrower range than its variables.
    pub span: Option<(Linear, Interval)>,
}

pub(super) enum Change {
    None,
    Write(Box<Write>),
    Merge(MergeId, Box<[MemoryId]>),
    /// A turn of a loop starts.
    Head(LoopId),
}

pub(super) struct Memory {
    /// The latest state that every path to this one passes.
    pub before: MemoryId,
    pub born: u32,
    pub change: Change,
}

/// Some bytes that are read.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub address: Number,
    pub size: u32,
}

/// What is kept of a loop, beside its terms.
pub(super) struct LoopMemory {
    pub name: Name,
    pub head: MemoryId,
    /// Once it has been evaluated: the first state that does not belong to it.
    pub end: Option<MemoryId>,
    pub latches: Vec<MemoryId>,
    /// The places that it has been guessed to leave alone.
    pub untouched: Vec<(Name, Place)>,
}

/// A place that a loop carries, and whose values at the latches have yet to be read.
pub(super) struct Cell {
    pub name: Name,
    pub of_loop: LoopId,
    pub place: Place,
    pub first: Linear,
    pub value: Number,
    pub var: Var,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct State {
    pub path: PathId,
    pub memory: MemoryId,
}

/// Control passing along an edge or out of a function, with the values that it takes along.
pub(super) struct Arrival {
    pub state: State,
    pub values: Vec<Symbolic>,
}

/// What has to hold for an instruction to have some flags.
pub(crate) struct Obligation {
    pub inst: InstId,
    pub flags: Flags,
    pub path: PathId,
    /// `None` if it cannot be shown.
    pub at_most_zero: Option<Vec<Linear>>,
}

/// Where one activation's code runs. The blocks, the calls and the obligations are sorted.
#[derive(Default)]
pub(crate) struct Record {
    pub function: usize,
    pub blocks: Vec<(BlockId, PathId)>,
    pub calls: Vec<(InstId, Invocation)>,
    /// Each check, with the paths before and after its branch.
    pub failures: Vec<(Check, PathId, PathId)>,
    pub obligations: Vec<Obligation>,
    /// The number of a claim, with a path on which it is false.
    pub denials: Vec<(usize, PathId)>,
}

/// An activation that is being evaluated.
pub(super) struct Frame<'e> {
    pub function: usize,
    pub view: &'e View<'e>,
    pub reach: &'e Reach,
    pub loops: &'e attrium_ir::loops::Loops,
    pub name: Name,
    pub values: Vec<Option<Symbolic>>,
    /// By block.
    pub arrivals: Vec<Vec<Arrival>>,
    pub dead_ends: Vec<bool>,
    pub is_left_out: Vec<bool>,
    pub returns: Vec<Arrival>,
    /// The states in which an exception leaves it, if a caller goes on after one.
    pub unwinds: Option<Vec<State>>,
    /// The loops that are being unrolled, each with the paths that have left it.
    pub exits: Vec<(usize, Vec<PathId>)>,
    pub record: Record,
}

pub(super) struct Evaluator<'e> {
    pub relations: &'e Relations<'e>,
    pub module: &'e Module,
    pub effort: Effort<'e>,
    pub terms: Terms,
    pub guesses: Guesses,
    pub records: Vec<Record>,
    pub memories: Vec<Memory>,
    pub loops: Vec<LoopMemory>,
    pub cells: Vec<Cell>,
    pub loaded: FxHashMap<(Linear, bool, Provenance, u32, MemoryId), Number>,
    pub constants: FxHashMap<Value, Symbolic>,
    /// The functions that are active, each with whether it was evaluated only for being small.
    pub stack: Vec<(usize, bool)>,
    pub work: usize,
    /// The instructions of the callees that have been evaluated only for being small.
    pub small_callees: usize,
    pub pointer_bits: u32,
    /// Whether nothing lies at address zero.
    pub null_is_invalid: bool,
}

impl<'e> Evaluator<'e> {
    pub fn new(relations: &'e Relations<'e>, effort: Effort<'e>, mut guesses: Guesses) -> Self {
        let (module, (terms, records, loops, cells, loaded, constants, stack)) =
            (relations.program.module, Default::default());
        guesses.begin_attempt();
        Self {
            relations,
            module,
            effort,
            terms,
            guesses,
            records,
            memories: vec![Memory { before: MemoryId(0), born: 0, change: Change::None }],
            loops,
            cells,
            loaded,
            constants,
            stack,
            work: 0,
            small_callees: 0,
            pointer_bits: module.layout.pointer_bits(0).min(64),
            null_is_invalid: relations.program.points_nowhere(module.pools.zero(attrium_ir::TypeId::PTR)),
        }
    }

    pub fn has_fuel(&self) -> bool {
        self.work < self.effort.instructions
    }
}
