//! The spellings of floating-point numbers. LLVM 23 changed them, and still reads the old ones.

use attrium_ir::FloatKind;
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::ppc::DoubleDouble;
use rustc_apfloat::{Float, FloatConvert, Round, Status};

const DOUBLE_FRACTION: u32 = 52;

/// The encoding in `kind` of exactly the number that a `double` encodes, if there is one.
fn narrow(double: u64, kind: FloatKind) -> Option<u128> {
    match kind {
        FloatKind::Double => Some(double.into()),
        FloatKind::Float => narrow_to::<Single>(double),
        FloatKind::Half => narrow_to::<Half>(double),
        FloatKind::BFloat => narrow_to::<BFloat>(double),
        _ => None,
    }
}

fn narrow_to<F: Float>(double: u64) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    let (number, mut is_inexact) = (Double::from_bits(double.into()), false);
    let narrowed: F = number.convert(&mut is_inexact).value;
    // The conversion makes a signalling NaN quiet, but the constant must stay as it is written.
    let quiet_bit = u128::from(number.is_signaling()) << (F::PRECISION - 2);
    (!is_inexact).then(|| narrowed.to_bits() & !quiet_bit)
}

/// The `double` that equals a `float`. Unlike a cast, this keeps a signalling NaN as it is.
fn widen(float: u32) -> u64 {
    match f32::from_bits(float) {
        nan if nan.is_nan() => {
            u64::from(float >> 31) << 63 | 0x7ff << DOUBLE_FRACTION | u64::from(float & 0x7f_ffff) << 29
        }
        number => f64::from(number).to_bits(),
    }
}

/// The six digits and the exponent that LLVM prints for `number`, unless it falls back to hexadecimal.
fn short_decimal(number: f64) -> Option<String> {
    let short =
        Some(format!("{number:.5e}")).filter(|short| number.is_finite() && short.parse() == Ok(number))?;
    // With an odd significand, the number is an integer of `bits` bits over 10^`places`. LLVM cuts that to
    // about 20 bits before it rounds. If only six digits are left, one that should round up does not.
    let biased = (number.to_bits() >> DOUBLE_FRACTION & 0x7ff) as i32;
    let significand =
        number.to_bits() & ((1 << DOUBLE_FRACTION) - 1) | u64::from(biased > 0) << DOUBLE_FRACTION;
    let places = f64::from(1075 - biased.max(1) - significand.trailing_zeros() as i32).max(0.0);
    let bits = (number.abs().log2() + places * std::f64::consts::LOG2_10).floor() + 1.0;
    if bits <= 20.0 {
        return Some(short);
    }
    let long = format!("{number:.25e}");
    let digits = long.split_once('e')?.1.parse::<f64>().ok()? + 1.0 + places;
    let is_cut = digits - ((bits - 20.0) * 59.0 / 196.0).floor() <= 6.0;
    (!is_cut || long.starts_with(short.split_once('e')?.0)).then_some(short)
}

fn hex(digits: &[u8], most: usize) -> Option<u128> {
    let valid = (1..=most).contains(&digits.len()) && digits.iter().all(u8::is_ascii_hexdigit);
    u128::from_str_radix(str::from_utf8(digits).ok().filter(|_| valid)?, 16).ok()
}

/// The encoding of a number as LLVM 22 spells it: as a `double` that fits exactly, or by its format's letter.
pub fn parse_llvm_22(text: &[u8], kind: FloatKind) -> Option<u128> {
    let halves = |high, low| hex(high, 16).unwrap_or(0) << 64 | hex(low, 16).unwrap_or(0);
    match (text.strip_prefix(b"0x"), kind) {
        (Some([b'H', digits @ ..]), FloatKind::Half) | (Some([b'R', digits @ ..]), FloatKind::BFloat) => {
            hex(digits, 4)
        }
        (Some([b'K', digits @ ..]), FloatKind::X86Fp80) => {
            let (high, low) = digits.split_at(digits.len().min(4));
            hex(digits, 20).map(|_| halves(high, low))
        }
        // The lower half is written first.
        (Some([b'L', digits @ ..]), FloatKind::Fp128) | (Some([b'M', digits @ ..]), FloatKind::PpcFp128) => {
            let (low, high) = digits.split_at_checked(16).unwrap_or((&[], digits));
            hex(digits, 32).map(|_| halves(high, low))
        }
        (Some(digits), _) => hex(digits, 16).and_then(|double| narrow(double as u64, kind)),
        (None, _) => {
            let double = str::from_utf8(text).ok().filter(|text| text.contains('.'));
            double.and_then(|text| narrow(text.parse::<f64>().ok()?.to_bits(), kind))
        }
    }
}

/// The encoding of a number as LLVM 23 spells it: `f0x` and its bits, a special value, or digits to round.
pub fn parse_llvm_23(text: &str, kind: FloatKind) -> Option<u128> {
    if let Some(digits) = text.strip_prefix("f0x") {
        return hex(digits.as_bytes(), 32).filter(|_| digits.len() * 4 == kind.bits() as usize);
    }
    match kind {
        FloatKind::Half => parse::<Half>(text),
        FloatKind::BFloat => parse::<BFloat>(text),
        FloatKind::Float => parse::<Single>(text),
        FloatKind::Double => parse::<Double>(text),
        FloatKind::X86Fp80 => parse::<X87DoubleExtended>(text),
        FloatKind::Fp128 => parse::<Quad>(text),
        FloatKind::PpcFp128 => parse::<DoubleDouble>(text),
    }
}

fn parse<F: Float>(text: &str) -> Option<u128> {
    if text.contains('.') {
        let rounded = F::from_str_r(text, Round::NearestTiesToEven).ok()?;
        let is_lost = rounded.status.contains(Status::OVERFLOW)
            || rounded.status.contains(Status::UNDERFLOW) && rounded.value.is_zero();
        return (!is_lost).then(|| rounded.value.to_bits());
    }
    let name = text.strip_prefix(['+', '-'])?;
    let payload = |start| hex(name.strip_prefix(start)?.strip_suffix(')')?.as_bytes(), 32);
    let magnitude = match name {
        "inf" => F::INFINITY,
        "qnan" => F::NAN,
        _ if name.starts_with('s') => F::snan(Some(payload("snan(0x")?)),
        _ => F::qnan(Some(payload("nan(0x")?)),
    };
    Some(if text.starts_with('-') { -magnitude } else { magnitude }.to_bits())
}

/// `1.500000e+00`, if LLVM prints this `double` in decimal.
fn decimal_double(double: u64) -> Option<String> {
    let short = short_decimal(f64::from_bits(double))?;
    let (digits, exponent) = short.split_once('e')?;
    // Six digits are padded with a zero.
    Some(format!("{digits}0e{:+03}", exponent.parse::<i32>().ok()?))
}

/// A number as LLVM 22 prints it.
pub fn spell_llvm_22(kind: FloatKind, bits: u128) -> String {
    let (low, high) = (bits as u64, (bits >> 64) as u64);
    let as_double = |double| decimal_double(double).unwrap_or_else(|| format!("0x{double:X}"));
    match kind {
        FloatKind::Half => format!("0xH{low:04X}"),
        FloatKind::BFloat => format!("0xR{low:04X}"),
        FloatKind::X86Fp80 => format!("0xK{high:04X}{low:016X}"),
        FloatKind::Fp128 => format!("0xL{low:016X}{high:016X}"),
        FloatKind::PpcFp128 => format!("0xM{low:016X}{high:016X}"),
        FloatKind::Float => as_double(widen(low as u32)),
        FloatKind::Double => as_double(low),
    }
}

/// A number as LLVM 23 prints it, but for a NaN with a payload and a `ppc_fp128`, which are given by their bits.
pub fn spell_llvm_23(kind: FloatKind, bits: u128) -> String {
    let short = match kind {
        FloatKind::Half => spell::<Half>(bits),
        FloatKind::BFloat => spell::<BFloat>(bits),
        FloatKind::Float => spell::<Single>(bits),
        FloatKind::Double if f64::from_bits(bits as u64).is_finite() => decimal_double(bits as u64),
        FloatKind::Double => spell::<Double>(bits),
        FloatKind::X86Fp80 => spell::<X87DoubleExtended>(bits),
        FloatKind::Fp128 => spell::<Quad>(bits),
        FloatKind::PpcFp128 => None,
    };
    short.unwrap_or_else(|| format!("f0x{bits:0digits$X}", digits = kind.bits() as usize / 4))
}

/// A word or six digits, if they read back as the same bits.
fn spell<F: Float>(bits: u128) -> Option<String> {
    let number = F::from_bits(bits);
    let sign = if number.is_negative() { '-' } else { '+' };
    let text = match (number.is_finite(), number.is_nan()) {
        // A width of zero asks for an exponent, and `#` for the zeros at the end.
        (true, _) => format!("{number:#width$.6}", width = 0),
        (false, false) => format!("{sign}inf"),
        (false, true) => format!("{sign}qnan"),
    };
    (parse::<F>(&text) == Some(bits)).then_some(text)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn narrowing_accepts_exactly_the_floats(float in any::<f32>()) {
            let double = f64::from(float).to_bits();
            prop_assert_eq!(narrow(double, FloatKind::Float), Some(float.to_bits().into()));
            prop_assert_eq!(widen(float.to_bits()), double);
            prop_assert_eq!(narrow(double | 1, FloatKind::Float), None);
        }

        #[test]
        fn a_signalling_nan_keeps_its_bits(payload in 1..1u32 << 22) {
            let float = f32::INFINITY.to_bits() | payload;
            prop_assert_eq!(narrow(widen(float), FloatKind::Float), Some(float.into()));
            prop_assert_eq!(narrow(widen(float) | 1, FloatKind::Float), None);
        }

        #[test]
        fn any_encoding_reads_back(kind in prop::sample::select(FloatKind::ALL), bits: u128, zeros in 0..80u32) {
            let bits = bits >> (128 - kind.bits()) >> zeros << zeros;
            prop_assert_eq!(parse_llvm_22(spell_llvm_22(kind, bits).as_bytes(), kind), Some(bits));
            prop_assert_eq!(parse_llvm_23(&spell_llvm_23(kind, bits), kind), Some(bits));
        }
    }
}
