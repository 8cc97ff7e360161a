//! Chooses which values share a variable, so that the copies that are left cost the least.
//!
//! The best choice is NP-hard. This merges greedily, dearest copy first, and then tries again with each copy that
//! was left put first.

use rustc_hash::FxHashMap;

use super::affinity::{Affinity, webs};
use super::interference::Conflicts;
use crate::mir::{Function, Reg};

/// How often a web is merged again in another order.
const RETRIES: usize = 16;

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
