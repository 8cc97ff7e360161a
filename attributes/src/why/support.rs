//! Why a claim holds: the rule that proves it, and the callees or callers that it rests on.

use attrium_ir::{AttrKind, GlobalId};
use rustc_hash::FxHashSet;

use super::claim::{Goal, traits_of};
use super::{Claim, Examiner, Position, Property, Step};
use crate::contract::Promise;
use crate::stage::{LiveCall, Scope};

fn rule(claim: Claim) -> &'static str {
    match (claim.property, claim.position) {
        (Property::Trait(AttrKind::NoUnwind), _) => {
            "throws nothing, and no live call lets an exception through"
        }
        (Property::Trait(AttrKind::NoReturn), _) => "has no live return",
        (Property::Trait(AttrKind::NoSync), _) => {
            "has no live fence, volatile or ordered access, or call that has"
        }
        (Property::Trait(AttrKind::NoFree), _) => "makes no live call that may free",
        (Property::Trait(AttrKind::NoRecurse), _) => {
            "is on no cycle of live calls, even through unknown code"
        }
        (Property::Trait(AttrKind::Convergent), _) => "reaches no convergent operation",
        (Property::Trait(_), _) => "has only loops and calls that end",
        (Property::Memory(_), _) => {
            "makes no other access in its live code or its callees, but to its own stack"
        }
        (Property::Uses(_), _) => "has no live use of the pointer, or of one made from it, that does more",
        (Property::Returned, _) => "returns that argument on every path",
        (Property::Initializes, _) => "writes those bytes on every path, before it reads them",
        (Property::NoAlias, Position::Result) => {
            "returns null or a fresh object that it lets out in no other way"
        }
        (Property::NoAlias, _) => "is only ever passed an object that nothing else reaches during the call",
        (Property::Value(..), Position::Result) => "returns only such values",
        (Property::Value(..), _) => "is passed only such values, and all its callers are known",
    }
}

impl Examiner<'_> {
    /// Whether the body itself needs the claim of an argument.
    fn is_needed(&self, goal: Goal) -> bool {
        let (Property::Value(kind, bound), Position::Argument(at)) =
            (goal.claim.property, goal.claim.position)
        else {
            return false;
        };
        self.stage.needs[goal.node].get(at).is_some_and(|need| {
            let known = Promise {
                noundef: need.defined,
                nonnull: need.nonnull,
                align: need.align,
                bytes: need.bytes,
                ..Promise::default()
            };
            bound.follows_from(kind, known, self.bits(goal))
        })
    }

    fn leaned_on(&self, scope: Scope<'_>, call: LiveCall<'_>, property: Property) -> Option<Step> {
        let is_relevant = match property {
            Property::Trait(AttrKind::NoReturn | AttrKind::NoRecurse) => false,
            Property::Trait(kind) => scope.call_has(call, traits_of(kind)),
            _ => matches!(property, Property::Memory(_)),
        };
        let text = match call.site.callee {
            _ if !is_relevant || call.site.intrinsic.is_some() => return None,
            None => "calls through a pointer, whose every target keeps to it",
            Some(_) if call.summary.is_some() => "calls {}, which keeps to it",
            Some(callee) if self.is_described(callee) => "calls {}, which keeps to it by its model",
            Some(_) => "calls {}, which keeps to it by its attributes",
        };
        Some(Step { other: call.site.callee, ..self.step(scope.node, Some(call.site.inst), text) })
    }

    /// The grounds of a claim that holds: first the rule, then each function that it rests on.
    pub fn why(&self, function: GlobalId, claim: Claim) -> Vec<Step> {
        let Some(scope) = self.stage.program.number(function).and_then(|node| self.scope(node)) else {
            return Vec::new();
        };
        let goal = Goal { node: scope.node, claim };
        let step = |text| self.step(scope.node, None, text);
        if self.is_given(goal) {
            return vec![step("has attributes in the input that say so")];
        } else if self.is_needed(goal) {
            return vec![step("uses it on every path in a way that is undefined otherwise")];
        }
        let mut grounds = vec![step(rule(claim))];
        if let (Property::Value(..) | Property::NoAlias, Position::Argument(_)) =
            (claim.property, claim.position)
        {
            let call = |(caller, call): (Scope<'_>, LiveCall<'_>)| Step {
                other: Some(function),
                ..self.step(caller.node, Some(call.site.inst), "passes {} such a value")
            };
            grounds.extend(self.calls_of(scope.node).map(call));
        }
        grounds.extend(scope.calls().filter_map(|call| self.leaned_on(scope, call, claim.property)));
        let mut seen = FxHashSet::default();
        grounds.retain(|step| seen.insert((step.function, step.text, step.other)));
        grounds
    }
}
