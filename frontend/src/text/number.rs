//! Conversions between the spellings of integers and their bits.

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
        fn decimal_digits_convert_as_the_standard_library_does(number in 1u128 << 64..) {
            prop_assert_eq!(to_decimal(vec![number as u64, (number >> 64) as u64]), number.to_string());
            prop_assert_eq!(from_decimal(number.to_string().as_bytes()), [number as u64, (number >> 64) as u64]);
        }
    }
}
