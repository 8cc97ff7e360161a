//! The annotations that each value must carry, and those that it may carry.
//!
//! The module is turned into a graph of flows. An *exact* flow hands a value on as it is; any other mixes it into
//! another. A value **must** carry what all its exact inputs carry, and an input of unknown origin carries nothing.
//! It **may** carry whatever reaches it at all.
//!
//! That is sound because all that is out of sight is one node: whatever is given to unknown code, or stored where
//! such code can look, may come back from any of it. `docs/using/annotations.md` lists what counts as a flow.

mod calls;
mod chains;
mod flows;
mod graph;
mod memory;
mod sets;
mod sources;
mod trace;

use attrium_ir::{GlobalId, Module, Value};

pub use self::chains::repair_chains;
use self::graph::{Graph, Node};
use self::sets::Solution;
pub use self::sources::{Annotation, AnnotationCall, global_annotations, has_annotations};
pub use self::trace::{Step, Trace};
use crate::options::{Deduction, Options};

/// Something that can carry annotations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Carrier {
    /// An argument or an instruction of this function, or the address of any global. The arguments of a declaration
    /// are what the module passes to it. The one after the last stands for all variadic arguments.
    Value(GlobalId, Value),
    /// The memory that this argument of this function points to.
    Pointee(GlobalId, u32),
    /// What this function returns.
    Result(GlobalId),
}

/// What the values of a module carry.
#[derive(Default)]
pub struct Annotations {
    /// `None` if the module has no annotations.
    solved: Option<(Graph, Solution)>,
}

impl Annotations {
    /// Follows the annotations of a verified module, as if its chains were [repaired](repair_chains).
    /// If it has none, this only looks at the names of its globals.
    pub fn solve(module: &Module, options: &Options) -> Self {
        let solve = || {
            let graph = flows::build(module, options);
            let solution = Solution::solve(&graph, options.check_fixpoint);
            (graph, solution)
        };
        Self { solved: has_annotations(module).then(|| tracing::debug_span!("annotations").in_scope(solve)) }
    }

    /// The same if the options report annotations, and otherwise none. A question about them needs [`Self::solve`].
    pub fn reported(module: &Module, options: &Options) -> Self {
        if options.reports(Deduction::Annotations) { Self::solve(module, options) } else { Self::default() }
    }

    fn locate(&self, carrier: Carrier) -> Option<(&Graph, &Solution, Node)> {
        let (graph, solution) = self.solved.as_ref()?;
        Some((graph, solution, graph.carrier(carrier)?))
    }

    /// The distinct annotations of the module.
    pub fn all(&self) -> &[Annotation] {
        self.solved.as_ref().map_or(&[], |(graph, _)| &graph.annotations)
    }

    /// The texts that it carries in every execution, in the order that they were applied.
    pub fn must(&self, carrier: Carrier) -> Vec<&str> {
        let Some((graph, solution, node)) = self.locate(carrier) else { return Vec::new() };
        solution.must(node).into_iter().map(|index| graph.annotations[index].text.as_str()).collect()
    }

    /// The annotations that it may carry, sorted by text, file and line.
    pub fn may(&self, carrier: Carrier) -> Vec<&Annotation> {
        let Some((graph, solution, node)) = self.locate(carrier) else { return Vec::new() };
        let mut all: Vec<&Annotation> = solution.may(node).map(|index| &graph.annotations[index]).collect();
        all.sort_by_key(|annotation| (&annotation.text, &annotation.file, annotation.line));
        all
    }

    /// The shortest ways in which the annotations with this text get anywhere. It takes one pass over the flows.
    pub fn trace(&self, text: &str) -> Trace<'_> {
        Trace::new(self.solved.as_ref().map(|(graph, _)| graph), text)
    }
}
