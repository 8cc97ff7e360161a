//! Takes the checks that cannot fail out of the live code, by the relations between values.
//!
//! A check is tried in its own function first. If that is not enough and all calls of the function are known, it is
//! tried at each of them.

use attrium_engine::meter;
use attrium_ir::{EntityRef, Flags, InstId};
use attrium_program::graph::Node;
use attrium_program::reach::Reach;
use attrium_relations::{Activation, Check, Effort, Relations, is_dead_end};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::cells::cell_bounds;
use super::known::Known;
use crate::framework::{Scope, Stage};
use crate::values::Values;

/// The most calls of a function at which its checks are tried.
const MAX_CALLS: usize = 4;

const STEPS_FOR_CHECK: usize = 6_000;
const STEPS_FOR_FLAGS: usize = 4;

/// What is found in one function.
#[derive(Default)]
struct Outcome {
    dead: Vec<Check>,
    open: Vec<Check>,
    flags: Vec<(InstId, Flags)>,
}

fn prove_locally(relations: &Relations<'_>, scope: Scope<'_>) -> Outcome {
    let checks = Check::all(scope.view, scope.reach);
    let (for_checks, for_flags) =
        (STEPS_FOR_CHECK * checks.len(), STEPS_FOR_FLAGS * scope.view.body.inst_count());
    let wants_flags = scope.stage.options.for_rewrites;
    let mut effort = Effort {
        skips_dead_ends: true,
        notes_flags: wants_flags,
        ..Effort::for_body(scope.view, for_checks)
    };
    effort.small_callee *= usize::from(!checks.is_empty());
    let evaluation = (wants_flags || !checks.is_empty()).then(|| relations.evaluate(scope.node, effort));
    let Some(mut evaluation) = evaluation.flatten() else { return Outcome::default() };
    let (open, dead) = evaluation.partition(Activation::ROOT, &checks);
    Outcome { dead, open, flags: evaluation.missing_flags(for_flags) }
}

/// For each function with open checks whose few calls are all direct: those calls.
fn known_calls(stage: &Stage<'_>, outcomes: &[Outcome]) -> FxHashMap<usize, Vec<(usize, InstId)>> {
    let is_closed = |&node: &usize| {
        !outcomes[node].open.is_empty()
            && !stage.program.functions[node].open_arguments
            && !stage.graph.is_called_back.contains(node)
    };
    let mut calls: FxHashMap<usize, Vec<_>> =
        (0..outcomes.len()).filter(is_closed).map(|node| (node, Vec::new())).collect();
    for node in 0..stage.graph.len() {
        if let Node::Group(group) = stage.graph.node(node) {
            group.members.iter().for_each(|&member| _ = calls.remove(&(member as usize)));
        }
        for call in stage.scope(node).filter(|_| stage.called[node]).into_iter().flat_map(Scope::calls) {
            let list = stage.graph.target(node, call.id).and_then(|callee| calls.get_mut(&callee));
            list.into_iter().for_each(|list| list.push((node, call.site.inst)));
        }
    }
    calls.retain(|_, list| list.len() <= MAX_CALLS);
    calls
}

/// Moves the checks that no call can make fail from the open to the dead ones.
fn prove_at_calls(stage: &Stage<'_>, relations: &Relations<'_>, outcomes: &mut [Outcome]) {
    let calls = known_calls(stage, outcomes);
    let mut all: Vec<(usize, InstId, usize)> = calls
        .iter()
        .flat_map(|(&callee, list)| list.iter().map(move |&(caller, inst)| (caller, inst, callee)))
        .collect();
    all.sort_unstable();
    let of_caller = |list: &[(usize, InstId, usize)]| {
        let scope = stage.scope(list[0].0).expect("a caller has a body");
        let steps = STEPS_FOR_CHECK * list.iter().map(|call| outcomes[call.2].open.len()).sum::<usize>();
        let matters = &|callee| list.iter().any(|call| call.2 == callee);
        let mut evaluation = relations.evaluate(
            scope.node,
            Effort { matters, skips_dead_ends: true, ..Effort::for_body(scope.view, steps) },
        );
        let mut failing = Vec::new();
        for &(_, inst, callee) in list {
            let is_skipped = scope
                .view
                .dominator_order()
                .iter()
                .any(|visit| visit.block == scope.view.block(inst) && is_dead_end(visit));
            let open = &outcomes[callee].open;
            let Some(evaluation) = evaluation.as_mut().filter(|_| !is_skipped) else {
                failing.extend(open.iter().map(|&check| (callee, check)));
                continue;
            };
            for way in evaluation.invocations(Activation::ROOT, inst) {
                let inside = way.activation.filter(|&activation| evaluation.function(activation) == callee);
                let left = inside
                    .map_or_else(|| open.clone(), |activation| evaluation.partition(activation, open).0);
                failing.extend(left.into_iter().map(|check| (callee, check)));
            }
        }
        failing
    };
    let mut failing: Vec<(usize, Check)> =
        all.par_chunk_by(|a, b| a.0 == b.0).flat_map_iter(meter::each(of_caller)).collect();
    failing.sort_unstable();
    for &callee in calls.keys() {
        let Outcome { dead, open, .. } = &mut outcomes[callee];
        dead.extend(open.extract_if(.., |check| failing.binary_search(&(callee, *check)).is_err()));
    }
}

/// What is still live without some edges.
fn without(scope: Scope<'_>, dead: &[Check]) -> Reach {
    let (view, mut reach) = (scope.view, scope.reach.clone());
    dead.iter().for_each(|check| reach.edges.remove(view.cfg.edge(check.from, check.to)));
    // No loop lies in code that can only fail, so one pass in order finds all that is cut off.
    for block in scope.reach.blocks(view).skip(1) {
        if !view.cfg.predecessors(block).iter().any(|&from| reach.is_taken(view, from, block)) {
            reach
                .insts
                .remove_range(view.body.first_inst(block).index()..view.body.terminator(block).index() + 1);
            view.cfg
                .successors(block)
                .iter()
                .for_each(|&next| reach.edges.remove(view.cfg.edge(block, next)));
        }
    }
    reach
}

/// Narrows the stage's liveness, and notes the flags that arithmetic could have.
pub(crate) fn deduce(stage: &mut Stage<'_>, values: &Values<'_>) {
    let known = Known { stage, values: Some(values), cells: &cell_bounds(stage, Some(values)) };
    let relations = Relations::new(&stage.program, &known);
    let scope = |node: usize| stage.scope(node).filter(|_| stage.called[node]);
    let locally = |node| scope(node).map(|scope| prove_locally(&relations, scope)).unwrap_or_default();
    let mut outcomes: Vec<Outcome> = (0..stage.program.functions.len())
        .into_par_iter()
        .with_max_len(1)
        .map(meter::each(locally))
        .collect();
    prove_at_calls(stage, &relations, &mut outcomes);
    let narrowed = outcomes.iter().enumerate().filter(|entry| !entry.1.dead.is_empty());
    let narrowed: Vec<_> =
        narrowed.filter_map(|(node, outcome)| Some((node, without(scope(node)?, &outcome.dead)))).collect();
    drop(relations);
    narrowed.into_iter().for_each(|(node, reach)| stage.reach[node] = reach);
    stage.flags = outcomes.into_iter().map(|outcome| outcome.flags).collect();
}
