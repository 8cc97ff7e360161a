//! Why a function lacks one of its own attributes: an instruction in it, or a callee that lacks it too.

use attrium_ir::attributes::{Location, MemoryEffects, ModRef};
use attrium_ir::effects::Effects;
use attrium_ir::{AttrKind, ConstantKind, EntityRef, Flags, GlobalId, InstId, Op};

use super::claim::{Goal, traits_of};
use super::search::Reason;
use super::{Claim, Examiner, Position, Property, Step, Unknown};
use crate::contract::Traits;
use crate::graph::Node;
use crate::models::Activities;
use crate::stage::{LiveCall, Scope};
use crate::{memory, nounwind, willreturn};

const FALLS_SHORT: &str = "calls {}, whose attributes and model do not rule it out";

impl Examiner<'_> {
    /// The step of a call that goes to a node of the call graph.
    pub(super) fn call_step(&self, scope: Scope<'_>, call: LiveCall<'_>, callee: usize) -> Step {
        let step = |text| self.step(scope.node, Some(call.site.inst), text);
        match (self.stage.graph.node(callee), call.site.callee) {
            (Node::Function(function), Some(_)) => Step { other: Some(function.id), ..step("calls {}") },
            (Node::Function(function), None) => {
                Step { other: Some(function.id), ..step("calls {} through a pointer") }
            }
            (Node::Group(_), Some(_)) => step("calls {} with another signature"),
            (Node::Group(_), None) => Step { is_certain: false, ..step("may call {} through a pointer") },
        }
    }

    /// Whether anything is known of what a declaration does.
    pub(super) fn is_described(&self, function: GlobalId) -> bool {
        self.library.activities(function).is_some() || self.module().name(function).starts_with(b"llvm.")
    }

    /// Whether a call names a function whose model holds there.
    pub(super) fn is_modelled_at(&self, scope: Scope<'_>, call: LiveCall<'_>) -> bool {
        let parts = scope.view.call(call.site);
        call.site
            .callee
            .is_some_and(|callee| self.library.activities_at(scope.function.id, &parts, callee).is_some())
    }

    /// The last step of a chain, at a call whose callee's body is not analysed.
    pub(super) fn blind_call(&self, scope: Scope<'_>, call: LiveCall<'_>) -> Step {
        let step = self.step(scope.node, Some(call.site.inst), FALLS_SHORT);
        let step = Step { is_certain: false, other: call.site.callee, ..step };
        let here = step.inst.map(|inst| Unknown::Call(step.function, inst));
        let callee = self.module().pools.constant_kind(scope.view.call(call.site).callee);
        match call.site.callee {
            _ if call.site.returns_twice => Step { text: "makes a call that may return twice", ..step },
            _ if call.site.is_in_try => {
                Step { text: "makes a call that a structured exception may end", ..step }
            }
            _ if !call.site.plain => {
                Step { text: "makes a call with an operand bundle or an unknown attribute", ..step }
            }
            Some(callee)
                if self.library.activities(callee).is_some() && !self.is_modelled_at(scope, call) =>
            {
                Step { text: "calls {}, whose model is switched off here", ..step }
            }
            Some(callee) if self.is_described(callee) => step,
            Some(callee) => Step {
                text: match self.library.has_misfit(callee) {
                    true => "calls {}, which has no body, and whose model has another signature",
                    false => "calls {}, which has no body and no model",
                },
                unknown: Some(Unknown::Function(callee)),
                ..step
            },
            None if matches!(callee, Some(ConstantKind::InlineAsm(_))) => {
                Step { text: "runs inline assembly", unknown: here, ..step }
            }
            None => {
                Step { text: "calls through a pointer whose targets are not known", unknown: here, ..step }
            }
        }
    }

    /// The last step of a chain, at a function whose body is missing or proves nothing.
    pub(super) fn opaque<Q>(&self, node: usize) -> Reason<Q> {
        let (id, module) = (self.id(node), self.module());
        let is_described = module[id].is_declaration() && self.is_described(id);
        let text = match module[id].body() {
            None if is_described => "has attributes and a model that do not rule it out",
            None if self.library.has_misfit(id) => "has no body, and its model has another signature",
            None => "has no body and no model",
            Some(_) if crate::program::function_attributes(module, id).has(AttrKind::NoIpa) => {
                "is marked noipa"
            }
            Some(_) if !module.has_exact_definition(id) => "has a body that the linker may replace",
            Some(_) => "has a body that does not say all that a call does",
        };
        let unknown = (!is_described).then_some(Unknown::Function(id));
        Reason::cause(Step { is_certain: false, unknown, ..self.step(node, None, text) })
    }

    pub(super) fn to_member<Q>(&self, member: usize, next: Q) -> Reason<Q> {
        Reason::link(Step { other: Some(self.id(member)), ..self.step(member, None, "") }, next)
    }

    /// The targets of an indirect call that lack what the call needs.
    pub(super) fn member_reasons(&self, goal: Goal) -> Vec<Reason<Goal>> {
        let Node::Group(group) = self.stage.graph.node(goal.node) else { return Vec::new() };
        let is_whole = goal.claim.position == Position::Function;
        let fitting = self.stage.graph.members(group).filter(|&(_, matches)| matches || is_whole);
        let goals = fitting.map(|(node, _)| Goal { node, ..goal }).filter(|&next| !self.meets(next));
        goals.map(|next| self.to_member(next.node, next)).collect()
    }

    /// What a library function is known to do that breaks `kind`.
    pub(super) fn known_breach(&self, call: LiveCall<'_>, kind: AttrKind) -> Option<&'static str> {
        let callee = call.site.callee?;
        let does = self.library.activities(callee).unwrap_or_default();
        match kind {
            AttrKind::NoFree if does.contains(Activities::FREE) && !does.contains(Activities::IO) => {
                Some("calls {}, which frees memory")
            }
            AttrKind::NoSync if does == Activities::LOCK => Some("calls {}, which takes a lock or waits"),
            AttrKind::NoUnwind if super::forbidden::throws(self.module().name(callee)) => {
                Some("calls {}, which throws")
            }
            AttrKind::NoUnwind if self.module().name(callee).starts_with(b"_Zn") && !does.is_empty() => {
                Some("calls {}, which throws when there is no memory")
            }
            AttrKind::WillReturn if call.site.contract.has(Traits::NO_RETURN | Traits::NO_UNWIND) => {
                Some("calls {}, which does not return")
            }
            AttrKind::Convergent => Some("calls {}, which is convergent"),
            _ => None,
        }
    }

    fn instruction_reasons(&self, scope: Scope<'_>, kind: AttrKind) -> Vec<Step> {
        let step = |inst, text| self.step(scope.node, Some(inst), text);
        let how_it_synchronises = |inst: InstId| match scope.view.body[inst] {
            inst if inst.flags.contains(Flags::VOLATILE) => "makes a volatile access",
            inst if matches!(inst.op, Op::Fence(..)) => "has a fence",
            _ => "makes an atomic access that orders others",
        };
        match kind {
            AttrKind::NoReturn => scope.returns().map(|ret| step(ret, "returns")).collect(),
            AttrKind::NoFree => {
                let how = |inst| match scope.view.body[inst].effects().contains(Effects::FREE) {
                    true => step(inst, "lets the runtime destroy an exception"),
                    false => Step {
                        is_certain: false,
                        ..step(inst, "synchronises with a thread that may free memory")
                    },
                };
                scope.insts_with(Effects::FREE).map(how).collect()
            }
            AttrKind::NoSync => {
                scope.insts_with(Effects::SYNC).map(|inst| step(inst, how_it_synchronises(inst))).collect()
            }
            AttrKind::WillReturn => {
                let header =
                    (!self.stage.loops_end[scope.node]).then(|| willreturn::endless_loop(scope)).flatten();
                let how = |inst: InstId| match scope.view.body[inst].op {
                    Op::Load(_) => step(inst, "makes a volatile load, which need not return"),
                    _ => step(inst, "makes a volatile store, which need not return"),
                };
                let mut steps: Vec<Step> = scope.insts_with(Effects::HALT).map(how).collect();
                let branch = header.map(|header| scope.view.body.terminator(header));
                steps.extend(branch.map(|branch| step(branch, "has a loop that is not shown to end")));
                steps.into_iter().map(|step| Step { is_certain: false, ..step }).collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn trait_reasons(&self, goal: Goal) -> Vec<Reason<Goal>> {
        let (Some(scope), Property::Trait(kind)) = (self.scope(goal.node), goal.claim.property) else {
            return Vec::new();
        };
        let kind = if kind == AttrKind::MustProgress { AttrKind::WillReturn } else { kind };
        let claim = Claim { property: Property::Trait(kind), ..goal.claim };
        let is_contained =
            |call: LiveCall<'_>| call.site.is_contained_asm || nounwind::is_caught(scope, call);
        let breaks = |&call: &LiveCall<'_>| match kind {
            AttrKind::NoReturn => false,
            AttrKind::NoUnwind if is_contained(call) => false,
            _ => !scope.call_has(call, traits_of(kind)),
        };
        let mut reasons: Vec<_> =
            self.instruction_reasons(scope, kind).into_iter().map(Reason::cause).collect();
        for call in scope.calls().filter(breaks) {
            let Some(node) = call.summary else {
                let step = self.blind_call(scope, call);
                let known = self.known_breach(call, kind);
                let breach = known.map(|text| Step { text, is_certain: true, unknown: None, ..step });
                reasons.push(Reason::cause(breach.unwrap_or(step)));
                continue;
            };
            let step = self.call_step(scope, call, node);
            reasons.push(Reason::link(step, Goal { node, claim }));
            if kind == AttrKind::WillReturn && self.stage.graph.order.share_component(goal.node, node) {
                let text = "makes a recursive call that is not shown to end";
                reasons.push(Reason::cause(Step { text, is_certain: false, ..step }));
            }
        }
        // A `resume` only passes on what a call has thrown.
        if reasons.is_empty() && kind == AttrKind::NoUnwind {
            let step = |inst| Reason::cause(self.step(goal.node, Some(inst), "lets an exception leave"));
            reasons.extend(scope.insts_with(Effects::UNWIND).map(step));
        }
        reasons.sort_by_key(|reason| reason.step.inst.map(InstId::index));
        reasons
    }

    pub(super) fn memory_reasons(&self, goal: Goal) -> Vec<Reason<Goal>> {
        let (Some(scope), Property::Memory(bound)) = (self.scope(goal.node), goal.claim.property) else {
            return Vec::new();
        };
        let beyond = |effects: MemoryEffects| {
            MemoryEffects::from_int((effects & self.stage.memory[goal.node]).to_int() & !bound.to_int())
        };
        let mut reasons = Vec::new();
        memory::trace(scope, |inst, own, forward| {
            let (excess, call) = (beyond(own), scope.call_at(inst));
            let writes = excess.anywhere().contains(ModRef::WRITE);
            let is_through_argument = excess.with(Location::Argument, ModRef::empty()) == MemoryEffects::NONE;
            let text = match (writes, is_through_argument) {
                _ if scope.view.body[inst].effects().contains(Effects::ANY_MEMORY) => {
                    "orders all memory accesses"
                }
                (true, true) => "writes through an argument",
                (false, true) => "reads through an argument",
                (true, false) => "writes memory that is not its own",
                (false, false) => "reads memory that is not its own",
            };
            let is_blind = |call: &LiveCall<'_>| call.summary.is_none() && call.site.intrinsic.is_none();
            if excess != MemoryEffects::NONE {
                let step = call.filter(is_blind).map(|call| self.blind_call(scope, call));
                reasons.push(Reason::cause(step.unwrap_or_else(|| self.step(goal.node, Some(inst), text))));
            }
            let Some((call, node)) = call.and_then(|call| Some((call, call.summary?))) else { return };
            let atoms =
                (0..MemoryEffects::ALL.to_int().count_ones()).map(|bit| MemoryEffects::from_int(1 << bit));
            let harmless = atoms.filter(|&atom| beyond(forward(atom)) == MemoryEffects::NONE);
            let property = Property::Memory(harmless.fold(MemoryEffects::NONE, |all, atom| all | atom));
            let next = Goal { node, claim: Claim { property, ..goal.claim } };
            if !self.meets(next) {
                reasons.push(Reason::link(self.call_step(scope, call, node), next));
            }
        });
        reasons
    }
}
