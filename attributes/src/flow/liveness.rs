//! Liveness, constants and call targets: which code may run, and with which few values.
//!
//! Each value has a small set of constants, which means "one of these, or poison". `undef` is a member like any other,
//! never a guessed value. The framework follows only the branches and the callees that these sets allow.

use std::num::FpCategory;

use attrium_engine::Lattice;
use attrium_engine::lattice::BoundedSet;
use attrium_ir::fold::scalar;
use attrium_ir::{CastOp, ConstantKind, GlobalKind, Inst, IntPredicate, Linkage, Module, Op, TypeId, Value};

use crate::framework::{self, Instruction, Raw, ValueAnalysis};

type Constants = BoundedSet<Value, 4>;

pub(crate) struct ConstantPropagation;

impl ValueAnalysis for ConstantPropagation {
    type State = Constants;

    const NAME: &str = "liveness";

    fn unknown(&self) -> Constants {
        Constants::TOP
    }

    fn constant(&self, value: framework::Value<'_>) -> Constants {
        let (module, _, value) = value.raw();
        constant(module, value)
    }

    #[inline]
    fn transfer(&self, instruction: Instruction<'_>, operand: impl Fn(usize) -> Constants) -> Constants {
        let (function, inst) = (instruction.function(), instruction.inst());
        // The sign of a zero is free under `nsz`, but no rule here can tell the two apart.
        let last = match inst.op {
            Op::Binary(_) | Op::ICmp(_) | Op::FCmp(_) => 1,
            Op::Cast(_) => 0,
            _ => return Constants::TOP,
        };
        fold(function.module(), inst, &operand(0), &operand(last), function.prepared().null_is_valid)
    }

    fn constants(state: &Constants) -> Option<&[Value]> {
        state.members()
    }
}

/// The set for a constant operand. Only scalars are followed.
fn constant(module: &Module, value: Value) -> Constants {
    match module.pools.constant_kind(value) {
        Some(ConstantKind::Poison) => Constants::bottom(),
        Some(ConstantKind::Int(_) | ConstantKind::Float(_) | ConstantKind::Undef) => {
            Constants::from_iter([value])
        }
        _ if value.as_global().is_some() => Constants::from_iter([value]),
        Some(ConstantKind::Zero) if module.constant_type(value) == Some(TypeId::PTR) => {
            Constants::from_iter([value])
        }
        _ => Constants::TOP,
    }
}

/// Whether two constant pointers are equal, if the linker cannot change that.
fn same_address(module: &Module, left: Value, right: Value, null_is_valid: bool) -> Option<bool> {
    let is_object = |value: Value| {
        value.as_global().map(|id| &module[id]).is_some_and(|global| {
            matches!(global.kind, GlobalKind::Function(_) | GlobalKind::Variable(_))
                && global.linkage != Linkage::ExternWeak
                && global.ty == TypeId::PTR
                && global.attachments.iter().all(|entry| entry.kind != attrium_ir::MdKind::ABSOLUTE_SYMBOL)
        })
    };
    let is_null = |value| !null_is_valid && module.pools.constant_kind(value) == Some(ConstantKind::Zero);
    let differ = (is_object(left) && is_null(right)) || (is_null(left) && is_object(right));
    (left == right).then_some(true).or(differ.then_some(false))
}

/// Whether this is a `float` or `double` that compares alike in every floating-point mode.
fn is_ordinary_number(module: &Module, value: Value) -> bool {
    let class = match (module.constant_type(value), module.pools.constant_kind(value)) {
        (Some(TypeId::FLOAT), Some(ConstantKind::Float(bits))) => f32::from_bits(bits as u32).classify(),
        (Some(TypeId::DOUBLE), Some(ConstantKind::Float(bits))) => f64::from_bits(bits as u64).classify(),
        _ => return false,
    };
    !matches!(class, FpCategory::Nan | FpCategory::Subnormal)
}

/// The result for one choice of operands; `None` if it may be anything.
fn fold_one(
    module: &Module,
    inst: &Inst,
    left: Value,
    right: Value,
    null_is_valid: bool,
) -> Option<Constants> {
    let pools = &module.pools;
    pools.int_bits(inst.ty).filter(|&bits| bits <= 64)?;
    if [left, right].iter().any(|&value| pools.constant_kind(value) == Some(ConstantKind::Undef)) {
        // Only these can yield every value of their type from `undef`, whatever the other operand is.
        let stays =
            matches!(inst.op, Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) | Op::Cast(CastOp::Trunc));
        return stays.then(|| Constants::from_iter([pools.intern_constant(inst.ty, ConstantKind::Undef)]));
    }
    let is_ordinary = |value| is_ordinary_number(module, value);
    let operands: &[Value] = match inst.op {
        Op::ICmp(predicate @ (IntPredicate::Eq | IntPredicate::Ne))
            if pools.int_bits(module.constant_type(left)?).is_none() =>
        {
            let holds = same_address(module, left, right, null_is_valid)? == (predicate == IntPredicate::Eq);
            return Some(Constants::from_iter([pools.int(inst.ty, holds.into())]));
        }
        Op::FCmp(_) if is_ordinary(left) && is_ordinary(right) => &[left, right],
        Op::Binary(_) | Op::ICmp(_) => &[left, right],
        Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt) => &[left],
        _ => return None,
    };
    Some(constant(module, scalar(module, inst.op, inst.ty, operands)?))
}

/// The constant that an integer operation or a comparison makes of two constants, or a cast of one that is
/// given twice. `None` if that is not known. It takes no object to lie at null.
pub fn fold_constants(module: &Module, inst: &Inst, left: Value, right: Value) -> Option<Value> {
    fold_one(module, inst, left, right, false)?.members()?.first().copied()
}

/// The results of a binary operation or comparison; or of a cast, whose operand is given twice.
fn fold(module: &Module, inst: &Inst, left: &Constants, right: &Constants, null_is_valid: bool) -> Constants {
    let (lefts, rights) = match (left.members(), right.members()) {
        (Some([]), _) | (_, Some([])) => return Constants::bottom(),
        (Some(lefts), Some(rights)) => (lefts, rights),
        _ => return Constants::TOP,
    };
    let mut result = Constants::bottom();
    for &left in lefts {
        for &right in if matches!(inst.op, Op::Cast(_)) { std::slice::from_ref(&left) } else { rights } {
            result.join(&fold_one(module, inst, left, right, null_is_valid).unwrap_or(Constants::TOP));
        }
    }
    result
}
