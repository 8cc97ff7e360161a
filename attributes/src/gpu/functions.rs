//! The part of the call graph that an analysis of GPU code solves for, with what all of them need to know of it.
//!
//! They read the module's own bodies, since the code generator compiles those, and follow only calls by name.

use attrium_ir::loops::Loops;
use attrium_ir::{Body, Call, EntityRef, GlobalId, InstId, Module};
use attrium_program::address_taken::address_taken;
use attrium_program::graph::Subgraph;
use rayon::prelude::*;

use crate::framework::{Analysis, Function, Stage};

/// One function with a body.
pub(crate) struct Node<'m> {
    pub id: GlobalId,
    pub body: &'m Body,
    pub loops: Loops,
    pub is_kernel: bool,
    /// Whether code that is not seen may call it.
    pub is_exposed: bool,
    /// The calls to it, each with the index of its function.
    pub callers: Vec<(usize, InstId)>,
}

pub(crate) struct Functions<'m> {
    pub stage: &'m Stage<'m>,
    pub module: &'m Module,
    pub nodes: Vec<Node<'m>>,
    part: Subgraph,
    is_closed: bool,
}

impl<'m> Functions<'m> {
    /// All the definitions; or, as a whole program, those that `kernel` reaches by direct calls.
    pub fn new(stage: &'m Stage<'m>, kernel: Option<GlobalId>) -> Self {
        let (program, module) = (&stage.program, stage.program.module);
        let roots = kernel.map_or_else(|| module.definitions().map(|(id, _)| id).collect(), |id| vec![id]);
        let roots = roots.into_iter().filter_map(|id| program.number(id)).collect();
        let part = stage.graph.below(roots, |site| site.callee.is_some() && site.fits);
        let taken = kernel.is_none().then(|| address_taken(module));
        let node = |&node: &usize| {
            let id = program.functions[node].id;
            let body = module[id].body().expect("a call leads to a node only if that has a body");
            Node {
                id,
                body,
                loops: Loops::new(body),
                is_kernel: module[id]
                    .function()
                    .is_some_and(|function| function.calling_conv.is_entry_point()),
                is_exposed: kernel == Some(id)
                    || taken.as_ref().is_some_and(|taken| taken.contains(id.index())),
                callers: Vec::new(),
            }
        };
        let nodes = part.nodes.par_iter().map(node).collect();
        let mut functions = Self { stage, module, nodes, part, is_closed: kernel.is_some() };
        for caller in 0..functions.nodes.len() {
            for (inst, call) in functions.nodes[caller].body.calls() {
                let Some(callee) = functions.named(&call) else { continue };
                let callee = &mut functions.nodes[callee];
                match module[callee.id].value_type == call.info.function_type {
                    true => callee.callers.push((caller, inst)),
                    // The arguments of a call with another signature are not followed, so it counts as an unknown
                    // caller.
                    false => callee.is_exposed = true,
                }
            }
        }
        functions
    }

    fn named(&self, call: &Call<'_>) -> Option<usize> {
        self.part.place(self.stage.program.number(self.module.direct_callee(call.callee)?)?)
    }

    /// The index of the function whose body a call is sure to run.
    pub fn callee(&self, call: &Call<'_>) -> Option<usize> {
        self.named(call).filter(|&index| {
            let callee = &self.module[self.nodes[index].id];
            callee.value_type == call.info.function_type
                && (self.is_closed || !callee.linkage.is_interposable())
        })
    }

    /// The index of a function that is being solved for.
    pub fn index(&self, function: Function<'_>) -> usize {
        self.part.place(function.node).expect("only these are solved for")
    }

    /// The node of the call graph for the function with this index.
    pub fn node(&self, index: usize) -> usize {
        self.part.nodes[index]
    }

    /// The states of an analysis, by index.
    pub fn solve<A: Analysis>(&self, analysis: &A) -> Vec<A::State> {
        self.stage.solve_within(&self.part, analysis)
    }
}
