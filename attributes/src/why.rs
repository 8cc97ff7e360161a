//! Why a fact holds, or does not.
//!
//! [`examine`](crate::examine) keeps the solver's tables, and a question is answered from the finished facts alone: a missing
//! fact has a reason in the body, or a callee that lacks it too. The shortest way to a reason is found by a
//! search in program order. So an answer costs nothing until it is asked for, does not depend on the
//! schedule, and ends at a cause.

mod chains;
mod claim;
mod edges;
mod forbidden;
mod losses;
mod optimised;
mod ranking;
mod recursion;
mod search;
mod support;
mod values;

use std::sync::OnceLock;

use attrium_ir::{CallId, GlobalId, Module};
use attrium_program::graph::Node;
use attrium_program::models::Library;
use attrium_program::reach::Reach;
use rustc_hash::FxHashMap;

pub use chains::Chains;
pub use claim::{Claim, Position, Property, ValueBound};
pub(crate) use edges::calls_its_operand;
pub use edges::{Edge, Through};
pub use forbidden::{
    FEW_FAILURES, Prohibition, Ruling, Searcher, Subject, Survey, aborts, functions_in, is_shared_library,
    replaced_by,
};
pub(crate) use forbidden::{Record, Recorder};
pub use optimised::Optimised;
pub use ranking::Cost;
pub use search::{Causes, Forest, STEPS_AT_EACH_END};

use crate::effects::{captures, memory};
use crate::framework::{Function, Reason, Scope, Stage, Trace};
pub use crate::framework::{Step, Unknown};
use crate::gpu::GpuFacts;
use crate::registry;
use crate::values::Values;
use claim::Goal;
use search::Exploration;

/// Answers questions about an analysed module.
pub struct Examiner<'e> {
    pub(crate) stage: &'e Stage<'e>,
    pub(crate) values: Option<&'e Values<'e>>,
    /// What is known of its GPU code.
    pub gpu: &'e GpuFacts,
    pub(crate) library: &'e Library,
    /// What was live when the effects were last deduced. The final pass over the values may rule out more.
    pub(crate) reach_of_effects: &'e [Reach],
    pub(crate) losses: OnceLock<FxHashMap<(GlobalId, CallId), attrium_pointers::Loss>>,
    /// The calls of each node, as a caller and a call.
    pub(crate) callers: OnceLock<Vec<Vec<(usize, CallId)>>>,
}

impl<'e> Examiner<'e> {
    /// The module that was analysed.
    pub fn module(&self) -> &'e Module {
        self.stage.program.module
    }

    /// The models of its external functions.
    pub fn library(&self) -> &'e Library {
        self.library
    }

    fn id(&self, node: usize) -> GlobalId {
        self.stage.program.functions[node].id
    }

    /// A function as the analyses of effects saw it.
    fn function(&self, node: usize) -> Function<'e> {
        Function { reach: &self.reach_of_effects[node], ..self.stage.function(node) }
    }

    /// What the rule of a yes-or-no fact meets in a function.
    fn replay(&self, name: &str, node: usize) -> Trace {
        let mut trace =
            registry::flag(name).map(|(_, flag)| (flag.replay)(self.function(node))).unwrap_or_default();
        trace.reasons.sort_by_key(|reason| reason.step.inst);
        trace
    }

    fn reasons(&self, goal: Goal) -> Vec<Reason<Goal>> {
        let (stage, Goal { node, claim }) = (self.stage, goal);
        if let Node::Group(group) = stage.graph.node(node) {
            let fitting =
                stage.graph.members(group).filter(|&(_, fits)| fits || claim.position == Position::Function);
            let goals = fitting.map(|(node, _)| Goal { node, claim }).filter(|&next| !self.meets(next));
            return goals.map(|next| stage.to_member(next.node, next)).collect();
        }
        let cause = |text| vec![Reason::cause(stage.step(node, None, text).in_doubt())];
        if !stage.options.runs(claim.property.kind()) {
            return cause("was not analysed for this kind of fact");
        }
        // The rule of a yes-or-no fact says for itself whether an outline will do.
        let is_flag = matches!(claim.property, Property::Flag(_));
        let tells = |scope: &Scope<'_>| scope.function.exact || is_flag && scope.function.has_all_calls;
        let Some(scope) = self.function(node).scope().filter(tells) else { return vec![stage.opaque(node)] };
        let reasons: Vec<_> = match (claim.property, claim.position) {
            (Property::Flag(name), _) => {
                let reasons = self.replay(name, node).reasons.into_iter();
                reasons.map(|reason| reason.map(|node| Goal { node, claim })).collect()
            }
            (Property::Memory(bound), _) => {
                let next = |(node, bound)| Goal {
                    node,
                    claim: Claim { property: Property::Memory(bound), ..claim },
                };
                let reasons = memory::reasons(scope, bound).into_iter().map(|reason| reason.map(next));
                reasons.filter(|reason| reason.next.is_none_or(|next| !self.meets(next))).collect()
            }
            (Property::Uses(bound), Position::Argument(at)) => {
                let next = |(node, at)| goal.at(node, Position::Argument(at));
                let reasons = captures::reasons(scope, (at, bound), |place| self.meets(next(place)));
                reasons.into_iter().map(|reason| reason.map(next)).collect()
            }
            _ => self.value_reasons(goal),
        };
        if reasons.is_empty() { cause("is beyond the limits of the analysis") } else { reasons }
    }

    fn explore(&self, claims: &[(GlobalId, Claim)]) -> Exploration {
        let goal = |&(function, claim): &(GlobalId, Claim)| {
            let goal = Goal { node: self.stage.program.number(function)?, claim };
            (!self.meets(goal) && !claim.is_about_recursion()).then_some(goal)
        };
        Exploration::new(claims.iter().map(goal), |goal| self.reasons(goal)).0
    }

    /// Whether a claim about a function is proved.
    pub fn holds(&self, function: GlobalId, claim: Claim) -> bool {
        self.stage.program.number(function).is_some_and(|node| self.meets(Goal { node, claim }))
    }

    /// For each claim that is not proved and is not about recursion, all the chains to a cause.
    pub fn all_against(&self, claims: &[(GlobalId, Claim)]) -> Chains {
        Chains::new(self.explore(claims), false)
    }

    /// For each claim that is not proved, the shortest chains to a cause.
    pub fn why_not(&self, claims: &[(GlobalId, Claim)]) -> Forest {
        let mut forest = self.explore(claims).shortest_chains();
        self.add_cycles(claims, &mut forest);
        forest
    }
}
