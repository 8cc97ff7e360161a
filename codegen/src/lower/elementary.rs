//! The functions of a `float` that take far fewer instructions with this hardware's help than in libclc.
//!
//! Each polynomial has its lowest coefficient first, and the least maximum error in the function on the interval that
//! it serves. `tests/oracle/codegen/accuracy.rs` holds the results to OpenCL's bounds.

use std::f64::consts::{FRAC_1_PI, FRAC_2_SQRT_PI, FRAC_PI_2, LN_2, LOG2_E, PI, TAU};

use super::math::single;
use crate::mir::{Alu, Builder, Relation, Src, Ty};

/// (atan(t) - t) / t^3 in t^2, up to t = 1.
const ATAN: [f64; 8] =
    [-0.33333153, 0.19993769, -0.14211024, 0.10665892, -0.07551989, 0.04320933, -0.01636643, 0.0029203282];
/// (asin(t) - t) / t^3 in t^2, up to t = 1/2.
const ASIN: [f64; 5] = [0.16666752, 0.074953094, 0.045469154, 0.024184737, 0.042158414];
/// sin(pi t) / t in t^2, up to t = 1/2.
const SINPI: [f64; 5] = [PI, -5.16772, 2.5502427, -0.59922576, 0.07934903];
/// erf(t) / t in t^2, up to t = 0.8.
const ERF: [f64; 5] = [FRAC_2_SQRT_PI, -0.37611318, 0.112678945, -0.026185075, 0.003996964];
/// log2(erfc(t)), from there to t = 4.
const LOG_ERFC: [f64; 6] = [-0.0017517423, -1.619672, -0.9336273, -0.13513944, 0.023749432, -0.001976051];
/// erfc(t) e^(t^2) (t + 2) in (t - 2) / (t + 2), up to where erfc vanishes.
const ERFC: [f64; 9] = [
    1.0215827,
    -0.6871609,
    0.27946997,
    -0.0364359,
    -0.02148517,
    0.0064394963,
    0.002982215,
    -0.0007567644,
    -0.00046390062,
];

impl Builder {
    fn float(&mut self, alu: Alu, srcs: &[Src]) -> Src {
        self.alu(alu, srcs[0].ty(), srcs)
    }

    fn plus(&mut self, x: Src, term: f64) -> Src {
        self.float(Alu::Add, &[x, Src::float(term, x.ty())])
    }

    fn polynomial(&mut self, x: Src, coefficients: &[f64]) -> Src {
        let highest_first = coefficients.iter().rev().map(|&coefficient| Src::float(coefficient, x.ty()));
        highest_first.reduce(|sum, coefficient| self.float(Alu::Mad, &[x, sum, coefficient])).unwrap_or(x)
    }

    /// t + t s p(s)
    fn odd_series(&mut self, t: Src, s: Src, coefficients: &[f64]) -> Src {
        let series = self.polynomial(s, coefficients);
        let rest = self.float(Alu::Mul, &[series, s]);
        self.float(Alu::Mad, &[t, rest, t])
    }

    /// `then` where `x` stands in this relation to `bound`.
    fn when(&mut self, x: Src, relation: Relation, bound: f64, [then, otherwise]: [Src; 2]) -> Src {
        let flag = self.compare(relation, x, Src::float(bound, x.ty()));
        self.select(flag, then, otherwise)
    }

    /// `result`, negated if `x` has its sign set.
    fn times_sign(&mut self, result: Src, x: Src) -> Src {
        let sign = self.alu(Alu::And, Ty::D, &[x.cast(Ty::D), Src::int(i32::MIN.into(), Ty::D)]);
        self.alu(Alu::Xor, Ty::D, &[result.cast(Ty::D), sign]).cast(Ty::F)
    }

    pub(super) fn elementary(&mut self, name: &str, x: Src) -> Option<Src> {
        let magnitude = x.absolute();
        let odd = match name {
            "atan" | "atanpi" => {
                let inverse = self.float(Alu::Inv, &[magnitude]);
                let t = self.float(Alu::Min, &[magnitude, inverse]);
                let square = self.float(Alu::Mul, &[t, t]);
                let near = self.odd_series(t, square, &ATAN);
                let far = self.plus(near.negated(), FRAC_PI_2);
                let angle = self.when(magnitude, Relation::Gt, 1.0, [far, near]);
                self.times(angle, if name == "atan" { 1.0 } else { FRAC_1_PI })
            }
            "asin" => {
                let near = self.reduced_arcsine(x);
                let far = self.float(Alu::Mad, &[near, single(-2.0), single(FRAC_PI_2)]);
                self.when(magnitude, Relation::Gt, 0.5, [far, near])
            }
            "acos" => {
                let near = self.reduced_arcsine(x);
                let (near, start) =
                    (self.times_sign(near, x), self.when(x, Relation::Lt, 0.0, [single(PI), single(0.0)]));
                let sides =
                    [self.float(Alu::Mad, &[near, single(2.0), start]), self.plus(near.negated(), FRAC_PI_2)];
                return Some(self.when(magnitude, Relation::Gt, 0.5, sides));
            }
            "sinpi" => {
                let turn = self.part_of_turn(magnitude);
                let mirrored = self.plus(turn.absolute().negated(), 1.0);
                let t = self.float(Alu::Min, &[turn.absolute(), mirrored]);
                let sine = self.small_sine(t);
                // A difference of two zeros is positive.
                let negative = self.float(Alu::Add, &[sine.negated(), single(0.0)]);
                self.when(turn, Relation::Lt, 0.0, [negative, sine])
            }
            "cospi" => {
                let turn = self.part_of_turn(x);
                let t = self.plus(turn.absolute().negated(), 0.5);
                return Some(self.small_sine(t));
            }
            "erf" => {
                let square = self.float(Alu::Mul, &[x, x]);
                let series = self.polynomial(square, &ERF);
                let (near, t) = (
                    self.float(Alu::Mul, &[magnitude, series]),
                    self.float(Alu::Min, &[magnitude, single(4.0)]),
                );
                let exponent = self.polynomial(t, &LOG_ERFC);
                let rest = self.float(Alu::Exp, &[exponent]);
                let far = self.plus(rest.negated(), 1.0);
                self.when(magnitude, Relation::Gt, 0.8, [far, near])
            }
            "erfc" => return Some(self.complementary_error(x)),
            "asinh" => {
                // t + t^2 / (1 + sqrt(1 + t^2)) is t + sqrt(1 + t^2) - 1, without the cancellation.
                let square = self.float(Alu::Mad, &[x, x, single(1.0)]);
                let root = self.float(Alu::Sqrt, &[square]);
                let divisor = self.plus(root, 1.0);
                let ratio = self.float(Alu::Div, &[magnitude, divisor]);
                let near = self.float(Alu::Mad, &[magnitude, ratio, magnitude]);
                self.inverse_hyperbolic(magnitude, near)
            }
            "acosh" => {
                let [t, sum] = [-1.0, 1.0].map(|term| self.plus(x, term));
                let square = self.float(Alu::Mul, &[t, sum]);
                let root = self.float(Alu::Sqrt, &[square]);
                let near = self.float(Alu::Add, &[t, root]);
                let result = self.inverse_hyperbolic(x, near);
                return Some(self.when(x, Relation::Lt, 1.0, [single(f64::NAN), result]));
            }
            "atanh" => {
                let (twice, rest) = (self.times(magnitude, 2.0), self.plus(magnitude.negated(), 1.0));
                let ratio = self.float(Alu::Div, &[magnitude, rest]);
                let excess = self.float(Alu::Mad, &[twice, ratio, twice]);
                let logarithm = self.log1p(excess);
                let half = self.times(logarithm, 0.5);
                self.when(magnitude, Relation::Gt, 1.0, [single(f64::NAN), half])
            }
            "log1p" => {
                let result = self.log1p(x);
                return Some(self.when(x, Relation::Eq, 0.0, [x, result]));
            }
            "tgamma" => return self.gamma(x),
            _ => return None,
        };
        Some(self.times_sign(odd, x))
    }

    /// The arcsine of |x|, or above a half of sqrt((1 - |x|) / 2).
    fn reduced_arcsine(&mut self, x: Src) -> Src {
        let squares =
            [self.float(Alu::Mul, &[x, x]), self.float(Alu::Mad, &[x.absolute(), single(-0.5), single(0.5)])];
        let (square, root) = (self.float(Alu::Min, &squares), self.float(Alu::Sqrt, &squares[1..]));
        let t = self.when(x.absolute(), Relation::Gt, 0.5, [root, x.absolute()]);
        self.odd_series(t, square, &ASIN)
    }

    /// What is left of `x` after the nearest even number.
    fn part_of_turn(&mut self, x: Src) -> Src {
        let half = self.times(x, 0.5);
        let turns = self.float(Alu::Rnde, &[half]);
        self.float(Alu::Mad, &[turns, single(-2.0), x])
    }

    fn small_sine(&mut self, t: Src) -> Src {
        let square = self.float(Alu::Mul, &[t, t]);
        let series = self.polynomial(square, &SINPI);
        self.float(Alu::Mul, &[t, series])
    }

    /// Makes up for what is lost in rounding 1 + x.
    fn log1p(&mut self, x: Src) -> Src {
        let sum = self.plus(x, 1.0);
        let (logarithm, kept) = (self.logarithm(sum, (LN_2, 1.0), false), self.plus(sum, -1.0));
        let lost = self.float(Alu::Add, &[x, kept.negated()]);
        let inverse = self.float(Alu::Inv, &[sum]);
        let better = self.float(Alu::Mad, &[lost, inverse, logarithm]);
        self.when(logarithm.absolute(), Relation::Lt, 16.0, [better, logarithm])
    }

    /// ln(1 + near), or ln(2 t) where the square of t would drown the 1.
    fn inverse_hyperbolic(&mut self, t: Src, near: Src) -> Src {
        let (is_far, far) = (self.compare(Relation::Gt, t, single(4096.0)), self.plus(t, -1.0));
        let (excess, doubling) =
            (self.select(is_far, far, near), self.select(is_far, single(LN_2), single(0.0)));
        let logarithm = self.log1p(excess);
        self.float(Alu::Add, &[logarithm, doubling])
    }

    fn complementary_error(&mut self, x: Src) -> Src {
        let t = self.when(x.absolute(), Relation::Gt, 10.1, [single(10.1), x.absolute()]);
        let divisor = self.plus(t, 2.0);
        let inverse = self.float(Alu::Inv, &[divisor]);
        let mapped = self.float(Alu::Mad, &[inverse, single(-4.0), single(1.0)]);
        let (series, square) = (self.polynomial(mapped, &ERFC), self.float(Alu::Mul, &[t, t]));
        let (scaled, lost) =
            (self.float(Alu::Mul, &[series, inverse]), self.float(Alu::Mad, &[t, t, square.negated()]));
        let scaled = self.float(Alu::Mad, &[scaled.negated(), lost, scaled]);
        let decay = self.exponential(square.negated(), LOG2_E, false);
        let tail = self.float(Alu::Mul, &[scaled, decay]);
        let mirrored = self.plus(tail.negated(), 2.0);
        self.when(x, Relation::Lt, 0.0, [mirrored, tail])
    }

    /// Stirling's series for z = |x| + 5 in double precision, then the recurrence, and for x < 0 the reflection.
    fn gamma(&mut self, x: Src) -> Option<Src> {
        let double = |b: &mut Self, src| b.alu(Alu::Mov, Ty::Df, &[src]);
        let clamped = self.float(Alu::Min, &[x.absolute(), single(60.0)]);
        let y = double(self, clamped);
        let z = self.plus(y, 5.0);
        let rough = self.alu(Alu::Mov, Ty::F, &[z]);
        // ln z = n ln 2 + 2 atanh((z - 2^n) / (z + 2^n))
        let n = self.float(Alu::Log, &[rough]);
        let n = self.float(Alu::Rnde, &[n]);
        let power = self.float(Alu::Exp, &[n]);
        let (n, power) = (double(self, n), double(self, power));
        let [below, above] = [power.negated(), power].map(|term| self.float(Alu::Add, &[z, term]));
        let inverse = self.reciprocal(above, 0.0);
        let s = self.float(Alu::Mul, &[below, inverse]);
        let square = self.float(Alu::Mul, &[s, s]);
        let (series, whole) = (
            self.polynomial(square, &[1.0, 3.0, 5.0, 7.0, 9.0, 11.0].map(|odd| 2.0 / odd)),
            self.times(n, LN_2),
        );
        let ln_z = self.float(Alu::Mad, &[s, series, whole]);

        let inverse = self.reciprocal(z, 0.0);
        let square = self.float(Alu::Mul, &[inverse, inverse]);
        let (series, start) = (
            self.polynomial(square, &[1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0]),
            self.plus(z.negated(), TAU.ln() / 2.0),
        );
        let (rest, factor) = (self.float(Alu::Mad, &[inverse, series, start]), self.plus(z, -0.5));
        let ln_gamma = self.float(Alu::Mad, &[factor, ln_z, rest]);
        let exponent = self.times(ln_gamma, LOG2_E);
        let whole = self.alu(Alu::Mov, Ty::D, &[exponent]);
        let rounded = double(self, whole);
        let fraction = self.float(Alu::Add, &[exponent, rounded.negated()]);
        let fraction = self.alu(Alu::Mov, Ty::F, &[fraction]);
        let mantissa = self.float(Alu::Exp, &[fraction]);
        let (mantissa, scale) =
            (double(self, mantissa), self.alu(Alu::Shl, Ty::Q, &[whole, Src::Imm(52, Ty::D)]));
        let gamma = self.alu(Alu::Add, Ty::Q, &[mantissa.cast(Ty::Q), scale]).cast(Ty::Df);

        // (y + 1) (y + 2) (y + 3) (y + 4)
        let product = self.polynomial(y, &[24.0, 50.0, 35.0, 10.0, 1.0]);
        let sine = self.elementary("sinpi", x)?;
        let sine = self.when(sine, Relation::Eq, 0.0, [single(f64::NAN), sine]);
        let (signed, is_positive) = (self.times_sign(clamped, x), self.compare(Relation::Ge, x, single(0.0)));
        let factor = self.select(is_positive, signed, sine);
        let (factor, reflected) = (double(self, factor), self.times(product, PI));
        let (dividend, divisor) =
            (self.select(is_positive, gamma, reflected), self.select(is_positive, product, gamma));
        let divisor = self.float(Alu::Mul, &[divisor, factor]);
        let quotient = self.float(Alu::Divm, &[dividend, divisor]);
        Some(self.alu(Alu::Mov, Ty::F, &[quotient]))
    }
}
