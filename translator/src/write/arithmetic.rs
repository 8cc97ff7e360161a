//! Arithmetic, comparisons and selects, with what SPIR-V lacks for Booleans and `bfloat` lowered.

use attrium_ir::{self as ir, BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, TypeId, Value};
use rspirv::spirv::{Decoration, FPFastMathMode, Op, OpenclStd100Op};

use super::Result;
use super::builder::Builder;
use super::code::Val;
use super::items::Shape;
use crate::Version;

const FAST_MATH: [(Flags, FPFastMathMode); 5] = [
    (Flags::NNAN, FPFastMathMode::NOT_NAN),
    (Flags::NINF, FPFastMathMode::NOT_INF),
    (Flags::NSZ, FPFastMathMode::NSZ),
    (Flags::ARCP, FPFastMathMode::ALLOW_RECIP),
    (Flags::FAST, FPFastMathMode::FAST),
];

fn opcode(op: BinaryOp) -> Op {
    match op {
        BinaryOp::Add => Op::IAdd,
        BinaryOp::FAdd => Op::FAdd,
        BinaryOp::Sub => Op::ISub,
        BinaryOp::FSub => Op::FSub,
        BinaryOp::Mul => Op::IMul,
        BinaryOp::FMul => Op::FMul,
        BinaryOp::UDiv => Op::UDiv,
        BinaryOp::SDiv => Op::SDiv,
        BinaryOp::FDiv => Op::FDiv,
        BinaryOp::URem => Op::UMod,
        BinaryOp::SRem => Op::SRem,
        BinaryOp::FRem => Op::FRem,
        BinaryOp::Shl => Op::ShiftLeftLogical,
        BinaryOp::LShr => Op::ShiftRightLogical,
        BinaryOp::AShr => Op::ShiftRightArithmetic,
        BinaryOp::And => Op::BitwiseAnd,
        BinaryOp::Or => Op::BitwiseOr,
        BinaryOp::Xor => Op::BitwiseXor,
    }
}

impl Builder<'_> {
    /// An operation with no effects: an instruction, or a constant expression.
    pub fn operation(&mut self, op: ir::Op, flags: Flags, ty: TypeId, operands: &[Value]) -> Result<Val> {
        match op {
            ir::Op::Gep(source) => return self.element_pointer(source, flags, operands),
            ir::Op::ShuffleVector => return self.shuffle(ty, operands),
            ir::Op::Freeze => return self.freeze(operands[0]),
            ir::Op::ExtractValue | ir::Op::InsertValue => return self.access_member(op, operands),
            _ => {}
        }
        let ty = self.result_type(ty)?;
        let shows_address =
            matches!(op, ir::Op::ICmp(_) | ir::Op::Cast(CastOp::PtrToInt | CastOp::PtrToAddr));
        let operands = if shows_address { self.exact_values(operands)? } else { self.values(operands)? };
        Ok(match (op, &operands[..]) {
            (ir::Op::Binary(op), &[left, right])
                if let Some(exact) = self.exact_binary(op, left, right)? =>
            {
                exact
            }
            (ir::Op::Binary(op), &[left, right]) => {
                let result = self.binary(op, left, right);
                if !flags.is_empty() && !self.folding && !self.is_bool(ty) {
                    self.decorate_flags(op, flags, result);
                }
                result
            }
            (ir::Op::FNeg, &[value]) => self.negate(value),
            (ir::Op::Cast(op), &[value]) => self.cast(op, value, ty)?,
            (ir::Op::ICmp(predicate), &[left, right])
                if self.bits(left.ty) == 0 || self.bits(right.ty) == 0 =>
            {
                let (left, right) = (self.address(left)?, self.address(right)?);
                self.compare(predicate, left, right)
            }
            (ir::Op::ICmp(predicate), &[left, right]) => self.compare(predicate, left, right),
            (ir::Op::FCmp(predicate), &[left, right]) => self.compare_floats(predicate, left, right),
            (ir::Op::Select, &[condition, then, otherwise]) => {
                let (then, otherwise) = (self.coerce(then, ty)?, self.coerce(otherwise, ty)?);
                match self.shape(ty) {
                    Shape::Pointer(..) => self.select(condition, then, otherwise),
                    _ if self.bits(ty) > 0 => self.select(condition, then, otherwise),
                    _ => self.select_by_branch(condition, then, otherwise),
                }
            }

            (ir::Op::ExtractElement, &[vector, index]) => self.extract_element(vector, index)?,
            (ir::Op::InsertElement, &[vector, element, index]) => {
                self.insert_element(vector, element, index)?
            }
            _ => refuse!("SPIR-V has no `{}`", op.keyword()),
        })
    }

    /// An operation of the program whose instruction in SPIR-V would be less accurate.
    pub fn exact_binary(&mut self, op: BinaryOp, left: Val, right: Val) -> Result<Option<Val>> {
        match op {
            BinaryOp::FDiv => self.rounded_quotient(left, right),
            // OpenCL puts no bound on the error of `OpFRem`.
            BinaryOp::FRem => self.checked_extended(OpenclStd100Op::fmod, left.ty, &[left, right]).map(Some),
            _ => Ok(None),
        }
    }

    fn decorate_flags(&mut self, op: BinaryOp, flags: Flags, result: Val) {
        let mode = FAST_MATH
            .iter()
            .filter(|entry| flags.contains(entry.0))
            .fold(0, |mode, entry| mode | entry.1.bits());
        if mode != 0 && !self.is_bfloat(result.ty) {
            self.decorate(result.id, Decoration::FPFastMathMode, words![mode]);
        }
        for (flag, decoration) in
            [(Flags::NSW, Decoration::NoSignedWrap), (Flags::NUW, Decoration::NoUnsignedWrap)]
        {
            if flags.contains(flag) && !op.is_float() && self.try_wrap_decorations() {
                self.decorate(result.id, decoration, &[]);
            }
        }
    }

    pub fn try_wrap_decorations(&mut self) -> bool {
        self.try_extension("SPV_KHR_no_integer_wrap_decoration") || self.try_version(Version::V1_4)
    }

    pub fn binary(&mut self, op: BinaryOp, left: Val, right: Val) -> Val {
        let ty = left.ty;
        if self.is_bool(ty) {
            let op = match op {
                BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor => Op::LogicalNotEqual,
                BinaryOp::Mul | BinaryOp::And => Op::LogicalAnd,
                BinaryOp::Or => Op::LogicalOr,
                // The only divisor is 1, and the only amount of a shift is 0.
                BinaryOp::URem | BinaryOp::SRem => return self.null(ty),
                _ => return left,
            };
            return self.op(op, ty, words![left, right]);
        }
        if !op.is_float() {
            return self.op(opcode(op), ty, words![left, right]);
        }
        let (left, right) = (self.widen_bfloats(left), self.widen_bfloats(right));
        let result = self.op(opcode(op), left.ty, words![left, right]);
        self.convert_floats(result, ty)
    }

    /// An operation whose right operand is a constant.
    pub fn binary_with(&mut self, op: BinaryOp, left: Val, right: u64) -> Val {
        let right = self.int(left.ty, right);
        self.binary(op, left, right)
    }

    pub fn negate(&mut self, value: Val) -> Val {
        let wide = self.widen_bfloats(value);
        let negated = self.op(Op::FNegate, wide.ty, words![wide]);
        self.convert_floats(negated, value.ty)
    }

    pub fn compare(&mut self, predicate: IntPredicate, left: Val, right: Val) -> Val {
        let ty = self.ints_like(left.ty, 1);
        let (op, signed) = match predicate {
            IntPredicate::Eq if left.ty == ty => return self.op(Op::LogicalEqual, ty, words![left, right]),
            IntPredicate::Ne if left.ty == ty => {
                return self.op(Op::LogicalNotEqual, ty, words![left, right]);
            }
            IntPredicate::Eq => (Op::IEqual, false),
            IntPredicate::Ne => (Op::INotEqual, false),
            IntPredicate::Ugt => (Op::UGreaterThan, false),
            IntPredicate::Uge => (Op::UGreaterThanEqual, false),
            IntPredicate::Ult => (Op::ULessThan, false),
            IntPredicate::Ule => (Op::ULessThanEqual, false),
            IntPredicate::Sgt => (Op::SGreaterThan, true),
            IntPredicate::Sge => (Op::SGreaterThanEqual, true),
            IntPredicate::Slt => (Op::SLessThan, true),
            IntPredicate::Sle => (Op::SLessThanEqual, true),
        };
        let (left, right) = (self.widen_bools(left, signed), self.widen_bools(right, signed));
        self.op(op, ty, words![left, right])
    }

    /// A comparison with a constant.
    pub fn compare_with(&mut self, predicate: IntPredicate, left: Val, right: u64) -> Val {
        let right = self.int(left.ty, right);
        self.compare(predicate, left, right)
    }

    pub fn compare_floats(&mut self, predicate: FloatPredicate, left: Val, right: Val) -> Val {
        let ty = self.ints_like(left.ty, 1);
        let op = match predicate {
            FloatPredicate::False => return self.int(ty, 0),
            FloatPredicate::True => return self.int(ty, 1),
            FloatPredicate::Oeq => Op::FOrdEqual,
            FloatPredicate::Ogt => Op::FOrdGreaterThan,
            FloatPredicate::Oge => Op::FOrdGreaterThanEqual,
            FloatPredicate::Olt => Op::FOrdLessThan,
            FloatPredicate::Ole => Op::FOrdLessThanEqual,
            FloatPredicate::One => Op::FOrdNotEqual,
            FloatPredicate::Ord => Op::Ordered,
            FloatPredicate::Uno => Op::Unordered,
            FloatPredicate::Ueq => Op::FUnordEqual,
            FloatPredicate::Ugt => Op::FUnordGreaterThan,
            FloatPredicate::Uge => Op::FUnordGreaterThanEqual,
            FloatPredicate::Ult => Op::FUnordLessThan,
            FloatPredicate::Ule => Op::FUnordLessThanEqual,
            FloatPredicate::Une => Op::FUnordNotEqual,
        };
        let (left, right) = (self.widen_bfloats(left), self.widen_bfloats(right));
        self.op(op, ty, words![left, right])
    }

    /// A choice between two scalars, vectors or pointers of one type.
    pub fn select(&mut self, condition: Val, then: Val, otherwise: Val) -> Val {
        let conditions = self.ints_like(then.ty, 1);
        let condition = self.splat(condition, conditions);
        self.op(Op::Select, then.ty, words![condition, then, otherwise])
    }

    /// `left` where the predicate holds of the two, and else `right`.
    pub fn choose(&mut self, predicate: IntPredicate, left: Val, right: Val) -> Val {
        let holds = self.compare(predicate, left, right);
        self.select(holds, left, right)
    }
}
