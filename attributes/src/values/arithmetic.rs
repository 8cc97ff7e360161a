//! Integer operations on sets. Each gives the results that are not poison, and whether poison is possible.

use attrium_ir::{BinaryOp, CastOp, Flags, IntPredicate};
use attrium_program::Intrinsic;

use super::int::Int;
use attrium_ir::fold::{int_binary, sign_extend, truncate};

/// The results, if any, and whether poison is among them.
pub(super) type Outcome = (Option<Int>, bool);

/// The least and the greatest of some exact results.
type Bounds = (i128, i128);

fn unsigned(set: &Int) -> Bounds {
    (set.umin.into(), set.umax.into())
}

fn signed(set: &Int) -> Bounds {
    (set.smin.into(), set.smax.into())
}

/// The bounds of an operation that is monotone in each operand.
fn corners(a: Bounds, b: Bounds, op: impl Fn(i128, i128) -> i128) -> Bounds {
    let all = [op(a.0, b.0), op(a.0, b.1), op(a.1, b.0), op(a.1, b.1)];
    all.into_iter().fold((i128::MAX, i128::MIN), |(low, high), value| (low.min(value), high.max(value)))
}

/// What is left of `exact` within `limits`, and whether anything lay outside. The rest is poison if
/// `checked`, and else wraps.
fn fit(exact: Bounds, limits: Bounds, checked: bool) -> (Bounds, bool) {
    let overflows = exact.0 < limits.0 || exact.1 > limits.1;
    if checked || !overflows {
        return ((exact.0.max(limits.0), exact.1.min(limits.1)), overflows);
    }
    let size = limits.1 - limits.0 + 1;
    let shift = [-size, size].into_iter().find(|&by| exact.0 >= limits.0 - by && exact.1 <= limits.1 - by);
    (shift.map_or(limits, |by| (exact.0 + by, exact.1 + by)), false)
}

/// `set` with the bounds of the exact results, read as unsigned and as signed numbers.
fn bounded(set: Int, as_unsigned: Bounds, as_signed: Bounds, flags: Flags) -> Outcome {
    let full = Int::full(set.bits);
    let ((umin, umax), unsigned_poison) = fit(as_unsigned, unsigned(&full), flags.contains(Flags::NUW));
    let ((smin, smax), signed_poison) = fit(as_signed, signed(&full), flags.contains(Flags::NSW));
    let set = Int { umin: umin as u64, umax: umax as u64, smin: smin as i64, smax: smax as i64, ..set };
    ((umin <= umax && smin <= smax).then(|| set.reduce()).flatten(), unsigned_poison || signed_poison)
}

fn with_bits(bits: u32, zeros: u64, ones: u64) -> Int {
    Int { zeros: truncate(zeros, bits), ones: truncate(ones, bits), ..Int::full(bits) }
}

fn low_zeros(bits: u32, count: u32) -> Int {
    with_bits(bits, !u64::MAX.checked_shl(count).unwrap_or(0), 0)
}

/// A bit of a sum or difference is known if no unknown bit or carry can reach it.
fn sum_bits(a: &Int, b: &Int, subtract: bool) -> Int {
    let (unknown_a, unknown_b) = (!(a.zeros | a.ones) & a.mask(), !(b.zeros | b.ones) & a.mask());
    let value = if subtract { a.ones.wrapping_sub(b.ones) } else { a.ones.wrapping_add(b.ones) };
    let (most, least) = match subtract {
        true => (value.wrapping_add(unknown_a), value.wrapping_sub(unknown_b)),
        false => (value.wrapping_add(unknown_a).wrapping_add(unknown_b), value),
    };
    let unknown = (most ^ least) | unknown_a | unknown_b;
    with_bits(a.bits, !value & !unknown, value & !unknown)
}

fn shift(op: BinaryOp, flags: Flags, a: &Int, b: &Int) -> Outcome {
    let bits = a.bits;
    if b.umin >= bits.into() {
        return (None, true);
    }
    let (least, most) = (b.umin as u32, b.umax.min(u64::from(bits) - 1) as u32);
    let (amounts, full) = ((least.into(), most.into()), Int::full(bits));
    let known = |moved: &dyn Fn(u64) -> u64, vacated: u64, otherwise: Int| {
        if least == most { with_bits(bits, moved(a.zeros) | vacated, moved(a.ones)) } else { otherwise }
    };
    let (result, overflows) = match op {
        BinaryOp::Shl => {
            let set =
                known(&|v| v << least, !(u64::MAX << least), low_zeros(bits, a.trailing_zeros() + least));
            bounded(
                set,
                corners(unsigned(a), amounts, |v, n| v << n),
                corners(signed(a), amounts, |v, n| v << n),
                flags,
            )
        }
        BinaryOp::LShr => {
            let set = known(&|v| v >> least, !(a.mask() >> least), full);
            (Int { umin: a.umin >> most, umax: a.umax >> least, ..set }.reduce(), false)
        }
        _ => {
            let set = known(&|v| (sign_extend(v, bits) >> least) as u64, 0, full);
            bounded(set, unsigned(&full), corners(signed(a), amounts, |v, n| v >> n), Flags::empty())
        }
    };
    (
        result,
        overflows || b.umax >= bits.into() || (flags.contains(Flags::EXACT) && a.trailing_zeros() < most),
    )
}

fn divide(op: BinaryOp, a: &Int, b: &Int) -> Option<Int> {
    let full = Int::full(a.bits);
    let b = b.satisfying(IntPredicate::Ne, &Int::constant(a.bits, 0))?;
    let magnitude = |set: &Int| signed(set).0.abs().max(signed(set).1.abs());
    let within = |bounds: Bounds| bounded(full, unsigned(&full), bounds, Flags::NSW).0;
    match op {
        BinaryOp::UDiv => Int { umin: a.umin / b.umax, umax: a.umax / b.umin, ..full }.reduce(),
        BinaryOp::URem if a.umax < b.umin => Int { umin: a.umin, umax: a.umax, ..full }.reduce(),
        BinaryOp::URem => Int { umax: a.umax.min(b.umax - 1), ..full }.reduce(),
        BinaryOp::SDiv if b.smin > 0 || b.smax < 0 => within(corners(signed(a), signed(&b), |x, y| x / y)),
        BinaryOp::SDiv => within((-magnitude(a), magnitude(a))),
        _ => within((signed(a).0.clamp(1 - magnitude(&b), 0), signed(a).1.clamp(0, magnitude(&b) - 1))),
    }
}

pub(super) fn binary(op: BinaryOp, flags: Flags, a: &Int, b: &Int) -> Outcome {
    let bits = a.bits;
    let arithmetic = |set: Int, op: fn(i128, i128) -> i128| {
        bounded(set, corners(unsigned(a), unsigned(b), op), corners(signed(a), signed(b), op), flags)
    };
    let (result, poison) = match op {
        BinaryOp::Add => arithmetic(sum_bits(a, b, false), |x, y| x + y),
        BinaryOp::Sub => arithmetic(sum_bits(a, b, true), |x, y| x - y),
        BinaryOp::Mul => {
            arithmetic(low_zeros(bits, a.trailing_zeros() + b.trailing_zeros()), i128::saturating_mul)
        }
        BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem => {
            (divide(op, a, b), flags.contains(Flags::EXACT))
        }
        BinaryOp::Shl | BinaryOp::LShr | BinaryOp::AShr => shift(op, flags, a, b),
        BinaryOp::And => (
            Int { umax: a.umax.min(b.umax), ..with_bits(bits, a.zeros | b.zeros, a.ones & b.ones) }.reduce(),
            false,
        ),
        BinaryOp::Or => {
            let set = Int { umin: a.umin.max(b.umin), ..with_bits(bits, a.zeros & b.zeros, a.ones | b.ones) };
            (set.reduce(), flags.contains(Flags::DISJOINT) && a.zeros | b.zeros != a.mask())
        }
        BinaryOp::Xor => {
            let set = with_bits(
                bits,
                (a.zeros & b.zeros) | (a.ones & b.ones),
                (a.zeros & b.ones) | (a.ones & b.zeros),
            );
            let inverted =
                Int { umin: a.mask() - a.umax, umax: a.mask() - a.umin, smin: !a.smax, smax: !a.smin, ..set };
            (if b.ones == b.mask() { inverted } else { set }.reduce(), false)
        }
        BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem => {
            (Some(Int::full(bits)), true)
        }
    };
    match (result, a.as_constant(), b.as_constant()) {
        (Some(set), Some(a), Some(b)) => {
            (int_binary(op, bits, a, b).and_then(|v| set.meet(&Int::constant(bits, v))), poison)
        }
        _ => (result, poison),
    }
}

/// `trunc`, `zext` or `sext` to `bits` bits.
pub(super) fn cast(op: CastOp, flags: Flags, a: &Int, bits: u32) -> Outcome {
    let full = Int::full(bits);
    let extended = |value: u64| sign_extend(value, a.bits) as u64;
    match op {
        CastOp::Trunc => {
            let set = with_bits(bits, a.zeros, a.ones);
            let (result, poison) = bounded(set, unsigned(a), signed(a), flags);
            // Whichever reading is short enough not to wrap twice also bounds the other.
            let short = |(low, high): Bounds| {
                if high - low < full.umax.into() { Int::wrapped(bits, low as u64, high as u64) } else { full }
            };
            (result.and_then(|set| set.meet(&short(unsigned(a)))?.meet(&short(signed(a)))), poison)
        }
        CastOp::ZExt => {
            let checked = flags.contains(Flags::NNEG);
            let umax = if checked { a.umax.min(a.mask() >> 1) } else { a.umax };
            (
                Int { umin: a.umin, umax, ..with_bits(bits, a.zeros | !a.mask(), a.ones) }.reduce(),
                checked && a.smin < 0,
            )
        }
        _ => {
            let (umin, umax) = (truncate(extended(a.umin), bits), truncate(extended(a.umax), bits));
            let set = Int {
                umin,
                umax,
                smin: a.smin,
                smax: a.smax,
                ..with_bits(bits, extended(a.zeros), extended(a.ones))
            };
            (set.reduce(), false)
        }
    }
}

/// An intrinsic of two integers that yields `bits` bits. The second of `abs` and `ctlz` is their flag.
pub(super) fn intrinsic(intrinsic: Intrinsic, a: &Int, b: &Int, bits: u32) -> Option<Outcome> {
    let full = Int::full(bits);
    let chosen = |predicate: IntPredicate| {
        let (first, second) = (a.satisfying(predicate, b), b.satisfying(predicate, a));
        first.zip(second).map(|(first, second)| first.hull(&second)).or(first).or(second)
    };
    let saturated = |(low, high): Bounds| {
        let clamp = |value: i128| value.clamp(0, full.umax.into()) as u64;
        Int { umin: clamp(low), umax: clamp(high), ..full }.reduce()
    };
    let (low, high) = signed(a);
    Some(match intrinsic {
        Intrinsic::SMax => (chosen(IntPredicate::Sge), false),
        Intrinsic::SMin => (chosen(IntPredicate::Sle), false),
        Intrinsic::UMax => (chosen(IntPredicate::Uge), false),
        Intrinsic::UMin => (chosen(IntPredicate::Ule), false),
        Intrinsic::UAddSat => (saturated(corners(unsigned(a), unsigned(b), |x, y| x + y)), false),
        Intrinsic::USubSat => (saturated(corners(unsigned(a), unsigned(b), |x, y| x - y)), false),
        Intrinsic::Abs => {
            let limit = i128::from(full.smax) + i128::from(b.umin == 0);
            (saturated((low.max(-high), high.max(-low).min(limit))), b.umax > 0 && a.smin == full.smin)
        }
        Intrinsic::CountOnes => {
            (saturated(((a.umin > 0).into(), (!a.zeros & a.mask()).count_ones().into())), false)
        }
        Intrinsic::CountLeadingZeros | Intrinsic::CountTrailingZeros => {
            let least = a.umin.max(b.umin);
            let leading = |value: u64| i128::from(value.leading_zeros() - (64 - bits));
            let bounds = match intrinsic {
                Intrinsic::CountLeadingZeros => (leading(a.umax), leading(least)),
                _ if least == 0 => (0, bits.into()),
                _ => (0, i128::from(bits) - 1 - leading(a.umax)),
            };
            (saturated(bounds), b.umax > 0 && a.umin == 0)
        }
        Intrinsic::Compare => (Some(Int::wrapped(bits, u64::MAX, 1)), false),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::values::tests::{for_all, numbers};

    fn hull(bits: u32, members: &[u64]) -> Int {
        members.iter().map(|&member| Int::constant(bits, member)).reduce(|a, b| a.hull(&b)).unwrap()
    }

    fn is_below(a: Option<Int>, b: Option<Int>) -> bool {
        a.is_none_or(|a| b.is_some_and(|b| a.hull(&b) == b))
    }

    /// Whether the flags make this one case poison.
    fn breaks(op: BinaryOp, flags: Flags, bits: u32, x: u64, y: u64) -> bool {
        let exact = |x: i128, y: i128| match op {
            BinaryOp::Add => x + y,
            BinaryOp::Sub => x - y,
            BinaryOp::Mul => x.saturating_mul(y),
            BinaryOp::Shl => x << (y & 63),
            _ => 0,
        };
        let full = Int::full(bits);
        let outside = |value: i128, (low, high): Bounds| value < low || value > high;
        let signed_y = if op == BinaryOp::Shl { y as i64 } else { sign_extend(y, bits) };
        (flags.contains(Flags::NUW) && outside(exact(x.into(), y.into()), unsigned(&full)))
            || (flags.contains(Flags::NSW)
                && outside(exact(sign_extend(x, bits).into(), signed_y.into()), signed(&full)))
    }

    #[test]
    fn binary_operations_are_sound_and_monotone() {
        for_all((numbers(), 0..4u32), |((bits, xs, ys), flags)| {
            let flags = Flags::from_bits_truncate(flags);
            for &op in BinaryOp::ALL.iter().filter(|op| !op.is_float()) {
                let (all, poison) = binary(op, flags, &hull(bits, &xs), &hull(bits, &ys));
                let (some, some_poison) = binary(op, flags, &hull(bits, &xs[1..]), &hull(bits, &ys[1..]));
                assert!(is_below(some, all) && some_poison <= poison, "{op:?}: {some:?} {all:?}");
                for (x, y) in xs.iter().flat_map(|&x| ys.iter().map(move |&y| (x, y))) {
                    match int_binary(op, bits, x, y) {
                        Some(_) if breaks(op, flags, bits, x, y) => assert!(poison, "{op:?} {x} {y}"),
                        Some(_)
                            if op == BinaryOp::SDiv && x == 1 << (bits - 1) && y == truncate(!0, bits) => {}
                        Some(value) => assert!(all.unwrap().contains(value), "{op:?} {x} {y}"),
                        None => assert!(poison || y == 0 || bits == 64),
                    }
                }
            }
        });
    }

    #[test]
    fn casts_comparisons_and_rounding_are_sound_and_monotone() {
        for_all((numbers(), any::<u32>()), |((bits, xs, ys), pick)| {
            let (a, b, smaller) = (hull(bits, &xs), hull(bits, &ys), hull(bits, &xs[1..]));
            let (narrow, wide) = (1 + pick % bits, bits + pick % (65 - bits));
            for (op, to) in [(CastOp::Trunc, narrow), (CastOp::ZExt, wide), (CastOp::SExt, wide)] {
                let all = cast(op, Flags::empty(), &a, to).0;
                assert!(is_below(cast(op, Flags::empty(), &smaller, to).0, all), "{op:?}");
                let exact =
                    |x| truncate(if op == CastOp::SExt { sign_extend(x, bits) as u64 } else { x }, to);
                assert!(xs.iter().all(|&x| all.unwrap().contains(exact(x))), "{op:?}");
            }
            for &predicate in IntPredicate::ALL {
                let kept = a.satisfying(predicate, &b);
                assert!(
                    is_below(smaller.satisfying(predicate, &hull(bits, &ys[1..])), kept),
                    "{predicate:?}"
                );
                for &x in xs
                    .iter()
                    .filter(|&&x| ys.iter().any(|&y| attrium_ir::fold::compare(predicate, bits, x, y)))
                {
                    assert!(kept.unwrap().contains(x), "{predicate:?} {x}");
                }
            }
            assert!(
                is_below(Some(a), Some(a.rounded())) && is_below(Some(smaller.rounded()), Some(a.rounded()))
            );
            let (first, last) = a.as_wrapped().unwrap_or((0, a.mask()));
            assert!(xs.iter().all(|&x| Int::wrapped(bits, first, last).contains(x)));
        });
    }
}
