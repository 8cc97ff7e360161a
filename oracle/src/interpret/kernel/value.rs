//! Values of every first-class type.

use std::rc::Rc;

use attrium_ir::{Type, TypeId};
use num_bigint::{BigInt, Sign};

use super::{Device, Fault, Flow, unsupported};
use crate::number::Format;

/// A value. It does not know its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Datum {
    /// A scalar that is poison. A vector or aggregate is poison element by element.
    Poison,
    /// An integer, address or floating-point number of at most 64 bits, zero-extended.
    Bits(u64),
    /// A wider integer, never negative.
    Wide(Rc<BigInt>),
    List(Rc<[Datum]>),
}

/// A scalar type, or a vector's element type.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub width: u32,
    pub format: Option<Format>,
}

impl FromIterator<Datum> for Datum {
    fn from_iter<I: IntoIterator<Item = Datum>>(elements: I) -> Self {
        Self::List(elements.into_iter().collect())
    }
}

impl From<Option<u64>> for Datum {
    fn from(bits: Option<u64>) -> Self {
        bits.map_or(Self::Poison, Self::Bits)
    }
}

impl Datum {
    /// The low `width` bits of a number.
    pub fn wrap(number: &BigInt, width: u32) -> Self {
        let low: BigInt = number & ((BigInt::from(1) << width) - 1);
        match width {
            ..=64 => Self::Bits(low.iter_u64_digits().next().unwrap_or(0)),
            _ => Self::Wide(Rc::new(low)),
        }
    }

    /// The value, for a use where poison is undefined behaviour.
    pub fn bits(&self) -> Flow<u64> {
        match self {
            Self::Bits(bits) => Ok(*bits),
            Self::Wide(number) => Ok(u64::try_from(&**number).unwrap_or(u64::MAX)),
            _ => Err(Fault::Undefined("a use of poison".into())),
        }
    }

    /// The number that an integer stands for, unless it is poison.
    pub fn number(&self, width: u32, signed: bool) -> Option<BigInt> {
        let number = match self {
            Self::Bits(bits) => BigInt::from(*bits),
            Self::Wide(number) => BigInt::clone(number),
            _ => return None,
        };
        let negative = signed && number.bit((width - 1).into());
        Some(if negative { number - (BigInt::from(1) << width) } else { number })
    }

    /// The elements of a list, or a scalar alone.
    pub fn elements(&self) -> &[Self] {
        if let Self::List(elements) = self { elements } else { std::slice::from_ref(self) }
    }
}

/// Whether an integer of `width` bits can hold `number`.
pub fn fits(number: &BigInt, width: u32, signed: bool) -> bool {
    match number.sign() {
        Sign::Minus => signed && (!number).bits() < width.into(),
        _ => number.bits() + u64::from(signed) <= width.into(),
    }
}

/// Applies an operation on scalars to each element. A scalar among vectors serves them all.
pub fn elementwise(operands: &[Datum], mut operation: impl FnMut(&[Datum]) -> Flow<Datum>) -> Flow<Datum> {
    let Some(vector) = operands.iter().find(|operand| matches!(operand, Datum::List(_))) else {
        return operation(operands);
    };
    let mut scalars = operands.to_vec();
    let one = |index: usize| {
        for (scalar, operand) in scalars.iter_mut().zip(operands) {
            if let Datum::List(elements) = operand {
                *scalar = elements[index].clone();
            }
        }
        operation(&scalars)
    };
    (0..vector.elements().len()).map(one).collect()
}

impl Device<'_> {
    pub(super) fn shape(&self, ty: TypeId) -> Flow<Shape> {
        match *self.module.pools.ty(ty) {
            Type::Int(width) => Ok(Shape { width, format: None }),
            Type::Ptr(space) => Ok(Shape { width: self.module.layout.pointer_bits(space), format: None }),
            Type::Float(kind) if kind.bits() <= 64 => {
                Ok(Shape { width: kind.bits(), format: format_of(kind) })
            }
            Type::Vector { element, scalable: false, .. } => self.shape(element),
            ref other => Err(unsupported(format!("the type {other:?}"))),
        }
    }

    /// The type of each element and its offset in bits, or `None` for a scalar.
    pub(super) fn parts(&self, ty: TypeId) -> Flow<Option<Vec<(TypeId, usize)>>> {
        let (pools, layout) = (&self.module.pools, &self.module.layout);
        let row = |element, len: usize, stride| (0..len).map(|index| (element, index * stride)).collect();
        Ok(Some(match *pools.ty(ty) {
            Type::Vector { element, len, .. } => row(element, len as usize, self.shape(ty)?.width as usize),
            Type::Array { element, len } => row(element, len as usize, 8 * self.size(element)?),
            Type::Struct(_) | Type::Named(_) => {
                let (body, layout) = (pools.struct_body(ty).zip(layout.struct_layout(pools, ty)))
                    .ok_or_else(|| unsupported("an opaque struct"))?;
                body.fields.iter().zip(&layout.offsets).map(|(&ty, &at)| (ty, 8 * at as usize)).collect()
            }
            _ => return Ok(None),
        }))
    }

    /// A value of any type, from its scalars.
    pub(super) fn build(&self, ty: TypeId, scalar: &impl Fn(u32) -> Datum) -> Flow<Datum> {
        match self.parts(ty)? {
            Some(parts) => parts.into_iter().map(|(ty, _)| self.build(ty, scalar)).collect(),
            None => Ok(scalar(self.shape(ty)?.width)),
        }
    }

    /// One of the values of `undef`.
    pub(super) fn any(&self, width: u32) -> Datum {
        Datum::wrap(&-BigInt::from(self.choose()), width)
    }

    pub(super) fn freeze(&self, ty: TypeId, datum: &Datum) -> Flow<Datum> {
        match (self.parts(ty)?, datum) {
            (Some(parts), _) => {
                parts.iter().zip(datum.elements()).map(|(p, d)| self.freeze(p.0, d)).collect()
            }
            (None, Datum::Poison) => Ok(self.any(self.shape(ty)?.width)),
            (None, _) => Ok(datum.clone()),
        }
    }
}

fn format_of(kind: attrium_ir::FloatKind) -> Option<Format> {
    use attrium_ir::FloatKind;
    match kind {
        FloatKind::Half => Some(Format::Half),
        FloatKind::BFloat => Some(Format::BFloat),
        FloatKind::Float => Some(Format::Float),
        FloatKind::Double => Some(Format::Double),
        _ => None,
    }
}
