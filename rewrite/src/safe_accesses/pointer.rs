//! A pointer as a root and an offset, whose bounds follow from arithmetic alone. No flag or attribute is trusted.

use std::ops::Range;

use attrium::ir::{BinaryOp, Body, CastOp, Module, Op, TypeId, Value};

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
    let (op, operands) = module.operation(Some(body), pointer)?;
    let (Op::Gep(source), [base, indices @ ..], TypeId::PTR) = (op, operands, module.type_of(body, pointer))
    else {
        return None;
    };
    let sum = module.gep_sum(source, indices)?;
    let mut offsets = [sum.constant; 2];
    for (index, stride) in sum.terms {
        for (offset, end) in offsets.iter_mut().zip(bounds(module, body, index, 0)?) {
            *offset = offset.checked_add(end.checked_mul(stride)?)?;
        }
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
