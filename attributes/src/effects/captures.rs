//! What a function does with each pointer argument: `captures(...)`, `readnone`, `readonly`, `writeonly`
//! and `nofree`.
//!
//! All that is done through a pointer is done by a live use of a value that is derived from it, or through
//! a copy that such a use let out. A copy with provenance may then be used for anything that the provenance
//! allows. Any one use lies finitely many calls deep, so assuming the facts around a cycle is sound.

use attrium_engine::Lattice;
use attrium_ir::attributes::{CaptureParts, Captures, ModRef};
use attrium_ir::effects::PointerUse;
use attrium_ir::{CastOp, ConstantKind, Flags, InstId, IntPredicate, Op, Value};
use attrium_program::Intrinsic;
use attrium_program::budgets::Budget;
use attrium_program::contract::{Uses, most_uses};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use super::nofree::known_to_free;
use crate::framework::{
    Analysis, Context, Function, LiveCall, Reason, Registered, Scope, Stage, Step, Target,
};
use crate::options::Deduction;

pub(super) const CAPTURES: Registered = Registered {
    also: &[Deduction::Access, Deduction::NoFree],
    ..Registered::new(Deduction::Captures, deduce)
};

/// The most arguments of one function that are examined, since each may take a walk over the body.
pub(crate) const MAX_ARGUMENTS: usize = 128;

fn exposing(parts: CaptureParts) -> Uses {
    Uses { captures: Captures::anywhere(parts), ..Uses::bottom() }
}

/// What these parts of a derived pointer tell of its root.
fn revealed(parts: CaptureParts, moved: bool) -> CaptureParts {
    if moved && parts.contains(CaptureParts::ADDRESS_IS_NULL) { parts | CaptureParts::ADDRESS } else { parts }
}

/// Shows `found` each live use of a pointer derived from `root`, with its operand number and what it does,
/// until it answers false. `callee_uses` tells what a call does with an argument.
pub(crate) fn walk(
    scope: Scope<'_>,
    root: Value,
    callee_uses: impl Fn(LiveCall<'_>, usize) -> Uses,
    mut found: impl FnMut(InstId, usize, Uses) -> bool,
) {
    let (module, body) = (scope.stage.program.module, &scope.view.body);
    // A value is "moved" if whether it is null may tell more than whether the root is. It carries only those
    // parts of the root that the calls on its way may return.
    let mut work: SmallVec<[_; 16]> = smallvec![(root, false, CaptureParts::all())];
    let mut seen = FxHashSet::default();
    while let Some((value, moved, carried)) = work.pop() {
        for (user, index) in scope.reach.users(scope.view, value) {
            let inst = &body[user];
            let mut derive = |moves: bool, parts: CaptureParts| {
                let (moved, carried) = (moved || moves, carried & revealed(parts, moved));
                let is_joint = matches!(inst.op, Op::Phi | Op::Select) || inst.op.call_id().is_some();
                if !is_joint || seen.insert((user, moved, carried)) {
                    work.push((user.into(), moved, carried));
                }
            };
            let mut uses = match module.pointer_use(body, user, index) {
                PointerUse::Derive => {
                    let moves = match inst.op {
                        Op::Gep(_) => {
                            !inst.flags.contains(Flags::INBOUNDS) || !scope.function.null_is_invalid(inst.ty)
                        }
                        op => op == Op::Cast(CastOp::AddrSpaceCast),
                    };
                    derive(moves, CaptureParts::all());
                    continue;
                }
                PointerUse::Access(access, parts) => Uses { access, ..exposing(parts) },
                PointerUse::Compare(other) => {
                    let tests_null = matches!(inst.op, Op::ICmp(IntPredicate::Eq | IntPredicate::Ne))
                        && module.pools.constant_kind(other) == Some(ConstantKind::Zero);
                    exposing(if tests_null { CaptureParts::ADDRESS_IS_NULL } else { CaptureParts::ADDRESS })
                }
                PointerUse::Capture(parts) => exposing(parts),
                PointerUse::Return => Uses {
                    captures: Captures { ret: CaptureParts::all(), ..Captures::NONE },
                    ..Uses::bottom()
                },
                PointerUse::Callee => Uses { access: ModRef::READ, ..Uses::bottom() },
                PointerUse::Bundle => match scope.call_at(user).and_then(|call| call.site.intrinsic) {
                    Some(Intrinsic::Assume) => continue,
                    _ => Uses::ALL,
                },
                PointerUse::Argument(position) => {
                    let Some(call) = scope.call_at(user) else { continue };
                    let uses = callee_uses(call, position);
                    let mut parts = uses.captures.other;
                    if !module.pools.is_pointer(inst.ty) {
                        parts |= uses.captures.ret;
                    } else if !(parts - CaptureParts::PROVENANCE).contains(uses.captures.ret) {
                        derive(scope.call_returned(call) != Some(position), uses.captures.ret);
                    }
                    Uses { captures: Captures::anywhere(parts), ..uses }
                }
            };
            uses.captures |= Captures::anywhere(revealed(uses.captures.other, moved));
            uses.captures = uses.captures & Captures::anywhere(carried);
            if !carried.contains(CaptureParts::PROVENANCE) {
                uses.access &= if carried.contains(CaptureParts::READ_PROVENANCE) {
                    ModRef::READ
                } else {
                    ModRef::empty()
                };
                uses.frees = false;
            }
            if uses.captures.other.contains(CaptureParts::PROVENANCE) {
                (uses.access, uses.frees) = (ModRef::all(), true);
            } else if uses.leaks() {
                uses.access |= ModRef::READ;
            }
            if !found(user, index, uses) {
                return;
            }
        }
    }
}

/// The most that a function can do with an argument, by what is known so far.
fn bound(stage: &Stage<'_>, node: usize, position: usize) -> Uses {
    let function = &stage.program.functions[node];
    let parameter = function.contract.parameter(position);
    // Facts about a copied argument are facts about the callee's copy, which is not its to free.
    if parameter.copied {
        return Uses { frees: false, ..Uses::ALL };
    }
    let result = stage.program.module.signature(function.id).map(|signature| signature.ret);
    let most = most_uses(stage.traits[node], stage.memory[node], result == Some(attrium_ir::TypeId::VOID));
    stage.uses[node].get(position).copied().unwrap_or(Uses::ALL).meet(parameter.uses).meet(most)
}

/// Narrows what is known of each argument to what the function's own effects allow.
pub(super) fn narrow(stage: &mut Stage<'_>) {
    for node in 0..stage.program.functions.len() {
        for position in 0..stage.uses[node].len() {
            stage.uses[node][position] = stage.uses[node][position].meet(bound(stage, node, position));
        }
    }
}

struct ArgumentUses;

impl Analysis for ArgumentUses {
    type State = Vec<Uses>;

    const NAME: &str = "captures";

    fn update(&self, function: Function<'_>, cx: &Context<'_, Vec<Uses>>) -> Vec<Uses> {
        let (stage, count) = (function.stage, function.stage.arity(function.node));
        let callee_uses = |call: LiveCall<'_>, position: usize| {
            let parameter = call.site.contract.parameter(position);
            let callee = call.summary.filter(|_| !parameter.copied && parameter.uses != Uses::bottom());
            let Some(callee) = callee.filter(|&callee| position < stage.arity(callee)) else {
                return parameter.uses;
            };
            parameter.uses.meet(cx.read(callee, |all| seen_by_caller(stage, callee, position, all)))
        };
        let of_argument = |position: usize| {
            let (most, mut all) = (bound(stage, function.node, position), Uses::bottom());
            let is_pointer = |scope: &Scope<'_>| {
                position < MAX_ARGUMENTS
                    && stage.program.module.pools.is_pointer(scope.view.body.arg_types()[position])
            };
            let Some(scope) = function.exact_scope().filter(is_pointer) else { return most };
            walk(scope, Value::arg(position as u32), callee_uses, |_, _, uses| {
                all.join(&uses.meet(most));
                all != most
            });
            all
        };
        if let Some(scope) = function.exact_scope().filter(|_| count > MAX_ARGUMENTS) {
            scope.exceeds(Budget::Arguments);
        }
        (0..count).map(of_argument).collect()
    }

    fn at_target(
        &self,
        Target { function, fits, argument_count, .. }: Target<'_>,
        all: Vec<Uses>,
    ) -> Vec<Uses> {
        let uses =
            |at| if fits { seen_by_caller(function.stage, function.node, at, &all) } else { Uses::ALL };
        (0..argument_count).map(uses).collect()
    }
}

/// What a callee with these uses does with its caller's pointer. Of a copied argument, it uses only its own copy.
fn seen_by_caller(stage: &Stage<'_>, callee: usize, position: usize, all: &[Uses]) -> Uses {
    match stage.program.functions.get(callee).map(|function| function.contract.parameter(position)) {
        Some(parameter) if parameter.copied => parameter.uses,
        _ => all.get(position).copied().unwrap_or_else(Uses::bottom),
    }
}

fn deduce(stage: &mut Stage<'_>) {
    let mut uses = stage.solve(&ArgumentUses);
    (0..).zip(&mut uses).for_each(|(node, all)| all.resize(stage.arity(node), Uses::bottom()));
    stage.uses = uses;
}

/// Why a function does more with an argument than `bound` allows: the uses that do it. `keeps` tells whether a node
/// keeps to the bound at a position.
pub(crate) fn reasons(
    scope: Scope<'_>,
    (position, bound): (usize, Uses),
    keeps: impl Fn((usize, usize)) -> bool,
) -> Vec<Reason<(usize, usize)>> {
    let (stage, mut reasons) = (scope.stage, Vec::new());
    let blame = |inst, index, uses: Uses| {
        let step = |text| stage.step(scope.node, Some(inst), text);
        // A copy that is let out is a capture, and whatever else may follow from it is only possible.
        let let_out = |text| Step {
            is_certain: !bound.allows(Uses { captures: uses.captures, ..bound }),
            ..step(text)
        };
        Reason::cause(
            match (stage.program.module.pointer_use(&scope.view.body, inst, index), scope.call_at(inst)) {
                (PointerUse::Argument(at), Some(call)) => match call.summary {
                    Some(callee) if at < stage.arity(callee) && !keeps((callee, at)) => {
                        return Reason::link(stage.call_step(scope, call, callee), (callee, at));
                    }
                    Some(_) => let_out("passes it to a function that lets it out"),
                    None => {
                        let blind = stage.blind_call(scope, call);
                        let handle = stage.function(scope.node).instruction(inst).as_call();
                        let frees = handle.and_then(known_to_free).filter(|_| !bound.frees);
                        frees.map_or(blind, |text| Step { text, is_certain: true, ..blind })
                    }
                },
                (PointerUse::Access(access, _), _) if (access - bound.access).contains(ModRef::WRITE) => {
                    step("writes through it")
                }
                (PointerUse::Access(access, _), _) if !bound.access.contains(access) => {
                    step("reads through it")
                }
                (PointerUse::Access(..), _) => let_out("makes a volatile access through it"),
                (PointerUse::Compare(_), _) => step("compares its address"),
                (PointerUse::Return, _) => step("returns it"),
                (PointerUse::Callee, _) => step("calls it"),
                _ => let_out("stores it, or turns it into another value"),
            },
        )
    };
    walk(
        scope,
        Value::arg(position as u32),
        |call, at| scope.call_uses(call, at),
        |inst, index, uses| {
            reasons.extend((!bound.allows(uses)).then(|| blame(inst, index, uses)));
            true
        },
    );
    reasons.sort_by_key(|reason| reason.step.inst);
    reasons
}
