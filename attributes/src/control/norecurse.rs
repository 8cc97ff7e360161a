//! `norecurse`: the function is never on a cycle of active calls.
//!
//! Such a cycle is a cycle of live calls in the call graph, once one more node stands for all unknown code:
//! any call that is not `nocallback` may reach it, and it may call whatever has unknown callers. What is
//! already promised to be on no cycle is left out. Nothing is assumed, so nothing justifies itself.

use attrium_engine::Order;
use attrium_ir::AttrKind;
use attrium_ir::cfg::reachable;
use attrium_program::Tables;
use attrium_program::contract::Traits;
use attrium_program::function_attributes;
use attrium_program::graph::Node;
use attrium_program::models::Flow;

use crate::framework::{Analysis, Context, Function, Holds, LiveCall, Reason, Registered, Scope, Stage};

pub(super) const NO_RECURSE: Registered = Registered { deduce, ..Registered::flag(&NoRecurse) };

#[derive(Default)]
struct NoRecurse;

impl Analysis for NoRecurse {
    type State = Holds;

    const NAME: &str = "norecurse";
    const RULE: &str = "is on no cycle of live calls, even through unknown code";
    const BREACH: &str = "it does recurse";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Holds>) -> Holds {
        let (stage, node) = (function.stage, function.node);
        // Most functions are on no cycle, and their calls need no look.
        let scope = function.scope().filter(|_| stage.cycles.as_ref().is_some_and(|it| it.is_cyclic(node)));
        cx.all_of_calls(scope.into_iter().flat_map(|scope| {
            let back = edges(scope, may_call_back).filter(|&(_, to)| stage.share_cycle(node, to));
            back.map(move |(call, to)| match to < stage.graph.len() {
                true => cx.fail(|| Reason::link(stage.call_step(scope, call, to), to)),
                false => cx.fail(|| Reason::cause(stage.blind_call(scope, call))),
            })
        }))
    }
}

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

/// The calls by which a body may lead back to itself, each with its target. The last node is unknown code.
fn edges(
    scope: Scope<'_>,
    enters_unknown: impl Fn(LiveCall<'_>) -> bool,
) -> impl Iterator<Item = (LiveCall<'_>, usize)> {
    let graph = &scope.stage.graph;
    scope.calls().filter(|call| !call.site.contract.has(Traits::NO_RECURSE)).flat_map(move |call| {
        let targets = [graph.target(scope.node, call.id), enters_unknown(call).then_some(graph.len())];
        targets.into_iter().flatten().map(move |to| (call, to))
    })
}

fn successors(stage: &Stage<'_>, node: usize, unknown: u32, outside: &Outside<'_>) -> Vec<u32> {
    let function = match stage.graph.node(node) {
        Node::Group(group) => return group.members.clone(),
        Node::Function(function) => function,
    };
    let is_contained = function.view.is_none() && function.contract.has(Traits::NO_CALLBACK);
    let mut next = Vec::from_iter((!function.has_all_calls && !is_contained).then_some(unknown));
    if let Some(scope) = stage.scope(node) {
        edges(scope, outside.is_entered_by).for_each(|(_, to)| next.push(to as u32));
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
    Order::new(count + 1, stage.map(Tables::SITES, edges_of).into_iter().flatten())
}

fn deduce(stage: &mut Stage<'_>) {
    let outside = Outside { is_entered_by: &may_call_back, calls: &|function| function.unknown_callers };
    stage.cycles = Some(components(stage, &outside));
    stage.deduce(&NoRecurse, Traits::NO_RECURSE);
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
    let stays_apart = |function: &attrium_program::Function<'_>| {
        function_attributes(module, function.id).has(AttrKind::NoInline)
    };
    let inlined = |caller| {
        let callees = stage.graph.successors(caller, |_| true).into_iter().map(|callee| callee as usize);
        callees.filter(|&callee| !stage.program.functions.get(callee).is_some_and(stays_apart))
    };
    reachable(stage.graph.len(), (0..stage.graph.len()).filter(|&node| order.is_cyclic(node)), inlined)
}
