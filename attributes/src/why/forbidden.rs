//! Whether a function can reach certain callees, over the live call graph.
//!
//! Code that cannot be seen into counts as a way to them. A library function does what its model lists, and
//! calls what its model says.

use attrium_ir::attributes::{Location, ModRef};
use attrium_ir::{EntityRef, GlobalId, InstId};

use super::exits::Exits;
use super::search::{Exploration, Reason};
use super::{Examiner, Forest, Step};
use crate::contract::{Contract, Traits};
use crate::graph::Node;
use crate::models::{Activities, Flow};
use crate::stage::{LiveCall, Scope};

const BLIND_CALLBACK: &str = "calls {}, which calls back through a pointer whose targets are not known";

/// What a rule says of a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ruling {
    /// It is an exception, and so is all that it does.
    Allowed,
    /// The rule names it. It counts on every path.
    Named,
    /// It starts a panic, which allocates, locks and prints.
    Panics,
    /// It does these, whatever its body is.
    Does(Activities),
}

/// What must not be reached.
pub struct Prohibition<'p> {
    /// What no library function may do.
    pub activities: Activities,
    /// Whether a panic counts, on every path.
    pub panics: bool,
    /// Whether the activities and unknown code count even on paths that end the process.
    pub includes_exits: bool,
    /// What is said of a function.
    pub of_function: &'p (dyn Fn(GlobalId) -> Option<Ruling> + Sync),
    /// What is said of the functions that an instruction was inlined from.
    pub of_inlined: &'p (dyn Fn(GlobalId, InstId) -> Option<Ruling> + Sync),
    /// Whether a function starts a panic, even if it is allowed.
    pub starts_panic: &'p (dyn Fn(GlobalId) -> bool + Sync),
}

/// What is known of the way by which a function was reached.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Way {
    /// All that it does counts.
    Whole,
    Plain,
    /// An exception that leaves it ends the process.
    Guarded,
    /// The process is ending.
    Doomed,
}

/// Code that a rule is about: a function, or some of its instructions.
#[derive(Clone, Debug)]
pub struct Subject {
    /// The function.
    pub function: GlobalId,
    /// The instructions, sorted; `None` for all.
    pub part: Option<Vec<InstId>>,
}

/// A node, and the number of the subject whose part of it is meant.
type Visit = (usize, Way, Option<usize>);

struct Search<'s> {
    examiner: &'s Examiner<'s>,
    rule: &'s Prohibition<'s>,
    exits: Exits<'s>,
    subjects: &'s [Subject],
}

/// What a library function does of the `wanted` activities, and whether that is its purpose.
fn activity_text(does: Activities, wanted: Activities) -> Option<(&'static str, bool)> {
    let is_for_io = does.contains(Activities::IO);
    Some(match does & wanted {
        hit if hit.contains(Activities::IO) => ("calls {}, which does I/O", true),
        hit if hit.contains(Activities::ALLOCATE) && is_for_io => ("calls {}, which may allocate", false),
        hit if hit.contains(Activities::ALLOCATE) => ("calls {}, which allocates", true),
        hit if hit.contains(Activities::FREE) && is_for_io => ("calls {}, which may free memory", false),
        hit if hit.contains(Activities::FREE) => ("calls {}, which frees memory", true),
        hit if hit.contains(Activities::LOCK) && does == hit => {
            ("calls {}, which takes a lock or waits", true)
        }
        hit if hit.contains(Activities::LOCK) => ("calls {}, which may take a lock", false),
        _ => return None,
    })
}

/// Whether code with this contract can only compute.
fn is_inert(contract: &Contract) -> bool {
    let elsewhere =
        contract.memory.with(Location::Argument, ModRef::empty()).with(Location::Errno, ModRef::empty());
    contract.has(Traits::NO_SYNC | Traits::NO_FREE | Traits::NO_UNWIND | Traits::WILL_RETURN)
        && !elsewhere.anywhere().contains(ModRef::WRITE)
}

impl Search<'_> {
    /// The verdict on calling `callee`, unless it takes a look at the body. `Some(None)` means no objection.
    fn verdict(&self, callee: GlobalId, step: Step, way: Way) -> Option<Option<Step>> {
        let (examiner, rule) = (self.examiner, self.rule);
        let found = |text, is_certain: bool| {
            Some(Step { text, other: Some(callee), is_certain: is_certain && step.is_certain, ..step })
        };
        let doing = |does| {
            let (text, is_certain) = activity_text(does, rule.activities).filter(|_| way != Way::Doomed)?;
            found(text, is_certain)
        };
        match (rule.of_function)(callee) {
            Some(Ruling::Allowed) => Some(None),
            Some(Ruling::Named) => Some(found("calls {}", true)),
            Some(Ruling::Panics) if rule.panics => Some(found("calls {}, which panics", true)),
            Some(Ruling::Panics) if !rule.activities.is_empty() && way != Way::Doomed => {
                Some(found("calls {}, which panics, and so may allocate, lock and print", false))
            }
            Some(Ruling::Panics) if !rule.activities.is_empty() => Some(None),
            Some(Ruling::Does(does)) if let Some(step) = doing(does) => Some(Some(step)),
            _ => examiner.library.activities(callee).map(doing),
        }
    }

    fn callback_reasons(
        &self,
        scope: Scope<'_>,
        call: LiveCall<'_>,
        way: Way,
        reasons: &mut Vec<Reason<Visit>>,
    ) {
        let (examiner, program) = (self.examiner, self.examiner.stage.program);
        let step = |text| Step { is_certain: false, ..examiner.step(scope.node, Some(call.site.inst), text) };
        let way = if way == Way::Guarded { Way::Plain } else { way };
        for callback in examiner.stage.graph.callbacks_at(scope.node, call.id) {
            let link = Step {
                other: Some(examiner.id(callback.node)),
                ..step("hands {} to a function that calls it")
            };
            reasons.extend(self.follow(link, callback.node, way));
        }
        let flows = call.site.callee.map_or(&[][..], |callee| examiner.library.flows(callee));
        let expected = flows.iter().filter(|flow| matches!(flow, Flow::Calls { .. })).count();
        if program.points_to.callbacks(scope.function.id, call.id).len() < expected && way != Way::Doomed {
            reasons.push(Reason::cause(Step { other: call.site.callee, ..step(BLIND_CALLBACK) }));
        }
    }

    fn follow(&self, step: Step, node: usize, way: Way) -> Option<Reason<Visit>> {
        let callee = self.examiner.stage.program.functions.get(node);
        // Its callbacks are known only where a call names it.
        let calls_back = |id| {
            self.examiner.library.flows(id).iter().any(|flow| matches!(flow, Flow::Calls { .. }))
                && (self.rule.of_function)(id) != Some(Ruling::Allowed)
        };
        match callee.and_then(|callee| self.verdict(callee.id, step, way)) {
            Some(None) if callee.is_some_and(|callee| calls_back(callee.id)) && way != Way::Doomed => {
                Some(Reason::cause(Step { text: BLIND_CALLBACK, is_certain: false, ..step }))
            }
            Some(verdict) => verdict.map(Reason::cause),
            None => Some(Reason::link(step, (node, way, None))),
        }
    }

    fn call_reasons(&self, scope: Scope<'_>, call: LiveCall<'_>, way: Way, reasons: &mut Vec<Reason<Visit>>) {
        let examiner = self.examiner;
        let callee = call.site.callee;
        if callee.is_some_and(|callee| (self.rule.of_function)(callee) == Some(Ruling::Allowed)) {
            return;
        }
        // Inside a panic, a pattern is still looked for, as far as the code is known.
        let is_pattern_rule = !self.rule.panics && self.rule.activities.is_empty();
        let way =
            if is_pattern_rule && callee.is_some_and(self.rule.starts_panic) { Way::Doomed } else { way };
        self.callback_reasons(scope, call, way, reasons);
        if let Some(node) = examiner.stage.graph.target(scope.node, call.id) {
            return reasons.extend(self.follow(examiner.call_step(scope, call, node), node, way));
        }
        let direct = examiner.step(scope.node, Some(call.site.inst), "");
        if let Some(verdict) = callee.and_then(|callee| self.verdict(callee, direct, way)) {
            return reasons.extend(verdict.map(Reason::cause));
        }
        let contract = call.site.contract;
        let is_straight_assembly = call.site.is_contained_asm && contract.has(Traits::NO_CALLBACK);
        let is_plain_intrinsic = call.site.intrinsic.is_some() && !self.calls_its_operand(scope, call);
        let is_harmless =
            is_straight_assembly || is_plain_intrinsic || (callee.is_some() && is_inert(contract));
        if way != Way::Doomed && !is_harmless {
            reasons.push(Reason::cause(examiner.blind_call(scope, call)));
        }
    }

    /// Whether an intrinsic is one of those that run other code.
    fn calls_its_operand(&self, scope: Scope<'_>, call: LiveCall<'_>) -> bool {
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

    fn reasons(&self, (node, way, subject): Visit) -> Vec<Reason<Visit>> {
        let (examiner, stage) = (self.examiner, self.examiner.stage);
        let function = match stage.graph.node(node) {
            Node::Function(function) => function,
            Node::Group(group) => {
                let members =
                    stage.graph.members(group).map(|(member, _)| examiner.to_member(member, ()).step);
                let follow = |(step, &member): (Step, &u32)| self.follow(step, member as usize, way);
                return members.zip(&group.members).filter_map(follow).collect();
            }
        };
        let is_opaque = !function.exact
            && way != Way::Doomed
            && !(function.view.is_none() && is_inert(function.contract));
        let mut reasons: Vec<_> = is_opaque.then(|| examiner.opaque(node)).into_iter().collect();
        let Some(scope) = stage.scope(node) else { return reasons };
        let fates =
            matches!(way, Way::Plain | Way::Guarded).then(|| self.exits.fates(scope, way == Way::Guarded));
        let part = subject.and_then(|subject| self.subjects[subject].part.as_ref());
        let is_meant = |inst| {
            part.is_none_or(|part| {
                scope.view.original(inst).is_some_and(|inst| part.binary_search(&inst).is_ok())
            })
        };
        for inst in scope.view.body.insts().filter(|&inst| scope.reach.is_live(inst) && is_meant(inst)) {
            match scope.view.original(inst).and_then(|original| (self.rule.of_inlined)(function.id, original))
            {
                Some(Ruling::Allowed) => continue,
                Some(Ruling::Named) => {
                    reasons.push(Reason::cause(examiner.step(node, Some(inst), "runs it, inlined")))
                }
                _ => {}
            }
            let Some(call) = scope.call_at(inst) else { continue };
            let way = match &fates {
                Some(fates) if fates.doomed.contains(call.id.index()) => Way::Doomed,
                Some(fates) if fates.guarded.contains(call.id.index()) => Way::Guarded,
                Some(_) => Way::Plain,
                None => way,
            };
            self.call_reasons(scope, call, way, &mut reasons);
        }
        reasons
    }
}

impl Examiner<'_> {
    /// For each subject, the shortest chains by which it may reach what `rule` forbids.
    pub fn reach(&self, subjects: &[Subject], rule: &Prohibition<'_>) -> Forest {
        let search = Search { examiner: self, rule, exits: Exits::solve(self, rule.starts_panic), subjects };
        let start = |(index, subject): (usize, &Subject)| {
            let scope = self.stage.scope(self.stage.program.number(subject.function)?)?;
            // A function that can only end the process has nothing else to be judged by.
            let is_whole = rule.includes_exits || search.exits.fates(scope, false).is_doomed;
            Some((
                scope.node,
                if is_whole { Way::Whole } else { Way::Plain },
                subject.part.as_ref().map(|_| index),
            ))
        };
        Exploration::new(subjects.iter().enumerate().map(start), |visit| search.reasons(visit))
            .shortest_chains()
    }
}
