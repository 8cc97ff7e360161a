//! What each arithmetic or logical instruction computes, by its name.

use super::storage::Cell;
use crate::number::truncate;

#[derive(Clone, Copy)]
pub enum Operation {
    Move,
    Select,
    SetPredicate,
    /// Whether it holds when the first is less, equal, greater, or unordered.
    Compare([bool; 4]),
    Logic(fn(Cell, Cell) -> Cell),
    /// Any function of three bits, by its truth table.
    Table(u8),
    /// Moves the bits of an element of some width by a count.
    Shift(fn(u64, u32, u32) -> u64),
    /// On exact integers. The low bits of its result depend only on the low bits of its sources.
    Ring(fn([i128; 3]) -> i128),
    Integer(fn([i128; 3]) -> Option<i128>),
    /// Gives the operands of the multiply-add that it amounts to.
    Fused(fn([f64; 3]) -> [f64; 3]),
    Float(fn([f64; 3]) -> f64),
    /// Hardware only approximates it, so it is rounded the wrong way: no result may depend on that.
    Rough(fn([f64; 3]) -> f64),
}

pub fn on_floats(name: &str) -> Option<(usize, Operation)> {
    use Operation::{Float, Fused, Rough};
    Some(match name {
        "add" => (2, Fused(|[a, b, _]| [a, 1.0, b])),
        "mul" => (2, Fused(|[a, b, _]| [a, b, 0f64.copysign(a * b)])),
        "mad" => (3, Fused(|operands| operands)),
        "divm" => (2, Float(|[a, b, _]| a / b)),
        "div" => (2, Rough(|[a, b, _]| a / b)),
        "min" => {
            (2, Float(|[a, b, _]| if a == b { f64::from_bits(a.to_bits() | b.to_bits()) } else { a.min(b) }))
        }
        "max" => {
            (2, Float(|[a, b, _]| if a == b { f64::from_bits(a.to_bits() & b.to_bits()) } else { a.max(b) }))
        }
        "inv" => (1, Rough(|x| x[0].recip())),
        "sqrtm" => (1, Float(|x| x[0].sqrt())),
        "sqrt" => (1, Rough(|x| x[0].sqrt())),
        "rsqrt" => (1, Rough(|x| x[0].sqrt().recip())),
        "exp" => (1, Rough(|x| x[0].exp2())),
        "log" => (1, Rough(|x| rough_logarithm(x[0]))),
        "sin" => (1, Rough(|x| x[0].sin())),
        "cos" => (1, Rough(|x| x[0].cos())),
        "frc" => (1, Float(|x| x[0] - x[0].floor())),
        "rndd" => (1, Float(|x| x[0].floor())),
        "rndu" => (1, Float(|x| x[0].ceil())),
        "rnde" => (1, Float(|x| x[0].round_ties_even())),
        "rndz" => (1, Float(|x| x[0].trunc())),
        _ => return None,
    })
}

/// The hardware's error does not shrink with the result, so it is many units in the last place near 1.
fn rough_logarithm(x: f64) -> f64 {
    x.log2() + if x == 1.0 { 0.0 } else { 2f64.powi(-22) }
}

pub fn not(a: Cell) -> Cell {
    Cell { bits: !a.bits, ..a }
}

fn and(a: Cell, b: Cell) -> Cell {
    Cell { bits: a.bits & b.bits, unset: (a.unset | b.unset) & (a.bits | a.unset) & (b.bits | b.unset) }
}

fn rotate_left(bits: u64, count: u32, width: u32) -> u64 {
    let bits = u128::from(truncate(bits, width));
    ((bits << width | bits) << (count % width) >> width) as u64
}

pub fn on_integers(name: &str) -> Option<(usize, Operation)> {
    use Operation::{Integer, Logic, Ring, Shift};
    Some(match name {
        "add" => (2, Ring(|[a, b, _]| a + b)),
        "add3" => (3, Ring(|[a, b, c]| a + b + c)),
        "mul" => (2, Ring(|[a, b, _]| a * b)),
        "mad" => (3, Ring(|[a, b, c]| a * b + c)),
        "mulh" => (2, Integer(|[a, b, _]| Some((a * b) >> 32))),
        "avg" => (2, Integer(|[a, b, _]| Some((a + b + 1) >> 1))),
        "div" => (2, Integer(|[a, b, _]| a.checked_div(b))),
        "mod" => (2, Integer(|[a, b, _]| a.checked_rem(b))),
        "min" => (2, Integer(|[a, b, _]| Some(a.min(b)))),
        "max" => (2, Integer(|[a, b, _]| Some(a.max(b)))),
        "lzd" => (1, Integer(|x| Some((x[0] as u32).leading_zeros().into()))),
        "cbit" => (1, Integer(|x| Some((x[0] as u32).count_ones().into()))),
        "fbl" => (1, Integer(|x| Some(if x[0] == 0 { -1 } else { x[0].trailing_zeros().into() }))),
        "bfrev" => (1, Integer(|x| Some((x[0] as u32).reverse_bits().into()))),
        "not" => (1, Logic(|a, _| not(a))),
        "and" => (2, Logic(and)),
        "or" => (2, Logic(|a, b| not(and(not(a), not(b))))),
        "xor" => (2, Logic(|a, b| Cell { bits: a.bits ^ b.bits, unset: a.unset | b.unset })),
        "shl" => (2, Shift(|bits, count, _| bits << count)),
        "shr" => (2, Shift(|bits, count, _| bits >> count)),
        "asr" => (2, Shift(|bits, count, _| (bits as i64 >> count) as u64)),
        "rol" => (2, Shift(rotate_left)),
        "ror" => (2, Shift(|bits, count, width| rotate_left(bits, width - count % width, width))),
        "setp" => (1, Operation::SetPredicate),
        _ => return None,
    })
}

pub fn relation(name: &str) -> Option<(usize, Operation)> {
    let [less, equal, greater] =
        [["lt", "le", "ne"], ["eq", "le", "ge"], ["gt", "ge", "ne"]].map(|r| r.contains(&name));
    (less || equal || greater).then_some((2, Operation::Compare([less, equal, greater, name == "ne"])))
}
