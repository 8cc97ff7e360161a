//! Chooses which values share a variable, so that the copies that are left cost the least.
//!
//! The best choice is NP-hard. This merges greedily, dearest copy first, and then tries again with each copy that
//! was left put first.

use std::cmp::Reverse;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::interference::Conflicts;
use crate::mir::{Function, Op, Reg};

/// How often a web is merged again in another order.
const RETRIES: usize = 16;

/// Two values with a copy between them, unless they share a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Affinity {
    values: [Reg; 2],
    /// An estimate of how often that copy would run.
    cost: u64,
}

/// All affinities, in the order in which they are first tried.
pub(super) fn affinities(function: &Function) -> Vec<Affinity> {
    let cost = |block| 1 << (3 * function.loops_around(block).take(10).count());
    let mut found = Vec::new();
    for (index, block) in function.blocks.iter().enumerate() {
        for phi in &block.phis {
            let edges = phi.sources.iter().zip(&block.predecessors);
            found.extend(
                edges.map(|(&source, &from)| (0, Affinity { values: [phi.dst, source], cost: cost(from) })),
            );
        }
        for inst in &block.insts {
            // A copy on an edge may cost a jump too, and an explicit copy is the place that is meant for one.
            let rank = if inst.op == Op::Copy { 2 } else { 1 };
            found.extend(
                inst.dst
                    .zip(inst.carried())
                    .map(|values| (rank, Affinity { values: values.into(), cost: cost(index) })),
            );
        }
    }
    found.sort_by_key(|(rank, affinity)| (Reverse(affinity.cost), *rank));
    found.into_iter().map(|(_, affinity)| affinity).collect()
}

/// For each value with an affinity, a number for all those that affinities connect it with.
pub(super) fn webs(function: &Function, affinities: &[Affinity]) -> Vec<Option<usize>> {
    let mut sets = UnionFind::new(function.shapes.len());
    affinities.iter().for_each(|affinity| _ = sets.union(affinity.values[0], affinity.values[1]));
    let mut webs = vec![None; function.shapes.len()];
    affinities
        .iter()
        .flat_map(|affinity| affinity.values)
        .for_each(|value| webs[value] = Some(sets.find_mut(value)));
    webs
}

/// The variables of one web.
struct Merged {
    variables: FxHashMap<Reg, Reg>,
    left: Vec<Affinity>,
}

impl Merged {
    fn greedily(order: &[Affinity], conflicts: &Conflicts) -> Self {
        let mut variables: FxHashMap<_, _> =
            order.iter().flat_map(|affinity| affinity.values).map(|value| (value, value)).collect();
        let mut members: FxHashMap<_, _> = variables.keys().map(|&value| (value, vec![value])).collect();
        let mut left = Vec::new();
        for affinity in order {
            let mut pair = affinity.values.map(|value| variables[&value]);
            pair.sort_by_key(|variable| members[variable].len());
            let [small, large] = pair;
            if small == large {
                continue;
            }
            if members[&small]
                .iter()
                .flat_map(|&value| conflicts.of(value))
                .any(|other| variables[other] == large)
            {
                left.push(*affinity);
                continue;
            }
            let moved = members.remove(&small).unwrap_or_default();
            variables.extend(moved.iter().map(|&value| (value, large)));
            members.entry(large).or_default().extend(moved);
        }
        Self { variables, left }
    }

    fn cost(&self) -> u64 {
        self.left.iter().map(|affinity| affinity.cost).sum()
    }
}

/// The variable of each value.
pub(super) fn coalesce(function: &Function, affinities: &[Affinity], conflicts: &Conflicts) -> Vec<Reg> {
    let webs = webs(function, affinities);
    let mut orders: FxHashMap<_, Vec<_>> = FxHashMap::default();
    affinities
        .iter()
        .for_each(|affinity| orders.entry(webs[affinity.values[0]]).or_default().push(*affinity));

    let mut variables: Vec<_> = (0..function.shapes.len()).collect();
    for mut order in orders.into_values() {
        let mut best = Merged::greedily(&order, conflicts);
        let mut untried = best.left.clone();
        for _ in 0..RETRIES {
            let Some(first) = untried.pop() else { break };
            let mut other = order.clone();
            other.sort_by_key(|affinity| *affinity != first);
            let merged = Merged::greedily(&other, conflicts);
            if merged.cost() < best.cost() {
                (untried, best, order) = (merged.left.clone(), merged, other);
            }
        }
        best.variables.into_iter().for_each(|(value, variable)| variables[value] = variable);
    }
    variables
}
