//! Integer arithmetic in fewer bits, where the ranges of the values allow.
//!
//! A qword takes two registers, and the hardware multiplies a dword by a word in one instruction but by a dword in two.
//! A range holds unless the value is poison, of which any result is right.

use attrium_ir::{BinaryOp, InstId, IntPredicate, Op, Value};

use super::Lowering;
use crate::mir::{Alu, Src, Ty};

/// Whether a type has room for a range.
pub(super) fn fits([least, greatest]: [i64; 2], ty: Ty) -> bool {
    [least, greatest].into_iter().all(|end| Src::int(end, ty).constant() == Some(end))
}

impl Lowering<'_, '_> {
    /// The least and the greatest signed number that a scalar integer can be.
    pub(super) fn range(&self, value: Value) -> Option<[i64; 2]> {
        let pools = &self.cx.module.pools;
        let bits = pools.int_bits(self.type_of(value)).filter(|bits| (2..=64).contains(bits))?;
        let known = pools
            .as_signed(value)
            .map(|number| [number; 2])
            .or_else(|| self.cx.ranges.get(&(self.id, value)).copied());
        Some(known.unwrap_or([i64::MIN, i64::MAX].map(|end| end >> (64 - bits))))
    }

    /// The first of these types that holds all the values.
    fn holder(&self, values: &[Value], types: &[Ty]) -> Option<Ty> {
        types
            .iter()
            .copied()
            .find(|&ty| values.iter().all(|&value| self.range(value).is_some_and(|range| fits(range, ty))))
    }

    /// For a qword that needs only a dword, the type of that.
    pub(super) fn as_dword(&self, value: Value) -> Option<Ty> {
        self.holder(&[value], &[Ty::Ud, Ty::D])
            .filter(|_| self.cx.module.pools.int_bits(self.type_of(value)) == Some(64))
    }

    /// Whether a sum, a product or a shift up has no negative operand, and a result that its type holds with a sign.
    pub(super) fn cannot_wrap(&self, inst: InstId) -> bool {
        let greatest = |&value| self.range(value).filter(|range| range[0] >= 0).map(|range| range[1]);
        let bound = || {
            let [left, right] = self.body.operands(inst) else { return None };
            let (left, right) = (greatest(left)?, greatest(right)?);
            match self.body[inst].op {
                Op::Binary(BinaryOp::Add) => left.checked_add(right),
                Op::Binary(BinaryOp::Mul) => left.checked_mul(right),
                Op::Binary(BinaryOp::Shl) if right < 63 => left.checked_mul(1 << right),
                _ => None,
            }
        };
        let bits = self.cx.module.pools.int_bits(self.body[inst].ty);
        bound().zip(bits).is_some_and(|(bound, bits)| i64::BITS - bound.leading_zeros() < bits)
    }

    /// Whether `and` with a constant keeps every bit that a value can have.
    fn is_within(&self, value: Value, mask: Src) -> bool {
        self.range(value).zip(mask.constant()).is_some_and(|([least, greatest], mask)| {
            least >= 0 && i64::BITS - greatest.leading_zeros() <= mask.trailing_ones()
        })
    }

    /// A binary operation on scalars; `None` if the ranges are no help.
    pub(super) fn narrow_binary(
        &mut self,
        op: BinaryOp,
        result: Value,
        operands: &[Value],
        srcs: [Src; 2],
    ) -> Option<Src> {
        use BinaryOp::{AShr, Add, And, LShr, Mul, Or, SDiv, SRem, Shl, Sub, UDiv, URem, Xor};
        let bits =
            self.cx.module.pools.int_bits(self.type_of(result)).filter(|&bits| bits == 32 || bits == 64)?;
        let is_short_shift =
            self.range(operands[1]).is_some_and(|[least, greatest]| least >= 0 && greatest < 32);
        let (op, ty) = match op {
            And if self.is_within(operands[0], srcs[1]) => return Some(srcs[0]),
            Add | Sub | Mul | And | Or | Xor | Shl if bits == 32 => (op, Ty::D),
            Shl | LShr | AShr if !is_short_shift => return None,
            Mul if self.as_dword(result).is_none() => {
                let ty = self.holder(operands, &[Ty::Ud, Ty::D])?;
                let [left, right] = srcs.map(|src| {
                    let low = self.b.dword(src).cast(ty);
                    self.b.widen(low)
                });
                return Some(self.b.multiply(left, right));
            }
            Add | Sub | Mul | And | Or | Xor | Shl => (op, self.as_dword(result)?),
            LShr => (op, self.holder(&operands[..1], &[Ty::Ud])?),
            AShr => self
                .holder(&operands[..1], &[Ty::Ud, Ty::D])
                .map(|ty| (if ty == Ty::Ud { LShr } else { op }, ty))?,
            UDiv | URem => (op, self.holder(operands, &[Ty::Ud])?),
            SDiv | SRem => (if op == SDiv { UDiv } else { URem }, self.holder(operands, &[Ty::Ud])?),
            _ => return None,
        };
        let [left, right] = srcs.map(|src| self.b.dword(src).cast(Ty::D));
        let word = |side: usize| {
            self.holder(&operands[side..=side], &[Ty::Uw, Ty::W]).filter(|_| srcs[side].reg().is_some())
        };
        let low = match (op, word(0), word(1)) {
            _ if left.reg().is_none() && right.reg().is_none() => self.b.binary(op, 32, left, right),
            (And, ..) if right.constant() == Some(-1) => left,
            (Mul, _, Some(word)) if left.reg().is_some() => {
                self.b.alu(Alu::Mul, Ty::D, &[left, right.cast(word)])
            }
            (Mul, Some(word), _)
                if right.constant().is_none_or(|factor| factor > 0xffff && factor.count_ones() > 1) =>
            {
                self.b.alu(Alu::Mul, Ty::D, &[right, left.cast(word)])
            }
            (UDiv | URem, ..) if let Some(quotient) = self.small_quotient(operands, left) => {
                let product = self.b.multiply(quotient, right);
                if op == UDiv { quotient } else { self.b.subtract(left, product) }
            }
            _ => self.b.binary(op, 32, left, right),
        };
        Some(if bits == 64 { self.b.widen(low.cast(ty)) } else { low })
    }

    /// A quotient by a constant as a product and a shift, if some factor of 16 bits is exact for the whole range.
    fn small_quotient(&mut self, operands: &[Value], dividend: Src) -> Option<Src> {
        let ([_, greatest], divisor) =
            (self.range(operands[0])?, self.cx.module.pools.as_signed(operands[1]).filter(|&it| it > 0)?);
        let exact = |shift: u32| {
            let factor = ((1i64 << shift) + divisor - 1) / divisor;
            let is_exact = factor < 1 << 16
                && greatest * factor < 1 << 32
                && greatest * (factor * divisor - (1 << shift)) < 1 << shift;
            is_exact.then_some((factor, shift))
        };
        let (factor, shift) = (0..32).filter(|_| divisor < 1 << 30).find_map(exact)?;
        let product = self.b.multiply(dividend, Src::int(factor, Ty::D));
        Some(self.b.binary(BinaryOp::LShr, 32, product, Src::int(shift.into(), Ty::D)))
    }

    /// The same comparison of two qwords as one of their low halves.
    pub(super) fn narrow_predicate(
        &self,
        predicate: IntPredicate,
        operands: &[Value],
    ) -> Option<IntPredicate> {
        self.as_dword(operands[0])?;
        Some(match (self.holder(operands, &[Ty::D, Ty::Ud])?, predicate) {
            (Ty::Ud, IntPredicate::Sgt) => IntPredicate::Ugt,
            (Ty::Ud, IntPredicate::Sge) => IntPredicate::Uge,
            (Ty::Ud, IntPredicate::Slt) => IntPredicate::Ult,
            (Ty::Ud, IntPredicate::Sle) => IntPredicate::Ule,
            _ => predicate,
        })
    }
}
