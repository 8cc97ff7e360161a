//! What each piece of unknown code costs, so that the user knows what to model first.

use attrium_engine::Order;
use attrium_ir::GlobalId;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Claim, Examiner, Unknown};

/// The most unknowns times questions that are weighed. Beyond it, those that are met least often are left out.
const BUDGET: usize = 1 << 32;
/// The unknowns that are followed at once, as the bits of a word.
const BATCH: usize = u64::BITS as usize;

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

        let links =
            || (0..).zip(reasons).flat_map(|(from, list)| list.iter().map(move |reason| (from, reason)));
        // The questions on one cycle have the same unknowns in their way.
        let order =
            Order::new(reasons.len(), links().filter_map(|(from, reason)| Some((from, reason.next?))));
        let group = |question: u32| order.component(question as usize);
        let numbers: FxHashMap<Unknown, usize> = unknowns.iter().copied().zip(0..).collect();
        let (mut edges, mut seeds) = (Vec::new(), vec![Vec::new(); unknowns.len().div_ceil(BATCH)]);
        for (from, reason) in links() {
            match (reason.next, reason.step.unknown.and_then(|unknown| numbers.get(&unknown))) {
                (Some(next), _) => edges.push((group(from), group(next))),
                (None, Some(number)) => seeds[number / BATCH].push((group(from), 1 << (number % BATCH))),
                (None, None) => {}
            }
        }
        edges.par_sort_unstable();
        edges.dedup();
        let mut asked: Vec<usize> = starts.iter().map(|&start| group(start as u32)).collect();
        asked.sort_unstable();
        let asked: Vec<&[usize]> = asked.chunk_by(|a, b| a == b).collect();

        let in_the_way = |seeds: &Vec<(usize, u64)>| {
            let mut found = vec![0; reasons.len()];
            seeds.iter().for_each(|&(group, bit)| found[group] |= bit);
            edges.iter().for_each(|&(from, to)| found[from] |= found[to]);
            asked.iter().map(|claims| found[claims[0]]).collect::<Vec<u64>>()
        };
        let batches: Vec<Vec<u64>> = seeds.par_iter().map(in_the_way).collect();
        let mut counts = vec![0; asked.len()];
        for batch in &batches {
            counts.iter_mut().zip(batch).for_each(|(count, found)| *count += found.count_ones());
        }
        let weigh = |(unknowns, batch): (&[Unknown], &Vec<u64>)| {
            // Many claims meet the same unknowns of a batch.
            let mut alike = FxHashMap::<u64, (usize, usize, f64)>::default();
            for ((&found, claims), &count) in
                batch.iter().zip(&asked).zip(&counts).filter(|entry| *entry.0.0 != 0)
            {
                let (blocked, alone, share) = alike.entry(found).or_default();
                *blocked += claims.len();
                *alone += if count == 1 { claims.len() } else { 0 };
                *share += claims.len() as f64 / f64::from(count);
            }
            let cost = |(bit, &unknown): (usize, &Unknown)| {
                let parts = alike.iter().filter(|entry| entry.0 >> bit & 1 == 1).map(|entry| entry.1);
                let (blocked, alone, share) =
                    parts.fold((0, 0, 0.0), |all, part| (all.0 + part.0, all.1 + part.1, all.2 + part.2));
                Cost { unknown, blocked, alone, share }
            };
            unknowns.iter().enumerate().map(cost).filter(|cost| cost.blocked > 0).collect::<Vec<_>>()
        };
        let mut costs: Vec<Cost> = unknowns.par_chunks(BATCH).zip(&batches).flat_map_iter(weigh).collect();
        // Rounded, so that the order of the sums breaks no tie.
        costs.sort_by_key(|cost| (std::cmp::Reverse((cost.share * 1e6).round() as u64), cost.unknown));
        costs
    }
}
