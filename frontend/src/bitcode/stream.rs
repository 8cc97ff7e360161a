//! The bitstream container: nested blocks of records, packed with abbreviations. It knows no IR.

mod bits;
mod reader;
mod writer;

pub use bits::{Bits, Sink};
pub use reader::{Block, Entry, Fields, Record, Span, Stream};
pub use writer::{BlockWriter, Format};

const END_BLOCK: u64 = 0;
const ENTER_BLOCK: u64 = 1;
const DEFINE_ABBREV: u64 = 2;
const UNABBREVIATED: u64 = 3;
const FIRST_ABBREV: u64 = 4;

/// The record of the block of shared abbreviations that says whose the next ones are.
const SET_BLOCK_ID: u32 = 1;

const CHAR6: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";

/// How one number is packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// Always this one, in no bits.
    Literal(u64),
    /// In this many bits.
    Fixed(u32),
    /// In groups of this many bits, the highest of which says that another follows.
    Vbr(u32),
    /// A letter, digit, `.` or `_`.
    Char6,
}

/// What follows the scalars of an abbreviated record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    None,
    Array(Scalar),
    Blob,
}

/// A way to pack a record.
#[derive(Clone, Debug)]
pub struct Abbrev {
    pub code: Scalar,
    pub scalars: Vec<Scalar>,
    pub tail: Tail,
}

impl Abbrev {
    pub fn new(code: u32, scalars: &[Scalar], tail: Tail) -> Self {
        Self { code: Scalar::Literal(code as u64), scalars: scalars.to_vec(), tail }
    }
}

/// Moves the sign to the lowest bit, so that small negative numbers are short too.
pub fn fold_sign(value: i64) -> u64 {
    value.unsigned_abs() << 1 | u64::from(value < 0)
}

/// The inverse of [`fold_sign`].
pub fn unfold_sign(folded: u64) -> i64 {
    match folded {
        1 => i64::MIN,
        _ if folded & 1 == 0 => (folded >> 1) as i64,
        _ => -((folded >> 1) as i64),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

    use super::*;

    #[test]
    fn signs_fold_and_unfold() {
        for value in [0, 1, -1, 77, -77, i64::MAX, i64::MIN + 1, i64::MIN] {
            assert_eq!(unfold_sign(fold_sign(value)), value);
        }
    }

    #[test]
    fn records_read_back_however_they_are_packed_and_joined() {
        let format = Format::new(
            40,
            vec![
                Abbrev::new(0, &[Scalar::Fixed(3), Scalar::Vbr(4)], Tail::None),
                Abbrev::new(1, &[], Tail::Array(Scalar::Char6)),
                Abbrev::new(1, &[Scalar::Vbr(8)], Tail::Array(Scalar::Fixed(7))),
                Abbrev::new(2, &[Scalar::Literal(0)], Tail::Array(Scalar::Vbr(17))),
            ],
        );
        let number = prop_oneof![0..2u64, 95..123u64, (any::<u64>(), 0..64u32).prop_map(|(n, s)| n >> s)];
        let records = prop::collection::vec((0..4u32, prop::collection::vec(number, 0..5)), 0..40);
        let config = Config { failure_persistence: None, ..Config::default() };
        let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
        let outcome = runner.run(&records, |records| {
            let mut sink = Sink::default();
            let mut block = BlockWriter::enter(&mut sink, 2, &format);
            block.define_abbrevs();
            for group in records.chunks(3) {
                let mut part = Sink::default();
                let mut writer = BlockWriter::resume(&mut part, &format);
                group.iter().for_each(|(code, fields)| writer.record(*code, fields));
                block.sink().append(&part);
            }
            block.end();

            let bytes = sink.into_bytes();
            let stream = Stream::new(&bytes);
            let mut read = Vec::new();
            let collect = |code, fields: Fields<'_>| {
                read.push((code, fields.rest().to_vec()));
                Ok(())
            };
            stream
                .open(stream.top_level_block(0).unwrap())
                .for_each(&mut Record::default(), collect)
                .unwrap();
            prop_assert_eq!(read, records);
            Ok(())
        });
        outcome.unwrap();
    }
}
