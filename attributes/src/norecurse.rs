//! `norecurse`: the function is never on a cycle of active calls.
//!
//! Such a cycle is a cycle of live calls in the call graph, once one more node stands for all unknown code:
//! any call that is not `nocallback` may reach it, and it may call whatever has unknown callers. What is
//! already promised to be on no cycle is left out. Nothing is assumed, so nothing justifies itself.

use std::mem::replace;

use attrium_engine::{Order, meter};
use attrium_ir::AttrKind;
use rayon::prelude::*;

use crate::contract::Traits;
use crate::graph::Node;
use crate::models::{Flow, Library};
use crate::program::{Function, function_attributes};
use crate::stage::{LiveCall, Stage};

/// Whether a call may run unknown code that calls into the module.
pub(crate) fn may_call_back(call: LiveCall<'_>) -> bool {
    // `nocallback` says nothing of a callee that turns out to be in this module.
    let is_external = call.site.callee.is_some() || call.site.is_contained_asm;
    call.summary.is_none() && !(is_external && call.site.contract.has(Traits::NO_CALLBACK))
}

/// What is taken to lead into unknown code, and out of it.
struct Outside<'a> {
    is_entered_by: &'a (dyn Fn(LiveCall<'_>) -> bool + Sync),
    calls: &'a (dyn Fn(&Function<'_>) -> bool + Sync),
}

fn successors(stage: &Stage<'_>, node: usize, unknown: u32, outside: &Outside<'_>) -> Vec<u32> {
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
        next.extend((outside.is_entered_by)(call).then_some(unknown));
    }
    next.sort_unstable();
    next.dedup();
    next
}

/// The components of the live call graph, with one last node for unknown code.
fn components(stage: &Stage<'_>, outside: &Outside<'_>) -> Order {
    let count = stage.graph.len();
    let unknown = count as u32;
    let edges_of = |node: usize| {
        let promised = stage.traits[node].contains(Traits::NO_RECURSE);
        let next = if promised { Vec::new() } else { successors(stage, node, unknown, outside) };
        let entered = stage.scope(node).filter(|scope| (outside.calls)(scope.function)).map(|_| node);
        let called_back = stage.graph.callbacks(node).map(|callback| callback.node);
        let from_unknown = entered.into_iter().chain(called_back).map(move |to| (unknown, to as u32));
        next.into_iter().map(move |to| (node as u32, to)).chain(from_unknown)
    };
    let edges: Vec<(u32, u32)> = (0..count).into_par_iter().flat_map_iter(meter::each(edges_of)).collect();
    Order::new(count + 1, edges)
}

pub(crate) fn deduce(stage: &mut Stage<'_>) {
    let order = components(
        stage,
        &Outside { is_entered_by: &may_call_back, calls: &|function| function.unknown_callers },
    );
    let holds: Vec<bool> = (0..stage.graph.len())
        .map(|node| stage.exact_scope(node).is_some() && !order.is_cyclic(node))
        .collect();
    stage.grant(Traits::NO_RECURSE, holds);
}

/// For each node: whether a deep recursion may hold its frame many times, or the frame that it is inlined into.
///
/// This asks less than `norecurse` does. A stream may call a handler, and a handler may call `main`, but no program
/// recurses deeply that way.
pub(crate) fn repeating_frames(stage: &Stage<'_>, library: &Library) -> Vec<bool> {
    let module = stage.program.module;
    let only_runs_handlers = |callee| {
        library.activities(callee).is_some()
            && !library.flows(callee).iter().any(|flow| matches!(flow, Flow::Calls { .. }))
    };
    let outside = Outside {
        is_entered_by: &|call| may_call_back(call) && !call.site.callee.is_some_and(only_runs_handlers),
        calls: &|function| function.unknown_callers && module.name(function.id) != b"main",
    };
    let order = components(stage, &outside);
    let mut repeats: Vec<bool> = (0..stage.graph.len()).map(|node| order.is_cyclic(node)).collect();
    let mut pending: Vec<usize> = (0..repeats.len()).filter(|&node| repeats[node]).collect();
    while let Some(caller) = pending.pop() {
        for callee in stage.graph.successors(caller, |_| true).into_iter().map(|callee| callee as usize) {
            let stays_apart =
                |function: &Function<'_>| function_attributes(module, function.id).has(AttrKind::NoInline);
            if !stage.program.functions.get(callee).is_some_and(stays_apart)
                && !replace(&mut repeats[callee], true)
            {
                pending.push(callee);
            }
        }
    }
    repeats
}
