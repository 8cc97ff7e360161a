//! The instructions that take whole registers: loads, stores, atomics, 2D block sends and `dpas`.

mod block;
mod scattered;

use super::channels::Channels;
use super::operand::{Declarations, Span, number};
use super::registers::Registers;
use super::storage::{Cell, Memory};
use super::{Flow, require};
use crate::block::REGISTER;
use crate::launch::LANES;
use crate::matrix::{DEPTH, Precision, multiply_add};
use block::Block;
use scattered::Scattered;

pub enum Message {
    Scattered(Scattered),
    Block(Block),
    Dpas(Dpas),
}

pub struct Dpas {
    rows: usize,
    result: Span,
    sums: Option<Span>,
    a: (Span, Precision),
    b: (Span, Precision),
}

impl Declarations<'_> {
    /// `None` if the instruction is of another kind.
    pub fn message(&self, mnemonic: &[&str], operands: &[&str], channels: Channels) -> Flow<Option<Message>> {
        Ok(Some(match mnemonic[0] {
            "raw_sends" => Message::Block(self.raw_send(mnemonic, operands, channels)?),
            "lsc_load_block2d" | "lsc_store_block2d" => {
                Message::Block(self.spelled_block(mnemonic, operands)?)
            }
            "dpas" => Message::Dpas(self.dpas(mnemonic, operands, channels)?),
            "svm_atomic" => Message::Scattered(self.svm_atomic(mnemonic, operands, channels)?),
            name if name.starts_with("lsc_") => {
                Message::Scattered(self.scattered(mnemonic, operands, channels)?)
            }
            _ => return Ok(None),
        }))
    }

    fn dpas(&self, mnemonic: &[&str], operands: &[&str], channels: Channels) -> Flow<Dpas> {
        let (&[_, b_type, a_type, "8", rows], &[result, sums, b, a]) = (mnemonic, operands) else {
            return Err("a malformed dpas".into());
        };
        let (a_type, b_type) =
            Precision::named(a_type).zip(Precision::named(b_type)).ok_or("no such precision")?;
        let (rows, (_, a, _)) = (number(rows)?, self.origin(a)?);
        let is_float = |precision| matches!(precision, Precision::Float(_));
        require(
            a_type == b_type || !is_float(a_type) && !is_float(b_type),
            "the precisions do not go together",
        )?;
        require(channels.count == LANES && (1..=8).contains(&rows), "a dpas has no such size")?;
        require(
            a.start.is_multiple_of(4 * DEPTH) && rows * 4 * DEPTH <= a.len,
            "a factor is misaligned or too small",
        )?;
        for (name, _) in
            [result, sums].iter().filter_map(|raw| raw.split_once('.')).filter(|raw| raw.0 != "%null")
        {
            let ty = self.general(name)?.0;
            require(ty.size == 4 && ty.format.is_some() == is_float(a_type), "the sums have the wrong type")?;
        }
        let (result, b) = self
            .raw(result, rows * REGISTER)?
            .zip(self.raw(b, DEPTH * REGISTER)?)
            .ok_or("an operand is null")?;
        Ok(Dpas { rows, result, sums: self.raw(sums, rows * REGISTER)?, a: (a, a_type), b: (b, b_type) })
    }
}

impl Registers {
    pub fn send(&mut self, message: &Message, channels: Channels, enabled: u64, memory: &mut Memory) -> Flow {
        match message {
            Message::Scattered(message) => self.scatter_or_gather(message, enabled, memory),
            _ if enabled == 0 => Ok(()),
            _ if enabled != channels.all() => Err("only some lanes take part".into()),
            Message::Block(block) => self.move_block(block, channels, memory),
            Message::Dpas(dpas) => {
                self.multiply(dpas);
                Ok(())
            }
        }
    }

    fn multiply(&mut self, dpas: &Dpas) {
        let old =
            |index: usize| dpas.sums.map_or(Cell::new(0), |sums| self.file.get(sums.start + 4 * index, 4));
        let old: Vec<Cell> = (0..dpas.rows * LANES).map(old).collect();
        let mut sums: Vec<u32> = old.iter().map(|cell| cell.bits as u32).collect();
        let factors = self
            .file
            .known(dpas.a.0.start, dpas.rows * 4 * DEPTH)
            .zip(self.file.known(dpas.b.0.start, DEPTH * REGISTER));
        let known = factors.map(|(a, b)| multiply_add(&mut sums, (a, dpas.a.1), (b, dpas.b.1))).is_some();
        for (index, (sum, old)) in sums.into_iter().zip(old).enumerate() {
            let cell = if known && old.unset == 0 { Cell::new(sum.into()) } else { Cell::UNSET };
            self.file.set(dpas.result.start + 4 * index, 4, cell);
        }
    }
}
