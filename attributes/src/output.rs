//! Collects the finished states into [`Facts`]: the attribute lists to write, and the rest.

mod calls;
mod edit;
mod function;
mod simplifications;
mod tail_calls;

use std::ops::Range;
use std::sync::Arc;

use attrium_engine::{LOOK_AHEAD, meter};
use attrium_ir::{AttrListId, EntityRef, GlobalId, InstId};
use attrium_program::Tables;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::control::norecurse::repeating_frames;
use crate::facts::{Facts, FunctionFacts, Returned, Simplifications};
use crate::framework::{LiveCall, Scope, Stage};
use crate::options::Deduction;
use crate::values::Values;
use function::Reporter;

fn dead_code(scope: Scope<'_>) -> Vec<Range<InstId>> {
    let runs = scope.live_and_dead().map(|[_, dead]| dead).filter(|run| !run.is_empty());
    runs.map(|run| InstId::new(run.start)..InstId::new(run.end)).collect()
}

fn count_indirect_calls(stage: &Stage<'_>) -> (usize, usize) {
    let add = |a: (usize, usize), b: (usize, usize)| (a.0 + b.0, a.1 + b.1);
    let of_body = |scope: Scope<'_>| {
        let is_indirect = |call: &LiveCall<'_>| {
            let original = call.site.callee.is_none().then(|| scope.view.original(call.site.inst)).flatten();
            original.is_some_and(|call| !scope.view.own_body.operands(call)[0].is_constant())
        };
        let targets = scope.calls().filter(is_indirect).map(|call| stage.graph.target(scope.node, call.id));
        targets.map(|target| (1, target.is_some().into())).fold((0, 0), add)
    };
    let of_node = |node| stage.scope(node).filter(|_| stage.called[node]).map_or((0, 0), of_body);
    stage.map(Tables::SITES, of_node).into_iter().fold((0, 0), add)
}

impl Facts {
    pub(crate) fn collect(
        stage: &Stage<'_>,
        values: Option<&Values<'_>>,
        mut returned: Vec<Returned>,
    ) -> Self {
        let options = &stage.options;
        let reporter = Reporter::new(stage, values, options);
        let count = stage.program.functions.len();
        let repeating = if options.for_rewrites { repeating_frames(stage) } else { Vec::new() };
        let attributes: Vec<AttrListId> =
            (0..count).into_par_iter().map(meter::each(|node| reporter.function(node))).collect();
        returned.resize(count, Returned::default());
        let describe = |(node, returned): (usize, Returned)| {
            (1..=LOOK_AHEAD).for_each(|distance| stage.prefetch(node + distance, distance, Tables::CODE));
            let scope = stage.scope(node)?;
            Some(FunctionFacts {
                id: scope.function.id,
                attributes: attributes[node],
                written: reporter.written(node, attributes[node]),
                is_exact: scope.function.exact,
                is_called: stage.called[node] || !options.reports(Deduction::Liveness),
                properties: Vec::new(),
                relies_on_tail_calls: reporter.tail_calls.are_relied_on(node),
                returned,
                dead_code: if options.reports(Deduction::Liveness) { dead_code(scope) } else { Vec::new() },
                indirect_calls: reporter.indirect_calls(scope),
                calls: reporter.calls(scope, &attributes),
                alignments: reporter.alignments(scope),
                simplifications: match options.for_rewrites {
                    true => Simplifications::of(scope, values, repeating[node]),
                    false => Simplifications::default(),
                },
            })
        };
        let functions = returned.into_par_iter().enumerate().filter_map(meter::each(describe)).collect();
        let unwritten_variables = stage.program.points_to.usage.unwritten_variables.clone();
        let mut facts = Self {
            functions,
            unwritten_variables,
            indirect_call_counts: count_indirect_calls(stage),
            assumes_types: options.assumes_types,
            ..Self::default()
        };

        // So far a call names a node of the call graph.
        let (mut by_node, mut by_members) = (FxHashMap::default(), FxHashMap::default());
        for call in facts.functions.iter_mut().flat_map(|function| &mut function.indirect_calls) {
            call.callees = *by_node.entry(call.callees).or_insert_with(|| {
                let members: Arc<[GlobalId]> = reporter.callees(call.callees).into();
                *by_members.entry(members.clone()).or_insert_with(|| {
                    facts.callee_sets.push(members);
                    facts.callee_sets.len() - 1
                })
            });
        }
        facts
    }

    /// Adds what has been solved since the facts were collected.
    pub(crate) fn add_properties(stage: &mut Stage<'_>) {
        let Stage { program, options, properties, facts, .. } = stage;
        for (name, holds) in properties.iter().filter(|entry| options.reports(entry.0)) {
            let has =
                |function: &&mut FunctionFacts| program.number(function.id).is_some_and(|node| holds[node]);
            facts.functions.iter_mut().filter(has).for_each(|function| function.properties.push(name));
        }
    }

    /// Notes what the solves so far took.
    pub(crate) fn account(stage: &mut Stage<'_>) {
        let Stage { program, solver, facts, .. } = stage;
        facts.strata = solver.strata();
        facts.unstable = facts.strata.iter().find_map(|stratum| {
            let function = program.functions.get(stratum.unstable?);
            let place = function
                .map_or("an indirect call".into(), |f| format!("@{}", program.module.display_name(f.id)));
            Some(format!("{} at {place}", stratum.name))
        });
        facts.overruns = program.points_to.overruns.counts();
    }
}
