//! Operations on small sets of constants.

use std::cmp::Ordering;

use attrium_engine::Lattice;
use attrium_ir::{
    BinaryOp, CastOp, ConstantKind, GlobalKind, Inst, IntPredicate, Linkage, Module, Op, TypeId, Value,
};

use super::Constants;

/// The low `bits` bits of `value`, for 1 to 64 bits.
#[inline]
pub(crate) fn truncate(value: u64, bits: u32) -> u64 {
    value & (u64::MAX >> (64 - bits))
}

/// The low `bits` bits of `value` as a signed number.
#[inline]
pub(crate) fn sign_extend(value: u64, bits: u32) -> i64 {
    (value << (64 - bits)) as i64 >> (64 - bits)
}

/// An integer operation with no flags; `None` where it is poison or undefined.
pub(crate) fn fold_binary(op: BinaryOp, bits: u32, left: u64, right: u64) -> Option<u64> {
    let (signed_left, signed_right) = (sign_extend(left, bits), sign_extend(right, bits));
    let shift = Some(right).filter(|&shift| shift < bits.into());
    let result = match op {
        BinaryOp::Add => left.wrapping_add(right),
        BinaryOp::Sub => left.wrapping_sub(right),
        BinaryOp::Mul => left.wrapping_mul(right),
        BinaryOp::UDiv => left.checked_div(right)?,
        BinaryOp::URem => left.checked_rem(right)?,
        BinaryOp::SDiv => signed_left.checked_div(signed_right)? as u64,
        BinaryOp::SRem => signed_left.checked_rem(signed_right)? as u64,
        BinaryOp::Shl => left << shift?,
        BinaryOp::LShr => left >> shift?,
        BinaryOp::AShr => (signed_left >> shift?) as u64,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem => return None,
    };
    Some(truncate(result, bits))
}

pub(crate) fn compare(predicate: IntPredicate, bits: u32, left: u64, right: u64) -> bool {
    match predicate {
        IntPredicate::Eq => left == right,
        IntPredicate::Ult => left < right,
        IntPredicate::Slt => sign_extend(left, bits) < sign_extend(right, bits),
        IntPredicate::Ugt | IntPredicate::Sgt => compare(predicate.swapped(), bits, right, left),
        _ => !compare(predicate.inverse(), bits, left, right),
    }
}

pub(super) fn is_undef(module: &Module, value: Value) -> bool {
    module.pools.constant_kind(value) == Some(ConstantKind::Undef)
}

/// The set for a constant operand. Only scalars are followed.
pub(super) fn constant(module: &Module, value: Value) -> Constants {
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

/// A `float` or `double` that compares alike in every floating-point mode.
fn ordinary_number(module: &Module, value: Value) -> Option<f64> {
    match (module.constant_type(value)?, module.pools.constant_kind(value)?) {
        (TypeId::FLOAT, ConstantKind::Float(bits)) => {
            Some(f32::from_bits(bits as u32)).filter(|x| !x.is_subnormal()).map(f64::from)
        }
        (TypeId::DOUBLE, ConstantKind::Float(bits)) => {
            Some(f64::from_bits(bits as u64)).filter(|x| !x.is_subnormal())
        }
        _ => None,
    }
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
    let result_bits = pools.int_bits(inst.ty).filter(|&bits| bits <= 64)?;
    let number = |value: u64| pools.intern_constant(inst.ty, ConstantKind::Int(truncate(value, result_bits)));
    if is_undef(module, left) || is_undef(module, right) {
        // Only these can yield every value of their type from `undef`, whatever the other operand is.
        let stays =
            matches!(inst.op, Op::ICmp(IntPredicate::Eq | IntPredicate::Ne) | Op::Cast(CastOp::Trunc));
        return stays.then(|| Constants::from_iter([pools.intern_constant(inst.ty, ConstantKind::Undef)]));
    }
    if let Op::FCmp(predicate) = inst.op {
        let order = ordinary_number(module, left)?.partial_cmp(&ordinary_number(module, right)?)?;
        let bit = match order {
            Ordering::Equal => 1,
            Ordering::Greater => 2,
            Ordering::Less => 4,
        };
        return Some(Constants::from_iter([number((predicate as u8 & bit != 0).into())]));
    }
    let Some(bits) = pools.int_bits(module.constant_type(left)?) else {
        let Op::ICmp(predicate @ (IntPredicate::Eq | IntPredicate::Ne)) = inst.op else { return None };
        let holds = same_address(module, left, right, null_is_valid)? == (predicate == IntPredicate::Eq);
        return Some(Constants::from_iter([number(holds.into())]));
    };
    let (left, right) = (pools.as_unsigned(left)?, pools.as_unsigned(right)?);
    let result = match inst.op {
        Op::Binary(op) => fold_binary(op, bits, left, right),
        Op::ICmp(predicate) => Some(compare(predicate, bits, left, right).into()),
        Op::Cast(CastOp::Trunc | CastOp::ZExt) => Some(left),
        Op::Cast(CastOp::SExt) => Some(sign_extend(left, bits) as u64),
        _ => return None,
    };
    Some(result.map(number).into_iter().collect())
}

/// The constant that an integer operation or a comparison makes of two constants, or a cast of one that is
/// given twice. `None` if that is not known. It takes no object to lie at null.
pub fn fold_constants(module: &Module, inst: &Inst, left: Value, right: Value) -> Option<Value> {
    fold_one(module, inst, left, right, false)?.members()?.first().copied()
}

/// The results of a binary operation or comparison; or of a cast, whose operand is given twice.
pub(super) fn fold(
    module: &Module,
    inst: &Inst,
    left: &Constants,
    right: &Constants,
    null_is_valid: bool,
) -> Constants {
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
