//! The instructions that compute one element in each channel.

use std::cmp::Ordering;

use rustc_apfloat::Round;
use smallvec::SmallVec;

use super::channels::Channels;
use super::operand::{Declarations, Modifier, Operand, Place, Type};
use super::operation::{Operation, not, on_floats, on_integers, relation};
use super::registers::{Registers, each};
use super::storage::Cell;
use super::{Flow, require};
use crate::number::{Format, truncate};

/// The bits of the control register that keep denormals. Flushing them is not simulated.
const DENORMALS: u64 = 0x4c0;
/// The rounding modes, by the two bits for them in the control register.
const ROUNDING: [Round; 4] =
    [Round::NearestTiesToEven, Round::TowardPositive, Round::TowardNegative, Round::TowardZero];

pub struct Alu {
    operation: Operation,
    saturates: bool,
    destination: Operand,
    sources: SmallVec<[Operand; 3]>,
}

impl Declarations<'_> {
    pub fn alu(
        &self,
        mnemonic: &[&str],
        operands: &[&str],
        channels: Channels,
        is_guarded: bool,
    ) -> Flow<Alu> {
        let (destination, sources) = operands.split_first().ok_or("no such instruction")?;
        let destination = self.operand(destination, channels.count, true)?;
        let sources: SmallVec<[Operand; 3]> =
            sources.iter().map(|source| self.operand(source, channels.count, false)).collect::<Flow<_>>()?;
        let (name, first) = (mnemonic[0], sources.first().ok_or("no such instruction")?.ty);
        let known = match *mnemonic {
            ["mov"] | ["mov", "sat"] => Some((1, Operation::Move)),
            ["sel"] | ["sel", "sat"] if is_guarded => Some((2, Operation::Select)),
            ["bfn", table] => u8::from_str_radix(table.trim_start_matches('x'), 16)
                .ok()
                .map(|table| (3, Operation::Table(table))),
            ["cmp", name] if !is_guarded => relation(name),
            [_] | [_, "sat"] if first.format.is_some() => on_floats(name),
            [_] | [_, "sat"] => on_integers(name),
            _ => None,
        };
        let (_, operation) =
            known.filter(|known| known.0 == sources.len()).ok_or("no such instruction for these operands")?;
        let alu = Alu { operation, saturates: mnemonic.ends_with(&["sat"]), destination, sources };
        alu.check_types(name, channels).map(|()| alu)
    }
}

/// The number in a cell that is already extended, after its modifier.
fn integer(cell: Cell, source: &Operand) -> i128 {
    let number = if source.ty.signed { i128::from(cell.bits as i64) } else { cell.bits.into() };
    match source.modifier {
        Modifier::None => number,
        Modifier::Negate => -number,
        Modifier::Absolute => number.abs(),
        Modifier::NegateAbsolute => -number.abs(),
        Modifier::Not => !number,
    }
}

fn modified(cell: Cell, source: &Operand) -> Cell {
    let sign = 1 << (source.ty.width() - 1);
    match (source.modifier, source.ty.format) {
        (Modifier::None, _) => cell,
        (Modifier::Not, _) => not(cell),
        (_, None) => Cell { bits: integer(cell, source) as u64, unset: if cell.unset == 0 { 0 } else { !0 } },
        (Modifier::Negate, _) => Cell { bits: cell.bits ^ sign, ..cell },
        (Modifier::Absolute, _) => Cell { bits: cell.bits & !sign, ..cell },
        (Modifier::NegateAbsolute, _) => Cell { bits: cell.bits | sign, ..cell },
    }
}

fn clamp(number: i128, ty: Type) -> i128 {
    let end = 1 << (ty.width() - u32::from(ty.signed));
    number.clamp(if ty.signed { -end } else { 0 }, end - 1)
}

impl Alu {
    fn check_types(&self, name: &str, channels: Channels) -> Flow {
        let (first, result) = (self.sources[0].ty, self.destination.ty);
        let is_predicate = |operand: &Operand| matches!(operand.place, Place::Predicate(_));
        let is_logic = matches!(self.operation, Operation::Logic(_));
        for operand in self.sources.iter().chain([&self.destination]) {
            if let Place::Predicate(span) = operand.place {
                require(channels.offset + channels.count <= span.len, "a predicate has too few bits")?;
            }
            let fits = operand.modifier == Modifier::None || (operand.modifier == Modifier::Not) == is_logic;
            require(fits, "the modifier does not go with the instruction")?;
        }
        require(
            self.sources.iter().all(|source| source.ty.format == first.format),
            "the sources mix formats",
        )?;
        let predicates = self.sources.iter().filter(|source| is_predicate(source)).count();
        let well_typed = match name {
            "mov" => !is_predicate(&self.destination) && (predicates == 0 || channels.count == 1),
            "cmp" => predicates == 0,
            "setp" => is_predicate(&self.destination),
            _ if is_predicate(&self.destination) => is_logic && predicates == self.sources.len(),
            _ if predicates > 0 || result.format != first.format => false,
            "shr" => !first.signed,
            "asr" => first.signed,
            "mul" | "mad" | "bfn" | "mulh" | "add3" | "div" | "mod" if first.format.is_none() => {
                self.sources.iter().all(|source| source.ty.size <= 4)
            }
            "lzd" | "fbl" | "bfrev" => first.size == 4,
            "cbit" => first.size <= 4 && !first.signed,
            _ => true,
        };
        require(well_typed, "the instruction does not take these types")?;
        require(
            !self.saturates || !is_logic && !matches!(self.operation, Operation::Shift(_)),
            "no such saturation",
        )
    }

    /// Whether the mode in the control register bears on the result.
    fn rounds(&self) -> bool {
        let (from, to) = (self.sources[0].ty.format, self.destination.ty.format);
        matches!(self.operation, Operation::Float(_) | Operation::Fused(_) | Operation::Rough(_))
            || to.is_some() && from != to && matches!(self.operation, Operation::Move)
    }

    fn of_integer(&self, number: i128) -> u64 {
        (if self.saturates { clamp(number, self.destination.ty) } else { number }) as u64
    }

    fn of_float(&self, number: f64) -> u64 {
        match self.destination.ty.format {
            Some(format) if self.saturates => format.encode(if number > 0.0 { number.min(1.0) } else { 0.0 }),
            Some(format) => format.encode(number),
            None => clamp(number as i128, self.destination.ty) as u64,
        }
    }

    fn convert(&self, cell: Cell, source: &Operand, mode: Round) -> Cell {
        let number = |format: Format| format.decode(modified(cell, source).bits);
        Cell::new(match (source.ty.format, self.destination.ty.format) {
            (from, to) if from == to && !self.saturates => return modified(cell, source),
            _ if cell.unset != 0 => return Cell::UNSET,
            (Some(from), Some(to)) => self.of_float(to.round(number(from), mode)),
            (Some(from), None) => self.of_float(number(from)),
            (None, Some(to)) => self.of_float(to.round_integer(integer(cell, source), mode)),
            (None, None) => self.of_integer(integer(cell, source)),
        })
    }

    /// The result in one channel, where the predicate is `holds`.
    fn compute(&self, cells: [Cell; 3], holds: bool, mode: Round) -> Cell {
        let source = |index: usize| &self.sources[index.min(self.sources.len() - 1)];
        let plain = |index: usize| modified(cells[index], source(index));
        let integers = || [0, 1, 2].map(|index| integer(cells[index], source(index)));
        let format = source(0).ty.format.unwrap_or(Format::Double);
        let floats = || [0, 1, 2].map(|index| format.decode(plain(index).bits));
        let unset = cells[0].unset | cells[1].unset | cells[2].unset;
        match self.operation {
            Operation::Move | Operation::SetPredicate => self.convert(cells[0], source(0), mode),
            Operation::Select => self.convert(cells[usize::from(!holds)], source(usize::from(!holds)), mode),
            Operation::Logic(rule) => rule(plain(0), plain(1)),
            Operation::Table(table) => {
                // A bit is known if all the rows that the known bits of the sources allow agree on it.
                let allows = |row: usize, index: usize| {
                    cells[index].unset
                        | if row >> index & 1 == 1 { cells[index].bits } else { !cells[index].bits }
                };
                let [ones, zeros] = [table, !table].map(|rows| {
                    each(rows.into())
                        .fold(0, |all, row| all | allows(row, 0) & allows(row, 1) & allows(row, 2))
                });
                Cell { bits: ones, unset: ones & zeros }
            }
            Operation::Shift(rule) => {
                let count = plain(1).map(|bits| bits & if self.destination.ty.size == 8 { 63 } else { 31 });
                if count.unset != 0 {
                    Cell::UNSET
                } else {
                    plain(0).map(|bits| rule(bits, count.bits as u32, source(0).ty.width()))
                }
            }
            Operation::Ring(rule) if !self.saturates => {
                Cell { bits: rule(integers()) as u64, unset: unset | unset.wrapping_neg() }
            }
            _ if unset != 0 => Cell::UNSET,
            Operation::Ring(rule) => Cell::new(self.of_integer(rule(integers()))),
            Operation::Integer(rule) => {
                rule(integers()).map_or(Cell::UNSET, |n| Cell::new(self.of_integer(n)))
            }
            Operation::Float(rule) => Cell::new(self.of_float(format.round(rule(floats()), mode))),
            Operation::Rough(rule) => {
                let exact = rule(floats());
                let nearest = format.round(exact, Round::NearestTiesToEven);
                let is_high = (nearest > exact) != nearest.is_infinite();
                let mode = if is_high { Round::TowardNegative } else { Round::TowardPositive };
                Cell::new(self.of_float(format.round(exact, mode)))
            }
            Operation::Fused(rule) => Cell::new(self.of_float(format.mul_add(rule(floats()), mode))),
            Operation::Compare(outcomes) => {
                let order = match source(0).ty.format {
                    Some(_) => floats().first_chunk().and_then(|[a, b]| a.partial_cmp(b)),
                    None => integers().first_chunk().map(|[a, b]| a.cmp(b)),
                };
                let outcome = order.map_or(3, |order: Ordering| (order as i8 + 1) as usize);
                Cell::new(u64::from(outcomes[outcome]).wrapping_neg())
            }
        }
    }
}

impl Registers {
    /// Runs an instruction in the channels that the mask leaves on. All read before any writes.
    pub fn execute(&mut self, alu: &Alu, channels: Channels, unmasked: u64, holds: Cell) -> Flow {
        let control = self.file.get(0, 4).known("the control register")?;
        require(
            control & !0x30 == DENORMALS || !alu.rounds(),
            "the control register does not keep denormals",
        )?;
        let mode = ROUNDING[control as usize >> 4 & 3];
        alu.sources.iter().try_for_each(|source| self.check_addresses(source, channels))?;
        let selects = matches!(alu.operation, Operation::Select);
        let enabled = if selects { unmasked } else { unmasked & (holds.bits | holds.unset) };
        let mut results = [Cell::UNSET; 32];
        for channel in each(enabled & !holds.unset) {
            let mut cells = [Cell::default(); 3];
            for (cell, source) in cells.iter_mut().zip(&alu.sources) {
                *cell = self.read(source, channels, channel)?;
            }
            match (alu.operation, alu.sources[0].place) {
                (Operation::Move, Place::Predicate(span)) => {
                    cells[0] =
                        self.predicates[span.start].map(|bits| truncate(bits, span.len.min(32) as u32));
                }
                (Operation::SetPredicate, place) if place.is_scalar() => {
                    cells[0] = cells[0].map(|bits| bits >> channel)
                }
                _ => {}
            }
            results[channel] = alu.compute(cells, holds.bits >> channel & 1 == 1, mode);
        }
        each(enabled)
            .try_for_each(|channel| self.write(&alu.destination, channels, channel, results[channel]))
    }
}
