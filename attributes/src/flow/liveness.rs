//! Liveness, constants and call targets: which code may run, and with which few values.
//!
//! This is Wegman and Zadeck's conditional constant propagation, over the whole program and with small
//! sets in place of single constants. Nothing is live until control can reach it: from a function that
//! unknown code may call, along an edge that some value of the condition takes, or out of a call whose
//! callee can return or unwind. Each rule covers every step that an execution can take from what is
//! already live, so by induction on the execution the least fixpoint covers all of it.
//!
//! A set means "one of these, or poison". `undef` is a member like any other, never a guessed value.

mod fold;
mod propagate;

use std::sync::Arc;

use attrium_engine::lattice::BoundedSet;
use attrium_engine::{Context, Lattice, Optimistic, Solver, Table, meter};
use attrium_ir::{ConstantKind, EntityRef, TypeId, Value};
use attrium_program::Program;
use attrium_program::contract::Traits;
use attrium_program::graph::{CallGraph, Group, Node};
use attrium_program::points_to::CellId;
use attrium_program::reach::Liveness;
use parking_lot::Mutex;
use rayon::prelude::*;

#[cfg(test)]
pub(crate) use attrium_ir::fold::compare;
pub(crate) use attrium_ir::fold::{int_binary as fold_binary, sign_extend, truncate};
pub use fold::fold_constants;
use propagate::State;

/// The constants that a value may be.
type Constants = BoundedSet<Value, 4>;

/// The arguments of a node, once it is called. Missing ones have no value yet.
type Entry = Option<Vec<Constants>>;

/// What a node may return, once it can; and whether it may unwind.
type Exit = (Option<Constants>, bool);

struct Tables {
    entries: Table<Entry, Optimistic>,
    exits: Table<Exit, Optimistic>,
    cells: Table<Constants, Optimistic>,
}

fn unknown_arguments(program: &Program<'_>, function: usize) -> Entry {
    let view = program.functions[function].view.as_ref();
    Some(vec![Constants::TOP; view.map_or(0, |view| view.body.arg_types().len())])
}

/// The most that code with these traits can do.
fn widest_exit(traits: Traits) -> Exit {
    ((!traits.contains(Traits::NO_RETURN)).then_some(Constants::TOP), !traits.contains(Traits::NO_UNWIND))
}

/// Calls one function, which gets `entry` only if its signature matches, and reads how it may end.
fn call_function(
    program: &Program<'_>,
    tables: &Tables,
    cx: &mut Context<'_, Optimistic>,
    (node, matches): (usize, bool),
    entry: &Entry,
    topic: u32,
) -> Exit {
    let function = &program.functions[node];
    if entry.is_some() && !function.unknown_callers {
        let unknown = (!matches || function.open_arguments).then(|| unknown_arguments(program, node));
        cx.join(&tables.entries, node, unknown.as_ref().unwrap_or(entry));
    }
    let (returns, unwinds) = cx.watch(&tables.exits, node, topic);
    (returns.map(|value| if matches { value } else { Constants::TOP }), unwinds)
}

/// A topic that stands for all that a node reads.
const EVERYTHING: u32 = u32::MAX;

fn update_group(
    graph: &CallGraph<'_>,
    tables: &Tables,
    cx: &mut Context<'_, Optimistic>,
    node: usize,
    group: &Group,
) {
    let mut topics = cx.changed_topics();
    let entry = cx.watch(&tables.entries, node, EVERYTHING);
    if topics.is_empty() || topics.contains(&EVERYTHING) {
        topics = (0..group.members.len() as u32).collect();
    }
    for topic in topics {
        let member = group.members[topic as usize] as usize;
        let matches = graph.program.functions[member].signature == group.signature;
        let exit = call_function(&graph.program, tables, cx, (member, matches), &entry, topic);
        cx.join(&tables.exits, node, &exit);
    }
}

fn initial_constants(program: &Program<'_>, cell: CellId) -> Constants {
    let initial = program.points_to.initial(cell);
    // Any `undef` will do: nothing looks at its type.
    let undef = || program.module.pools.intern_constant(TypeId::I1, ConstantKind::Undef);
    let mut constants: Constants = initial.uninitialised.then(undef).into_iter().collect();
    for &constant in &initial.constants {
        constants.join(&fold::constant(program.module, constant));
    }
    constants
}

pub(crate) fn solve(program: &Arc<Program<'_>>, solver: &Solver) -> Liveness {
    let graph = CallGraph::new(program, None);
    let is_root = |node: usize| program.functions.get(node).is_some_and(|function| function.unknown_callers);
    let root_entry = |node| is_root(node).then(|| unknown_arguments(program, node)).flatten();
    let opaque_exit = |node: usize| match program.functions.get(node) {
        Some(function) if !function.exact => widest_exit(function.contract.traits),
        _ => Exit::bottom(),
    };
    let cells = (0..program.points_to.cell_count()).map(CellId::new);
    let mut tables = Tables {
        entries: (0..graph.len()).map(root_entry).collect(),
        exits: (0..graph.len()).map(opaque_exit).collect(),
        cells: cells.map(|cell| initial_constants(program, cell)).collect(),
    };
    let states: Vec<Mutex<Option<State>>> = program.functions.iter().map(|_| Mutex::new(None)).collect();

    let run = |name, tables: &Tables, uncalled: &dyn Fn(usize) -> Option<bool>| {
        let muted: Vec<Option<bool>> = (0..states.len()).map(uncalled).collect();
        solver.solve(name, graph.order.top_down(), |node, cx| match graph.node(node) {
            Node::Group(group) => update_group(&graph, tables, cx, node, group),
            Node::Function(_) => {
                let Some(muted) = muted[node] else { return };
                let mut state = states[node].lock();
                if cx.is_checking() {
                    *state = None;
                }
                propagate::update(&graph, tables, cx, node, muted, &mut state);
            }
        });
    };
    run("liveness", &tables, &|_| Some(false));
    let called: Vec<bool> = (0..states.len()).map(|node| tables.entries.peek(node).is_some()).collect();
    run("liveness of uncalled functions", &tables, &|node| (!called[node]).then_some(true));

    let constants_of = |(state, function): (&Mutex<Option<State>>, _)| {
        state.lock().as_ref().map(|state| state.constants(program.module, function)).unwrap_or_default()
    };
    let kept = if program.for_rewrites { &states[..] } else { &[] };
    let constants = kept.par_iter().zip(&program.functions).map(constants_of).collect();
    let finish = |(node, state): (usize, Mutex<Option<State>>)| {
        state.into_inner().map(|state| state.finish(program, node)).unwrap_or_default()
    };
    let (reach, callees) = states.into_par_iter().enumerate().map(meter::each(finish)).unzip();
    Liveness { reach, called, constants, callees }
}
