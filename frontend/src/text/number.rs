//! Conversions between the spellings of numbers and their bits.

use attrium_ir::FloatKind;

const DOUBLE_FRACTION: u32 = 52;

/// The encoding in `kind` of exactly the number that a `double` encodes, if there is one.
pub fn narrow(double: u64, kind: FloatKind) -> Option<u64> {
    let (exponent_bits, fraction_bits) = match kind {
        FloatKind::Double => return Some(double),
        FloatKind::Float => (8, 23),
        FloatKind::Half => (5, 10),
        FloatKind::BFloat => (8, 7),
        _ => return None,
    };
    let sign = double >> 63 << (exponent_bits + fraction_bits);
    let fraction = double & ((1 << DOUBLE_FRACTION) - 1);
    let all_ones = (1 << exponent_bits) - 1;
    let dropped = DOUBLE_FRACTION - fraction_bits;
    let (exponent, fraction, dropped) = match (double >> DOUBLE_FRACTION & 0x7ff) as i32 {
        0 => return (fraction == 0).then_some(sign),
        0x7ff => (all_ones, fraction, dropped),
        biased => match biased - 1023 + all_ones / 2 {
            exponent if exponent >= all_ones => return None,
            exponent @ 1.. => (exponent, fraction, dropped),
            subnormal => (0, fraction | 1 << DOUBLE_FRACTION, dropped + (1 - subnormal) as u32),
        },
    };
    (fraction.trailing_zeros() >= dropped)
        .then(|| sign | (exponent as u64) << fraction_bits | fraction >> dropped)
}

/// The `double` that equals a `float`. Unlike a cast, this keeps a signalling NaN as it is.
pub fn widen(float: u32) -> u64 {
    match f32::from_bits(float) {
        nan if nan.is_nan() => {
            u64::from(float >> 31) << 63 | 0x7ff << DOUBLE_FRACTION | u64::from(float & 0x7f_ffff) << 29
        }
        number => f64::from(number).to_bits(),
    }
}

/// The six digits and the exponent that LLVM prints for `number`, unless it falls back to hexadecimal.
pub fn short_decimal(number: f64) -> Option<String> {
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

/// The decimal digits of a number whose words come lowest first.
pub fn to_decimal(mut words: Vec<u64>) -> String {
    const GROUP: u128 = 10u128.pow(19);
    let mut groups = Vec::new();
    loop {
        words.truncate(active_bits(&words).div_ceil(64));
        if words.is_empty() {
            let first = groups.pop().unwrap_or(0).to_string();
            return groups.iter().rev().fold(first, |digits, group| digits + &format!("{group:019}"));
        }
        groups.push(words.iter_mut().rev().fold(0, |remainder, word| {
            let wide = remainder << 64 | u128::from(*word);
            *word = (wide / GROUP) as u64;
            wide % GROUP
        }));
    }
}

/// Negates a two's complement number of any width.
pub fn negate(words: &mut [u64]) {
    let mut carry = true;
    for word in words {
        (*word, carry) = (!*word).overflowing_add(carry.into());
    }
}

/// The number of bits up to the highest that is set.
pub fn active_bits(words: &[u64]) -> usize {
    words.iter().rposition(|&word| word != 0).map_or(0, |top| 64 * top + words[top].ilog2() as usize + 1)
}

/// Clears the bits of the last word that a number of `bits` bits does not have.
pub fn clear_unused(words: &mut [u64], bits: usize) {
    if let Some(top) = words.last_mut() {
        *top &= u64::MAX >> (bits.wrapping_neg() % 64);
    }
}

/// The words of a run of decimal digits, the lowest first.
pub fn from_decimal(digits: &[u8]) -> Vec<u64> {
    let mut words = Vec::new();
    for group in digits.chunks(19) {
        let mut carry = group.iter().fold(0, |number, digit| number * 10 + u64::from(digit - b'0'));
        let scale = 10u64.pow(group.len() as u32);
        for word in &mut words {
            (*word, carry) = u64::carrying_mul(*word, scale, carry);
        }
        words.extend((carry != 0).then_some(carry));
    }
    words
}

/// The value of at most 16 hexadecimal digits.
pub fn from_hex(digits: &[u8]) -> u64 {
    digits
        .iter()
        .fold(0, |number, &digit| number << 4 | u64::from(char::from(digit).to_digit(16).unwrap_or(0)))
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
            fn decimal_digits_convert_as_the_standard_library_does(number in 1u128 << 64..) {
                prop_assert_eq!(to_decimal(vec![number as u64, (number >> 64) as u64]), number.to_string());
    prop_assert_eq!(from_decimal(number.to_string().as_bytes()), [number as u64, (number >> 64) as u64]);
            }
        }
}
