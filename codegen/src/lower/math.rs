//! The functions of OpenCL C and the intrinsics of LLVM on one float, but for those that libclc gives.
//!
//! Within OpenCL's bounds, this relies on the hardware's `exp`, `inv`, `sqrt` and `rsqrt` as Intel's own compiler does.
//! Like that, it takes `log`, `sin` and `cos` only for the `native_` functions.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_10, LOG2_E, LOG10_2, LOG10_E, PI};

use attrium_ir::attributes::FpClass;
use attrium_ir::{BinaryOp, Flags, FloatPredicate};

use crate::error::Result;
use crate::mir::{Alu, Builder, Relation, Src, Ty};

const RELATIONS: [(&str, FloatPredicate); 9] = [
    ("isequal", FloatPredicate::Oeq),
    ("isnotequal", FloatPredicate::Une),
    ("isgreater", FloatPredicate::Ogt),
    ("isgreaterequal", FloatPredicate::Oge),
    ("isless", FloatPredicate::Olt),
    ("islessequal", FloatPredicate::Ole),
    ("islessgreater", FloatPredicate::One),
    ("isordered", FloatPredicate::Ord),
    ("isunordered", FloatPredicate::Uno),
];

pub(super) fn single(value: f64) -> Src {
    Src::float(value, Ty::F)
}

/// A constant as the sum of two floats.
fn split(value: f64) -> [Src; 2] {
    [value, value - f64::from(value as f32)].map(single)
}

impl Builder {
    /// A function of floats of one type; `None` if there is none of that name and number of arguments.
    pub(super) fn float_function(&mut self, name: &str, args: &[Src]) -> Result<Option<Src>> {
        let ty = args[0].ty();
        if ty == Ty::BfBits && !matches!(name, "fabs" | "copysign" | "nextafter") {
            // A fused multiply-add would be rounded twice.
            let singles: Vec<_> = args.iter().map(|&arg| self.bfloat_as_float(arg)).collect();
            let result = self.float_function(name, &singles)?.filter(|_| name != "fma");
            return Ok(result.map(|result| {
                if result.ty() == Ty::F { self.rounded(Alu::Mov, ty, &[result]) } else { result }
            }));
        }
        let one = if ty == Ty::Hf { Src::Imm(0x3c00, ty) } else { Src::float(1.0, ty) };
        Ok(Some(match (name, args) {
            ("fabs", &[x]) => self.magnitude(x),
            ("fmin" | "min", [_, _]) => self.alu(Alu::Min, ty, args),
            ("fmax" | "max", [_, _]) => self.alu(Alu::Max, ty, args),
            ("clamp", &[x, low, high]) => self.clamp(x, low, high),
            ("maxmag" | "minmag", &[x, y]) => {
                let (alu, wins) =
                    if name == "maxmag" { (Alu::Max, Relation::Gt) } else { (Alu::Min, Relation::Lt) };
                [(x, y), (y, x)].into_iter().fold(self.alu(alu, ty, args), |rest, (one, other)| {
                    let flag = self.compare(wins, one.absolute(), other.absolute());
                    self.select(flag, one, rest)
                })
            }
            ("maximum" | "minimum", &[x, y]) => {
                let number = self.alu(if name == "maximum" { Alu::Max } else { Alu::Min }, ty, args);
                let (is_unordered, sum) =
                    (self.float_comparison(FloatPredicate::Uno, x, y), self.alu(Alu::Add, ty, args));
                self.choose(is_unordered, sum, number, 0)
            }
            ("nextafter", &[x, y]) => self.next_after(x, y),
            ("fma" | "mad", [_, _, _]) => self.rounded(Alu::Mad, ty, args),
            ("mix", &[x, y, weight]) => {
                let distance = self.alu(Alu::Add, ty, &[y, x.negated()]);
                self.alu(Alu::Mad, ty, &[distance, weight, x])
            }
            ("copysign", &[magnitude, sign]) => self.copy_sign(magnitude, sign),
            ("floor", &[x]) => self.round(Alu::Rndd, x)?,
            ("ceil", &[x]) => self.round(Alu::Rndu, x)?,
            ("trunc", &[x]) => self.round(Alu::Rndz, x)?,
            ("rint", &[x]) => self.round(Alu::Rnde, x)?,
            ("signbit", &[x]) => {
                let flag = self.compare(Relation::Lt, x.signed(true), Src::Imm(0, x.signed(true).ty()));
                self.boolean(flag)
            }
            ("step", &[edge, x]) => {
                let is_below = self.compare(Relation::Lt, x, edge);
                self.select(is_below, Src::Imm(0, ty), one)
            }
            ("sign", &[x]) => {
                let is_nonzero = self.compare(Relation::Gt, x.absolute(), Src::Imm(0, ty));
                let (magnitude, is_number) =
                    (self.select(is_nonzero, one, Src::Imm(0, ty)), self.compare(Relation::Eq, x, x));
                let signed = self.copy_sign(magnitude, x);
                self.select(is_number, signed, Src::Imm(0, ty))
            }
            (_, &[x, y]) if let Some(relation) = RELATIONS.iter().find(|relation| relation.0 == name) => {
                self.float_comparison(relation.1, x, y)
            }
            ("isnormal", &[x]) => self.is_in_classes(x, FpClass::NORM.bits().into()),
            ("bitselect", &[a, b, mask]) => {
                let bits = [a, b, mask].map(|src| src.signed(true));
                return Ok(self
                    .integer_function(name, true, 8 * ty.bytes(), &bits)
                    .map(|bits| bits.cast(ty)));
            }
            ("isnan", &[x]) => self.float_comparison(FloatPredicate::Une, x, x),
            ("isinf" | "isfinite", &[x]) => {
                let infinity =
                    if ty == Ty::Hf { Src::Imm(0x7c00, ty) } else { Src::float(f64::INFINITY, ty) };
                self.float_comparison(
                    if name == "isinf" { FloatPredicate::Oeq } else { FloatPredicate::Olt },
                    x.absolute(),
                    infinity,
                )
            }
            _ => {
                let (is_half, name) = name.strip_prefix("half_").map_or((false, name), |name| (true, name));
                let (is_native, name) = name
                    .strip_prefix("native_")
                    .map_or((is_half && !name.starts_with("log"), name), |name| (true, name));
                let wide: Vec<_> = args
                    .iter()
                    .map(|&arg| if ty == Ty::Hf { self.alu(Alu::Mov, Ty::F, &[arg]) } else { arg })
                    .collect();
                let is_native = is_native && !(is_half && matches!(name, "sin" | "cos" | "tan" | "powr"));
                let Some(result) = self.wide_function(name, is_native, &wide)? else { return Ok(None) };
                if ty == Ty::Hf { self.alu(Alu::Mov, ty, &[result]) } else { result }
            }
        }))
    }

    fn next_after(&mut self, x: Src, y: Src) -> Src {
        let (bits, least) = (x.signed(true), Src::Imm(1, x.ty()));
        let (rises, is_negative) =
            (self.compare(Relation::Gt, y, x), self.compare(Relation::Lt, bits, Src::Imm(0, bits.ty())));
        let grows = self.combine(Alu::Xor, [rises, is_negative]);
        let step = self.select(grows, Src::Imm(1, Ty::D), Src::int(-1, Ty::D));
        let mut next = self.alu(Alu::Add, bits.ty(), &[bits, step]).cast(x.ty());
        let (zero, from_zero) = (Src::Imm(0, x.ty()), self.copy_sign(least, y));
        for (relation, left, right, result) in [
            (Relation::Eq, x, zero, from_zero),
            (Relation::Eq, x, y, y),
            (Relation::Ne, x, x, x),
            (Relation::Ne, y, y, y),
        ] {
            let flag = self.compare(relation, left, right);
            next = self.select(flag, result, next);
        }
        next
    }

    fn round_half_away(&mut self, x: Src) -> Result<Src> {
        // The number just below a half, so that the sum is not rounded up to the next integer.
        let nearly_half = if x.ty() == Ty::F { 0.5f32.next_down().into() } else { 0.5f64.next_down() };
        let step = self.copy_sign(Src::float(nearly_half, x.ty()), x);
        let moved = self.alu(Alu::Add, x.ty(), &[x, step]);
        self.round(Alu::Rndz, moved)
    }

    pub(super) fn times(&mut self, x: Src, factor: f64) -> Src {
        if factor == 1.0 { x } else { self.alu(Alu::Mul, x.ty(), &[x, Src::float(factor, x.ty())]) }
    }

    /// The functions that `float` and `double` have, and that narrower types take from `float`.
    fn wide_function(&mut self, name: &str, is_native: bool, args: &[Src]) -> Result<Option<Src>> {
        let ty = args[0].ty();
        let [zero, one] = [0.0, 1.0].map(|value| Src::float(value, ty));
        let base = |kind| ["", "2", "10"].iter().position(|suffix| name.strip_prefix(kind) == Some(suffix));
        Ok(Some(match (name, args) {
            ("round", &[x]) => self.round_half_away(x)?,
            ("degrees", &[x]) => self.times(x, 180.0 / PI),
            ("radians", &[x]) => self.times(x, PI / 180.0),
            ("smoothstep", &[low, high, x]) => {
                let [gone, all] = [x, high].map(|end| self.alu(Alu::Add, ty, &[end, low.negated()]));
                let part = self.float_binary(BinaryOp::FDiv, Flags::AFN, gone, all)?;
                let part = self.alu(Alu::MovSat, ty, &[part]);
                let slope = self.alu(Alu::Mad, ty, &[part, Src::float(-2.0, ty), Src::float(3.0, ty)]);
                let square = self.alu(Alu::Mul, ty, &[part, part]);
                self.alu(Alu::Mul, ty, &[square, slope])
            }
            ("fdim", &[x, y]) => {
                let (is_below, difference) =
                    (self.compare(Relation::Le, x, y), self.alu(Alu::Add, ty, &[x, y.negated()]));
                self.select(is_below, zero, difference)
            }
            ("sqrt", [_]) if is_native && ty == Ty::F => self.alu(Alu::Sqrt, ty, args),
            ("sqrt", [_]) => self.exactly(Alu::Sqrtm, args)?,
            ("rsqrt", [_]) if ty == Ty::F => self.alu(Alu::Rsqrt, ty, args),
            ("rsqrt", [_]) => {
                let root = self.alu(Alu::Sqrtm, ty, args);
                self.alu(Alu::Divm, ty, &[one, root])
            }
            _ if ty != Ty::F => return Ok(None),
            (_, &[x]) if let Some(base) = base("exp") => {
                self.exponential(x, [LOG2_E, 1.0, LOG2_10][base], is_native)
            }
            (_, &[x]) if let Some(base) = base("log") => {
                self.logarithm(x, [(LN_2, 1.0), (1.0, LOG2_E), (LOG10_2, LOG10_E)][base], is_native)
            }
            (_, &[x]) if let Some(result) = self.elementary(name, x) => result,
            _ if !is_native => return Ok(None),
            ("divide", [_, _]) => self.alu(Alu::Div, ty, args),
            ("recip", [_]) => self.alu(Alu::Inv, ty, args),
            ("sin", [_]) => self.alu(Alu::Sin, ty, args),
            ("cos", [_]) => self.alu(Alu::Cos, ty, args),
            ("tan", [_]) => {
                let sides = [Alu::Sin, Alu::Cos].map(|alu| self.alu(alu, ty, args));
                self.alu(Alu::Div, ty, &sides)
            }
            ("powr", &[x, y]) => {
                let logarithm = self.alu(Alu::Log, ty, &[x]);
                let exponent = self.alu(Alu::Mul, ty, &[logarithm, y]);
                self.alu(Alu::Exp, ty, &[exponent])
            }
            _ => return Ok(None),
        }))
    }

    /// 2^(x * factor) as 2^n * 2^r, with the rest r taken in twice the precision, so that the error does not grow with x.
    pub(super) fn exponential(&mut self, x: Src, factor: f64, is_native: bool) -> Src {
        let (scaled, [high, low]) = (self.times(x, factor), split(factor));
        if is_native || factor == 1.0 {
            return self.alu(Alu::Exp, Ty::F, &[scaled]);
        }
        let whole = self.alu(Alu::Rndz, Ty::F, &[scaled]);
        let rest = self.alu(Alu::Mad, Ty::F, &[x, high, whole.negated()]);
        let rest = self.alu(Alu::Mad, Ty::F, &[x, low, rest]);
        let is_ordinary = self.compare(Relation::Lt, x.absolute(), single(128.0));
        let rest = self.select(is_ordinary, rest, Src::Imm(0, Ty::F));
        let factors = [whole, rest].map(|exponent| self.alu(Alu::Exp, Ty::F, &[exponent]));
        self.alu(Alu::Mul, Ty::F, &factors)
    }

    /// The logarithm to the base in which 2 and e have these logarithms.
    ///
    /// With x = 2^n * (1 + f) and s = f / (2 + f), ln(1 + f) = 2 atanh(s) = f - s * (f - 2/3 s^2 - 2/5 s^4 - ...).
    /// The last product is small, which damps the error of the division.
    pub(super) fn logarithm(&mut self, x: Src, (of_two, of_e): (f64, f64), is_native: bool) -> Src {
        let rough = self.alu(Alu::Log, Ty::F, &[x]);
        if is_native {
            return self.times(rough, of_two);
        }
        let (dword, least) =
            (|value: i64| Src::int(value, Ty::D), i64::from((FRAC_1_SQRT_2 as f32).to_bits()));
        let (is_denormal, scaled) =
            (self.compare(Relation::Lt, x, single(f32::MIN_POSITIVE.into())), self.times(x, 2f64.powi(23)));
        let scaled = self.add(scaled.cast(Ty::D), dword(-23 << 23));
        let bits = self.select(is_denormal, scaled, x.cast(Ty::D));
        let bits = self.add(bits, dword(-least));
        let (whole, fraction) = (
            self.alu(Alu::Asr, Ty::D, &[bits, dword(23)]),
            self.alu(Alu::And, Ty::D, &[bits, dword(0x7f_ffff)]),
        );
        let (whole, mantissa) =
            (self.alu(Alu::Mov, Ty::F, &[whole]), self.add(fraction, dword(least)).cast(Ty::F));
        let [f, divisor] = [-1.0, 1.0].map(|term| self.alu(Alu::Add, Ty::F, &[mantissa, single(term)]));
        let s = self.alu(Alu::Div, Ty::F, &[f, divisor]);
        let square = self.alu(Alu::Mul, Ty::F, &[s, s]);
        let terms = [single(-2.0 / 7.0), single(-2.0 / 5.0), single(-2.0 / 3.0), f];
        let series = terms
            .into_iter()
            .fold(single(-2.0 / 9.0), |sum, term| self.alu(Alu::Mad, Ty::F, &[square, sum, term]));
        let natural = self.alu(Alu::Mad, Ty::F, &[s.negated(), series, f]);
        let result = match (of_two == 1.0, of_e == 1.0) {
            (true, _) => self.alu(Alu::Mad, Ty::F, &[natural, single(of_e), whole]),
            (_, true) => self.alu(Alu::Mad, Ty::F, &[whole, single(of_two), natural]),
            _ => {
                let small = self.times(whole, of_two - f64::from(of_two as f32));
                let small = self.alu(Alu::Mad, Ty::F, &[natural, single(of_e), small]);
                self.alu(Alu::Mad, Ty::F, &[whole, single(of_two), small])
            }
        };
        // The hardware's result is infinite or no number just where the true one is.
        let is_finite = self.compare(Relation::Lt, rough.absolute(), single(f64::INFINITY));
        self.select(is_finite, result, rough)
    }
}
