//! How many steps the relations get in a survey, which asks about hundreds of functions at once.
//!
//! Most functions that fail a survey do so rightly, and following each to the end costs a hundred times the analysis.
//! So each gets its full steps only until several have failed for good, which settles the outcome of the run. From
//! then on the steps come from a credit, which starts in proportion to the program and grows with each function that
//! turns out to pass.

use attrium_ir::{BlockId, EntityRef};
use attrium_relations::is_dead_end;
use fixedbitset::FixedBitSet;
use rayon::prelude::*;

use crate::framework::{Scope, Stage, Step};
use crate::why::search::{Exploration, FAR};

/// How many functions may fail a survey before it saves its pains.
pub const FEW_FAILURES: usize = 8;

fn knob(name: &str, usual: usize) -> usize {
    std::env::var(name).ok().and_then(|it| it.parse().ok()).unwrap_or(usual)
}

/// How likely the relations are to rule out all the ways of a function, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Prospect {
    /// Each way leads through the failure of a check.
    Good,
    Fair,
    /// One way has no branch that could be ruled out.
    None,
}

/// The blocks that each return comes after, and those that can only fail.
fn landmarks(scope: Scope<'_>) -> [FixedBitSet; 2] {
    let (view, mut sets) = (scope.view, [(); 2].map(|()| FixedBitSet::with_capacity(scope.view.body.block_count())));
    let mut returns = scope.returns().map(|inst| view.block(inst));
    let mut last = returns.next().unwrap_or(BlockId::ENTRY);
    for block in returns {
        while !view.dominators.dominates(last, block) {
            last = view.dominators.parent(last).unwrap_or(BlockId::ENTRY);
        }
    }
    sets[0].extend(std::iter::successors(Some(last), |&block| view.dominators.parent(block)).map(BlockId::index));
    let dead_ends = view.dominator_order().iter().filter(|visit| is_dead_end(visit) && visit.block != BlockId::ENTRY);
    sets[1].extend(dead_ends.map(|visit| visit.block.index()));
    sets
}

/// The prospect of each question.
pub(super) fn prospects(stage: &Stage<'_>, found: &Exploration, is_met: impl Fn(usize) -> bool + Sync) -> Vec<Prospect> {
    let of_node = |node| stage.scope(node).filter(|_| is_met(node)).map(landmarks);
    let landmarks: Vec<_> = (0..stage.program.functions.len()).into_par_iter().map(of_node).collect();
    let is_in = |step: &Step, set: usize| {
        let node = stage.program.number(step.function)?;
        let block = stage.scope(node)?.view.own_body.block_of(step.inst?);
        Some(landmarks[node].as_ref()?[set].contains(block.index()))
    };
    let (sure, unchecked) = rayon::join(
        || found.distances(|step| step.is_certain && is_in(step, 0) == Some(true)),
        || found.distances(|step| is_in(step, 1) != Some(true)),
    );
    let prospect = |distances| match distances {
        (_, FAR) => Prospect::Good,
        (FAR, _) => Prospect::Fair,
        _ => Prospect::None,
    };
    sure.into_iter().zip(unchecked).map(prospect).collect()
}

/// What the searches of one survey have spent and found.
pub(super) struct Ration {
    credit: usize,
    failures: usize,
    passes: usize,
    /// The functions that have not been given their full steps.
    pub short: usize,
}

impl Ration {
    pub fn new(stage: &Stage<'_>) -> Self {
        let views = stage.program.functions.iter().flat_map(|function| &function.view);
        let credit = knob("K_CREDIT", 20) * views.map(|view| view.body.inst_count()).sum::<usize>() / 10;
        Self { credit, failures: 0, passes: 0, short: 0 }
    }

    pub fn add_failures(&mut self, count: usize) {
        self.failures += count;
    }

    /// How many functions to take next, and the steps for each, of the `full` ones. `None` if there are none left.
    pub fn next(&self, full: usize) -> Option<(usize, usize)> {
        let count = FEW_FAILURES + self.passes;
        let steps = if self.failures > knob("K_FEW", FEW_FAILURES) { full.min(self.credit / count).min(knob("K_MAX", usize::MAX)) } else { full };
        (steps >= full.min(knob("K_LEAST", 1000))).then_some((count, steps))
    }

    /// Notes what became of one function.
    pub fn record(&mut self, spent: usize, passes: bool) {
        self.credit = self.credit.saturating_sub(spent);
        match passes {
            true => (self.passes, self.credit) = (self.passes + 1, self.credit + knob("K_REWARD", 8) * spent),
            false => self.failures += 1,
        }
    }
}
