//! The instructions that compute a scalar from scalars.

use attrium_ir::attributes::{CaptureParts, FpClass};
use attrium_ir::{BinaryOp, CastOp, Flags, FloatPredicate, IntPredicate, Op, TypeId};

use super::scalar::{Scalar, signed, truncate};
use super::{Flow, Machine, Stop, require};

pub fn to_float(bits: u64, width: u32) -> f64 {
    if width == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
}

pub fn from_float(value: f64, width: u32) -> u64 {
    if width == 32 { (value as f32).to_bits().into() } else { value.to_bits() }
}

pub fn float_class(bits: u64, width: u32) -> FpClass {
    use std::num::FpCategory::{Infinite, Nan, Normal, Subnormal, Zero};
    let (category, quiet_bit) = match width {
        32 => (f32::from_bits(bits as u32).classify(), 22),
        _ => (f64::from_bits(bits).classify(), 51),
    };
    let (set, clear, bit) = match category {
        Nan => (FpClass::QNAN, FpClass::SNAN, quiet_bit),
        Infinite => (FpClass::NINF, FpClass::PINF, width - 1),
        Zero => (FpClass::NZERO, FpClass::PZERO, width - 1),
        Subnormal => (FpClass::NSUB, FpClass::PSUB, width - 1),
        Normal => (FpClass::NNORM, FpClass::PNORM, width - 1),
    };
    if bits >> bit & 1 == 1 { set } else { clear }
}

/// Applies `nnan` and `ninf` to an operand or result.
pub fn restrict_float(value: Scalar, flags: Flags, width: u32) -> Scalar {
    let allowed = |bits| {
        let number = to_float(bits, width);
        !(flags.contains(Flags::NNAN) && number.is_nan()
            || flags.contains(Flags::NINF) && number.is_infinite())
    };
    if value.satisfies(allowed) { value } else { Scalar::POISON }
}

/// An integer operation; `None` is poison.
pub fn integer(op: BinaryOp, flags: Flags, width: u32, a: u64, b: u64) -> Option<u64> {
    let (ua, ub) = (i128::from(a), i128::from(b));
    let (sa, sb) = (i128::from(signed(a, width)), i128::from(signed(b, width)));
    let wrapping = |unsigned: i128, exact_signed: i128| {
        let bits = truncate(unsigned as u64, width);
        let wraps = flags.contains(Flags::NUW) && i128::from(bits) != unsigned
            || flags.contains(Flags::NSW) && i128::from(signed(bits, width)) != exact_signed;
        (!wraps).then_some(bits)
    };
    let exact = |result: i128, remainder: i128| {
        (remainder == 0 || !flags.contains(Flags::EXACT)).then_some(truncate(result as u64, width))
    };
    match op {
        BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr if b >= width.into() => None,
        BinaryOp::Add => wrapping(ua + ub, sa + sb),
        BinaryOp::Sub => wrapping(ua - ub, sa - sb),
        BinaryOp::Mul => wrapping(ua.wrapping_mul(ub), sa * sb),
        BinaryOp::Shl => wrapping(ua << b, sa << b),
        BinaryOp::LShr => exact(ua >> b, ua % (1 << b)),
        BinaryOp::AShr => exact(sa >> b, ua % (1 << b)),
        BinaryOp::UDiv => exact(ua.checked_div(ub)?, ua % ub),
        BinaryOp::SDiv => exact(sa.checked_div(sb)?, sa % sb),
        BinaryOp::URem => exact(ua.checked_rem(ub)?, 0),
        BinaryOp::SRem => exact(sa.checked_rem(sb)?, 0),
        BinaryOp::And => Some(a & b),
        BinaryOp::Or => (a & b == 0 || !flags.contains(Flags::DISJOINT)).then_some(a | b),
        BinaryOp::Xor => Some(a ^ b),
        BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem => None,
    }
}

pub fn compare(predicate: IntPredicate, flags: Flags, width: u32, a: u64, b: u64) -> Option<u64> {
    let (sa, sb) = (signed(a, width), signed(b, width));
    let holds = match predicate {
        IntPredicate::Eq => a == b,
        IntPredicate::Ne => a != b,
        IntPredicate::Ugt => a > b,
        IntPredicate::Uge => a >= b,
        IntPredicate::Ult => a < b,
        IntPredicate::Ule => a <= b,
        IntPredicate::Sgt => sa > sb,
        IntPredicate::Sge => sa >= sb,
        IntPredicate::Slt => sa < sb,
        IntPredicate::Sle => sa <= sb,
    };
    ((sa < 0) == (sb < 0) || !flags.contains(Flags::SAMESIGN)).then_some(holds.into())
}

pub fn compare_floats(predicate: FloatPredicate, a: f64, b: f64) -> u64 {
    let bit = a.partial_cmp(&b).map_or(3, |order| [2, 0, 1][(order as i8 + 1) as usize]);
    predicate as u64 >> bit & 1
}

pub fn cast(op: CastOp, flags: Flags, from: u32, to: u32, bits: u64) -> Option<u64> {
    if flags.contains(Flags::NNEG) && signed(bits, from) < 0 {
        return None;
    }
    let whole_within = |low: f64, high: f64| {
        let whole = to_float(bits, from).trunc();
        (low <= whole && whole < high).then_some(truncate(whole as i128 as u64, to))
    };
    let half = 2f64.powi(to as i32 - 1);
    match op {
        CastOp::Trunc => {
            let kept = truncate(bits, to);
            let wraps = flags.contains(Flags::NUW) && kept != bits
                || flags.contains(Flags::NSW) && signed(kept, to) != signed(bits, from);
            (!wraps).then_some(kept)
        }
        CastOp::SExt => Some(truncate(signed(bits, from) as u64, to)),
        CastOp::FpToUi => whole_within(0.0, 2.0 * half),
        CastOp::FpToSi => whole_within(-half, half),
        CastOp::UiToFp if to == 32 => Some((bits as f32).to_bits().into()),
        CastOp::SiToFp if to == 32 => Some((signed(bits, from) as f32).to_bits().into()),
        CastOp::UiToFp => Some((bits as f64).to_bits()),
        CastOp::SiToFp => Some((signed(bits, from) as f64).to_bits()),
        CastOp::FpTrunc | CastOp::FpExt => Some(from_float(to_float(bits, from), to)),
        _ => Some(truncate(bits, to)),
    }
}

impl Machine<'_> {
    /// Floating-point arithmetic. A NaN that it makes has either sign.
    pub(super) fn float(
        &mut self,
        [a, b]: [Scalar; 2],
        flags: Flags,
        width: u32,
        operation: impl Fn(f64, f64) -> f64,
    ) -> Scalar {
        let sign = self.rng.u64(..2) << (width - 1);
        let result = restrict_float(a, flags, width).combine(restrict_float(b, flags, width), |a, b| {
            let result = operation(to_float(a, width), to_float(b, width));
            let either_sign = result.is_nan() || result == 0.0 && flags.contains(Flags::NSZ);
            Some(from_float(result, width) ^ if either_sign { sign } else { 0 })
        });
        restrict_float(result, flags, width)
    }

    fn element_pointer(&self, source: TypeId, flags: Flags, operands: &[(TypeId, Scalar)]) -> Flow<Scalar> {
        let base = operands[0].1;
        let bounds = base
            .object
            .map(|id| &self.memory.objects[id])
            .map(|o| o.address..=o.address + o.bytes.len() as u64);
        let in_bounds = |address| bounds.as_ref().is_some_and(|bounds| bounds.contains(&address));
        let (mut pointer, mut ty) = (base, source);
        for (position, &(index_type, index)) in operands[1..].iter().enumerate() {
            let width = self.width(index_type)?;
            let (mut field, mut stride) = (0, 0);
            if position > 0 && self.module.pools.struct_body(ty).is_some() {
                (field, ty) = self.element(ty, index.bits)?;
            } else {
                ty = if position == 0 { ty } else { self.element(ty, 0)?.1 };
                stride = self.size(ty)?;
            }
            pointer = pointer.combine(index, |address, index| {
                let offset = integer(BinaryOp::Mul, flags, 64, signed(index, width) as u64, stride)? + field;
                let moved = address.wrapping_add(offset);
                let wraps = flags.contains(Flags::NUW) && address.checked_add(offset).is_none()
                    || flags.contains(Flags::NSW) && address.checked_add_signed(offset as i64).is_none();
                let strays = offset != 0 && !(in_bounds(address) && in_bounds(moved));
                (!(wraps || strays && flags.contains(Flags::INBOUNDS))).then_some(moved)
            });
        }
        Ok(pointer.based_on(base))
    }

    fn binary(&mut self, op: BinaryOp, flags: Flags, width: u32, [a, b]: [Scalar; 2]) -> Flow<Scalar> {
        match op {
            BinaryOp::FAdd => return Ok(self.float([a, b], flags, width, |a, b| a + b)),
            BinaryOp::FSub => return Ok(self.float([a, b], flags, width, |a, b| a - b)),
            BinaryOp::FMul => return Ok(self.float([a, b], flags, width, |a, b| a * b)),
            BinaryOp::FDiv => return Ok(self.float([a, b], flags, width, |a, b| a / b)),
            BinaryOp::FRem => return Ok(self.float([a, b], flags, width, |a, b| a % b)),
            BinaryOp::UDiv | BinaryOp::URem | BinaryOp::SDiv | BinaryOp::SRem => {
                let divisor = signed(b.defined("an undefined divisor")?, width);
                require(divisor != 0, "division by zero")?;
                if divisor == -1 && matches!(op, BinaryOp::SDiv | BinaryOp::SRem) {
                    require(a.defined("division overflow")? != 1 << (width - 1), "division overflow")?;
                }
            }
            _ => {}
        }
        let result = a.combine(b, |a, b| integer(op, flags, width, a, b));
        Ok(result.based_on(if a.object.is_some() { a } else { b }))
    }

    /// The result of an instruction or constant expression of type `ty`.
    pub(super) fn compute(
        &mut self,
        op: Op,
        flags: Flags,
        ty: TypeId,
        operands: &[(TypeId, Scalar)],
    ) -> Flow<Scalar> {
        let &(first_type, a) = operands.first().ok_or(Stop::Inconclusive("an unsupported instruction"))?;
        let b = operands.get(1).map_or(a, |operand| operand.1);
        let (from, to) = (self.width(first_type)?, self.width(ty)?);
        Ok(match op {
            Op::Gep(source) => self.element_pointer(source, flags, operands)?,
            Op::Binary(op) => self.binary(op, flags, to, [a, b])?,
            Op::FNeg => restrict_float(a, flags, to).map(|bits| Some(bits ^ 1 << (to - 1))),
            Op::ICmp(predicate) => {
                self.observe_comparison(a, b)?;
                self.observe_comparison(b, a)?;
                a.combine(b, |a, b| compare(predicate, flags, from, a, b))
            }
            Op::FCmp(predicate) => restrict_float(a, flags, from)
                .combine(restrict_float(b, flags, from), |a, b| {
                    Some(compare_floats(predicate, to_float(a, from), to_float(b, from)))
                }),
            Op::Cast(op) => {
                let result = a.map(|bits| cast(op, flags, from, to, bits));
                match op {
                    CastOp::PtrToAddr => self.capture(a, CaptureParts::ADDRESS).map(|()| result)?,
                    CastOp::PtrToInt => {
                        self.capture(a, CaptureParts::ADDRESS).map(|()| result.based_on(a))?
                    }
                    CastOp::IntToPtr | CastOp::BitCast => result.based_on(a),
                    CastOp::FpTrunc | CastOp::FpExt => restrict_float(result, flags, to),
                    _ => result,
                }
            }
            _ => return Err(Stop::Inconclusive("an unsupported instruction")),
        })
    }
}
