//! Integers and floating-point numbers as bit patterns.

use attrium_ir::FloatKind;
use rustc_apfloat::ieee::{BFloat, Double, Half};
use rustc_apfloat::{Float, FloatConvert};

/// The low `width` bits.
pub fn truncate(bits: u64, width: u32) -> u64 {
    bits & u64::MAX >> (64 - width)
}

/// The low `width` bits, as a signed number.
pub fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// The number in at most eight little-endian bytes.
pub fn from_bytes(bytes: &[u8]) -> u64 {
    bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low))
}

/// A floating-point format. A `double` holds every value of the others, and has over twice their
/// precision, so a sum, product, quotient or root that is computed in it and rounded again is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are LLVM's own")]
pub enum Format {
    Half,
    BFloat,
    Float,
    Double,
}

fn convert<From: FloatConvert<To>, To: Float>(bits: u64) -> u64 {
    From::from_bits(bits.into()).convert(&mut false).value.to_bits() as u64
}

fn fused<F: Float>(operands: [u64; 3]) -> u64 {
    let [a, b, c] = operands.map(|bits| F::from_bits(bits.into()));
    a.mul_add(b, c).value.to_bits() as u64
}

impl Format {
    pub(crate) fn of(kind: FloatKind) -> Option<Self> {
        match kind {
            FloatKind::Half => Some(Self::Half),
            FloatKind::BFloat => Some(Self::BFloat),
            FloatKind::Float => Some(Self::Float),
            FloatKind::Double => Some(Self::Double),
            _ => None,
        }
    }

    /// The value of an encoding.
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Self::Half => f64::from_bits(convert::<Half, Double>(bits)),
            Self::BFloat => f32::from_bits((bits as u32) << 16).into(),
            Self::Float => f32::from_bits(bits as u32).into(),
            Self::Double => f64::from_bits(bits),
        }
    }

    /// The encoding nearest to a value, ties to even.
    pub fn encode(self, value: f64) -> u64 {
        match self {
            Self::Half => convert::<Double, Half>(value.to_bits()),
            Self::BFloat => convert::<Double, BFloat>(value.to_bits()),
            Self::Float => (value as f32).to_bits().into(),
            Self::Double => value.to_bits(),
        }
    }

    /// The value nearest to an integer, rounded once.
    pub(crate) fn nearest(self, integer: i128) -> f64 {
        match self {
            Self::Half => self.decode(Half::from_i128(integer).value.to_bits() as u64),
            Self::BFloat => self.decode(BFloat::from_i128(integer).value.to_bits() as u64),
            Self::Float => (integer as f32).into(),
            Self::Double => integer as f64,
        }
    }

    /// `a * b + c`, rounded once.
    pub(crate) fn mul_add(self, a: f64, b: f64, c: f64) -> f64 {
        match self {
            Self::Half => self.decode(fused::<Half>([a, b, c].map(|value| self.encode(value)))),
            Self::BFloat => self.decode(fused::<BFloat>([a, b, c].map(|value| self.encode(value)))),
            Self::Float => (a as f32).mul_add(b as f32, c as f32).into(),
            Self::Double => a.mul_add(b, c),
        }
    }
}
