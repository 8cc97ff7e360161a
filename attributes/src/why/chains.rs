//! What a search has found: the shortest chain of each question, or one through each place in the user's own code.

use std::collections::VecDeque;
use std::sync::OnceLock;

use attrium_engine::Order;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::search::{Exploration, FAR, Forest, length};
use crate::framework::{Reason, Step};

/// All the ways from some questions to their causes.
pub struct Chains {
    found: Exploration,
    /// Whether a cycle of calls is a cause too.
    counts_cycles: bool,
}

/// The cause that a call is, if it lies on a cycle.
fn closing(step: Step, is_certain: bool) -> Reason<u32> {
    let text = match step.other {
        _ if step.is_choice() => "may call {} through a pointer, which leads back to it",
        _ if !step.is_certain => "may call {}, which leads back to it",
        Some(callee) if callee == step.function => "calls itself",
        _ if is_certain => "calls {}, which leads back to it",
        _ => "calls {}, which may lead back to it",
    };
    Reason::cause(Step { text, is_certain, ..step })
}

/// Joins each call through a pointer with the choice of its target.
fn merge_choices(steps: Vec<Step>) -> Vec<Step> {
    let (mut merged, last): (Vec<Step>, _) = (Vec::new(), steps.len() - 1);
    for (index, step) in steps.into_iter().enumerate() {
        match merged.last_mut().filter(|_| step.is_choice()) {
            Some(call) if index == last => {
                *call = Step { other: step.other, text: step.text, ..*call };
                call.is_certain &= step.is_certain;
            }
            Some(call) => call.other = step.other,
            None => merged.push(step),
        }
    }
    merged
}

impl Exploration {
    /// Makes causes of the calls that lie on a cycle: of all of them, or else only of those that go to the cycle's first
    /// function, so that the shortest chain goes all the way round.
    fn with_cycles(&self, takes_all: bool) -> Self {
        let mut closed = self.clone();
        for is_certain in [true, false] {
            let edges = self.reasons.iter().zip(0..).flat_map(|(reasons, from)| {
                let taken = reasons.iter().filter(move |reason| reason.step.is_certain || !is_certain);
                taken.filter_map(move |reason| Some((from, reason.next?, reason.step)))
            });
            let order = Order::new(self.reasons.len(), edges.clone().map(|(from, to, _)| (from, to)));
            let calls = edges.filter(|&(from, to, step): &(u32, u32, Step)| {
                step.other.is_some() && order.share_component(from as usize, to as usize)
            });
            let mut firsts = FxHashMap::default();
            for (_, to, _) in calls.clone() {
                let first = firsts.entry(order.component(to as usize)).or_insert(to);
                *first = to.min(*first);
            }
            for (from, to, step) in calls {
                if takes_all || firsts[&order.component(to as usize)] == to {
                    closed.reasons[from as usize].push(closing(step, is_certain));
                }
            }
        }
        closed
    }
}

/// Finds the places from which a cause is reached with no further step in the user's own code.
struct Places<'p> {
    found: &'p Exploration,
    /// For each reason of each question, whether its step is in that code.
    is_own: Vec<Vec<bool>>,
    /// How far each question is from a cause by other code alone: by certain steps, and by any.
    tails: [Vec<u32>; 2],
    /// For each group of targets, the ways on from those, which all its calls share.
    of_groups: Vec<OnceLock<Vec<Vec<Step>>>>,
}

impl Places<'_> {
    /// `reason`, and then the shortest way on to a cause through other code.
    fn tail(&self, mut reason: Reason<u32>, is_certain: bool) -> Option<Vec<Step>> {
        let (distances, mut steps) = (&self.tails[usize::from(!is_certain)], vec![reason.step]);
        while let Some(question) = reason.next.map(|next| next as usize) {
            let distance = Some(distances[question]).filter(|&distance| distance != FAR)?;
            let ways = self.found.reasons[question].iter().zip(&self.is_own[question]);
            let mut ways = ways.filter(|(way, is_own)| !**is_own && (way.step.is_certain || !is_certain));
            let is_shortest = |way: &Reason<u32>| {
                way.next.map_or(0, |next| distances[next as usize]).checked_add(length(way)) == Some(distance)
            };
            reason = *ways.find(|way| is_shortest(way.0))?.0;
            steps.push(reason.step);
        }
        Some(steps)
    }

    fn best_tail(&self, reason: Reason<u32>) -> Option<Vec<Step>> {
        self.tail(reason, true).or_else(|| self.tail(reason, false))
    }

    /// The ways on from one step: one, or one for each target of a call through a pointer.
    fn ends(&self, reason: Reason<u32>) -> Vec<Vec<Step>> {
        let next =
            reason.next.map(|next| (&self.found.reasons[next as usize], &self.of_groups[next as usize]));
        match next.filter(|next| next.0.first().is_some_and(|first| first.step.is_choice())) {
            Some((members, tails)) => {
                let tails =
                    tails.get_or_init(|| members.iter().filter_map(|&it| self.best_tail(it)).collect());
                tails.iter().map(|tail| [&[reason.step], &tail[..]].concat()).collect()
            }
            None => self.best_tail(reason).into_iter().collect(),
        }
    }

    /// A chain to each place below `start`. `ends` has those of each question.
    fn below(&self, start: u32, ends: &[Vec<Vec<Step>>]) -> Vec<Vec<Step>> {
        let (mut parents, mut visited) = (FxHashMap::from_iter([(start, None)]), vec![start]);
        // A place that certain calls reach is reported with those.
        for is_certain in [true, false] {
            let mut queue: VecDeque<u32> = visited.iter().copied().collect();
            while let Some(question) = queue.pop_front() {
                let reasons = self.found.reasons[question as usize].iter();
                for reason in reasons.filter(|reason| reason.step.is_certain || !is_certain) {
                    if let Some(next) = reason.next.filter(|next| !parents.contains_key(next)) {
                        parents.insert(next, Some((question, reason.step)));
                        queue.push_back(next);
                        visited.push(next);
                    }
                }
            }
        }
        // The function that is asked about counts as the user's, wherever it is from.
        let first = self.found.reasons[start as usize].iter().zip(&self.is_own[start as usize]);
        let mut chains: Vec<_> = first.filter(|way| !*way.1).flat_map(|way| self.ends(*way.0)).collect();
        for question in visited.into_iter().filter(|&question| !ends[question as usize].is_empty()) {
            let back = std::iter::successors(parents[&question], |parent| parents[&parent.0]);
            let mut way: Vec<Step> = back.map(|parent| parent.1).collect();
            way.reverse();
            chains.extend(ends[question as usize].iter().map(|end| [&way[..], end].concat()));
        }
        chains.into_iter().map(merge_choices).collect()
    }
}

impl Chains {
    pub(super) fn new(found: Exploration, counts_cycles: bool) -> Self {
        Self { found, counts_cycles }
    }

    /// The shortest chains of each question.
    pub fn shortest(&self) -> Forest {
        match self.counts_cycles {
            true => self.found.with_cycles(false).shortest_chains(),
            false => self.found.shortest_chains(),
        }
    }

    /// For each question, a chain through each step that `is_own` and after which no other is.
    pub fn through_each_place(&self, is_own: impl Fn(&Step) -> bool + Sync) -> Vec<Vec<Vec<Step>>> {
        let closed = self.counts_cycles.then(|| self.found.with_cycles(true));
        let found = closed.as_ref().unwrap_or(&self.found);
        let is_own = |step: &Step| !step.is_choice() && is_own(step);
        let places = Places {
            found,
            of_groups: vec![OnceLock::new(); found.reasons.len()],
            is_own: found
                .reasons
                .par_iter()
                .map(|all| all.iter().map(|it| is_own(&it.step)).collect())
                .collect(),
            tails: [true, false]
                .map(|only| found.distances(|step| !is_own(step) && (step.is_certain || !only))),
        };
        let ends_of = |(reasons, is_own): (&Vec<Reason<u32>>, &Vec<bool>)| {
            reasons.iter().zip(is_own).filter(|way| *way.1).flat_map(|way| places.ends(*way.0)).collect()
        };
        let ends: Vec<Vec<Vec<Step>>> = found.reasons.par_iter().zip(&places.is_own).map(ends_of).collect();
        found
            .starts
            .par_iter()
            .map(|start| start.map_or(Vec::new(), |start| places.below(start, &ends)))
            .collect()
    }
}
