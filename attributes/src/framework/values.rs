//! Analyses over values: a domain and a transfer function, propagated through the whole program.
//!
//! This is Wegman and Zadeck's sparse conditional propagation. Nothing is live until control can reach it: from a
//! function that unknown code may call, along an edge that some value of the condition takes, or out of a call whose
//! callee can return or unwind. Each rule covers every step that an execution can take from what is already live, so by
//! induction on the execution the least fixpoint covers all of it.

mod propagate;
mod tables;

use attrium_engine::meter;
use attrium_program::graph::Node;
use attrium_program::reach::Liveness;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::handles::Value;
use super::stage::Stage;
use propagate::State;
use tables::Tables;
pub use tables::ValueAnalysis;

/// The final states of a [`ValueAnalysis`].
pub struct ValueSolution<'a, A: ValueAnalysis> {
    analysis: &'a A,
    /// By function.
    states: Vec<Option<State<A::State>>>,
    called: Vec<bool>,
}

impl<A: ValueAnalysis> ValueSolution<'_, A> {
    /// The state of a value of the program that was solved. That of an instruction that never runs is the least.
    pub fn of(&self, value: Value<'_>) -> A::State {
        let function = value.function;
        match (&self.states[function.node], function.scope()) {
            (Some(state), Some(scope)) => state.value(self.analysis, scope, scope.view.value_of(value.value)),
            _ => self.analysis.constant(value),
        }
    }

    /// The code that the solve has reached, and on request the values that it found to be one constant.
    pub(crate) fn liveness(self, stage: &Stage<'_>, with_constants: bool) -> Liveness {
        let finish = |(node, state): (usize, Option<State<A::State>>)| {
            let Some((state, scope)) = state.zip(stage.scope(node)) else { return Default::default() };
            let constants = if with_constants { state.constants::<A>(scope) } else { Vec::new() };
            (constants, state.finish(self.analysis, scope))
        };
        let (constants, (reach, callees)) =
            self.states.into_par_iter().enumerate().map(meter::each(finish)).unzip();
        Liveness { reach, called: self.called, constants, callees }
    }
}

impl Stage<'_> {
    /// The least fixpoint of an analysis over values, within the code that is live so far.
    pub fn solve_values<'a, A: ValueAnalysis>(&self, analysis: &'a A) -> ValueSolution<'a, A> {
        let mut tables = Tables::new(self, analysis);
        let states: Vec<_> = self.program.functions.iter().map(|_| Mutex::new(None)).collect();
        let run = |tables: &Tables<'_, A>, called: Option<&[bool]>| {
            let prefetch = |node, distance| self.prefetch(node, distance, attrium_program::Tables::all());
            let prefetch = called.is_none().then_some(&prefetch as _);
            self.solver.solve_prefetching(A::NAME, self.graph.order.top_down(), prefetch, |node, cx| {
                match self.graph.node(node) {
                    Node::Group(group) => tables.update_group(cx, node, group),
                    Node::Function(_) if called.is_some_and(|called| called[node]) => {}
                    Node::Function(_) => {
                        let Some(scope) = self.scope(node) else { return };
                        let mut state = states[node].lock();
                        if cx.is_checking() {
                            *state = None;
                        }
                        propagate::update(tables, cx, scope, called.is_some(), &mut state);
                    }
                }
            });
        };
        run(&tables, None);
        // A function that nothing calls is then evaluated with unknown arguments, and tells the others nothing.
        let called: Vec<bool> = (0..states.len()).map(|node| tables.entries.peek(node).is_some()).collect();
        run(&tables, Some(&called));
        ValueSolution { analysis, states: states.into_iter().map(Mutex::into_inner).collect(), called }
    }
}
