//! `norecurse`: the function is never on a cycle of active calls.
//!
//! Such a cycle is a cycle of live calls in the call graph, once one more node stands for all unknown code:
//! any call that is not `nocallback` may reach it, and it may call whatever has unknown callers. What is
//! already promised to be on no cycle is left out. Nothing is assumed, so nothing justifies itself.

use attrium_engine::Order;
use attrium_engine::meter;
use rayon::prelude::*;

use crate::contract::Traits;
use crate::graph::Node;
use crate::stage::{LiveCall, Stage};

/// Whether a call may run unknown code that calls into the module.
pub(crate) fn may_call_back(call: LiveCall<'_>) -> bool {
    // `nocallback` says nothing of a callee that turns out to be in this module.
    let is_external = call.site.callee.is_some() || call.site.is_contained_asm;
    call.summary.is_none() && !(is_external && call.site.contract.has(Traits::NO_CALLBACK))
}

fn successors(stage: &Stage<'_>, node: usize, unknown: u32) -> Vec<u32> {
    let Some(scope) = stage.scope(node) else {
        return match stage.graph.node(node) {
            Node::Group(group) => group.members.clone(),
            Node::Function(function) if function.contract.has(Traits::NO_CALLBACK) => Vec::new(),
            Node::Function(_) => vec![unknown],
        };
    };
    let mut next: Vec<u32> = (!scope.function.exact).then_some(unknown).into_iter().collect();
    for call in scope.calls().filter(|call| !call.site.contract.has(Traits::NO_RECURSE)) {
        next.extend(stage.graph.target(node, call.id).map(|target| target as u32));
        next.extend(may_call_back(call).then_some(unknown));
    }
    next.sort_unstable();
    next.dedup();
    next
}

pub(crate) fn deduce(stage: &mut Stage<'_>) {
    let count = stage.graph.len();
    let unknown = count as u32;
    let edges_of = |node: usize| {
        let promised = stage.traits[node].contains(Traits::NO_RECURSE);
        let next = if promised { Vec::new() } else { successors(stage, node, unknown) };
        let entered = stage.scope(node).filter(|scope| scope.function.unknown_callers).map(|_| node);
        let called_back = stage.graph.callbacks(node).map(|callback| callback.node);
        let from_unknown = entered.into_iter().chain(called_back).map(move |to| (unknown, to as u32));
        next.into_iter().map(move |to| (node as u32, to)).chain(from_unknown)
    };
    let edges: Vec<(u32, u32)> = (0..count).into_par_iter().flat_map_iter(meter::each(edges_of)).collect();
    let order = Order::new(count + 1, edges);
    let holds: Vec<bool> =
        (0..count).map(|node| stage.exact_scope(node).is_some() && !order.is_cyclic(node)).collect();
    stage.grant(Traits::NO_RECURSE, holds);
}
