//! What a function does with each pointer argument: `captures(...)`, `readnone`, `readonly`, `writeonly`
//! and `nofree`.
//!
//! All that is done through a pointer is done by a live use of a value that is derived from it, or through
//! a copy that such a use let out. A copy with provenance may then be used for anything that the provenance
//! allows. Any one use lies finitely many calls deep, so assuming the facts around a cycle is sound.

use attrium_engine::{Lattice, Optimistic, Table};
use attrium_ir::attributes::{CaptureParts, Captures, ModRef};
use attrium_ir::effects::PointerUse;
use attrium_ir::{CastOp, ConstantKind, Flags, InstId, IntPredicate, Op, Value};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use crate::budgets::Budget;
use crate::contract::{Uses, most_uses};
use crate::graph::Node;
use crate::program::Intrinsic;
use crate::stage::{LiveCall, Scope, Stage};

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
pub(crate) fn narrow(stage: &mut Stage<'_>) {
    for node in 0..stage.program.functions.len() {
        for position in 0..stage.uses[node].len() {
            stage.uses[node][position] = stage.uses[node][position].meet(bound(stage, node, position));
        }
    }
}

pub(crate) fn deduce(stage: &mut Stage<'_>) {
    let table = Table::<Vec<Uses>, Optimistic>::new(stage.graph.len());
    stage.solver.solve("captures", stage.graph.order.bottom_up(), |node, cx| {
        let assumed = |callee: usize, position: usize| match stage.program.functions.get(callee) {
            Some(function) if function.contract.parameter(position).copied => {
                function.contract.parameter(position).uses
            }
            _ if position >= stage.arity(callee) => Uses::ALL,
            _ => cx.read(&table, callee, |all| all.get(position).copied().unwrap_or_else(Uses::bottom)),
        };
        let callee_uses = |call: LiveCall<'_>, position: usize| {
            let parameter = call.site.contract.parameter(position);
            let callee = call.summary.filter(|_| !parameter.copied && parameter.uses != Uses::bottom());
            callee.map_or(parameter.uses, |callee| parameter.uses.meet(assumed(callee, position)))
        };
        let of_argument = |position: usize| {
            let mut all = Uses::bottom();
            if let Node::Group(group) = stage.graph.node(node) {
                for (member, matches) in stage.graph.members(group) {
                    all.join(&if matches { assumed(member, position) } else { Uses::ALL });
                }
                return all;
            }
            let most = bound(stage, node, position);
            let is_pointer = |scope: &Scope<'_>| {
                stage.program.module.pools.is_pointer(scope.view.body.arg_types()[position])
            };
            let Some(scope) = stage.exact_scope(node).filter(is_pointer).filter(|_| position < MAX_ARGUMENTS)
            else {
                return most;
            };
            walk(scope, Value::arg(position as u32), callee_uses, |_, _, uses| {
                all.join(&uses.meet(most));
                all != most
            });
            all
        };
        if let Some(scope) = stage.exact_scope(node).filter(|_| stage.arity(node) > MAX_ARGUMENTS) {
            scope.exceeds(Budget::Arguments);
        }
        let uses = (0..stage.arity(node)).map(of_argument).collect();
        cx.set(&table, node, uses);
    });
    stage.uses = table.finish();
}
