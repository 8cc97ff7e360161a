//! Why a claim holds: the rule that proves it, and the callees or callers that it rests on.

use attrium_ir::GlobalId;
use attrium_program::contract::Promise;
use rustc_hash::FxHashSet;

use super::claim::Goal;
use super::{Claim, Examiner, Position, Property, Step};
use crate::framework::{LiveCall, Scope};
use crate::registry;

fn rule(claim: Claim) -> &'static str {
    match (claim.property, claim.position) {
        (Property::Flag(name), _) => registry::flag(name).map_or("", |(_, flag)| flag.rule),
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

    /// The grounds of a claim that holds: first the rule, then each function that it rests on.
    pub fn why(&self, function: GlobalId, claim: Claim) -> Vec<Step> {
        let Some(scope) = self.stage.program.number(function).and_then(|node| self.function(node).scope())
        else {
            return Vec::new();
        };
        let goal = Goal { node: scope.node, claim };
        let step = |text| self.stage.step(scope.node, None, text);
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
                ..self.stage.step(caller.node, Some(call.site.inst), "passes {} such a value")
            };
            grounds.extend(self.calls_of(scope.node).map(call));
        }
        match claim.property {
            Property::Flag(name) => grounds.extend(self.replay(name, scope.node).grounds),
            Property::Memory(_) => {
                grounds.extend(scope.calls().filter_map(|call| self.stage.keeping_call(scope, call)))
            }
            _ => {}
        }
        let mut seen = FxHashSet::default();
        grounds.retain(|step| seen.insert((step.function, step.text, step.other)));
        grounds
    }
}
