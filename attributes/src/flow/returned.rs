//! Returned values: what a function may return, and the calls that could not be seen through.
//!
//! A returned call is resolved whole or not at all. Other functions read only a monotone summary: a set of
//! arguments and constants, below "opaque". The listed values are derived from the final summaries, so a
//! callee that turns opaque late leaves nothing behind. Every returned value comes from finitely many
//! nested returns, so starting from the empty set is sound.

use attrium_engine::lattice::BoundedSet;
use attrium_engine::{Lattice, meter};
use attrium_ir::{Op, TypeId, Value};
use attrium_program::Tables;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::facts::Returned;
use crate::framework::{Analysis, Context, Function, LiveCall, Registered, Scope, Stage, Target};
use crate::options::Deduction;

pub(super) const RETURNED: Registered = Registered::new(Deduction::Returned, deduce);

/// The most values that a callee may return for its calls to be resolved.
const MAX_VALUES: usize = 32;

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

/// The arguments and constants that a function may return, as far as there are at most `N`. For one, which is what
/// `returned` says, that attribute counts where it is declared.
struct Returns<const N: usize>;

impl<const N: usize> Analysis for Returns<N> {
    type State = BoundedSet<Value, N>;

    const NAME: &'static str = if N == 1 { "returned" } else { "returned values" };
    const READS: Tables = Tables::CODE;

    fn update(&self, function: Function<'_>, cx: &Context<'_, Self::State>) -> Self::State {
        let declared = |position: Option<usize>| {
            position.filter(|_| N == 1).map(|position| BoundedSet::from_iter([Value::arg(position as u32)]))
        };
        if let Some(summary) = declared(function.stage.returned[function.node]) {
            return summary;
        }
        let Some(scope) = function.exact_scope() else { return BoundedSet::TOP };
        let resolve = |call: LiveCall<'_>| {
            let of_callee = || call.summary.map_or(BoundedSet::TOP, |callee| cx.get(callee));
            declared(scope.call_returned(call)).unwrap_or_else(of_callee)
        };
        let mut summary = BoundedSet::bottom();
        trace(scope, resolve, |value| {
            let is_own = |position: u32| !scope.function.contract.parameter(position as usize).copied;
            if value.is_constant() || value.as_arg().is_some_and(is_own) {
                summary.insert(value);
            } else {
                summary = BoundedSet::TOP;
            }
            !summary.is_top()
        });
        summary
    }

    fn at_target(&self, target: Target<'_>, summary: Self::State) -> Self::State {
        if target.fits { summary } else { BoundedSet::TOP }
    }
}

fn deduce(stage: &mut Stage<'_>) {
    let unique = stage.solve(&Returns::<1>);
    for (returned, summary) in stage.returned.iter_mut().zip(unique) {
        let only = summary.members().and_then(|members| members.first()?.as_arg());
        *returned = returned.or(only.map(|position| position as usize));
    }
}

/// The returned values of each function.
pub(crate) fn list(stage: &Stage<'_>) -> Vec<Returned> {
    let summaries = stage.solve(&Returns::<MAX_VALUES>);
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
