//! Abstract attributes of the user's own, on the parallel solver.

use attrium_engine::{Optimistic, Order, Solver, Table};
use attrium_ir::EntityRef;

use super::code::Call;
use super::facts::Facts;
use super::function::Function;
use super::program::in_pool;
use crate::Lattice;

/// An abstract attribute: one state for each function, and a rule that computes it from the states of others.
///
/// Every state starts at [`Lattice::bottom`], the best case, and only rises. That is sound for what only a finite
/// execution can bring about, such as "may print", and not for "ends".
///
/// ```
/// use attrium::{Analysis, Context, Function, Options, Program};
///
/// struct MayDivide;
///
/// impl Analysis for MayDivide {
///     type State = bool;
///
///     fn update(&self, function: Function<'_>, cx: &Context<'_, bool>) -> bool {
///         !function.is_exact()
///             || function.instructions().any(|inst| inst.is_live() && inst.opcode().ends_with("div"))
///             || function.live_calls().any(|call| cx.of_call(call).unwrap_or(true))
///     }
/// }
///
/// let program = Program::from_bytes("f.ll", "define void @spin() {\n call void @spin()\n ret void\n}")?;
/// let facts = program.solve(&Options::default());
/// assert!(!facts.solve(&MayDivide)[facts.function("spin")?]);
/// # Ok::<(), attrium::Error>(())
/// ```
pub trait Analysis: Sync {
    /// What is known of one function. It must have no endless rising chain.
    type State: Lattice;

    /// The state of a function, defined or declared, given those that `cx` has so far. It is called again whenever
    /// one that it has read rises. If its result rises with them, the solution is the same for any schedule.
    fn update(&self, function: Function<'_>, cx: &Context<'_, Self::State>) -> Self::State;
}

/// The states so far. Reading one records the dependency.
pub struct Context<'c, S> {
    read: &'c dyn Fn(usize) -> S,
    first_set: usize,
}

impl<S> Context<'_, S> {
    /// The state of a function of the program that is being solved.
    pub fn of(&self, function: Function<'_>) -> S {
        (self.read)(function.id.index())
    }

    /// The join of the states of all that a call may call; `None` if that is not known.
    pub fn of_call(&self, call: Call<'_>) -> Option<S> {
        node_of(call, self.first_set).map(self.read)
    }
}

/// The nodes are the globals, and then the sets of callees, which many calls share.
fn node_of(call: Call<'_>, first_set: usize) -> Option<usize> {
    call.direct_callee().map(|callee| callee.id.index()).or_else(|| Some(first_set + call.callee_set()?))
}

/// The final states of an [`Analysis`]. Index it with a function of the program that was solved.
#[derive(Clone, Debug)]
pub struct Solution<S>(Vec<S>);

impl<S> std::ops::Index<Function<'_>> for Solution<S> {
    type Output = S;

    fn index(&self, function: Function<'_>) -> &S {
        &self.0[function.id.index()]
    }
}

impl Facts<'_> {
    /// Finds the least fixpoint of an analysis, callees first and in parallel.
    pub fn solve<A: Analysis>(&self, analysis: &A) -> Solution<A::State> {
        let first_set = self.module.globals.len();
        let calls = self.functions().flat_map(Function::live_calls);
        let calls = calls.filter_map(|call| {
            Some((call.instruction().function.id.as_u32(), node_of(call, first_set)? as u32))
        });
        let members = (first_set as u32..)
            .zip(&self.callee_sets)
            .flat_map(|(set, all)| all.iter().map(move |id| (set, id.as_u32())));
        let count = first_set + self.callee_sets.len();
        let (order, table) =
            (Order::new(count, calls.chain(members)), Table::<A::State, Optimistic>::new(count));
        // A rule must not wait for the pool, as it would if it were the first to ask for a name.
        self.names();
        let rule = |node: usize, cx: &mut attrium_engine::Context<'_, Optimistic>| {
            let (id, read) = (EntityRef::new(node), |node| cx.get(&table, node));
            let state = match node.checked_sub(first_set) {
                Some(set) => self.callee_sets[set].iter().fold(A::State::bottom(), |mut all, member| {
                    all.join(&read(member.index()));
                    all
                }),
                None if self.module[id].function().is_none() => return,
                None => analysis.update(Function { facts: self, id }, &Context { read: &read, first_set }),
            };
            cx.join(&table, node, &state);
        };
        in_pool(|| Solver::default().solve("analysis", order.bottom_up(), rule));
        Solution(table.finish())
    }
}
