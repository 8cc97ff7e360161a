//! The natural loops of a body, and an order of its blocks in which each loop is one run.
//!
//! On a GPU, lanes that always run the earliest block of this order meet again as soon as they can.

use std::ops::Range;

use crate::cfg::{Cfg, Dominators};
use crate::{BlockId, Body, EntityRef};

/// One natural loop.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loop {
    /// The block through which it is entered.
    pub header: BlockId,
    /// The index of the loop around it.
    pub parent: Option<usize>,
    /// The positions of its blocks in [`Loops::order`].
    pub span: Range<u32>,
}

/// The loop forest of one body.
#[derive(Clone, Debug)]
pub struct Loops {
    cfg: Cfg,
    order: Vec<BlockId>,
    positions: Vec<Option<u32>>,
    loops: Vec<Loop>,
    innermost: Vec<Option<usize>>,
    is_irreducible: bool,
}

impl Loops {
    /// Finds the loops of `body`.
    pub fn new(body: &Body) -> Self {
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(&cfg);
        Self::along(cfg, &dominators, |_, _| true)
    }

    /// Finds the loops that use only the edges which `is_live` accepts. It must refuse the edges out of every block
    /// that the others do not reach.
    pub fn along(cfg: Cfg, dominators: &Dominators, is_live: impl Fn(BlockId, BlockId) -> bool) -> Self {
        let count = cfg.block_count();
        let mut found = Self {
            cfg,
            order: Vec::new(),
            positions: vec![None; count],
            loops: Vec::new(),
            innermost: vec![None; count],
            is_irreducible: false,
        };
        found.nest(dominators, &is_live);
        found.arrange();
        found
    }

    /// Walks back from the latches of each header, inner loops first, stepping over the loops found so far.
    fn nest(&mut self, dominators: &Dominators, is_live: &dyn Fn(BlockId, BlockId) -> bool) {
        let mut outermost: Vec<usize> = Vec::new();
        let cfg = &self.cfg;
        let reached = |block| {
            cfg.predecessors(block)
                .iter()
                .copied()
                .filter(move |&from| cfg.position(from).is_some() && is_live(from, block))
        };
        for &header in cfg.reverse_postorder().iter().rev() {
            let (mut pending, others): (Vec<_>, Vec<_>) = reached(header)
                .filter(|&from| cfg.is_retreating(from, header))
                .partition(|&from| dominators.dominates(header, from));
            self.is_irreducible |= !others.is_empty();
            if pending.is_empty() {
                continue;
            }
            let this = self.loops.len();
            self.loops.push(Loop { header, parent: None, span: 0..0 });
            outermost.push(this);
            self.innermost[header.index()] = Some(this);
            while let Some(block) = pending.pop() {
                let Some(mut inner) = self.innermost[block.index()] else {
                    self.innermost[block.index()] = Some(this);
                    pending.extend(reached(block));
                    continue;
                };
                while outermost[inner] != inner {
                    outermost[inner] = outermost[outermost[inner]];
                    inner = outermost[inner];
                }
                if inner != this {
                    (outermost[inner], self.loops[inner].parent) = (this, Some(this));
                    pending.extend(reached(self.loops[inner].header));
                }
            }
        }
    }

    /// Reverse postorder, but with a whole loop in the place of its header.
    fn arrange(&mut self) {
        let top = self.loops.len();
        let mut members = vec![Vec::new(); top + 1];
        for &block in self.cfg.reverse_postorder() {
            members[self.innermost(block).unwrap_or(top)].push(block);
            if let Some(headed) = self.headed_by(block) {
                members[self.loops[headed].parent.unwrap_or(top)].push(block);
            }
        }
        let mut stack = vec![(top, members[top].iter())];
        while let Some((within, rest)) = stack.last_mut() {
            let (within, next, position) = (*within, rest.next(), self.order.len() as u32);
            match next.map(|&block| (block, self.headed_by(block))) {
                Some((_, Some(inner))) if inner != within => {
                    self.loops[inner].span.start = position;
                    stack.push((inner, members[inner].iter()));
                }
                Some((block, _)) => {
                    self.positions[block.index()] = Some(position);
                    self.order.push(block);
                }
                None => {
                    if let Some(done) = self.loops.get_mut(within) {
                        done.span.end = position;
                    }
                    stack.pop();
                }
            }
        }
    }

    /// The edges of the body.
    pub fn cfg(&self) -> &Cfg {
        &self.cfg
    }

    /// The reachable blocks. Only an edge that closes a cycle goes backwards.
    pub fn order(&self) -> &[BlockId] {
        &self.order
    }

    /// A block's place in [`Self::order`]; `None` if it is unreachable.
    pub fn position(&self, block: BlockId) -> Option<u32> {
        self.positions[block.index()]
    }

    /// The loops, each before those around it.
    pub fn all(&self) -> &[Loop] {
        &self.loops
    }

    /// The blocks of the loop with this index, those of the loops inside it too.
    pub fn blocks(&self, index: usize) -> &[BlockId] {
        let span = &self.loops[index].span;
        &self.order[span.start as usize..span.end as usize]
    }

    /// The index of the innermost loop that holds `block`.
    pub fn innermost(&self, block: BlockId) -> Option<usize> {
        self.innermost[block.index()]
    }

    /// The indices of the loops that hold `block`, from the innermost.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = usize> {
        std::iter::successors(self.innermost(block), |&inner| self.loops[inner].parent)
    }

    /// The index of the loop whose header is `block`.
    pub fn headed_by(&self, block: BlockId) -> Option<usize> {
        self.innermost(block).filter(|&index| self.loops[index].header == block)
    }

    /// Whether the loop with this index holds `block`.
    pub fn contains(&self, index: usize, block: BlockId) -> bool {
        self.position(block).is_some_and(|position| self.loops[index].span.contains(&position))
    }

    /// The index of the loop that the edge repeats, if it goes back to a header.
    pub fn repeated_by(&self, from: BlockId, to: BlockId) -> Option<usize> {
        self.headed_by(to).filter(|&index| self.contains(index, from))
    }

    /// Whether some cycle has two entries, and so is none of the loops.
    pub fn is_irreducible(&self) -> bool {
        self.is_irreducible
    }
}
