//! The one form that LLVM gives each constant, so that equal constants are equal values.
//!
//! - An aggregate whose elements are all zero, all `poison` or all `undef` is just that.
//! - Another vector of one repeated element is a [`ConstantKind::Splat`], even where LLVM would store
//!   it as data or as an aggregate.
//! - Another array or vector of plain 8- to 64-bit numbers is [`ConstantKind::Data`].
//! - A number of the byte type is [`ConstantKind::Zero`] or a `bitcast` of an integer, so that nothing takes
//!   it for an integer. LLVM folds the cast when it reads it.

use crate::{CastOp, ConstantExpr, ConstantKind, Flags, FloatKind, Module, Op, Pools, Type, TypeId, Value};

/// The element at `index`, of type `ty`, of a constant vector or aggregate that is no expression.
pub fn element(pools: &Pools, constant: Value, index: u64, ty: TypeId) -> Option<Value> {
    match pools.constant_kind(constant)? {
        ConstantKind::Zero => Some(pools.zero(ty)),
        kind @ (ConstantKind::Undef | ConstantKind::Poison) => Some(pools.intern_constant(ty, kind)),
        ConstantKind::Splat(element) => Some(element),
        ConstantKind::Aggregate(elements) => elements.get(index as usize).copied(),
        ConstantKind::Data(bytes) => {
            Some(data_element(pools, ty, bytes.chunks(data_element_size(pools, ty)?).nth(index as usize)?))
        }
        _ => None,
    }
}

/// The size in bytes of one element of a [`ConstantKind::Data`], if `element` can be one.
pub fn data_element_size(pools: &Pools, element: TypeId) -> Option<usize> {
    match *pools.ty(element) {
        Type::Int(bits @ (8 | 16 | 32 | 64)) => Some(bits as usize / 8),
        Type::Float(kind @ (FloatKind::Half | FloatKind::BFloat | FloatKind::Float | FloatKind::Double)) => {
            Some(kind.bits() as usize / 8)
        }
        _ => None,
    }
}

/// Whether all the bits of a constant are zero.
pub fn is_zero(pools: &Pools, value: Value) -> bool {
    match pools.constant_kind(value) {
        Some(ConstantKind::Zero | ConstantKind::Int(0) | ConstantKind::Float(0)) => true,
        Some(ConstantKind::WideInt(words)) => words.iter().all(|&word| word == 0),
        _ => false,
    }
}

/// The element of a [`ConstantKind::Data`] that has the type `element` and these bytes.
pub fn data_element(pools: &Pools, element: TypeId, bytes: &[u8]) -> Value {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let is_int = pools.int_bits(element).is_some();
    pools.intern_constant(
        element,
        if is_int { ConstantKind::Int(bits) } else { ConstantKind::Float(bits.into()) },
    )
}

/// The constant of the byte type `ty` that has the bits of `integer`.
pub fn byte(pools: &Pools, ty: TypeId, integer: Value) -> Value {
    if is_zero(pools, integer) {
        return pools.zero(ty);
    }
    let (op, flags) = (Op::Cast(CastOp::BitCast), Flags::empty());
    pools.intern_constant(
        ty,
        ConstantKind::Expr(ConstantExpr { op, flags, operands: &[integer], in_range: None }),
    )
}

/// The integer type as wide as the byte type `ty`, or any other type itself.
pub fn byte_as_integer(pools: &Pools, ty: TypeId) -> TypeId {
    pools.byte_bits(ty).map_or(ty, |bits| pools.int_type(bits))
}

/// The array or fixed vector of type `ty` whose elements have these little-endian bytes.
pub fn data(pools: &Pools, ty: TypeId, bytes: &[u8]) -> Value {
    if bytes.iter().all(|&byte| byte == 0) {
        return pools.intern_constant(ty, ConstantKind::Zero);
    }
    if let Some(element) = pools.element_type(ty, 0)
        && let Some(bits) = pools.byte_bits(element)
    {
        let integers =
            bytes.chunks(bits as usize / 8).map(|bytes| data_element(pools, pools.int_type(bits), bytes));
        return aggregate(
            pools,
            ty,
            &integers.map(|integer| byte(pools, element, integer)).collect::<Vec<_>>(),
        );
    }
    if let Type::Vector { element, .. } = *pools.ty(ty)
        && let Some(first) = data_element_size(pools, element).and_then(|size| bytes.get(..size))
        && bytes.chunks(first.len()).all(|chunk| chunk == first)
    {
        return pools.intern_constant(ty, ConstantKind::Splat(data_element(pools, element, first)));
    }
    pools.intern_constant(ty, ConstantKind::Data(bytes))
}

/// The aggregate of type `ty` that is all `element`, if that is zero, `undef` or `poison`.
fn uniform(pools: &Pools, ty: TypeId, element: Value) -> Option<Value> {
    let kind = match pools.constant_kind(element)? {
        kind @ (ConstantKind::Undef | ConstantKind::Poison) => kind,
        _ if is_zero(pools, element) => ConstantKind::Zero,
        _ => return None,
    };
    Some(pools.intern_constant(ty, kind))
}

fn is_number(pools: &Pools, value: Value) -> bool {
    use ConstantKind::{Float, Int, WideInt};
    matches!(pools.constant_kind(value), Some(Int(_) | WideInt(_) | Float(_)))
}

/// The vector of type `ty` whose elements are all `element`.
pub fn splat(pools: &Pools, ty: TypeId, element: Value) -> Value {
    uniform(pools, ty, element).unwrap_or_else(|| pools.intern_constant(ty, ConstantKind::Splat(element)))
}

/// The struct, array or fixed vector of type `ty` with these elements, whose types the caller has checked.
pub fn aggregate(pools: &Pools, ty: TypeId, elements: &[Value]) -> Value {
    let Some(&first) = elements.first() else {
        return pools.intern_constant(ty, ConstantKind::Zero);
    };
    let element_type = match *pools.ty(ty) {
        Type::Array { element, .. } | Type::Vector { element, .. } => element,
        _ => return structure(pools, ty, elements),
    };
    if elements.iter().all(|&element| element == first) {
        if matches!(pools.ty(ty), Type::Vector { .. }) {
            return splat(pools, ty, first);
        }
        if let Some(value) = uniform(pools, ty, first) {
            return value;
        }
    }
    if let Some(size) = data_element_size(pools, element_type)
        && elements.iter().all(|&element| is_number(pools, element))
    {
        let mut bytes = Vec::with_capacity(size * elements.len());
        for &element in elements {
            let bits = match pools.constant_kind(element) {
                Some(ConstantKind::Float(bits)) => bits as u64,
                _ => pools.as_unsigned(element).unwrap_or(0),
            };
            bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
        }
        return pools.intern_constant(ty, ConstantKind::Data(&bytes));
    }
    pools.intern_constant(ty, ConstantKind::Aggregate(elements))
}

fn structure(pools: &Pools, ty: TypeId, fields: &[Value]) -> Value {
    let all = |kind| fields.iter().all(|&field| pools.constant_kind(field) == Some(kind));
    let kind = if fields.iter().all(|&field| is_zero(pools, field)) {
        ConstantKind::Zero
    } else {
        let uniform = [ConstantKind::Poison, ConstantKind::Undef].into_iter().find(|&kind| all(kind));
        uniform.unwrap_or(ConstantKind::Aggregate(fields))
    };
    pools.intern_constant(ty, kind)
}

/// The constant of type `ty` that `expr` stands for. Its operands are as many as its operation takes.
/// An expression that has no effect once pointers have no types is dropped, as in LLVM.
pub fn expression(module: &Module, ty: TypeId, expr: ConstantExpr<'_>) -> Value {
    let (pools, first, rest) = (&module.pools, expr.operands[0], &expr.operands[1..]);
    let keeps_type = module.constant_type(first) == Some(ty);
    let folded = match expr.op {
        Op::Cast(CastOp::BitCast) => keeps_type.then_some(first),
        Op::Gep(_) => {
            let stays = expr.in_range.is_none() && rest.iter().all(|&index| is_zero(pools, index));
            (keeps_type && stays).then_some(first)
        }
        // This is how a splat of a scalable vector is stored.
        Op::ShuffleVector if is_zero(pools, rest[1]) => match pools.constant_kind(first) {
            Some(ConstantKind::Expr(ConstantExpr {
                op: Op::InsertElement,
                operands: &[_, element, at],
                ..
            })) => {
                let element_type = pools.scalar_type(ty);
                let fits = element_type != ty && module.constant_type(element) == Some(element_type);
                (fits && is_zero(pools, at)).then(|| splat(pools, ty, element))
            }
            _ => None,
        },
        _ => None,
    };
    folded.unwrap_or_else(|| pools.intern_constant(ty, ConstantKind::Expr(expr)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_vector_gives_one_value() {
        let pools = Pools::default();
        let ty = pools.intern_type(Type::Vector { element: TypeId::I16, len: 2, scalable: false });
        let [zero, one, two] = [0, 1, 2].map(|number| pools.int(TypeId::I16, number));
        assert_eq!(aggregate(&pools, ty, &[zero, zero]), pools.zero(ty));
        assert_eq!(aggregate(&pools, ty, &[one, one]), splat(&pools, ty, one));
        assert_eq!(data(&pools, ty, &[1, 0, 1, 0]), splat(&pools, ty, one));
        assert_eq!(aggregate(&pools, ty, &[one, two]), data(&pools, ty, &[1, 0, 2, 0]));
    }
}
