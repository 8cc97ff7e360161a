//! Blocks and loops: the control-flow graph of a function, with its dominators.

use attrium_ir::cfg::Dominators;
use attrium_ir::loops::Loops;
use attrium_ir::{BlockId, Body};

use super::{Block, Function, Instruction, Loop};

impl<'f> Function<'f> {
    fn own_body(self) -> &'f Body {
        self.module()[self.id()].body().expect("a block is in a body")
    }

    fn shape(self) -> &'f (Loops, Dominators) {
        self.lazy().shape.get_or_init(|| {
            let loops = Loops::new(self.own_body());
            let dominators = Dominators::new(loops.cfg());
            (loops, dominators)
        })
    }

    fn blocks_of(self, ids: &'f [BlockId]) -> impl Iterator<Item = Block<'f>> {
        ids.iter().map(move |&id| Block { function: self, id })
    }

    /// Its blocks, in the order of the IR. The first is the entry, and a declaration has none.
    pub fn blocks(self) -> impl Iterator<Item = Block<'f>> {
        let ids = self.module()[self.id()].body().into_iter().flat_map(Body::blocks);
        ids.map(move |id| Block { function: self, id })
    }

    /// Its loops, inner ones too.
    pub fn loops(self) -> impl Iterator<Item = Loop<'f>> {
        let count = self.module()[self.id()].body().map_or(0, |_| self.shape().0.all().len());
        (0..count).map(move |index| Loop { function: self, index })
    }
}

impl<'f> Instruction<'f> {
    /// The block that it is in.
    pub fn block(self) -> Block<'f> {
        Block { function: self.function, id: self.function.own_body().block_of(self.id) }
    }

    /// Whether every path from the entry to `other`, in the same function, passes this first.
    pub fn dominates(self, other: Self) -> bool {
        let (above, below) = (self.block(), other.block());
        if above == below { self.id < other.id } else { above.dominates(below) }
    }
}

impl<'f> Block<'f> {
    /// The function that it is in.
    pub fn function(self) -> Function<'f> {
        self.function
    }

    /// Its id in its function's [`Body`].
    pub fn id(self) -> BlockId {
        self.id
    }

    /// Its instructions, of which the last is the terminator.
    pub fn instructions(self) -> impl DoubleEndedIterator<Item = Instruction<'f>> {
        self.function.own_body().block_insts(self.id).map(move |id| self.function.own_instruction(id))
    }

    /// False if it is never entered, even when its function is called.
    pub fn is_live(self) -> bool {
        self.instructions().next().is_some_and(Instruction::is_live)
    }

    /// The blocks that its terminator names.
    pub fn successors(self) -> impl Iterator<Item = Self> {
        self.function.blocks_of(self.function.shape().0.cfg().successors(self.id))
    }

    /// The blocks whose terminators name it.
    pub fn predecessors(self) -> impl Iterator<Item = Self> {
        self.function.blocks_of(self.function.shape().0.cfg().predecessors(self.id))
    }

    /// Its immediate dominator. The entry has none, and nor has a block that no path leads to.
    pub fn dominator(self) -> Option<Self> {
        self.function.shape().1.parent(self.id).map(|id| Self { id, ..self })
    }

    /// Whether every path from the entry to `other`, in the same function, passes this. A block dominates itself.
    pub fn dominates(self, other: Self) -> bool {
        self.function == other.function && self.function.shape().1.dominates(self.id, other.id)
    }

    /// The innermost loop that it is in.
    pub fn innermost_loop(self) -> Option<Loop<'f>> {
        self.function.shape().0.innermost(self.id).map(|index| Loop { function: self.function, index })
    }
}

impl<'f> Loop<'f> {
    /// The block through which it is entered.
    pub fn header(self) -> Block<'f> {
        Block { function: self.function, id: self.function.shape().0.all()[self.index].header }
    }

    /// The loop around it.
    pub fn parent(self) -> Option<Self> {
        self.function.shape().0.all()[self.index].parent.map(|index| Self { index, ..self })
    }

    /// Its blocks, those of inner loops too. The first is the header.
    pub fn blocks(self) -> impl Iterator<Item = Block<'f>> {
        self.function.blocks_of(self.function.shape().0.blocks(self.index))
    }
}
