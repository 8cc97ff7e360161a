//! Bytes whose bits may never have been set, and the memories made of them.

use super::Flow;
use crate::number::truncate;

/// At most 64 bits, and which of them mean nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cell {
    pub bits: u64,
    pub unset: u64,
}

impl Cell {
    pub const UNSET: Self = Self { bits: 0, unset: !0 };

    pub fn new(bits: u64) -> Self {
        Self { bits, unset: 0 }
    }

    /// The value, where it is used as `what` and so has to be known.
    pub fn known(self, what: &str) -> Flow<u64> {
        if self.unset == 0 { Ok(self.bits) } else { Err(format!("{what} is undefined")) }
    }

    /// Moves the bits and the knowledge of them alike.
    pub fn map(self, movement: impl Fn(u64) -> u64) -> Self {
        Self { bits: movement(self.bits), unset: movement(self.unset) }
    }
}

/// Spare bytes at the end, so that every access can be to a whole word.
const SLACK: usize = 8;

#[derive(Default)]
pub struct Bytes {
    values: Vec<u8>,
    unset: Vec<u8>,
}

fn word(bytes: &[u8], at: usize) -> u64 {
    bytes[at..].first_chunk().map_or(0, |&word| u64::from_le_bytes(word))
}

impl Bytes {
    pub fn of(bytes: &[u8]) -> Self {
        Self { values: [bytes, &[0; SLACK]].concat(), unset: vec![0; bytes.len() + SLACK] }
    }

    pub fn unset(size: usize) -> Self {
        Self { values: vec![0; size + SLACK], unset: vec![0xff; size + SLACK] }
    }

    pub fn forget(&mut self) {
        self.unset.fill(0xff);
    }

    pub fn size(&self) -> usize {
        self.values.len().saturating_sub(SLACK)
    }

    pub fn get(&self, at: usize, size: usize) -> Cell {
        let mask = truncate(!0, 8 * size as u32);
        Cell { bits: word(&self.values, at) & mask, unset: word(&self.unset, at) & mask }
    }

    pub fn set(&mut self, at: usize, size: usize, cell: Cell) {
        let mask = truncate(!0, 8 * size as u32);
        for (bytes, new) in [(&mut self.values, cell.bits), (&mut self.unset, cell.unset)] {
            let merged = word(bytes, at) & !mask | new & mask;
            bytes[at..at + 8].copy_from_slice(&merged.to_le_bytes());
        }
    }

    pub fn copy(&mut self, to: usize, source: &Self, from: usize, size: usize) {
        self.values[to..to + size].copy_from_slice(&source.values[from..from + size]);
        self.unset[to..to + size].copy_from_slice(&source.unset[from..from + size]);
    }

    /// Some bytes, if all their bits are set.
    pub fn known(&self, at: usize, size: usize) -> Option<&[u8]> {
        self.unset[at..at + size].iter().all(|&unset| unset == 0).then(|| &self.values[at..at + size])
    }

    pub fn contents(&self) -> Vec<Option<u8>> {
        (0..self.size()).map(|at| (self.unset[at] == 0).then_some(self.values[at])).collect()
    }
}

/// Buffers are this far apart.
const SPACING: u64 = 1 << 36;
/// Each starts so far below a multiple of 4 GiB, to show up an address that loses its carry.
const LEAD: u64 = 128;

#[derive(Default)]
pub struct Memory {
    pub global: Vec<Bytes>,
    pub local: Bytes,
}

impl Memory {
    /// Adds a buffer, and returns its address.
    pub fn add(&mut self, bytes: Bytes) -> u64 {
        self.global.push(bytes);
        Self::address(self.global.len() - 1)
    }

    /// Where the buffer with this index starts.
    pub fn address(index: usize) -> u64 {
        (index as u64 + 1) * SPACING - LEAD
    }

    /// The memory that has `size` bytes at `address`, and their offset in it.
    pub fn locate(&mut self, is_local: bool, address: u64, size: usize) -> Flow<(&mut Bytes, usize)> {
        if address == 0 && !is_local {
            return Err("the kernel traps, or uses a null pointer".into());
        }
        let moved = address.wrapping_add(LEAD);
        let (bytes, offset) = match is_local {
            true => (Some(&mut self.local), address),
            false => (self.global.get_mut(((moved / SPACING) as usize).wrapping_sub(1)), moved % SPACING),
        };
        let bytes = bytes.filter(|bytes| offset.saturating_add(size as u64) <= bytes.size() as u64);
        Ok((bytes.ok_or_else(|| format!("no memory has {size} bytes at {address:#x}"))?, offset as usize))
    }
}
