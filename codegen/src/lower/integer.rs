//! Integer arithmetic of any width up to 64 bits. The hardware has no division, and no product of two qwords.

use attrium_ir::BinaryOp;

use super::values::Scalar;
use crate::mir::{Alu, Builder, Relation, Src, Ty};

/// Added to a reciprocal, it outweighs its error but cannot move a quotient of dwords to the next integer.
const UPWARD_BIAS: f64 = 1.0 / (1u64 << 38) as f64;
/// Makes an estimate of a quotient of qwords too small rather than too large.
const DOWNWARD_BIAS: f64 = -1.0 / (1u64 << 40) as f64;

fn count(bits: u32) -> Src {
    Src::int(bits.into(), Ty::D)
}

fn folded(op: BinaryOp, bits: u32, left: Src, right: Src) -> Option<u64> {
    let [left, right] = [left, right].map(|side| Some(side.constant()? as u64 & u64::MAX >> (64 - bits)));
    attrium_ir::fold::int_binary(op, bits, left?, right?)
}

impl Builder {
    /// An integer of `bits` bits as an operand whose type tells its true value.
    pub(super) fn extend(&mut self, src: Src, bits: u32, is_signed: bool) -> Src {
        let (ty, src) = (src.signed(is_signed).ty(), src.signed(is_signed));
        let unused = 8 * ty.container().bytes() - bits;
        match src.constant() {
            _ if bits == 8 * ty.bytes() || bits == 1 && !is_signed => src,
            Some(value) if is_signed => Src::int(value << (64 - bits) >> (64 - bits), ty),
            Some(value) => Src::int(value & ((1 << bits) - 1), ty),
            None if bits == 1
                && let Some(flag) = self.known_flag(src) =>
            {
                self.select(flag, Src::int(-1, ty), count(0))
            }
            None if bits == 1 => self.alu(Alu::Mov, ty, &[src.negated()]),
            None if is_signed => {
                let high = self.alu(Alu::Shl, ty.container(), &[src, count(unused)]);
                self.alu(Alu::Asr, ty, &[high, count(unused)])
            }
            None => self.alu(Alu::And, ty, &[src, Src::int(((1u64 << bits) - 1) as i64, ty)]),
        }
    }

    /// A value, extended as its type says, as a qword.
    pub(super) fn widen(&mut self, src: Src) -> Src {
        if src.ty().bytes() == 8 {
            return src.cast(Ty::Q);
        }
        let half = self.dword(src);
        let wide =
            src.constant().map_or_else(|| self.alu(Alu::Mov, Ty::Q, &[src]), |value| Src::int(value, Ty::Q));
        if wide.reg().is_some() {
            self.halves.insert(wide, (half, true));
        }
        wide
    }

    /// A value, cut or extended as its type says, as a dword that is signed if it was.
    pub(super) fn dword(&mut self, src: Src) -> Src {
        let ty = Ty::int(4, src.ty().is_signed());
        match (src.ty().bytes(), src.constant()) {
            (_, Some(value)) => Src::int(value, ty),
            (..4, _) => self.alu(Alu::Mov, ty, &[src]),
            _ => self.halves.get(&src.signed(true)).map_or(src, |half| half.0).cast(ty),
        }
    }

    /// The dword that a qword is known to be the extension of.
    fn narrowed(&self, src: Src, is_signed: bool) -> Option<Src> {
        let ty = Ty::int(4, is_signed);
        let constant = src.constant().filter(|&value| Src::int(value, ty).constant() == Some(value));
        constant
            .map(|value| Src::int(value, ty))
            .or_else(|| Some(self.halves.get(&src).filter(|half| half.1 && half.0.ty() == ty)?.0))
    }

    /// An integer of `from` bits as one of `to` bits.
    pub(super) fn resize(&mut self, src: Src, from: u32, to: u32, is_signed: bool) -> Src {
        let (ty, src) = (Scalar::int(to).ty, if to > from { self.extend(src, from, is_signed) } else { src });
        match ty.bytes() {
            _ if to == 1 && from > 1 => {
                let low = self.dword(src);
                self.alu(Alu::And, Ty::D, &[low, count(1)])
            }
            8 => self.widen(src),
            bytes if bytes <= src.ty().bytes() && src.ty().bytes() < 8 => src.cast(ty),
            _ => self.dword(src).cast(ty),
        }
    }

    /// An operation whose low half depends only on the low halves of its operands.
    fn wrapping(&mut self, alu: Alu, left: Src, right: Src, negates: bool) -> Src {
        let sign = |src: Src| if negates { src.negated() } else { src };
        let result = self.alu(alu, left.ty(), &[left, sign(right)]);
        let has_half = |src: Src| src.reg().is_none() || self.halves.contains_key(&src);
        if left.ty() == Ty::Q && has_half(left) && has_half(right) {
            let halves = [self.dword(left), sign(self.dword(right))];
            let half = self.alu(alu, Ty::D, &halves);
            self.halves.insert(result, (half, false));
        }
        result
    }

    pub(super) fn add(&mut self, left: Src, right: Src) -> Src {
        match (left.constant(), right.constant()) {
            (Some(a), Some(b)) => Src::int(a.wrapping_add(b), left.ty()),
            (_, Some(0)) => left,
            (Some(_), None) => self.add(right, left),
            _ => self.wrapping(Alu::Add, left, right, false),
        }
    }

    pub(super) fn subtract(&mut self, left: Src, right: Src) -> Src {
        self.wrapping(Alu::Add, left, right, true)
    }

    pub(super) fn multiply(&mut self, left: Src, right: Src) -> Src {
        let ty = left.ty();
        match (left.constant(), right.constant()) {
            (Some(a), Some(b)) => return Src::int(a.wrapping_mul(b), ty),
            (Some(_), None) => return self.multiply(right, left),
            (_, Some(1)) => return left,
            (_, Some(factor @ 2..)) if factor.count_ones() == 1 => {
                return self.shift_left(left, count(factor.ilog2()));
            }
            _ if ty != Ty::Q => return self.alu(Alu::Mul, ty, &[left, right]),
            _ => {}
        }
        let lows = [self.dword(left), self.dword(right)];
        let exact = [true, false]
            .into_iter()
            .find_map(|is_signed| Some([self.narrowed(left, is_signed)?, self.narrowed(right, is_signed)?]));
        let factors = exact.unwrap_or(lows.map(|low| low.cast(Ty::Ud)));
        let mut product = self.alu(Alu::Mul, Ty::int(8, factors[0].ty().is_signed()), &factors).cast(Ty::Q);
        if exact.is_none() {
            let mut carried = Src::Imm(0, Ty::D);
            for (whole, low) in [(left, lows[1]), (right, lows[0])] {
                if self.narrowed(whole, false).is_none() {
                    let cross = self.multiply(whole.piece(1, Ty::D), low);
                    carried = self.add(carried, cross);
                }
            }
            let high = self.alu(Alu::Shl, Ty::Q, &[carried, count(32)]);
            product = self.alu(Alu::Add, Ty::Q, &[product, high]);
        }
        let half = self.alu(Alu::Mul, Ty::D, &lows);
        self.halves.insert(product, (half, false));
        product
    }

    fn shift_left(&mut self, value: Src, by: Src) -> Src {
        match by.constant() {
            Some(0..32) => self.wrapping(Alu::Shl, value, by, false),
            _ => self.alu(Alu::Shl, value.ty(), &[value, by]),
        }
    }

    /// `And`, `Or` or `Xor` of booleans, on their flags where both have one.
    pub(super) fn logic(&mut self, alu: Alu, left: Src, right: Src) -> Src {
        let flag = match (self.known_flag(left), self.known_flag(right)) {
            (Some(left), Some(right)) => self.combine(alu, [left, right]),
            (Some(left), None) if alu == Alu::Xor && right.constant() == Some(1) => left.negated(),
            _ => return self.alu(alu, Ty::D, &[left, right]),
        };
        self.boolean(flag)
    }

    /// `select` of scalars with `bits` bits.
    pub(super) fn choose(&mut self, condition: Src, then: Src, otherwise: Src, bits: u32) -> Src {
        match (bits, then.constant(), otherwise.constant()) {
            _ if let Some(holds) = condition.constant() => [otherwise, then][usize::from(holds != 0)],
            (1, _, Some(0)) => self.logic(Alu::And, condition, then),
            (1, Some(1), _) => self.logic(Alu::Or, condition, otherwise),
            _ => {
                let flag = self.flag(condition);
                self.select(flag, then, otherwise)
            }
        }
    }

    /// The one of `parts` that `index` gives.
    pub(super) fn pick(&mut self, parts: &[Src], index: Src, otherwise: Src) -> Src {
        if let Some(index) = index.constant() {
            return parts.get(index as usize).copied().unwrap_or(otherwise);
        }
        (0..).zip(parts).fold(otherwise, |rest, (position, &part)| {
            let flag = self.compare(Relation::Eq, index, count(position));
            if matches!(rest, Src::Undefined(_)) { part } else { self.select(flag, part, rest) }
        })
    }

    pub(super) fn binary(&mut self, op: BinaryOp, bits: u32, left: Src, right: Src) -> Src {
        let ty = left.ty();
        match op {
            BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor if bits == 1 => self.logic(Alu::Xor, left, right),
            BinaryOp::Mul | BinaryOp::And if bits == 1 => self.logic(Alu::And, left, right),
            BinaryOp::Or if bits == 1 => self.logic(Alu::Or, left, right),
            BinaryOp::URem | BinaryOp::SRem if bits == 1 => count(0),
            _ if bits == 1 => left,
            _ if let Some(value) = folded(op, bits, left, right) => Src::int(value as i64, ty),
            _ if bits == 64
                && let Some(result) = self.by_high_half(op, left, right) =>
            {
                result
            }
            BinaryOp::Add => self.add(left, right),
            BinaryOp::Sub => self.subtract(left, right),
            BinaryOp::Mul => self.multiply(left, right),
            BinaryOp::And if ty == Ty::Q && self.narrowed(right, false).is_some() => {
                let halves = [self.dword(left), self.dword(right)];
                let half = if halves[1].constant() == Some(-1) {
                    halves[0]
                } else {
                    self.alu(Alu::And, Ty::D, &halves)
                };
                self.widen(half.cast(Ty::Ud))
            }
            BinaryOp::And => self.wrapping(Alu::And, left, right, false),
            BinaryOp::Or => self.wrapping(Alu::Or, left, right, false),
            BinaryOp::Xor => self.wrapping(Alu::Xor, left, right, false),
            BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => {
                let by = self.extend(right, bits, false);
                let by = if ty == Ty::Q { self.dword(by) } else { by };
                if op == BinaryOp::Shl {
                    return self.shift_left(left, by);
                }
                let value = self.extend(left, bits, op == BinaryOp::AShr);
                self.alu(if op == BinaryOp::AShr { Alu::Asr } else { Alu::Shr }, value.ty(), &[value, by])
                    .cast(ty)
            }
            _ => {
                let is_signed = matches!(op, BinaryOp::SDiv | BinaryOp::SRem);
                let [dividend, divisor] = [left, right].map(|side| self.extend(side, bits, is_signed));
                let quotient = self.divide(dividend, divisor).cast(ty);
                if matches!(op, BinaryOp::SDiv | BinaryOp::UDiv) {
                    return quotient;
                }
                let product = self.multiply(quotient, right);
                self.subtract(left, product)
            }
        }
    }

    /// LLVM extends the low half of a qword by a shift up and a shift down, and may do arithmetic between the two.
    fn by_high_half(&mut self, op: BinaryOp, left: Src, right: Src) -> Option<Src> {
        let top = |b: &Self, src: Src| {
            src.constant()
                .filter(|&value| value as i32 == 0)
                .map(|value| Src::int(value >> 32, Ty::D))
                .or(b.tops.get(&src).copied())
        };
        let high = match (op, right.constant()) {
            (BinaryOp::Shl, Some(by @ 32..64)) => {
                let low = self.dword(left).cast(Ty::D);
                self.multiply(low, Src::int(1 << (by - 32), Ty::D))
            }
            (BinaryOp::Mul, Some(_)) => {
                let (factor, low) = (top(self, right)?, self.dword(left).cast(Ty::D));
                self.multiply(low, factor)
            }
            (BinaryOp::Add, _) => self.add(top(self, left)?, top(self, right)?),
            (BinaryOp::AShr | BinaryOp::LShr, Some(by @ 1..=32)) => {
                let extended = self.widen(top(self, left)?.signed(op == BinaryOp::AShr));
                return Some(self.multiply(extended, Src::int(1 << (32 - by), Ty::Q)));
            }
            _ => return None,
        };
        let whole = self.reinterpret(&[count(0), high], Ty::Q)[0];
        self.tops.insert(whole, high);
        Some(whole)
    }

    /// `(1 + bias) / divisor`, to within a part in 2^41: the hardware's estimate, and one step of Newton's method.
    pub(super) fn reciprocal(&mut self, divisor: Src, bias: f64) -> Src {
        if let Some(value) = divisor.constant() {
            return Src::float(
                (1.0 + bias) / if divisor.ty() == Ty::Uq { value as u64 as f64 } else { value as f64 },
                Ty::Df,
            );
        }
        let (exact, rough) = (self.alu(Alu::Mov, Ty::Df, &[divisor]), self.alu(Alu::Mov, Ty::F, &[divisor]));
        let estimate = self.alu(Alu::Inv, Ty::F, &[rough]);
        let estimate = self.alu(Alu::Mov, Ty::Df, &[estimate]);
        let error = self.alu(Alu::Mad, Ty::Df, &[exact.negated(), estimate, Src::float(1.0 + bias, Ty::Df)]);
        self.alu(Alu::Mad, Ty::Df, &[estimate, error, estimate])
    }

    /// `value` times a double, rounded towards zero.
    fn scale(&mut self, value: Src, factor: Src) -> Src {
        let real = self.alu(Alu::Mov, Ty::Df, &[value]);
        let product = self.alu(Alu::Mul, Ty::Df, &[real, factor]);
        self.alu(Alu::Mov, value.ty(), &[product])
    }

    /// The quotient of two values of one type.
    fn divide(&mut self, dividend: Src, divisor: Src) -> Src {
        let is_signed = dividend.ty().is_signed();
        if dividend.ty().bytes() < 8 {
            let [dividend, divisor] = [dividend, divisor].map(|side| self.dword(side));
            let reciprocal = self.reciprocal(divisor, UPWARD_BIAS);
            return self.scale(dividend, reciprocal);
        }
        if let [Some(dividend), Some(divisor)] =
            [dividend, divisor].map(|side| self.narrowed(side.cast(Ty::Q), false))
        {
            let quotient = self.divide(dividend, divisor);
            return self.widen(quotient);
        }
        if is_signed {
            let [high, low] = [dividend, divisor].map(|side| self.magnitude(side).cast(Ty::Uq));
            let quotient = self.divide(high, low).cast(Ty::Q);
            let signs = self.alu(Alu::Xor, Ty::Q, &[dividend, divisor]);
            let differ = self.compare(Relation::Lt, signs, Src::Imm(0, Ty::Q));
            return self.select(differ, quotient.negated(), quotient);
        }
        // The first estimate is short by less than 2^26, and the second by at most 1.
        let reciprocal = self.reciprocal(divisor, DOWNWARD_BIAS);
        let (mut quotient, mut rest) = (Src::Imm(0, Ty::Q), dividend.cast(Ty::Q));
        for _ in 0..2 {
            let more = self.scale(rest.cast(Ty::Uq), reciprocal).cast(Ty::Q);
            let product = self.multiply(more, divisor.cast(Ty::Q));
            (quotient, rest) = (self.add(quotient, more), self.subtract(rest, product));
        }
        let is_short = self.compare(Relation::Ge, rest.cast(Ty::Uq), divisor);
        let next = self.add(quotient, Src::Imm(1, Ty::Q));
        self.select(is_short, next, quotient)
    }

    /// The absolute value of a signed integer or a float.
    pub(super) fn magnitude(&mut self, src: Src) -> Src {
        if src.reg().is_some() { self.alu(Alu::Mov, src.ty(), &[src.absolute()]) } else { src.absolute() }
    }
}
