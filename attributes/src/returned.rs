//! Returned values: what a function may return, and the calls that could not be seen through.
//!
//! A returned call is resolved whole or not at all. Other functions read only a monotone summary: a set of
//! arguments and constants, below "opaque". The listed values are derived from the final summaries, so a
//! callee that turns opaque late leaves nothing behind. Every returned value comes from finitely many
//! nested returns, so starting from the empty set is sound.

use attrium_engine::lattice::{BoundedSet, Flat};
use attrium_engine::{Lattice, Optimistic, Table, meter};
use attrium_ir::{InstId, Op, TypeId, Value};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::graph::Node;
use crate::stage::{LiveCall, Scope, Stage};

/// The most values that a callee may return for its calls to be resolved.
const MAX_VALUES: usize = 32;

/// What a function may return.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Returned {
    /// Its arguments, instructions and constants that it may return, seen through phis, selects, private
    /// stack slots and resolved calls. The order of the constants means nothing.
    pub values: Vec<Value>,
    /// The calls whose results it may return, and that are not resolved.
    pub unresolved: Vec<InstId>,
}

/// Shows `found` each value that a body may return, until it answers false. `resolve` gives the arguments
/// and constants that a call may yield, if it can.
fn trace<const N: usize>(
    scope: Scope<'_>,
    resolve: impl Fn(LiveCall<'_>) -> BoundedSet<Value, N>,
    mut found: impl FnMut(Value) -> bool,
) {
    let (view, body) = (scope.view, &scope.view.body);
    let mut work: Vec<Value> = scope.returns().flat_map(|ret| body.operands(ret)).copied().collect();
    let mut seen = FxHashSet::default();
    while let Some(value) = work.pop() {
        if !seen.insert(value) {
            continue;
        }
        if let Some(inst) = value.as_inst() {
            if matches!(body[inst].op, Op::Phi) {
                work.extend(scope.reach.incoming(view, inst));
                continue;
            }
            // A select of vectors may mix its operands.
            if let (Op::Select, &[condition, then, otherwise]) = (body[inst].op, body.operands(inst))
                && scope.stage.program.module.type_of(body, condition) == TypeId::I1
            {
                work.extend([then, otherwise]);
                continue;
            }
            if let Some(call) = scope.call_at(inst)
                && let Some(values) = resolve(call).members()
                && values
                    .iter()
                    .filter_map(|v| v.as_arg())
                    .all(|at| !call.site.contract.parameter(at as usize).copied)
            {
                let args = view.call(call.site).args;
                work.extend(values.iter().map(|&value| value.as_arg().map_or(value, |at| args[at as usize])));
                continue;
            }
        }
        if !found(value) {
            return;
        }
    }
}

/// For each node, the arguments and constants that it may return, or top.
fn summarise<const N: usize>(
    stage: &Stage<'_>,
    name: &'static str,
    promised: impl Fn(usize) -> Option<usize> + Sync,
    promised_at: impl Fn(Scope<'_>, LiveCall<'_>) -> Option<usize> + Sync,
) -> Vec<BoundedSet<Value, N>> {
    let argument = |position: usize| BoundedSet::from_iter([Value::arg(position as u32)]);
    let table = Table::<BoundedSet<Value, N>, Optimistic>::new(stage.graph.len());
    stage.solver.solve(name, stage.graph.order.bottom_up(), |node, cx| {
        let mut summary = BoundedSet::bottom();
        match (stage.graph.node(node), promised(node), stage.exact_scope(node)) {
            (Node::Group(group), ..) => stage.graph.members(group).for_each(|(member, matches)| {
                summary.join(&if matches { cx.get(&table, member) } else { BoundedSet::TOP });
            }),
            (_, Some(position), _) => summary = argument(position),
            (_, None, None) => summary = BoundedSet::TOP,
            (_, None, Some(scope)) => {
                let resolve = |call: LiveCall<'_>| match (promised_at(scope, call), call.summary) {
                    (Some(position), _) => argument(position),
                    (None, Some(callee)) => cx.get(&table, callee),
                    (None, None) => BoundedSet::TOP,
                };
                trace(scope, resolve, |value| {
                    let is_own = |position: u32| !scope.function.contract.parameter(position as usize).copied;
                    if value.is_constant() || value.as_arg().is_some_and(is_own) {
                        summary.insert(value);
                    } else {
                        summary = BoundedSet::TOP;
                    }
                    !summary.is_top()
                });
            }
        }
        cx.set(&table, node, summary);
    });
    table.finish()
}

/// Deduces `returned`, which also follows the declarations that are marked so.
pub(crate) fn deduce(stage: &mut Stage<'_>) {
    let unique: Vec<Flat<Value>> =
        summarise(stage, "returned", |node| stage.returned[node], |s, call| s.call_returned(call));
    for (returned, summary) in stage.returned.iter_mut().zip(unique) {
        let only = summary.members().and_then(|members| members.first()?.as_arg());
        *returned = returned.or(only.map(|position| position as usize));
    }
}

/// The returned values of each function.
pub(crate) fn list(stage: &Stage<'_>) -> Vec<Returned> {
    let summaries = summarise::<MAX_VALUES>(stage, "returned values", |_| None, |_, _| None);
    let list = |scope: Scope<'_>| {
        let mut returned = Returned::default();
        let resolve =
            |call: LiveCall<'_>| call.summary.map_or(BoundedSet::TOP, |callee| summaries[callee].clone());
        trace(scope, resolve, |value| {
            match value.as_inst().map(|inst| (scope.call_at(inst), scope.view.original(inst))) {
                Some((Some(_), original)) => returned.unresolved.extend(original),
                Some((None, original)) => returned.values.extend(original.map(Value::from)),
                None => returned.values.push(value),
            }
            true
        });
        returned.values.sort_unstable();
        returned.unresolved.sort_unstable();
        returned
    };
    (0..stage.program.functions.len())
        .into_par_iter()
        .map(meter::each(|node| stage.scope(node).map(list).unwrap_or_default()))
        .collect()
}
