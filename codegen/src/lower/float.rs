//! Floating-point arithmetic, and conversions.

use attrium_ir::{BinaryOp, Flags, FloatPredicate};

use super::values::Scalar;
use crate::error::{Result, unsupported};
use crate::mir::{Alu, Builder, Relation, Rounding, Src, Ty};

impl Builder {
    /// Converts between any two scalars. `signs` tells whether each is signed, if it is an integer.
    pub(super) fn convert(&mut self, src: Src, from: Scalar, to: Scalar, signs: [bool; 2]) -> Src {
        match (from.ty.is_float(), to.ty.is_float()) {
            (false, false) => self.resize(src, from.bits, to.bits, signs[0]),
            (false, true) => {
                let exact = self.extend(src, from.bits, signs[0]);
                self.narrow(exact, to.ty)
            }
            (true, false) => {
                let whole = self.alu(Alu::Mov, Ty::int(to.ty.container().bytes(), signs[1]), &[src]);
                self.resize(whole.signed(true), 8 * whole.ty().bytes(), to.bits, signs[1])
            }
            (true, true) => self.narrow(src, to.ty),
        }
    }

    /// Converts a number to floating point. No instruction gives a `bfloat` of all types, or a `half` of a `double`.
    fn narrow(&mut self, src: Src, ty: Ty) -> Src {
        let is_exact_as_float = src.ty() == Ty::F || src.ty().bytes() < 4;
        let is_direct = ty != Ty::BfBits && (src.ty(), ty) != (Ty::Df, Ty::Hf);
        let src = if is_direct || is_exact_as_float { src } else { self.narrow_to_odd(src) };
        self.rounded(Alu::Mov, ty, &[src])
    }

    /// A number as a float whose last bit is set if any was lost, so that rounding it again is like rounding once.
    fn narrow_to_odd(&mut self, src: Src) -> Src {
        let cut = self.in_mode(Alu::Mov, Rounding::Zero, Ty::F, &[src]);
        let back = self.alu(Alu::Mov, src.ty(), &[cut]);
        let is_inexact = self.compare(Relation::Ne, back, src);
        let sticky = self.boolean(is_inexact);
        self.alu(Alu::Or, Ty::D, &[cut.cast(Ty::D), sticky]).cast(Ty::F)
    }

    /// The exact `Divm` or `Sqrtm`. Their special cases round to nearest in any mode.
    pub(super) fn exactly(&mut self, alu: Alu, srcs: &[Src]) -> Result<Src> {
        if self.rounding != Rounding::Nearest {
            return unsupported("an exact division or square root that does not round to nearest");
        }
        self.in_single(srcs, |b, srcs| Ok(b.alu(alu, srcs[0].ty(), srcs)))
    }

    /// Computes on floats of 16 bits in single precision.
    pub(super) fn in_single(
        &mut self,
        srcs: &[Src],
        compute: impl FnOnce(&mut Self, &[Src]) -> Result<Src>,
    ) -> Result<Src> {
        let ty = srcs[0].ty();
        if ty.bytes() != 2 {
            return compute(self, srcs);
        }
        let singles: Vec<_> = srcs.iter().map(|&src| self.alu(Alu::Mov, Ty::F, &[src])).collect();
        let result = compute(self, &singles)?;
        Ok(self.alu(Alu::Mov, ty, &[result]))
    }

    pub(super) fn float_binary(&mut self, op: BinaryOp, flags: Flags, left: Src, right: Src) -> Result<Src> {
        let ty = left.ty();
        match op {
            BinaryOp::FAdd => Ok(self.rounded(Alu::Add, ty, &[left, right])),
            BinaryOp::FSub => Ok(self.rounded(Alu::Add, ty, &[left, right.negated()])),
            BinaryOp::FMul => Ok(self.rounded(Alu::Mul, ty, &[left, right])),
            BinaryOp::FDiv if ty == Ty::F && flags.contains(Flags::ARCP) => {
                Ok(self.alu(Alu::Div, ty, &[left, right]))
            }
            BinaryOp::FDiv if ty == Ty::F && flags.contains(Flags::AFN) => {
                Ok(self.rough_quotient(left, right))
            }
            BinaryOp::FDiv => self.exactly(Alu::Divm, &[left, right]),
            _ => unsupported(format_args!("`{}`{}", op.keyword(), crate::libclc::ADVICE)),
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
        let normal = 1u64 << x.ty().fraction_bits();
        let infinity = sign - normal;
        let bounds = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, sign];
        let [positive, negative] = [[6, 7, 8, 9, 0, 1], [5, 4, 3, 2, 0, 1]]
            .map(|members| members.map(|bit| classes >> bit & 1 == 1));
        let magnitude = self.binary(BinaryOp::And, bits, encoding, Src::int((sign - 1) as i64, ty));
        let signs = if positive == negative {
            &[(magnitude, 0, positive)][..]
        } else {
            &[(encoding, 0, positive), (encoding, sign, negative)]
        };
        let mut found = None;
        for &(tested, start, wanted) in signs {
            for first in (0..6).filter(|&class| wanted[class] && (class == 0 || !wanted[class - 1])) {
                let end = (first..6).find(|&class| !wanted[class]).unwrap_or(6);
                let offset = self.add(tested, Src::int((start + bounds[first]).wrapping_neg() as i64, ty));
                let count = Src::int((bounds[end] - bounds[first]) as i64, ty);
                let is_inside = self.compare(Relation::Lt, offset.signed(false), count.signed(false));
                found = Some(found.map_or(is_inside, |others| self.combine(Alu::Or, [others, is_inside])));
            }
        }
        found.map_or(Src::Imm(0, Ty::D), |flag| self.boolean(flag))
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
}
