//! Floating-point arithmetic, and conversions.

use attrium_ir::{BinaryOp, Flags, FloatPredicate};

use super::values::Scalar;
use crate::error::{Result, unsupported};
use crate::mir::{Alu, Builder, Relation, Src, Ty};

impl Builder {
    /// Converts between any two scalars. `signs` tells whether each is signed, if it is an integer.
    pub(super) fn convert(&mut self, src: Src, from: Scalar, to: Scalar, signs: [bool; 2]) -> Src {
        match (from.ty.is_float(), to.ty.is_float()) {
            (false, false) => self.resize(src, from.bits, to.bits, signs[0]),
            (false, true) => {
                let exact = self.extend(src, from.bits, signs[0]);
                self.alu(Alu::Mov, to.ty, &[exact])
            }
            (true, false) => {
                let whole = self.alu(Alu::Mov, Ty::int(to.ty.container().bytes(), signs[1]), &[src]);
                self.resize(whole.signed(true), 8 * whole.ty().bytes(), to.bits, signs[1])
            }
            (true, true) if (from.ty, to.ty) == (Ty::Df, Ty::Hf) => {
                let odd = self.narrow_to_odd(src);
                self.alu(Alu::Mov, Ty::Hf, &[odd])
            }
            (true, true) => self.alu(Alu::Mov, to.ty, &[src]),
        }
    }

    /// A double as a float whose last bit is set if any was lost, so that rounding it again is like rounding once.
    fn narrow_to_odd(&mut self, src: Src) -> Src {
        let (bits, lost) = (src.cast(Ty::Q), Src::Imm((1 << 29) - 1, Ty::Q));
        let low = self.alu(Alu::And, Ty::Q, &[bits, lost]);
        let carried = self.alu(Alu::Add, Ty::Q, &[low, lost]);
        let sticky = self.alu(Alu::Or, Ty::Q, &[bits, carried]);
        let cut = self.alu(Alu::And, Ty::Q, &[sticky, Src::int(-1 << 29, Ty::Q)]);
        self.alu(Alu::Mov, Ty::F, &[cut.cast(Ty::Df)])
    }

    /// Computes on halves in single precision.
    pub(super) fn in_single(
        &mut self,
        srcs: &[Src],
        compute: impl FnOnce(&mut Self, &[Src]) -> Result<Src>,
    ) -> Result<Src> {
        if srcs[0].ty() != Ty::Hf {
            return compute(self, srcs);
        }
        let singles: Vec<_> = srcs.iter().map(|&src| self.alu(Alu::Mov, Ty::F, &[src])).collect();
        let result = compute(self, &singles)?;
        Ok(self.alu(Alu::Mov, Ty::Hf, &[result]))
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, flags: Flags, left: Src, right: Src) -> Result<Src> {
        let ty = left.ty();
        match op {
            BinaryOp::FAdd => Ok(self.alu(Alu::Add, ty, &[left, right])),
            BinaryOp::FSub => Ok(self.alu(Alu::Add, ty, &[left, right.negated()])),
            BinaryOp::FMul => Ok(self.alu(Alu::Mul, ty, &[left, right])),
            BinaryOp::FDiv if ty == Ty::F && flags.contains(Flags::ARCP) => {
                Ok(self.alu(Alu::Div, ty, &[left, right]))
            }
            BinaryOp::FDiv if ty == Ty::F && flags.contains(Flags::AFN) => {
                Ok(self.rough_quotient(left, right))
            }
            BinaryOp::FDiv => {
                self.in_single(&[left, right], |b, srcs| Ok(b.alu(Alu::Divm, srcs[0].ty(), srcs)))
            }
            _ => unsupported(format_args!("`{}`", op.keyword())),
        }
    }

    /// `div` multiplies by a reciprocal, so a divisor near either end of the range is scaled first.
    fn rough_quotient(&mut self, dividend: Src, divisor: Src) -> Src {
        let power = |exponent: i32| Src::float(2f64.powi(exponent), Ty::F);
        if matches!(divisor, Src::Imm(bits, _) if (1e-37..1e37).contains(&f32::from_bits(bits as u32).abs()))
        {
            return self.alu(Alu::Div, Ty::F, &[dividend, divisor]);
        }
        let is_tiny = self.compare(Relation::Lt, divisor.absolute(), power(-126));
        let scale = self.select(is_tiny, power(32), power(0));
        let is_huge = self.compare(Relation::Gt, divisor.absolute(), power(126));
        let scale = self.select(is_huge, power(-2), scale);
        let scaled = [dividend, divisor].map(|side| self.alu(Alu::Mul, Ty::F, &[side, scale]));
        self.alu(Alu::Div, Ty::F, &scaled)
    }

    /// A boolean. A predicate that holds of a NaN is the inverse of one that does not.
    pub(super) fn float_comparison(&mut self, predicate: FloatPredicate, left: Src, right: Src) -> Src {
        let is_unordered = predicate as u8 & 8 != 0;
        let mut either = |alu, pairs: [(Relation, Src, Src); 2]| {
            let flags = pairs.map(|(relation, left, right)| self.compare(relation, left, right));
            self.combine(alu, flags)
        };
        // From the lowest, the bits are: equal, greater, less.
        let flag = match if is_unordered { !(predicate as u8) & 7 } else { predicate as u8 } {
            0 => return Src::int(is_unordered.into(), Ty::D),
            6 => either(Alu::Or, [(Relation::Lt, left, right), (Relation::Gt, left, right)]),
            7 => either(Alu::And, [(Relation::Eq, left, left), (Relation::Eq, right, right)]),
            bits => self.compare(
                [Relation::Eq, Relation::Gt, Relation::Ge, Relation::Lt, Relation::Le][bits as usize - 1],
                left,
                right,
            ),
        };
        self.boolean(if is_unordered { flag.negated() } else { flag })
    }

    /// `llvm.is.fpclass`, on the encoding: the classes of one sign follow each other from zero to the quiet NaNs.
    pub(super) fn is_in_classes(&mut self, x: Src, classes: u64) -> Src {
        let (encoding, bits) = (x.signed(true), 8 * x.ty().bytes());
        let (ty, sign) = (encoding.ty(), 1u64 << (bits - 1));
        let normal = 1u64 << [10, 23, 52][x.ty().bytes().ilog2() as usize - 1];
        let infinity = sign - normal;
        let bounds = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, sign];
        let mut found = Src::Imm(0, Ty::D);
        for (start, members) in [(0, [6, 7, 8, 9, 0, 1]), (sign, [5, 4, 3, 2, 0, 1])] {
            for (range, _) in bounds.windows(2).zip(members).filter(|entry| classes >> entry.1 & 1 == 1) {
                let offset =
                    self.binary(BinaryOp::Sub, bits, encoding, Src::int((start + range[0]) as i64, ty));
                let count = Src::int((range[1] - range[0]) as i64, ty);
                let is_inside = self.compare(Relation::Lt, offset.signed(false), count.signed(false));
                found = self.select(is_inside, Src::Imm(1, Ty::D), found);
            }
        }
        found
    }

    pub(super) fn copy_sign(&mut self, magnitude: Src, sign: Src) -> Src {
        let ty = magnitude.signed(true).ty();
        let bit = 1i64 << (8 * ty.bytes() - 1);
        let parts = [(magnitude, !bit), (sign, bit)]
            .map(|(src, mask)| self.alu(Alu::And, ty, &[src.cast(ty), Src::int(mask, ty)]));
        self.alu(Alu::Or, ty, &parts).cast(magnitude.ty())
    }

    /// One of the four `Rnd` operations, which the hardware has only for single precision.
    pub(super) fn round(&mut self, alu: Alu, src: Src) -> Result<Src> {
        if src.ty() != Ty::Df {
            return self.in_single(&[src], |b, srcs| Ok(b.alu(alu, Ty::F, srcs)));
        }
        // Truncation is exact below 2^52, and every larger double is an integer.
        let (one, limit) = (Src::float(1.0, Ty::Df), Src::float(2f64.powi(52), Ty::Df));
        let whole = self.alu(Alu::Mov, Ty::Q, &[src]);
        let mut rounded = self.alu(Alu::Mov, Ty::Df, &[whole]);
        if alu == Alu::Rnde {
            let shifted = self.alu(Alu::Add, Ty::Df, &[src.absolute(), limit]);
            rounded = self.alu(Alu::Add, Ty::Df, &[shifted, limit.negated()]);
        } else if alu != Alu::Rndz {
            let (relation, step) =
                if alu == Alu::Rndd { (Relation::Gt, one.negated()) } else { (Relation::Lt, one) };
            let (is_off, next) =
                (self.compare(relation, rounded, src), self.alu(Alu::Add, Ty::Df, &[rounded, step]));
            rounded = self.select(is_off, next, rounded);
        }
        let (is_small, signed) =
            (self.compare(Relation::Lt, src.absolute(), limit), self.copy_sign(rounded, src));
        Ok(self.select(is_small, signed, src))
    }

    /// e^x as 2^n * 2^r, with the remainder r taken in twice the precision, so that the error does not grow with x.
    pub(super) fn exponential(&mut self, x: Src) -> Src {
        let high = f64::from(std::f32::consts::LOG2_E);
        let [high, low, limit] =
            [high, std::f64::consts::LOG2_E - high, 128.0].map(|value| Src::float(value, Ty::F));
        let scaled = self.alu(Alu::Mul, Ty::F, &[x, high]);
        let whole = self.alu(Alu::Rndz, Ty::F, &[scaled]);
        let rest = self.alu(Alu::Mad, Ty::F, &[x, high, whole.negated()]);
        let rest = self.alu(Alu::Mad, Ty::F, &[x, low, rest]);
        let is_ordinary = self.compare(Relation::Lt, x.absolute(), limit);
        let rest = self.select(is_ordinary, rest, Src::Imm(0, Ty::F));
        let factors = [whole, rest].map(|exponent| self.alu(Alu::Exp, Ty::F, &[exponent]));
        self.alu(Alu::Mul, Ty::F, &factors)
    }
}
