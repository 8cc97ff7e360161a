//! Damaged input never panics: it gets a located error, or is a module whose text reads back the same.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::{LOOSE, PRINTED_BY_LLVM, assert_same_lines, reprint};

/// Cuts the text into words and single other bytes.
fn pieces(source: &str) -> Vec<&[u8]> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.%@!#".contains(byte);
    source.as_bytes().chunk_by(|left, right| in_word(left) && in_word(right)).collect()
}

const EXTREMES: [&str; 8] = ["0", "-1", "4294967295", "18446744073709551616", "\"", "void", "undef", "!{}"];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(600, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(22),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_input_is_refused_or_read(
        file in 0..4usize,
        edits in prop::collection::vec((0..9, any::<Index>(), any::<Index>(), any::<[u8; 1]>()), 1..3),
    ) {
        let original = pieces(PRINTED_BY_LLVM.get(file).unwrap_or(&LOOSE));
        let mut damaged = original.clone();
        for (kind, place, other, byte) in &edits {
            let place = place.index(damaged.len());
            let alike: Vec<_> = original.iter().filter(|piece| piece.first() == damaged[place].first()).collect();
            match kind {
                0 => damaged[place] = b"",
                1 => damaged[place] = byte,
                2 => damaged[place] = other.get(&EXTREMES).as_bytes(),
                3 => damaged.truncate(place + 1),
                4 => damaged.insert(place, *other.get(&original)),
                5 if place + 8 < damaged.len() => drop(damaged.drain(place..place + other.index(8))),
                _ if alike.is_empty() => {}
                _ => damaged[place] = alike[other.index(alike.len())],
            }
        }
        match reprint(damaged.concat()) {
            Ok(printed) => {
                // As in LLVM, an empty line of assembly is printed but not read.
                let again = reprint(&printed).unwrap_or_else(|error| panic!("{error}"));
                assert_same_lines(&again, &printed.replace("module asm \"\"\n", ""));
            }
            Err(error) => prop_assert!(error.location().is_some()),
        }
    }
}
