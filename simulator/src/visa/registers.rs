//! A thread's variables, and reading and writing operands channel by channel.

use super::channels::{Channels, Combine, Guard};
use super::operand::{Declarations, Operand, Place, Span};
use super::storage::{Bytes, Cell};
use super::{Flow, require};
use crate::number::{signed, truncate};

/// The channels whose bits are set in a mask.
pub fn each(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let channel = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        channel
    })
}

pub struct Registers {
    pub file: Bytes,
    pub predicates: Vec<Cell>,
    /// For each address register that was set, its variable and an offset from the start of that.
    pub addresses: Vec<Option<(Span, i64)>>,
}

impl Registers {
    pub fn new(declared: &Declarations) -> Self {
        Self {
            file: Bytes::unset(declared.register_bytes),
            predicates: vec![Cell::UNSET; declared.predicate_count],
            addresses: vec![None; declared.address_count],
        }
    }

    /// The channels for which a predicate holds.
    pub fn holds(&self, guard: Option<Guard>, channels: Channels) -> Cell {
        let all = channels.all();
        let Some(guard) = guard else { return Cell::new(all) };
        let Cell { bits, unset } = self.predicates[guard.predicate].map(|bits| bits >> channels.offset & all);
        let spread = |holds: bool, decided: bool| Cell {
            bits: all * u64::from(holds),
            unset: all * u64::from(!decided),
        };
        let cell = match guard.combine {
            Combine::Each => Cell { bits, unset },
            Combine::Any => spread(bits != 0, unset == 0 || bits & !unset != 0),
            Combine::All => spread(bits == all, unset == 0 || bits | unset != all),
        };
        Cell { bits: if guard.inverted { !cell.bits & all } else { cell.bits }, ..cell }
    }

    /// Where a channel's element lies in the register file.
    fn position(&self, operand: &Operand, channel: usize) -> Flow<usize> {
        let size = operand.ty.size;
        match operand.place {
            Place::Direct { start, region } => Ok(start + region.element(channel) * size),
            Place::Indirect { address, offset, region, by_rows } => {
                let register = self.addresses[address + if by_rows { channel / region.width } else { 0 }];
                let (variable, base) = register.ok_or("an address register is undefined")?;
                let at = base + offset + (region.element(channel) * size) as i64;
                require(
                    at >= 0 && at as usize + size <= variable.len,
                    "an indirect operand is out of bounds",
                )?;
                require(
                    (variable.start + at as usize).is_multiple_of(size),
                    "an indirect operand is misaligned",
                )?;
                Ok(variable.start + at as usize)
            }
            _ => Err("an operand is no register".into()),
        }
    }

    /// An operand with an address for each row needs a valid one even in the channels that are off.
    pub fn check_addresses(&self, operand: &Operand, channels: Channels) -> Flow {
        match operand.place {
            Place::Indirect { by_rows: true, .. } => {
                (0..channels.count).try_for_each(|channel| self.position(operand, channel).map(|_| ()))
            }
            _ => Ok(()),
        }
    }

    /// A channel's element, extended to 64 bits as its type says.
    pub fn read(&self, operand: &Operand, channels: Channels, channel: usize) -> Flow<Cell> {
        let (cell, width) = match operand.place {
            Place::Null => return Ok(Cell::UNSET),
            Place::Immediate(bits) => (Cell::new(bits), operand.ty.width()),
            Place::Packed(bits) => (Cell::new(truncate(bits >> (4 * channel), 4)), 4),
            Place::Predicate(span) => {
                (self.predicates[span.start].map(|bits| bits >> (channels.offset + channel) & 1), 32)
            }
            _ => (self.file.get(self.position(operand, channel)?, operand.ty.size), operand.ty.width()),
        };
        Ok(if operand.ty.signed { cell.map(|bits| signed(bits, width) as u64) } else { cell })
    }

    pub fn write(&mut self, operand: &Operand, channels: Channels, channel: usize, cell: Cell) -> Flow {
        match operand.place {
            Place::Null => {}
            Place::Predicate(span) => {
                let (old, at) = (&mut self.predicates[span.start], channels.offset + channel);
                old.bits = old.bits & !(1 << at) | (cell.bits & 1) << at;
                old.unset = old.unset & !(1 << at) | (cell.unset & 1) << at;
            }
            _ => self.file.set(self.position(operand, channel)?, operand.ty.size, cell),
        }
        Ok(())
    }
}
