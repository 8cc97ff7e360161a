//! Conversions and casts. One that saturates or has a rounding mode is a call.

use attrium_ir::{CastOp, Op as IrOp, TypeId};
use rspirv::spirv::{Decoration, Op};

use super::{Lowering, Operand};
use crate::grammar::is_conversion;
use crate::read::binary::Instruction;
use crate::read::fault::Result;

/// Whether `op` gives the same address under another type.
pub fn is_reinterpretation(op: Op) -> bool {
    matches!(
        op,
        Op::Bitcast
            | Op::PtrCastToGeneric
            | Op::GenericCastToPtr
            | Op::PtrCastToCrossWorkgroupALTERA
            | Op::CrossWorkgroupCastToPtrALTERA
    )
}

impl Lowering<'_> {
    pub(super) fn conversion(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        if is_reinterpretation(inst.op) {
            let [operand] = self.operands(inst)?;
            let result = self.reinterpret(operand, ty)?;
            return self.annotate_first_member(result, operand.declared, inst.ty).map(Some);
        }
        let notes = self.context.notes;
        let is_special = || {
            notes.has(inst, Decoration::SaturatedConversion) || notes.has(inst, Decoration::FPRoundingMode)
        };
        let op = match inst.op {
            op if is_conversion(op) && is_special() => return self.builtin(inst, ty).map(Some),
            Op::ConvertFToU => CastOp::FpToUi,
            Op::ConvertFToS => CastOp::FpToSi,
            Op::ConvertSToF => CastOp::SiToFp,
            Op::ConvertUToF => CastOp::UiToFp,
            Op::ConvertPtrToU => CastOp::PtrToInt,
            Op::ConvertUToPtr => CastOp::IntToPtr,
            Op::UConvert => CastOp::ZExt,
            Op::SConvert => CastOp::SExt,
            Op::FConvert => CastOp::FpExt,
            _ => return Ok(None),
        };
        let [operand] = self.operands(inst)?;
        let result = match op {
            CastOp::ZExt | CastOp::SExt => self.resize(op, operand, ty),
            CastOp::FpExt => self.convert_float(operand, ty),
            _ => self.emit(IrOp::Cast(op), ty, &[operand.value]),
        };
        result.map(Some)
    }

    fn convert_float(&mut self, mut operand: Operand, ty: TypeId) -> Result<Operand> {
        // Half and bfloat have one width, and a float holds every value of both.
        if operand.ty != ty && self.context.scalar_bits(operand.ty)? == self.context.scalar_bits(ty)? {
            operand = self.cast(CastOp::FpExt, operand, self.context.shaped(TypeId::FLOAT, ty))?;
        }
        let is_narrower = self.context.scalar_bits(ty)? < self.context.scalar_bits(operand.ty)?;
        self.cast(if is_narrower { CastOp::FpTrunc } else { CastOp::FpExt }, operand, ty)
    }

    /// The same bits as another type. Unlike IR's `bitcast`, it goes between pointers and numbers too.
    pub fn reinterpret(&mut self, operand: Operand, ty: TypeId) -> Result<Operand> {
        let is_pointer = |ty| self.pools.is_pointer(self.pools.scalar_type(ty));
        // The integers that stand between a pointer and the `other` type.
        let address = |pointer, other| match self.pools.int_bits(other) {
            Some(_) if self.pools.is_pointer(pointer) => other,
            _ => self.context.shaped(self.context.size_type, pointer),
        };
        let (from_address, to_address) = (address(operand.ty, ty), address(ty, operand.ty));
        match (is_pointer(operand.ty), is_pointer(ty)) {
            (true, true) => self.cast(CastOp::AddrSpaceCast, operand, ty),
            (false, false) => self.cast(CastOp::BitCast, operand, ty),
            (true, false) => {
                let number = self.cast(CastOp::PtrToInt, operand, from_address)?;
                self.cast(CastOp::BitCast, number, ty)
            }
            (false, true) => {
                let number = self.cast(CastOp::BitCast, operand, to_address)?;
                self.cast(CastOp::IntToPtr, number, ty)
            }
        }
    }
}
