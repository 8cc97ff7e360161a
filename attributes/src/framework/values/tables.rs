//! The trait of an analysis over values, and the states that cross functions: arguments, results and memory.

use attrium_engine::{Context, Lattice, Optimistic, Table};
use attrium_ir::{ConstantKind, EntityRef, TypeId};
use attrium_program::contract::Traits;
use attrium_program::graph::Group;
use attrium_program::points_to::CellId;

use crate::framework::handles::{Instruction, Value};
use crate::framework::stage::Stage;

/// An abstract interpretation: one state for each value, and a rule for the result of an instruction.
///
/// The framework carries the states through phis, selects, arguments, results, and memory whose writers are all known.
/// Each state starts at [`Lattice::bottom`], which means "no value yet", and only rises.
pub trait ValueAnalysis: Sync {
    /// What is known of one value. It must have no endless rising chain.
    type State: Lattice;

    /// Its name in statistics.
    const NAME: &'static str = "values";

    /// The state of a value that comes from code that cannot be seen.
    fn unknown(&self) -> Self::State;

    /// The state of a constant, which may be `undef` or the address of a global.
    fn constant(&self, constant: Value<'_>) -> Self::State;

    /// The state of an instruction's result, given that of its operand at each position. It must rise with those.
    /// It is asked about a load or a call only if the framework cannot follow that.
    fn transfer(&self, instruction: Instruction<'_>, operand: impl Fn(usize) -> Self::State) -> Self::State;

    /// All the constants that a value may be, if its state tells. They decide branches and calls through pointers.
    #[doc(hidden)]
    fn constants(_state: &Self::State) -> Option<&[attrium_ir::Value]> {
        None
    }
}

/// The arguments of a node, once it is called. Missing ones have no value yet.
pub(super) type Entry<S> = Option<Vec<S>>;

/// What a node may return, once it can; and whether it may unwind.
pub(super) type Exit<S> = (Option<S>, bool);

/// A topic that stands for all that a node reads.
pub(super) const EVERYTHING: u32 = u32::MAX;

pub(super) struct Tables<'s, A: ValueAnalysis> {
    stage: &'s Stage<'s>,
    pub analysis: &'s A,
    pub entries: Table<Entry<A::State>, Optimistic>,
    pub exits: Table<Exit<A::State>, Optimistic>,
    pub cells: Table<A::State, Optimistic>,
}

impl<'s, A: ValueAnalysis> Tables<'s, A> {
    pub fn new(stage: &'s Stage<'s>, analysis: &'s A) -> Self {
        let (program, nodes) = (&stage.program, 0..stage.graph.len());
        let initial = |cell| {
            let (initial, mut state) = (program.points_to.initial(CellId::new(cell)), A::State::bottom());
            // Any `undef` will do: nothing looks at its type.
            let undef = || program.module.pools.intern_constant(TypeId::I1, ConstantKind::Undef);
            for value in initial.constants.iter().copied().chain(initial.uninitialised.then(undef)) {
                state.join(&analysis.constant(Value { function: stage.function(0), value }));
            }
            state
        };
        let cells = (0..program.points_to.cell_count()).map(initial).collect();
        let tables = Self { stage, analysis, entries: Table::new(0), exits: Table::new(0), cells };
        let entry = |node: usize| {
            program
                .functions
                .get(node)
                .filter(|it| it.unknown_callers)
                .and_then(|_| tables.unknown_arguments(node))
        };
        let exit = |node: usize| match program.functions.get(node) {
            Some(attrium_program::Function { exact: false, contract, .. }) => {
                tables.widest_exit(contract.traits)
            }
            _ => Exit::bottom(),
        };
        Self { entries: nodes.clone().map(entry).collect(), exits: nodes.map(exit).collect(), ..tables }
    }

    pub fn unknown_arguments(&self, node: usize) -> Entry<A::State> {
        let count = self.stage.scope(node).map_or(0, |scope| scope.view.body.arg_types().len());
        Some(vec![self.analysis.unknown(); count])
    }

    /// The most that code with these traits can do.
    pub fn widest_exit(&self, traits: Traits) -> Exit<A::State> {
        let returns = !traits.contains(Traits::NO_RETURN);
        (returns.then(|| self.analysis.unknown()), !traits.contains(Traits::NO_UNWIND))
    }

    /// Calls one function, which gets `entry` only if its signature fits, and reads how it may end.
    pub fn call(
        &self,
        cx: &mut Context<'_, Optimistic>,
        (node, fits): (usize, bool),
        entry: &Entry<A::State>,
        topic: u32,
    ) -> Exit<A::State> {
        let function = &self.stage.program.functions[node];
        if entry.is_some() && !function.unknown_callers {
            let unknown = (!fits || function.open_arguments).then(|| self.unknown_arguments(node));
            cx.join(&self.entries, node, unknown.as_ref().unwrap_or(entry));
        }
        let (returns, unwinds) = cx.watch(&self.exits, node, topic);
        (returns.map(|value| if fits { value } else { self.analysis.unknown() }), unwinds)
    }

    pub fn update_group(&self, cx: &mut Context<'_, Optimistic>, node: usize, group: &Group) {
        let mut topics = cx.changed_topics();
        let entry = cx.watch(&self.entries, node, EVERYTHING);
        if topics.is_empty() || topics.contains(&EVERYTHING) {
            topics = (0..group.members.len() as u32).collect();
        }
        for topic in topics {
            let member = group.members[topic as usize] as usize;
            let fits = self.stage.program.functions[member].signature == group.signature;
            let exit = self.call(cx, (member, fits), &entry, topic);
            cx.join(&self.exits, node, &exit);
        }
    }
}
