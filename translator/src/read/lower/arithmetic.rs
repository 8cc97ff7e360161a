//! Arithmetic, logic and comparisons.

use attrium_ir::{BinaryOp, CastOp, ConstantKind, FloatPredicate, IntPredicate, Op as IrOp, TypeId};
use rspirv::spirv::{Op, OpenclStd100Op};

use super::{Lowering, Operand};
use crate::read::binary::Instruction;
use crate::read::fault::Result;

/// The instruction of IR that is `op`, on the same two operands.
fn counterpart(op: Op) -> Option<IrOp> {
    use IrOp::{Binary, FCmp, ICmp};
    use {BinaryOp as B, FloatPredicate as F, IntPredicate as I};
    Some(match op {
        Op::IAdd => Binary(B::Add),
        Op::ISub => Binary(B::Sub),
        Op::IMul => Binary(B::Mul),
        Op::UDiv => Binary(B::UDiv),
        Op::SDiv => Binary(B::SDiv),
        Op::UMod => Binary(B::URem),
        Op::SRem => Binary(B::SRem),
        Op::FAdd => Binary(B::FAdd),
        Op::FSub => Binary(B::FSub),
        Op::FMul => Binary(B::FMul),
        Op::FDiv => Binary(B::FDiv),
        Op::FRem => Binary(B::FRem),
        Op::ShiftLeftLogical => Binary(B::Shl),
        Op::ShiftRightLogical => Binary(B::LShr),
        Op::ShiftRightArithmetic => Binary(B::AShr),
        Op::BitwiseAnd | Op::LogicalAnd => Binary(B::And),
        Op::BitwiseOr | Op::LogicalOr => Binary(B::Or),
        Op::BitwiseXor => Binary(B::Xor),
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => ICmp(I::Eq),
        Op::INotEqual | Op::LogicalNotEqual | Op::PtrNotEqual => ICmp(I::Ne),
        Op::UGreaterThan => ICmp(I::Ugt),
        Op::UGreaterThanEqual => ICmp(I::Uge),
        Op::ULessThan => ICmp(I::Ult),
        Op::ULessThanEqual => ICmp(I::Ule),
        Op::SGreaterThan => ICmp(I::Sgt),
        Op::SGreaterThanEqual => ICmp(I::Sge),
        Op::SLessThan => ICmp(I::Slt),
        Op::SLessThanEqual => ICmp(I::Sle),
        Op::FOrdEqual => FCmp(F::Oeq),
        Op::FOrdNotEqual | Op::LessOrGreater => FCmp(F::One),
        Op::FOrdLessThan => FCmp(F::Olt),
        Op::FOrdLessThanEqual => FCmp(F::Ole),
        Op::FOrdGreaterThan => FCmp(F::Ogt),
        Op::FOrdGreaterThanEqual => FCmp(F::Oge),
        Op::FUnordEqual => FCmp(F::Ueq),
        Op::FUnordNotEqual => FCmp(F::Une),
        Op::FUnordLessThan => FCmp(F::Ult),
        Op::FUnordLessThanEqual => FCmp(F::Ule),
        Op::FUnordGreaterThan => FCmp(F::Ugt),
        Op::FUnordGreaterThanEqual => FCmp(F::Uge),
        Op::Ordered => FCmp(F::Ord),
        Op::Unordered => FCmp(F::Uno),
        _ => return None,
    })
}

impl Lowering<'_> {
    pub(super) fn arithmetic(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        if let Some(op) = counterpart(inst.op) {
            let [left, mut right] = self.operands(inst)?;
            if right.ty != ty && matches!(op, IrOp::Binary(BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr)) {
                right = self.resize_count(right, ty)?;
            }
            return self.emit(op, ty, &[left.value, right.value]).map(Some);
        }
        let result = match inst.op {
            Op::FNegate => {
                let [operand] = self.operands(inst)?;
                self.emit(IrOp::FNeg, ty, &[operand.value])
            }
            Op::SNegate => {
                let [operand] = self.operands(inst)?;
                self.binary(BinaryOp::Sub, self.int(ty, 0)?, operand)
            }
            Op::Not | Op::LogicalNot => {
                let [operand] = self.operands(inst)?;
                self.binary(BinaryOp::Xor, operand, self.int(ty, -1)?)
            }
            Op::VectorTimesScalar => {
                let [vector, scalar] = self.operands(inst)?;
                let factor = self.splat(scalar, ty)?;
                self.binary(BinaryOp::FMul, vector, factor)
            }
            Op::SMod => self.signed_modulo(inst),
            Op::FMod => self.float_modulo(inst),
            Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => self.two_halves(inst, ty),
            Op::PtrDiff => self.pointer_difference(inst, ty),
            Op::SizeOf => self.size_of(inst, ty),
            _ => return Ok(None),
        };
        result.map(Some)
    }

    fn splat(&mut self, scalar: Operand, ty: TypeId) -> Result<Operand> {
        ensure!(self.context.lanes(ty).is_some(), "expected a vector, got {}", self.context.spell(ty));
        let first = self.insert(self.poison(ty), 0, scalar)?;
        let mask = self.pools.intern_constant(self.context.shaped(TypeId::I32, ty), ConstantKind::Zero);
        self.emit(IrOp::ShuffleVector, ty, &[first.value, self.poison(ty).value, mask])
    }

    /// The remainder with the sign of the divisor.
    fn signed_modulo(&mut self, inst: Instruction) -> Result<Operand> {
        let [dividend, divisor] = self.operands(inst)?;
        let remainder = self.binary(BinaryOp::SRem, dividend, divisor)?;
        let signs = self.binary(BinaryOp::Xor, dividend, divisor)?;
        let signs_differ = self.compare(IntPredicate::Slt, signs, self.int(signs.ty, 0)?)?;
        let is_inexact = self.is_nonzero(remainder)?;
        let has_wrong_sign = self.binary(BinaryOp::And, signs_differ, is_inexact)?;
        let corrected = self.binary(BinaryOp::Add, remainder, divisor)?;
        self.select(has_wrong_sign, corrected, remainder)
    }

    fn float_modulo(&mut self, inst: Instruction) -> Result<Operand> {
        let [dividend, divisor] = self.operands(inst)?;
        let remainder = self.binary(BinaryOp::FRem, dividend, divisor)?;
        let zero = Operand::new(self.pools.zero(remainder.ty), remainder.ty);
        let is_negative = self.compare_floats(FloatPredicate::Olt, remainder, zero)?;
        let should_be_negative = self.compare_floats(FloatPredicate::Olt, divisor, zero)?;
        let signs_differ = self.binary(BinaryOp::Xor, is_negative, should_be_negative)?;
        let is_inexact = self.compare_floats(FloatPredicate::One, remainder, zero)?;
        let has_wrong_sign = self.binary(BinaryOp::And, signs_differ, is_inexact)?;
        let corrected = self.binary(BinaryOp::FAdd, remainder, divisor)?;
        self.select(has_wrong_sign, corrected, remainder)
    }

    /// The struct of a result's low half and what did not fit in it.
    fn two_halves(&mut self, inst: Instruction, ty: TypeId) -> Result<Operand> {
        let [left, right] = self.operands(inst)?;
        let (low, high) = match inst.op {
            Op::IAddCarry => {
                let sum = self.binary(BinaryOp::Add, left, right)?;
                (sum, self.compare(IntPredicate::Ult, sum, left)?)
            }
            Op::ISubBorrow => {
                (self.binary(BinaryOp::Sub, left, right)?, self.compare(IntPredicate::Ult, left, right)?)
            }
            op => {
                let op =
                    if op == Op::SMulExtended { OpenclStd100Op::s_mul_hi } else { OpenclStd100Op::u_mul_hi };
                (self.binary(BinaryOp::Mul, left, right)?, self.extended(op, &[left, right], &[], left.ty)?)
            }
        };
        let high = self.cast(CastOp::ZExt, high, low.ty)?;
        let half_done = self.insert(self.poison(ty), 0, low)?;
        self.insert(half_done, 1, high)
    }

    fn pointer_difference(&mut self, inst: Instruction, ty: TypeId) -> Result<Operand> {
        let ([left, right], size_type) = (self.operands(inst)?, self.context.size_type);
        let stride = match self.context.pointee_id(left.declared) {
            Some(pointee) => self.context.size_of(self.context.ty(pointee)?)?,
            None => 1,
        };
        let left = self.cast(CastOp::PtrToInt, left, size_type)?;
        let right = self.cast(CastOp::PtrToInt, right, size_type)?;
        let bytes = self.binary(BinaryOp::Sub, left, right)?;
        let elements = self.binary(BinaryOp::SDiv, bytes, self.int(size_type, stride as i64)?)?;
        self.resize(CastOp::SExt, elements, ty)
    }

    /// The operand is a pointer, but producers also give a pointer's type.
    fn size_of(&mut self, inst: Instruction, ty: TypeId) -> Result<Operand> {
        let operand = self.context.binary.definition(inst.word(0)?)?;
        let pointee = self.context.pointee(if operand.ty == 0 { operand.id } else { operand.ty })?;
        self.int(ty, self.context.size_of(pointee)? as i64)
    }
}
