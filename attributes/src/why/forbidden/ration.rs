//! How many steps the relations get in a survey, which asks about many functions at once.
//!
//! Most functions that fail a survey do so rightly, and following each to the end costs a hundred times the analysis.
//! Those that the relations clear mostly have little code below them. So the smallest go first, and each gets its full
//! steps only until several have failed for good, which settles the outcome of the run. From then on the steps come from
//! a credit, which starts in proportion to the program and grows with each function that turns out to pass.
//!
//! Size misleads where most of the code below a function is not needed for its proof. So each function also gets a
//! quick try, credit or not. That shrinks smoothly as more is asked, and is gone at about 700 verdicts.
//!
//! A survey of several searches would still pay for large failures in the first, while small ones wait in the others.
//! So it looks ahead at those, once, before it gives a large function its full steps.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::framework::Stage;

/// How many functions may fail a survey before it saves its pains.
pub const FEW_FAILURES: usize = 8;

/// The first credit, for each instruction of the program.
const STEPS_FOR_INSTRUCTION: usize = 2;

/// On credit: the most steps for each instruction in and below a function, and what a pass earns for each that it took.
const STEPS_FOR_SIZE: usize = 32;
const REWARD: usize = 8;

/// The steps that a function is expected to take, for each instruction in and below it.
const USUAL_STEPS_FOR_SIZE: usize = 8;

/// The steps for the quick tries of all verdicts, the number of verdicts at which only half of those are given, and the
/// fewest that are of use for one.
const STEPS_FOR_TRIES: usize = 10_000_000;
const MANY_VERDICTS: usize = 200;
const LEAST_TRY: usize = 256;

/// The most instructions in and below a function that is worth looking ahead for.
const SMALL: usize = 1_000;

/// A run of searches that share their steps.
#[derive(Clone, Copy)]
pub struct Survey {
    /// How many verdicts it asks for.
    pub verdicts: usize,
    /// Whether an earlier analysis has settled it, with a failure that is certain.
    pub is_lost: bool,
}

impl Survey {
    fn quick_try(self) -> usize {
        let crowding = self.verdicts.saturating_pow(4) / MANY_VERDICTS.pow(3);
        Some(STEPS_FOR_TRIES / (self.verdicts + crowding).max(1))
            .filter(|&steps| steps >= LEAST_TRY)
            .unwrap_or(0)
    }
}

/// What the searches of one survey have spent and found.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    credit: usize,
    passes: usize,
    /// Whether a function has failed that was not given its full steps.
    pub is_short: bool,
}

/// How far the look ahead has come.
#[derive(Clone, Copy)]
enum Ahead {
    Pending,
    /// With the tally from before it.
    Running(Tally),
    Done,
}

#[derive(Clone)]
pub(super) struct Ration {
    /// By node: the instructions of a body with its callees in place, up to a limit.
    sizes: Arc<[usize]>,
    quick_try: usize,
    pub tally: Tally,
    /// The verdicts that have failed, until there are enough to settle the survey.
    failures: FxHashSet<usize>,
    is_settled: bool,
    /// Whether one of those is broken for certain, so that no closer analysis will clear it.
    has_broken: bool,
    ahead: Ahead,
}

impl Ration {
    /// `most` is the limit of the sizes.
    pub fn new(stage: &Stage<'_>, most: usize, survey: Survey) -> Self {
        let (mut sizes, mut total) = (vec![0; stage.graph.len()], 0);
        for scope in stage.graph.order.successors_first().filter_map(|node| stage.scope(node)) {
            let (node, own) = (scope.node, scope.view.body.inst_count());
            let below =
                scope.calls().filter_map(|call| stage.graph.target(node, call.id)).map(|it| sizes[it]);
            sizes[node] =
                if stage.graph.order.is_cyclic(node) { most } else { most.min(own + below.sum::<usize>()) };
            total += own;
        }
        Self {
            sizes: sizes.into(),
            quick_try: survey.quick_try(),
            tally: Tally { credit: STEPS_FOR_INSTRUCTION * total, ..Tally::default() },
            failures: FxHashSet::default(),
            is_settled: survey.is_lost,
            has_broken: survey.is_lost,
            ahead: Ahead::Pending,
        }
    }

    /// A ration of its own for a search that decides no verdict. It has only the quick tries.
    pub fn for_note(&self) -> Self {
        Self { tally: Tally::default(), is_settled: true, ..self.clone() }
    }

    pub fn size(&self, node: usize) -> usize {
        self.sizes[node]
    }

    pub fn is_small(&self, node: usize) -> bool {
        self.sizes[node] <= SMALL
    }

    pub fn is_settled(&self) -> bool {
        self.is_settled
    }

    pub fn is_lost(&self) -> bool {
        self.is_settled && self.has_broken
    }

    pub fn is_looking_ahead(&self) -> bool {
        matches!(self.ahead, Ahead::Running(_))
    }

    /// Returns false if that is of no use any more.
    pub fn start_looking_ahead(&mut self) -> bool {
        let starts = matches!(self.ahead, Ahead::Pending) && !self.is_settled();
        if starts {
            self.ahead = Ahead::Running(self.tally);
        }
        starts
    }

    /// The functions that it has met will come up again, so all that remains is which have failed.
    pub fn stop_looking_ahead(&mut self) {
        if let Ahead::Running(before) = std::mem::replace(&mut self.ahead, Ahead::Done) {
            self.tally = before;
        }
    }

    /// The steps, out of the `full` ones, for as many of these nodes as are to be taken next. Those run side by side.
    pub fn allot(&self, nodes: impl Iterator<Item = usize>, full: usize, may_look_ahead: bool) -> Vec<usize> {
        let Tally { credit, passes, .. } = self.tally;
        if !self.is_settled() {
            // Hardly more than it would take to settle the survey, unless most pass.
            let nodes = nodes.take(FEW_FAILURES + 1 - self.failures.len() + passes / FEW_FAILURES);
            let large_ones_wait = may_look_ahead && matches!(self.ahead, Ahead::Pending);
            return nodes.take_while(|&node| !large_ones_wait || self.is_small(node)).map(|_| full).collect();
        } else if self.is_looking_ahead() {
            return Vec::new();
        }
        let mut left = credit;
        let on_credit = |node: usize| {
            let size = self.sizes[node];
            let (usual, most) = (USUAL_STEPS_FOR_SIZE * size, STEPS_FOR_SIZE * size);
            let granted = match left >= size.min(full) {
                _ if usual <= self.quick_try => most,
                true => most.min(credit),
                false => 0,
            };
            left = left.saturating_sub(usual);
            Some(granted.max(self.quick_try).min(full)).filter(|&steps| steps > 0)
        };
        nodes.take(FEW_FAILURES + 1 + passes).map_while(on_credit).collect()
    }

    /// Notes what became of one verdict.
    pub fn record(&mut self, verdict: usize, spent: usize, passes: bool, is_broken: bool) {
        let tally = &mut self.tally;
        tally.credit = tally.credit.saturating_sub(spent);
        match passes {
            true => (tally.passes, tally.credit) = (tally.passes + 1, tally.credit + REWARD * spent),
            false if self.is_settled => {}
            false => {
                self.failures.insert(verdict);
                self.has_broken |= is_broken;
            }
        }
        self.is_settled |= self.failures.len() > FEW_FAILURES;
    }
}
