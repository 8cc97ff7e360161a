//! `norecurse`: the function is never on a cycle of active calls.
//!
//! Such a cycle is a cycle of live calls in the call graph, once one more node stands for all unknown code:
//! any call that is not `nocallback` may reach it, and it may call whatever has unknown callers. What is
//! already promised to be on no cycle is left out. Nothing is assumed, so nothing justifies itself.

use std::mem::replace;

use attrium_engine::{Order, meter};
use attrium_ir::AttrKind;
use attrium_program::contract::Traits;
use attrium_program::function_attributes;
use attrium_program::graph::Node;
use attrium_program::models::Flow;
use rayon::prelude::*;

use crate::framework::{Flag, Function, LiveCall, Reason, Registered, Scope, Stage, Trace};
use crate::options::Deduction;

pub(super) const NO_RECURSE: Registered = Registered {
    flag: Some(Flag {
        rule: "is on no cycle of live calls, even through unknown code",
        breach: "it does recurse",
        is_by_calls: false,
        replay,
    }),
    ..Registered::new(Deduction::NoRecurse, deduce)
};

/// Whether a call may run unknown code that calls into the module.
fn may_call_back(call: LiveCall<'_>) -> bool {
    // `nocallback` says nothing of a callee that turns out to be in this module.
    let is_external = call.site.callee.is_some() || call.site.is_contained_asm;
    call.summary.is_none() && !(is_external && call.site.contract.has(Traits::NO_CALLBACK))
}

/// What is taken to lead into unknown code, and out of it.
struct Outside<'a> {
    is_entered_by: &'a (dyn Fn(LiveCall<'_>) -> bool + Sync),
    calls: &'a (dyn Fn(&attrium_program::Function<'_>) -> bool + Sync),
}

/// Shows `found` each way in which a node may lead back to itself: the call, unless it is the node as a whole, and the
/// node that it goes to, unless that is unknown code.
fn ways_on<'s>(
    function: Function<'s>,
    enters_unknown: impl Fn(LiveCall<'_>) -> bool,
    mut found: impl FnMut(Option<LiveCall<'s>>, Option<usize>),
) {
    let is_contained = function.scope().is_none() && function.prepared().contract.has(Traits::NO_CALLBACK);
    if !function.prepared().has_all_calls && !is_contained {
        found(None, None);
    }
    let calls = function.scope().into_iter().flat_map(Scope::calls);
    for call in calls.filter(|call| !call.site.contract.has(Traits::NO_RECURSE)) {
        function
            .stage
            .graph
            .target(function.node, call.id)
            .inspect(|&target| found(Some(call), Some(target)));
        enters_unknown(call).then(|| found(Some(call), None));
    }
}

fn successors(stage: &Stage<'_>, node: usize, unknown: u32, outside: &Outside<'_>) -> Vec<u32> {
    if let Node::Group(group) = stage.graph.node(node) {
        return group.members.clone();
    }
    let mut next = Vec::new();
    ways_on(stage.function(node), outside.is_entered_by, |_, to| {
        next.push(to.map_or(unknown, |to| to as u32))
    });
    next.sort_unstable();
    next.dedup();
    next
}

/// The edges of one function, as steps. The explanation is a cycle of them.
fn replay(function: Function<'_>) -> Trace {
    let (stage, mut trace) = (function.stage, Trace::default());
    ways_on(function, may_call_back, |call, to| {
        trace.reasons.extend(match (function.scope().filter(|it| it.function.has_all_calls).zip(call), to) {
            (Some((scope, call)), Some(to)) => Some(Reason::link(stage.call_step(scope, call, to), to)),
            (Some((scope, call)), None) => Some(Reason::cause(stage.blind_call(scope, call))),
            (None, _) => call.is_none().then(|| stage.opaque(function.node)),
        })
    });
    trace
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

fn deduce(stage: &mut Stage<'_>) {
    let order = components(
        stage,
        &Outside { is_entered_by: &may_call_back, calls: &|function| function.unknown_callers },
    );
    let holds: Vec<bool> = (0..stage.graph.len())
        .map(|node| stage.scope(node).is_some_and(|it| it.function.has_all_calls) && !order.is_cyclic(node))
        .collect();
    stage.grant(Traits::NO_RECURSE, holds);
}

/// For each node: whether a deep recursion may hold its frame many times, or the frame that it is inlined into.
///
/// This asks less than `norecurse` does. A stream may call a handler, and a handler may call `main`, but no program
/// recurses deeply that way.
pub(crate) fn repeating_frames(stage: &Stage<'_>) -> Vec<bool> {
    let (module, library) = (stage.program.module, &stage.program.library);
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
            let stays_apart = |function: &attrium_program::Function<'_>| {
                function_attributes(module, function.id).has(AttrKind::NoInline)
            };
            if !stage.program.functions.get(callee).is_some_and(stays_apart)
                && !replace(&mut repeats[callee], true)
            {
                pending.push(callee);
            }
        }
    }
    repeats
}
