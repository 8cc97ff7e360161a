//! Indexes over rspirv's grammar, whose own lookups scan their tables.

use std::sync::LazyLock;

use rspirv::grammar::{
    ExtendedInstruction, INSTRUCTION_TABLE, Instruction, LogicalOperand, OPENCL_STD_100_INSTRUCTION_TABLE,
    OperandKind, OperandQuantifier,
};
use rspirv::spirv::{Op, OpenclStd100Op};
use rustc_hash::FxHashMap;

/// The name under which a module imports OpenCL's extended instructions.
pub const OPENCL_STD: &str = "OpenCL.std";

/// The set in which the Khronos translator keeps what SPIR-V has no other place for. It has no published grammar.
pub const AUX_DATA: &str = "NonSemantic.AuxData";

/// The instructions of [`AUX_DATA`]. Each takes a global, a name, and the values.
#[derive(Clone, Copy, Debug)]
pub enum AuxData {
    FunctionMetadata,
    FunctionAttribute,
    VariableMetadata,
    VariableAttribute,
}

impl AuxData {
    pub const ALL: [Self; 4] =
        [Self::FunctionMetadata, Self::FunctionAttribute, Self::VariableMetadata, Self::VariableAttribute];
}

static BY_OPCODE: LazyLock<FxHashMap<Op, &Instruction>> =
    LazyLock::new(|| INSTRUCTION_TABLE.iter().map(|inst| (inst.opcode, inst)).collect());

/// The name, operands, capabilities and extensions of a core instruction.
pub fn instruction(op: Op) -> &'static Instruction<'static> {
    BY_OPCODE[&op]
}

/// How many operands an instruction must have, besides its result and the type of that.
pub fn required_operands(op: Op) -> usize {
    let is_required = |operand: &&LogicalOperand| {
        operand.quantifier == OperandQuantifier::One
            && !matches!(operand.kind, OperandKind::IdResultType | OperandKind::IdResult)
    };
    instruction(op).operands.iter().filter(is_required).count()
}

/// The core instruction called `name`, without `Op`.
pub fn instruction_named(name: &str) -> Option<Op> {
    static BY_NAME: LazyLock<FxHashMap<&str, Op>> =
        LazyLock::new(|| INSTRUCTION_TABLE.iter().map(|inst| (inst.opname, inst.opcode)).collect());
    BY_NAME.get(name).copied()
}

fn extended_instructions() -> impl Iterator<Item = (OpenclStd100Op, &'static ExtendedInstruction<'static>)> {
    OPENCL_STD_100_INSTRUCTION_TABLE
        .iter()
        .filter_map(|inst| Some((OpenclStd100Op::from_u32(inst.opcode.into())?, inst)))
}

/// The name and operands of an instruction of OpenCL.std.
pub fn extended(op: OpenclStd100Op) -> &'static ExtendedInstruction<'static> {
    static BY_OPCODE: LazyLock<FxHashMap<OpenclStd100Op, &ExtendedInstruction>> =
        LazyLock::new(|| extended_instructions().collect());
    BY_OPCODE[&op]
}

/// The instruction of OpenCL.std called `name`, such as `s_max`.
pub fn extended_named(name: &str) -> Option<OpenclStd100Op> {
    static BY_NAME: LazyLock<FxHashMap<&str, OpenclStd100Op>> =
        LazyLock::new(|| extended_instructions().map(|(op, inst)| (inst.opname, op)).collect());
    BY_NAME.get(name).copied()
}

pub fn is_conversion(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        ConvertFToU
            | ConvertFToS
            | ConvertSToF
            | ConvertUToF
            | UConvert
            | SConvert
            | FConvert
            | SatConvertSToU
            | SatConvertUToS
    )
}

/// Whether the operand of a conversion is signed, and whether its result is.
pub fn conversion_signs(op: Op) -> (bool, bool) {
    let from = !matches!(op, Op::ConvertUToF | Op::UConvert | Op::SatConvertUToS);
    (from, !matches!(op, Op::ConvertFToU | Op::UConvert | Op::SatConvertSToU))
}
