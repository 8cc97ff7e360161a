//! Narrows the uses of arguments by facts that are found after them, and hands each gain on to the callers.
//!
//! Each step rests on finished facts, so it is sound by itself. None goes round a cycle of calls.

use attrium_engine::{Lattice, meter};
use attrium_ir::Value;
use attrium_ir::attributes::{CaptureParts, Captures, ModRef};
use attrium_program::Tables;
use attrium_program::contract::{Promise, Uses};
use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use super::holders;
use super::uses::{MAX_ARGUMENTS, through_copies, walk};
use crate::framework::{LiveCall, Scope, Stage};

/// A node, the position of one of its arguments, and the uses that are left of it.
type Gain = (usize, usize, Uses);

/// What a node gains by `rule`, which is given the position of each pointer argument and its uses so far.
fn gains(stage: &Stage<'_>, node: usize, rule: impl Fn(Scope<'_>, usize, Uses) -> Uses) -> Vec<Gain> {
    let Some(scope) = stage.exact_scope(node) else { return Vec::new() };
    let is_open = |&(position, &known): &(usize, &Uses)| {
        known != Uses::bottom()
            && stage.program.module.pools.is_pointer(scope.view.body.arg_types()[position])
            && !scope.function.contract.parameter(position).copied
    };
    let gain = |(position, &known): (usize, &Uses)| {
        let uses = known.meet(rule(scope, position, known));
        (uses != known).then_some((node, position, uses))
    };
    stage.uses[node].iter().enumerate().take(MAX_ARGUMENTS).filter(is_open).filter_map(gain).collect()
}

/// The uses of an argument, by the latest facts about the callees.
fn walked(scope: Scope<'_>, position: usize, known: Uses) -> Uses {
    let mut all = Uses::bottom();
    let callee_uses = |call: LiveCall<'_>, position| scope.call_uses(call, position);
    walk(scope, Value::arg(position as u32), callee_uses, |_, _, uses| {
        all.join(&uses.meet(known));
        all != known
    });
    all
}

/// Applies `rule` to all functions, and then walks the callers of those that gain, from the leaves up.
fn refine(stage: &mut Stage<'_>, rule: impl Fn(Scope<'_>, usize, Uses) -> Uses + Sync) {
    let found = stage.map(Tables::SITES, |node| gains(stage, node, &rule)).concat();
    let mut helps_callers = FixedBitSet::with_capacity(stage.graph.len());
    apply(&mut stage.uses, found, &mut helps_callers);
    if helps_callers.is_clear() {
        return;
    }
    // All nodes of a level see the same facts, so their order does not matter.
    let nodes: Vec<usize> = stage.graph.order.successors_first().collect();
    for level in nodes.chunk_by(|&a, &b| stage.graph.order.level(a) == stage.graph.order.level(b)) {
        let is_helped = |node| stage.graph.targets(node).any(|callee| helps_callers.contains(callee));
        let gain = |&node: &usize| if is_helped(node) { gains(stage, node, walked) } else { Vec::new() };
        let found = level.par_iter().with_min_len(64).flat_map_iter(meter::each(gain)).collect();
        apply(&mut stage.uses, found, &mut helps_callers);
    }
}

fn apply(all: &mut [Vec<Uses>], found: Vec<Gain>, helps_callers: &mut FixedBitSet) {
    for (node, position, uses) in found {
        let before = std::mem::replace(&mut all[node][position], uses);
        if (before.captures, before.access) != (uses.captures, uses.access) {
            helps_callers.insert(node);
        }
    }
}

/// Narrows each argument that is let out to what can be done through its copies.
pub(super) fn by_copies(stage: &mut Stage<'_>) {
    refine(stage, |scope, position, known| match () {
        () if !known.leaks() => known,
        () if scope.view.has_frame
            && let Some(uses) = holders::uses(scope, Value::arg(position as u32)) =>
        {
            uses
        }
        () if through_copies(scope) != ModRef::all() => walked(scope, position, known),
        () => known,
    });
}

/// Narrows each argument by its `value`. A pointer that is never null gives nothing away by a test for null, and one
/// whose object outlives the call is not freed.
pub(crate) fn by_values(stage: &mut Stage<'_>, value: impl Fn(Scope<'_>, usize) -> Promise + Sync) {
    refine(stage, |scope, position, mut uses| {
        let tests_null = uses.captures.other == CaptureParts::ADDRESS_IS_NULL;
        let promise = if tests_null || uses.frees { value(scope, position) } else { Promise::default() };
        uses.frees &= promise.bytes == 0;
        if tests_null && promise.nonnull {
            let ret = Some(uses.captures.ret).filter(|&parts| parts != CaptureParts::ADDRESS_IS_NULL);
            uses.captures = Captures { ret: ret.unwrap_or(CaptureParts::empty()), ..Captures::NONE };
        }
        uses
    });
}
