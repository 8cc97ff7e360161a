//! Facts that hold or do not. Their rules are written with the methods here, and so explain themselves: replayed on the
//! finished states, each method notes what it was given.

use std::cell::RefCell;

use attrium_engine::lattice::{Meet, replace};
use attrium_engine::{Kind, Lattice};
use attrium_program::contract::Traits;
use attrium_program::graph::Node;
use attrium_program::outline::Marks;

use super::analysis::{Analysis, Context, Proof, States};
use super::handles::{Call, Function, Instruction};
use super::stage::Stage;
use super::steps::{Reason, Step, Trace};

/// The state of a fact that holds or does not: [`Holds`] or [`Proved`].
pub trait YesOrNo: Lattice + Copy {
    /// The state that says so.
    fn new(holds: bool) -> Self;

    /// Whether the fact holds.
    fn holds(self) -> bool;
}

macro_rules! yes_or_no {
    ($(#[$doc:meta] $name:ident starts $bottom:literal,)*) => {$(
        #[$doc]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name(pub bool);

        impl Lattice for $name {
            fn bottom() -> Self {
                Self($bottom)
            }

            fn join(&mut self, other: &Self) -> bool {
                other.is_top() && replace(self, *other)
            }

            fn is_top(&self) -> bool {
                *self != Self::bottom()
            }
        }

        impl YesOrNo for $name {
            fn new(holds: bool) -> Self {
                Self(holds)
            }

            fn holds(self) -> bool {
                self.0
            }
        }
    )*};
}

yes_or_no! {
    /// A fact that is assumed until something breaks it.
    Holds starts true,
    /// A fact that is not assumed until it is proved, for an inductive analysis.
    Proved starts false,
}

impl Meet for Proved {
    fn meet(&self, other: &Self) -> Self {
        Self(self.0 && other.0)
    }
}

impl<S: YesOrNo> Context<'_, S> {
    /// A condition that is broken, for this reason.
    pub(crate) fn fail(&self, reason: impl FnOnce() -> Reason<usize>) -> S {
        if let Some(trace) = self.trace {
            trace.borrow_mut().reasons.push(reason());
        }
        S::new(false)
    }

    fn is_known(&self, node: usize) -> bool {
        self.function.stage.traits[node].intersects(self.declared)
    }

    /// Holds if the function's body says all that a call does, and every condition holds.
    ///
    /// A solve stops at the first that does not, so give it a lazy iterator.
    pub fn all(&self, conditions: impl IntoIterator<Item = S>) -> S {
        let prepared = self.function.prepared();
        // A summary from an earlier release has no notes of a later fact.
        let is_noted =
            |marks: Marks<'_>, name| marks.is_settled() && marks.values("noted").any(|noted| noted == name);
        let outlined = self
            .by_calls
            .filter(|&name| prepared.has_all_calls && prepared.outline.is_some_and(|it| is_noted(it, name)));
        let breach = || outlined.and_then(|name| self.function.scope()?.noted_breach(name));
        self.combine(prepared.exact || outlined.is_some(), breach, conditions.into_iter())
    }

    /// The same for a fact that depends on calls alone, so that any body with all its calls will do.
    pub(crate) fn all_of_calls(&self, conditions: impl Iterator<Item = S>) -> S {
        self.combine(self.function.prepared().has_all_calls, || None, conditions)
    }

    fn combine(
        &self,
        body_suffices: bool,
        noted_breach: impl FnOnce() -> Option<Step>,
        mut conditions: impl Iterator<Item = S>,
    ) -> S {
        match self.trace {
            None if self.is_known(self.function.node) => S::new(true),
            _ if let Some(step) = noted_breach() => self.fail(|| Reason::cause(step)),
            _ if !body_suffices => self.fail(|| self.function.stage.opaque(self.function.node)),
            None => S::new(conditions.all(S::holds)),
            Some(_) => S::new(conditions.fold(true, |all, one| all & one.holds())),
        }
    }

    /// A condition that an instruction breaks. `does` follows the function's name in an explanation.
    pub fn breaks(&self, inst: Instruction<'_>, does: &'static str) -> S {
        self.fail(|| Reason::cause(Step::new(inst.function.id(), Some(inst.id), does)))
    }

    /// Like [`Self::breaks`], where a breach is not sure but cannot be ruled out.
    pub fn may_break(&self, inst: Instruction<'_>, does: &'static str) -> S {
        self.fail(|| Reason::cause(Step::new(inst.function.id(), Some(inst.id), does).in_doubt()))
    }

    /// Holds if all that a call may call has the fact.
    pub fn call(&self, call: Call<'_>) -> S {
        self.call_unless(call, |_| None)
    }

    /// The same. If the callee has no body, `breach` may know what it does that breaks the fact.
    pub(crate) fn call_unless(&self, call: Call<'_>, breach: impl Fn(Call<'_>) -> Option<&'static str>) -> S {
        let (stage, (scope, live)) = (self.function.stage, call.live());
        // If an attribute can declare the fact, the call's contract already has all that is known of a callee without a
        // body. Otherwise that callee's own state is read.
        let callee =
            if self.declared.is_empty() { call.target().filter(|_| live.site.plain) } else { live.summary };
        let holds = live.site.contract.traits.intersects(self.declared)
            || callee.is_some_and(|callee| self.is_known(callee) || self.get(callee).holds());
        if holds {
            self.trace.inspect(|trace| trace.borrow_mut().grounds.extend(stage.keeping_call(scope, live)));
            return S::new(true);
        }
        self.fail(|| match (live.summary, breach(call)) {
            (Some(callee), _) => Reason::link(stage.call_step(scope, live, callee), callee),
            (None, None) => Reason::cause(stage.blind_call(scope, live)),
            (None, Some(text)) => {
                Reason::cause(Step { text, is_certain: true, unknown: None, ..stage.blind_call(scope, live) })
            }
        })
    }
}

/// The states after a solve.
struct Finished<F>(F);

impl<S: YesOrNo, F: Fn(usize) -> bool> States<S> for Finished<F> {
    fn show(&self, node: usize, look: &mut dyn FnMut(&S)) {
        look(&S::new(self.0(node)));
    }
}

/// Runs a rule once more, on its finished states, and returns what it met.
pub(super) fn replay<P: Kind, A: Analysis<P, State: YesOrNo> + Default>(function: Function<'_>) -> Trace {
    let (states, trace) = (Finished(|node| function.stage.holds(A::NAME, node)), RefCell::default());
    let (declared, by_calls) = (Traits::named(A::NAME), A::IS_BY_CALLS.then_some(A::NAME));
    let cx = Context { function, states: &states, declared, by_calls, trace: Some(&trace) };
    A::default().update(function, &cx);
    trace.into_inner()
}

impl Stage<'_> {
    /// Gives a trait to the functions and groups for which `analysis` holds.
    pub fn deduce<P: Proof<A::State>, A: Analysis<P, State: YesOrNo>>(
        &mut self,
        analysis: &A,
        wanted: Traits,
    ) {
        // A call with no target never happens, which an induction has no way to find.
        for node in self.program.functions.len()..self.graph.len() {
            if matches!(self.graph.node(node), Node::Group(group) if group.members.is_empty()) {
                self.traits[node] |= wanted;
            }
        }
        let holds: Vec<bool> =
            self.solve_declared(analysis, wanted, None).into_iter().map(YesOrNo::holds).collect();
        match wanted.is_empty() {
            true => self.properties.push((A::NAME, holds)),
            false => self.grant(wanted, holds),
        }
    }
}
