//! The instructions that make a value from values.

use attrium_ir::{BinaryOp, CastOp, Flags, Op, TypeId};
use num_bigint::BigInt;
use num_traits::{FromPrimitive, Signed, ToPrimitive};
use rustc_apfloat::Round;

use super::integer::{binary, compare};
use super::value::{Datum, Shape, elementwise, fits};
use super::{Device, Flow, unsupported};
use crate::interpret::arithmetic;
use crate::number::{Format, signed, truncate};

/// The value of a floating-point operand, unless it is poison or the flags rule it out.
pub fn float(datum: &Datum, format: Format, flags: Flags) -> Option<f64> {
    let number = format.decode(datum.bits().ok()?);
    let excluded =
        flags.contains(Flags::NNAN) && number.is_nan() || flags.contains(Flags::NINF) && number.is_infinite();
    (!excluded).then_some(number)
}

fn nearest(number: &BigInt, format: Format) -> f64 {
    // The bits that do not fit count only as one sticky bit.
    let shift = number.bits().saturating_sub(120);
    let sticky = number.trailing_zeros().is_some_and(|zeros| zeros < shift);
    let high = (number >> shift).to_i128().unwrap_or(0) | i128::from(sticky);
    format.round_integer(high, Round::NearestTiesToEven) * 2f64.powi(shift as i32)
}

impl Device<'_> {
    /// The result of a floating-point operation.
    pub(super) fn rounded(&self, number: Option<f64>, shape: Shape, flags: Flags) -> Datum {
        let Some((number, format)) = number.zip(shape.format) else { return Datum::Poison };
        let sign = 1 << (shape.width - 1);
        let bits = match format.encode(number) {
            _ if number.is_nan() && self.choose() => truncate(!0, shape.width),
            _ if number.is_nan() => format.encode(f64::NAN) & !sign,
            bits if bits & !sign == 0 && flags.contains(Flags::NSZ) && self.choose() => bits ^ sign,
            bits => bits,
        };
        float(&Datum::Bits(bits), format, flags).map(|_| bits).into()
    }

    pub(super) fn binary(
        &self,
        op: BinaryOp,
        flags: Flags,
        shape: Shape,
        a: &Datum,
        b: &Datum,
    ) -> Flow<Datum> {
        let Some(format) = shape.format else { return binary(op, flags, shape.width, a, b) };
        let result = float(a, format, flags).zip(float(b, format, flags)).map(|(a, b)| match op {
            BinaryOp::FAdd => a + b,
            BinaryOp::FSub => a - b,
            BinaryOp::FMul => a * b,
            BinaryOp::FDiv => a / b,
            _ => a % b,
        });
        Ok(self.rounded(result, shape, flags))
    }

    pub(super) fn cast(&self, op: CastOp, flags: Flags, from: Shape, to: Shape, datum: &Datum) -> Datum {
        if let Some(format) = from.format {
            let number = float(datum, format, flags);
            if to.format.is_some() {
                return self.rounded(number, to, flags);
            }
            let whole = number.and_then(BigInt::from_f64).filter(|n| fits(n, to.width, op == CastOp::FpToSi));
            return whole.map_or(Datum::Poison, |whole| Datum::wrap(&whole, to.width));
        }
        if let (&Datum::Bits(bits), None, ..=64) = (datum, to.format, to.width) {
            return arithmetic::cast(op, flags, from.width, to.width, bits).into();
        }
        let Some((plain, with_sign)) = datum.number(from.width, false).zip(datum.number(from.width, true))
        else {
            return Datum::Poison;
        };
        if flags.contains(Flags::NNEG) && with_sign.is_negative()
            || flags.contains(Flags::NUW) && !fits(&plain, to.width, false)
            || flags.contains(Flags::NSW) && !fits(&with_sign, to.width, true)
        {
            return Datum::Poison;
        }
        let number = if matches!(op, CastOp::SExt | CastOp::SiToFp) { with_sign } else { plain };
        match to.format {
            Some(format) => self.rounded(Some(nearest(&number, format)), to, flags),
            None => Datum::wrap(&number, to.width),
        }
    }

    /// A `getelementptr` on scalars. One that leaves its object is caught when it is used.
    fn element_pointer(&self, mut ty: TypeId, types: &[TypeId], data: &[Datum]) -> Flow<Datum> {
        let (pools, layout) = (&self.module.pools, &self.module.layout);
        if data.contains(&Datum::Poison) {
            return Ok(Datum::Poison);
        }
        let mut offset = 0u64;
        for position in 1..data.len() {
            let index = match &data[position] {
                Datum::Bits(bits) => signed(*bits, self.shape(types[position])?.width) as u64,
                wide => Datum::wrap(&wide.number(64, false).unwrap_or_default(), 64).bits()?,
            };
            let fields = if position == 1 { None } else { layout.struct_layout(pools, ty) };
            if position > 1 {
                ty = pools.element_type(ty, index).ok_or_else(|| unsupported("invalid IR"))?;
            }
            offset = offset.wrapping_add(match fields {
                Some(fields) => fields.offsets[index as usize],
                None => index.wrapping_mul(self.size(ty)? as u64),
            });
        }
        let width = layout.index_bits(pools.address_space(pools.scalar_type(types[0])).unwrap_or(0));
        let base = data[0].bits()?;
        Ok(Datum::Bits(base - truncate(base, width) + truncate(base.wrapping_add(offset), width)))
    }

    /// The result, of type `ty`, of an instruction or constant expression.
    pub(super) fn compute(
        &self,
        op: Op,
        flags: Flags,
        ty: TypeId,
        types: &[TypeId],
        data: &[Datum],
    ) -> Flow<Datum> {
        let index = |datum: &Datum| datum.bits().map_or(usize::MAX, |index| index as usize);
        let poison = || self.build(ty, &|_| Datum::Poison);
        match op {
            Op::Binary(op) => {
                let shape = self.shape(ty)?;
                elementwise(data, |x| self.binary(op, flags, shape, &x[0], &x[1]))
            }
            Op::FNeg => self.maths("fneg", self.shape(ty)?, flags, data),
            Op::ICmp(predicate) => {
                let width = self.shape(types[0])?.width;
                elementwise(data, |x| Ok(compare(predicate, flags, width, &x[0], &x[1])))
            }
            Op::FCmp(predicate) => {
                let format = self.shape(types[0])?.format.unwrap_or(Format::Double);
                elementwise(data, |x| {
                    let pair = float(&x[0], format, flags).zip(float(&x[1], format, flags));
                    Ok(pair.map(|(a, b)| arithmetic::compare_floats(predicate, a, b)).into())
                })
            }
            Op::Cast(CastOp::BitCast) => self.decode(ty, &self.image(types[0], &data[0])?, 0),
            Op::Cast(op) => {
                let (from, to) = (self.shape(types[0])?, self.shape(ty)?);
                elementwise(data, |x| Ok(self.cast(op, flags, from, to, &x[0])))
            }
            Op::Gep(source) => elementwise(data, |x| self.element_pointer(source, types, x)),
            Op::Select => match data[0] {
                Datum::Bits(condition) => Ok(data[2 - condition as usize].clone()),
                Datum::Poison => poison(),
                _ => elementwise(data, |x| {
                    Ok(x[0].bits().map_or(Datum::Poison, |c| x[2 - c as usize].clone()))
                }),
            },
            Op::Freeze => self.freeze(ty, &data[0]),
            Op::ExtractElement => data[0].elements().get(index(&data[1])).cloned().map_or_else(poison, Ok),
            Op::InsertElement => {
                let mut elements = data[0].elements().to_vec();
                let Some(element) = elements.get_mut(index(&data[2])) else { return poison() };
                *element = data[1].clone();
                Ok(Datum::List(elements.into()))
            }
            Op::ShuffleVector => {
                let both = [data[0].elements(), data[1].elements()].concat();
                let pick = |at| both.get(index(at)).cloned().unwrap_or(Datum::Poison);
                Ok(data[2].elements().iter().map(pick).collect())
            }
            _ => Err(unsupported(op.keyword())),
        }
    }
}
