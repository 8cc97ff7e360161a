//! Integers of any width: instructions, intrinsics and OpenCL's functions.
//!
//! Each is its mathematical definition, cut to the width at the end. Instructions on at most 64 bits
//! take the quicker way of the parent module.

use attrium_ir::{BinaryOp, Flags, IntPredicate};
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive, Zero};

use super::value::{Datum, fits};
use super::{Flow, require, unsupported};
use crate::interpret::arithmetic;

fn check_division(op: BinaryOp, width: u32, a: &Datum, b: &Datum) -> Flow {
    require(b.bits()? != 0, "division by zero")?;
    let by_minus_one =
        matches!(op, BinaryOp::SDiv | BinaryOp::SRem) && b.number(width, true) == Some((-1).into());
    require(
        !by_minus_one || a.number(width, true).is_some_and(|a| fits(&-a, width, true)),
        "division overflow",
    )
}

/// The exact result of an operation on numbers; `None` is poison.
fn exact(op: BinaryOp, flags: Flags, width: u32, a: &BigInt, b: &BigInt) -> Option<BigInt> {
    let shift = || b.to_u32().filter(|&shift| shift < width);
    let lossless = |result: BigInt, factor: BigInt| {
        (!flags.contains(Flags::EXACT) || &result * factor == *a).then_some(result)
    };
    match op {
        BinaryOp::Add => Some(a + b),
        BinaryOp::Sub => Some(a - b),
        BinaryOp::Mul => Some(a * b),
        BinaryOp::Shl => Some(a << shift()?),
        BinaryOp::LShr | BinaryOp::AShr => lossless(a >> shift()?, BigInt::from(1) << shift()?),
        BinaryOp::UDiv | BinaryOp::SDiv => lossless(a / b, b.clone()),
        BinaryOp::URem | BinaryOp::SRem => Some(a % b),
        BinaryOp::And => Some(a & b),
        BinaryOp::Or => (!flags.contains(Flags::DISJOINT) || (a & b).is_zero()).then(|| a | b),
        BinaryOp::Xor => Some(a ^ b),
        BinaryOp::FAdd | BinaryOp::FSub | BinaryOp::FMul | BinaryOp::FDiv | BinaryOp::FRem => None,
    }
}

fn any_width(op: BinaryOp, flags: Flags, width: u32, a: &Datum, b: &Datum) -> Option<Datum> {
    let result = |signed| exact(op, flags, width, &a.number(width, signed)?, &b.number(width, signed)?);
    for (flag, signed) in [(Flags::NUW, false), (Flags::NSW, true)] {
        if flags.contains(flag) && !fits(&result(signed)?, width, signed) {
            return None;
        }
    }
    Some(Datum::wrap(&result(matches!(op, BinaryOp::AShr | BinaryOp::SDiv | BinaryOp::SRem))?, width))
}

pub fn binary(op: BinaryOp, flags: Flags, width: u32, a: &Datum, b: &Datum) -> Flow<Datum> {
    if matches!(op, BinaryOp::UDiv | BinaryOp::URem | BinaryOp::SDiv | BinaryOp::SRem) {
        check_division(op, width, a, b)?;
    }
    Ok(match (a, b) {
        (&Datum::Bits(a), &Datum::Bits(b)) => arithmetic::integer(op, flags, width, a, b).into(),
        _ => any_width(op, flags, width, a, b).unwrap_or(Datum::Poison),
    })
}

pub fn compare(predicate: IntPredicate, flags: Flags, width: u32, a: &Datum, b: &Datum) -> Datum {
    match (a, b) {
        (&Datum::Bits(a), &Datum::Bits(b)) => arithmetic::compare(predicate, flags, width, a, b).into(),
        (Datum::Wide(a), Datum::Wide(b)) => {
            // Two numbers of two bits, with the same signs and in the same order.
            let small = |x: &BigInt, y: &BigInt| 2 * u64::from(x.bit((width - 1).into())) + u64::from(x > y);
            arithmetic::compare(predicate, flags, 2, small(a, b), small(b, a)).into()
        }
        _ => Datum::Poison,
    }
}

/// The nearest number that `width` bits can hold.
pub fn saturate(number: BigInt, width: u32, signed: bool) -> BigInt {
    let end: BigInt = BigInt::from(1) << (width - u32::from(signed));
    number.clamp(if signed { -&end } else { BigInt::ZERO }, end - 1)
}

/// The exact result of a function that takes its operands as `signed`; `None` is poison.
pub fn function(name: &str, width: u32, signed: bool, operands: &[Datum]) -> Flow<Option<BigInt>> {
    let numbers: Option<Vec<BigInt>> = operands.iter().map(|operand| operand.number(width, signed)).collect();
    let (Some(numbers), Some(bits)) = (numbers, operands[0].number(width, false)) else { return Ok(None) };
    let reversed = |unit: u32| {
        let piece = |at: u32| ((&bits >> at) & BigInt::from((1 << unit) - 1)) << (width - unit - at);
        (0..width).step_by(unit as usize).map(piece).sum()
    };
    let amount =
        |at: usize| (operands[at].number(width, false).unwrap_or_default() % width).to_u32().unwrap_or(0);
    let zero_is_poison = bits.is_zero() && numbers.get(1).is_some_and(|flag| !flag.is_zero());
    Ok(Some(match (name, &numbers[..]) {
        ("min", [a, b]) => a.min(b).clone(),
        ("max", [a, b]) => a.max(b).clone(),
        ("clamp", [a, low, high]) => a.max(low).min(high).clone(),
        ("cmp", [a, b]) => (a - b).signum(),
        ("abs", [a, flag]) if !flag.is_zero() && !fits(&a.abs(), width, true) => return Ok(None),
        ("abs", [a, ..]) => a.abs(),
        ("abs_diff", [a, b]) => (a - b).abs(),
        ("add.sat" | "add_sat", [a, b]) => saturate(a + b, width, signed),
        ("sub.sat" | "sub_sat", [a, b]) => saturate(a - b, width, signed),
        ("mad_sat", [a, b, c]) => saturate(a * b + c, width, signed),
        ("shl.sat", [a, b]) => {
            return Ok(exact(BinaryOp::Shl, Flags::empty(), width, a, b).map(|n| saturate(n, width, signed)));
        }
        ("add.with.overflow", [a, b]) => a + b,
        ("sub.with.overflow", [a, b]) => a - b,
        ("mul.with.overflow" | "mul24", [a, b]) => a * b,
        ("mad24", [a, b, c]) => a * b + c,
        ("mul_hi", [a, b]) => (a * b) >> width,
        ("mad_hi", [a, b, c]) => ((a * b) >> width) + c,
        ("hadd", [a, b]) => (a + b) >> 1,
        ("rhadd", [a, b]) => (a + b + 1) >> 1,
        ("upsample", [high, _]) => (high << width) + operands[1].bits()?,
        ("bitselect", [a, b, c]) => a & !c | b & c,
        ("ctpop" | "popcount", _) => bits.magnitude().count_ones().into(),
        ("ctlz" | "cttz", _) if zero_is_poison => return Ok(None),
        ("ctlz" | "clz", _) => (u64::from(width) - bits.bits()).into(),
        ("cttz" | "ctz", _) => bits.trailing_zeros().unwrap_or(width.into()).into(),
        ("bswap", _) => reversed(8),
        ("bitreverse", _) => reversed(1),
        ("rotate", _) => (((&bits << width) + &bits) << amount(1)) >> width,
        ("fshl", [a, b, _]) => (((a << width) + b) << amount(2)) >> width,
        ("fshr", [a, b, _]) => ((a << width) + b) >> amount(2),
        _ => return Err(unsupported(format!("the function {name}"))),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_way_and_the_general_way_agree() {
        use BinaryOp::*;
        for op in [Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor] {
            let flags: &[Flags] = match op {
                Add | Sub | Mul | Shl => &[Flags::NUW, Flags::NSW],
                UDiv | SDiv | LShr | AShr => &[Flags::EXACT],
                Or => &[Flags::DISJOINT],
                _ => &[],
            };
            for &flags in flags.iter().chain([&Flags::empty()]) {
                for (a, b) in (0..256).map(|both| (Datum::Bits(both / 16), Datum::Bits(both % 16))) {
                    let Ok(quick) = binary(op, flags, 4, &a, &b) else { continue };
                    let general = any_width(op, flags, 4, &a, &b).unwrap_or(Datum::Poison);
                    assert_eq!(quick, general, "{op:?} {flags:?} {a:?} {b:?}");
                }
            }
        }
    }
}
