//! Conversions to and from integers of any width, and bit casts between any two shapes.

use attrium_ir::BinaryOp::{Add, And, FMul, LShr, Or, Shl, Sub};
use attrium_ir::IntPredicate::{Ne, Slt, Ult};
use attrium_ir::{CastOp, ConstantKind, FloatKind, FloatPredicate, Op, Type, TypeId, Value};
use smallvec::smallvec;

use super::Lowered;
use super::code::{Code, Values};
use super::integer::{Bits, Int};

/// How a floating-point type is encoded.
struct Format {
    width: u32,
    fraction: u32,
    bias: i64,
}

impl Code<'_> {
    fn format(&self, ty: TypeId) -> Lowered<Format> {
        let (fraction, bias) = match self.pools.ty(ty) {
            Type::Float(FloatKind::Half) => (10, 15),
            Type::Float(FloatKind::BFloat) => (7, 127),
            Type::Float(FloatKind::Float) => (23, 127),
            Type::Float(FloatKind::Double) => (52, 1023),
            _ => return Err(format!("SPIR-V has no type {}", self.types.spell(ty))),
        };
        Ok(Format { width: self.types.width(ty), fraction, bias })
    }

    /// A cast of a scalar, other than a bit cast.
    pub fn cast_scalar(&mut self, op: CastOp, from: TypeId, limbs: &[Value], to: TypeId) -> Lowered<Values> {
        let (source, bits) = (Int::new(self.types.width(from), limbs), self.types.width(to));
        Ok(match op {
            CastOp::PtrToInt | CastOp::PtrToAddr => {
                let address = self.cast(CastOp::PtrToInt, source.low(), self.types.carrier(source.bits));
                self.resize(&Int::new(source.bits, &[address]), bits, false).limbs
            }
            CastOp::IntToPtr => {
                let address = self.resize(&source, bits, false).low();
                smallvec![self.cast(op, address, to)]
            }
            CastOp::UiToFp | CastOp::SiToFp => smallvec![self.int_to_float(op, &source, to)?],
            CastOp::FpToUi | CastOp::FpToSi => self.float_to_int(op, source.low(), bits)?.limbs,
            _ => self.resize(&source, bits, op == CastOp::SExt).limbs,
        })
    }

    /// A wide integer is cut to its top 64 bits, with a sticky bit for the rest, so that it is rounded once.
    fn int_to_float(&mut self, op: CastOp, int: &Int, ty: TypeId) -> Lowered<Value> {
        let signed = op == CastOp::SiToFp;
        if int.limbs.len() == 1 {
            let limb = if signed { self.signed_limbs(int)[0] } else { int.low() };
            return Ok(self.cast(op, limb, ty));
        }
        let format = self.format(ty)?;
        let (int, negative) =
            if signed { self.magnitude(int) } else { (int.clone(), self.pools.zero(TypeId::I1)) };
        let upper = Bits::of(self, &int).field(self, 64, int.bits - 64);
        let zeros = self.count_zeros(&upper, true)?;
        let zeros = self.convert(zeros, TypeId::I64, false);
        let dropped = self.binary(Sub, self.number(zeros, upper.bits.into()), zeros);
        let amount = self.resize(&Int::new(64, &[dropped]), int.bits, false);
        let top = self.arithmetic(LShr, &int, &amount);
        let restored = self.arithmetic(Shl, &top, &amount);
        let inexact = self.compare_ints(Ne, &restored, &int);
        let sticky = self.convert(inexact, TypeId::I64, false);
        let top = self.binary(Or, top.low(), sticky);
        let rounded = self.cast(CastOp::UiToFp, top, ty);

        // Beyond the greatest power of two the product is infinite all the same.
        let fits = self.compare_to(Ult, dropped, format.bias);
        let exponent = self.select(fits, dropped, self.number(dropped, format.bias));
        let exponent = self.by(Add, exponent, format.bias);
        let scale = self.by(Shl, exponent, format.fraction);
        let scale = self.convert(scale, self.pools.int_type(format.width), false);
        let scale = self.cast(CastOp::BitCast, scale, ty);
        let result = self.binary(FMul, rounded, scale);
        let negated = self.op(Op::FNeg, ty, &[result]);
        Ok(self.select(negative, negated, result))
    }

    fn float_to_int(&mut self, op: CastOp, float: Value, bits: u32) -> Lowered<Int> {
        if self.types.limbs(bits).count() == 1 {
            let limb = self.cast(op, float, self.types.carrier(bits));
            return Ok(self.wrap(bits, &[limb]));
        }
        let Format { width, fraction, bias } = self.format(self.type_of(float))?;
        let encoding = self.cast(CastOp::BitCast, float, self.pools.int_type(width));
        let negative = self.compare_to(Slt, encoding, 0);
        let encoding = self.convert(encoding, TypeId::I64, false);
        let significand = self.by(And, encoding, (1i64 << fraction) - 1);
        let significand = self.by(Or, significand, 1i64 << fraction);
        let exponent = self.by(LShr, encoding, fraction);
        let exponent = self.by(And, exponent, 2 * bias + 1);
        let up = self.by(Sub, exponent, bias + i64::from(fraction));

        let down = self.binary(Sub, self.number(up, 0), up);
        let keeps_bits = self.compare_to(Ult, down, 64);
        let small = self.binary(LShr, significand, down);
        let small = self.select(keeps_bits, small, self.number(small, 0));
        let [small, significand, amount] =
            [small, significand, up].map(|limb| self.resize(&Int::new(64, &[limb]), bits, false));
        let large = self.arithmetic(Shl, &significand, &amount);
        let is_small = self.compare_to(Slt, up, 0);
        let magnitude = self.choose(is_small, &small, &large);
        Ok(self.negate_if(negative, &magnitude))
    }

    /// `llvm.fptosi.sat` and `llvm.fptoui.sat`.
    pub fn float_to_int_saturating(&mut self, float: Value, bits: u32, signed: bool) -> Lowered<Int> {
        let ty = self.type_of(float);
        let Format { width, fraction, bias } = self.format(ty)?;
        // The first power of two that is too large, or infinity.
        let limit = (i64::from(bits - u32::from(signed)).min(bias + 1) + bias) as u128;
        let (limit, sign) = (limit << fraction, 1 << (width - 1));
        let zero = self.int(bits, 0);
        let (op, floor, least, greatest) = match signed {
            true => {
                (CastOp::FpToSi, limit | sign, self.signed_limit(bits, false), self.signed_limit(bits, true))
            }
            false => (CastOp::FpToUi, 0, zero.clone(), self.int(bits, -1)),
        };
        let mut result = self.float_to_int(op, float, bits)?;
        use FloatPredicate::{Oge, Ole, Uno};
        for (predicate, bound, clamped) in [(Oge, limit, greatest), (Ole, floor, least), (Uno, 0, zero)] {
            let bound = self.pools.intern_constant(ty, ConstantKind::Float(bound));
            let beyond = self.op(Op::FCmp(predicate), TypeId::I1, &[float, bound]);
            result = self.choose(beyond, &clamped, &result);
        }
        Ok(result)
    }

    /// The bits of lanes of type `element`, the first lane lowest.
    pub fn bits_of_lanes(&mut self, element: TypeId, limbs: &[Value]) -> Bits {
        let (width, mut bits) = (self.types.width(element), Bits::default());
        for lane in limbs.chunks(self.types.limbs(width).count()) {
            let limbs = lane.iter().map(|&limb| self.cast(CastOp::BitCast, limb, self.types.carrier(width)));
            let int = Int { bits: width, limbs: limbs.collect() };
            bits.append(self, &int);
        }
        bits
    }

    /// The lanes of a scalar or vector of type `ty` with these bits.
    pub fn lanes_of_bits(&mut self, bits: &Bits, ty: TypeId) -> Values {
        let (element, len) = self.types.lanes(ty);
        let (width, mut limbs) = (self.types.width(element), Values::new());
        for lane in 0..len {
            let int = bits.field(self, lane * width, width);
            match self.pools.int_bits(element) {
                Some(_) => limbs.extend(int.limbs),
                None => limbs.push(self.cast(CastOp::BitCast, int.low(), element)),
            }
        }
        limbs
    }

    pub fn bit_cast(&mut self, from: TypeId, limbs: &[Value], to: TypeId) -> Values {
        let element = self.types.lanes(from).0;
        if element == self.types.lanes(to).0 {
            return limbs.into();
        }
        let bits = self.bits_of_lanes(element, limbs);
        self.lanes_of_bits(&bits, to)
    }
}
