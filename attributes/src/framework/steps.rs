//! The steps that explanations are made of, and the words for those that all attributes share.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use attrium_ir::{AttrKind, BlockId, GlobalId, InstId, Symbol};
use attrium_program::function_attributes;
use attrium_program::graph::Node;
use attrium_program::stand_in::StandIn;

use super::stage::{LiveCall, Scope, Stage};

const FALLS_SHORT: &str = "calls {}, whose attributes and model do not rule it out";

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
    /// The edge of the check whose failure leads here, if that could not be ruled out.
    pub check: Option<(BlockId, BlockId)>,
}

impl Step {
    pub(crate) fn new(function: GlobalId, inst: Option<InstId>, text: &'static str) -> Self {
        Self { function, inst, text, other: None, symbol: None, is_certain: true, unknown: None, check: None }
    }

    /// The same step, as one that is only not ruled out.
    pub(crate) fn in_doubt(self) -> Self {
        Self { is_certain: false, ..self }
    }

    /// Whether it only picks one target of an indirect call. A chain has it as part of the call's own step.
    pub(crate) fn is_choice(&self) -> bool {
        self.inst.is_none() && self.other == Some(self.function)
    }
}

/// A step, and the question that it leads to unless it is a cause.
#[derive(Clone, Copy)]
pub(crate) struct Reason<Q> {
    pub step: Step,
    pub next: Option<Q>,
}

impl<Q> Reason<Q> {
    pub fn cause(step: Step) -> Self {
        Self { step, next: None }
    }

    pub fn link(step: Step, next: Q) -> Self {
        Self { step, next: Some(next) }
    }

    pub fn map<R>(self, convert: impl FnOnce(Q) -> R) -> Reason<R> {
        Reason { step: self.step, next: self.next.map(convert) }
    }
}

/// What a rule met in one function.
#[derive(Default)]
pub(crate) struct Trace {
    /// What breaks the fact, and the nodes of the call graph that lack it too.
    pub reasons: Vec<Reason<usize>>,
    /// The calls that keep it.
    pub grounds: Vec<Step>,
}

/// The same text, for a step. A summary has only the few that the rules use.
fn lasting(text: &str) -> &'static str {
    static TEXTS: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
    let mut texts = TEXTS.lock().unwrap_or_else(PoisonError::into_inner);
    let text = texts.get(text).copied().unwrap_or_else(|| String::from(text).leak());
    texts.insert(text);
    text
}

impl Scope<'_> {
    /// The instruction that breaks the fact with this name, by a note of the outline.
    pub fn noted_breach(self, name: &str) -> Option<Step> {
        self.calls().find_map(|call| {
            let marks = self.marks_at(call);
            let [is_certain, is_possible] =
                ["breaks", "may-break"].map(|key| marks.values(key).any(|it| it == name));
            let step = || self.stage.step(self.node, Some(call.site.inst), lasting(marks.text));
            (is_certain || is_possible).then(|| Step { is_certain, ..step() })
        })
    }
}

impl Stage<'_> {
    /// A step in the function `node`, at an instruction of its view.
    pub fn step(&self, node: usize, inst: Option<InstId>, text: &'static str) -> Step {
        let function = &self.program.functions[node];
        Step::new(function.id, inst.and_then(|inst| function.view.as_deref()?.original(inst)), text)
    }

    /// The step of a call that keeps a fact, unless that goes without saying.
    pub fn keeping_call(&self, scope: Scope<'_>, call: LiveCall<'_>) -> Option<Step> {
        let text = match call.site.callee {
            _ if call.site.intrinsic.is_some() => return None,
            None => "calls through a pointer, whose every target keeps to it",
            Some(_) if call.summary.is_some() => "calls {}, which keeps to it",
            Some(callee) if self.is_described(callee) => "calls {}, which keeps to it by its model",
            Some(_) => "calls {}, which keeps to it by its attributes",
        };
        Some(Step { other: call.site.callee, ..self.step(scope.node, Some(call.site.inst), text) })
    }

    /// The step of a call that goes to a node of the call graph.
    pub fn call_step(&self, scope: Scope<'_>, call: LiveCall<'_>, callee: usize) -> Step {
        let step = |text| self.step(scope.node, Some(call.site.inst), text);
        match (self.graph.node(callee), call.site.callee) {
            (Node::Function(function), Some(_)) => Step { other: Some(function.id), ..step("calls {}") },
            (Node::Function(function), None) => {
                Step { other: Some(function.id), ..step("calls {} through a pointer") }
            }
            (Node::Group(_), Some(_)) => step("calls {} with another signature"),
            (Node::Group(_), None) => Step { is_certain: false, ..step("may call {} through a pointer") },
        }
    }

    /// Whether anything is known of what a declaration does.
    pub fn is_described(&self, function: GlobalId) -> bool {
        self.program.library.activities(function).is_some()
            || self.program.module.name(function).starts_with(b"llvm.")
    }

    /// Whether a call names a function whose model holds there.
    pub fn is_modelled_at(&self, scope: Scope<'_>, call: LiveCall<'_>) -> bool {
        let parts = scope.view.call(call.site);
        call.site.callee.is_some_and(|callee| {
            self.program.library.activities_at(scope.function.id, &parts, callee).is_some()
        })
    }

    /// The last step of a chain, at a call whose callee's body is not analysed.
    pub fn blind_call(&self, scope: Scope<'_>, call: LiveCall<'_>) -> Step {
        let step = self.step(scope.node, Some(call.site.inst), FALLS_SHORT);
        let step = Step { is_certain: false, other: call.site.callee, ..step };
        let here = step.inst.map(|inst| Unknown::Call(step.function, inst));
        let is_assembly = self.program.module.pools.is_assembly(scope.view.call(call.site).callee);
        match call.site.callee {
            _ if call.site.returns_twice => Step { text: "makes a call that may return twice", ..step },
            _ if call.site.is_in_try => {
                Step { text: "makes a call that a structured exception may end", ..step }
            }
            _ if !call.site.plain => {
                Step { text: "makes a call with an operand bundle or an unknown attribute", ..step }
            }
            Some(callee)
                if self.program.library.activities(callee).is_some() && !self.is_modelled_at(scope, call) =>
            {
                Step { text: "calls {}, whose model is switched off here", ..step }
            }
            Some(callee) if self.is_described(callee) => step,
            Some(callee) => Step {
                text: match self.program.library.has_misfit(callee) {
                    true => "calls {}, which has no body, and whose model has another signature",
                    false => "calls {}, which has no body and no model",
                },
                unknown: Some(Unknown::Function(callee)),
                ..step
            },
            None if is_assembly => Step { text: "runs inline assembly", unknown: here, ..step },
            None => {
                Step { text: "calls through a pointer whose targets are not known", unknown: here, ..step }
            }
        }
    }

    /// The last step of a chain, at a function whose body is missing or proves nothing.
    pub fn opaque<Q>(&self, node: usize) -> Reason<Q> {
        let (id, module) = (self.program.functions[node].id, self.program.module);
        let is_described = module[id].is_declaration() && self.is_described(id);
        let text = match module[id].body() {
            _ if let Some(stand_in) = StandIn::of(module, id) => stand_in.text(),
            None if is_described => "has attributes and a model that do not rule it out",
            None if self.program.library.has_misfit(id) => "has no body, and its model has another signature",
            None => "has no body and no model",
            Some(_) if function_attributes(module, id).has(AttrKind::NoIpa) => "is marked noipa",
            Some(_) if !module.has_exact_definition(id) => "has a body that the linker may replace",
            Some(_) if let Some(marks) = self.program.functions[node].outline => match marks.is_settled() {
                true => "has a summary that does not rule it out",
                false => "has a summary whose facts rest on a function that the program replaces",
            },
            Some(_) => "has a body that does not say all that a call does",
        };
        let unknown = (!is_described).then_some(Unknown::Function(id));
        Reason::cause(Step { is_certain: false, unknown, ..self.step(node, None, text) })
    }

    /// The step from a group of indirect calls to one of its targets.
    pub fn to_member<Q>(&self, member: usize, next: Q) -> Reason<Q> {
        Reason::link(
            Step { other: Some(self.program.functions[member].id), ..self.step(member, None, "") },
            next,
        )
    }
}
