//! The live part of one body.

use attrium_ir::{BlockId, EntityRef, InstId, Op, Value};
use fixedbitset::FixedBitSet;

use crate::program::View;

/// The instructions that may begin to execute, and the edges that may be taken.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reach {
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
