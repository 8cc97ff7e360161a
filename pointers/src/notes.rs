//! What is kept of the instances of functions until the constraints are solved: their accesses and their indirect calls.

use attrium_ir::{CallId, GlobalId, TypeId, Value};
use rustc_hash::FxHashMap;

use super::constraint::{At, Base, Node, Word};
use super::span::Region;

/// What a write that is no plain store leaves in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Fill {
    Anything,
    Zeros,
    Undefined,
    /// Any of the bytes may become poison.
    Poison,
    CopyOf(Word),
}

/// How an instruction uses memory, as far as cells are concerned.
#[derive(Clone, Copy, Debug)]
pub(super) enum Role {
    Load(At, TypeId),
    Store(At, TypeId),
    Fill(Fill),
    /// Something reads it, and takes no pointer from it.
    Inspect,
    /// This call does nothing but write it. Its `Fill` is listed too.
    Overwrite(At),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Touch {
    pub base: Base,
    /// Relative to the base.
    pub region: Region,
    pub role: Role,
}

/// A call whose targets are wanted.
#[derive(Clone, Debug)]
pub(super) struct Query {
    pub function: GlobalId,
    pub call: CallId,
    pub callee: Node,
    /// For a callback: the position of the argument that it is, and where its own arguments come from.
    pub callback: Option<(u32, Box<[Option<u32>]>)>,
}

#[derive(Debug, Default)]
pub(super) struct Notes {
    pub touches: Vec<Touch>,
    pub queries: Vec<Query>,
    /// The functions whose code these are about.
    pub functions: Vec<GlobalId>,
    /// For the first of the functions.
    pub addresses: FxHashMap<Value, Word>,
}
