//! Uniformity: which values are the same in all the lanes of a subgroup that compute them together.
//!
//! Everything is taken to be uniform until a reason to differ reaches it. The reasons are:
//!
//! - a source: a lane's id, private memory, an atomic, or a call that is not understood;
//! - an operand that varies;
//! - a phi in a block that lanes enter by different edges after a divergent branch;
//! - a use after a loop that lanes leave in different iterations. The value stays uniform inside the loop.
//!
//! Callers push into a callee's arguments and read its result. The assumption is sound around a cycle, because the
//! first time that two lanes differ must have one of these reasons.

mod builtins;
mod joins;
mod spread;

use attrium_ir::loops::Loops;
use attrium_ir::{BlockId, Body, EntityRef, GlobalId, InstId, Value, ValueKind};
use fixedbitset::FixedBitSet;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::functions::Functions;
use crate::framework::{Analysis, Context, Direction, Function, Stage};
use crate::options::Deduction;

pub use builtins::source_name;

/// Why lanes may see different values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Divergence {
    /// It is a lane's id, an atomic or volatile access, or a call that is not known to be uniform.
    Source,
    /// It is the address of memory that each lane has for itself.
    Private,
    /// It is an argument of a function that unknown code may call.
    UnknownCaller,
    /// It is an argument, and some call passes a value that varies.
    Caller,
    /// It is a call to a function whose result varies.
    Callee,
    /// This operand varies.
    Operand(Value),
    /// It is a phi or the result, where the lanes that this branch has parted meet again.
    Join(InstId),
    /// An operand comes from a loop that lanes leave in different iterations, because of this branch.
    Iteration(InstId),
}

/// What is uniform in one function.
#[derive(Clone, Debug)]
pub struct FunctionUniformity {
    loops: Loops,
    arg_count: usize,
    blocks: Vec<BlockId>,
    /// For the arguments, then the instructions.
    causes: Vec<Option<Divergence>>,
    divergent_branches: FixedBitSet,
    /// For each loop, a branch that makes lanes leave it in different iterations.
    divergent_loops: Vec<Option<InstId>>,
    /// A divergent branch whose joins are not known.
    tangled_by: Option<InstId>,
    result: Option<(InstId, Divergence)>,
}

impl FunctionUniformity {
    fn new(body: &Body, loops: Loops) -> Self {
        Self {
            arg_count: body.arg_types().len(),
            blocks: body.blocks().flat_map(|block| body.block_insts(block).map(move |_| block)).collect(),
            causes: vec![None; body.arg_types().len() + body.inst_count()],
            divergent_branches: FixedBitSet::with_capacity(body.block_count()),
            divergent_loops: vec![None; loops.all().len()],
            tangled_by: None,
            result: None,
            loops,
        }
    }

    fn slot(&self, value: Value) -> Option<usize> {
        match value.kind() {
            ValueKind::Arg(position) => Some(position as usize),
            ValueKind::Inst(inst) => Some(self.arg_count + inst.index()),
            _ => None,
        }
    }

    /// The loops of the function, and the order of blocks in which lanes meet as this analysis expects.
    pub fn loops(&self) -> &Loops {
        &self.loops
    }

    /// Why a value, or the way that a terminator takes, may differ between lanes; `None` if it is uniform.
    pub fn divergence(&self, value: Value) -> Option<Divergence> {
        self.causes[self.slot(value)?]
    }

    /// Whether the lanes that compute a value together all get the same.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.divergence(value).is_none()
    }

    /// Whether the lanes in `block` may have computed `value` in different iterations of a loop.
    pub fn is_stale_at(&self, value: Value, block: BlockId) -> bool {
        let Some(home) = value.as_inst().map(|inst| self.blocks[inst.index()]) else { return false };
        let mut left = self.loops.around(home).take_while(|&index| !self.loops.contains(index, block));
        home != block
            && (self.tangled_by.is_some() || left.any(|index| self.divergent_loops[index].is_some()))
    }

    /// Whether a use in `block` sees the same value in all its lanes.
    pub fn is_uniform_at(&self, value: Value, block: BlockId) -> bool {
        self.is_uniform(value) && !self.is_stale_at(value, block)
    }

    /// The blocks whose lanes may take different ways out.
    pub fn divergent_branches(&self) -> impl Iterator<Item = BlockId> {
        self.divergent_branches.ones().map(BlockId::new)
    }

    /// Whether the lanes that call the function together all get the same result.
    pub fn is_result_uniform(&self) -> bool {
        self.result.is_none()
    }

    /// Why the result may differ between lanes, with the `ret` or the branch where that comes about.
    pub fn result_divergence(&self) -> Option<(InstId, Divergence)> {
        self.result
    }
}

/// What is uniform in each function.
#[derive(Clone, Debug, Default)]
pub struct Uniformity(FxHashMap<GlobalId, FunctionUniformity>);

struct Varying<'a>(&'a Functions<'a>);

impl Analysis for Varying<'_> {
    /// Which arguments vary, and whether the result does.
    type State = (Vec<bool>, bool);

    const NAME: &'static str = "uniformity";
    const DIRECTION: Direction = Direction::TopDown;

    fn update(&self, function: Function<'_>, cx: &Context<'_, Self::State>) -> Self::State {
        let (functions, (args, _)) = (self.0, cx.of(function));
        let node = &functions.nodes[functions.index(function)];
        let found =
            spread::spread(functions, node, &args, true, |callee| cx.read(functions.node(callee), |it| it.1));
        for (inst, call) in node.body.calls() {
            let block = found.blocks[inst.index()];
            if let Some(callee) = functions.callee(&call).filter(|_| node.loops.position(block).is_some()) {
                let passed = call.args.iter().map(|&arg| !found.is_uniform_at(arg, block)).collect();
                cx.raise(functions.node(callee), &(passed, false));
            }
        }
        (args, !found.is_result_uniform())
    }
}

impl Uniformity {
    /// Solves for one run of `kernel`, or else for the whole module. The arguments of a kernel are uniform, and those of
    /// any other function that unknown code may call are not. If this kind of fact is skipped, none crosses a
    /// call, a phi or the exit of a loop.
    pub(crate) fn solve(stage: &Stage<'_>, kernel: Option<GlobalId>) -> Self {
        let (functions, is_deduced) =
            (&Functions::new(stage, kernel), stage.options.runs(Deduction::Uniformity));
        let states = match is_deduced {
            true => functions.solve(&Varying(functions)),
            false => {
                let varies = |node: &super::functions::Node<'_>| !node.is_kernel || !node.callers.is_empty();
                functions
                    .nodes
                    .iter()
                    .map(|node| (vec![varies(node); node.body.arg_types().len()], true))
                    .collect()
            }
        };
        let spread =
            |node, args| spread::spread(functions, node, args, is_deduced, |callee| states[callee].1);
        Self(
            functions
                .nodes
                .par_iter()
                .zip(&states)
                .map(|(node, (args, _))| (node.id, spread(node, args)))
                .collect(),
        )
    }

    /// The facts of one function; `None` if it has no body or was not reached.
    pub fn function(&self, id: GlobalId) -> Option<&FunctionUniformity> {
        self.0.get(&id)
    }
}
