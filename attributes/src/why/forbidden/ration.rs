//! How many steps the relations get in a survey, which asks about hundreds of functions at once.
//!
//! Most functions that fail a survey do so rightly, and following each to the end costs a hundred times the analysis.
//! Those that the relations clear mostly have little code below them. So the smallest go first, and each gets its full
//! steps only until several have failed for good, which settles the outcome of the run. From then on the steps come from
//! a credit, which starts in proportion to the program and grows with each function that turns out to pass.

use crate::framework::Stage;

/// How many functions may fail a survey before it saves its pains.
pub const FEW_FAILURES: usize = 8;

/// The first credit, for each instruction of the program.
const STEPS_FOR_INSTRUCTION: usize = 2;

/// On credit: the most steps for each instruction in and below a function, and what a pass earns for each that it took.
const STEPS_FOR_SIZE: usize = 32;
const REWARD: usize = 8;

/// What the searches of one survey have spent and found.
pub(super) struct Ration {
    /// By node: the instructions of a body with its callees in place, up to a limit.
    sizes: Vec<usize>,
    credit: usize,
    failures: usize,
    passes: usize,
    /// Whether a function has failed that was not given its full steps.
    pub is_short: bool,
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
        Self { sizes, credit: STEPS_FOR_INSTRUCTION * total, failures: 0, passes: 0, is_short: false }
    }

    pub fn size(&self, node: usize) -> usize {
        self.sizes[node]
    }

    /// The steps, out of the `full` ones, for as many of these nodes as are to be taken next. Those run side by side.
    pub fn allot(&self, nodes: impl Iterator<Item = usize>, full: usize) -> Vec<usize> {
        let (nodes, mut left) = (nodes.take(FEW_FAILURES + 1 + self.passes), self.credit);
        if self.failures <= FEW_FAILURES {
            return nodes.map(|_| full).collect();
        }
        let on_credit = |node: usize| {
            left = left.checked_sub(self.sizes[node].min(full))?;
            Some(full.min(STEPS_FOR_SIZE * self.sizes[node]).min(self.credit))
        };
        nodes.map_while(on_credit).collect()
    }

    /// Notes what became of one function.
    pub fn record(&mut self, spent: usize, passes: bool) {
        self.credit = self.credit.saturating_sub(spent);
        match passes {
            true => (self.passes, self.credit) = (self.passes + 1, self.credit + REWARD * spent),
            false => self.failures += 1,
        }
    }
}
