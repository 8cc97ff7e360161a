//! Writes a block of constants, the module's or a function's.

use attrium_ir::canonical::data_element_size;
use attrium_ir::{
    Constant, ConstantExpr, ConstantKind, EntityRef, FloatKind, Module, Op, Pools, Type, TypeId, Value,
};

use super::numbering::Numbering;
use super::uses::stored;
use crate::bitcode::stream::{BlockWriter, fold_sign};
use crate::codes::{constant, encode_binary, encode_cast, encode_flags};

/// The width of an integer constant, and its words with their signs folded.
pub fn integer_words(pools: &Pools, value: Value) -> (u64, Vec<u64>) {
    let Some(Constant { ty, kind }) = value.as_const().map(|id| pools.constant(id)) else {
        return (1, vec![0]);
    };
    let words = match kind {
        ConstantKind::WideInt(words) => words.iter().map(|&word| fold_sign(word as i64)).collect(),
        _ => vec![fold_sign(pools.as_signed(value).unwrap_or(0))],
    };
    (pools.int_bits(ty).unwrap_or(1).into(), words)
}

/// Writes `constants`, whose operands have the numbers that `number` gives.
pub fn write(
    mut block: BlockWriter<'_>,
    module: &Module,
    numbering: &Numbering,
    constants: &[Value],
    number: impl Fn(Value) -> u64,
) {
    let mut writer = ConstantWriter { module, numbering, number: &number, fields: Vec::new() };
    let mut current = TypeId::I32;
    for id in constants.iter().filter_map(|value| value.as_const()) {
        let constant = stored(&module.pools, id);
        if std::mem::replace(&mut current, constant.ty) != constant.ty {
            block.record(constant::SET_TYPE, &[numbering.ty(current)]);
        }
        writer.fields.clear();
        let code = writer.record(constant);
        block.record(code, &writer.fields);
    }
    block.end();
}

struct ConstantWriter<'a> {
    module: &'a Module,
    numbering: &'a Numbering,
    number: &'a dyn Fn(Value) -> u64,
    fields: Vec<u64>,
}

impl ConstantWriter<'_> {
    fn values(&mut self, values: &[Value]) {
        self.fields.extend(values.iter().copied().map(self.number));
    }

    fn type_of(&self, value: Value) -> TypeId {
        self.module.constant_type(value).expect("a constant's operands are constants")
    }

    fn typed(&mut self, value: Value) {
        self.fields.extend([self.numbering.ty(self.type_of(value)), (self.number)(value)]);
    }

    fn record(&mut self, Constant { ty, kind }: Constant<'_>) -> u32 {
        let pools = &self.module.pools;
        match kind {
            ConstantKind::Zero | ConstantKind::Int(0) | ConstantKind::Float(0) => constant::NULL,
            ConstantKind::Undef => constant::UNDEF,
            ConstantKind::Poison => constant::POISON,
            ConstantKind::Int(value) => {
                let unused = 64 - pools.int_bits(pools.scalar_type(ty)).unwrap_or(64);
                self.fields.push(fold_sign((value << unused) as i64 >> unused));
                constant::INTEGER
            }
            ConstantKind::WideInt(words) => {
                self.fields.extend(words.iter().map(|&word| fold_sign(word as i64)));
                constant::WIDE_INTEGER
            }
            ConstantKind::Float(bits) => {
                match pools.ty(pools.scalar_type(ty)) {
                    Type::Float(FloatKind::X86Fp80) => {
                        self.fields.extend([(bits >> 16) as u64, bits as u64 & 0xffff])
                    }
                    Type::Float(kind) if kind.bits() > 64 => {
                        self.fields.extend([bits as u64, (bits >> 64) as u64])
                    }
                    _ => self.fields.push(bits as u64),
                }
                constant::FLOAT
            }
            ConstantKind::Aggregate(elements) => {
                self.values(elements);
                constant::AGGREGATE
            }
            ConstantKind::Splat(element) => {
                let len = if let Type::Vector { len, .. } = *pools.ty(ty) { len } else { 0 };
                self.fields.resize(len as usize, (self.number)(element));
                constant::AGGREGATE
            }
            ConstantKind::Data(bytes) => self.data(ty, bytes),
            ConstantKind::Expr(expr) => self.expression(ty, expr),
            ConstantKind::BlockAddress(function, block) => {
                self.typed(function.into());
                self.fields.push(block.index() as u64);
                constant::BLOCK_ADDRESS
            }
            ConstantKind::DsoLocalEquivalent(function) => {
                self.typed(function.into());
                constant::DSO_LOCAL_EQUIVALENT
            }
            ConstantKind::NoCfi(function) => {
                self.typed(function.into());
                constant::NO_CFI
            }
            ConstantKind::PtrAuth(operands) => {
                self.values(operands);
                if operands.len() > 4 { constant::PTR_AUTH } else { constant::OLD_PTR_AUTH }
            }
            ConstantKind::InlineAsm(asm) => {
                let flags = [asm.can_unwind, asm.intel_dialect, asm.align_stack, asm.side_effects];
                let bits = flags.into_iter().fold(0, |bits, flag| bits << 1 | u64::from(flag));
                self.fields.extend([self.numbering.ty(asm.function_type), bits]);
                for text in [pools.bytes(asm.text), pools.bytes(asm.constraints)] {
                    self.fields.push(text.len() as u64);
                    self.fields.extend(text.iter().map(|&byte| u64::from(byte)));
                }
                constant::INLINE_ASM
            }
        }
    }

    fn data(&mut self, ty: TypeId, bytes: &[u8]) -> u32 {
        let pools = &self.module.pools;
        let size =
            pools.element_type(ty, 0).and_then(|element| data_element_size(pools, element)).unwrap_or(1);
        if size > 1 || matches!(pools.ty(ty), Type::Vector { .. }) {
            let element =
                |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            self.fields.extend(bytes.chunks(size).map(element));
            return constant::DATA;
        }
        let terminated = bytes.strip_suffix(&[0]);
        self.fields.extend(terminated.unwrap_or(bytes).iter().map(|&byte| u64::from(byte)));
        if terminated.is_some() { constant::C_STRING } else { constant::STRING }
    }

    fn expression(&mut self, ty: TypeId, expr: ConstantExpr<'_>) -> u32 {
        let (operands, flags) = (expr.operands, encode_flags(expr.op, expr.flags));
        match expr.op {
            Op::Binary(op) => {
                self.fields.push(encode_binary(op));
                self.values(operands);
                self.fields.extend((flags != 0).then_some(flags));
                constant::BINARY
            }
            Op::Cast(op) => {
                self.fields.push(encode_cast(op));
                self.typed(operands[0]);
                constant::CAST
            }
            Op::Gep(source) => {
                self.fields.extend([self.numbering.ty(source), flags]);
                if let Some((lower, upper)) = expr.in_range {
                    let pools = &self.module.pools;
                    let bits = self
                        .module
                        .layout
                        .index_bits(pools.address_space(pools.scalar_type(ty)).unwrap_or(0));
                    self.fields.extend([bits.min(64).into(), fold_sign(lower), fold_sign(upper)]);
                }
                operands.iter().for_each(|&operand| self.typed(operand));
                if expr.in_range.is_some() { constant::INRANGE_GEP } else { constant::GEP }
            }
            Op::ExtractElement => {
                operands.iter().for_each(|&operand| self.typed(operand));
                constant::EXTRACT_ELEMENT
            }
            Op::InsertElement => {
                self.values(&operands[..2]);
                self.typed(operands[2]);
                constant::INSERT_ELEMENT
            }
            Op::ShuffleVector => {
                self.typed(operands[0]);
                self.values(&operands[1..]);
                constant::RESIZING_SHUFFLE
            }
            op => unreachable!("no reader makes a constant `{}`", op.keyword()),
        }
    }
}
