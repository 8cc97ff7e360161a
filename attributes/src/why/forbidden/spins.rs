//! Loops that wait for another thread, as a spin lock does.
//!
//! A loop spins if every way out of it depends on a *poll*, which is a read of memory that another thread writes, and on
//! nothing that the loop itself moves on. That leaves out lock-free code: a retried compare-and-swap fails only because
//! another thread has made progress, and a loop that drains a queue moves its index.

use attrium_ir::attributes::ModRef;
use attrium_ir::{AtomicOrdering, BlockId, EntityRef, Flags, InstId, Op, RmwOp, Value};
use attrium_program::Intrinsic;
use rustc_hash::FxHashSet;

use crate::control::willreturn::natural_loops;
use crate::framework::{Scope, Stage};

/// What some code does with memory that outlives it.
#[derive(Clone, Copy, Default)]
struct Deeds {
    polls: bool,
    /// It changes what other threads poll.
    advances: bool,
    writes: bool,
}

impl Deeds {
    const POLL: Self = Self { polls: true, advances: false, writes: false };
    const ADVANCE: Self = Self { polls: true, advances: true, writes: true };

    fn and(self, other: Self) -> Self {
        Self {
            polls: self.polls || other.polls,
            advances: self.advances || other.advances,
            writes: self.writes || other.writes,
        }
    }
}

/// Knows the deeds of each node.
pub(super) struct Spins(Vec<Deeds>);

fn is_slot(scope: Scope<'_>, pointer: Value) -> bool {
    scope
        .view
        .base(pointer)
        .0
        .as_inst()
        .is_some_and(|inst| matches!(scope.view.body[inst].op, Op::Alloca { .. }))
}

/// The stack slots that some of these instructions set to a constant.
fn reset_slots(scope: Scope<'_>, insts: &[InstId]) -> FxHashSet<Value> {
    let body = &scope.view.body;
    let stores =
        insts.iter().filter(|&&inst| matches!(body[inst].op, Op::Store(_))).map(|&inst| body.operands(inst));
    stores.filter(|store| store[0].is_constant() && is_slot(scope, store[1])).map(|store| store[1]).collect()
}

fn deeds(scope: Scope<'_>, inst: InstId, reset: &FxHashSet<Value>, of_nodes: &[Deeds]) -> Deeds {
    let (module, body) = (scope.stage.program.module, &scope.view.body);
    let operands = body.operands(inst);
    let writes = |writes| Deeds { writes, ..Deeds::default() };
    // Other volatile memory is most likely a device.
    let is_flag = |pointer| {
        body[inst].flags.contains(Flags::VOLATILE) && scope.view.base(pointer).0.as_global().is_some()
    };
    match (body[inst].op, scope.call_at(inst)) {
        (Op::Load(access), _) if access.ordering != AtomicOrdering::NotAtomic || is_flag(operands[0]) => {
            Deeds::POLL
        }
        (Op::Store(access), _) if access.ordering != AtomicOrdering::NotAtomic => Deeds::ADVANCE,
        (Op::Store(_), _) => writes(!is_slot(scope, operands[1])),
        // To exchange for zero takes what is there, and anything else may be a test-and-set.
        (Op::AtomicRmw(RmwOp::Xchg | RmwOp::Or, _), _) if operands[1] != module.pools.zero(body[inst].ty) => {
            Deeds::POLL
        }
        (Op::CmpXchg(..), _) if operands[1].is_constant() => Deeds::POLL,
        (Op::AtomicRmw(..) | Op::CmpXchg(..), _) => Deeds::ADVANCE,
        (_, Some(call)) => match call.summary.map(|node| of_nodes[node]) {
            // Unoptimised C++ hands the expected value to a helper, by reference.
            Some(theirs) if theirs.advances && operands.iter().any(|operand| reset.contains(operand)) => {
                Deeds::POLL
            }
            Some(theirs) => theirs,
            None if matches!(call.site.intrinsic, Some(Intrinsic::MemCopy | Intrinsic::MemSet)) => {
                writes(!is_slot(scope, operands[1]))
            }
            None => writes(
                call.site.intrinsic.is_none() && call.site.contract.memory.anywhere().contains(ModRef::WRITE),
            ),
        },
        _ => Deeds::default(),
    }
}

impl Spins {
    /// Callees come first. A recursion is not followed round, since no lock is made of one.
    pub fn find(stage: &Stage<'_>) -> Self {
        let mut all = vec![Deeds::default(); stage.graph.len()];
        for node in stage.graph.order.successors_first() {
            let own: Vec<Deeds> = match stage.scope(node) {
                Some(scope) => {
                    let insts: Vec<InstId> =
                        scope.view.body.insts().filter(|&inst| scope.reach.is_live(inst)).collect();
                    let reset = reset_slots(scope, &insts);
                    insts.iter().map(|&inst| deeds(scope, inst, &reset, &all)).collect()
                }
                None => stage
                    .graph
                    .successors(node, |_| true)
                    .iter()
                    .map(|&member| all[member as usize])
                    .collect(),
            };
            all[node] = own.into_iter().fold(Deeds::default(), Deeds::and);
        }
        Self(all)
    }

    /// A poll of each loop of the body that spins.
    pub fn polls_in(&self, scope: Scope<'_>) -> Vec<InstId> {
        if !self.0[scope.node].polls {
            return Vec::new();
        }
        let loops = natural_loops(scope).filter_map(|(_, found)| found);
        loops.filter_map(|found| self.awaited(scope, found.header, &found.blocks)).collect()
    }

    fn awaited(
        &self,
        scope: Scope<'_>,
        header: BlockId,
        blocks: &fixedbitset::FixedBitSet,
    ) -> Option<InstId> {
        let (view, body) = (scope.view, &scope.view.body);
        let members = || blocks.ones().map(BlockId::new);
        let insts: Vec<InstId> = members().flat_map(|block| scope.reach.insts_of(view, block)).collect();
        let reset = reset_slots(scope, &insts);
        let of = |inst| deeds(scope, inst, &reset, &self.0);
        let all = insts.iter().map(|&inst| of(inst)).fold(Deeds::default(), Deeds::and);
        if !all.polls || all.advances {
            return None;
        }
        // The poll that a condition depends on, unless it also depends on what the loop changes.
        let poll_behind = |condition: Value| {
            let (mut pending, mut seen, mut poll) = (vec![condition], FxHashSet::default(), None);
            while let Some(value) = pending.pop() {
                let is_new = |inst: &InstId| blocks.contains(view.block(*inst).index()) && seen.insert(*inst);
                let Some(inst) = value.as_inst().filter(is_new) else { continue };
                let (own, op) = (of(inst), body[inst].op);
                let reads = matches!(op, Op::Load(_)) || op.call_id().is_some();
                if own.writes
                    || (op == Op::Phi && view.block(inst) == header)
                    || (reads && !own.polls && all.writes)
                {
                    return None;
                }
                poll = poll.or(own.polls.then_some(inst));
                pending.extend(body.operands(inst));
            }
            poll
        };
        let leaves =
            |&block: &BlockId| scope.reach.successors(view, block).any(|next| !blocks.contains(next.index()));
        let exits = members().filter(leaves).map(|block| body.terminator(block));
        let branches = exits.filter(|&exit| matches!(body[exit].op, Op::CondBr | Op::Switch));
        let polls: Option<Vec<InstId>> = branches.map(|exit| poll_behind(body.operands(exit)[0])).collect();
        polls?.first().copied()
    }
}
