//! The part of a program that may run.

use attrium_ir::{BlockId, CallId, EntityRef, InstId, Op, Value};
use fixedbitset::FixedBitSet;

use crate::program::{Program, Tables, View};

/// The instructions that may begin to execute, and the edges that may be taken.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    pub insts: FixedBitSet,
    /// Numbered by [`Cfg::edge`](attrium_ir::cfg::Cfg::edge).
    pub edges: FixedBitSet,
}

impl Reach {
    pub fn none(view: &View<'_>) -> Self {
        let insts = FixedBitSet::with_capacity(view.body.inst_count());
        Self { insts, edges: FixedBitSet::with_capacity(view.cfg.edge_count()) }
    }

    /// All that the control-flow graph reaches.
    pub fn all(view: &View<'_>) -> Self {
        let mut reach = Self::none(view);
        for &block in view.cfg.reverse_postorder() {
            reach
                .insts
                .insert_range(view.body.first_inst(block).index()..view.body.terminator(block).index() + 1);
            reach.edges.extend(view.cfg.successors(block).iter().map(|&next| view.cfg.edge(block, next)));
        }
        reach
    }

    #[inline]
    pub fn is_live(&self, inst: InstId) -> bool {
        self.insts.contains(inst.index())
    }

    #[inline]
    pub fn is_taken(&self, view: &View<'_>, from: BlockId, to: BlockId) -> bool {
        self.edges.contains(view.cfg.edge(from, to))
    }

    /// The live blocks, in reverse postorder.
    pub fn blocks<'r>(&'r self, view: &'r View<'_>) -> impl DoubleEndedIterator<Item = BlockId> + 'r {
        view.cfg
            .reverse_postorder()
            .iter()
            .copied()
            .filter(|&block| self.is_live(view.body.first_inst(block)))
    }

    /// The live instructions of a block.
    pub fn insts_of<'r>(
        &'r self,
        view: &View<'_>,
        block: BlockId,
    ) -> impl DoubleEndedIterator<Item = InstId> + use<'r> {
        view.body.block_insts(block).filter(|&inst| self.is_live(inst))
    }

    /// The blocks that `block` may pass control to, once for each edge.
    pub fn successors<'r>(
        &'r self,
        view: &'r View<'_>,
        block: BlockId,
    ) -> impl Iterator<Item = BlockId> + 'r {
        view.cfg.successors(block).iter().copied().filter(move |&next| self.is_taken(view, block, next))
    }

    /// The values that a phi may take.
    pub fn incoming<'r>(&'r self, view: &'r View<'_>, phi: InstId) -> impl Iterator<Item = Value> + 'r {
        let is_taken = move |from| self.is_taken(view, from, view.block(phi));
        view.body.incoming(phi).filter(move |entry| is_taken(entry.1)).map(|entry| entry.0)
    }

    /// The live uses of a local value.
    pub fn users<'r>(
        &'r self,
        view: &'r View<'_>,
        value: Value,
    ) -> impl Iterator<Item = (InstId, usize)> + 'r {
        let is_used = |&&(user, index): &&(InstId, u32)| {
            self.is_live(user)
                && (!matches!(view.body[user].op, Op::Phi) || self.edges.contains(view.phi_edge(user, index)))
        };
        view.users(value).iter().filter(is_used).map(|&(user, index)| (user, index as usize))
    }
}

/// The live part of a program, by function.
pub struct Liveness {
    /// The live part of its body.
    pub reach: Vec<Reach>,
    /// Whether it may ever be called. One that is not is analysed as if called with anything, and
    /// contributes nothing to the others.
    pub called: Vec<bool>,
    /// The values that are one constant. Empty unless they are wanted.
    pub constants: Vec<Vec<(Value, Value)>>,
    /// The indirect calls whose callee is one of a few constants, sorted by call.
    pub callees: Vec<Vec<(CallId, Vec<u32>)>>,
}

impl Liveness {
    /// Takes all that the control-flow graphs reach as live.
    pub fn everything(program: &Program<'_>) -> Self {
        let count = program.functions.len();
        let all =
            |number: usize| program.functions[number].view.as_deref().map(Reach::all).unwrap_or_default();
        Self {
            reach: program.map(count, Tables::BLOCKS, all),
            called: vec![true; count],
            constants: Vec::new(),
            callees: vec![Vec::new(); count],
        }
    }

    /// The functions that an indirect call may reach, if the constants tell.
    pub fn callees(&self, function: usize, call: CallId) -> Option<&[u32]> {
        let callees = &self.callees[function];
        callees.binary_search_by_key(&call, |entry| entry.0).ok().map(|index| &*callees[index].1)
    }
}
