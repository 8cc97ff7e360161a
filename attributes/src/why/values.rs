//! Why a result or an argument is not known to be as claimed: where the values that reach it come from.

use attrium_ir::{CallId, InstId, Op, Value};
use attrium_program::graph::Node;
use rustc_hash::FxHashSet;

use super::claim::Goal;
use super::{Examiner, Position, Property, Step};
use crate::framework::{LiveCall, Reason, Scope};

/// How a value leaves a function: what is said of a constant, of another's value, and of any other.
struct Wording {
    constant: &'static str,
    argument: &'static str,
    loaded: &'static str,
    computed: &'static str,
}

const RETURNS: Wording = Wording {
    constant: "returns a constant of which it is not true",
    argument: "returns its argument",
    loaded: "returns a value from memory that may hold others",
    computed: "returns a value of which it is not shown",
};

const PASSES: Wording = Wording {
    constant: "passes {} a constant of which it is not true",
    argument: "passes {} its own argument",
    loaded: "passes {} a value from memory that may hold others",
    computed: "passes {} a value of which it is not shown",
};

impl<'e> Examiner<'e> {
    /// The live calls of a function, in functions that are called.
    pub(super) fn calls_of(&self, callee: usize) -> impl Iterator<Item = (Scope<'e>, LiveCall<'e>)> {
        let stage = self.stage;
        let callers = self.callers.get_or_init(|| {
            let mut callers: Vec<Vec<(usize, CallId)>> = vec![Vec::new(); stage.graph.len()];
            for scope in (0..stage.graph.len()).filter_map(|node| stage.scope(node)) {
                for call in scope.calls().filter(|_| stage.called[scope.node]) {
                    let target = stage.graph.target(scope.node, call.id);
                    // One call of a group stands for the rest, which keeps this linear.
                    match target.map(|target| (target, stage.graph.node(target))) {
                        Some((target, Node::Group(group))) if callers[target].is_empty() => {
                            let members = stage.graph.members(group).map(|member| member.0);
                            members
                                .chain([target])
                                .for_each(|node| callers[node].push((scope.node, call.id)));
                        }
                        Some((target, Node::Function(_))) => callers[target].push((scope.node, call.id)),
                        _ => {}
                    }
                }
            }
            callers
        });
        callers[callee].iter().filter_map(move |&(caller, call)| {
            let scope = stage.scope(caller)?;
            Some((scope, scope.call(call)))
        })
    }

    /// Follows a value back through phis and selects, to the sources of which `goal` is not known.
    fn sources(
        &self,
        scope: Scope<'_>,
        value: Value,
        goal: Goal,
        at: Step,
        wording: &Wording,
    ) -> Vec<Reason<Goal>> {
        let doubt = |text| Step { text, is_certain: false, ..at };
        let (mut work, mut seen, mut reasons) = (vec![value], FxHashSet::default(), Vec::new());
        while let Some(value) = work.pop() {
            let inst = value.as_inst().map(|inst| (inst, scope.view.body[inst].op));
            match (inst, value.as_arg()) {
                _ if !seen.insert(value) => {}
                (Some((phi, Op::Phi)), _) => work.extend(scope.reach.incoming(scope.view, phi)),
                (Some((select, Op::Select)), _) => work.extend(&scope.view.body.operands(select)[1..]),
                (Some((_, Op::Load(_))), _) => reasons.push(Reason::cause(doubt(wording.loaded))),
                (Some((inst, _)), _) => {
                    reasons.extend(self.made_by(scope, inst, goal, doubt(wording.computed)))
                }
                (None, Some(position)) => {
                    let next = goal.at(scope.node, Position::Argument(position as usize));
                    if goal.claim.property == Property::NoAlias {
                        reasons.push(Reason::cause(doubt(wording.argument)));
                    } else if !self.meets(next) {
                        reasons.push(Reason::link(doubt(wording.argument), next));
                    }
                }
                (None, None) if self.constant_meets(value, goal) => {}
                (None, None) => reasons.push(Reason::cause(Step { text: wording.constant, ..at })),
            }
        }
        reasons
    }

    fn constant_meets(&self, constant: Value, goal: Goal) -> bool {
        match (goal.claim.property, self.values) {
            (Property::Value(kind, bound), Some(values)) => {
                bound.follows_from(kind, values.constant(constant), self.bits(goal))
            }
            _ => self.stage.program.points_nowhere(constant),
        }
    }

    fn made_by(&self, scope: Scope<'_>, inst: InstId, goal: Goal, otherwise: Step) -> Option<Reason<Goal>> {
        let Some(call) = scope.call_at(inst).filter(|call| call.site.intrinsic.is_none()) else {
            return Some(Reason::cause(otherwise));
        };
        let is_promised = match goal.claim.property {
            Property::Value(kind, bound) => call
                .site
                .contract
                .result
                .iter()
                .any(|&known| bound.follows_from(kind, known, self.bits(goal))),
            _ => call.site.contract.has(attrium_program::contract::Traits::FRESH),
        };
        match call.summary.map(|node| goal.at(node, Position::Result)) {
            _ if is_promised => None,
            Some(next) if self.meets(next) => None,
            Some(next) => Some(Reason::link(
                Step { is_certain: false, ..self.stage.call_step(scope, call, next.node) },
                next,
            )),
            None => Some(Reason::cause(self.stage.blind_call(scope, call))),
        }
    }

    fn passed_reasons(&self, goal: Goal, position: usize) -> Vec<Reason<Goal>> {
        let doubt =
            |text| vec![Reason::cause(Step { is_certain: false, ..self.stage.step(goal.node, None, text) })];
        if self.stage.program.functions[goal.node].open_arguments || !self.stage.called[goal.node] {
            return doubt("may be called with anything, by code that is not seen");
        }
        let mut reasons = Vec::new();
        for (scope, call) in self.calls_of(goal.node) {
            let Some(&value) = scope.view.call(call.site).args.get(position) else { continue };
            let is_known = match (goal.claim.property, self.values) {
                (Property::Value(kind, bound), Some(values)) => {
                    let mut known = values.locals[scope.node]
                        .operands
                        .iter()
                        .filter(|o| (o.0, o.1) == (call.id, position));
                    known.any(|operand| bound.follows_from(kind, operand.2, self.bits(goal)))
                }
                _ => false,
            };
            let at = Step {
                other: Some(self.id(goal.node)),
                ..self.stage.step(scope.node, Some(call.site.inst), "")
            };
            reasons.extend(if is_known { Vec::new() } else { self.sources(scope, value, goal, at, &PASSES) });
        }
        if reasons.is_empty() {
            doubt("is passed values that do not all have it throughout the call")
        } else {
            reasons
        }
    }

    pub(super) fn value_reasons(&self, goal: Goal) -> Vec<Reason<Goal>> {
        let Some(scope) = self.stage.scope(goal.node) else { return Vec::new() };
        let returned = scope.returns().filter_map(|ret| Some((ret, *scope.view.body.operands(ret).first()?)));
        let doubt =
            |inst, text| Reason::cause(Step { is_certain: false, ..self.stage.step(goal.node, inst, text) });
        match (goal.claim.property, goal.claim.position) {
            (Property::Initializes, _) => {
                vec![doubt(None, "is not shown to write fixed bytes of it first, on every path")]
            }
            (Property::Returned, Position::Argument(at)) => returned
                .filter(|&(_, value)| value != Value::arg(at as u32))
                .map(|(ret, _)| doubt(Some(ret), "returns a value that is not shown to be that argument"))
                .collect(),
            (_, Position::Argument(at)) => self.passed_reasons(goal, at),
            _ => {
                let from = |(ret, value)| {
                    self.sources(scope, value, goal, self.stage.step(goal.node, Some(ret), ""), &RETURNS)
                };
                let reasons: Vec<_> = returned.flat_map(from).collect();
                if reasons.is_empty() {
                    vec![doubt(scope.returns().next(), RETURNS.computed)]
                } else {
                    reasons
                }
            }
        }
    }
}
