//! Checks: the branches that decide whether a function fails, and arithmetic that might wrap.

use attrium_ir::{BinaryOp, BlockId, EntityRef, Flags, InstId, MdKind, Op};
use attrium_program::reach::Reach;
use attrium_program::{View, Visit};
use rustc_hash::FxHashSet;

use crate::{Activation, Evaluation, Point};

/// An edge from code that may return into code that cannot, such as a panic, a failed assertion or a trap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Check {
    /// The block that branches.
    pub from: BlockId,
    /// The block that fails.
    pub to: BlockId,
}

/// Whether a block can neither return nor loop.
pub fn is_dead_end(visit: &Visit) -> bool {
    !visit.leads_out && !visit.leads_back
}

/// The live blocks with arithmetic that may gain a flag. Code that can only fail is not worth one, and none is given where
/// an operand may be `undef`, as most that come from memory may.
pub fn blocks_lacking_flags(view: &View<'_>, reach: &Reach) -> Vec<BlockId> {
    let (body, mut blocks) = (&view.body, Vec::new());
    let mut is_from_memory = vec![false; body.inst_count()];
    for visit in view.dominator_order().iter().filter(|visit| !is_dead_end(visit)) {
        let mut lacks = false;
        for id in body.block_insts(visit.block).take_while(|&id| reach.is_live(id)) {
            let (inst, mut operands) = (body[id], body.operands(id).iter().filter_map(|it| it.as_inst()));
            is_from_memory[id.index()] = match inst.op {
                Op::Load(_) => !view.has_value_metadata || body.attachment(id, MdKind::NOUNDEF).is_none(),
                Op::Binary(_) | Op::Cast(_) | Op::Gep(_) | Op::Phi => {
                    operands.any(|it| is_from_memory[it.index()])
                }
                _ => false,
            };
            lacks |= !is_from_memory[id.index()]
                && match inst.op {
                    Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul) => {
                        !inst.flags.contains(Flags::NUW | Flags::NSW)
                    }
                    Op::Gep(_) if !inst.flags.contains(Flags::INBOUNDS) => {
                        let root = view.base(body.operands(id)[0]).0;
                        root.as_global().is_some()
                            || root.as_inst().is_some_and(|slot| matches!(body[slot].op, Op::Alloca { .. }))
                    }
                    _ => false,
                };
        }
        blocks.extend(lacks.then_some(visit.block));
    }
    blocks
}

impl Check {
    /// The live checks of a body, sorted.
    pub fn all(view: &View<'_>, reach: &Reach) -> Vec<Self> {
        let mut fails = vec![false; view.body.block_count()];
        view.dominator_order().iter().for_each(|visit| fails[visit.block.index()] = is_dead_end(visit));
        let branches = |&block: &BlockId| {
            !fails[block.index()]
                && matches!(view.body[view.body.terminator(block)].op, Op::CondBr | Op::Switch)
        };
        let edges = reach
            .blocks(view)
            .filter(branches)
            .flat_map(|from| reach.successors(view, from).map(move |to| Self { from, to }));
        let does_something = |block: BlockId| view.body[view.body.first_non_phi(block)].op != Op::Unreachable;
        let mut all: Vec<Self> =
            edges.filter(|edge| fails[edge.to.index()] && does_something(edge.to)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }
}

impl Evaluation {
    /// Splits sorted checks of an activation into those that may fail and those that cannot.
    pub fn partition(&mut self, activation: Activation, checks: &[Check]) -> (Vec<Check>, Vec<Check>) {
        let Self { prover, records, .. } = self;
        let mut open = records[activation.0 as usize].failures.clone();
        // The easy ones go first, so that a hard one cannot use up their steps.
        open.retain(|&(check, before, after)| {
            checks.binary_search(&check).is_ok() && !prover.refutes_at_once(before, after)
        });
        let mut failing = FxHashSet::default();
        for (check, before, after) in open {
            if !failing.contains(&check) && prover.may_take(before, after) {
                failing.insert(check);
            }
        }
        checks.iter().partition(|check| failing.contains(check))
    }

    /// The checks of an activation, each with the point after it has failed.
    pub fn failures(&self, activation: Activation) -> Vec<(Check, Point)> {
        self.records[activation.0 as usize]
            .failures
            .iter()
            .map(|&(check, _, after)| (check, Point(after)))
            .collect()
    }

    /// The flags that the arithmetic of the evaluated function lacks and could have, sorted, as far as some more steps show.
    pub fn missing_flags(&mut self, steps: usize) -> Vec<(InstId, Flags)> {
        self.set_steps(steps);
        let Self { prover, records, .. } = self;
        let mut found: Vec<(InstId, Flags)> = Vec::new();
        for obligations in records[0].obligations.chunk_by(|a, b| (a.inst, a.flags) == (b.inst, b.flags)) {
            let is_met = obligations.iter().all(|it| {
                it.at_most_zero
                    .as_ref()
                    .is_some_and(|forms| forms.iter().all(|form| prover.shows_at_most_zero(it.path, form)))
            });
            match found.last_mut().filter(|last| last.0 == obligations[0].inst) {
                _ if !is_met => {}
                Some(last) => last.1 |= obligations[0].flags,
                None => found.push((obligations[0].inst, obligations[0].flags)),
            }
        }
        found
    }
}
