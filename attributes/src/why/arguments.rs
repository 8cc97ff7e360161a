//! Why a function does more with a pointer argument than a claim allows: the uses that do it.

use attrium_ir::attributes::ModRef;
use attrium_ir::effects::PointerUse;
use attrium_ir::{AttrKind, Value};

use super::claim::Goal;
use super::search::Reason;
use super::{Examiner, Position, Property, Step};
use crate::captures::walk;
use crate::contract::Uses;

impl Examiner<'_> {
    pub(super) fn argument_reasons(&self, goal: Goal) -> Vec<Reason<Goal>> {
        let (Some(scope), Property::Uses(bound), Position::Argument(position)) =
            (self.scope(goal.node), goal.claim.property, goal.claim.position)
        else {
            return Vec::new();
        };
        let mut reasons = Vec::new();
        let mut blame = |inst, index, uses: Uses| {
            let step = |text| self.step(goal.node, Some(inst), text);
            // A copy that is let out is a capture, and whatever else may follow from it is only possible.
            let let_out = |text| Step {
                is_certain: !bound.allows(Uses { captures: uses.captures, ..bound.0 }),
                ..step(text)
            };
            let cause = match (self.module().pointer_use(&scope.view.body, inst, index), scope.call_at(inst))
            {
                (PointerUse::Argument(at), Some(call)) => {
                    let next = call.summary.filter(|&node| at < self.stage.arity(node));
                    match next
                        .map(|node| goal.at(node, Position::Argument(at)))
                        .filter(|&next| !self.meets(next))
                    {
                        Some(next) => {
                            return reasons.push(Reason::link(self.call_step(scope, call, next.node), next));
                        }
                        None if call.summary.is_some() => let_out("passes it to a function that lets it out"),
                        None => {
                            let blind = self.blind_call(scope, call);
                            let frees =
                                (!bound.0.frees).then(|| self.known_breach(call, AttrKind::NoFree)).flatten();
                            frees.map_or(blind, |text| Step { text, is_certain: true, ..blind })
                        }
                    }
                }
                (PointerUse::Access(access, _), _) if (access - bound.0.access).contains(ModRef::WRITE) => {
                    step("writes through it")
                }
                (PointerUse::Access(access, _), _) if !bound.0.access.contains(access) => {
                    step("reads through it")
                }
                (PointerUse::Access(..), _) => let_out("makes a volatile access through it"),
                (PointerUse::Compare(_), _) => step("compares its address"),
                (PointerUse::Return, _) => step("returns it"),
                (PointerUse::Callee, _) => step("calls it"),
                _ => let_out("stores it, or turns it into another value"),
            };
            reasons.push(Reason::cause(cause));
        };
        let of_call = |call: crate::stage::LiveCall<'_>, at| scope.call_uses(call, at);
        walk(scope, Value::arg(position as u32), of_call, |inst, index, uses| {
            if !bound.allows(uses) {
                blame(inst, index, uses);
            }
            true
        });
        reasons.sort_by_key(|reason| reason.step.inst);
        reasons
    }
}
