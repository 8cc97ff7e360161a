//! The scalars that make up a type, and the parts of an operand.

use attrium_frontend::text::spell_type;
use attrium_ir::{ConstantKind, FloatKind, Module, Pools, Type, TypeId, Value};

use super::{Lowering, Parts};
use crate::error::{Result, unsupported};
use crate::mir::{Src, Ty};

/// The most scalars in one value.
const MAX_SCALARS: usize = 512;

/// One scalar. An integer's bits above its width may be anything, but a boolean is a dword of 0 or 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Scalar {
    pub ty: Ty,
    pub bits: u32,
}

impl Scalar {
    pub fn int(bits: u32) -> Self {
        Self { ty: if bits == 1 { Ty::D } else { Ty::int(bits.div_ceil(8).next_power_of_two(), true) }, bits }
    }
}

/// An `event_t` is kept as a qword.
pub(super) fn is_event(pools: &Pools, ty: TypeId) -> bool {
    matches!(*pools.ty(ty), Type::Target { name, .. } if pools.bytes(name) == b"spirv.Event")
}

/// The scalars of a type, each with its offset in memory.
pub(super) fn layout(module: &Module, ty: TypeId) -> Result<Vec<(u64, Scalar)>> {
    let (pools, mut found, mut pending, mut visited) = (&module.pools, Vec::new(), vec![(0u64, ty)], 0);
    while let Some((offset, next)) = pending.pop() {
        let float = |ty: Ty| Scalar { ty, bits: 8 * ty.bytes() };
        let mut elements = |element, count: u64| {
            let size = module.layout.alloc_size(pools, element).unwrap_or(0);
            pending.extend(
                (0..count).rev().map(|index| (offset.wrapping_add(index.wrapping_mul(size)), element)),
            );
        };
        visited += 1;
        match *pools.ty(next) {
            _ if found.len() == MAX_SCALARS || visited > 4 * MAX_SCALARS => {
                return unsupported(format_args!("a value of more than {MAX_SCALARS} scalars"));
            }
            Type::Void => {}
            Type::Int(bits @ ..=64) => found.push((offset, Scalar::int(bits))),
            Type::Ptr(_) => found.push((offset, Scalar::int(64))),
            Type::Float(FloatKind::Half) => found.push((offset, float(Ty::Hf))),
            Type::Float(FloatKind::BFloat) => found.push((offset, float(Ty::BfBits))),
            _ if is_event(pools, next) => found.push((offset, Scalar::int(64))),
            Type::Float(FloatKind::Float) => found.push((offset, float(Ty::F))),
            Type::Float(FloatKind::Double) => found.push((offset, float(Ty::Df))),
            Type::Vector { element, len, scalable: false } => {
                elements(element, u64::from(len).min(4 * MAX_SCALARS as u64))
            }
            Type::Array { element, len } => elements(element, len.min(4 * MAX_SCALARS as u64)),
            _ => match pools.struct_body(next).zip(module.layout.struct_layout(pools, next)) {
                Some((body, fields)) => pending.extend(
                    fields
                        .offsets
                        .iter()
                        .zip(&body.fields)
                        .rev()
                        .map(|(&start, &field)| (offset.wrapping_add(start), field)),
                ),
                None => return unsupported(format_args!("a value of type {:.80}", spell_type(pools, next))),
            },
        }
    }
    Ok(found)
}

pub(super) fn scalars(module: &Module, ty: TypeId) -> Result<Vec<Scalar>> {
    Ok(layout(module, ty)?.into_iter().map(|(_, scalar)| scalar).collect())
}

/// The type of a scalar, or of the elements of a vector.
pub(super) fn element(module: &Module, ty: TypeId) -> Result<Scalar> {
    let ty = module.pools.scalar_type(ty);
    match (module.pools.ty(ty), &scalars(module, ty)?[..]) {
        (Type::Int(_) | Type::Ptr(_) | Type::Float(_), &[scalar]) => Ok(scalar),
        _ => unsupported(format_args!("this operation on {:.80}", spell_type(&module.pools, ty))),
    }
}

impl Lowering<'_, '_> {
    pub(super) fn type_of(&self, value: Value) -> TypeId {
        self.cx.module.type_of(self.body, value)
    }

    pub(super) fn element_of(&self, value: Value) -> Result<Scalar> {
        element(self.cx.module, self.type_of(value))
    }

    /// A value as the current block sees it.
    pub(super) fn operand(&mut self, value: Value) -> Result<Parts> {
        if let Some(dwords) = self.payload_as_vector(value)? {
            return Ok(dwords);
        }
        let kept = self.kept.get(&value).filter(|_| self.lanes.is_stale_at(value, self.block));
        if let Some(parts) = kept.or_else(|| self.values.get(&value)) {
            return Ok(parts.clone());
        }
        if let Some((_, parts)) = self.constants.get(&value).filter(|known| known.0 == self.b.block()) {
            return Ok(parts.clone());
        }
        let parts = self.constant(value)?;
        self.constants.insert(value, (self.b.block(), parts.clone()));
        Ok(parts)
    }

    /// An operand that must be one integer or pointer.
    pub(super) fn integer(&mut self, value: Value) -> Result<Src> {
        match self.operand(value)?[..] {
            [only] if !only.ty().is_float() => Ok(only),
            _ => unsupported("a call with another type where an integer or a pointer belongs"),
        }
    }

    /// An integer operand, cut or extended to a dword or a qword.
    pub(super) fn integer_as(&mut self, value: Value, ty: Ty) -> Result<Src> {
        let (src, from) = (self.integer(value)?, self.element_of(value)?);
        Ok(self.b.resize(src, from.bits, 8 * ty.bytes(), ty.is_signed()))
    }

    fn constant(&mut self, value: Value) -> Result<Parts> {
        if let Some(id) = value.as_global() {
            return Ok(vec![self.global_address(id)?]);
        }
        let (module, ty) = (self.cx.module, self.type_of(value));
        let scalars = scalars(module, ty)?;
        let each = |make: fn(Ty) -> Src| scalars.iter().map(|scalar| make(scalar.ty)).collect();
        Ok(match module.pools.constant_kind(value) {
            Some(ConstantKind::Int(bits)) => vec![Src::Imm(bits, scalars[0].ty)],
            Some(ConstantKind::Float(bits)) => vec![Src::Imm(bits as u64, scalars[0].ty)],
            Some(ConstantKind::Zero) => each(|ty| Src::Imm(0, ty)),
            Some(ConstantKind::Undef | ConstantKind::Poison) => each(Src::Undefined),
            Some(ConstantKind::Splat(element)) => self.operand(element)?.repeat(scalars.len()),
            Some(ConstantKind::Data(bytes)) => {
                let ty = scalars.first().map_or(Ty::B, |scalar| scalar.ty);
                let number =
                    |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                bytes.chunks(ty.bytes() as usize).map(|bytes| Src::Imm(number(bytes), ty)).collect()
            }
            Some(ConstantKind::Aggregate(elements)) => {
                elements.iter().map(|&element| self.operand(element)).collect::<Result<Vec<_>>>()?.concat()
            }
            Some(ConstantKind::Expr(expression)) => {
                self.compute(expression.op, ty, expression.flags, expression.operands)?
            }
            _ => return unsupported("this kind of constant"),
        })
    }
}
