//! Why a fact holds, or does not.
//!
//! [`examine`] keeps the solver's tables, and a question is answered from the finished facts alone: a missing
//! fact has a reason in the body, or a callee that lacks it too. The shortest way to a reason is found by a
//! search in program order. So an answer costs nothing until it is asked for, does not depend on the
//! schedule, and ends at a cause.

mod arguments;
mod claim;
mod classes;
mod copies;
mod effects;
mod forbidden;
mod guesses;
mod optimised;
mod ranking;
mod recursion;
mod search;
mod support;
mod values;

use std::sync::OnceLock;

use attrium_ir::{CallId, GlobalId, InstId, Module, Symbol};

pub use claim::{Claim, Position, Property, UseBound, ValueBound};
pub use copies::Copies;
pub use forbidden::{Prohibition, Ruling, Subject, replaced_by};
pub use optimised::Optimised;
pub use ranking::Cost;
pub use search::{Causes, Forest};

use crate::liveness::Reach;
use crate::models::Library;
use crate::points_to::Skipped;
use crate::stage::{Scope, Stage};
use crate::values::Values;
use crate::{Facts, Options};
use claim::Goal;
use search::{Exploration, Reason};

/// Code that the analyses cannot see into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Unknown {
    /// A declaration with no model, or a body that need not be what runs.
    Function(GlobalId),
    /// A call of assembly, or through a pointer whose targets are not known.
    Call(GlobalId, InstId),
}

/// One link of an explanation. It reads as a sentence about its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Step {
    /// The function that it happens in.
    pub function: GlobalId,
    /// The instruction, unless it concerns the whole function.
    pub inst: Option<InstId>,
    /// What happens. `{}` stands for the other function.
    pub text: &'static str,
    /// The other function.
    pub other: Option<GlobalId>,
    /// The other function's symbol, if the module does not have that function.
    pub symbol: Option<Symbol>,
    /// Whether live code does this, as opposed to its not being ruled out.
    pub is_certain: bool,
    /// The code that would have to be known for this step to go away.
    pub unknown: Option<Unknown>,
}

impl Step {
    /// Whether it only picks one target of an indirect call. A chain has it as part of the call's own step.
    fn is_choice(&self) -> bool {
        self.inst.is_none() && self.other == Some(self.function)
    }
}

/// Answers questions about an analysed module.
pub struct Examiner<'e> {
    pub(crate) stage: &'e Stage<'e>,
    pub(crate) values: Option<&'e Values<'e>>,
    pub(crate) library: &'e Library,
    pub(crate) options: &'e Options,
    /// What was live when the effects were last deduced. The final pass over the values may rule out more.
    pub(crate) reach_of_effects: Vec<Reach>,
    /// The calls of each node, as a caller and a call.
    pub(crate) callers: OnceLock<Vec<Vec<(usize, CallId)>>>,
}

/// Like [`crate::analyze`], and lets `ask` question the result.
pub fn examine<R>(module: &Module, options: &Options, ask: impl FnOnce(Facts, &Examiner<'_>) -> R) -> R {
    crate::solve(module, options, Some(&Skipped::default()), ask)
}

/// Like [`examine`], and takes pains over the targets of indirect calls. `is_closed` tells whether the module is the
/// whole program. It gains copies of functions, and is no longer one to write.
pub fn examine_closely<R>(
    module: &mut Module,
    options: &Options,
    is_closed: bool,
    ask: impl FnOnce(Facts, &Examiner<'_>, &Copies) -> R,
) -> R {
    let copies = copies::copy_helpers(module);
    let guess = guesses::first_guess(module);
    classes::bound_virtual_calls(module, options, &guess, is_closed);
    let dead = guesses::confirm(module, options, guess);
    crate::solve(module, options, Some(&dead), |facts, examiner| ask(facts, examiner, &copies))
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

    /// A body as the analyses of effects saw it.
    fn scope(&self, node: usize) -> Option<Scope<'_>> {
        self.stage.scope(node).map(|scope| Scope { reach: &self.reach_of_effects[node], ..scope })
    }

    /// A step in the function `node`, at an instruction of its view.
    fn step(&self, node: usize, inst: Option<InstId>, text: &'static str) -> Step {
        let view = self.stage.program.functions[node].view.as_ref();
        let inst = inst.and_then(|inst| view?.original(inst));
        Step {
            function: self.id(node),
            inst,
            text,
            other: None,
            symbol: None,
            is_certain: true,
            unknown: None,
        }
    }

    fn reasons(&self, goal: Goal) -> Vec<Reason<Goal>> {
        let function = self.stage.program.functions.get(goal.node);
        let cause =
            |text| vec![Reason::cause(Step { is_certain: false, ..self.step(goal.node, None, text) })];
        if function.is_some() && !self.options.runs(goal.claim.property.deduction()) {
            return cause("was not analysed for this kind of fact");
        }
        let reasons = match goal.claim.property {
            _ if function.is_some_and(|function| !function.exact) => vec![self.opaque(goal.node)],
            Property::Value(..) | Property::NoAlias | Property::Returned | Property::Initializes => {
                self.value_reasons(goal)
            }
            _ if function.is_none() => self.member_reasons(goal),
            Property::Uses(_) => self.argument_reasons(goal),
            Property::Memory(_) => self.memory_reasons(goal),
            Property::Trait(_) => self.trait_reasons(goal),
        };
        if reasons.is_empty() && function.is_some() {
            cause("is beyond the limits of the analysis")
        } else {
            reasons
        }
    }

    fn explore(&self, claims: &[(GlobalId, Claim)]) -> Exploration {
        let goal = |&(function, claim): &(GlobalId, Claim)| {
            let goal = Goal { node: self.stage.program.number(function)?, claim };
            (!self.meets(goal) && !claim.is_about_recursion()).then_some(goal)
        };
        Exploration::new(claims.iter().map(goal), |goal| self.reasons(goal))
    }

    /// Whether a claim about a function is proved.
    pub fn holds(&self, function: GlobalId, claim: Claim) -> bool {
        self.stage.program.number(function).is_some_and(|node| self.meets(Goal { node, claim }))
    }

    /// For each claim that is not proved, the shortest chains to a cause.
    pub fn why_not(&self, claims: &[(GlobalId, Claim)]) -> Forest {
        let mut forest = self.explore(claims).shortest_chains();
        self.add_cycles(claims, &mut forest);
        forest
    }
}
