//! What each piece of unknown code costs, so that the user knows what to model first.

use attrium_engine::{Optimistic, Order, Solver, Table};
use attrium_ir::GlobalId;
use rayon::prelude::*;

use super::{Claim, Examiner, Unknown};

/// The most unknowns times questions that are weighed. Beyond it, those that are met least often are left out.
const BUDGET: usize = 1 << 32;

/// What one unknown function or call costs.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// The function or call.
    pub unknown: Unknown,
    /// The claims that it stands in the way of. Those that live code breaks anyway do not count.
    pub blocked: usize,
    /// Those of them that no other unknown stands in the way of.
    pub alone: usize,
    /// Their number, if each is shared equally among all the unknowns in its way.
    pub share: f64,
}

/// Some of 64 unknowns.
#[derive(Clone, Copy, PartialEq)]
struct Among(u64);

impl attrium_engine::Lattice for Among {
    fn bottom() -> Self {
        Self(0)
    }

    fn join(&mut self, other: &Self) -> bool {
        attrium_engine::lattice::replace(self, Self(self.0 | other.0))
    }
}

impl Examiner<'_> {
    /// The unknown code in the way of these claims, the most costly first.
    pub fn costs(&self, claims: &[(GlobalId, Claim)]) -> Vec<Cost> {
        let exploration = self.explore(claims);
        let (reasons, is_lost) = (&exploration.reasons, exploration.has_certain_cause());
        let starts: Vec<usize> = exploration
            .starts
            .iter()
            .flatten()
            .map(|&start| start as usize)
            .filter(|&start| !is_lost[start])
            .collect();
        let mut met: Vec<Unknown> =
            reasons.iter().flatten().filter_map(|reason| reason.step.unknown).collect();
        met.par_sort_unstable();
        let mut runs: Vec<&[Unknown]> = met.chunk_by(|a, b| a == b).collect();
        runs.sort_by_key(|run| std::cmp::Reverse(run.len()));
        let unknowns: Vec<Unknown> =
            runs.iter().take(BUDGET / reasons.len().max(1)).map(|run| run[0]).collect();

        let edges = (0..)
            .zip(reasons)
            .flat_map(|(from, list)| list.iter().filter_map(move |r| Some((from, r.next?))));
        let order = Order::new(reasons.len(), edges);
        let in_the_way = |batch: &[Unknown]| {
            let table = Table::<Among, Optimistic>::new(reasons.len());
            Solver::default().solve("costs", order.bottom_up(), |question, cx| {
                let bit =
                    |unknown| batch.iter().position(|&member| member == unknown).map_or(0, |at| 1 << at);
                let all = reasons[question].iter().fold(0, |all, reason| {
                    all | reason.next.map_or_else(
                        || reason.step.unknown.map_or(0, bit),
                        |next| cx.get(&table, next as usize).0,
                    )
                });
                cx.set(&table, question, Among(all));
            });
            let table = table.finish();
            starts.iter().map(|&start| table[start].0).collect::<Vec<u64>>()
        };
        let batches: Vec<Vec<u64>> = unknowns.chunks(64).map(in_the_way).collect();
        let counts: Vec<u32> =
            (0..starts.len()).map(|at| batches.iter().map(|batch| batch[at].count_ones()).sum()).collect();
        let cost = |(index, &unknown): (usize, &Unknown)| {
            let blocked =
                || batches[index / 64].iter().zip(&counts).filter(|entry| entry.0 >> (index % 64) & 1 == 1);
            Cost {
                unknown,
                blocked: blocked().count(),
                alone: blocked().filter(|entry| *entry.1 == 1).count(),
                share: blocked().map(|entry| 1.0 / f64::from(*entry.1)).sum(),
            }
        };
        let mut costs: Vec<Cost> =
            unknowns.par_iter().enumerate().map(cost).filter(|cost| cost.blocked > 0).collect();
        costs.sort_by(|a, b| b.share.total_cmp(&a.share).then(a.unknown.cmp(&b.unknown)));
        costs
    }
}
