//! Relations between values: which branches cannot be taken, because of what earlier ones have tested.
//!
//! A function is evaluated symbolically, once, with the callees that matter evaluated in place. Each value becomes a
//! linear form over some variables, and each block a path of tests. Nothing is solved until someone asks whether a
//! point can be reached, and then only what bears on that point is looked at.

mod checks;
mod evaluate;
mod linear;
mod number;
mod prove;
mod terms;

use std::sync::OnceLock;

use attrium_ir::attributes::MemoryEffects;
use attrium_ir::loops::Loops;
use attrium_ir::{BlockId, CallId, InstId, IntPredicate, Value};
use attrium_program::contract::{Traits, Uses};
use attrium_program::reach::Reach;
use attrium_program::{Program, View};

pub use checks::{Check, blocks_lacking_flags, is_dead_end};
use evaluate::Record;
pub use prove::ProofLimits;
use prove::Prover;
use terms::PathId;

/// What other analyses have proved. A function is its number in the program, and its code is that of its view.
pub trait Facts: Sync {
    /// The part of a body that may run.
    fn reach(&self, function: usize) -> &Reach;
    /// The function that a call goes to, if there is only one.
    fn callee(&self, function: usize, call: CallId) -> Option<usize>;
    /// The most that a call does.
    fn effects(&self, function: usize, call: CallId) -> (Traits, MemoryEffects);
    /// The most that a call does with one argument.
    fn uses(&self, function: usize, call: CallId, position: usize) -> Uses;
    /// The first and last member of a range, which may wrap, that holds an integer unless that is poison.
    fn range(&self, function: usize, value: Value) -> Option<(u64, u64)>;
}

/// How far an evaluation goes. Its cost is bounded by the sum of the two budgets.
#[derive(Clone, Copy)]
pub struct Effort<'e> {
    /// After this many instructions, no more callees are evaluated.
    pub instructions: usize,
    /// After this many steps, nothing more is proved.
    pub steps: usize,
    /// How many of them one question may take.
    pub proof_limits: ProofLimits,
    /// How many attempts may guess what escapes and what a loop writes.
    pub guessing_attempts: usize,
    /// The size up to which any callee is evaluated, for what it returns and stores.
    pub small_callee: usize,
    /// The most instructions of such callees together.
    pub small_callees: usize,
    /// The callees that are evaluated whatever their size.
    pub matters: &'e dyn Fn(usize) -> bool,
    /// The blocks of the evaluated function that may be asked about, unless all may. Code that leads to none of them is
    /// left out, and so is the code of callees that can only fail.
    pub asked: Option<&'e [BlockId]>,
    /// Whether to prepare for [`Evaluation::missing_flags`].
    pub notes_flags: bool,
    /// What [`Evaluation::holds`] may be asked, sorted by instruction.
    pub claims: &'e [Claim],
}

impl Default for Effort<'_> {
    fn default() -> Self {
        Self {
            instructions: 4_000,
            steps: 100_000,
            proof_limits: ProofLimits::THOROUGH,
            guessing_attempts: 8,
            small_callee: 80,
            small_callees: usize::MAX,
            matters: &|_| false,
            asked: None,
            notes_flags: false,
            claims: &[],
        }
    }
}

impl Effort<'_> {
    /// Enough for one body and its small callees.
    pub fn for_body(view: &View<'_>, steps: usize) -> Self {
        let usual = Self::default();
        Self { instructions: usual.instructions + 2 * view.body.inst_count(), steps, ..usual }
    }
}

/// That two values compare in some way whenever an instruction of the evaluated function, other than a phi, is about to
/// run. Both must dominate it. Nothing is claimed of `undef` or poison.
#[derive(Clone, Copy, Debug)]
pub struct Claim {
    /// The instruction.
    pub at: InstId,
    /// How they compare.
    pub predicate: IntPredicate,
    /// The values.
    pub operands: [Value; 2],
}

/// What the evaluations of one program share.
pub struct Relations<'r> {
    program: &'r Program<'r>,
    facts: &'r dyn Facts,
    /// By function: its loops, if its body can be evaluated.
    loops: Vec<OnceLock<Option<Loops>>>,
}

/// One call of a function within an evaluation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Activation(u32);

impl Activation {
    /// That of the function which was evaluated.
    pub const ROOT: Self = Self(0);
}

/// A place in an evaluation.
#[derive(Clone, Copy, Debug)]
pub struct Point(PathId);

/// One way in which a call instruction is made.
#[derive(Clone, Copy, Debug)]
pub struct Invocation {
    /// Where.
    pub point: Point,
    /// The function that a pointer has turned out to hold.
    pub resolved: Option<usize>,
    /// The evaluation of the callee, if it has one.
    pub activation: Option<Activation>,
}

/// A function's executions, in a form that can be asked about.
pub struct Evaluation {
    prover: Prover,
    records: Vec<Record>,
    cost: usize,
}

impl<'r> Relations<'r> {
    /// Prepares nothing yet.
    pub fn new(program: &'r Program<'r>, facts: &'r dyn Facts) -> Self {
        Self { program, facts, loops: program.functions.iter().map(|_| OnceLock::new()).collect() }
    }

    fn loops(&self, function: usize) -> Option<&Loops> {
        self.loops[function].get_or_init(|| evaluate::loops_of(&self.program.functions[function])).as_ref()
    }

    /// Evaluates a function for any arguments. `None` if its control flow is of a kind that is not followed.
    pub fn evaluate(&self, function: usize, effort: Effort<'_>) -> Option<Evaluation> {
        self.loops(function)?;
        let (terms, records, cost) = evaluate::run(self, function, effort);
        Some(Evaluation {
            prover: Prover::new(terms, effort.steps, effort.proof_limits),
            records,
            cost: cost + effort.steps,
        })
    }
}

impl Evaluation {
    /// The steps that it has taken so far.
    pub fn cost(&self) -> usize {
        self.cost - self.prover.fuel
    }

    /// Sets how many more steps it may take.
    pub fn set_steps(&mut self, steps: usize) {
        (self.cost, self.prover.fuel) = (self.cost() + steps, steps);
    }

    /// The function that an activation runs.
    pub fn function(&self, activation: Activation) -> usize {
        self.records[activation.0 as usize].function
    }

    /// Where a block starts: once for each time that it was evaluated.
    pub fn starts(&self, activation: Activation, block: BlockId) -> Vec<Point> {
        let blocks = &self.records[activation.0 as usize].blocks;
        let from = &blocks[blocks.partition_point(|entry| entry.0 < block)..];
        from.iter().take_while(|entry| entry.0 == block).map(|entry| Point(entry.1)).collect()
    }

    /// The ways in which a call is made.
    pub fn invocations(&self, activation: Activation, call: InstId) -> Vec<Invocation> {
        let calls = &self.records[activation.0 as usize].calls;
        let from = &calls[calls.partition_point(|entry| entry.0 < call)..];
        from.iter().take_while(|entry| entry.0 == call).map(|entry| entry.1).collect()
    }

    /// Whether the claim with this number is proved.
    pub fn holds(&mut self, claim: usize) -> bool {
        let Self { prover, records, .. } = self;
        records[0]
            .denials
            .iter()
            .all(|&(other, path)| other != claim || !prover.may_take(PathId::default(), path))
    }

    /// False if no execution comes to a point.
    pub fn may_reach(&mut self, point: Point) -> bool {
        self.prover.may_take(PathId::default(), point.0)
    }
}
