//! Loops that wait for another thread, as a spin lock does.
//!
//! A loop spins if it can go round without *advancing* what other threads see, and only a *poll* can take it off that
//! round. A poll is a read of memory that another thread writes. That leaves out lock-free code: a retried
//! compare-and-swap fails only because another thread has made progress, and a loop that drains a queue moves its index.

use attrium_ir::{BinaryOp, BlockId, CastOp, EntityRef, InstId, IntPredicate, Op, Value};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::polling::{Polling, Pollings, Region, flood};
use crate::control::willreturn::natural_loops;
use crate::framework::{LiveCall, Scope};

/// A poll of each loop of the body that spins, and each call by which it polls again with nothing changed.
pub(super) fn polls_in(scope: Scope<'_>, of_nodes: &Pollings) -> Vec<InstId> {
    let is_recursive = |call: &LiveCall<'_>| {
        call.summary.is_some_and(|callee| scope.stage.graph.order.share_component(scope.node, callee))
    };
    if scope.function.outline.is_some() {
        let spins = |call: &LiveCall<'_>| {
            let marks = scope.marks_at(*call);
            marks.has("spins")
                || of_nodes.poll_outside[scope.node] && (marks.has("may-spin") || is_recursive(call))
        };
        return scope.calls().filter(spins).map(|call| call.site.inst).collect();
    } else if !of_nodes.nodes[scope.node].polls {
        return Vec::new();
    }
    let repeats = |call: &LiveCall<'_>| {
        is_recursive(call) && scope.view.call(call.site).args.iter().all(|arg| arg.as_inst().is_none())
    };
    let polls = natural_loops(scope).filter_map(|(header, found)| match found {
        Some(found) => awaited(&Region::new(scope, &found.blocks, of_nodes), header),
        // A cycle with several ways in is not examined, so it may spin.
        None => Some(scope.view.body.terminator(header)),
    });
    polls.chain(scope.calls().filter(repeats).map(|call| call.site.inst)).collect()
}

/// Whether a value is not zero, if that follows from what a helper returns when it has not advanced.
fn when_idle(region: &Region<'_>, mut value: Value) -> Option<bool> {
    let (body, pools, mut is_negated) =
        (&region.scope.view.body, &region.scope.stage.program.module.pools, false);
    loop {
        let inst = value.as_inst().filter(|&inst| region.contains(inst))?;
        let operands = body.operands(inst);
        let right = operands.get(1).and_then(|&right| pools.as_signed(right));
        match (body[inst].op, right) {
            (Op::Cast(CastOp::ZExt | CastOp::Trunc), _) | (Op::ICmp(IntPredicate::Ne), Some(0)) => {}
            (Op::ICmp(IntPredicate::Eq), Some(0)) => is_negated = !is_negated,
            (Op::Binary(BinaryOp::Xor), Some(-1)) if pools.int_bits(body[inst].ty) == Some(1) => {
                is_negated = !is_negated
            }
            _ => return region.of(inst).idle_result.map(|result| result != is_negated),
        }
        value = operands[0];
    }
}

/// The instructions of the loop that some values are computed from.
fn sources(region: &Region<'_>, values: &[Value]) -> Vec<InstId> {
    let (mut pending, mut seen, mut found) = (values.to_vec(), FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if let Some(inst) = value.as_inst().filter(|&inst| region.contains(inst) && seen.insert(inst)) {
            found.push(inst);
            pending.extend(region.scope.view.body.operands(inst));
        }
    }
    found
}

fn awaited(region: &Region<'_>, header: BlockId) -> Option<InstId> {
    let (scope, view, body) = (region.scope, region.scope.view, &region.scope.view.body);
    // A helper that may return without advancing is a try-lock or a `pop`. Only its result can show that the loop ends then.
    let of = |inst| match region.of(inst) {
        own if own.advances && own.idles => Polling::POLL,
        own => own,
    };
    let is_idle = |block: BlockId| {
        region.blocks.contains(block.index())
            && scope.reach.insts_of(view, block).all(|inst| !of(inst).advances)
    };
    let idle: FixedBitSet = region.blocks.ones().filter(|&block| is_idle(BlockId::new(block))).collect();
    let goes = |from: BlockId, to: BlockId| {
        let end = body.terminator(from);
        let known = (body[end].op == Op::CondBr).then(|| when_idle(region, body.operands(end)[0])).flatten();
        idle.contains(from.index())
            && idle.contains(to.index())
            && scope.reach.is_taken(view, from, to)
            && known.is_none_or(|truth| body.successors(from).nth(usize::from(!truth)) == Some(to))
    };
    let mut round =
        flood(header, |from| view.cfg.successors(from).iter().copied().filter(move |&to| goes(from, to)));
    round.intersect_with(&flood(header, |to| {
        view.cfg.predecessors(to).iter().copied().filter(move |&from| goes(from, to))
    }));
    let members = || round.ones().map(BlockId::new);
    members().find(|&latch| view.cfg.successors(latch).contains(&header) && goes(latch, header))?;
    let insts = || members().flat_map(|block| scope.reach.insts_of(view, block));
    let (poll, writes) = (insts().find(|&inst| of(inst).polls)?, insts().any(|inst| of(inst).writes));

    let reads = |inst: InstId| matches!(body[inst].op, Op::Load(_)) || body[inst].op.call_id().is_some();
    let tests = |block: BlockId, is_wanted: &dyn Fn(InstId) -> bool| {
        let end = body.terminator(block);
        matches!(body[end].op, Op::CondBr | Op::Switch)
            && sources(region, &body.operands(end)[..1]).into_iter().any(is_wanted)
    };
    let leaves =
        |&block: &BlockId| scope.reach.successors(view, block).any(|next| !round.contains(next.index()));
    // If a poll decides a way out, another way out has to be one that the round is sure to move toward: a counter.
    let polls = |inst: InstId| of(inst).polls;
    // Unoptimised code joins the operands of `&&` in a phi.
    let joins_poll = |inst: InstId| {
        body[inst].op == Op::Phi
            && view.block(inst) != header
            && body.incoming(inst).any(|way| tests(way.1, &polls))
    };
    let awaits = members().filter(leaves).any(|block| tests(block, &|inst| polls(inst) || joins_poll(inst)));
    let is_counter = |load: InstId| {
        let writes_it = |inst: InstId| {
            let stored = || sources(region, &body.operands(inst)[..1]);
            matches!(body[inst].op, Op::Store(_))
                && body.operands(inst)[1] == body.operands(load)[0]
                && stored().contains(&load)
                && !stored().into_iter().any(polls)
        };
        matches!(body[load].op, Op::Load(_)) && insts().any(writes_it)
    };
    let moves = |inst: InstId| match body[inst].op {
        Op::Phi => view.block(inst) == header && sources(region, body.operands(inst)).contains(&inst),
        _ if of(inst).polls => false,
        _ if awaits => is_counter(inst),
        _ => of(inst).writes || reads(inst) && writes,
    };
    let ends_by_itself = members().filter(leaves).any(|block| tests(block, &moves));
    // Unoptimised code may keep the result of a poll in a stack slot, and may test it well before the way out.
    let tests_poll = members().any(|block| tests(block, &|inst| of(inst).polls || reads(inst)));
    (tests_poll && !ends_by_itself && members().any(|block| leaves(&block))).then_some(poll)
}
