//! Reads blocks of constants.
//!
//! A constant may use one that comes later, so those with operands are built once the block has ended.

use std::ops::Range;

use attrium_ir::{
    BlockId, ConstantExpr, ConstantKind, EntityRef, Flags, FloatKind, GlobalId, InlineAsm, Module, Op, Pools,
    Type, TypeId, Value, canonical,
};
use smallvec::SmallVec;

use super::budget::Budget;
use super::expand;
use super::operations::{binary_op, compare_op};
use super::tables::{Slot, Tables, Values};
use super::types::int_width;
use crate::bitcode::fault::{Result, bail, ensure, fault};
use crate::bitcode::stream::{Block, Fields, Record, unfold_sign};
use crate::codes::{constant, decode_cast, decode_flags};
use crate::limits::{MAX_CONSTANT_DEPTH, MAX_ENTITIES};

#[derive(Clone, Copy)]
enum Shape {
    Aggregate,
    Expr(Op, Flags, Option<(i64, i64)>),
    BlockAddress(BlockId),
    DsoLocalEquivalent,
    NoCfi,
    PtrAuth,
}

#[derive(Default)]
pub struct ConstantReader {
    /// Each with its span of `operands`.
    pending: Vec<(Shape, Range<usize>)>,
    operands: Vec<u64>,
    bytes: Vec<u8>,
    /// To be checked once all bodies have been read.
    pub block_addresses: Vec<(GlobalId, BlockId)>,
}

/// The integer of the type `ty`, `bits` wide, that has these sign-folded words. Missing words are zero.
#[inline]
pub fn integer(pools: &Pools, ty: TypeId, bits: u32, folded: &[u64]) -> Value {
    let word = |index: usize| folded.get(index).map_or(0, |&word| unfold_sign(word));
    if bits <= 64 {
        return pools.int(ty, word(0));
    }
    let mut words: Vec<u64> = (0..bits.div_ceil(64) as usize).map(|index| word(index) as u64).collect();
    words[(bits as usize - 1) / 64] &= u64::MAX >> (bits.wrapping_neg() % 64);
    pools.intern_constant(ty, ConstantKind::WideInt(&words))
}

/// A width, then two bounds of that width.
pub fn read_range(fields: &mut Fields<'_>, pools: &Pools, budget: &Budget) -> Result<(Value, Value)> {
    let bits = int_width(fields.next()?)?;
    budget.spend_on_integer(bits)?;
    let counts = if bits > 64 { fields.next()? } else { 1 << 32 | 1 };
    let (ty, lower) = (pools.int_type(bits), fields.take(counts & u64::from(u32::MAX))?);
    Ok((integer(pools, ty, bits, lower), integer(pools, ty, bits, fields.take(counts >> 32)?)))
}

fn number(pools: &Pools, ty: TypeId, code: u32, mut fields: Fields<'_>) -> Result<Value> {
    match *pools.ty(ty) {
        Type::Vector { element, .. } => {
            Ok(canonical::splat(pools, ty, number(pools, element, code, fields)?))
        }
        Type::Int(_) if code == constant::INTEGER => Ok(pools.int(ty, unfold_sign(fields.next()?))),
        Type::Int(bits) if code == constant::WIDE_INTEGER => Ok(integer(pools, ty, bits, fields.rest())),
        Type::Byte(bits) if matches!(code, constant::BYTE | constant::WIDE_BYTE) => {
            Ok(canonical::byte(pools, ty, integer(pools, pools.int_type(bits), bits, fields.rest())))
        }
        Type::Float(kind) if code == constant::FLOAT => {
            let (first, second) = (u128::from(fields.next()?), u128::from(fields.or_zero()));
            let bits =
                if kind == FloatKind::X86Fp80 { first << 16 | second & 0xffff } else { second << 64 | first };
            Ok(pools.intern_constant(ty, ConstantKind::Float(bits & u128::MAX >> (128 - kind.bits()))))
        }
        _ => bail!("a number has the wrong kind of type"),
    }
}

fn inline_asm(pools: &Pools, tables: &Tables, mut fields: Fields<'_>) -> Result<InlineAsm> {
    let (function_type, bits) = (tables.types.function(fields.next()?, pools)?.0, fields.next()?);
    let mut string = || {
        let len = fields.next()?;
        Ok(pools.intern_symbol(Fields::new(fields.take(len)?).text()))
    };
    let (text, constraints) = (string()?, string()?);
    let [side_effects, align_stack, intel_dialect, can_unwind] = [1, 2, 4, 8].map(|bit| bits & bit != 0);
    Ok(InlineAsm { function_type, text, constraints, side_effects, align_stack, intel_dialect, can_unwind })
}

/// The element type and length of an array or a fixed vector.
fn sequence(pools: &Pools, ty: TypeId) -> Option<(TypeId, u64)> {
    match *pools.ty(ty) {
        Type::Array { element, len } => Some((element, len)),
        Type::Vector { element, len, scalable: false } => Some((element, len.into())),
        _ => None,
    }
}

impl ConstantReader {
    /// Appends the constants of a block to `values`.
    pub fn read(
        &mut self,
        block: &mut Block<'_>,
        record: &mut Record,
        module: &Module,
        tables: &Tables,
        values: &mut Values<'_>,
    ) -> Result<()> {
        self.pending.clear();
        self.operands.clear();
        let (pools, first) = (&module.pools, values.len());
        let (mut ty, mut bits) = (TypeId::I32, 32);
        block.for_each(record, |code, mut fields| {
            if code == constant::SET_TYPE {
                ty = tables.types.get(fields.next()?)?;
                let scalar = pools.scalar_type(ty);
                bits = pools.int_bits(scalar).or_else(|| pools.byte_bits(scalar)).unwrap_or(0);
                let has_values = !matches!(ty, TypeId::VOID | TypeId::LABEL | TypeId::METADATA);
                ensure!(
                    has_values && pools.function_type(ty).is_none(),
                    "a constant has a type with no values"
                );
            } else {
                ensure!(values.len() < MAX_ENTITIES, "there are more than {MAX_ENTITIES} values");
                tables.budget.spend_on_integer(bits)?;
                values.own.push(Slot::new(self.constant(code, fields, ty, pools, tables)?, ty));
            }
            Ok(())
        })?;
        let end = if self.pending.is_empty() { first } else { values.len() };
        for number in first..end {
            self.build(number as u64, 0, module, values).map_err(|fault| block.locate(fault))?;
        }
        Ok(())
    }

    fn constant(
        &mut self,
        code: u32,
        fields: Fields<'_>,
        ty: TypeId,
        pools: &Pools,
        tables: &Tables,
    ) -> Result<Value> {
        Ok(match code {
            constant::INTEGER
            | constant::WIDE_INTEGER
            | constant::FLOAT
            | constant::BYTE
            | constant::WIDE_BYTE => number(pools, ty, code, fields)?,
            constant::NULL => pools.zero(ty),
            constant::UNDEF => pools.intern_constant(ty, ConstantKind::Undef),
            constant::POISON => pools.intern_constant(ty, ConstantKind::Poison),
            constant::STRING | constant::C_STRING | constant::DATA => {
                let shape = sequence(pools, ty).and_then(|(element, len)| {
                    Some((
                        canonical::data_element_size(pools, canonical::byte_as_integer(pools, element))?,
                        len,
                    ))
                });
                let terminator = usize::from(code == constant::C_STRING);
                let Some((size, _)) = shape.filter(|shape| shape.1 == (fields.len() + terminator) as u64)
                else {
                    bail!("a constant's data does not fit its type")
                };
                self.bytes.clear();
                match size {
                    1 => self.bytes.extend(fields.rest().iter().map(|&byte| byte as u8)),
                    _ => fields.rest().iter().for_each(|item| self.bytes.extend(&item.to_le_bytes()[..size])),
                }
                self.bytes.resize(self.bytes.len() + size * terminator, 0);
                canonical::data(pools, ty, &self.bytes)
            }
            constant::INLINE_ASM => {
                ensure!(pools.is_pointer(ty), "inline assembly is not a pointer");
                pools.intern_constant(ty, ConstantKind::InlineAsm(inline_asm(pools, tables, fields)?))
            }
            _ => {
                let start = self.operands.len();
                let shape = self.shape(code, fields, ty, pools, tables)?;
                self.pending.push((shape, start..self.operands.len()));
                Value::index(self.pending.len() as u32 - 1)
            }
        })
    }

    /// Reads a constant that has operands, whose numbers go to `self.operands`.
    fn shape(
        &mut self,
        code: u32,
        mut fields: Fields<'_>,
        ty: TypeId,
        pools: &Pools,
        tables: &Tables,
    ) -> Result<Shape> {
        let all = fields.rest();
        let mut take = |positions: &[usize], shape| {
            for &position in positions {
                self.operands.push(*all.get(position).ok_or_else(|| fault!("a constant lacks an operand"))?);
            }
            Ok(shape)
        };
        let field = |position: usize| all.get(position).copied().unwrap_or(0);
        let expr = |op| Shape::Expr(op, Flags::empty(), None);
        match code {
            constant::AGGREGATE => {
                self.operands.extend_from_slice(all);
                Ok(Shape::Aggregate)
            }
            constant::BINARY => {
                let op = binary_op(pools, field(0), ty)?;
                take(&[1, 2], Shape::Expr(op, decode_flags(op, field(3)), None))
            }
            constant::CAST => {
                let op = decode_cast(field(0)).ok_or_else(|| fault!("there is no cast {}", field(0)))?;
                take(&[2], expr(Op::Cast(op)))
            }
            constant::UNARY => take(&[1], expr(Op::FNeg)),
            constant::SELECT => take(&[0, 1, 2], expr(Op::Select)),
            constant::COMPARE => take(&[1, 2], expr(compare_op(field(3))?)),
            constant::EXTRACT_ELEMENT => take(&[1, 3], expr(Op::ExtractElement)),
            constant::INSERT_ELEMENT => take(&[0, 1, 3], expr(Op::InsertElement)),
            constant::SHUFFLE => take(&[0, 1, 2], expr(Op::ShuffleVector)),
            constant::RESIZING_SHUFFLE => take(&[1, 2, 3], expr(Op::ShuffleVector)),
            constant::BLOCK_ADDRESS => {
                ensure!(field(2) < MAX_ENTITIES as u64, "there is no block {}", field(2));
                take(&[1], Shape::BlockAddress(BlockId::new(field(2) as usize)))
            }
            constant::DSO_LOCAL_EQUIVALENT => take(&[1], Shape::DsoLocalEquivalent),
            constant::NO_CFI => take(&[1], Shape::NoCfi),
            constant::OLD_PTR_AUTH => take(&[0, 1, 2, 3], Shape::PtrAuth),
            constant::PTR_AUTH => take(&[0, 1, 2, 3, 4], Shape::PtrAuth),
            constant::GEP
            | constant::INRANGE_GEP
            | constant::OLD_GEP
            | constant::OLD_INBOUNDS_GEP
            | constant::OLD_INRANGE_GEP => {
                let op = Op::Gep(tables.types.get(fields.next()?)?);
                let flags = match code {
                    constant::OLD_GEP => 0,
                    constant::OLD_INBOUNDS_GEP => 1,
                    // The other bits mark an index as `inrange`, which LLVM now drops.
                    constant::OLD_INRANGE_GEP => fields.next()? & 1,
                    _ => fields.next()?,
                };
                let mut in_range = None;
                if code == constant::INRANGE_GEP {
                    let (lower, upper) = read_range(&mut fields, pools, &tables.budget)?;
                    in_range = pools.as_signed(lower).zip(pools.as_signed(upper));
                }
                let ([_, ..], []) = fields.rest().as_chunks::<2>() else {
                    bail!("a constant lacks an operand")
                };
                self.operands.extend(fields.rest().iter().skip(1).step_by(2));
                Ok(Shape::Expr(op, decode_flags(op, flags), in_range))
            }
            _ => bail!("constant record {code} is unknown"),
        }
    }

    /// The constant `number`, built now if it is pending.
    fn build(&mut self, number: u64, level: usize, module: &Module, values: &mut Values<'_>) -> Result<Slot> {
        let mut slot = values.get(number)?;
        let Some(index) = slot.value.as_index() else {
            ensure!(slot.value.is_constant(), "a constant uses value {number}, which is not constant");
            return Ok(slot);
        };
        let too_deep = || fault!("a constant contains itself, or nests more than {MAX_CONSTANT_DEPTH} deep");
        if level > MAX_CONSTANT_DEPTH {
            return Err(too_deep());
        }
        let (shape, span) = self.pending[index as usize].clone();
        let mut operands = SmallVec::<[Value; 8]>::new();
        for position in span {
            let operand = self.build(self.operands[position], level + 1, module, values)?;
            slot.depth = slot.depth.max(operand.depth + 1);
            slot.needs_code |= operand.needs_code;
            operands.push(operand.value);
        }
        if usize::from(slot.depth) > MAX_CONSTANT_DEPTH {
            return Err(too_deep());
        }
        slot.value = self.assemble(shape, slot.ty, &mut operands, module)?;
        match shape {
            Shape::Expr(op, ..) => slot.needs_code |= !expand::is_constant_op(op),
            Shape::Aggregate => {}
            _ => ensure!(!slot.needs_code, "a constant holds an expression that LLVM no longer has"),
        }
        ensure!(module.constant_type(slot.value) == Some(slot.ty), "constant {number} has the wrong type");
        values.own[number as usize - values.shared.len()] = slot;
        Ok(slot)
    }

    fn assemble(
        &mut self,
        shape: Shape,
        ty: TypeId,
        operands: &mut SmallVec<[Value; 8]>,
        module: &Module,
    ) -> Result<Value> {
        let pools = &module.pools;
        let global = || {
            let id = operands[0].as_global().filter(|&id| module[id].ty == ty);
            id.ok_or_else(|| fault!("a constant's operand is not a global of its type"))
        };
        let kind = match shape {
            Shape::Aggregate => {
                let found = operands.iter().map(|&operand| module.constant_type(operand));
                let fits = match (pools.struct_body(ty), sequence(pools, ty)) {
                    (Some(body), _) => found.eq(body.fields.iter().copied().map(Some)),
                    (_, Some((element, len))) => found.eq((0..len).map(|_| Some(element))),
                    _ => false,
                };
                ensure!(fits, "an aggregate's elements do not fit its type");
                return Ok(canonical::aggregate(pools, ty, operands));
            }
            Shape::Expr(op, flags, in_range) => {
                return Ok(canonical::expression(module, ty, ConstantExpr { op, flags, operands, in_range }));
            }
            Shape::BlockAddress(block) => {
                self.block_addresses.push((global()?, block));
                ConstantKind::BlockAddress(global()?, block)
            }
            Shape::DsoLocalEquivalent => ConstantKind::DsoLocalEquivalent(global()?),
            Shape::NoCfi => ConstantKind::NoCfi(global()?),
            Shape::PtrAuth => {
                operands.resize(5, pools.zero(TypeId::PTR));
                ConstantKind::PtrAuth(operands)
            }
        };
        Ok(pools.intern_constant(ty, kind))
    }
}
