//! Decodes the operations that instructions and constant expressions share.

use attrium_ir::{FloatPredicate, IntPredicate, Op, Pools, Type, TypeId};

use crate::bitcode::fault::{Result, fault, pick};
use crate::codes::{decode_binary, inst};

/// The operation that `code` stands for on operands of type `ty`.
#[inline]
pub fn binary_op(pools: &Pools, code: u64, ty: TypeId) -> Result<Op> {
    let is_float = ty > TypeId::I64 && matches!(pools.ty(pools.scalar_type(ty)), Type::Float(_));
    decode_binary(code, is_float).map(Op::Binary).ok_or_else(|| fault!("there is no binary operation {code}"))
}

#[inline]
pub fn compare_op(code: u64) -> Result<Op> {
    match code.checked_sub(inst::FIRST_INT_PREDICATE) {
        Some(index) => pick(IntPredicate::ALL, index, "integer predicate").map(Op::ICmp),
        None => pick(FloatPredicate::ALL, code, "floating-point predicate").map(Op::FCmp),
    }
}
