//! The live uses of a pointer and of those derived from it, each with what it does.

use attrium_engine::Lattice;
use attrium_ir::attributes::{CaptureParts, Captures, Location, ModRef};
use attrium_ir::effects::PointerUse;
use attrium_ir::{CastOp, ConstantKind, Flags, InstId, IntPredicate, Op, Value};
use attrium_program::Intrinsic;
use attrium_program::contract::{Traits, Uses};
use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

use crate::framework::{LiveCall, Scope};

/// The most arguments of one function that are examined, since each may take a walk over the body.
pub(crate) const MAX_ARGUMENTS: usize = 128;

fn exposing(parts: CaptureParts) -> Uses {
    Uses { captures: Captures::anywhere(parts), ..Uses::bottom() }
}

/// What these parts of a derived pointer tell of its root.
fn revealed(parts: CaptureParts, moved: bool) -> CaptureParts {
    if moved && parts.contains(CaptureParts::ADDRESS_IS_NULL) { parts | CaptureParts::ADDRESS } else { parts }
}

/// What a function may do through a copy of a pointer that it has let out. An access through a pointer of unknown origin
/// counts as one to other memory, unless the input rules that out.
pub(super) fn through_copies(scope: Scope<'_>) -> ModRef {
    let memory = scope.stage.memory[scope.node];
    // A volatile access may hand the copy to a device, and wait for that to use it.
    if !scope.has(Traits::NO_SYNC) && !memory.at(Location::Inaccessible).is_empty() {
        return ModRef::all();
    }
    memory.at(Location::Other) | !scope.function.contract.memory.at(Location::Other)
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
    let (mut seen, through_copies) = (FxHashSet::default(), through_copies(scope));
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
                uses.access |= through_copies;
                uses.frees |= through_copies.contains(ModRef::WRITE);
            } else if uses.leaks() {
                uses.access |= through_copies & ModRef::READ;
            }
            if !found(user, index, uses) {
                return;
            }
        }
    }
}
