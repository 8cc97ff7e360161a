//! The shortest chains from some questions to their causes, found together in linear time.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::hash::Hash;

use attrium_ir::cfg::Adjacency;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::framework::{Reason, Step};

/// Every question that some first ones lead to, numbered in the order of a breadth-first search.
#[derive(Clone)]
pub(super) struct Exploration {
    pub starts: Vec<Option<u32>>,
    pub reasons: Vec<Vec<Reason<u32>>>,
}

/// Where the chains of one question start in a [`Forest`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Causes {
    /// The shortest chain whose every step is certain.
    pub certain: Option<u32>,
    /// The shortest chain of any kind, if it is shorter than that.
    pub possible: Option<u32>,
}

/// Chains that share their tails.
#[derive(Debug, Default)]
pub struct Forest {
    /// A step, and the number of the link after it.
    pub links: Vec<(Step, Option<u32>)>,
    /// For each question, in the order asked.
    pub causes: Vec<Causes>,
    /// For each link, what is known of the chain that starts there.
    summaries: Vec<ChainSummary>,
}

/// How many steps at each end of a long chain are shown.
pub const STEPS_AT_EACH_END: usize = 20;

#[derive(Clone, Copy, Debug)]
struct ChainSummary {
    length: u32,
    /// The link from which it has no more than [`STEPS_AT_EACH_END`].
    end: u32,
    /// Its first link that is not certain.
    doubt: Option<u32>,
}

impl Forest {
    /// The steps from a link to its cause.
    pub fn chain(&self, first: u32) -> impl Iterator<Item = &Step> {
        let links = std::iter::successors(Some(first), |&link| self.links[link as usize].1);
        links.map(|link| &self.links[link as usize].0)
    }

    /// The same in constant time. Of the middle of a long chain it has only the first step, the first that is not
    /// certain, and that of the link `kept`.
    pub fn abridged(&self, first: u32, kept: impl FnOnce() -> Option<u32>) -> Vec<Step> {
        let (ChainSummary { length, end, doubt }, head) =
            (self.summaries[first as usize], STEPS_AT_EACH_END + 1);
        if length as usize <= head + STEPS_AT_EACH_END {
            return self.chain(first).copied().collect();
        }
        // A link comes after all that follow it in its chain.
        let mut middle: Vec<u32> = doubt.into_iter().chain(kept()).collect();
        middle.retain(|&link| link > end && self.summaries[link as usize].length <= length - head as u32);
        middle.sort_unstable();
        middle.dedup();
        let middle = middle.into_iter().rev().map(|link| &self.links[link as usize].0);
        self.chain(first).take(head).chain(middle).chain(self.chain(end)).copied().collect()
    }

    /// For each link, the last one of its chain whose step is `wanted`.
    pub fn last_links(&self, wanted: impl Fn(&Step) -> bool) -> Vec<Option<u32>> {
        let mut last: Vec<Option<u32>> = Vec::with_capacity(self.links.len());
        for ((step, next), link) in self.links.iter().zip(0..) {
            last.push(next.and_then(|next| last[next as usize]).or_else(|| wanted(step).then_some(link)));
        }
        last
    }

    pub(super) fn push(
        &mut self,
        steps: impl DoubleEndedIterator<Item = Step>,
        tail: Option<u32>,
    ) -> Option<u32> {
        steps.rev().fold(tail, |next, step| {
            let (link, rest) = (self.links.len() as u32, next.map(|next| self.summaries[next as usize]));
            let length = rest.map_or(1, |rest| rest.length + 1);
            let end = rest.filter(|_| length as usize > STEPS_AT_EACH_END).map_or(link, |rest| rest.end);
            let doubt = if step.is_certain { rest.and_then(|rest| rest.doubt) } else { Some(link) };
            self.summaries.push(ChainSummary { length, end, doubt });
            self.links.push((step, next));
            Some(link)
        })
    }
}

pub(super) const FAR: u32 = u32::MAX;

pub(super) fn length(reason: &Reason<u32>) -> u32 {
    u32::from(!reason.step.is_choice())
}

impl Exploration {
    /// It comes with the number of each question.
    pub fn new<Q: Copy + Eq + Hash + Send + Sync>(
        starts: impl IntoIterator<Item = Option<Q>>,
        reasons_of: impl Fn(Q) -> Vec<Reason<Q>> + Sync,
    ) -> (Self, FxHashMap<Q, u32>) {
        let mut numbers = FxHashMap::default();
        let mut number = |question: Q, found: &mut Vec<Q>| {
            let next = numbers.len() as u32;
            *numbers.entry(question).or_insert_with(|| {
                found.push(question);
                next
            })
        };
        let mut level = Vec::new();
        let starts = starts.into_iter().map(|start| Some(number(start?, &mut level))).collect();
        let mut reasons = Vec::new();
        while !level.is_empty() {
            let found: Vec<_> = std::mem::take(&mut level).into_par_iter().map(&reasons_of).collect();
            for list in found {
                let numbered = |reason: Reason<Q>| reason.map(|question| number(question, &mut level));
                reasons.push(list.into_iter().map(numbered).collect());
            }
        }
        (Self { starts, reasons }, numbers)
    }

    /// How many steps each question is from a cause, by the reasons that are `allowed`.
    pub fn distances(&self, allowed: impl Fn(&Step) -> bool) -> Vec<u32> {
        let (mut queue, mut edges) = (VecDeque::new(), Vec::new());
        for (question, reasons) in self.reasons.iter().enumerate() {
            for reason in reasons.iter().filter(|reason| allowed(&reason.step)) {
                match reason.next {
                    Some(next) => edges.push((next, (question as u32, length(reason)))),
                    None if reason.step.is_choice() => queue.push_front((question as u32, 0)),
                    None => queue.push_back((question as u32, 1)),
                }
            }
        }
        let askers = Adjacency::new(self.reasons.len(), &edges);
        let mut distances = vec![FAR; self.reasons.len()];
        while let Some((question, distance)) = queue.pop_front() {
            if distances[question as usize] == FAR {
                distances[question as usize] = distance;
                for &(asker, length) in askers.get(question as usize) {
                    if length == 0 {
                        queue.push_front((asker, distance))
                    } else {
                        queue.push_back((asker, distance + 1))
                    }
                }
            }
        }
        distances
    }

    /// Adds the shortest chain of each start to `forest`, if it is `wanted`, and returns its first link and length.
    fn plant(
        &self,
        forest: &mut Forest,
        allowed: impl Fn(&Step) -> bool,
        wanted: impl Fn(usize, u32) -> bool,
    ) -> Vec<Option<(u32, u32)>> {
        let distances = self.distances(&allowed);
        let find_best = |question: u32| {
            self.reasons[question as usize].iter().filter(|reason| allowed(&reason.step)).find(|reason| {
                let rest = reason.next.map_or(0, |next| distances[next as usize]);
                rest.checked_add(length(reason)) == Some(distances[question as usize])
            })
        };
        // Many calls may ask for the best target of one large group.
        let bests = vec![OnceCell::new(); self.reasons.len()];
        let best = |question: u32| *bests[question as usize].get_or_init(|| find_best(question));
        let mut links: Vec<Option<u32>> = vec![None; self.reasons.len()];
        let mut plant = |(index, start): (usize, &Option<u32>)| {
            let distance = Some(distances[(*start)? as usize]).filter(|&d| d != FAR && wanted(index, d))?;
            let (mut path, mut at) = (Vec::new(), *start);
            while let Some(question) = at.filter(|&question| links[question as usize].is_none()) {
                let Reason { mut step, mut next } = *best(question)?;
                if let Some(member) = next.and_then(best).filter(|member| member.step.is_choice()) {
                    (step.other, next) = (member.step.other, member.next);
                    step.text = if next.is_some() { step.text } else { member.step.text };
                }
                path.push((question, step));
                at = next;
            }
            let mut tail = at.and_then(|question| links[question as usize]);
            for (question, step) in path.into_iter().rev() {
                tail = forest.push([step].into_iter(), tail);
                links[question as usize] = tail;
            }
            Some((tail?, distance))
        };
        self.starts.iter().enumerate().map(&mut plant).collect()
    }

    pub fn shortest_chains(&self) -> Forest {
        let mut forest = Forest::default();
        let certain = self.plant(&mut forest, |step| step.is_certain, |_, _| true);
        let is_shorter = |index: usize, length| certain[index].is_none_or(|(_, other)| length < other);
        let possible = self.plant(&mut forest, |_| true, is_shorter);
        let first = |chain: &Option<(u32, u32)>| chain.map(|(link, _)| link);
        let causes = |(certain, possible)| Causes { certain: first(certain), possible: first(possible) };
        forest.causes = certain.iter().zip(&possible).map(causes).collect();
        forest
    }

    /// Whether each question leads to a cause by certain steps alone.
    pub fn has_certain_cause(&self) -> Vec<bool> {
        self.distances(|step| step.is_certain).into_iter().map(|distance| distance != FAR).collect()
    }
}
