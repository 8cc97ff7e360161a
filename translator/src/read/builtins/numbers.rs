//! OpenCL C's conversions, relational functions and functions on bits.

use attrium_ir::{BinaryOp, CastOp, TypeId};
use rspirv::spirv::{Decoration, Op};

use super::signature::source_name;
use super::spirv_ir::{is_unsigned, storage_name};
use crate::grammar::{conversion_signs, is_conversion};
use crate::opencl::builtins::{DIRECT, RELATIONALS, ROUNDINGS};
use crate::read::binary::Instruction;
use crate::read::effects::Effects;
use crate::read::fault::Result;
use crate::read::lower::{Lowering, Operand};

/// How far the bits for memory lie higher in SPIR-V's semantics than in `cl_mem_fence_flags`.
const FENCE_SHIFT: u32 = 8;

pub fn rounding_suffix(mode: u32) -> Result<&'static str> {
    match ROUNDINGS.iter().find(|entry| entry.1 as u32 == mode) {
        Some(entry) => Ok(entry.0),
        None => bail!("no rounding mode has the number {mode}"),
    }
}

impl Lowering<'_> {
    pub(super) fn conversion_suffix(&self, inst: Instruction) -> Result<String> {
        let notes = self.context.notes;
        let saturation = if notes.has(inst, Decoration::SaturatedConversion) { "_sat" } else { "" };
        let rounding = notes.word(inst, Decoration::FPRoundingMode)?.map_or(Ok(""), rounding_suffix)?;
        Ok([saturation, rounding].concat())
    }

    pub(super) fn on_numbers(&mut self, inst: Instruction, ty: TypeId) -> Result<Option<Operand>> {
        let result = match inst.op {
            op if is_conversion(op) => {
                let ([operand], (from, to)) = (self.operands(inst)?, conversion_signs(op));
                if self.context.scalar_bits(operand.ty).and(self.context.scalar_bits(ty)).is_err() {
                    return Ok(None);
                }
                let mut suffix = self.conversion_suffix(inst)?;
                if matches!(op, Op::SatConvertSToU | Op::SatConvertUToS) && !suffix.starts_with("_sat") {
                    suffix.insert_str(0, "_sat");
                }
                let name = format!("convert_{}{suffix}", source_name(self.pools, ty, to));
                self.call_overload(&name, vec![self.argument(operand, from)], ty, Effects::None)
            }
            op if let Some((name, _)) = RELATIONALS.iter().find(|entry| entry.1 == op) => {
                let [operand] = self.operands(inst)?;
                let bits =
                    if self.context.lanes(ty).is_some() { self.context.scalar_bits(operand.ty)? } else { 32 };
                let ret = self.context.shaped(self.pools.int_type(bits), ty);
                let answer =
                    self.call_overload(name, vec![self.argument(operand, true)], ret, Effects::None)?;
                self.is_nonzero(answer)
            }
            Op::Any | Op::All => {
                // These test the highest bit of each lane.
                let [lanes] = self.operands(inst)?;
                let bytes = self.cast(CastOp::SExt, lanes, self.context.shaped(TypeId::I8, lanes.ty))?;
                let name = if inst.op == Op::Any { "any" } else { "all" };
                let answer =
                    self.call_overload(name, vec![self.argument(bytes, true)], TypeId::I32, Effects::None)?;
                self.is_nonzero(answer)
            }
            Op::BitCount => {
                let [operand] = self.operands(inst)?;
                let count = self.call_overload(
                    "popcount",
                    vec![self.argument(operand, true)],
                    operand.ty,
                    Effects::None,
                )?;
                self.resize(CastOp::ZExt, count, ty)
            }
            op @ (Op::Dot | Op::BitFieldInsert | Op::BitFieldSExtract | Op::BitFieldUExtract) => {
                let Some((name, _)) = DIRECT.iter().find(|entry| entry.1 == op) else { return Ok(None) };
                let values = if matches!(op, Op::Dot | Op::BitFieldInsert) { 2 } else { 1 };
                let mut args = Vec::new();
                for position in 0..if op == Op::Dot { values } else { values + 2 } {
                    let operand = self.operand_at(inst, position)?;
                    let operand =
                        if position < values { operand } else { self.resize_count(operand, TypeId::I32)? };
                    args.push(self.argument(operand, !is_unsigned(op, position)));
                }
                self.call_overload(name, args, ty, Effects::None)
            }
            Op::GenericCastToPtrExplicit => {
                let name = format!("__to_{}", storage_name(inst.word(1)?)?.to_lowercase());
                let pointer = self.operands::<1>(inst)?;
                self.call_plain(&name, &pointer, ty, Effects::None)
            }
            Op::GenericPtrMemSemantics => {
                let [pointer] = self.operands(inst)?;
                let pointer =
                    self.pointer_to(self.argument(pointer, true), TypeId::VOID, true).pointing_to_const();
                let flags = self.call_overload("get_fence", vec![pointer], TypeId::I32, Effects::None)?;
                self.binary(BinaryOp::Shl, flags, self.int32(FENCE_SHIFT))
            }
            _ => return Ok(None),
        };
        result.map(Some)
    }
}
