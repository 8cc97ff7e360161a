//! Any instruction as a call of `__spirv_NAME`, as in the SPIR-V friendly IR of the Khronos translator.
//!
//! The grammar says which operands are ids; the others are passed as `i32`. Where the arguments do not
//! determine the result's type, the name ends in it: `_Rint4`.

use attrium_ir::{Type, TypeId};
use rspirv::grammar::{OperandKind, reflect};
use rspirv::spirv::{Op, StorageClass};

use super::signature::{Dialect, source_name, spirv_opaque_name};
use crate::grammar::{self, conversion_signs, is_conversion};
use crate::read::binary::Instruction;
use crate::read::context::Entity;
use crate::read::effects::Effects;
use crate::read::fault::Result;
use crate::read::lower::{Lowering, Operand};

/// SPIR-V's own limit on the arguments of a call.
pub const MAX_ARGUMENTS: usize = 255;

/// Whether the operand of `op` at `position` is unsigned in its symbol.
pub fn is_unsigned(op: Op, position: usize) -> bool {
    use Op::*;
    let first = match op {
        _ if is_conversion(op) => return !conversion_signs(op).0,
        AtomicUMin | AtomicUMax => return matches!(position, 0 | 3),
        SUDot | SUDotAccSat => return position == 1,
        UDot
        | UDotAccSat
        | BitFieldUExtract
        | UCountLeadingZerosINTEL
        | UCountTrailingZerosINTEL
        | AbsUSubINTEL
        | UAddSatINTEL
        | UAverageINTEL
        | UAverageRoundedINTEL
        | USubSatINTEL
        | UMul32x16INTEL
        | SubgroupBlockReadINTEL
        | SubgroupBlockWriteINTEL
        | SubgroupBlockPrefetchINTEL => 0,
        SubgroupShuffleINTEL
        | SubgroupShuffleXorINTEL
        | GroupNonUniformInverseBallot
        | BitFieldSExtract
        | GroupNonUniformBallotBitExtract
        | GroupNonUniformBallotFindLSB
        | GroupNonUniformBallotFindMSB => 1,
        GroupUMin
        | GroupUMax
        | GroupBroadcast
        | GroupNonUniformUMin
        | GroupNonUniformUMax
        | BitFieldInsert
        | GroupNonUniformBroadcast
        | GroupNonUniformBallotBitCount
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleXor
        | GroupNonUniformShuffleUp
        | GroupNonUniformShuffleDown
        | GroupNonUniformRotateKHR
        | SubgroupShuffleDownINTEL
        | SubgroupShuffleUpINTEL
        | SubgroupImageBlockWriteINTEL => 2,
        GroupAsyncCopy
        | GroupNonUniformIAdd
        | GroupNonUniformFAdd
        | GroupNonUniformIMul
        | GroupNonUniformFMul
        | GroupNonUniformSMin
        | GroupNonUniformFMin
        | GroupNonUniformSMax
        | GroupNonUniformFMax
        | GroupNonUniformBitwiseAnd
        | GroupNonUniformBitwiseOr
        | GroupNonUniformBitwiseXor
        | GroupNonUniformLogicalAnd
        | GroupNonUniformLogicalOr
        | GroupNonUniformLogicalXor => 3,
        _ => return false,
    };
    position >= first
}

/// Whether the name of `op` ends in the type of its result, and if so whether that is signed.
fn result_sign(op: Op) -> Option<bool> {
    use Op::*;
    match op {
        _ if is_conversion(op) => Some(conversion_signs(op).1),
        UDot | UDotAccSat | ReadClockKHR => Some(false),
        ImageRead
        | ImageSampleExplicitLod
        | ImageQuerySize
        | ImageQuerySizeLod
        | SubgroupBlockReadINTEL
        | SubgroupImageBlockReadINTEL
        | SubgroupImageMediaBlockReadINTEL
        | SDot
        | SUDot
        | SDotAccSat
        | SUDotAccSat
        | CooperativeMatrixLoadKHR
        | CompositeConstruct
        | ConvertHandleToImageINTEL
        | ConvertHandleToSampledImageINTEL
        | CreatePipeFromPipeStorage => Some(true),
        _ => None,
    }
}

fn effects(op: Op) -> Effects {
    use Op::*;
    match op {
        _ if is_conversion(op) => Effects::None,
        Dot | Any | All | IsNan | IsInf | IsFinite | IsNormal | SignBitSet | BitCount | BitFieldInsert
        | BitFieldSExtract | BitFieldUExtract | SDot | UDot | SUDot | SDotAccSat | UDotAccSat
        | SUDotAccSat | ConvertFToBF16INTEL | ConvertBF16ToFINTEL | RoundFToTF32INTEL
        | BitwiseFunctionINTEL | QuantizeToF16 | SampledImage => Effects::None,
        _ if grammar::instruction(op).opname.starts_with("Atomic") => Effects::Memory,
        _ => Effects::Collective,
    }
}

impl Lowering<'_> {
    pub fn spirv_call(&mut self, inst: Instruction, ty: TypeId) -> Result<Operand> {
        let entry = grammar::instruction(inst.op);
        let is_constant = ["Constant", "SpecConstant"].iter().any(|prefix| entry.opname.starts_with(prefix));
        let is_declaration =
            (inst.id != 0 && inst.ty == 0) || (is_constant && inst.op != Op::ConstantPipeStorage);
        ensure!(!is_declaration, "this instruction cannot stand in a function");
        let has_text = entry.operands.iter().any(|operand| operand.kind == OperandKind::LiteralString);
        ensure!(!has_text && !reflect::is_block_terminator(inst.op), "this is not an instruction of kernels");

        ensure!(inst.operands.len() >= grammar::required_operands(inst.op), "an operand is missing");
        ensure!(inst.operands.len() <= MAX_ARGUMENTS, "it has more than {MAX_ARGUMENTS} operands");

        let mut args = Vec::new();
        for (position, (word, is_id)) in inst.classified().enumerate() {
            let operand = match is_id {
                false => self.int32(word),
                // A type is passed as a value of it.
                true if matches!(self.entity(word)?, Entity::Type(_)) => {
                    let ty = self.context.value_type(word)?;
                    Operand::new(self.context.zero(ty), ty)
                }
                true => self.operand(word)?,
            };
            let argument = self.argument_in(Dialect::SpirvIr, operand, !is_unsigned(inst.op, position));
            args.push(if inst.op == Op::SubgroupBlockReadINTEL {
                argument.pointing_to_const()
            } else {
                argument
            });
        }
        let op = if inst.op == Op::AtomicCompareExchangeWeak { Op::AtomicCompareExchange } else { inst.op };
        let mut name = format!("__spirv_{op:?}");
        if let Some(is_signed) = result_sign(op) {
            name += &self.result_suffix(ty, is_signed);
        }
        name += &match op {
            Op::GenericCastToPtrExplicit => format!("_To{}", storage_name(inst.word(1)?)?),
            Op::BuildNDRange => {
                let ty = args[0].operand.ty;
                format!("_{}D", self.context.pools().element_count(ty).unwrap_or(1))
            }
            _ if is_conversion(op) => self.conversion_suffix(inst)?,
            _ => String::new(),
        };
        self.call_overload(&name, args, ty, effects(op))
    }

    pub(super) fn result_suffix(&self, ty: TypeId, is_signed: bool) -> String {
        if !matches!(self.pools.ty(ty), Type::Target { .. }) {
            return format!("_R{}", source_name(self.pools, ty, is_signed));
        }
        let (name, space) = spirv_opaque_name(self.pools, ty);
        format!("_RPU3AS{space}{}{name}", name.len())
    }
}

/// What OpenCL calls the memory that a generic pointer is cast to.
pub fn storage_name(class: u32) -> Result<&'static str> {
    Ok(match StorageClass::from_u32(class) {
        Some(StorageClass::CrossWorkgroup) => "Global",
        Some(StorageClass::Workgroup) => "Local",
        Some(StorageClass::Function) => "Private",
        _ => bail!("a generic pointer cannot point into the storage class {class}"),
    })
}
