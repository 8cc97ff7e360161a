//! The systolic multiply-add, `dpas`, over register images.

use crate::launch::LANES;
use crate::number::{Format, from_bytes, signed};

/// The dwords of a row of A, and the rows of dwords of B.
pub const DEPTH: usize = 8;

/// The type of the elements of a factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// `char`
    Signed8,
    /// `uchar`
    Unsigned8,
    /// A format of 16 bits.
    Float(Format),
}

impl Precision {
    /// By any of the names that OpenCL C and vISA have for it.
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "i8" | "s8" => Some(Self::Signed8),
            "u8" => Some(Self::Unsigned8),
            "f16" | "hf" => Some(Self::Float(Format::Half)),
            "bf16" | "bf" => Some(Self::Float(Format::BFloat)),
            _ => None,
        }
    }

    fn decode(self, image: &[u8]) -> Vec<f64> {
        match self {
            Self::Signed8 => image.iter().map(|&byte| signed(byte.into(), 8) as f64).collect(),
            Self::Unsigned8 => image.iter().map(|&byte| byte.into()).collect(),
            Self::Float(format) => image.chunks(2).map(|bytes| format.decode(from_bytes(bytes))).collect(),
        }
    }
}

/// Adds A times B to `sums`, which are rows of 16 `float` or `i32`. A is row-major, and each dword of B
/// has neighbouring rows of one column. Floats are rounded after each dword.
pub fn multiply_add(sums: &mut [u32], (a, a_type): (&[u8], Precision), (b, b_type): (&[u8], Precision)) {
    let (a, b) = (a_type.decode(a), b_type.decode(b));
    let packed = b.len() / (DEPTH * LANES);
    for (index, sum) in sums.iter_mut().enumerate() {
        let (row, column) = (index / LANES, index % LANES);
        for depth in 0..DEPTH {
            let (left, right) =
                (&a[(row * DEPTH + depth) * packed..], &b[(depth * LANES + column) * packed..]);
            let product: f64 = (0..packed).map(|k| left[k] * right[k]).sum();
            *sum = match a_type {
                Precision::Float(_) => ((f64::from(f32::from_bits(*sum)) + product) as f32).to_bits(),
                _ => sum.wrapping_add_signed(product as i32),
            };
        }
    }
}
