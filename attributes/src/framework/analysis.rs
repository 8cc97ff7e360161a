//! The trait that an attribute implements, and how it is solved over the call graph.

use std::cell::RefCell;

use attrium_engine::lattice::Meet;
use attrium_engine::{Inductive, Kind, Lattice, Optimistic, Table};
use attrium_program::Tables;
use attrium_program::contract::Traits;
use attrium_program::graph::{Group, Node, Subgraph};

use super::handles::{Call, Function};
use super::stage::Stage;
use super::steps::Trace;

/// An abstract attribute: one state for each function, and a rule that computes it from the states of others.
///
/// Every state starts at [`Lattice::bottom`] and only rises. By default that is the best case, so a fact may justify
/// itself around a cycle of calls. That is sound for what only a finite execution can bring about, such as "may print",
/// and not for "ends". For such a fact, implement `Analysis<Inductive>`, whose states start with nothing proved.
pub trait Analysis<P: Kind = Optimistic>: Sync {
    /// What is known of one function. It must have no endless rising chain.
    type State: Lattice;

    /// Its name, on the command line and in statistics.
    const NAME: &'static str = "analysis";
    /// What a function with the fact does, to follow that function's name in an explanation.
    const RULE: &'static str = "keeps the rule";
    /// What an explanation says of a function that is sure to lack the fact.
    const BREACH: &'static str = "it does not";
    /// Which way its states flow.
    const DIRECTION: Direction = Direction::BottomUp;
    /// How a yes-or-no fact is summarised. By default a summary has the fact if it holds for every user of the library.
    ///
    /// Set this if the fact holds whenever no instruction of the body breaks it and all its calls have it. A summary then
    /// also has the first such instruction, and the rule is run on the function's outline in each program. So it can go
    /// by that program's callbacks, and its explanation goes on into the library.
    #[doc(hidden)]
    const IS_BY_CALLS: bool = false;
    /// The tables of a body that most updates read, so that the solver can have them prefetched.
    #[doc(hidden)]
    const READS: Tables = Tables::empty();

    /// The state of a function, defined or declared, given those that `cx` has so far. It is called again whenever
    /// one that it has read rises. If its result rises with them, the solution is the same for any schedule.
    fn update(&self, function: Function<'_>, cx: &Context<'_, Self::State>) -> Self::State;

    /// What becomes of a state between an indirect call and one of its targets. A state that speaks of arguments or
    /// of the result must give up here if the signatures differ.
    fn at_target(&self, _target: Target<'_>, state: Self::State) -> Self::State {
        state
    }
}

/// The way in which states flow along calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// A function reads the states of its callees, with [`Context::of_call`].
    BottomUp,
    /// A function adds to the states of its callees, with [`Context::pass`].
    TopDown,
}

/// One of the functions that a call through a pointer, or with another signature, may reach.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Target<'f> {
    /// The function.
    pub function: Function<'f>,
    /// Whether its signature is that of the call. If not, it may receive any arguments, and the call may yield anything.
    pub fits: bool,
    /// Whether it may lead back to the call.
    pub is_recursive: bool,
    /// The number of the call's fixed arguments.
    pub argument_count: usize,
}

/// How a kind of proof combines the states of the functions that one call may reach.
pub trait Proof<S>: Kind {
    /// Narrows `all` to what is also true of `one`, and returns whether no other state can change it.
    fn combine(all: &mut S, one: &S) -> bool;
}

impl<S: Lattice> Proof<S> for Optimistic {
    fn combine(all: &mut S, one: &S) -> bool {
        all.join(one);
        all.is_top()
    }
}

impl<S: Meet> Proof<S> for Inductive {
    fn combine(all: &mut S, one: &S) -> bool {
        *all = all.meet(one);
        *all == S::bottom()
    }
}

/// The states by node of the call graph: in a running solve, or after one.
pub(super) trait States<S> {
    fn show(&self, node: usize, look: &mut dyn FnMut(&S));
    fn raise(&self, _node: usize, _state: &S) {}
}

/// Where the state of a node is kept, in a solve over the whole graph or over a part.
fn key(part: Option<&Subgraph>, node: usize) -> usize {
    part.map_or(node, |part| part.place(node).expect("a rule stays within its part of the graph"))
}

struct Running<'r, 'e, S, P> {
    table: &'r Table<S, P>,
    part: Option<&'r Subgraph>,
    cx: RefCell<&'r mut attrium_engine::Context<'e, P>>,
}

impl<S: Lattice, P: Kind> States<S> for Running<'_, '_, S, P> {
    fn show(&self, node: usize, look: &mut dyn FnMut(&S)) {
        self.cx.borrow().read(self.table, key(self.part, node), look);
    }

    fn raise(&self, node: usize, state: &S) {
        self.cx.borrow_mut().join(self.table, key(self.part, node), state);
    }
}

/// The states so far. Reading one records the dependency.
pub struct Context<'c, S> {
    /// The function that is being updated.
    pub(super) function: Function<'c>,
    pub(super) states: &'c dyn States<S>,
    /// The trait by which attributes and models declare the fact, if they can.
    pub(super) declared: Traits,
    /// The name of the fact, if an outline can show it.
    pub(super) by_calls: Option<&'static str>,
    /// Present if the rule is being replayed for an explanation.
    pub(super) trace: Option<&'c RefCell<Trace>>,
}

impl<S: Lattice> Context<'_, S> {
    /// Looks at the state of a node of the call graph, without copying it.
    pub(crate) fn read<R>(&self, node: usize, look: impl Fn(&S) -> R) -> R {
        let mut seen = None;
        self.states.show(node, &mut |state| seen = Some(look(state)));
        seen.expect("every node has a state")
    }

    /// The state of a node of the call graph.
    pub(crate) fn get(&self, node: usize) -> S {
        self.read(node, S::clone)
    }

    /// Joins `state` into that of a node of the call graph.
    pub(crate) fn raise(&self, node: usize, state: &S) {
        self.states.raise(node, state);
    }

    /// The state of a function of the program that is being solved.
    pub fn of(&self, function: Function<'_>) -> S {
        self.get(function.node)
    }

    /// The combined states of all that a call may call; `None` if that is not known.
    pub fn of_call(&self, call: Call<'_>) -> Option<S> {
        call.target().map(|node| self.get(node))
    }

    /// Joins `state` into those of all the functions with a body that a call is known to reach. Others may call them
    /// too: see [`Function::has_unknown_callers`].
    pub fn pass(&self, call: Call<'_>, state: &S) {
        if let Some(node) = self.function.stage.graph.target(call.function.node, call.id) {
            self.states.raise(node, state);
        }
    }
}

/// The final states of an [`Analysis`]. Index it with a function of the program that was solved.
#[derive(Clone, Debug)]
pub struct Solution<S>(pub(crate) Vec<S>);

impl<S> std::ops::Index<Function<'_>> for Solution<S> {
    type Output = S;

    fn index(&self, function: Function<'_>) -> &S {
        &self.0[function.node]
    }
}

impl Stage<'_> {
    /// The functions that the calls of a group may reach.
    pub fn targets<'s>(&'s self, node: usize, group: &'s Group) -> impl Iterator<Item = Target<'s>> {
        let argument_count = self.arity(node);
        self.graph.members(group).map(move |(member, fits)| Target {
            function: self.function(member),
            fits,
            is_recursive: self.graph.order.share_component(node, member),
            argument_count,
        })
    }

    /// The least fixpoint of an analysis, by node of the call graph.
    pub fn solve<P: Proof<A::State>, A: Analysis<P>>(&self, analysis: &A) -> Vec<A::State> {
        self.solve_declared(analysis, Traits::empty(), None)
    }

    /// The same for a part of the graph, by place in it.
    pub fn solve_within<A: Analysis>(&self, part: &Subgraph, analysis: &A) -> Vec<A::State> {
        self.solve_declared(analysis, Traits::empty(), Some(part))
    }

    pub(super) fn solve_declared<P: Proof<A::State>, A: Analysis<P>>(
        &self,
        analysis: &A,
        declared: Traits,
        part: Option<&Subgraph>,
    ) -> Vec<A::State> {
        let (count, order) =
            part.map_or((self.graph.len(), &self.graph.order), |it| (it.nodes.len(), &it.order));
        let table = Table::<A::State, P>::new(count);
        let sweep = match A::DIRECTION {
            Direction::BottomUp => order.bottom_up(),
            Direction::TopDown => order.top_down(),
        };
        let prefetch = |node, distance| self.prefetch(node, distance, A::READS);
        let prefetch = (part.is_none() && !A::READS.is_empty()).then_some(&prefetch as _);
        self.solver.solve_prefetching(A::NAME, sweep, prefetch, |place, cx| {
            let node = part.map_or(place, |part| part.nodes[place]);
            let state = match (self.graph.node(node), A::DIRECTION) {
                (Node::Function(_), _) => {
                    let states = Running { table: &table, part, cx: RefCell::new(cx) };
                    let function = self.function(node);
                    let by_calls = A::IS_BY_CALLS.then_some(A::NAME);
                    analysis.update(
                        function,
                        &Context { function, states: &states, declared, by_calls, trace: None },
                    )
                }
                (Node::Group(group), Direction::BottomUp) => {
                    let mut states = self.targets(node, group).map(|target| {
                        analysis.at_target(target, cx.get(&table, key(part, target.function.node)))
                    });
                    let mut all = states.next().unwrap_or_else(A::State::bottom);
                    states.any(|one| P::combine(&mut all, &one));
                    all
                }
                (Node::Group(group), Direction::TopDown) => {
                    let passed = cx.get(&table, place);
                    return self.targets(node, group).for_each(|target| {
                        cx.join(
                            &table,
                            key(part, target.function.node),
                            &analysis.at_target(target, passed.clone()),
                        );
                    });
                }
            };
            if state != A::State::bottom() {
                cx.join(&table, place, &state);
            }
        });
        table.finish()
    }
}
