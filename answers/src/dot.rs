//! The live call graph, for Graphviz.

use std::collections::BTreeSet;
use std::io::{self, Write};

use attrium_attributes::Facts;
use attrium_frontend::printable;
use attrium_ir::{EntityRef, GlobalId};

use crate::Source;

/// Where the live calls of one function go.
#[derive(Default)]
pub(crate) struct Callees {
    pub direct: BTreeSet<GlobalId>,
    /// The numbers of sets of callees.
    pub sets: BTreeSet<usize>,
    /// The number of calls through a pointer whose targets are not known.
    pub unknown: usize,
}

impl Callees {
    pub fn of(source: &Source<'_>, facts: &Facts, function: GlobalId) -> Self {
        let (module, mut callees) = (source.module, Self::default());
        let Some((facts, body)) = facts.function(function).zip(module[function].body()) else {
            return callees;
        };
        for (inst, call) in body.calls().filter(|call| facts.is_live(call.0)) {
            let bounded = facts.indirect_calls().binary_search_by_key(&inst, |call| call.inst);
            match (module.direct_callee(call.callee), bounded) {
                (Some(callee), _) => {
                    callees.direct.extend((!module.name(callee).starts_with(b"llvm.")).then_some(callee))
                }
                (None, Ok(index)) => _ = callees.sets.insert(facts.indirect_calls()[index].callees),
                (None, Err(_)) => {
                    callees.unknown += usize::from(module.pools.constant_kind(call.callee).is_none())
                }
            }
        }
        callees
    }
}

/// Graphviz gives a meaning to a backslash and to HTML's entities.
fn quoted(text: &str) -> String {
    format!("\"{}\"", printable(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"))
}

/// Draws the `roots` and all that they reach. Indirect calls with the same targets share one point.
pub fn draw(source: &Source<'_>, facts: &Facts, roots: &[GlobalId], out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph calls {{\n  rankdir=LR;\n  node [shape=box, fontname=monospace];")?;
    let sets: Vec<&[GlobalId]> = facts.callee_sets().collect();
    let (mut work, mut seen): (BTreeSet<GlobalId>, _) = (roots.iter().copied().collect(), BTreeSet::new());
    let (mut seen_sets, mut has_unknown) = (BTreeSet::new(), false);
    while let Some(function) = work.pop_first() {
        if !seen.insert(function) {
            continue;
        }
        let (from, name, callees) =
            (function.index(), source.name(function), Callees::of(source, facts, function));
        let style = match facts.function(function) {
            None => ", shape=ellipse",
            Some(facts) if !facts.is_called() => ", color=gray, fontcolor=gray",
            Some(_) => "",
        };
        writeln!(
            out,
            "  f{from} [label={}, tooltip={}{style}];",
            quoted(name.short()),
            quoted(name.whole())
        )?;
        callees.direct.iter().try_for_each(|to| writeln!(out, "  f{from} -> f{};", to.index()))?;
        work.extend(&callees.direct);
        for &set in &callees.sets {
            writeln!(out, "  f{from} -> set{set} [style=dashed, arrowhead=none];")?;
            if seen_sets.insert(set) {
                writeln!(out, "  set{set} [shape=point];")?;
                sets[set]
                    .iter()
                    .try_for_each(|to| writeln!(out, "  set{set} -> f{} [style=dashed];", to.index()))?;
                work.extend(sets[set]);
            }
        }
        if callees.unknown > 0 {
            if !std::mem::replace(&mut has_unknown, true) {
                writeln!(out, "  unknown [label=\"unknown targets\", shape=octagon, color=red];")?;
            }
            writeln!(out, "  f{from} -> unknown [style=dashed, color=red];")?;
        }
    }
    writeln!(out, "}}")
}
