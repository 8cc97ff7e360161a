//! A pointer as a root and an offset, whose bounds follow from arithmetic alone. No flag or attribute is trusted.

use std::ops::Range;

use attrium::ir::{BinaryOp, Body, CastOp, ConstantKind, Module, Op, Type, TypeId, Value};

/// The least and the greatest value of an integer that is not negative.
fn bounds(module: &Module, body: &Body, value: Value, depth: u32) -> Option<[i64; 2]> {
    if let Some(number) = module.pools.as_signed(value) {
        return (number >= 0).then_some([number; 2]);
    }
    let inst = value.as_inst().filter(|_| depth < 6)?;
    let (operands, bits) =
        (body.operands(inst), module.pools.int_bits(body[inst].ty).filter(|&bits| bits <= 64)?);
    let of = |index: usize| bounds(module, body, operands[index], depth + 1);
    let all = |bits: u32| (bits < 63).then(|| [0, (1 << bits) - 1]);
    let shift = || module.pools.as_unsigned(operands[1]).filter(|&by| by < bits.into()).map(|by| by as u32);
    let [least, most] = match body[inst].op {
        Op::Cast(CastOp::ZExt) => {
            of(0).or_else(|| all(module.pools.int_bits(module.type_of(body, operands[0]))?))?
        }
        Op::Cast(CastOp::SExt | CastOp::Trunc) => of(0)?,
        Op::Binary(BinaryOp::And) => [0, [of(0), of(1)].into_iter().flatten().map(|each| each[1]).min()?],
        Op::Binary(BinaryOp::URem) => [0, of(1)?[1] - 1],
        Op::Binary(BinaryOp::LShr) => {
            shift().and_then(|by| of(0).map(|each| each.map(|end| end >> by)).or(all(bits - by)))?
        }
        Op::Binary(BinaryOp::Shl) => {
            [0, of(0)?[1].checked_mul(1i64.checked_shl(shift()?).filter(|&by| by > 0)?)?]
        }
        Op::Binary(BinaryOp::Add) => {
            of(0).zip(of(1)).and_then(|(a, b)| Some([a[0].checked_add(b[0])?, a[1].checked_add(b[1])?]))?
        }
        Op::Binary(BinaryOp::Or) => [0, of(0)?[1].checked_add(of(1)?[1])?],
        Op::Select => of(1).zip(of(2)).map(|(a, b)| [a[0].min(b[0]), a[1].max(b[1])])?,
        _ => return None,
    };
    // It has not wrapped, and is no negative number of its type.
    (least <= most && most >> (bits - 1) == 0).then_some([least, most])
}

/// One `getelementptr`: its base, and the least and the greatest number of bytes that it adds.
fn step(module: &Module, body: &Body, pointer: Value) -> Option<(Value, [i64; 2])> {
    let (pools, layout) = (&module.pools, &module.layout);
    let (op, operands) = match (pointer.as_inst(), pools.constant_kind(pointer)) {
        (Some(inst), _) => (body[inst].op, body.operands(inst)),
        (_, Some(ConstantKind::Expr(expr))) => (expr.op, expr.operands),
        _ => return None,
    };
    let (Op::Gep(mut ty), [base, indices @ ..], TypeId::PTR) = (op, operands, module.type_of(body, pointer))
    else {
        return None;
    };
    let mut offsets = [0i64; 2];
    for (depth, &index) in indices.iter().enumerate() {
        let field = pools.struct_body(ty).filter(|_| depth > 0).and(pools.as_unsigned(index));
        let added = match (field, pools.ty(ty)) {
            (Some(field), _) => {
                [i64::try_from(*layout.struct_layout(pools, ty)?.offsets.get(field as usize)?).ok()?; 2]
            }
            (None, kind) if depth == 0 || matches!(kind, Type::Array { .. }) => {
                let stride =
                    layout.alloc_size(pools, if depth == 0 { ty } else { pools.element_type(ty, 0)? })?;
                let [least, most] =
                    pools.as_signed(index).map(|number| [number; 2]).or(bounds(module, body, index, 0))?;
                [least.checked_mul(stride.try_into().ok()?)?, most.checked_mul(stride.try_into().ok()?)?]
            }
            _ => return None,
        };
        ty = if depth == 0 { ty } else { pools.element_type(ty, field.unwrap_or(0))? };
        offsets = [offsets[0].checked_add(added[0])?, offsets[1].checked_add(added[1])?];
    }
    offsets.iter().all(|&offset| i32::try_from(offset).is_ok()).then_some((*base, offsets))
}

/// A root, with the least and the greatest offset from it.
#[derive(Clone, Copy)]
pub(super) struct Pointer(pub Value, pub [i64; 2]);

impl Pointer {
    /// The pointer from the nearest root, whose offset is one number; and from the farthest.
    pub fn of(module: &Module, body: &Body, value: Value) -> [Self; 2] {
        let mut both = [Self(value, [0; 2]); 2];
        for _ in 0..16 {
            let Some((base, [least, most])) = step(module, body, both[1].0) else { break };
            both[1] = Self(base, [both[1].1[0] + least, both[1].1[1] + most]);
            both[0] = if both[1].1[0] == both[1].1[1] { both[1] } else { both[0] };
        }
        both
    }

    pub fn bytes(self, size: i64) -> Range<i64> {
        self.1[0]..self.1[1] + size
    }
}
