//! What each kernel may use, through all that it calls. One solve serves every kernel.

use attrium_engine::lattice::BitSet;
use attrium_engine::{Lattice, Optimistic, Order, Solver, Table};
use attrium_ir::GlobalId;
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Context, Unit};
use super::definitions;
use super::items::Item;

/// Whether anything forbids contraction, and the variables by their places in [`Reach::variables`].
type Summary = (bool, BitSet);

pub struct Reach {
    nodes: FxHashMap<GlobalId, usize>,
    /// The items that are variables, in the order that they were met.
    variables: Vec<usize>,
    summaries: Vec<Summary>,
}

/// The items that a unit uses, and those within its constants that can hold an address.
pub fn used_items(cx: &Context<'_>, unit: &Unit) -> Vec<usize> {
    let (mut used, mut seen, mut next) = (unit.items.clone(), FxHashSet::default(), 0);
    while let Some(&index) = used.get(next) {
        if let item @ Item::Constant(constant) = cx.items.get(index)
            && (constant.is_specialised() || constant.op == Op::ConstantFunctionPointerINTEL)
        {
            used.extend(definitions::operands(item).into_iter().filter(|&operand| seen.insert(operand)));
        }
        next += 1;
    }
    used
}

impl Reach {
    /// `units` has every global that one of them uses.
    pub fn solve(cx: &Context<'_>, units: &[(GlobalId, &Unit)]) -> Self {
        let nodes: FxHashMap<GlobalId, usize> = units.iter().map(|unit| unit.0).zip(0..).collect();
        let (mut variables, mut places) = (Vec::new(), FxHashMap::default());
        let (mut own, mut successors) = (Vec::new(), Vec::new());
        for &(id, unit) in units {
            let (mut used, mut next) = (Vec::new(), Vec::new());
            for index in used_items(cx, unit) {
                let is_variable = match *cx.items.get(index) {
                    Item::Global(other) if other != id => {
                        next.push(nodes[&other]);
                        cx.module[other].variable().is_some()
                    }
                    Item::BuiltIn(..) | Item::ReadOnly(..) => true,
                    _ => false,
                };
                if is_variable {
                    used.push(*places.entry(index).or_insert_with(|| {
                        variables.push(index);
                        variables.len() - 1
                    }));
                }
            }
            own.push((unit.forbids_contraction, BitSet::from_iter(used)));
            successors.push(next);
        }
        let edges =
            (0..).zip(&successors).flat_map(|(from, next)| next.iter().map(move |&to| (from, to as u32)));
        let table: Table<Summary, Optimistic> = own.into_iter().collect();
        Solver::default().solve("reach", Order::new(units.len(), edges).bottom_up(), |node, cx| {
            let mut summary = Summary::bottom();
            for &next in &successors[node] {
                cx.read(&table, next, |theirs| summary.join(theirs));
            }
            cx.join(&table, node, &summary);
        });
        Self { nodes, variables, summaries: table.finish() }
    }

    pub fn forbids_contraction(&self, kernel: GlobalId) -> bool {
        self.summaries[self.nodes[&kernel]].0
    }

    /// The items of the variables that `kernel` may use.
    pub fn variables(&self, kernel: GlobalId) -> Vec<usize> {
        self.summaries[self.nodes[&kernel]].1.members().map(|place| self.variables[place]).collect()
    }
}
