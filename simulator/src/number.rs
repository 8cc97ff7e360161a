//! Integers and floating-point numbers as bit patterns.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

/// The low `width` bits.
pub fn truncate(bits: u64, width: u32) -> u64 {
    bits & u64::MAX >> (64 - width)
}

/// The low `width` bits, as a signed number.
pub fn signed(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

/// The number of the bit of `llvm.is.fpclass` for a `half`, `float` or `double` with this encoding.
pub fn float_class(bits: u64, width: u32) -> u32 {
    let digits = [10, 23, 52][width.ilog2() as usize - 4];
    let (exponent, fraction) = (truncate(bits, width - 1) >> digits, truncate(bits, digits));
    let steps = match exponent {
        0 => u32::from(fraction != 0),
        _ if exponent != truncate(!0, width - 1 - digits) => 2,
        _ if fraction == 0 => 3,
        _ => return (fraction >> (digits - 1)) as u32,
    };
    if bits >> (width - 1) == 1 { 5 - steps } else { 6 + steps }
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

/// The value of an expression in which `$float` is the software type for `$format`.
macro_rules! in_software {
    ($format:expr, $float:ident => $result:expr) => {
        in_software!($format, $float => $result, Half Half, BFloat BFloat, Float Single, Double Double)
    };
    ($format:expr, $float:ident => $result:expr, $($name:ident $software:ty),*) => {
        $format.decode(match $format {
            $(Format::$name => {
                type $float = $software;
                $result.to_bits() as u64
            })*
        })
    };
}

impl Format {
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

    /// A value, rounded to this format.
    pub fn round(self, value: f64, mode: Round) -> f64 {
        match mode {
            Round::NearestTiesToEven => self.decode(self.encode(value)),
            _ => in_software!(self, F => {
                let rounded: F = Double::from_bits(value.to_bits().into()).convert_r(mode, &mut false).value;
                rounded
            }),
        }
    }

    /// An integer, rounded once.
    pub fn round_integer(self, integer: i128, mode: Round) -> f64 {
        in_software!(self, F => F::from_i128_r(integer, mode).value)
    }

    /// `a * b + c`, rounded once.
    pub fn mul_add(self, [a, b, c]: [f64; 3], mode: Round) -> f64 {
        match (self, mode) {
            (Self::Float, Round::NearestTiesToEven) => (a as f32).mul_add(b as f32, c as f32).into(),
            (Self::Double, Round::NearestTiesToEven) => a.mul_add(b, c),
            _ => in_software!(self, F => {
                let [a, b, c] = [a, b, c].map(|value| F::from_bits(self.encode(value).into()));
                a.mul_add_r(b, c, mode).value
            }),
        }
    }
}
