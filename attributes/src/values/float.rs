//! The classes that a floating-point result may be in, worked out one class of each operand at a time.
//!
//! Rounding is to nearest, as it is outside the constrained intrinsics. Any NaN result may be either kind.

use attrium_ir::attributes::FpClass;
use attrium_ir::{BinaryOp, FloatKind, FloatPredicate};
use attrium_program::Intrinsic;

const NEGATIVE: FpClass = FpClass::from_bits_retain(0x03c);
const POSITIVE: FpClass = FpClass::from_bits_retain(0x3c0);
const FINITE: FpClass = FpClass::ZERO.union(FpClass::SUB).union(FpClass::NORM);
const NUMBERS: FpClass = FINITE.union(FpClass::INF);

fn each(set: FpClass) -> impl Iterator<Item = FpClass> + Clone {
    (0..10).map(|bit| FpClass::from_bits_retain(1 << bit)).filter(move |&class| set.contains(class))
}

fn map(set: FpClass, op: impl Fn(FpClass) -> FpClass) -> FpClass {
    each(set).map(|class| if FpClass::NAN.contains(class) { FpClass::NAN } else { op(class) }).collect()
}

fn sign(class: FpClass) -> FpClass {
    if NEGATIVE.contains(class) { NEGATIVE } else { POSITIVE }
}

pub(super) fn negate(set: FpClass) -> FpClass {
    // The classes of numbers run from -inf to +inf, so negating mirrors them.
    (set & FpClass::NAN) | FpClass::from_bits_retain((set & NUMBERS).bits().reverse_bits() >> 4)
}

/// The classes of `set` with either sign.
pub(super) fn either_sign(set: FpClass) -> FpClass {
    set | negate(set)
}

/// The set if subnormal numbers may be taken for zero.
pub(super) fn flushed(set: FpClass) -> FpClass {
    if set.intersects(FpClass::SUB) { set | FpClass::ZERO } else { set }
}

/// The widths of the exponent and of the fraction, for the formats that are laid out as IEEE 754 says.
pub(super) fn format(kind: FloatKind) -> Option<(u32, u32)> {
    match kind {
        FloatKind::Half => Some((5, 10)),
        FloatKind::BFloat => Some((8, 7)),
        FloatKind::Float => Some((8, 23)),
        FloatKind::Double => Some((11, 52)),
        FloatKind::Fp128 => Some((15, 112)),
        FloatKind::X86Fp80 | FloatKind::PpcFp128 => None,
    }
}

/// The classes of the encodings whose known bits are `zeros` and `ones`.
pub(super) fn classify(kind: FloatKind, zeros: u128, ones: u128) -> FpClass {
    let Some((exponent_bits, fraction_bits)) = format(kind) else { return FpClass::all() };
    let fraction = (1u128 << fraction_bits) - 1;
    let exponent = ((1u128 << exponent_bits) - 1) << fraction_bits;
    let (quiet, sign_bit) = (1 << (fraction_bits - 1), 1u128 << (exponent_bits + fraction_bits));
    let (may_be_clear, may_be_full) = (|field| ones & field == 0, |field| zeros & field == 0);
    let may_be_set = |field| zeros & field != field;
    let possible = [
        (FpClass::ZERO, may_be_clear(exponent | fraction)),
        (FpClass::SUB, may_be_clear(exponent) && may_be_set(fraction)),
        (FpClass::NORM, may_be_set(exponent) && ones & exponent != exponent),
        (FpClass::INF, may_be_full(exponent) && may_be_clear(fraction)),
        (FpClass::QNAN, may_be_full(exponent | quiet)),
        (FpClass::SNAN, may_be_full(exponent) && may_be_clear(quiet) && may_be_set(quiet - 1)),
    ];
    let mut classes: FpClass = possible.into_iter().filter(|entry| entry.1).map(|entry| entry.0).collect();
    classes -= if may_be_clear(sign_bit) { FpClass::empty() } else { POSITIVE };
    classes - if may_be_full(sign_bit) { FpClass::empty() } else { NEGATIVE }
}

fn add(a: FpClass, b: FpClass) -> FpClass {
    let (infinite, zero) = (|class| FpClass::INF.contains(class), |class| FpClass::ZERO.contains(class));
    match () {
        () if infinite(a) && b == negate(a) => FpClass::NAN,
        () if zero(a) && b == negate(a) => FpClass::PZERO,
        () if infinite(a) || zero(b) => a,
        () if infinite(b) || zero(a) => b,
        () if sign(a) == sign(b) => sign(a) & (FpClass::INF | FpClass::NORM | (a & b)),
        () => FpClass::PZERO | FpClass::SUB | FpClass::NORM,
    }
}

fn multiply(a: FpClass, b: FpClass) -> FpClass {
    let signs = if sign(a) == sign(b) { POSITIVE } else { NEGATIVE };
    match ((a | b).intersects(FpClass::ZERO), (a | b).intersects(FpClass::INF)) {
        (true, true) => FpClass::NAN,
        (true, false) => signs & FpClass::ZERO,
        (false, true) => signs & FpClass::INF,
        (false, false) => signs,
    }
}

/// A class that behaves in a product as one divided by `class` does.
fn reciprocal(class: FpClass) -> FpClass {
    match () {
        () if FpClass::ZERO.contains(class) => sign(class) & FpClass::INF,
        () if FpClass::INF.contains(class) => sign(class) & FpClass::ZERO,
        () => class,
    }
}

/// `same` tells that both operands are one value.
pub(super) fn binary(op: BinaryOp, a: FpClass, b: FpClass, same: bool) -> FpClass {
    let one = |a: FpClass, b: FpClass| match op {
        BinaryOp::FAdd => add(a, b),
        BinaryOp::FSub => add(a, negate(b)),
        BinaryOp::FMul => multiply(a, b),
        BinaryOp::FDiv => multiply(a, reciprocal(b)),
        _ if FpClass::INF.contains(a) || FpClass::ZERO.contains(b) => FpClass::NAN,
        _ => sign(a) & FINITE,
    };
    map(a, |a| map(if same { a } else { b }, |b| one(a, b)))
}

/// The results of converting to a wider format, or to a narrower one.
pub(super) fn convert(set: FpClass, widens: bool, keeps_subnormals: bool) -> FpClass {
    map(set, |class| match class {
        _ if (FpClass::ZERO | FpClass::INF).contains(class) => class,
        _ if widens && keeps_subnormals => class,
        _ if widens => sign(class) & FpClass::NORM,
        _ if FpClass::SUB.contains(class) => sign(class) & (FpClass::SUB | FpClass::ZERO | FpClass::NORM),
        _ => sign(class),
    })
}

pub(super) fn intrinsic(intrinsic: Intrinsic, [a, b, c]: [FpClass; 3], squares: bool) -> FpClass {
    let keeps = |class: FpClass| (FpClass::ZERO | FpClass::INF).contains(class);
    match intrinsic {
        Intrinsic::FAbs => either_sign(a) - NEGATIVE,
        Intrinsic::CopySign => {
            let signs = each(b).map(|class| if NUMBERS.contains(class) { sign(class) } else { NUMBERS });
            either_sign(a) & (FpClass::NAN | signs.collect())
        }
        Intrinsic::Sqrt => map(a, |class| match class {
            FpClass::PSUB | FpClass::PNORM => FpClass::PNORM,
            FpClass::NINF | FpClass::NNORM | FpClass::NSUB => FpClass::NAN,
            _ => class,
        }),
        Intrinsic::Round => {
            map(a, |class| if keeps(class) { class } else { sign(class) & (FpClass::ZERO | FpClass::NORM) })
        }
        Intrinsic::Exp => map(a, |_| POSITIVE),
        Intrinsic::FlushedExp => map(a, |_| POSITIVE - FpClass::SUB),
        Intrinsic::Log => map(a, |class| match class {
            FpClass::NZERO | FpClass::PZERO => FpClass::NINF,
            FpClass::PINF => class,
            FpClass::PSUB | FpClass::PNORM => FINITE - FpClass::NZERO,
            _ => FpClass::NAN,
        }),
        Intrinsic::SinCos => map(a, |class| if FpClass::INF.contains(class) { FpClass::NAN } else { FINITE }),
        Intrinsic::FMin | Intrinsic::FMax => {
            // With no NaN, the result lies at or beyond the nearer end of each operand. Zeros are not ordered.
            let oriented = |set| if intrinsic == Intrinsic::FMax { set } else { negate(set) };
            let from = |set: FpClass| {
                let lowest = (oriented(set)
                    | if set.intersects(FpClass::ZERO) { FpClass::ZERO } else { FpClass::empty() })
                .bits();
                if set.intersects(FpClass::NAN) {
                    NUMBERS
                } else {
                    FpClass::from_bits_truncate(lowest | lowest.wrapping_neg())
                }
            };
            let any = map(a | b, |class| if FpClass::ZERO.contains(class) { FpClass::ZERO } else { class });
            any & (FpClass::NAN | oriented(from(a) & from(b)))
        }
        Intrinsic::FMinNumber | Intrinsic::FMaxNumber => {
            let either = if intrinsic == Intrinsic::FMinNumber { Intrinsic::FMin } else { Intrinsic::FMax };
            let both_nan = a.intersects(FpClass::NAN) && b.intersects(FpClass::NAN);
            self::intrinsic(either, [a, b, c], squares) & if both_nan { FpClass::all() } else { NUMBERS }
        }
        Intrinsic::Fma => {
            // A fused product is exact, so it may stand for any finite number of its sign.
            let sums = binary(BinaryOp::FAdd, binary(BinaryOp::FMul, a, b, squares), c, false);
            map(sums, |class| if FpClass::ZERO.contains(class) { class } else { sign(class) })
        }
        _ => FpClass::all(),
    }
}

/// The classes of `a` that may stand in the relation `predicate` to a member of `b`.
pub(super) fn satisfying(a: FpClass, predicate: FloatPredicate, b: FpClass) -> FpClass {
    let rank =
        |class: FpClass| if FpClass::ZERO.contains(class) { FpClass::PZERO.bits() } else { class.bits() };
    let outcomes = |a: FpClass, b: FpClass| match rank(a).cmp(&rank(b)) {
        _ if (a | b).intersects(FpClass::NAN) => 8,
        std::cmp::Ordering::Less => 4,
        std::cmp::Ordering::Greater => 2,
        _ if (FpClass::ZERO | FpClass::INF).contains(a) => 1,
        _ => 7,
    };
    each(a).filter(|&a| each(b).any(|b| outcomes(a, b) & predicate as u8 != 0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn class(value: f32) -> FpClass {
        classify(FloatKind::Float, (!value.to_bits()).into(), value.to_bits().into())
    }

    fn samples() -> impl Iterator<Item = f32> + Clone {
        let magnitudes =
            [0.0, 1e-45, 1e-38, f32::MIN_POSITIVE, 1.3e-38, 1e-20, 0.4, 1.0, 3.0, 1e20, f32::MAX];
        magnitudes.into_iter().chain([f32::INFINITY, f32::NAN]).flat_map(|value| [value, -value])
    }

    #[test]
    fn every_result_on_the_host_lies_in_its_classes() {
        let none = FpClass::empty();
        for (x, y) in samples().flat_map(|x| samples().map(move |y| (x, y))) {
            let (a, b) = (class(x), class(y));
            assert_eq!(a.bits().count_ones(), 1);
            let cases = [
                (binary(BinaryOp::FAdd, a, b, false), x + y),
                (binary(BinaryOp::FSub, a, b, false), x - y),
                (binary(BinaryOp::FMul, a, b, false), x * y),
                (binary(BinaryOp::FDiv, a, b, false), x / y),
                (binary(BinaryOp::FRem, a, b, false), x % y),
                (negate(a), -x),
                (intrinsic(Intrinsic::FAbs, [a, none, none], false), x.abs()),
                (intrinsic(Intrinsic::Sqrt, [a, none, none], false), x.sqrt()),
                (intrinsic(Intrinsic::Log, [a, none, none], false), x.ln()),
                (intrinsic(Intrinsic::Exp, [a, none, none], false), x.exp()),
                (intrinsic(Intrinsic::Round, [a, none, none], false), x.floor()),
                (intrinsic(Intrinsic::CopySign, [a, b, none], false), x.copysign(y)),
                (intrinsic(Intrinsic::FMax, [a, b, none], false), x.max(y)),
                (intrinsic(Intrinsic::FMin, [a, b, none], false), x.min(y)),
                (intrinsic(Intrinsic::FMaxNumber, [a, b, none], false), x.max(y)),
                (intrinsic(Intrinsic::FMinNumber, [a, b, none], false), x.min(y)),
            ];
            for (number, (classes, value)) in cases.into_iter().enumerate() {
                assert!(classes.contains(class(value)), "case {number}: {x:e}, {y:e} gives {value:e}");
            }
            for z in samples() {
                let classes = intrinsic(Intrinsic::Fma, [a, b, class(z)], false);
                assert!(classes.contains(class(x.mul_add(y, z)) | class(x * y + z)), "{x:e} * {y:e} + {z:e}");
            }
            assert!(
                x.partial_cmp(&y) != Some(std::cmp::Ordering::Less)
                    || satisfying(a, FloatPredicate::Olt, b) == a
            );
            assert!(x != y || satisfying(a, FloatPredicate::Oeq, b) == a);
        }
    }
}
