//! The handles through which a rule, or a user of the library, reads code and its facts.

mod blocks;
mod code;
mod function;
mod uses;
mod variable;

use attrium_ir::{BlockId, CallId, GlobalId, InstId, Module};
use attrium_program::reach::Reach;
use attrium_program::source;

use super::stage::Stage;

/// A function, defined or declared. It displays as its demangled name.
#[derive(Clone, Copy)]
pub struct Function<'f> {
    pub(crate) stage: &'f Stage<'f>,
    /// Its node in the call graph.
    pub(crate) node: usize,
    pub(crate) reach: &'f Reach,
}

/// An argument of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Argument<'f> {
    function: Function<'f>,
    position: usize,
}

/// A global variable, defined or declared.
#[derive(Clone, Copy)]
pub struct Variable<'f> {
    pub(crate) stage: &'f Stage<'f>,
    pub(crate) id: GlobalId,
}

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block<'f> {
    function: Function<'f>,
    id: BlockId,
}

/// A natural loop. A cycle that can be entered at several blocks is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Loop<'f> {
    function: Function<'f>,
    index: usize,
}

/// An instruction. It displays as in the IR, which takes a pass over its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction<'f> {
    pub(super) function: Function<'f>,
    /// In the module's own body, and not in the function's view.
    pub(super) id: InstId,
}

/// A `call`, `invoke` or `callbr`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call<'f> {
    pub(super) function: Function<'f>,
    pub(crate) id: CallId,
}

/// An operand. It displays as in the IR, without its type.
#[derive(Clone, Copy, Debug)]
pub struct Value<'f> {
    pub(crate) function: Function<'f>,
    pub(crate) value: attrium_ir::Value,
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Place {
    /// The file, relative to the current directory if it is inside it.
    pub file: String,
    /// The line, from 1; or 0 if it is not known.
    pub line: u32,
    /// The column, from 1; or 0 if it is not known.
    pub column: u32,
}

#[doc(hidden)]
impl From<source::Place> for Place {
    fn from(source::Place { file, line, column }: source::Place) -> Self {
        Self { file, line, column }
    }
}

impl Stage<'_> {
    /// The handle of a node that is a function.
    pub fn function(&self, node: usize) -> Function<'_> {
        Function { stage: self, node, reach: &self.reach[node] }
    }
}

/// What a handle stands for in the IR. It is a trait so that the library's users, who cannot name it, do not see it.
pub trait Raw<'f> {
    /// Its id.
    type Id;

    /// Its module, its function, and its id there.
    fn raw(self) -> (&'f Module, GlobalId, Self::Id);
}

impl<'f> Raw<'f> for Instruction<'f> {
    type Id = InstId;

    fn raw(self) -> (&'f Module, GlobalId, InstId) {
        (self.function.module(), self.function.id(), self.id)
    }
}

impl<'f> Raw<'f> for Value<'f> {
    type Id = attrium_ir::Value;

    fn raw(self) -> (&'f Module, GlobalId, Self::Id) {
        (self.function.module(), self.function.id(), self.value)
    }
}
