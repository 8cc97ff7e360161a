//! The types of results, for instructions and constant expressions alike.

use attrium_ir::{CastOp, ConstantKind, Op, Type, TypeId, Value};

use super::Parser;
use super::cursor::{Result, ensure, fault};

impl Parser<'_, '_> {
    /// The length of a vector and whether it is scalable, and its element. A scalar is its own element.
    #[inline]
    fn shape(&self, ty: TypeId) -> (Option<(u32, bool)>, &Type) {
        match *self.pools.ty(ty) {
            Type::Vector { element, len, scalable } => (Some((len, scalable)), self.pools.ty(element)),
            ref scalar => (None, scalar),
        }
    }

    /// The result of an operation that depends on nothing but the types of its operands.
    pub fn operation_type(&mut self, op: Op, types: &[TypeId], start: usize) -> Result<TypeId> {
        let is_int = |ty| matches!(self.shape(ty).1, Type::Int(_));
        let is_float = |ty| matches!(self.shape(ty).1, Type::Float(_));
        let is_index = |ty| self.pools.int_bits(ty).is_some();
        let element = |ty| Some(self.pools.scalar_type(ty)).filter(|&element| element != ty);
        let result = match (op, types) {
            (Op::Freeze, &[ty]) => Some(ty),
            (Op::FNeg, &[ty]) => is_float(ty).then_some(ty),
            (Op::Binary(op), &[ty, right]) => {
                (ty == right && if op.is_float() { is_float(ty) } else { is_int(ty) }).then_some(ty)
            }
            (Op::ICmp(_), &[ty, _]) => matches!(self.shape(ty).1, Type::Int(_) | Type::Ptr(_))
                .then(|| self.shaped_like(ty, TypeId::I1)),
            (Op::FCmp(_), &[ty, _]) => is_float(ty).then(|| self.shaped_like(ty, TypeId::I1)),
            (Op::Select, &[condition, ty, other]) => (ty == other
                && (condition == TypeId::I1 || condition == self.shaped_like(ty, TypeId::I1)))
            .then_some(ty),
            (Op::ExtractElement, &[vector, index]) => element(vector).filter(|_| is_index(index)),
            (Op::InsertElement, &[vector, value, index]) => {
                (element(vector) == Some(value) && is_index(index)).then_some(vector)
            }
            (Op::ShuffleVector, &[left, right, mask]) => element(left)
                .filter(|_| left == right && element(mask) == Some(TypeId::I32))
                .map(|element| self.shaped_like(mask, element)),
            _ => None,
        };
        result.ok_or_else(|| {
            let types: Vec<String> = types.iter().take(4).map(|&ty| self.spell(ty)).collect();
            fault(
                start,
                format_args!("'{}' cannot take operands of type '{}'", op.keyword(), types.join("', '")),
            )
        })
    }

    /// Reads `to type`, and checks that `cast` can convert `from` to it.
    pub fn cast_target(&mut self, cast: CastOp, from: TypeId, start: usize) -> Result<TypeId> {
        use Type::{Byte, Float, Int, Ptr};
        self.expect_word("to")?;
        let to = self.ty()?;
        let ((from_shape, source), (to_shape, target)) = (self.shape(from), self.shape(to));
        let size = |shape: Option<(u32, bool)>, element: &Type| {
            let (len, scalable) = shape.unwrap_or((1, false));
            let bits = match *element {
                Int(bits) | Byte(bits) => bits,
                Float(kind) => kind.bits(),
                Type::X86Amx => 8192,
                _ => return None,
            };
            Some((u64::from(len) * u64::from(bits), scalable))
        };
        let valid = match (cast, source, target) {
            (CastOp::BitCast, Ptr(a), Ptr(b)) => {
                a == b && from_shape.unwrap_or((1, false)) == to_shape.unwrap_or((1, false))
            }
            (CastOp::BitCast, Type::Target { .. } | Type::Token, Type::Target { .. } | Type::Token) => true,
            (CastOp::BitCast, Ptr(_), Byte(_)) | (CastOp::BitCast, Byte(_), Ptr(_)) => true,
            (CastOp::BitCast, ..) => {
                size(from_shape, source).is_some_and(|bits| Some(bits) == size(to_shape, target))
            }
            _ if from_shape != to_shape => false,
            (CastOp::Trunc, Int(a), Int(b)) => a > b,
            (CastOp::ZExt | CastOp::SExt, Int(a), Int(b)) => a < b,
            (CastOp::FpTrunc, Float(a), Float(b)) => a.bits() > b.bits(),
            (CastOp::FpExt, Float(a), Float(b)) => a.bits() < b.bits(),
            (CastOp::AddrSpaceCast, Ptr(a), Ptr(b)) => a != b,
            (CastOp::FpToUi | CastOp::FpToSi, Float(_), Int(_))
            | (CastOp::UiToFp | CastOp::SiToFp, Int(_), Float(_))
            | (CastOp::PtrToInt | CastOp::PtrToAddr, Ptr(_), Int(_))
            | (CastOp::IntToPtr, Int(_), Ptr(_)) => true,
            _ => false,
        };
        if !valid {
            let (from, to) = (self.spell(from), self.spell(to));
            return Err(fault(start, format_args!("'{}' cannot convert '{from}' to '{to}'", cast.keyword())));
        }
        Ok(to)
    }

    /// The result of a `getelementptr` over `source`.
    pub fn gep_type(
        &mut self,
        source: TypeId,
        types: &[TypeId],
        operands: &[Value],
        start: usize,
    ) -> Result<TypeId> {
        let pools = self.pools;
        let base = types
            .first()
            .copied()
            .filter(|&base| base == TypeId::PTR || pools.is_pointer(pools.scalar_type(base)));
        let mut result =
            base.ok_or_else(|| fault(start, "the base of a 'getelementptr' must be a pointer"))?;
        for &index in types[1..].iter().filter(|&&index| pools.int_bits(index).is_none()) {
            ensure(matches!(self.shape(index).1, Type::Int(_)), start, "an index must be an integer")?;
            let widened = self.shaped_like(index, pools.scalar_type(result));
            ensure(pools.is_pointer(result) || result == widened, start, "these vectors differ in length")?;
            result = widened;
        }
        let mut indexed = source;
        for &index in operands.iter().skip(2) {
            let element = match *pools.ty(indexed) {
                Type::Array { element, .. } | Type::Vector { element, .. } => Some(element),
                _ => {
                    let field = match pools.constant_kind(index) {
                        Some(ConstantKind::Splat(element)) => pools.as_unsigned(element),
                        Some(ConstantKind::Zero) => Some(0),
                        _ => pools.as_unsigned(index),
                    };
                    field.and_then(|field| pools.element_type(indexed, field))
                }
            };
            indexed = element.ok_or_else(|| {
                fault(start, format_args!("an index is not valid for '{}'", self.spell(indexed)))
            })?;
        }
        Ok(result)
    }
}
