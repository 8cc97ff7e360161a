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
            prop_assert_eq!(narrow(double | 1, FloatKind::Float), None);
        }

        #[test]
        fn decimal_digits_convert_as_the_standard_library_does(number in 1u128 << 64..) {
            prop_assert_eq!(from_decimal(number.to_string().as_bytes()), [number as u64, (number >> 64) as u64]);
        }
    }
}
