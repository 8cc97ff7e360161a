//! Takes the checks that cannot fail out of the live code, by the relations between values.
//!
//! A check is tried in its own function first. If that is not enough and all calls of the function are known, it is
//! tried at each of them. Nearly all the time goes to checks that can fail, so the limits are tight.

use attrium_engine::meter;
use attrium_ir::{BlockId, EntityRef, Flags, InstId};
use attrium_program::View;
use attrium_program::graph::Node;
use attrium_program::reach::Reach;
use attrium_relations::{Activation, Check, Effort, ProofLimits, Relations, blocks_lacking_flags};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::cells::cell_bounds;
use super::known::Known;
use crate::framework::{Scope, Stage};
use crate::values::Values;

/// The most calls of a function at which its checks are tried, and the most instructions that it and a caller may have.
const MAX_CALLS: usize = 4;
const MAX_CALLEE: usize = 600;
const MAX_CALLER: usize = 1_000;

const GUESSING_ATTEMPTS: usize = 4;
const STEPS_FOR_CHECK: usize = 3_000;
const STEPS_FOR_FLAGS: usize = 4;

/// How many instructions of small callees a body may take in: so many, and so many more for each check.
const SMALL_CALLEES: [usize; 2] = [80, 5];

/// What is found in one function.
#[derive(Default)]
struct Outcome {
    dead: Vec<Check>,
    open: Vec<Check>,
    flags: Vec<(InstId, Flags)>,
}

/// A call: its function and its instruction.
type Call = (usize, InstId);

fn effort<'e>(view: &View<'_>, checks: usize, asked: &'e [BlockId]) -> Effort<'e> {
    Effort {
        proof_limits: ProofLimits::QUICK,
        guessing_attempts: GUESSING_ATTEMPTS,
        small_callees: SMALL_CALLEES[0] + SMALL_CALLEES[1] * checks,
        asked: Some(asked),
        ..Effort::for_body(view, STEPS_FOR_CHECK * checks)
    }
}

fn prove_locally(relations: &Relations<'_>, scope: Scope<'_>) -> Outcome {
    let (checks, notes_flags) = (Check::all(scope.view, scope.reach), scope.stage.options.for_rewrites);
    let mut asked = if notes_flags { blocks_lacking_flags(scope.view, scope.reach) } else { Vec::new() };
    asked.extend(checks.iter().map(|check| check.from));
    let mut effort = Effort { notes_flags, ..effort(scope.view, checks.len(), &asked) };
    if checks.is_empty() {
        // Flags alone are not worth a look at memory or at callees.
        (effort.instructions, effort.guessing_attempts) = (0, 0);
    }
    let evaluation = (!asked.is_empty()).then(|| relations.evaluate(scope.node, effort));
    let Some(mut evaluation) = evaluation.flatten() else { return Outcome::default() };
    let (open, dead) = evaluation.partition(Activation::ROOT, &checks);
    let flags = evaluation.missing_flags(STEPS_FOR_FLAGS * scope.view.body.inst_count());
    Outcome { dead, open, flags }
}

fn size(stage: &Stage<'_>, node: usize) -> usize {
    stage.scope(node).map_or(0, |scope| scope.view.body.inst_count())
}

/// For each function with open checks whose few calls are all direct: those calls, by the size of their callers.
fn known_calls(stage: &Stage<'_>, outcomes: &[Outcome]) -> FxHashMap<usize, Vec<Call>> {
    let is_closed = |&node: &usize| {
        !outcomes[node].open.is_empty()
            && size(stage, node) <= MAX_CALLEE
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
    calls.retain(|_, list| {
        list.len() <= MAX_CALLS && list.iter().all(|call| size(stage, call.0) <= MAX_CALLER)
    });
    // The order of the definitions must not matter.
    let name = |node: usize| stage.program.module.name(stage.program.functions[node].id);
    let rank = |&call: &Call| (size(stage, call.0), name(call.0), call);
    calls.values_mut().for_each(|list| list.sort_unstable_by_key(rank));
    calls
}

/// The open checks of some callees that may fail at these calls of them, which are all in one function and sorted by callee.
fn failing_at(
    stage: &Stage<'_>,
    relations: &Relations<'_>,
    outcomes: &[Outcome],
    calls: &[(usize, Call)],
) -> Vec<(usize, Check)> {
    let scope = stage.scope(calls[0].1.0).expect("a caller has a body");
    let asked: Vec<BlockId> = calls.iter().map(|&(_, (_, inst))| scope.view.block(inst)).collect();
    let count = calls.iter().map(|entry| outcomes[entry.0].open.len()).sum();
    let matters = &|callee| calls.binary_search_by_key(&callee, |entry| entry.0).is_ok();
    let mut evaluation =
        relations.evaluate(scope.node, Effort { matters, ..effort(scope.view, count, &asked) });
    let (mut failing, mut by_callee) = (Vec::new(), Vec::from_iter(calls.chunk_by(|a, b| a.0 == b.0)));
    by_callee.sort_unstable_by_key(|of_callee| of_callee[0].1);
    for of_callee in by_callee {
        let callee = of_callee[0].0;
        let mut hopeful = evaluation.as_ref().map(|_| outcomes[callee].open.clone()).unwrap_or_default();
        if let Some(evaluation) = &mut evaluation {
            let ways =
                of_callee.iter().flat_map(|&(_, (_, inst))| evaluation.invocations(Activation::ROOT, inst));
            for way in ways.collect::<Vec<_>>() {
                let inside = way.activation.filter(|&activation| evaluation.function(activation) == callee);
                hopeful =
                    inside.map(|activation| evaluation.partition(activation, &hopeful).1).unwrap_or_default();
            }
        }
        let left = outcomes[callee].open.iter().filter(|check| hopeful.binary_search(check).is_err());
        failing.extend(left.map(|&check| (callee, check)));
    }
    failing
}

/// Adds the open checks that no call can make fail to the dead ones. Most can fail at any call, so each function is tried in its
/// smallest caller first, and in the next only with the checks that are left.
fn prove_at_calls(stage: &Stage<'_>, relations: &Relations<'_>, outcomes: &mut [Outcome]) {
    let calls = known_calls(stage, outcomes);
    for turn in 0..MAX_CALLS {
        let mut all = Vec::new();
        for (&callee, list) in calls.iter().filter(|entry| !outcomes[*entry.0].open.is_empty()) {
            let of_caller = list.chunk_by(|a, b| a.0 == b.0).nth(turn);
            all.extend(of_caller.into_iter().flatten().map(|&call| (callee, call)));
        }
        all.sort_unstable_by_key(|&(callee, (caller, inst))| (caller, callee, inst));
        let of_caller = |calls: &[(usize, Call)]| failing_at(stage, relations, outcomes, calls);
        let mut failing: Vec<(usize, Check)> =
            all.par_chunk_by(|a, b| a.1.0 == b.1.0).flat_map_iter(meter::each(of_caller)).collect();
        failing.sort_unstable();
        for of_callee in failing.chunk_by(|a, b| a.0 == b.0) {
            let open = &mut outcomes[of_callee[0].0].open;
            open.retain(|check| of_callee.binary_search_by_key(check, |entry| entry.1).is_err());
        }
    }
    for &callee in calls.keys() {
        let Outcome { dead, open, .. } = &mut outcomes[callee];
        dead.append(open);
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
