//! Division and square roots that are correctly rounded, as LLVM's are and OpenCL's need not be below `double`.
//!
//! The device's own instruction gives an estimate of the result's 25 leading bits. What the estimate leaves over fits
//! an integer of 32 bits exactly, and corrects it. The rounding is done on integers too. So this needs no `double`,
//! which a driver's optimiser would narrow again, and it keeps denormals on a device that flushes them.
//!
//! A `bfloat` is computed as a `float` and so rounded twice, which only `fma` can tell from once.

use attrium_ir::BinaryOp::{Add, And, FAdd, FDiv, FMul, FSub, LShr, Mul, Or, Shl, Sub, Xor};
use attrium_ir::IntPredicate::{Eq, Ne, Sgt, Slt, Uge, Ugt, Ult};
use attrium_ir::{Flags, FloatKind, FloatPredicate, IntPredicate};
use rspirv::spirv::{Capability, ExecutionMode, Op, OpenclStd100Op};

use super::Result;
use super::builder::Builder;
use super::code::Val;
use super::items::Shape;
use super::metadata::Operands;
use crate::Error;

const SIGN: u64 = 1 << 31;
const INFINITY: u64 = 0x7f80_0000;
const QUIET_NAN: u64 = 0x7fc0_0000;
const LEADING_ONE: u64 = 1 << 23;
const BIAS: u64 = 127;

/// The modes under which a result is not the nearest number.
const OTHER_MODES: [ExecutionMode; 4] = [
    ExecutionMode::RoundingModeRTZ,
    ExecutionMode::RoundingModeRTPINTEL,
    ExecutionMode::RoundingModeRTNINTEL,
    ExecutionMode::DenormFlushToZero,
];

/// A float, taken apart.
struct Parts {
    bits: Val,
    /// Whether it is zero, infinite or a NaN, for which the other fields mean nothing.
    is_special: Val,
    /// 24 bits, of which the highest is set.
    significand: Val,
    /// With its bias. That of a denormal is below 1.
    exponent: Val,
}

impl Builder<'_> {
    /// The quotient that the current instruction asks for, unless `OpFDiv` gives that.
    pub fn rounded_quotient(&mut self, dividend: Val, divisor: Val) -> Result<Option<Val>> {
        if !self.must_round(dividend, Flags::AFN | Flags::ARCP, [1.0, 2.5])? {
            return Ok(None);
        }
        let [top, bottom] = [dividend, divisor].map(|side| self.take_apart(side));
        let ints = top.bits.ty;
        let is_less = self.compare(Ult, top.significand, bottom.significand);
        let doubling = self.resize(is_less, ints, false);
        let numerator = self.binary(Shl, top.significand, doubling);
        // With special operands in their places, the estimate is the whole answer.
        let [high, low] = [(&top, numerator), (&bottom, bottom.significand)].map(|(parts, significand)| {
            let (ordinary, magnitude) =
                (self.float_of(significand), self.binary_with(And, parts.bits, !SIGN));
            let special = self.bitcast(magnitude, ordinary.ty);
            self.select(parts.is_special, special, ordinary)
        });
        let one = self.power_of_two(low.ty, 0);
        let reciprocal = self.binary(FDiv, one, low);
        let high = self.scale(high, 24);
        let estimate = self.binary(FMul, high, reciprocal);
        let whole = self.binary_with(Shl, numerator, 24);
        let digits = self.correct(estimate, reciprocal, whole, |_| bottom.significand);

        let exponent = self.binary(Sub, top.exponent, bottom.exponent);
        let exponent = self.binary(Sub, exponent, doubling);
        let exponent = self.binary_with(Add, exponent, BIAS);
        let (ordinary, special) = (self.put_together(digits, exponent), self.bitcast(estimate, ints));
        let is_special = self.binary(Or, top.is_special, bottom.is_special);
        let magnitude = self.select(is_special, special, ordinary);
        let signs = self.binary(Xor, top.bits, bottom.bits);
        let sign = self.binary_with(And, signs, SIGN);
        let bits = self.binary(Or, magnitude, sign);
        let single = self.bitcast(bits, estimate.ty);
        Ok(Some(self.convert_floats(single, dividend.ty)))
    }

    /// The root that the current instruction asks for, unless OpenCL's `sqrt` gives that.
    pub fn rounded_root(&mut self, value: Val) -> Result<Option<Val>> {
        if !self.must_round(value, Flags::AFN, [1.5, 3.0])? {
            return Ok(None);
        }
        let parts = self.take_apart(value);
        let twice_exponent = self.binary_with(Add, parts.exponent, BIAS);
        let doubling = self.binary_with(And, twice_exponent, 1);
        let significand = self.binary(Shl, parts.significand, doubling);
        let square = self.float_of(significand);
        let square = self.scale(square, 25);
        let reciprocal = self.extended(OpenclStd100Op::rsqrt, square.ty, words![square]);
        let (estimate, slope) = (self.binary(FMul, square, reciprocal), self.scale(reciprocal, -1));
        let whole = self.binary_with(Shl, significand, 25);
        let digits = self.correct(estimate, slope, whole, |root| root);

        let exponent = self.binary_with(LShr, twice_exponent, 1);
        let ordinary = self.put_together(digits, exponent);
        let bits = self.select(parts.is_special, parts.bits, ordinary);
        let (is_negative, nan) = (self.compare_with(Ugt, parts.bits, SIGN), self.int(bits.ty, QUIET_NAN));
        let bits = self.select(is_negative, nan, bits);
        let single = self.bitcast(bits, estimate.ty);
        Ok(Some(self.convert_floats(single, value.ty)))
    }

    /// `sum` is the `fma` of floats that hold `bfloat`s. If it was rounded onto a tie between two `bfloat`s, it moves
    /// one step back towards the exact result.
    pub fn off_the_tie(&mut self, sum: Val, [left, right, addend]: [Val; 3]) -> Val {
        let (ints, product) = (self.ints_like(sum.ty, 32), self.binary(FMul, left, right));
        // The larger term lies near the sum, so it is exact to take the sum from that one first.
        let [product_size, addend_size] = [product, addend].map(|term| {
            let bits = self.bitcast(term, ints);
            self.binary_with(And, bits, !SIGN)
        });
        let (negated, near) = (self.negate(sum), self.binary(FSub, addend, sum));
        let [of_product, of_addend] =
            [negated, near].map(|term| self.extended(OpenclStd100Op::fma, sum.ty, words![left, right, term]));
        let of_product = self.binary(FAdd, of_product, addend);
        let product_is_larger = self.compare(Ugt, product_size, addend_size);
        let rest = self.select(product_is_larger, of_product, of_addend);

        let ([bits, rest_bits], zero) = ([sum, rest].map(|it| self.bitcast(it, ints)), self.null(sum.ty));
        let (low, signs) = (self.binary_with(And, bits, 0xffff), self.binary(Xor, bits, rest_bits));
        let (is_tie, is_inexact) =
            (self.compare_with(Eq, low, 0x8000), self.compare_floats(FloatPredicate::One, rest, zero));
        let (moves, is_too_large) = (self.binary(And, is_tie, is_inexact), self.compare_with(Slt, signs, 0));
        let [down, up] = [Sub, Add].map(|step| self.binary_with(step, bits, 1));
        let moved = self.select(is_too_large, down, up);
        let bits = self.select(moves, moved, bits);
        self.bitcast(bits, sum.ty)
    }

    /// Whether the current instruction allows less than OpenCL's `errors`, in ulp for 16 and for 32 bits.
    fn must_round(&mut self, value: Val, relaxing: Flags, errors: [f32; 2]) -> Result<bool> {
        let (bits, is_native) = (self.bits(value.ty), self.cx.options.native_divide_sqrt);
        let Some(inst) = self.inst.filter(|_| self.is_float(value.ty) && bits < 64 && !is_native) else {
            return Ok(false);
        };
        // A smaller bound than OpenCL's can be passed on by its extension.
        let is_loose = self.allowed_error(inst).is_some_and(|error| {
            error >= errors[usize::from(bits == 32)] || self.try_capability(Capability::FPMaxErrorINTEL)
        });
        if is_loose || self.body[inst].flags.intersects(relaxing) {
            return Ok(false);
        }
        let is_other = |entry: Operands<'_>| {
            entry.int(2) == Some(bits) && OTHER_MODES.iter().any(|&mode| entry.int(1) == Some(mode as u32))
        };
        if Operands::named(self.module, "spirv.ExecutionMode").any(is_other) {
            let error =
                Error::new("an exact division or square root must round to nearest and keep denormals");
            return Err(error.with_hint("leave its accuracy to the driver with --spirv-native-divide-sqrt"));
        }
        Ok(true)
    }

    /// Narrower floats are computed as `float`, which has enough bits that rounding twice does no harm.
    fn take_apart(&mut self, value: Val) -> Parts {
        let (float, ints) = (self.shaped(Shape::Float(FloatKind::Float)), self.ints_like(value.ty, 32));
        let floats = self.vector_type(float, self.lanes(value.ty));
        let single = self.convert_floats(value, floats);
        let bits = self.bitcast(single, ints);
        let magnitude = self.binary_with(And, bits, !SIGN);
        let below = self.binary_with(Sub, magnitude, 1);
        let is_special = self.compare_with(Uge, below, INFINITY - 1);
        let zeros = self.extended(OpenclStd100Op::clz, ints, words![magnitude]);
        let shift = self.binary_with(Sub, zeros, 8);
        let shift = self.bounded(Sgt, shift, 0);
        let normal = self.binary(Shl, magnitude, shift);
        let (fraction, field) =
            (self.binary_with(And, normal, LEADING_ONE - 1), self.binary_with(LShr, normal, 23));
        let (significand, exponent) =
            (self.binary_with(Or, fraction, LEADING_ONE), self.binary(Sub, field, shift));
        Parts { bits, is_special, significand, exponent }
    }

    /// The greatest `n` for which `n * factor(n)` is at most `whole`, of which only the low bits are given. Below it
    /// stands one more bit, which is set if something is left over. Each unit that is left over adds `slope` to `n`.
    fn correct(&mut self, estimate: Val, slope: Val, whole: Val, factor: impl Fn(Val) -> Val) -> Val {
        let rest_of = |this: &mut Self, guess| {
            let product = this.binary(Mul, guess, factor(guess));
            this.binary(Sub, whole, product)
        };
        let first = self.op(Op::ConvertFToS, whole.ty, words![estimate]);
        let rest = rest_of(self, first);
        let rest = self.float_of(rest);
        let step = self.binary(FMul, rest, slope);
        let step = self.extended(OpenclStd100Op::rint, step.ty, words![step]);
        let step = self.op(Op::ConvertFToS, whole.ty, words![step]);
        let nearest = self.binary(Add, first, step);
        let rest = rest_of(self, nearest);
        let excess = self.binary_with(LShr, rest, 31);
        let floor = self.binary(Sub, nearest, excess);
        let is_inexact = self.compare_with(Ne, rest, 0);
        let (digits, last) = (self.binary_with(Shl, floor, 1), self.resize(is_inexact, floor.ty, false));
        self.binary(Or, digits, last)
    }

    /// The encoding of the float that is nearest to 26 digits with this exponent, or of the even one of two.
    fn put_together(&mut self, digits: Val, exponent: Val) -> Val {
        let [one, three] = [1, 3].map(|number| self.int(digits.ty, number));
        // A denormal keeps fewer digits.
        let dropped = self.binary(Sub, three, exponent);
        let dropped = self.clamped(dropped, 2, 27);
        let kept = self.binary(LShr, digits, dropped);
        let (is_odd, unit) = (self.binary(And, kept, one), self.binary(Shl, one, dropped));
        let below_unit = self.binary(Sub, unit, one);
        let below_half = self.binary(LShr, below_unit, one);
        let raised = [below_half, is_odd].into_iter().fold(digits, |sum, term| self.binary(Add, sum, term));
        let significand = self.binary(LShr, raised, dropped);
        // The leading one, and a carry out of it, add to the exponent's field.
        let field = self.binary(Sub, exponent, one);
        let field = self.clamped(field, 0, 2 * BIAS);
        let field = self.binary_with(Shl, field, 23);
        let bits = self.binary(Add, field, significand);
        self.bounded(Ult, bits, INFINITY)
    }

    fn bounded(&mut self, predicate: IntPredicate, value: Val, bound: u64) -> Val {
        let bound = self.int(value.ty, bound);
        self.choose(predicate, value, bound)
    }

    fn clamped(&mut self, value: Val, least: u64, greatest: u64) -> Val {
        let raised = self.bounded(Sgt, value, least);
        self.bounded(Slt, raised, greatest)
    }

    fn float_of(&mut self, value: Val) -> Val {
        let float = self.shaped(Shape::Float(FloatKind::Float));
        let ty = self.vector_type(float, self.lanes(value.ty));
        self.op(Op::ConvertSToF, ty, words![value])
    }

    fn scale(&mut self, value: Val, exponent: i32) -> Val {
        let factor = self.power_of_two(value.ty, exponent);
        self.binary(FMul, value, factor)
    }
}
