//! The live call graph, for the users of facts that walk it themselves.

use attrium_ir::GlobalId;
use attrium_program::contract::Traits;
use attrium_program::graph::Node;
use attrium_program::models::Flow;

use super::{Examiner, Step};
use crate::framework::{LiveCall, Scope};

/// How a call finds its callee.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Through {
    /// It names it.
    Name,
    /// It goes through a pointer.
    Pointer,
    /// It hands it to this library function, which calls it.
    Library(GlobalId),
}

/// One way from a node of the call graph to another.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    /// The call, unless the edge leads from a group of calls to one of their targets.
    pub step: Option<Step>,
    /// How it gets there.
    pub through: Through,
    /// The node, if it is known.
    pub to: Option<usize>,
}

/// Whether an intrinsic is one of those that run other code.
pub(crate) fn calls_its_operand(scope: Scope<'_>, call: LiveCall<'_>) -> bool {
    const CALLERS: [&[u8]; 5] = [
        b"llvm.coro.",
        b"llvm.objc.",
        b"llvm.experimental.gc.",
        b"llvm.experimental.patchpoint",
        b"llvm.experimental.deopt",
    ];
    let name = call.site.callee.map_or(&[][..], |callee| scope.stage.program.module.name(callee));
    !call.site.contract.has(Traits::NO_CALLBACK) && CALLERS.iter().any(|start| name.starts_with(start))
}

impl Examiner<'_> {
    /// The node of a function in the call graph.
    pub fn node(&self, function: GlobalId) -> Option<usize> {
        self.stage.program.number(function)
    }

    /// The function that a node is, unless it stands for all the calls through pointers that have the same targets.
    pub fn function_at(&self, node: usize) -> Option<GlobalId> {
        self.stage.program.functions.get(node).map(|function| function.id)
    }

    /// A step that is about a whole function, and is not certain.
    pub fn step_at(&self, function: GlobalId, text: &'static str) -> Step {
        Step::new(function, None, text).in_doubt()
    }

    /// The edges that leave a node, in the order of its live calls. Plain intrinsics are left out.
    pub fn edges(&self, node: usize) -> Vec<Edge> {
        let (stage, mut edges) = (self.stage, Vec::new());
        if let Node::Group(group) = stage.graph.node(node) {
            let edge = |(member, _)| Edge { step: None, through: Through::Pointer, to: Some(member) };
            return stage.graph.members(group).map(edge).collect();
        }
        let Some(scope) = stage.scope(node) else { return edges };
        for call in
            scope.calls().filter(|&call| call.site.intrinsic.is_none() || calls_its_operand(scope, call))
        {
            let Some(callee) = call.site.callee.filter(|_| call.site.intrinsic.is_none()) else {
                let to = stage.graph.target(node, call.id);
                let step =
                    to.map_or_else(|| stage.blind_call(scope, call), |to| stage.call_step(scope, call, to));
                let calls_nothing = call.site.is_contained_asm && call.site.contract.has(Traits::NO_CALLBACK);
                edges.extend((!calls_nothing).then_some(Edge {
                    step: Some(step),
                    through: Through::Pointer,
                    to,
                }));
                continue;
            };
            let step = |text, other| {
                Some(Step { other: Some(other), ..stage.step(node, Some(call.site.inst), text) })
            };
            edges.push(Edge {
                step: step("calls {}", callee),
                through: Through::Name,
                to: self.node(callee),
            });
            let through = Through::Library(callee);
            edges.extend(stage.graph.callbacks_at(node, call.id).map(|callback| Edge {
                step: step("hands {} to a function that calls it", self.id(callback.node)),
                through,
                to: Some(callback.node),
            }));
            let expected =
                self.library.flows(callee).iter().filter(|flow| matches!(flow, Flow::Calls { .. }));
            if stage.program.points_to.callbacks(scope.function.id, call.id).len() < expected.count() {
                let text = "calls {}, which calls back through a pointer whose targets are not known";
                edges.push(Edge { step: step(text, callee), through, to: None });
            }
        }
        edges
    }
}
