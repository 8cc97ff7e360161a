//! The pairs of values that had best share a variable, since a copy joins them.

use std::cmp::Reverse;

use petgraph::unionfind::UnionFind;

use crate::mir::{Function, Op, Reg};

/// Two values with a copy between them, unless they share a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Affinity {
    pub values: [Reg; 2],
    /// An estimate of how often that copy would run.
    pub cost: u64,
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
            // At equal cost, phis are coalesced first, since a copy on an edge may cost a jump too. Explicit copies come
            // last: if a copy must be made, that is its place.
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
