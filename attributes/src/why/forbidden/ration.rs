//! How many steps the relations get in a survey, which asks about hundreds of functions at once.
//!
//! Most functions that fail a survey do so rightly, and following each to the end costs a hundred times the analysis.
//! Those that the relations clear mostly have little code below them. So the smallest go first, and each gets its full
//! steps only until several have failed for good, which settles the outcome of the run. From then on the steps come from
//! a credit, which starts in proportion to the program and grows with each function that turns out to pass.
//!
//! A survey of several searches would still pay for large failures in the first, while small ones wait in the others.
//! So it looks ahead at those, once, before it gives a large function its full steps.

use crate::framework::Stage;

/// How many functions may fail a survey before it saves its pains.
pub const FEW_FAILURES: usize = 8;

/// The first credit, for each instruction of the program.
const STEPS_FOR_INSTRUCTION: usize = 2;

/// On credit: the most steps for each instruction in and below a function, and what a pass earns for each that it took.
const STEPS_FOR_SIZE: usize = 32;
const REWARD: usize = 8;

/// The most instructions in and below a function that is worth looking ahead for.
const SMALL: usize = 1_000;

/// What the searches of one survey have spent and found.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    credit: usize,
    failures: usize,
    passes: usize,
    /// Whether a function has failed that was not given its full steps.
    pub is_short: bool,
}

/// How far the look ahead has come.
enum Ahead {
    Pending,
    /// With the tally from before it.
    Running(Tally),
    Done,
}

pub(super) struct Ration {
    /// By node: the instructions of a body with its callees in place, up to a limit.
    sizes: Vec<usize>,
    pub tally: Tally,
    ahead: Ahead,
}

impl Ration {
    /// `most` is the limit of the sizes.
    pub fn new(stage: &Stage<'_>, most: usize) -> Self {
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
            sizes,
            tally: Tally { credit: STEPS_FOR_INSTRUCTION * total, ..Tally::default() },
            ahead: Ahead::Pending,
        }
    }

    pub fn size(&self, node: usize) -> usize {
        self.sizes[node]
    }

    pub fn is_small(&self, node: usize) -> bool {
        self.sizes[node] <= SMALL
    }

    pub fn is_settled(&self) -> bool {
        self.tally.failures > FEW_FAILURES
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

    /// The functions that it has met will come up again, so all that remains is whether they have settled the survey.
    pub fn stop_looking_ahead(&mut self) {
        if let Ahead::Running(before) = std::mem::replace(&mut self.ahead, Ahead::Done) {
            let failures = if self.is_settled() { self.tally.failures } else { before.failures };
            self.tally = Tally { failures, ..before };
        }
    }

    /// The steps, out of the `full` ones, for as many of these nodes as are to be taken next. Those run side by side.
    pub fn allot(&self, nodes: impl Iterator<Item = usize>, full: usize, may_look_ahead: bool) -> Vec<usize> {
        let Tally { credit, passes, .. } = self.tally;
        let (nodes, mut left) = (nodes.take(FEW_FAILURES + 1 + passes), credit);
        if !self.is_settled() {
            let large_ones_wait = may_look_ahead && matches!(self.ahead, Ahead::Pending);
            return nodes.take_while(|&node| !large_ones_wait || self.is_small(node)).map(|_| full).collect();
        } else if self.is_looking_ahead() {
            return Vec::new();
        }
        let on_credit = |node: usize| {
            left = left.checked_sub(self.sizes[node].min(full))?;
            Some(full.min(STEPS_FOR_SIZE * self.sizes[node]).min(credit))
        };
        nodes.map_while(on_credit).collect()
    }

    /// Notes what became of one function.
    pub fn record(&mut self, spent: usize, passes: bool) {
        let tally = &mut self.tally;
        tally.credit = tally.credit.saturating_sub(spent);
        match passes {
            true => (tally.passes, tally.credit) = (tally.passes + 1, tally.credit + REWARD * spent),
            false => tally.failures += 1,
        }
    }
}
