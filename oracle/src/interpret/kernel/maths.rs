//! Floating-point functions, by their names in LLVM and in OpenCL C.
//!
//! Those that need not be rounded correctly are computed in `double`; compare them with a tolerance.

use attrium_ir::Flags;
use rustc_apfloat::Round;

use super::compute::float;
use super::value::{Datum, Shape, elementwise};
use super::{Device, Flow, unsupported};
use crate::number::Format;

fn unary(name: &str, x: f64) -> Option<f64> {
    Some(match name {
        "canonicalize" => x,
        "floor" => x.floor(),
        "ceil" => x.ceil(),
        "trunc" => x.trunc(),
        "round" => x.round(),
        "rint" | "nearbyint" | "roundeven" => x.round_ties_even(),
        "sqrt" => x.sqrt(),
        "rsqrt" => x.sqrt().recip(),
        "cbrt" => x.cbrt(),
        "recip" => x.recip(),
        "exp" => x.exp(),
        "exp2" => x.exp2(),
        "exp10" => 10f64.powf(x),
        "expm1" => x.exp_m1(),
        "log" => x.ln(),
        "log2" => x.log2(),
        "log10" => x.log10(),
        "log1p" => x.ln_1p(),
        "sin" => x.sin(),
        "cos" => x.cos(),
        "tan" => x.tan(),
        "asin" => x.asin(),
        "acos" => x.acos(),
        "atan" => x.atan(),
        "sinh" => x.sinh(),
        "cosh" => x.cosh(),
        "tanh" => x.tanh(),
        "degrees" => x.to_degrees(),
        "radians" => x.to_radians(),
        "sign" if x.is_nan() => 0.0,
        "sign" if x == 0.0 => x,
        "sign" => x.signum(),
        _ => return None,
    })
}

impl Device<'_> {
    fn evaluate(&self, name: &str, format: Format, operands: &[f64]) -> Option<f64> {
        Some(match (name, operands) {
            (_, &[x]) => unary(name, x)?,
            ("minimum" | "maximum", &[a, b]) if a.is_nan() || b.is_nan() => f64::NAN,
            ("minimum" | "minimumnum", &[a, b]) if a == b => f64::from_bits(a.to_bits() | b.to_bits()),
            ("maximum" | "maximumnum", &[a, b]) if a == b => f64::from_bits(a.to_bits() & b.to_bits()),
            ("minnum" | "fmin" | "min" | "maxnum" | "fmax" | "max", &[a, b]) if a == b => {
                if a.to_bits() != b.to_bits() && self.choose() { a } else { b }
            }
            ("minimum" | "minimumnum" | "minnum" | "fmin" | "min", &[a, b]) => a.min(b),
            ("maximum" | "maximumnum" | "maxnum" | "fmax" | "max", &[a, b]) => a.max(b),
            ("pow" | "powr", &[a, b]) => a.powf(b),
            ("divide", &[a, b]) => a / b,
            ("fmod", &[a, b]) => a % b,
            ("fdim", &[a, b]) => (a - b).max(0.0),
            ("hypot", &[a, b]) => a.hypot(b),
            ("atan2", &[a, b]) => a.atan2(b),
            ("step", &[edge, x]) => f64::from(x >= edge),
            ("fmuladd" | "mad", &[a, b, c]) if !self.choose() => format.decode(format.encode(a * b)) + c,
            ("fma" | "fmuladd" | "mad", &[a, b, c]) => format.mul_add([a, b, c], Round::NearestTiesToEven),
            ("clamp", &[x, low, high]) => x.max(low).min(high),
            ("mix", &[a, b, share]) => a + (b - a) * share,
            _ => return None,
        })
    }

    /// A function whose operands and result all have one floating-point type, or vectors of it.
    pub(super) fn maths(&self, name: &str, shape: Shape, flags: Flags, data: &[Datum]) -> Flow<Datum> {
        let unknown = || unsupported(format!("the function {name}"));
        let (format, sign) = (shape.format.ok_or_else(unknown)?, 1 << (shape.width - 1));
        elementwise(data, |x| {
            let numbers: Option<Vec<f64>> = x.iter().map(|operand| float(operand, format, flags)).collect();
            let Some(numbers) = numbers else { return Ok(Datum::Poison) };
            Ok(match name {
                "fneg" => Datum::Bits(x[0].bits()? ^ sign),
                "fabs" => Datum::Bits(x[0].bits()? & !sign),
                "copysign" => Datum::Bits(x[0].bits()? & !sign | x[1].bits()? & sign),
                _ => self.rounded(
                    Some(self.evaluate(name, format, &numbers).ok_or_else(unknown)?),
                    shape,
                    flags,
                ),
            })
        })
    }
}
