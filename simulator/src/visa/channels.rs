//! Which channels an instruction runs on: its execution size, mask and predicate.

use super::operand::number;
use super::{Flow, require};

/// The channels that an instruction has.
#[derive(Clone, Copy, Debug)]
pub struct Channels {
    pub count: usize,
    /// The bit of the execution mask and of predicates that goes with the first.
    pub offset: usize,
    pub no_mask: bool,
}

impl Channels {
    pub fn all(self) -> u64 {
        (1 << self.count) - 1
    }

    pub fn parse(text: &str, lanes: usize) -> Flow<Self> {
        let (mask, count) = text.split_once(',').ok_or("an execution mask is missing")?;
        let quarter = number(mask.trim_end_matches("_NM").trim_start_matches('M'))?;
        let (count, no_mask) = (number(count)?, mask.ends_with("_NM"));
        require(
            (1..=8).contains(&quarter) && count.is_power_of_two() && count <= 32,
            "an illegal execution size",
        )?;
        let offset = 4 * (quarter - 1);
        require(offset.is_multiple_of(count), "the mask is not aligned to the execution size")?;
        require(no_mask || offset + count <= lanes, "there are more channels than lanes")?;
        Ok(Self { count, offset, no_mask })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Combine {
    Each,
    Any,
    All,
}

#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub predicate: usize,
    pub combine: Combine,
    pub inverted: bool,
}
