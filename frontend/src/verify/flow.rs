//! Control flow: definitions dominate their uses, and phis agree with the edges.

use std::sync::OnceLock;

use attrium_ir::cfg::{Cfg, Dominators};
use attrium_ir::{BlockId, Body, EntityRef, InstId, Op, TypeId, Value};

use super::{Check, Definition, Worker, fault};

/// The edges and dominators of a body.
pub(super) struct Flow {
    pub cfg: Cfg,
    dominators: Dominators,
    /// The block of each instruction.
    blocks: Vec<BlockId>,
    /// For each block, the predecessor from which every path first enters it, if there is one.
    only_way_in: OnceLock<Vec<Option<BlockId>>>,
}

impl Flow {
    pub fn new(body: &Body) -> Self {
        let cfg = Cfg::new(body);
        let mut blocks = Vec::with_capacity(body.inst_count());
        body.blocks().for_each(|block| blocks.resize(body.terminator(block).index() + 1, block));
        Self { dominators: Dominators::new(&cfg), cfg, blocks, only_way_in: <_>::default() }
    }

    pub fn block_of(&self, inst: InstId) -> BlockId {
        self.blocks[inst.index()]
    }

    /// Whether every path into `to` first comes by the one edge from `from`.
    fn is_only_way_in(&self, from: BlockId, to: BlockId) -> bool {
        let ways = self.only_way_in.get_or_init(|| {
            let only_way = |block| {
                let predecessors = self.cfg.predecessors(block).iter().copied();
                let mut entering = predecessors.filter(|&from| !self.dominators.dominates(block, from));
                entering.next().filter(|_| entering.next().is_none())
            };
            (0..self.blocks.last().map_or(0, |last| last.index() + 1))
                .map(BlockId::new)
                .map(only_way)
                .collect()
        });
        ways[to.index()] == Some(from)
    }
}

impl Definition<'_> {
    /// Whether `def` has its value when control reaches `user` in `block`, or with `None` leaves `block`.
    fn is_available(&self, def: InstId, block: BlockId, user: Option<InstId>) -> bool {
        let flow = &self.flow;
        let home = flow.blocks[def.index()];
        let available = match (self.body[def].op, flow.cfg.successors(home)) {
            (Op::Invoke(_), &[normal, ..]) => {
                flow.dominators.dominates(normal, block) && flow.is_only_way_in(home, normal)
            }
            _ if home == block => user.is_none_or(|user| def < user),
            _ => flow.dominators.dominates(home, block),
        };
        available || flow.cfg.position(block).is_none()
    }

    #[inline]
    pub(super) fn dominance(&self, def: InstId, block: BlockId, user: InstId) -> Check {
        if def < user && def >= self.body.first_inst(block) || self.is_available(def, block, Some(user)) {
            return Ok(());
        }
        ensure!(def != user, "{} uses its own value, which only a phi may", self.local(def));
        Err(fault(format_args!("the definition of {} does not dominate this use", self.local(def))))
    }

    pub(super) fn phi(&self, worker: &mut Worker, block: BlockId, phi: InstId) -> Check {
        let (body, ty) = (self.body, self.body[phi].ty);
        ensure!(
            phi == body.first_inst(block) || body[InstId::new(phi.index() - 1)].op == Op::Phi,
            "the phis of a block must come before its other instructions"
        );
        self.expect_value("result", ty)?;
        ensure!(ty != TypeId::TOKEN, "a phi cannot choose between tokens");
        self.fast_math(phi)?;
        worker.scratch.clear();
        for (value, from) in body.incoming(phi) {
            if self.type_of(value) != ty {
                self.expect(format_args!("the value from {}", self.local(from)), ty, self.type_of(value))?;
            }
            if value.is_constant() {
                self.constant(worker, value)?;
            }
            worker.scratch.push((from.into(), value));
        }
        ensure!(worker.scratch.len() * 2 == body.operands(phi).len(), "each value must come from a block");

        // Stable, since the order of constants must not show in a message.
        worker.scratch.sort_by_key(|entry| entry.0);
        let (entries, edges) = (&worker.scratch, self.flow.cfg.predecessors(block));
        for at in 0..entries.len().max(edges.len()) {
            let (entry, edge) =
                (entries.get(at).map(|entry| entry.0), edges.get(at).map(|&edge| Value::from(edge)));
            match (entry, edge) {
                _ if entry == edge => {}
                (Some(extra), _) if edge.is_none_or(|edge| extra < edge) => {
                    let is_edge = edges.iter().any(|&edge| Value::from(edge) == extra);
                    ensure!(is_edge, "{} is no predecessor of {}", self.local(extra), self.local(block));
                    ensure!(
                        false,
                        "it has more entries for {} than there are edges from it",
                        self.local(extra)
                    );
                }
                _ => ensure!(false, "it has no entry for an edge from {}", self.local(edges[at])),
            }
        }
        for pair in entries.windows(2) {
            let ((from, value), next) = (pair[0], pair[1]);
            ensure!(from != next.0 || value == next.1, "it has different values for {}", self.local(from));
        }
        for (value, from) in body.incoming(phi) {
            let Some(def) = value.as_inst() else { continue };
            let comes_with_edge =
                def == body.terminator(from) && self.flow.cfg.successors(from).first() == Some(&block);
            ensure!(
                comes_with_edge || self.is_available(def, from, None),
                "the definition of {} does not dominate the edge from {}",
                self.local(def),
                self.local(from)
            );
        }
        Ok(())
    }

    /// Checks the operands of a terminator that must be labels.
    pub(super) fn labels<'v>(&self, labels: impl IntoIterator<Item = &'v Value>) -> Check {
        for label in labels {
            ensure!(label.as_block().is_some(), "a destination must be a block");
            ensure!(label.as_block() != Some(BlockId::ENTRY), "the entry block cannot be a destination");
        }
        Ok(())
    }
}
